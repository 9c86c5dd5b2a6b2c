"""Normalisations that were fitted on the whole study, and can be applied to any of its cells."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse

from donorwise.files import PathLike, atomic
from donorwise.normalize.transforms import TRANSFORMS


@dataclass(frozen=True)
class Fitted(ABC):
    covered: np.ndarray  # marks the genes that have values

    @abstractmethod
    def values(self, counts: sparse.csr_array, cell_row: np.ndarray, library: np.ndarray) -> np.ndarray:
        """Genes x cells, like `counts`, whose cells are the rows `cell_row` of the study."""

    def take(self, genes: np.ndarray | slice) -> Self:
        return replace(self, **{name: array[genes] for name, array in vars(self).items()})


@dataclass(frozen=True)
class Vst(Fitted):
    """Pearson residuals of each gene's negative binomial regression on log10 library size."""

    intercept: np.ndarray
    slope: np.ndarray
    theta: np.ndarray
    limit: np.ndarray

    def values(self, counts: sparse.csr_array, cell_row: np.ndarray, library: np.ndarray) -> np.ndarray:
        depth, of_cell = np.unique(np.log10(library), return_inverse=True)  # many cells share a size
        mean = np.exp(self.intercept[:, None] + self.slope[:, None] * depth)
        precision = 1 / np.sqrt(mean + mean**2 / self.theta[:, None])
        residuals = counts.toarray()
        residuals -= mean.take(of_cell, axis=1)
        residuals *= precision.take(of_cell, axis=1)
        return np.clip(residuals, -self.limit[:, None], self.limit[:, None], out=residuals)


@dataclass(frozen=True)
class Integrated(Fitted):
    """Log-normalised values, plus each cell's batch correction."""

    row: np.ndarray  # each gene's, in `correction`
    correction: np.ndarray  # covered genes x all of the study's cells

    def values(self, counts: sparse.csr_array, cell_row: np.ndarray, library: np.ndarray) -> np.ndarray:
        return TRANSFORMS["lognorm"].of(counts, library).toarray() + self.correction[np.ix_(self.row, cell_row)]

    def take(self, genes: np.ndarray | slice) -> Self:
        return replace(self, covered=self.covered[genes], row=self.row[genes])


def write_fitted(fitted: Fitted, path: PathLike) -> None:
    with atomic(path) as scratch:
        np.savez(scratch, **vars(fitted))


def read_fitted(path: PathLike | None) -> Fitted | None:
    if not path:
        return None
    with np.load(path) as archive:
        return Vst(**archive) if "theta" in archive else Integrated(**archive)


def read_variants(names: Sequence[str], paths: Sequence[PathLike]) -> dict[str, Fitted | None]:
    """`paths` holds those of `names` that are fitted, each in a file of its name."""
    by_name = {Path(path).stem: path for path in paths}
    return {name: read_fitted(by_name.get(name)) for name in names}
