"""Writing outputs whole or not at all, and reading our own tables back."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from donorwise.paths import PARTIAL

PathLike = str | os.PathLike[str]

# Read back as text whatever they look like: a cell type may be called `NA` or `01`.
_TEXT_COLUMNS = (
    *("gene", "symbol", "cell", "cell_type", "donor", "sample", "batch", "group", "level", "contrast"),
    *("status", "null", "flag", "removed", "collection", "term", "name", "genes", "folded_into"),
    *("hippo_type", "hippo_name", "normalization", "values"),
    *("scenario", "method", "other", "part", "first", "second"),
    *("donors_by_batch", "reason"),
)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds."""
    if Path(path).is_char_device() or Path(path).is_fifo():  # such as /dev/stdout, which must not be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=PARTIAL) as folder:
        scratch = Path(folder) / target.name
        yield scratch
        scratch.replace(target)


def write_text(text: str, path: PathLike) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    with atomic(path) as scratch:
        table.to_csv(scratch, sep="\t", index=False)


def read_lines(path: PathLike) -> list[str]:
    return Path(path).read_text(encoding="utf-8").splitlines()


def read_table(path: PathLike, numbers: Collection[str] | None = None) -> pd.DataFrame:
    """Where the columns are the user's own, name the `numbers`, and all others are text."""
    columns = pd.read_csv(path, sep="\t", nrows=0).columns
    text = _TEXT_COLUMNS if numbers is None else columns.difference(list(numbers))
    return pd.read_csv(
        path,
        sep="\t",
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values={name: [""] for name in columns if name not in text},
        float_precision="round_trip",
    )
