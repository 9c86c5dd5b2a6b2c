"""How alike a data set's cells are, within and between samples."""

import numpy as np
import pandas as pd
from scipy import sparse, stats

from donorwise.benchmark.parts import Part
from donorwise.normalize.features import log_normalized, principal_components, variable_genes
from donorwise.normalize.summary import even_sample
from donorwise.read.labels import labels
from donorwise.solvers.algebra import codes
from donorwise.solvers.threads import serial_blas

_CELLS, _GENES = 600, 500


def cell_structure(part: Part, rng: np.random.Generator) -> pd.DataFrame:
    """For an even sample of cells: two principal components, and the mean Spearman correlation with other cells."""
    donor = labels(part.cells.obs, part.columns.donor, "donor")
    cells = pd.DataFrame({"donor": donor, "group": np.where(part.is_test, "test", "reference")})
    cells = even_sample(cells, ["donor", "group"], _CELLS, rng)
    matrix = sparse.csr_array(part.cells.X[cells.index.to_numpy()], dtype=float)
    expressed = np.flatnonzero(matrix.sum(axis=0))
    with serial_blas(), np.errstate(invalid="ignore", divide="ignore"):
        values = log_normalized(matrix[:, variable_genes(matrix)], np.maximum(matrix.sum(axis=1), 1))
        cells[["pc1", "pc2"]] = principal_components(values)[:, :2]
        correlation = np.corrcoef(stats.rankdata(matrix[:, rng.permutation(expressed)[:_GENES]].toarray(), axis=1))
    np.fill_diagonal(correlation, np.nan)
    sample = codes(part.donor, part.is_test)[cells.index]
    same = sample[:, None] == sample
    for name, pairs in (("within", same), ("between", ~same)):
        cells[name] = pd.DataFrame(correlation).where(pairs).mean().to_numpy()
    return cells
