"""The design of one comparison in one cell type."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

SAMPLE_FIELDS = ("donor", "batch", "sample", "level", "is_test", "terms")
_CELL_FIELDS = ("cell_row", "cell_library", "cell_covariates")


@dataclass(frozen=True)
class Design:
    """A sample is a set of cells that share donor, level, batch and the user's `sample` label."""

    cell_type: str
    # The user's column names, for messages.
    condition_column: str
    batch_column: str
    # Whether the library sizes are the user's own, which then set every offset.
    library_is_given: bool
    mean_library: float  # of the whole study
    is_omnibus: bool  # whether every pair of levels is compared
    effect_unit: float  # of a continuous condition, for each unit of its term
    level_names: np.ndarray
    # One entry for each sample. `batch` and `sample` are empty where the user declared none.
    donor: np.ndarray
    batch: np.ndarray
    sample: np.ndarray
    level: np.ndarray  # its place in `level_names`
    is_test: np.ndarray
    terms: np.ndarray  # none for two groups; else a slope, or two main effects and their product. The last is tested
    # One entry for each cell: its row in the count matrix, its sample, its library size and its covariates.
    cell_row: np.ndarray
    cell_sample: np.ndarray
    cell_library: np.ndarray
    cell_covariates: np.ndarray
    # For each column of the covariates, the cell column that it codes.
    covariate_names: np.ndarray

    @property
    def n_samples(self) -> int:
        return len(self.donor)

    @property
    def has_terms(self) -> bool:
        return self.terms.shape[1] > 0

    @property
    def is_two_groups(self) -> bool:
        return not (self.has_terms or self.is_omnibus)

    @property
    def tested(self) -> np.ndarray:
        return self.terms[:, -1] if self.has_terms else self.is_test

    @property
    def modifier(self) -> np.ndarray:
        """Which samples are in an interaction's test level."""
        return (self.level % 2 == 1) & (self.has_terms and len(self.level_names) == 4)

    def sum_cells(self, values: np.ndarray) -> np.ndarray:
        """Add up one value for each cell within each sample."""
        return np.bincount(self.cell_sample, values, minlength=self.n_samples)

    @cached_property
    def cells(self) -> np.ndarray:
        return np.bincount(self.cell_sample, minlength=self.n_samples)

    @cached_property
    def library(self) -> np.ndarray:
        return self.sum_cells(self.cell_library)

    @cached_property
    def covariates(self) -> np.ndarray:
        """Samples x covariates: the means over each sample's cells."""
        sums = [self.sum_cells(values) for values in self.cell_covariates.T]
        return np.reshape(sums, (len(sums), self.n_samples)).T / self.cells[:, None]

    @cached_property
    def has_cell_covariates(self) -> bool:
        """Whether a covariate varies within a sample, so that sums no longer describe a cell-level model."""
        return not np.allclose(self.cell_covariates, self.covariates[self.cell_sample], rtol=0, atol=1e-9)

    @property
    def rows(self) -> np.ndarray:
        """The sample of each row of a model. Rows are cells if there are cell covariates, else samples."""
        return self.cell_sample if self.has_cell_covariates else np.arange(self.n_samples)

    @property
    def row_covariates(self) -> np.ndarray:
        return self.cell_covariates if self.has_cell_covariates else self.covariates

    @cached_property
    def test_donors(self) -> set[str]:
        return set(self.donor[self.is_test])

    @cached_property
    def reference_donors(self) -> set[str]:
        return set(self.donor[~self.is_test])

    @property
    def paired_donors(self) -> set[str]:
        return self.test_donors & self.reference_donors

    @property
    def pairing(self) -> str:
        return pairing(self.test_donors, self.reference_donors)

    def take(self, samples: np.ndarray) -> "Design":
        """The design of the samples marked in `samples`."""
        cells = samples[self.cell_sample]
        return replace(
            self,
            **{name: getattr(self, name)[samples] for name in SAMPLE_FIELDS},
            **{name: getattr(self, name)[cells] for name in _CELL_FIELDS},
            cell_sample=(np.cumsum(samples) - 1)[self.cell_sample[cells]],
        )

    def sketch(self, share: float, rng: np.random.Generator) -> "Design":
        """With a random `share` of each sample's cells, and at least two where it has them."""
        if share >= 1:
            return self
        turn = pd.Series(rng.random(len(self.cell_row))).groupby(self.cell_sample).rank().to_numpy()
        kept = turn <= np.maximum(share * self.cells, 2)[self.cell_sample]
        return replace(self, **{name: getattr(self, name)[kept] for name in (*_CELL_FIELDS, "cell_sample")})

    def contrasts(self) -> Iterator[tuple[str, np.ndarray, "Design"]]:
        """The name, the samples and the design of each pair of levels, the largest first."""
        pairs = combinations(np.unique(self.level), 2)
        for first, second in sorted(pairs, key=lambda pair: -np.isin(self.level, pair).sum()):
            samples = np.isin(self.level, (first, second))
            own = replace(self, is_omnibus=False, is_test=self.level == second).take(samples)
            yield f"{self.level_names[second]} vs {self.level_names[first]}", samples, own

    def sample_table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "cell_type": self.cell_type,
                "group": np.where(self.is_test, "test", "reference"),
                "donor": self.donor,
                "batch": self.batch,
                "sample": self.sample,
                "cells": self.cells,
                "library_size": self.library,
                "level": self.level_names[self.level],
            }
        )


def pairing(test_donors: set[str], reference_donors: set[str]) -> str:
    if not test_donors & reference_donors:
        return "unpaired"
    return "paired" if test_donors == reference_donors else "partly paired"
