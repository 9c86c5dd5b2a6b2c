"""What the benchmarks share: a clock, a bridge to R, and a description of the machine."""

import os
import platform
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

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
