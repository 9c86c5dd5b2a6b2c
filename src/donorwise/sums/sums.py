"""The sums of one cell type."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from donorwise.normalize.fitted import Fitted
from donorwise.solvers.threads import gene_blocks


@dataclass(frozen=True)
class Sums:
    """Genes x samples, summed over each sample's cells, for counts y and library sizes l."""

    total: np.ndarray  # y
    squares: np.ndarray  # y^2
    detected: np.ndarray  # y > 0
    scaled_squares: np.ndarray  # y^2 / l
    counts: sparse.csr_array | None = None  # genes x cells, only where a method needs the cells themselves
    fitted: Fitted | None = None  # the study's normalisation, where a method needs one

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.total, self.squares, self.detected, self.scaled_squares

    def take(self, genes: np.ndarray | slice) -> "Sums":
        total, squares, detected, scaled_squares = (array[genes] for array in self.arrays)
        counts = None if self.counts is None else self.counts[genes]
        return Sums(total, squares, detected, scaled_squares, counts, self.fitted and self.fitted.take(genes))

    def dense_blocks(self, by_cell: bool) -> Iterator[tuple[slice, np.ndarray]]:
        """Slices of the genes with their counts in each cell or, unless `by_cell`, totals in each sample."""
        values = self.counts if by_cell else self.total
        assert values is not None
        for genes in gene_blocks(*values.shape):
            yield genes, values[genes] if isinstance(values, np.ndarray) else values[genes].toarray()

    def take_samples(self, samples: np.ndarray, cell_sample: np.ndarray) -> "Sums":
        total, squares, detected, scaled_squares = (array[:, samples] for array in self.arrays)
        counts = None if self.counts is None else self.counts[:, np.flatnonzero(samples[cell_sample])]
        return Sums(total, squares, detected, scaled_squares, counts, self.fitted)
