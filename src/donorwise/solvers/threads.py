"""Running a kernel over genes on several threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

import numba
from threadpoolctl import ThreadpoolController

_MIN_GENES = 32  # for each task; fewer cost more to hand over than to fit


def n_threads() -> int:
    """`NUMBA_NUM_THREADS`, or else all cores that this process may use."""
    return int(os.environ.get("NUMBA_NUM_THREADS") or vars(numba.config)["NUMBA_DEFAULT_NUM_THREADS"])


def over_genes(task: Callable[[slice], object], n_genes: int) -> None:
    """Call `task` on slices of the genes. Each gene is fitted alone, so the threads don't change the result."""
    n_tasks = min(4 * n_threads(), n_genes // _MIN_GENES)
    if n_threads() == 1 or n_tasks < 2:
        task(slice(0, n_genes))
        return
    slices = [slice(n_genes * i // n_tasks, n_genes * (i + 1) // n_tasks) for i in range(n_tasks)]
    with ThreadPoolExecutor(n_threads()) as pool:
        list(pool.map(task, slices))


def serial_blas() -> AbstractContextManager[object]:
    """Keep numpy's linear algebra on one thread: how it splits a sum would change the last digits."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = cache(ThreadpoolController)
