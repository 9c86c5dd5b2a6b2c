"""The rank-sum statistic of sparse rows. Only the stored values are sorted: the zeros are one tie."""

from itertools import pairwise

import numba
import numpy as np
from scipy import sparse


def rank_sums(values: sparse.csr_array, is_test: np.ndarray) -> np.ndarray:
    """For each row: Mann and Whitney's U of the test cells, and the sum of t^3 - t over its ties."""
    data, bounds = _split(values.indptr, values.indices, values.data, is_test)
    for start, stop in pairwise(bounds.tolist()):
        data[start:stop].sort()  # numpy's vectorised sort is several times faster than numba's
    return _merge(data, bounds, is_test.sum(), (~is_test).sum())


@numba.njit(cache=True, nogil=True)
def _split(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, is_test: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's test values, then its others, and the bounds of those runs."""
    out, bounds = np.empty(len(data)), np.zeros(2 * len(indptr) - 1, dtype=np.int64)
    for row in range(len(indptr) - 1):
        front, back = indptr[row], indptr[row + 1] - 1
        for entry in range(indptr[row], indptr[row + 1]):
            out[front] = out[back] = data[entry]
            front += is_test[indices[entry]]
            back -= 1 - is_test[indices[entry]]
        bounds[2 * row + 1], bounds[2 * row + 2] = front, indptr[row + 1]
    return out, bounds


@numba.njit(cache=True, nogil=True)
def _merge(data: np.ndarray, bounds: np.ndarray, n_test: int, n_other: int) -> np.ndarray:
    out = np.zeros((2, len(bounds) // 2))
    for row in range(out.shape[1]):
        i, middle, stop = bounds[2 * row], bounds[2 * row + 1], bounds[2 * row + 2]
        j, test_zeros, other_zeros = middle, n_test - (middle - i), n_other - (stop - middle)
        zeros_due, below, u, ties = True, 0.0, 0.0, 0.0
        while i < middle or j < stop or zeros_due:
            value = min(data[i] if i < middle else np.inf, data[j] if j < stop else np.inf)
            test, other = 0, 0
            if zeros_due and value >= 0:
                value, test, other, zeros_due = 0.0, test_zeros, other_zeros, False
            while i < middle and data[i] == value:
                i, test = i + 1, test + 1
            while j < stop and data[j] == value:
                j, other = j + 1, other + 1
            u, below = u + test * (below + other / 2), below + other
            ties += float(test + other) ** 3 - (test + other)
        out[0, row], out[1, row] = u, ties
    return out
