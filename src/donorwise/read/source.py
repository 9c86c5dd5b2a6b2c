"""Opening a study's counts and cell labels, whatever they come in."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import anndata
import h5py

from donorwise.config.data import Metadata
from donorwise.errors import InputError
from donorwise.files import PathLike
from donorwise.read.choose import choose_counts
from donorwise.read.contents import Contents, from_anndata, open_file
from donorwise.read.counts import Counts
from donorwise.read.genes import gene_table
from donorwise.read.metadata import cell_ids, with_metadata
from donorwise.read.prepare import prepare, stacked
from donorwise.read.sheet import is_sheet, read_sheet

Source: TypeAlias = anndata.AnnData | PathLike


@contextmanager
def open_counts(
    data: Source, layer: str | None = None, metadata: Sequence[Metadata] = (), prepared: Sequence[PathLike] = ()
) -> Iterator[Counts]:
    """Yield the counts: from `layer` if given, else from the matrix that holds whole numbers.

    The workflow hands over the files that it has `prepared` from `data`.
    """
    with ExitStack() as files:
        if isinstance(data, anndata.AnnData):
            counts = _chosen(from_anndata(data), layer)
        elif not isinstance(data, str | os.PathLike):
            raise InputError(f"Expected an AnnData or a path, but got a {type(data).__name__}.")
        elif (sheet := read_sheet(path) if is_sheet(path := Path(data).expanduser()) else None) or prepared:
            if sheet and not prepared:
                prepared = [Path(files.enter_context(TemporaryDirectory())) / "counts.h5"]
                prepare(sheet.files, layer, None, prepared[0])
            counts = stacked([files.enter_context(h5py.File(file, "r")) for file in prepared], sheet, path)
        else:
            counts = _chosen(files.enter_context(open_file(path, layer, cell_ids(metadata))), layer)
        yield replace(counts, obs=reduce(with_metadata, metadata, counts.obs))


def _chosen(contents: Contents, layer: str | None) -> Counts:
    stored, var, source = choose_counts(contents, layer)
    return Counts([stored], contents.obs, gene_table(var), source)
