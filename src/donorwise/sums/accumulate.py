"""The pass over the counts."""

from collections.abc import Iterator, Sequence

import numba
import numpy as np

from donorwise.design.design import Design
from donorwise.read.counts import Counts
from donorwise.sums.sums import Sums

PASS_BYTES = 2**30  # cell types whose sums outgrow this wait for another pass


def sum_counts(counts: Counts, designs: Sequence[Design]) -> Iterator[tuple[Design, Sums]]:
    """Yield each design with its sums."""
    most_samples = PASS_BYTES // (4 * 8 * len(counts.genes))
    waiting: list[Design] = []
    for design in designs:
        if waiting and sum(d.n_samples for d in waiting) + design.n_samples > most_samples:
            yield from _one_pass(counts, waiting)
            waiting = []
        waiting.append(design)
    yield from _one_pass(counts, waiting)


def _one_pass(counts: Counts, designs: list[Design]) -> Iterator[tuple[Design, Sums]]:
    starts = np.cumsum([0, *(design.n_samples for design in designs)])
    stratum = np.full(len(counts.obs), -1)
    library = np.ones(len(counts.obs))
    for design, start in zip(designs, starts, strict=False):
        stratum[design.cell_row] = start + design.cell_sample
        library[design.cell_row] = design.cell_library
    out = np.zeros((starts[-1], len(counts.genes), 4))
    for cells, genes, block in counts.blocks():
        _add(block.indptr, block.indices, block.data, stratum[cells], library[cells], genes.start, out)
    for design, start in zip(designs, starts, strict=False):
        total, squares, detected, scaled_squares = out[start : start + design.n_samples].T.copy()
        by_cell = counts.take(design.cell_row).T.tocsr() if design.has_cell_covariates else None
        yield design, Sums(total, squares, detected, scaled_squares, by_cell)


@numba.njit(cache=True, nogil=True)
def _add(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    stratum: np.ndarray,
    library: np.ndarray,
    first_gene: int,
    out: np.ndarray,
) -> None:
    for cell in range(len(stratum)):
        row = stratum[cell]
        if row < 0:
            continue
        scale = 1 / library[cell]
        for entry in range(indptr[cell], indptr[cell + 1]):
            gene, y = first_gene + indices[entry], data[entry]
            out[row, gene, 0] += y
            out[row, gene, 1] += y * y
            out[row, gene, 2] += 1
            out[row, gene, 3] += y * y * scale
