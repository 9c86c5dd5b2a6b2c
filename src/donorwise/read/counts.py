"""A count matrix, in memory or on disk, read one block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

BLOCK_VALUES = 2**23  # stored values in a block: about 100 MB


class Block(NamedTuple):
    """A rectangle of the matrix: float64, with no repeated or zero entries."""

    cells: slice
    genes: slice
    values: sparse.csr_array


@dataclass(frozen=True)
class Counts:
    """Cells x genes. `genes` has the columns `gene` (unique) and `symbol`; `source` names the matrix."""

    matrix: Any
    obs: pd.DataFrame
    genes: pd.DataFrame
    source: str

    def blocks(self) -> Iterator[Block]:
        return blocks(self.matrix)

    def blocks_of(self, cells: np.ndarray) -> Iterator[Block]:
        """The blocks of the ascending rows `cells` alone. Their `cells` are places among those."""
        for block in self.blocks():
            among = slice(*np.searchsorted(cells, [block.cells.start, block.cells.stop]))
            yield Block(among, block.genes, block.values[cells[among] - block.cells.start])

    def take(self, cells: np.ndarray, genes: np.ndarray | None = None) -> sparse.csr_array:
        """The rows `cells` and the columns `genes` (by default all) in memory. Both must ascend."""
        return next(self.take_each([cells], genes))

    def take_each(self, sets: list[np.ndarray], genes: np.ndarray | None = None) -> Iterator[sparse.csr_array]:
        """`take` for several sets of cells, in one pass."""
        parts: list[list[sparse.csr_array]] = [[] for _ in sets]
        for block in self.blocks():
            for cells, own in zip(sets, parts, strict=True):
                rows = block.values[_inside(cells, block.cells)]
                own.append(rows if genes is None else rows[:, _inside(genes, block.genes)])
        stack = sparse.hstack if _by_gene(self.matrix) else sparse.vstack
        while parts:
            yield stack(parts.pop(0), format="csr")


def blocks(matrix: Any, size: int | None = None) -> Iterator[Block]:
    """Cut `matrix` along the axis that it is stored by, into blocks of about `size` values."""
    n_cells, n_genes = matrix.shape
    length = n_genes if _by_gene(matrix) else n_cells
    step = max(1, (size or BLOCK_VALUES) * length // max(stored_values(matrix), 1))
    for start in range(0, length, step):
        part = slice(start, min(start + step, length))
        if _by_gene(matrix):
            yield Block(slice(0, n_cells), part, _tidy(matrix[:, part]))
        else:
            yield Block(part, slice(0, n_genes), _tidy(matrix[part]))


def stored_values(matrix: Any) -> int:
    if sparse.issparse(matrix):
        return matrix.nnz
    if hasattr(matrix, "group"):  # anndata's sparse matrix on disk
        return matrix.group["data"].shape[0]
    return matrix.shape[0] * matrix.shape[1]


def first_non_count(values: np.ndarray) -> float | None:
    """The first value that is not a whole number from 0 up."""
    wrong = ~((values >= 0) & (values == np.floor(values)) & (values < 2**53))
    return float(values[wrong.argmax()]) if wrong.any() else None


def _inside(indices: np.ndarray, part: slice) -> np.ndarray:
    first, last = np.searchsorted(indices, [part.start, part.stop])
    return indices[first:last] - part.start


def _by_gene(matrix: Any) -> bool:
    return getattr(matrix, "format", None) == "csc"


def _tidy(part: Any) -> sparse.csr_array:
    # scipy has no sparse float16, and slicing has copied, so the user's matrix stays as it is.
    part = sparse.csr_array(part if sparse.issparse(part) else np.asarray(part, dtype=np.float64))
    part.data = part.data.astype(np.float64)
    part.sum_duplicates()
    part.eliminate_zeros()
    return part
