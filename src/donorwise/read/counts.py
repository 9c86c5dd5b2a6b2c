"""A count matrix, in memory or on disk, read one block at a time."""

import pickle
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from donorwise.progress import progress

BLOCK_VALUES = 2**22  # stored values in a block: about 30 MB
_SPOOL_BYTES = 2**28  # of cells that wait to be handed out; more go to a temporary file
_KERNEL_TYPES = (np.int32, np.float32, np.float64)


class Stored(NamedTuple):
    """Some of the cells, as one file holds them. `columns` picks the genes, and is None for all."""

    matrix: Any
    columns: np.ndarray | None = None
    file: int = 0  # the prepared file that it is in


class Span(NamedTuple):
    """A rectangle of the counts, and the rows or, if it is stored by gene, the columns of `stored` that hold it."""

    cells: slice
    genes: slice
    stored: Stored
    lines: slice


class Block(NamedTuple):
    """`values` has no repeated or zero entries."""

    cells: slice
    genes: slice
    values: sparse.csr_array


@dataclass(frozen=True)
class Counts:
    """Cells x genes. `genes` has the columns `gene` (unique) and `symbol`; `source` names the matrix."""

    stacked: Sequence[Stored]  # several must all be stored by cell
    obs: pd.DataFrame
    genes: pd.DataFrame
    source: str

    @property
    def values_per_cell(self) -> float:
        """At most; a dense matrix is judged by its first block."""
        if _is_sparse(self.stacked[0].matrix):
            return sum(stored_values(stored.matrix) for stored in self.stacked) / len(self.obs)
        return (first := self.read(self.spans[0]).values).nnz / first.shape[0]

    @cached_property
    def spans(self) -> list[Span]:
        starts = np.cumsum([0, *(stored.matrix.shape[0] for stored in self.stacked)]).tolist()
        return [span for stored, start in zip(self.stacked, starts, strict=False) for span in spans(stored, start)]

    def read(self, span: Span) -> Block:
        return read(span)

    def blocks(self, some: Sequence[Span] | None = None) -> Iterator[Block]:
        """Each is read while the one before is in use."""
        some = self.spans if some is None else some
        with ThreadPoolExecutor(1) as reader:
            ahead = [reader.submit(self.read, span) for span in some[:1]]
            for number in progress(range(len(some)), "Reading the counts"):
                ahead += [reader.submit(self.read, span) for span in some[number + 1 : number + 2]]
                yield ahead.pop(0).result()

    def blocks_of(self, cells: np.ndarray) -> Iterator[Block]:
        """The blocks of the ascending rows `cells` alone, as floats. Their `cells` are places among those."""
        for block in self.blocks():
            among = slice(*np.searchsorted(cells, [block.cells.start, block.cells.stop]))
            yield Block(among, block.genes, block.values[cells[among] - block.cells.start].astype(float))

    def take(self, cells: np.ndarray, genes: np.ndarray | None = None) -> sparse.csr_array:
        """The rows `cells` and the columns `genes` (by default all) in memory, as floats. Both must ascend."""
        return next(self.take_each([cells], genes))

    def take_each(
        self, sets: list[np.ndarray], genes: np.ndarray | None = None, by_gene: bool = False
    ) -> Iterator[sparse.csr_array]:
        """`take` for several sets of cells, in one pass. With `by_gene`, each is genes x cells."""
        stack = sparse.hstack if _by_gene(self.stacked[0].matrix) else sparse.vstack
        with SpooledTemporaryFile(_SPOOL_BYTES) as spool:
            # The first set is wanted at once; the others' parts wait at places in the spool.
            parts: list[list[sparse.csr_array | int]] = [[] for _ in sets]

            def keep(values: sparse.csr_array) -> int:
                place = spool.tell()
                pickle.dump(values, spool, 5)
                return place

            def load(place: int) -> sparse.csr_array:
                spool.seek(place)
                return pickle.load(spool)

            for block in self.blocks():
                for cells, own in zip(sets, parts, strict=True):
                    if len(rows := _inside(cells, block.cells)) or not own or stack is sparse.hstack:
                        values = block.values[rows]
                        values = values if genes is None else values[:, _inside(genes, block.genes)]
                        own.append(values if own is parts[0] else keep(values))

            for own in parts:
                values = stack([load(part) if isinstance(part, int) else part for part in own], format="csr")
                own.clear()
                values = values.T.tocsr() if by_gene else values
                values.data = values.data.astype(float)
                yield values


def spans(stored: Stored, first_cell: int = 0, size: int | None = None) -> Iterator[Span]:
    """Cut a matrix along the axis that it is stored by, into pieces of about `size` values."""
    matrix, (n_cells, n_columns) = stored.matrix, stored.matrix.shape
    columns = np.arange(n_columns) if stored.columns is None else stored.columns
    length, size = n_columns if _by_gene(matrix) else n_cells, size or BLOCK_VALUES
    if _is_sparse(matrix):
        ends = matrix.indptr if sparse.issparse(matrix) else matrix.group["indptr"][:]
        cuts = np.union1d(np.searchsorted(ends, np.arange(size, ends[-1], size)), [0, length])
    else:
        cuts = np.append(np.arange(0, length, max(size // n_columns, 1)), length)
    for start, stop in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True):
        if _by_gene(matrix):
            genes = slice(*np.searchsorted(columns, [start, stop]).tolist())
            yield Span(slice(0, n_cells), genes, stored, slice(start, stop))
        else:
            yield Span(slice(first_cell + start, first_cell + stop), slice(0, len(columns)), stored, slice(start, stop))


def read(span: Span) -> Block:
    matrix, columns, _ = span.stored
    # scipy copies listed lines whole, but goes through a slice value by value.
    lines = np.r_[span.lines] if sparse.issparse(matrix) else span.lines
    values = matrix[:, lines] if _by_gene(matrix) else matrix[lines]
    if not sparse.issparse(values):
        values = np.asarray(values, dtype=None if values.dtype in _KERNEL_TYPES else float)  # scipy has no float16
    values = sparse.csr_array(values)
    if values.dtype not in _KERNEL_TYPES:
        values.data = values.data.astype(float)
    if columns is not None:
        values = values[:, _inside(columns, span.lines) if _by_gene(matrix) else columns]
    # Slicing has copied, so the user's matrix stays as it is.
    values.sum_duplicates()
    if not values.data.all():
        values.eliminate_zeros()
    return Block(span.cells, span.genes, values)


def stored_values(matrix: Any) -> int:
    if sparse.issparse(matrix):
        return matrix.nnz
    return matrix.group["data"].shape[0] if _is_sparse(matrix) else matrix.shape[0] * matrix.shape[1]


def first_non_count(values: np.ndarray) -> float | None:
    """The first value that is not a whole number from 0 up."""
    if values.dtype.kind == "i" and values.min(initial=0) >= 0:
        return None
    wrong = ~((values >= 0) & (values == np.floor(values)) & (values < 2**53))
    return float(values[wrong.argmax()]) if wrong.any() else None


def _inside(indices: np.ndarray, part: slice) -> np.ndarray:
    first, last = np.searchsorted(indices, [part.start, part.stop])
    return indices[first:last] - part.start


def _is_sparse(matrix: Any) -> bool:
    return sparse.issparse(matrix) or hasattr(matrix, "to_memory")  # anndata's sparse matrix on disk


def _by_gene(matrix: Any) -> bool:
    return getattr(matrix, "format", None) == "csc"
