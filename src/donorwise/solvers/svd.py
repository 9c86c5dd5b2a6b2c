"""The leading singular vectors of a matrix or an operator."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import aslinearoperator, svds

_TOLERANCE = 1e-4


def leading_vectors(matrix: Any, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to `k` left vectors, values and right vectors, as columns, the largest first."""
    n_rows, n_columns = matrix.shape
    if min(n_rows, n_columns) <= 3 * k:
        operator = aslinearoperator(matrix)
        whole = operator @ np.eye(n_columns) if n_columns < n_rows else (operator.T @ np.eye(n_rows)).T
        left, values, right = np.linalg.svd(whole, full_matrices=False)
        return left[:, :k], values[:k], right[:k].T
    start = np.random.default_rng(0).normal(size=min(matrix.shape)).astype(matrix.dtype)
    left, values, right = svds(matrix, k, tol=_TOLERANCE, v0=start)
    order = np.argsort(-values)
    return left[:, order], values[order], right[order].T
