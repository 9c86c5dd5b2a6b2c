"""A negative binomial mixed model of each gene's sample totals, at given variances, by Laplace's method."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from donorwise.solvers import negative_binomial_kernel as kernel
from donorwise.solvers.regression import Regression
from donorwise.solvers.threads import over_genes

PRIOR_SD = 10  # of a normal prior on the fixed coefficients, which keeps them finite under separation


class Profile(NamedTuple):
    """Genes x variances, for the last column's coefficient."""

    likelihood: np.ndarray  # in logs, with all effects integrated out
    ratio: np.ndarray  # the likelihood-ratio statistic
    effect: np.ndarray
    effect_variance: np.ndarray


@dataclass(frozen=True)
class CountModel(Regression):
    """The regression, plus random effects.

    For a gene with variance v, each sample adds its own normal effect with variance v x `noise` + `floor`, and
    the factors' coefficients are normal with variance v. With `skew`, that effect has a long tail towards zero.
    The negative binomial's dispersion is what the cells add.
    """

    noise: np.ndarray | None = None
    factors: np.ndarray | None = None
    floor: np.ndarray | float = 0
    skew: float = 0

    def profile(self, counts: np.ndarray, cell_dispersion: np.ndarray, variances: np.ndarray) -> Profile:
        """Fit genes x samples at each of the ascending `variances`. A fit that fails gives NaN."""
        return self._fit(counts, cell_dispersion, variances)[0]

    def log_means(self, counts: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
        """Without random effects: `dispersion` is all that there is."""
        return replace(self, factors=None, floor=0, skew=0)._fit(counts, dispersion, np.array([1e-12]))[1]

    def _fit(self, counts: np.ndarray, dispersion: np.ndarray, variances: np.ndarray) -> tuple[Profile, np.ndarray]:
        factors = np.empty((len(self.strata), 0)) if self.factors is None else self.factors
        layout = kernel.Layout(
            columns=np.ascontiguousarray(np.hstack([factors, self.columns]).T, dtype=float),
            starts=np.cumsum([0, *np.bincount(self.strata)]),
            offset=np.ascontiguousarray(self.offset),
            noise=np.ones(len(self.strata)) if self.noise is None else self.noise,
            floor=np.zeros(len(self.strata)) + self.floor,
            skew=float(self.skew),
            n_random=factors.shape[1],
            ridge=PRIOR_SD**-2,
        )
        data = [np.ascontiguousarray(array, dtype=float) for array in (counts, dispersion)]
        profile, fitted = Profile(*np.empty((4, len(counts), len(variances)))), np.empty(counts.shape)

        def task(genes: slice) -> None:
            kernel.profile_genes(layout, variances, *(array[genes] for array in (*data, *profile, fitted)))

        over_genes(task, len(counts))
        return profile, fitted
