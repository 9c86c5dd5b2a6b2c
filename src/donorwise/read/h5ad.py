"""Finding the raw counts in an AnnData or an .h5ad file."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import anndata
import h5py
import pandas as pd

from donorwise.errors import InputError, choices, listing
from donorwise.files import PathLike
from donorwise.notes import note
from donorwise.read.counts import BLOCK_VALUES, Counts, blocks, first_non_count, stored_values
from donorwise.read.genes import gene_table

_RAW = "raw.X"
_PROBE_VALUES = 50_000


class _Contents(NamedTuple):
    obs: pd.DataFrame
    var: pd.DataFrame
    raw_var: pd.DataFrame | None
    matrices: dict[str, Any]


@contextmanager
def open_counts(data: anndata.AnnData | PathLike, layer: str | None = None) -> Iterator[Counts]:
    """Yield the counts of `data`: from `layer` if given, else from the matrix that holds whole numbers."""
    with _open(data) as contents:
        yield _counts(contents, layer)


def read_obs(path: PathLike) -> pd.DataFrame:
    with _open(path) as contents:
        return contents.obs


@contextmanager
def _open(data: anndata.AnnData | PathLike) -> Iterator[_Contents]:
    if isinstance(data, anndata.AnnData):
        yield _from_anndata(data)
        return
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"Expected an AnnData or the path of an .h5ad file, but got a {type(data).__name__}.")
    path = Path(data).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    with _readable(path):
        file = h5py.File(path, "r")
    with file:
        with _readable(path):
            contents = _from_file(file)
        yield contents


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"Can't read {path} as an .h5ad file ({error}). "
            "Check that it is whole, or write one with AnnData.write_h5ad."
        ) from None


def _from_anndata(adata: anndata.AnnData) -> _Contents:
    matrices = {"X": adata.X} | {name: adata.layers[name] for name in adata.layers if isinstance(name, str)}
    if adata.raw is None:
        return _Contents(adata.obs, adata.var, None, matrices)
    return _Contents(adata.obs, adata.var, adata.raw.var, matrices | {_RAW: adata.raw.X})


def _from_file(file: h5py.File) -> _Contents:
    """Open the matrices without loading them; anndata's backed mode would load every layer."""
    if "encoding-type" not in file.attrs:  # written before anndata 0.8
        return _from_anndata(anndata.read_h5ad(file.filename))
    stored = {"X": file.get("X"), **file.get("layers", {}), _RAW: file.get("raw/X")}
    matrices = {
        name: anndata.io.sparse_dataset(item) if isinstance(item, h5py.Group) else item for name, item in stored.items()
    }
    raw_var = anndata.io.read_elem(file["raw/var"]) if stored[_RAW] is not None else None
    return _Contents(anndata.io.read_elem(file["obs"]), anndata.io.read_elem(file["var"]), raw_var, matrices)


def _counts(contents: _Contents, layer: str | None) -> Counts:
    matrices = {name: m for name, m in contents.matrices.items() if m is not None and 0 not in m.shape}
    if not matrices:
        raise InputError("The data holds no cells, no genes or no matrix. Supply raw UMI counts, cells x genes.")
    if layer is not None and layer not in matrices:
        raise InputError(f"The data has no layer {layer!r}. {choices(layer, matrices)}")
    source = layer or _find_counts(matrices)
    matrix = matrices[source]
    if hasattr(matrix, "to_memory") and stored_values(matrix) <= BLOCK_VALUES:
        matrix = matrix.to_memory()  # decompress once, not in each pass
    var = contents.raw_var if source == _RAW else contents.var
    return Counts(matrix, contents.obs, gene_table(var), source)


def _find_counts(matrices: dict[str, Any]) -> str:
    """Judge each matrix by its first values; QC checks all values of the chosen one."""

    def non_count(name: str) -> float | None:
        filled = (b.values.data for b in blocks(matrices[name], _PROBE_VALUES) if b.values.nnz)
        return next((first_non_count(values) for values in filled), None)

    if "X" in matrices and non_count("X") is None:
        return "X"
    checked = {name: non_count(name) for name in matrices}
    found = [name for name, value in checked.items() if value is None]
    if not found:
        seen = ", ".join(f"{name} holds {value:.4g}" for name, value in checked.items())
        raise InputError(
            f"The data holds no raw counts, which are whole numbers from 0 up: {seen}. "
            "Put the UMI counts from before normalisation in X or a layer."
        )
    found = [name for name in ("counts", _RAW) if name in found][:1] or found
    if len(found) > 1:
        raise InputError(f"X holds no raw counts, but {listing(found)} all may. Choose one with `layer`.")
    note(f"X holds no raw counts, so they are taken from {found[0]!r}.")
    return found[0]
