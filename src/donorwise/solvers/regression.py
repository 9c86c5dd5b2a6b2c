"""The fixed part of a model of sample totals."""

from dataclasses import dataclass

import numpy as np

from donorwise.solvers.algebra import first_members


@dataclass(frozen=True)
class Regression:
    """Log mean = offset + the stratum's intercept + columns. Samples must be sorted by stratum."""

    strata: np.ndarray
    columns: np.ndarray  # samples x columns, the tested one last
    offset: np.ndarray

    @property
    def residual_df(self) -> int:
        return len(self.strata) - int(self.strata.max()) - 1 - self.columns.shape[1]


def least_log_p(counts: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Where half of the pairs have no count, the rest can show no more than that they agree in sign.

    Empty pairs say nothing of the variance, so other genes' would be taken for that of an erratic one.
    """
    seen = np.add.reduceat(counts, first_members(strata), axis=1) > 0
    sign_test = np.log(0.5) * np.maximum(seen.sum(axis=1) - 1, 1)
    return np.where(seen.mean(axis=1) <= 0.5, sign_test, -np.inf)
