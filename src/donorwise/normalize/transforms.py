"""Normalisations that leave a zero a zero, and need only each cell's library size."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Transform(NamedTuple):
    total: float | str | None  # what each library is scaled to: a number, the `mean` library, or nothing
    log_base: float | None  # of the logarithm of 1 + the scaled count

    def of(self, counts: sparse.csr_array, library: np.ndarray) -> sparse.csr_array:
        """`counts` is genes x cells."""
        values = counts.data
        if self.total is not None:
            values = values / library[counts.indices] * (library.mean() if self.total == "mean" else self.total)
        if self.log_base is not None:
            values = np.log1p(values) / np.log(self.log_base)
        return sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)


TRANSFORMS = {
    "counts": Transform(None, None),
    "log_counts": Transform(None, 2),
    "cpm": Transform(1e6, None),
    "log_cpm": Transform(1e6, 2),
    "lognorm": Transform(1e4, np.e),  # Seurat's and scanpy's
    "log_scaled": Transform("mean", 2),  # scater's logNormCounts
}
