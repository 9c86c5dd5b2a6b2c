"""Copying files into a form that is read in blocks, and stacking those as one study."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd

from donorwise.errors import InputError, listing
from donorwise.files import PathLike, atomic
from donorwise.notes import note
from donorwise.progress import progress
from donorwise.read.choose import choose_counts
from donorwise.read.contents import from_store, open_file
from donorwise.read.counts import Counts, Stored
from donorwise.read.genes import gene_table
from donorwise.read.labels import as_text
from donorwise.read.metadata import as_frame, typed
from donorwise.read.sheet import Sheet
from donorwise.read.write import append_blocks

_ID_COLUMNS = ("gene_ids", "Accession")  # Cell Ranger's and loom's


def prepare(files: Sequence[Path], layer: str | None, cells: pd.Index | None, path: PathLike) -> None:
    """Write each file's counts of genes, by cell, to a numbered group of one HDF5 file."""
    with atomic(path) as scratch, h5py.File(scratch, "w") as prepared:
        for number, file in enumerate(progress(files, "Preparing the files")):
            with open_file(file, layer, cells) as contents:
                try:
                    stored, var, source = choose_counts(contents, layer)
                except InputError as error:
                    raise InputError(f"{file}: {error}") from None
                counts, group = Counts([stored], contents.obs, var, source), prepared.create_group(str(number))
                is_by_cell = counts.spans[0].genes == counts.spans[-1].genes
                blocks = (block.values for block in counts.blocks())
                append_blocks(group, blocks if is_by_cell else [counts.take(np.arange(len(counts.obs)))])
                for name, table in (("obs", contents.obs), ("var", var)):
                    anndata.io.write_elem(group, name, _storable(table))
                group.attrs["source"] = source


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """HDF5 takes a slash for a folder, and can't hold text with gaps."""
    text = table.select_dtypes(exclude=["number", "bool"])
    columns = {
        name: pd.Categorical(values.astype(object).map(as_text, na_action="ignore")) for name, values in text.items()
    }
    table = table.assign(**columns).set_axis(pd.Index(table.index.astype(str), dtype=object)).rename_axis(None)
    return table.rename(columns=lambda name: str(name).replace("/", "\N{DIVISION SLASH}"))


def stacked(prepared: Sequence[h5py.File], sheet: Sheet | None, path: Path) -> Counts:
    groups = [(file, each[str(number)]) for file, each in enumerate(prepared) for number in range(len(each))]
    contents = [from_store(group) for _, group in groups]
    columns, var = _shared_genes([own.var for own in contents])
    stored = [
        Stored(own.matrices["X"], picked, file)
        for own, picked, (file, _) in zip(contents, columns, groups, strict=True)
    ]
    obs = contents[0].obs if sheet is None else _labelled([own.obs for own in contents], sheet, path)
    obs = obs.rename(columns=lambda name: name.replace("\N{DIVISION SLASH}", "/"))
    return Counts(stored, obs, gene_table(var), ", ".join(dict.fromkeys(group.attrs["source"] for _, group in groups)))


def _shared_genes(tables: list[pd.DataFrame]) -> tuple[list[np.ndarray | None], pd.DataFrame]:
    """A gene that a file lacks was not measured there, which is not a count of 0."""
    key = next((name for name in _ID_COLUMNS if all(name in var and var[name].is_unique for var in tables)), None)
    ids = [pd.Index(var[key].astype(object) if key else var.index) for var in tables]
    if all(own.equals(ids[0]) for own in ids):
        return [None] * len(ids), tables[0]
    ids = [pd.MultiIndex.from_arrays([own, own.to_series().groupby(level=0).cumcount()]) for own in ids]
    shared = ids[0][np.all([ids[0].isin(own) for own in ids], axis=0)]
    if not len(shared):
        examples = listing(dict.fromkeys(own[0][0] for own in ids), 4)
        raise InputError(f"The files share no gene: they start with {examples}. Count all against one reference.")
    if n_lost := len(reduce(pd.MultiIndex.union, ids)) - len(shared):
        note(f"Left out: {n_lost:,} genes that some file lacks; {len(shared):,} remain.")
    columns = [own.get_indexer(shared) for own in ids]
    return list(columns), tables[0].iloc[columns[0]]


def _labelled(tables: list[pd.DataFrame], sheet: Sheet, path: Path) -> pd.DataFrame:
    """Cells are called SAMPLE_BARCODE, and get the columns `sample` and `barcode` unless they have them."""
    rows = as_frame(sheet.labels, path)
    named = next((name for name in rows if name.lower() in ("sample", "sample_id") and rows[name].is_unique), None)
    samples = rows[named or sheet.path_column]
    row = np.repeat(np.arange(len(rows)), [len(table) for table in tables])
    obs = pd.concat(tables)
    added = {"barcode": obs.index, "sample": pd.Categorical(samples).take(row)}
    if replaced := [name for name in rows if name in obs]:
        note(f"{path.name} replaces the files' own {listing(replaced)}.")
    obs = obs.assign(**{name: values for name, values in added.items() if name not in obs})
    obs = obs.assign(**{name: typed(rows[name]).array.take(row) for name in rows if name != sheet.path_column})
    return obs.set_axis(samples.to_numpy()[row] + "_" + obs.index.to_numpy(object))
