"""What the benchmarks share: a clock, a bridge to R, and a description of the machine."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pandas as pd
import psutil

HERE = Path(__file__).parent


def seconds(task: Callable[[], object], repeats: int = 7) -> float:
    """The median wall time, after one run that warms the caches."""
    task()
    return median(once(task) for _ in range(repeats))


def once(task: Callable[[], object]) -> float:
    start = time.perf_counter()
    task()
    return time.perf_counter() - start


@contextmanager
def threads(n: int) -> Iterator[None]:
    os.environ["DONORWISE_THREADS"] = str(n)
    try:
        yield
    finally:
        del os.environ["DONORWISE_THREADS"]


def run_r(script: str, *arguments: object, rscript: str = "Rscript") -> str:
    """Run one of this folder's R scripts on one thread, and return what it prints."""
    single = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [rscript, HERE / script, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | single, stdout=subprocess.PIPE, text=True, check=True).stdout


def machine() -> str:
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_bytes / 2**30:.2f} GiB"


def job_seconds(folder: Path) -> pd.Series:
    """From Snakemake's records of the last run in a folder, by the name of each job's log."""
    records = [
        json.loads(path.read_bytes()) for path in (folder / ".snakemake" / "metadata").rglob("*") if path.is_file()
    ]
    return pd.Series(
        {own["log"][0].split("/logs/")[-1].removesuffix(".log"): own["endtime"] - own["starttime"] for own in records}
    )


def measured(program: str, *words: object, cwd: Path | None = None) -> Cost:
    """The wall time of one of this environment's commands, and the most memory that all its processes held at once."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(
            [Path(sys.executable).with_name(program), *map(str, words)], cwd=cwd, stdout=output, stderr=output
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            time.sleep(0.05)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(output.read()[-3000:])
    return Cost(time.perf_counter() - start, peak)
