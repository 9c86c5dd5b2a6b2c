"""The pass over the counts. A stratum is a set of cells whose counts are summed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numba
import numpy as np

from donorwise.read.counts import Counts, Span

N_SUMS = 4
PIECE_BYTES = 2**27  # of the sums that are held while the cells come in order
PASS_BYTES = 3 * 2**29  # and where they don't; more strata than fit wait for another pass


class Piece(NamedTuple):
    """Part of the sums of some strata and genes. Pieces add up."""

    strata: np.ndarray
    first_gene: int
    values: np.ndarray  # strata x genes x sums


def sweep(counts: Counts, spans: Sequence[Span], stratum: np.ndarray, library: np.ndarray) -> Iterator[Piece]:
    """`stratum` and `library` have an entry for every cell; those of stratum -1 are skipped."""
    for some, strata in _plan(spans, stratum):
        genes, row = some[0].genes, np.full(stratum.max() + 2, -1)
        row[strata] = np.arange(len(strata))
        out = np.zeros((len(strata), genes.stop - genes.start, N_SUMS))
        for cells, _, block in counts.blocks(some):
            add(block.indptr, block.indices, block.data, False, row[stratum[cells]], library[cells], out)
        yield Piece(strata, genes.start, out)
        del out


def _plan(spans: Sequence[Span], stratum: np.ndarray) -> list[tuple[list[Span], np.ndarray]]:
    """The spans to read for each piece, and its strata."""
    plan: list[tuple[list[Span], np.ndarray]] = []
    for span in spans:
        own = np.flatnonzero(np.bincount(stratum[span.cells] + 1)[1:])
        if not len(own) or span.genes.start == span.genes.stop:
            continue
        if plan and plan[-1][0][0].genes == span.genes:
            both = np.union1d(plan[-1][1], own)
            if len(both) <= max(_fitting(span, PIECE_BYTES), len(plan[-1][1])):
                plan[-1] = (plan[-1][0] + [span], both)
                continue
        plan.append(([span], own))
    strata = np.unique(np.concatenate([np.zeros(0, dtype=int), *(own for _, own in plan)]))
    is_shuffled = sum(len(own) for _, own in plan) > 3 * len(strata) and spans[0].genes == spans[-1].genes
    return [
        (some, part)
        for some, own in ([(list(spans), strata)] if is_shuffled else plan)
        for part in np.array_split(own, -(-len(own) // _fitting(some[0], PASS_BYTES)))
    ]


def _fitting(span: Span, n_bytes: int) -> int:
    return max(n_bytes // (8 * N_SUMS * (span.genes.stop - span.genes.start)), 1)


@numba.njit(cache=True, nogil=True)
def add(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    by_gene: bool,
    stratum: np.ndarray,
    library: np.ndarray,
    out: np.ndarray,
) -> None:
    scale = 1 / library
    for line in range(len(indptr) - 1):
        if not by_gene and stratum[line] < 0:
            continue
        for entry in range(np.uint64(indptr[line]), np.uint64(indptr[line + 1])):  # unsigned needs no wrapping
            other, own = np.uint64(indices[entry]), np.uint64(line)
            cell, gene = (other, own) if by_gene else (own, other)
            row, y = np.uint64(stratum[cell]), np.float64(data[entry])
            out[row, gene, 0] += y
            out[row, gene, 1] += y * y
            out[row, gene, 2] += 1
            out[row, gene, 3] += y * y * scale[cell]
