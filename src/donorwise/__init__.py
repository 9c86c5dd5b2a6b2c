"""Differential expression for multi-donor single-cell data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from donorwise.errors import InputError

if TYPE_CHECKING:
    from donorwise.api import de
    from donorwise.explore import hippo, normalized, variance_partition

__all__ = ["InputError", "de", "hippo", "normalized", "variance_partition"]


def __getattr__(name: str) -> Any:
    # The command and the Snakefile import this package, and must not wait for numpy and pandas.
    if name in __all__:
        return getattr(import_module("donorwise.api" if name == "de" else "donorwise.explore"), name)
    raise AttributeError(f"module 'donorwise' has no attribute {name!r}")
