"""The demo, killed once in each of its stages."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from deployments import assert_same_results

from helpers import ROOT


def running_scripts(process):
    with suppress(psutil.Error):
        old_enough = (
            job for job in psutil.Process(process.pid).children(recursive=True) if time.time() - job.create_time() > 1.2
        )
        return {word.split(".")[-2] for job in old_enough for word in job.cmdline()[-1:] if word.endswith(".py")}
    return set()


def test_the_same_command_finishes_after_kills(tmp_path, local_demo):
    words, killed = (
        [Path(sys.executable).with_name("snakemake"), "--snakefile", ROOT / "Snakefile", "--cores", "2"],
        set(),
    )
    while True:
        process = subprocess.Popen(words, cwd=tmp_path, start_new_session=True)
        while process.poll() is None and not (new := running_scripts(process) - killed):
            time.sleep(0.1)
        if process.poll() is not None:
            break
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        killed |= new
    assert process.returncode == 0
    assert killed >= {"simulate", "qc", "sums", "fit", "nulls", "clustering", "report"}
    assert not list(tmp_path.rglob(".partial-*"))
    assert_same_results(local_demo, tmp_path / "results" / "demo", 0)
