"""Seurat's anchors: cells of two batches that are each other's neighbours in canonical correlation space."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from donorwise.normalize.features import N_COMPONENTS, scaled
from donorwise.solvers.svd import leading_vectors

_K_ANCHOR, _K_FILTER, _K_SCORE = 5, 200, 30
_FILTER_GENES = 200


class Anchors(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    score: np.ndarray  # from 0 to 1


def find_anchors(first: np.ndarray, second: np.ndarray) -> Anchors:
    """Both are cells x genes, log-normalised."""
    shared = (np.ptp(first, axis=0) > 0) & (np.ptp(second, axis=0) > 0)
    first, second = first.compress(shared, axis=1), second.compress(shared, axis=1)
    a, b, loadings = _canonical_vectors(scaled(first), scaled(second))
    aa, ab, ba, bb = (nearest(query, among, _K_SCORE)[1] for query in (a, b) for among in (a, b))
    mutual = _graph(ab[:, :_K_ANCHOR], len(b)).multiply(_graph(ba[:, :_K_ANCHOR], len(a)).T)
    i, j = np.repeat(np.arange(len(a)), _K_ANCHOR), ab[:, :_K_ANCHOR].ravel()
    is_anchor = mutual.tocsr()[i, j] > 0
    i, j = i[is_anchor], j[is_anchor]

    if min(len(a), len(b)) >= _K_FILTER:  # an anchor's cells must also be alike in the leading genes themselves
        genes = _leading_genes(loadings)
        near = nearest(normalize(first[:, genes][i]), normalize(second[:, genes]), _K_FILTER)[1]
        alike = (near == j[:, None]).any(axis=1)
        i, j = i[alike], j[alike]

    around_i, around_j = (
        _graph(np.hstack([x, y + len(a)]), len(a) + len(b)) for x, y in ((aa[i], ab[i]), (ba[j], bb[j]))
    )
    overlap = around_i.multiply(around_j).sum(axis=1)
    low, high = np.quantile(overlap, [0.01, 0.9]) if len(i) else (0, 0)
    return Anchors(i, j, np.clip((overlap - low) / (high - low), 0, 1) if high > low else np.ones(len(i)))


def nearest(query: np.ndarray, among: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances and indices, the nearest first."""
    return NearestNeighbors(n_neighbors=min(k, len(among)), algorithm="brute").fit(among).kneighbors(query)


def _canonical_vectors(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's, at unit length, and the genes' loadings. The cells x cells product is never formed."""
    standard = [normalize(values - values.mean(axis=1, keepdims=True), copy=False) for values in (first, second)]
    a, _, b = leading_vectors(aslinearoperator(standard[0]) @ aslinearoperator(standard[1].T), N_COMPONENTS)
    return normalize(a), normalize(b), first.T @ a + second.T @ b


def _leading_genes(loadings: np.ndarray) -> np.ndarray:
    """As many from both ends of each dimension as keeps their number under the limit."""
    order = np.argsort(loadings, axis=0)
    sets = [np.union1d(order[:depth], order[-depth:]) for depth in range(1, 51)]
    return max((genes for genes in sets if len(genes) < _FILTER_GENES), key=len)


def _graph(neighbours: np.ndarray, n_columns: int) -> sparse.csr_array:
    n, k = neighbours.shape
    return sparse.csr_array((np.ones(n * k), neighbours.flatten(), k * np.arange(n + 1)), shape=(n, n_columns))
