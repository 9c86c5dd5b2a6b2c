"""Formats that are loaded whole, each by its ecosystem's reader."""

import glob
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import io, sparse

from donorwise.errors import InputError, listing
from donorwise.limits import require_memory
from donorwise.notes import note
from donorwise.read.formats import FOLDER
from donorwise.read.tables import read_grid

# Where Cell Ranger puts the filtered matrix, from the folder that a user is likely to name.
_MATRICES = (
    "",
    "filtered_feature_bc_matrix/",
    "outs/filtered_feature_bc_matrix/",
    "outs/filtered_gene_bc_matrices/*/",
    "*/",
)
_GROWTH = 25  # bytes in memory for each on disk, which may be compressed


def read_foreign(path: Path, kind: str, layer: str | None, cells: pd.Index | None) -> anndata.AnnData:
    if kind == FOLDER:
        return _cell_ranger_folder(path)
    require_memory(
        _GROWTH * path.stat().st_size / (1 if kind in (".h5", ".rds") or path.suffix == ".gz" else 3),
        f"Loading {path.name}",
        "Convert it to .h5ad, which is read in blocks.",
    )
    if kind == ".h5":
        return _cell_ranger_h5(path, layer)
    if kind == ".loom":
        return anndata.io.read_loom(path, X_name="", validate=False)
    if kind == ".rds":
        from donorwise.read.rds import read_rds

        return read_rds(path)
    return _table(path, cells)


def _cell_ranger_folder(path: Path) -> anndata.AnnData:
    """Any version's, or STARsolo's or GEO's, which differ in the files' prefix and compression."""
    patterns = [glob.escape(path.name)] if path.is_file() else [f"{place}*matrix.mtx*" for place in _MATRICES]
    folder = path.parent if path.is_file() else path
    found = next((matches for pattern in patterns if (matches := sorted(folder.glob(pattern)))), [])
    if len(found) != 1:
        held = f"several matrices, {listing(each.relative_to(folder) for each in found)}" if found else "no matrix.mtx"
        raise InputError(f"{path} holds {held}. Name one Cell Ranger matrix, or list several in a sample sheet.")
    (matrix,) = found
    if matrix.parent.name.startswith("raw"):
        note("A raw matrix holds empty droplets too: set `qc.min_counts`, or name the filtered one.")

    def beside(*names: str) -> pd.DataFrame:
        stem = matrix.name.partition("matrix.mtx")[0]
        files = [matrix.with_name(f"{stem}{name}.tsv{ending}") for name in names for ending in (".gz", "")]
        file = next((file for file in files if file.exists()), files[0])
        return pd.read_csv(file, sep="\t", header=None, dtype=str, keep_default_na=False)

    features = beside("features", "genes").rename(columns={0: "gene_ids", 2: "feature_types"})
    var = features.filter(["gene_ids", "feature_types"]).set_axis(features.get(1, features["gene_ids"]).to_numpy())
    return anndata.AnnData(io.mmread(matrix).T.tocsr(), pd.DataFrame(index=beside("barcodes")[0].to_numpy()), var)


def _cell_ranger_h5(path: Path, genome: str | None) -> anndata.AnnData:
    """Before version 3, each genome has a matrix of its own, which counts as a layer."""
    import scanpy

    with h5py.File(path, "r") as file:
        genomes = [] if "matrix" in file else list(file)
    if "obs" in genomes:
        return anndata.read_h5ad(path)
    if len(genomes) > 1 and genome not in genomes:
        raise InputError(f"{path} holds the genomes {listing(genomes)}. Choose one with `layer`.")
    adata = scanpy.read_10x_h5(path, genome=genome if genome in genomes else None, gex_only=False)
    adata.layers.update({genome: adata.X} if genome in genomes else {})
    return adata


def _table(path: Path, cells: pd.Index | None) -> anndata.AnnData:
    """Genes are rows, unless the rows' names are the metadata's cells."""
    header, rows, _ = read_grid(path)
    names, columns = pd.Index([row[0] for row in rows]), pd.Index(header[1:])
    try:
        values = sparse.vstack([sparse.csr_matrix(np.array([row[1:]], dtype=float)) for row in rows])
    except ValueError as error:
        raise InputError(
            f"{path} is neither a table of counts ({error}) nor a sample sheet, which has a column called `path`."
        ) from None
    if cells is not None and names.isin(cells).sum() > columns.isin(cells).sum():
        return anndata.AnnData(values.tocsr(), pd.DataFrame(index=names), pd.DataFrame(index=columns))
    note(f"The rows of {path.name}, such as {names[0]!r}, are taken for genes.")
    return anndata.AnnData(values.T.tocsr(), pd.DataFrame(index=columns), pd.DataFrame(index=names))
