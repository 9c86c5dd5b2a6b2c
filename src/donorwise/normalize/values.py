"""Counts under any normalisation."""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from donorwise.normalize.fitted import Fitted
from donorwise.normalize.transforms import TRANSFORMS

Values: TypeAlias = sparse.csr_array | np.ndarray  # genes x cells


def normalized(
    name: str, counts: sparse.csr_array, cell_row: np.ndarray, library: np.ndarray, fitted: Fitted | None
) -> Values:
    if name in TRANSFORMS:
        return TRANSFORMS[name].of(counts, library)
    assert fitted is not None
    return fitted.values(counts, cell_row, library)


def dense(values: Values) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else values.toarray()
