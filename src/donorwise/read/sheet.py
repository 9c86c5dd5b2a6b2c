"""A sample sheet: one file of counts on each row, with the labels of its cells."""

import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from donorwise.errors import InputError, listing
from donorwise.limits import MAX_FILES, require_at_most
from donorwise.read.formats import TABLES, format_of
from donorwise.read.tables import Grid, read_grid

_PATH_COLUMNS = ("path", "file", "folder", "filepath", "filename", "directory", "matrix", "h5")
_MOST_JOBS = 16


class Sheet(NamedTuple):
    files: list[Path]
    labels: Grid
    path_column: str


def is_sheet(path: Path) -> bool:
    return format_of(path) in TABLES and path.is_file() and _path_column(read_grid(path, 30).header) is not None


def read_sheet(path: Path) -> Sheet:
    """Paths start from the sheet's folder."""
    grid = read_grid(path)
    if (at := _path_column(grid.header)) is None:
        raise InputError(
            f"The sample sheet {path} has no column called `path`, but {listing(grid.header)}. Rename one."
        )
    require_at_most(len(grid.rows), MAX_FILES, f"files in {path.name}", "Join them into one .h5ad file.")
    files: dict[Path, int] = {}
    for line, row in zip(grid.lines, grid.rows, strict=True):
        file = (path.parent / Path(PureWindowsPath(row[at]).as_posix()).expanduser()).resolve()
        if not row[at] or not file.exists():
            cause = f"there is no file {file}" if row[at] else f"{grid.header[at]!r} is blank"
            raise InputError(f"Line {line} of {path}: {cause}. Paths start from the sheet's folder.")
        file = file.parent if file.name.startswith("matrix.mtx") else file
        if files.setdefault(file, line) != line:
            raise InputError(f"Lines {files[file]} and {line} of {path} name the same file. Remove one.")
    return Sheet(list(files), grid, grid.header[at])


def in_jobs(files: list[Path]) -> list[list[Path]]:
    """Consecutive files that one job prepares and sums. A job takes seconds to start, so many files share one."""
    step = -(-len(files) // _MOST_JOBS)
    return [files[start : start + step] for start in range(0, len(files), step)]


def _path_column(header: list[str]) -> int | None:
    names = [re.sub(r"[\W_]", "", name.lower()) for name in header]
    return next((names.index(name) for name in _PATH_COLUMNS if name in names), None)
