"""Differential expression for multi-donor single-cell data."""

from typing import TYPE_CHECKING, Any

from donorwise.errors import InputError

if TYPE_CHECKING:
    from donorwise.api import de

__all__ = ["InputError", "de"]


def __getattr__(name: str) -> Any:
    # The command and the Snakefile import this package, and must not wait for numpy and pandas.
    if name == "de":
        from donorwise.api import de

        return de
    raise AttributeError(f"module 'donorwise' has no attribute {name!r}")
