"""Differential expression for multi-donor single-cell data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from donorwise.errors import InputError

if TYPE_CHECKING:
    from donorwise import plot
    from donorwise.api import de
    from donorwise.explore import hippo, normalized, variance_partition
    from donorwise.scanpy_results import store

__all__ = ["InputError", "de", "hippo", "normalized", "plot", "store", "variance_partition"]
_MODULES = {"de": "api", "store": "scanpy_results"}


def __getattr__(name: str) -> Any:
    # The command and the Snakefile import this package, and must not wait for numpy and pandas.
    if name == "plot":
        return import_module("donorwise.plot")
    if name in __all__:
        return getattr(import_module(f"donorwise.{_MODULES.get(name, 'explore')}"), name)
    raise AttributeError(f"module 'donorwise' has no attribute {name!r}")
