"""Normalised values as an AnnData."""

import anndata
import numpy as np
import pandas as pd

from donorwise.normalize.fitted import Fitted
from donorwise.normalize.values import normalized
from donorwise.read.counts import Counts
from donorwise.solvers.threads import gene_blocks


def normalized_cells(
    counts: Counts, cells: pd.DataFrame, name: str, fitted: Fitted | None, genes: np.ndarray | None = None
) -> anndata.AnnData:
    """The cells that QC kept, and those of the ascending `genes` that have values."""
    rows = np.flatnonzero(cells["removed"] == "")
    genes = np.arange(len(counts.genes)) if genes is None else genes
    genes = genes[fitted.covered[genes]] if fitted else genes
    by_gene, library = counts.take(rows, genes).T.tocsr(), cells["library_size"].to_numpy(float)[rows]
    if fitted is None:
        values = normalized(name, by_gene, rows, library, None).T.tocsr().astype(np.float32)  # type: ignore[union-attr]
    else:
        values = np.empty((len(rows), len(genes)), dtype=np.float32)
        for block in gene_blocks(len(genes), len(rows)):
            values[:, block] = normalized(name, by_gene[block], rows, library, fitted.take(genes[block])).T
    var = counts.genes.iloc[genes].set_index("gene").rename_axis(None)
    return anndata.AnnData(values, counts.obs.iloc[rows].copy(), var)
