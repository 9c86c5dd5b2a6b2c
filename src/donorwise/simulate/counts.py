"""Splatter's gamma-Poisson counts, drawn straight into a sparse matrix."""

import math

import numba
import numpy as np
from scipy import sparse

_INVERT_BELOW = 8.0  # a mean up to which walking along the distribution beats a gamma and a Poisson draw


def draw_counts(
    shares: np.ndarray, libraries: np.ndarray, bcv: float, bcv_scale: np.ndarray, rng: np.random.Generator
) -> sparse.csr_array:
    """Cells x genes. A count's coefficient of variation beyond Poisson is (bcv + 1 / sqrt(mean)) x its gene's scale."""
    shape = (len(libraries), len(shares))
    data, indices = np.empty((2, shape[0] * shape[1]), dtype=np.int32)
    indptr = _draw(shares, libraries, bcv, bcv_scale, rng, data, indices)
    return sparse.csr_array((data[: indptr[-1]].copy(), indices[: indptr[-1]].copy(), indptr), shape=shape)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _draw(
    shares: np.ndarray,
    libraries: np.ndarray,
    bcv: float,
    bcv_scale: np.ndarray,
    rng: np.random.Generator,
    data: np.ndarray,
    indices: np.ndarray,
) -> np.ndarray:
    indptr, n = np.zeros(len(libraries) + 1, dtype=np.int32), 0
    for cell, library in enumerate(libraries):
        for gene, share in enumerate(shares):
            mean, tail = library * share, rng.random()
            if tail >= mean:  # the chance of a count is below its mean, which settles most zeros at once
                continue
            dispersion = ((bcv + 1 / math.sqrt(mean)) * bcv_scale[gene]) ** 2
            if mean > _INVERT_BELOW:
                count = rng.poisson(rng.gamma(1 / dispersion, mean * dispersion))
            else:
                count, chance = 0, math.exp(-math.log1p(mean * dispersion) / dispersion)
                left = 1 - tail - chance
                while left > 0 and chance > 1e-16:
                    chance *= mean * (1 + count * dispersion) / ((count + 1) * (1 + mean * dispersion))
                    count, left = count + 1, left - chance
            if count:
                data[n], indices[n], n = count, gene, n + 1
        indptr[cell + 1] = n
    return indptr
