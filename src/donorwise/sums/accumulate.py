"""From the counts to each design's sums."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from tempfile import TemporaryFile
from typing import Any

import h5py
import numba
import numpy as np
from scipy import sparse

from donorwise.design.design import Design
from donorwise.limits import require_memory
from donorwise.notes import note
from donorwise.read.counts import Counts
from donorwise.solvers.algebra import codes
from donorwise.sums import sweep
from donorwise.sums.sums import Sums

SKETCH_VALUES = 2**27  # counts that the descriptive stages look at, over all cell types
_MOST_OF_SKETCH = 2**25  # in one
_BYTES_PER_VALUE = 40  # while a method works on it


def sum_counts(
    counts: Counts, designs: Sequence[Design], keep_cells: bool = False, pieces: Iterable[sweep.Piece] | None = None
) -> Iterator[tuple[Design, Sums]]:
    """Yield each design with its sums. The cells come too if asked for, or if a covariate varies among them.

    `pieces` are what `sum_file` has made of all the files.
    """
    if keep_cells or needs_cells(designs):
        largest = max(designs, key=lambda design: len(design.cell_row))
        require_memory(
            _BYTES_PER_VALUE * counts.values_per_cell * len(largest.cell_row),
            f"A model of the {len(largest.cell_row):,} cells of {largest.cell_type!r}",
            "Split them with `by`, or use a method on donors' totals, with covariates of the donors alone.",
        )
        cells = counts.take_each([design.cell_row for design in designs], by_gene=True)
        yield from ((design, sum_cells(next(cells), design)) for design in designs)
        return
    stratum, library = _strata(len(counts.obs), designs)
    with _table((stratum.max() + 1, len(counts.genes), sweep.N_SUMS)) as table:
        _fill(table, sweep.sweep(counts, counts.spans, stratum, library) if pieces is None else pieces)
        for design in designs:
            yield design, _gather(table, stratum[design.cell_row], design)


def needs_cells(designs: Sequence[Design]) -> bool:
    return any(design.has_cell_covariates for design in designs)


def sum_file(counts: Counts, designs: Sequence[Design], file: int) -> Iterable[sweep.Piece]:
    """One prepared file's part of the sums."""
    spans = [span for span in counts.spans if span.stored.file == file and not needs_cells(designs)]
    return sweep.sweep(counts, spans, *_strata(len(counts.obs), designs))


def sum_cells(by_cell: sparse.csr_array, design: Design) -> Sums:
    """The sums of genes x the design's own cells."""
    out = np.zeros((design.n_samples, by_cell.shape[0], sweep.N_SUMS))
    sweep.add(by_cell.indptr, by_cell.indices, by_cell.data, True, design.cell_sample, design.cell_library, out)
    return replace(Sums(*out.T.copy()), counts=by_cell)


def sketches(counts: Counts, designs: Sequence[Design]) -> list[Design]:
    """The designs with a random share of each sample's cells, where all would be too many to hold."""
    sizes = np.array([len(design.cell_row) for design in designs]) * counts.values_per_cell
    shares = np.minimum(min(SKETCH_VALUES / max(sizes.sum(), 1), 1), _MOST_OF_SKETCH / np.maximum(sizes, 1))
    found = [design.sketch(share, np.random.default_rng(0)) for design, share in zip(designs, shares, strict=True)]
    if (n := sum(len(design.cell_row) for design in found)) < (n_all := sum(len(d.cell_row) for d in designs)):
        note(
            "The variance partition, the normalisations' effects, the heat maps, the cell null and the spike-ins "
            f"use a random {n:,} of {n_all:,} cells. The tests use all."
        )
    return found


def _strata(n_cells: int, designs: Sequence[Design]) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's stratum and library size. Designs may share cells, so a stratum lies in one sample of each."""
    stratum, library, n = np.full(n_cells, -1), np.ones(n_cells), 0
    for design in (design for design in designs if len(design.cell_row)):
        own = codes(design.cell_sample, stratum[design.cell_row])
        stratum[design.cell_row], library[design.cell_row], n = n + own, design.cell_library, n + own.max() + 1
    used = np.bincount(stratum + 1)[1:] > 0
    return np.append(np.cumsum(used) - 1, -1)[stratum], library


@contextmanager
def _table(shape: tuple[int, ...]) -> Iterator[Any]:
    """Strata x genes x sums, in a temporary file if large."""
    if 8 * np.prod(shape) <= sweep.PIECE_BYTES:
        yield np.zeros(shape)
        return
    with TemporaryFile() as scratch, h5py.File(scratch, "w") as file:
        yield file.create_dataset("sums", shape, float)


def _fill(table: Any, pieces: Iterable[sweep.Piece]) -> None:
    reached = np.zeros(len(table), dtype=int)  # the gene up to which each stratum has values
    for strata, first, values in pieces:
        genes = slice(first, first + values.shape[1])
        for row in np.flatnonzero(reached[strata] > first):
            values[row] += table[strata[row], genes]
        for run in _runs(strata):
            table[strata[run.start] : strata[run.stop - 1] + 1, genes] = values[run]
        reached[strata] = genes.stop
        del values


def _gather(table: Any, cell_stratum: np.ndarray, design: Design) -> Sums:
    strata, first = np.unique(cell_stratum, return_index=True)
    out = np.zeros((sweep.N_SUMS, table.shape[1], design.n_samples))
    for run in _runs(strata, most=64):
        _add_columns(table[strata[run.start] : strata[run.stop - 1] + 1], design.cell_sample[first[run]], out)
    return Sums(*out)


def _runs(numbers: np.ndarray, most: int = 2**62) -> list[slice]:
    """Stretches of consecutive numbers."""
    cuts = np.union1d(np.flatnonzero(np.diff(numbers) != 1) + 1, [*range(0, len(numbers), most), len(numbers)])
    return [slice(start, stop) for start, stop in pairwise(cuts)]


@numba.njit(cache=True, nogil=True)
def _add_columns(values: np.ndarray, samples: np.ndarray, out: np.ndarray) -> None:
    for gene in range(values.shape[1]):
        for row, sample in enumerate(samples):
            for kind in range(values.shape[2]):
                out[kind, gene, sample] += values[row, gene, kind]
