"""The two ways in which an analysis stops, and the wording that their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

INPUT_ERROR_EXIT = 2


class InputError(ValueError):
    """Bad input. The message names the cause and the cure."""


class Untestable(Exception):
    """A cell type can't be tested; `status` goes into its rows, and the message says why."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def listing(names: Iterable[object], most: int = 12) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return (", ".join(quoted[:most]) or "none") + more


def choices(wrong: object, valid: Iterable[object]) -> str:
    """Offer the valid name nearest to a wrong one, and the others."""
    names = [str(name) for name in valid]
    folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(str(wrong).strip().casefold(), folded, n=1)
    hint = f"Did you mean {folded[nearest[0]]!r}? " if nearest else ""
    return f"{hint}Choose from {listing(names, most=20)}."
