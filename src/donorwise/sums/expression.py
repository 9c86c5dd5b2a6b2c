"""One cell type's normalised values, a block of genes at a time."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from donorwise.design.design import Design
from donorwise.normalize.fitted import Fitted
from donorwise.normalize.values import Values, dense, normalized
from donorwise.solvers.threads import gene_blocks, in_parallel
from donorwise.sums.accumulate import sum_cells
from donorwise.sums.sums import Sums


def map_expression(task: Callable[[Values], np.ndarray], sums: Sums, design: Design, name: str) -> np.ndarray:
    """Join what `task` makes of each block. The genes are the last axis of its result."""

    def run(genes: slice) -> np.ndarray:
        assert sums.counts is not None
        fitted = sums.fitted and sums.fitted.take(genes)
        return task(normalized(name, sums.counts[genes], design.cell_row, design.cell_library, fitted))

    return np.concatenate(in_parallel(run, gene_blocks(len(sums.total), len(design.cell_row))), axis=-1)


def each_variant(sums: Sums, variants: Mapping[str, Fitted | None]) -> Iterator[tuple[str, np.ndarray, Sums]]:
    """Each normalisation that has values for any of the genes, with those genes and their sums."""
    for name, fitted in variants.items():
        if fitted is None:
            yield name, np.arange(len(sums.total)), sums
        elif len(covered := np.flatnonzero(fitted.covered)):
            yield name, covered, replace(sums, fitted=fitted).take(covered)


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
    """All cells or, with `positive`, those with a stored value."""
    if design.has_cell_covariates:
        values = dense(values)
        return Rows(values, np.sign(values) if positive else np.ones(values.shape), np.zeros(len(values)))
    return sample_rows(values, design, positive=positive)


def sample_rows(values: Values, design: Design, *, positive: bool = False) -> Rows:
    if isinstance(values, np.ndarray):
        total, squares = total_by(values, design.cell_sample, design.n_samples), np.einsum("gc,gc->g", values, values)
        cells = 0 * total + design.cells
    else:
        sums = sum_cells(values, design)
        total, squares = sums.total, sums.squares.sum(axis=1)
        cells = sums.detected if positive else 0 * total + design.cells
    means = total / np.maximum(cells, 1)
    return Rows(means, cells, np.maximum(squares - (total * means).sum(axis=1), 0))
