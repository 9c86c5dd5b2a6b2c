"""The sums of one cell type."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Sums:
    """Genes x samples, summed over each sample's cells, for counts y and library sizes l."""

    total: np.ndarray  # y
    squares: np.ndarray  # y^2
    detected: np.ndarray  # y > 0
    scaled_squares: np.ndarray  # y^2 / l
    counts: sparse.csr_array | None = None  # genes x cells, only where a method needs the cells themselves

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.total, self.squares, self.detected, self.scaled_squares

    def take(self, genes: np.ndarray) -> "Sums":
        total, squares, detected, scaled_squares = (array[genes] for array in self.arrays)
        return Sums(total, squares, detected, scaled_squares, None if self.counts is None else self.counts[genes])

    def take_samples(self, samples: np.ndarray, cell_sample: np.ndarray) -> "Sums":
        total, squares, detected, scaled_squares = (array[:, samples] for array in self.arrays)
        counts = None if self.counts is None else self.counts[:, np.flatnonzero(samples[cell_sample])]
        return Sums(total, squares, detected, scaled_squares, counts)
