"""Small facts about factors and model matrices."""

import numpy as np


def codes(*factors: np.ndarray) -> np.ndarray:
    """Number the distinct combinations of `factors` from 0, in sorted order."""
    combined = np.zeros(len(factors[0]), dtype=np.int64)
    for factor in factors:
        levels, code = np.unique(factor, return_inverse=True)
        combined = np.unique(combined * len(levels) + code, return_inverse=True)[1]
    return combined


def first_members(code: np.ndarray) -> np.ndarray:
    """The index of each level's first member."""
    return np.unique(code, return_index=True)[1]


def n_levels(*factors: np.ndarray) -> int:
    return int(codes(*factors).max(initial=-1)) + 1


def is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether each level of `inner` meets just one level of `outer`."""
    return n_levels(inner, outer) == n_levels(inner)


def indicators(factor: np.ndarray) -> np.ndarray:
    code = codes(factor)
    return (code[:, None] == np.arange(code.max(initial=-1) + 1)).astype(float)


def independent_columns(matrix: np.ndarray) -> np.ndarray:
    """Mark the columns that are no combination of earlier ones."""
    gram = matrix.T @ matrix
    floor = 1e-9 * np.diag(gram) + 1e-18 * len(matrix)
    kept = np.zeros(len(gram), dtype=bool)
    for j in range(len(gram)):
        kept[j] = gram[j, j] > floor[j]
        if kept[j] and gram[j, j + 1 :].any():
            gram[j + 1 :, j + 1 :] -= np.outer(gram[j + 1 :, j], gram[j, j + 1 :] / gram[j, j])
    return kept


def centre_within(matrix: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """What is left of `matrix` once each level of `factor` has its own intercept."""
    code = codes(factor)
    sums = np.zeros((code.max() + 1, matrix.shape[1]))
    np.add.at(sums, code, matrix)
    return matrix - (sums / np.bincount(code)[:, None])[code]
