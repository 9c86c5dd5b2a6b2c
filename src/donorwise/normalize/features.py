"""Seurat's variable genes, scaling and principal components. Matrices are cells x genes."""

import numpy as np
from scipy import sparse

from donorwise.normalize.transforms import TRANSFORMS
from donorwise.solvers.smoothing import local_quadratic
from donorwise.solvers.svd import leading_vectors

N_GENES = 2000
N_COMPONENTS = 30
_MAX_SCALED = 10


def variable_genes(counts: sparse.csr_array, most: int = N_GENES) -> np.ndarray:
    """The most variable first, by the variance of counts standardised with the mean-variance trend and clipped."""
    n, n_genes = counts.shape
    mean = np.bincount(counts.indices, counts.data, n_genes) / n
    variance = (np.bincount(counts.indices, counts.data**2, n_genes) - n * mean**2) / max(n - 1, 1)
    varies, expected = variance > 1e-12, np.ones(n_genes)
    if varies.any():
        expected[varies] = 10 ** local_quadratic(np.log10(mean[varies]), np.log10(variance[varies]), span=0.3)
    clipped = np.minimum(counts.data, (mean + np.sqrt(n * expected))[counts.indices])
    scatter = np.bincount(counts.indices, clipped * (clipped - 2 * mean[counts.indices]), n_genes) + n * mean**2
    return np.argsort(-np.where(varies, scatter / expected, -1), kind="stable")[: min(most, varies.sum())]


def log_normalized(counts: sparse.csr_array, library: np.ndarray) -> np.ndarray:
    return TRANSFORMS["lognorm"].of(counts.T.tocsr(), library).T.astype(np.float32).toarray(order="C")


def scaled(values: np.ndarray) -> np.ndarray:
    values = values - values.mean(axis=0, dtype=float).astype(values.dtype)
    values /= np.maximum(np.sqrt(np.einsum("cg,cg->g", values, values) / max(len(values) - 1, 1)), 1e-6)
    return np.minimum(values, _MAX_SCALED, out=values)


def principal_components(values: np.ndarray) -> np.ndarray:
    left, sizes, _ = leading_vectors(scaled(values), N_COMPONENTS)
    return left * sizes
