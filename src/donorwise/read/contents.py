"""What a file holds, before the counts are chosen."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import anndata
import h5py
import pandas as pd

from donorwise.errors import InputError
from donorwise.read.formats import FOLDER, STREAMED, format_of

RAW = "raw.X"


class Contents(NamedTuple):
    obs: pd.DataFrame
    var: pd.DataFrame
    raw_var: pd.DataFrame | None
    matrices: dict[str, Any]


@contextmanager
def open_file(path: Path, layer: str | None, cells: pd.Index | None = None) -> Iterator[Contents]:
    """`cells` are ids that tell which way round a table of counts is."""
    if not path.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    kind = format_of(path)
    with ExitStack() as files:
        with _readable(path, kind):
            if kind == ".zarr":
                import zarr

                contents = from_store(zarr.open_group(path, mode="r"))
            elif kind in STREAMED:
                file = files.enter_context(h5py.File(path, "r"))
                is_old = isinstance(file["obs"], h5py.Dataset)  # written before anndata 0.7
                contents = from_anndata(anndata.read_h5ad(path)) if is_old else from_store(file)
            else:
                from donorwise.read.foreign import read_foreign

                contents = from_anndata(read_foreign(path, kind, layer, cells))
        yield contents


@contextmanager
def _readable(path: Path, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # each library has its own
        what = "a Cell Ranger folder" if kind == FOLDER else f"a {kind} file of counts"
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(
            f"Can't read {path} as {what} ({cause}). Check that it is whole, and in a format of docs/inputs.md."
        ) from None


def from_anndata(adata: anndata.AnnData) -> Contents:
    matrices = {"X": adata.X} | {name: adata.layers[name] for name in adata.layers if isinstance(name, str)}
    if adata.raw is None:
        return Contents(adata.obs, adata.var, None, matrices)
    return Contents(adata.obs, adata.var, adata.raw.var, matrices | {RAW: adata.raw.X})


def from_store(store: Any) -> Contents:
    """Open an HDF5 or zarr group's matrices without loading them; anndata's backed mode would load every layer."""
    layers = store.get("layers", {})
    raw = store["raw"] if hasattr(store.get("raw"), "keys") else {}
    stored = {"X": store.get("X"), **{name: layers[name] for name in layers}, RAW: raw.get("X")}
    matrices = {
        name: anndata.io.sparse_dataset(item) if hasattr(item, "keys") else item for name, item in stored.items()
    }
    raw_var = anndata.io.read_elem(raw["var"]) if stored[RAW] is not None else None
    return Contents(anndata.io.read_elem(store["obs"]), anndata.io.read_elem(store["var"]), raw_var, matrices)
