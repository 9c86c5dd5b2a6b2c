"""A UMAP of the cells, to look at."""

import warnings

import numpy as np
import pandas as pd
from umap import UMAP

from donorwise.normalize.anchors import nearest
from donorwise.normalize.features import log_normalized, principal_components, variable_genes
from donorwise.notes import note
from donorwise.read.counts import Counts
from donorwise.read.labels import labels
from donorwise.solvers.threads import serial_blas

MOST_CELLS = 20_000
_NEIGHBOURS = 30


def umap_table(counts: Counts, cells: pd.DataFrame, columns: list[str], seed: int) -> pd.DataFrame:
    """The cells that QC kept or, if `columns` starts with the clusters, those that have one."""
    shown = pd.DataFrame({name: labels(counts.obs, name, "cell_type") for name in columns})
    kept = (cells["removed"] == "") & shown[columns[0]].notna()
    table = _embed(counts, np.flatnonzero(kept), cells["library_size"].to_numpy(float), seed)
    return pd.concat([cells.loc[table.index, ["cell"]], table, shown.loc[table.index]], axis=1)


def _embed(counts: Counts, rows: np.ndarray, library: np.ndarray, seed: int) -> pd.DataFrame:
    """From the principal components of the variable genes, with no batch correction. The index is the cell's row."""
    if len(rows) > MOST_CELLS:
        note(f"The UMAP shows a random {MOST_CELLS:,} of {len(rows):,} cells.")
        rows = np.sort(np.random.default_rng(seed).choice(rows, MOST_CELLS, replace=False))
    matrix = counts.take(rows)
    genes = np.sort(variable_genes(matrix))
    if len(rows) <= _NEIGHBOURS or len(genes) < 3:
        note("There are too few cells or genes for a UMAP.")
        return pd.DataFrame(columns=["umap1", "umap2"], index=rows[:0])
    with serial_blas(), warnings.catch_warnings(action="ignore"):
        components = principal_components(log_normalized(matrix[:, genes], library[rows]))
        distances, neighbours = nearest(components, components, _NEIGHBOURS)
        layout = UMAP(
            _NEIGHBOURS,
            min_dist=0.3,
            n_epochs=200,
            init="pca",
            random_state=seed,
            precomputed_knn=(neighbours, distances),
        )
        return pd.DataFrame(layout.fit_transform(components), rows, ["umap1", "umap2"])
