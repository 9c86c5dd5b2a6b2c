"""Summaries of the two groups' cells, which the plain tests share."""

import numpy as np

from donorwise.design.design import Design
from donorwise.normalize.values import Values


def group_sizes(design: Design) -> np.ndarray:
    """The cells of the reference and of the test group, as a column."""
    return np.bincount(design.is_test, design.cells)[:, None]


def group_totals(values: Values, design: Design) -> np.ndarray:
    """The reference's and the test group's, x genes."""
    return (values @ np.eye(2)[design.is_test[design.cell_sample].astype(int)]).T


def log2_ratio(means: np.ndarray, detected: np.ndarray) -> np.ndarray:
    """Test over reference. A group with no count gets half of what one cell adds to the other's mean."""
    reference, test = np.where(means > 0, means, means.sum(axis=0) / (2 * detected))
    return np.log2(test / reference)
