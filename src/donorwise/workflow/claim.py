"""One run at a time for each folder of results."""

import fcntl
import shutil
from pathlib import Path
from typing import IO

from donorwise.errors import InputError

PARTIAL = ".partial-"  # starts the name of a folder that holds a file still being written
_held: dict[Path, IO[str]] = {}


def claim(folder: Path) -> bool:
    """Hold `folder` until this process ends, however it ends. False if the file system has no such locks."""
    if folder.resolve() in _held:
        return True
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".lock").open("a")
    except OSError as error:
        raise InputError(f"Can't write to {folder}: {error.strerror}. Choose another `outdir`.") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another `outdir`.") from None
    except OSError:
        return False
    _held[folder.resolve()] = lock
    for leftover in list(folder.rglob(f"{PARTIAL}*")):
        shutil.rmtree(leftover, ignore_errors=True)
    return True
