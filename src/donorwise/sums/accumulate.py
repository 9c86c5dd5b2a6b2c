"""The pass over the counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numba
import numpy as np
from scipy import sparse

from donorwise.design.design import Design
from donorwise.read.counts import Counts, stored_values
from donorwise.sums.sums import Sums

PASS_BYTES = 2**30  # cell types whose sums outgrow this wait for another pass


def sum_counts(counts: Counts, designs: Sequence[Design], keep_cells: bool = False) -> Iterator[tuple[Design, Sums]]:
    """Yield each design with its sums. The cells come too if asked for, or if a covariate varies among them."""
    keep_cells = keep_cells or any(design.has_cell_covariates for design in designs)
    cell_bytes = keep_cells * 24 * stored_values(counts.matrix) / len(counts.obs)
    sizes = [32 * len(counts.genes) * design.n_samples + cell_bytes * len(design.cell_row) for design in designs]
    for together in _passes(designs, sizes):
        if keep_cells:
            cells = counts.take_each([design.cell_row for design in together])
            yield from ((design, sum_cells(next(cells).T.tocsr(), design)) for design in together)
        else:
            yield from zip(together, _one_pass(counts, together), strict=True)


def sum_cells(by_cell: sparse.csr_array, design: Design) -> Sums:
    """The sums of genes x the design's own cells."""
    out = np.zeros((design.n_samples, by_cell.shape[0], 4))
    _add(by_cell.indptr, by_cell.indices, by_cell.data, True, design.cell_sample, design.cell_library, 0, out)
    return replace(Sums(*out.T.copy()), counts=by_cell)


def _passes(designs: Sequence[Design], sizes: list[float]) -> Iterator[list[Design]]:
    waiting: list[Design] = []
    held = 0.0
    for design, size in zip(designs, sizes, strict=True):
        if waiting and held + size > PASS_BYTES:
            yield waiting
            waiting, held = [], 0.0
        waiting.append(design)
        held += size
    yield waiting


def _one_pass(counts: Counts, designs: list[Design]) -> Iterator[Sums]:
    n_cells, n_genes = counts.matrix.shape
    starts = np.cumsum([0, *(design.n_samples for design in designs)])
    stratum, library = np.full(n_cells, -1), np.ones(n_cells)
    for design, start in zip(designs, starts, strict=False):
        stratum[design.cell_row] = start + design.cell_sample
        library[design.cell_row] = design.cell_library
    out = np.zeros((starts[-1], n_genes, 4))
    for cells, genes, block in counts.blocks():
        _add(block.indptr, block.indices, block.data, False, stratum[cells], library[cells], genes.start, out)
    for start, stop in pairwise(starts):
        yield Sums(*out[start:stop].T.copy())


@numba.njit(cache=True, nogil=True)
def _add(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    by_gene: bool,
    stratum: np.ndarray,
    library: np.ndarray,
    first_gene: int,
    out: np.ndarray,
) -> None:
    scale = 1 / library
    for line in range(len(indptr) - 1):
        if not by_gene and stratum[line] < 0:
            continue
        for entry in range(indptr[line], indptr[line + 1]):
            cell, gene = (np.int64(indices[entry]), line) if by_gene else (line, first_gene + indices[entry])
            row, y = stratum[cell], data[entry]
            out[row, gene, 0] += y
            out[row, gene, 1] += y * y
            out[row, gene, 2] += 1
            out[row, gene, 3] += y * y * scale[cell]
