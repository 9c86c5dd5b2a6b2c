"""Sizes past which an input is refused at once. docs/inputs.md lists them."""

import resource

from donorwise.errors import InputError

MAX_GENES = 500_000
MAX_SAMPLES = 20_000  # in one cell type
MAX_FILES = 5000
MAX_TABLE_BYTES = 2**30


def require_at_most(n: int, limit: int, what: str, cure: str) -> None:
    if n > limit:
        raise InputError(f"There are {n:,} {what}, but the limit is {limit:,}. {cure}")


def require_memory(n_bytes: float, what: str, cure: str) -> None:
    """For a step that holds its cells together."""
    import psutil  # the Snakefile imports this module

    capped = resource.getrlimit(resource.RLIMIT_AS)[0]
    available = min(psutil.virtual_memory().total, capped if capped > 0 else 2**63)
    if n_bytes > available:
        sizes = f"about {n_bytes / 2**30:,.1f} GiB of memory, but there is {available / 2**30:,.1f}"
        raise InputError(f"{what} needs {sizes}. {cure}")
