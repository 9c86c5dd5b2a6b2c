"""Running a kernel over genes, in blocks and on several threads."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from threading import current_thread
from typing import TypeVar

import numba
from threadpoolctl import ThreadpoolController

_MIN_GENES = 32  # for each task; fewer cost more to hand over than to fit
_BLOCK_VALUES = 2**20  # genes x cells held densely at once
_WORKER = "donorwise-worker"

Item = TypeVar("Item")
Result = TypeVar("Result")


def n_threads() -> int:
    """A job's own threads, or `NUMBA_NUM_THREADS`, or else all cores that this process may use."""
    given = os.environ.get("DONORWISE_THREADS") or os.environ.get("NUMBA_NUM_THREADS")
    return int(given or vars(numba.config)["NUMBA_DEFAULT_NUM_THREADS"])


def in_parallel(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`task` of each item. Inside another such task, the threads are already busy."""
    if n_threads() == 1 or len(items) < 2 or current_thread().name.startswith(_WORKER):
        return [task(item) for item in items]
    with ThreadPoolExecutor(n_threads(), _WORKER) as pool:
        return list(pool.map(task, items))


def over_genes(task: Callable[[slice], object], n_genes: int) -> None:
    """Call `task` on slices of the genes. Each gene is fitted alone, so the threads don't change the result."""
    n_tasks = max(min(4 * n_threads(), n_genes // _MIN_GENES), 1) if n_threads() > 1 else 1
    in_parallel(task, [slice(n_genes * i // n_tasks, n_genes * (i + 1) // n_tasks) for i in range(n_tasks)])


def gene_blocks(n_genes: int, width: int) -> list[slice]:
    """Slices of the genes that can be held densely with `width` values each."""
    step = max(_BLOCK_VALUES // width, 1)
    return [slice(start, start + step) for start in range(0, n_genes, step)]


def serial_blas() -> AbstractContextManager[object]:
    """Keep numpy's linear algebra on one thread: how it splits a sum would change the last digits."""
    return _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")


@cache
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and is needed again only after an import."""
    return ThreadpoolController()
