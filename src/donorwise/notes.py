"""Lines that tell the user what an analysis left out or chose, and why."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str]] = ContextVar("notes")


def note(text: str) -> None:
    """Hand a line to the innermost collector, once."""
    notes = _collected.get([])
    if text not in notes:
        notes.append(text)


@contextmanager
def collect_notes() -> Iterator[list[str]]:
    """Gather the notes made inside the block."""
    notes: list[str] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)


@contextmanager
def logged_notes() -> Iterator[list[str]]:
    """Gather the notes made inside the block, and log them if it succeeds."""
    with collect_notes() as notes:
        yield notes
    for text in notes:
        logging.getLogger("donorwise").warning(text)


@contextmanager
def notes_about(subject: str) -> Iterator[None]:
    """Put `subject` before each note made inside the block."""
    try:
        with collect_notes() as notes:
            yield
    finally:
        for text in notes:
            note(f"{subject}: {text}")
