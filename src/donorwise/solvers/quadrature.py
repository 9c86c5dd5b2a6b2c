"""A few weighted points that stand for many cells.

A likelihood sums a smooth function of a cell covariate over the cells. Gauss's rule for the covariate's own
distribution gives that sum from k points, exactly for polynomials up to degree 2k - 1, whatever the gene.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from donorwise.solvers.algebra import codes, first_members


class Points(NamedTuple):
    shares: sparse.csr_array  # cells x points: Lagrange's weights, which add up to 1 for each cell
    cells: np.ndarray  # how many cells each point stands for
    member: np.ndarray  # a cell of each point's stratum

    def of(self, columns: np.ndarray) -> np.ndarray:
        """Columns that are linear in the covariate within each stratum, at the points."""
        return self.shares.T @ columns / self.cells[:, None]


def gauss_points(x: np.ndarray, strata: np.ndarray, k: int) -> Points:
    """Up to `k` points for each stratum. One with no more distinct values keeps them."""
    strata, value = codes(strata), codes(strata, x)
    is_large = np.bincount(strata[first_members(value)]) > k
    small = np.flatnonzero(~is_large[strata])
    rows, columns, shares = [small], [codes(value[small])], [np.ones(len(small))]
    members = [small[first_members(columns[0])]]
    for number, stratum in enumerate(np.flatnonzero(is_large)):
        cells = np.flatnonzero(strata == stratum)
        rows.append(cells.repeat(k))
        columns.append(np.tile(len(members[0]) + number * k + np.arange(k), len(cells)))
        shares.append(_lagrange(x[cells], k).ravel())
        members.append(cells[:1].repeat(k))
    matrix = sparse.csr_array((np.concatenate(shares), (np.concatenate(rows), np.concatenate(columns))))
    return Points(matrix, matrix.sum(axis=0), np.concatenate(members))


def _lagrange(x: np.ndarray, k: int) -> np.ndarray:
    """Golub and Welsch's method: the points are the eigenvalues of x among the orthonormal polynomials."""
    x = 2 * (x - x.min()) / np.ptp(x) - 1
    polynomials = np.linalg.qr(np.polynomial.chebyshev.chebvander(x, k - 1))[0]
    at_points = polynomials @ np.linalg.eigh(polynomials.T * x @ polynomials)[1]
    return at_points * at_points.sum(axis=0)
