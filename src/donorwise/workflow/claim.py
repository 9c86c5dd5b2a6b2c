"""One run at a time for each folder of results."""

import fcntl
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from donorwise.errors import InputError
from donorwise.paths import PARTIAL

_LOCK = ".lock"
_held: list[IO[str]] = []


def claim(folders: Sequence[Path]) -> None:
    """Hold the folders until this process ends, however it ends, and clear away what a killed run left."""
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _held.append((folder / _LOCK).open("a"))
        except OSError as error:
            raise InputError(f"Can't write to {folder}: {error.strerror}. Choose another `outdir`.") from None
        try:
            fcntl.flock(_held[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another `outdir`.") from None
        except OSError:  # the file system has no such locks, so Snakemake's must do
            (folder / _LOCK).unlink()
        for leftover in list(folder.rglob(f"{PARTIAL}*")):
            shutil.rmtree(leftover, ignore_errors=True)


def drop_snakemake_locks(folders: Sequence[Path]) -> None:
    """Where `claim` guards a folder. Snakemake's locks outlive a killed run, and miss one from another directory."""
    guarded = [f"{folder}/" for folder in folders if (folder / _LOCK).exists()]
    for lock in Path(".snakemake", "locks").glob("*.output.lock"):
        if any(folder in lock.read_text(errors="replace") for folder in guarded):
            for name in (lock.name, lock.name.replace("output", "input")):
                lock.with_name(name).unlink(missing_ok=True)
