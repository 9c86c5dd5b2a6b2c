"""sctransform's variance-stabilising transformation, version 1: Pearson residuals of a regularised regression.

Each gene's counts are regressed on log10 library size; the intercept, slope and dispersion are then smoothed over
genes of similar mean.
"""

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from donorwise.normalize.fitted import Vst
from donorwise.read.counts import Counts
from donorwise.solvers.glm import Glm
from donorwise.solvers.quadrature import gauss_points
from donorwise.solvers.smoothing import density, sheather_jones, smooth

_MIN_CELLS = 5
_FITTED_GENES = 2000
_DEPTH_BINS, _POINTS = 6, 5
_OUTLIER = 10  # robust standard deviations
_SMOOTHING = 3 * 0.3706506  # three bandwidths, which R's ksmooth takes for the distance between the quartiles


def fit_vst(counts: Counts, kept: np.ndarray, library: np.ndarray) -> Vst:
    """`kept` marks the cells to fit on; `library` has an entry for every cell."""
    cells = np.flatnonzero(kept)
    depth = np.log10(library[cells])
    points = gauss_points(depth, np.digitize(depth, np.histogram_bin_edges(depth, _DEPTH_BINS)[1:-1]), _POINTS)
    totals, squares, log_total, frequencies = _summarise(counts, cells, points.shares)
    n_genes, detected = len(totals), frequencies.sum(axis=1)
    geometric_mean = np.expm1(log_total / len(cells))
    level = np.log10(np.maximum(geometric_mean, 1e-12))

    varies = frequencies.max(axis=1).toarray().ravel() < len(cells)
    genes = np.flatnonzero((detected >= _MIN_CELLS) & varies)
    if not len(genes):
        return Vst(np.zeros(n_genes, dtype=bool), *np.ones((4, n_genes)))
    genes = genes[np.lexsort([squares[genes].sum(axis=1).round(), level[genes].round(10)])]
    genes = genes[_spread_evenly(level[genes])]

    x = points.of(depth[:, None])[:, 0]
    intercept, slope = _poisson_lines(totals[genes], x, points.cells)
    mean = np.exp(intercept[:, None] + slope[:, None] * x)
    theta = _theta(totals[genes], squares[genes], frequencies[genes], mean, points.cells)
    own = np.column_stack([intercept, slope, np.log10(1 + geometric_mean[genes] / theta)])

    typical = ~_is_outlier(own, level[genes])
    genes, own = genes[typical], own[typical]
    intercept, slope, inflation = smooth(level[genes], own, level, _SMOOTHING * sheather_jones(level[genes])).T
    theta = 10**level / np.maximum(10**inflation - 1, 1e-12)
    return Vst(detected > 0, intercept, slope, theta, np.full(n_genes, np.sqrt(len(cells))))


def _summarise(
    counts: Counts, cells: np.ndarray, shares: sparse.csr_array
) -> tuple[np.ndarray, np.ndarray, np.ndarray, sparse.csr_array]:
    """For each gene: y and y^2 at the points, the sum of log(1 + y), and how often each count above 0 occurs."""
    n_genes = len(counts.genes)
    totals, squares = np.zeros((2, n_genes, shares.shape[1]))
    frequencies = sparse.csr_array((n_genes, 2**53))
    for among, genes, block in counts.blocks_of(cells):
        totals[genes] += (shares[among].T @ block).T.toarray()
        squares[genes] += (shares[among].T @ block.power(2)).T.toarray()
        entries = (genes.start + block.indices.astype(np.int64), block.data.astype(np.int64))
        frequencies += sparse.csr_array((np.ones(block.nnz), entries), shape=frequencies.shape)
    gene = np.repeat(np.arange(n_genes), np.diff(frequencies.indptr))
    return totals, squares, np.bincount(gene, frequencies.data * np.log1p(frequencies.indices), n_genes), frequencies


def _spread_evenly(level: np.ndarray) -> np.ndarray:
    """Mark genes evenly along the sorted `level`: a systematic sample, with the chances of sctransform's random one."""
    if len(level) <= _FITTED_GENES:
        return np.ones(len(level), dtype=bool)
    crowding = density(level)
    rate = optimize.brentq(lambda r: -np.expm1(-r / crowding).sum() - _FITTED_GENES, 0, 50 * crowding.max())
    return np.diff(np.round(np.cumsum(-np.expm1(-rate / crowding))), prepend=0) > 0


def _poisson_lines(totals: np.ndarray, x: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if len(x) == 1:
        return np.log(totals[:, 0] / cells), np.zeros(len(totals))
    model = Glm(np.zeros(len(x), dtype=int), x[:, None], np.log(cells), least_mean=1e-12)
    start = np.log(totals.sum(axis=1, keepdims=True) / (cells @ 10**x)) + np.log(10) * x
    eta = model.fit(totals, np.zeros((len(totals), 1)), start)
    slope, intercept = np.polyfit(x, eta.T, 1)
    return intercept, slope


def _theta(
    totals: np.ndarray, squares: np.ndarray, frequencies: sparse.csr_array, mean: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    """As MASS::theta.ml: nine Newton steps from the moments, converged or not."""
    theta = cells.sum() / np.maximum((squares / mean**2 - 2 * totals / mean + cells).sum(axis=1), 1e-9)
    gene, y = np.repeat(np.arange(len(theta)), np.diff(frequencies.indptr)), frequencies.indices
    for _ in range(9):
        theta = np.clip(np.abs(theta), 1e-7, 1e7)
        size, own = theta[:, None], theta[gene]
        surprise = (totals - cells * mean) / (size + mean)
        score = np.bincount(gene, frequencies.data * (special.digamma(own + y) - special.digamma(own)))
        score -= (cells * np.log1p(mean / size) + surprise).sum(axis=1)
        information = np.bincount(gene, frequencies.data * (special.zeta(2, own) - special.zeta(2, own + y)))
        information -= ((cells * mean / size + surprise) / (size + mean)).sum(axis=1)
        theta = theta + np.divide(score, information, out=np.zeros(len(score)), where=information != 0)
    return np.maximum(theta, 1e-7)


def _is_outlier(parameters: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Far from the genes of a similar level, in each of two staggered sets of bins."""
    width, scores = np.ptp(level) * sheather_jones(level) / 2 or 1, []
    for shift in (0, 0.5):
        bins = np.floor((level - level.min()) / width + shift)
        gap = np.abs(parameters - pd.DataFrame(parameters).groupby(bins).transform("median"))
        scores.append((gap / (1.4826 * gap.groupby(bins).transform("median") + 1e-12)).to_numpy())
    return (np.minimum(*scores) > _OUTLIER).any(axis=1)
