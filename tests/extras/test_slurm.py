"""The demo on a real Slurm of one node, on loopback. Needs Debian's slurm-wlm and munge, and root."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from deployments import assert_same_results, run_demo

from helpers import ROOT

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory={memory} State=UNKNOWN
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


@pytest.fixture
def cluster(monkeypatch):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "munge.key").write_bytes(os.urandom(64))
        (folder / "munge.key").chmod(0o600)
        values = {"host": socket.gethostname().split(".")[0], "memory": psutil.virtual_memory().total // 2**21}
        (folder / "slurm.conf").write_text(CONFIG.format(folder=folder, **values))
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        # The executor keeps SLURM_CONF from srun, which would then look for the machine's own cluster.
        (folder / "srun").write_text(f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"\n')
        (folder / "srun").chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        files = [
            f"--{kind}={folder}/munge.{ending}"
            for kind, ending in (("socket", "socket"), ("key-file", "key"), ("pid-file", "pid"), ("seed-file", "seed"))
        ]
        daemons = []
        for command in (["munged", "--foreground", "--force", *files], ["slurmctld", "-D"], ["slurmd", "-D"]):
            daemons.append(subprocess.Popen(command))
            time.sleep(2)
        yield folder
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


def test_slurm_gives_the_local_results(tmp_path, cluster, local_demo):
    # This cluster keeps no accounts, so jobs are polled with squeue.
    polling = ("--slurm-status-command", "squeue", "--slurm-no-account", "--slurm-init-seconds-before-status-checks", 3)
    results = run_demo(
        tmp_path, "--profile", ROOT / "profiles" / "slurm", *polling, "--seconds-between-status-checks", 3
    )
    assert (cluster / "jobs.txt").read_text().count("JobState=COMPLETED") > 20
    assert_same_results(local_demo, results, 0)
