"""Progress bars, for work that takes long enough to need one."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
_DELAY = 3  # seconds


def progress(items: Iterable[Item], task: str, total: int | None = None) -> Iterable[Item]:
    """The bar shows only in a terminal, and goes when the work is done."""
    return tqdm(
        items,
        task,
        total,
        leave=False,
        delay=_DELAY,
        disable=None,
        bar_format="{desc}: {n_fmt}/{total_fmt} {bar} {elapsed}",
    )
