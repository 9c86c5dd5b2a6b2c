"""The inner loops of the resampling tests, in single precision so that they vectorise widely."""

import numba
import numpy as np

_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_kernel
def count_signs(pool: np.ndarray, picks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each column of `pool`, the draws whose weighted sum of the picked rows is at least 0, and at most 0."""
    n_genes = pool.shape[1]
    signs, total = np.zeros((2, n_genes), dtype=np.int32), np.zeros(n_genes, dtype=np.float32)
    for draw in range(len(picks)):
        total[:] = 0
        for slot, weight in enumerate(weights):
            row = pool[picks[draw, slot]]
            for gene in range(n_genes):
                total[gene] += weight * row[gene]
        for gene in range(n_genes):
            signs[0, gene] += total[gene] >= 0
            signs[1, gene] += total[gene] <= 0
    return signs


@_kernel
def ecdf_gaps(bins: np.ndarray, usual: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """Genes x draws: the sum, over the edges between bins, of the absolute weight of the cells below the edge.

    `weights` is cells x draws, and each column adds up to 0. So the cells of a gene's `usual` bin need no visit.
    """
    n_draws = weights.shape[1]
    gaps, mass = np.zeros((len(bins), n_draws), dtype=np.float32), np.zeros((n_bins, n_draws), dtype=np.float32)
    for gene in range(len(bins)):
        mass[:] = 0
        for cell, own in enumerate(bins[gene]):
            if own != usual[gene]:
                for draw in range(n_draws):
                    mass[own, draw] += weights[cell, draw]
        for first, step in ((0, 1), (n_bins - 1, -1)):  # inwards from each end
            for edge in range(first, usual[gene], step):
                for draw in range(n_draws):
                    gaps[gene, draw] += abs(mass[edge, draw])
                    mass[edge + step, draw] += mass[edge, draw]
    return gaps
