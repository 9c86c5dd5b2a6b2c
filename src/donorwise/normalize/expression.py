"""One cell type's normalised values, a block of genes at a time."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from donorwise.design.design import Design
from donorwise.normalize.transforms import TRANSFORMS
from donorwise.solvers.threads import in_parallel
from donorwise.sums.sums import Sums

Values: TypeAlias = sparse.csr_array | np.ndarray  # genes x cells


def map_expression(task: Callable[[Values], np.ndarray], sums: Sums, design: Design, name: str) -> np.ndarray:
    """Join what `task` makes of each block. The genes are the last axis of its result."""

    def run(genes: slice) -> np.ndarray:
        assert sums.counts is not None
        if name in TRANSFORMS:
            return task(TRANSFORMS[name].of(sums.counts[genes], design.cell_library))
        assert sums.fitted is not None
        return task(sums.fitted.take(genes).values(sums.counts[genes], design.cell_row, design.cell_library))

    return np.concatenate(in_parallel(run, sums.slices(by_cell=True)), axis=-1)


def dense(values: Values) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.toarray()


def total_by(values: Values, labels: np.ndarray, n_labels: int) -> np.ndarray:
    """Genes x labels: the sums over the cells of each label."""
    members = sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)), (len(labels), n_labels))
    return dense(values @ members)


class Rows(NamedTuple):
    """A linear model's data, for the design's `rows`."""

    response: np.ndarray
    weights: np.ndarray
    within: np.ndarray


def linear_rows(values: Values, design: Design, *, positive: bool = False) -> Rows:
    """All cells or, with `positive`, those whose value is above 0."""
    if design.has_cell_covariates:
        values = dense(values)
        return Rows(values, np.sign(values) if positive else np.ones(values.shape), np.zeros(len(values)))
    total = total_by(values, design.cell_sample, design.n_samples)
    cells = total_by(values > 0, design.cell_sample, design.n_samples) if positive else 0 * total + design.cells
    means = total / np.maximum(cells, 1)
    return Rows(means, cells, np.maximum((values**2).sum(axis=1) - (total * means).sum(axis=1), 0))
