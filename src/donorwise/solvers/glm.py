"""Negative binomial regression with fixed effects and Fisher's weights, as edgeR and DESeq2 define it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from donorwise.solvers.algebra import first_members
from donorwise.solvers.regression import Regression

_BLOCK_VALUES = 2**20
_TOLERANCE = 1e-4


class LeastSquares(NamedTuple):
    fitted: np.ndarray
    effect: np.ndarray  # the last column's coefficient
    variance: np.ndarray
    log_det: np.ndarray  # of the information
    leverage: np.ndarray


@dataclass(frozen=True)
class Glm(Regression):
    """Arrays are genes x samples, and dispersions are genes x 1. Means are held at `least_mean` or above."""

    least_mean: float = 1e-6

    @property
    def reduced(self) -> "Glm":
        return replace(self, columns=self.columns[:, :-1])

    def fit(self, counts: np.ndarray, dispersion: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        """The linear predictor, without the offset."""
        if start is None:
            start = self.regress(np.log(counts + 0.5) - self.offset, counts + 0.5).fitted
        eta, genes = start.copy(), np.arange(len(counts))
        for step in range(200):
            mean = self.mean(eta[genes])
            response = np.log(mean) - self.offset + counts[genes] / mean - 1
            change = self.regress(response, weights(mean, dispersion[genes])).fitted - eta[genes]
            size = np.abs(change).max(axis=1)
            # Scoring can overshoot, and with a large dispersion it can cycle.
            eta[genes] += change * (3 / np.maximum(size, 3) * (1 if step < 25 else 0.4))[:, None]
            if not len(genes := genes[size > _TOLERANCE]):
                break
        return eta

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.maximum(np.exp(eta + self.offset), self.least_mean)

    def describe(self, eta: np.ndarray, dispersion: np.ndarray) -> LeastSquares:
        """The effect, its variance and the leverages at a fit."""
        return self.regress(eta, weights(self.mean(eta), dispersion))

    def adjusted_likelihood(self, counts: np.ndarray, mean: np.ndarray, dispersion: float) -> np.ndarray:
        """Cox and Reid's, in logs, less the terms that no dispersion changes."""
        size = 1 / dispersion
        terms = special.gammaln(counts + size) - special.gammaln(size) + counts * np.log(mean * dispersion)
        terms -= (counts + size) * np.log1p(mean * dispersion)
        return terms.sum(axis=1) - self.regress(mean, weights(mean, dispersion)).log_det / 2

    def regress(self, response: np.ndarray, weight: np.ndarray) -> LeastSquares:
        step = max(_BLOCK_VALUES // max(self.columns.size, 1), 1)
        starts = range(0, max(len(response), 1), step)
        parts = [self._regress(response[i : i + step], weight[i : i + step]) for i in starts]
        return parts[0] if len(parts) == 1 else LeastSquares(*map(np.concatenate, zip(*parts, strict=True)))

    def _regress(self, response: np.ndarray, weight: np.ndarray) -> LeastSquares:
        """The intercepts are absorbed by centring, so that many pairs cost no more than few."""
        starts = first_members(self.strata)
        total = np.add.reduceat(weight, starts, axis=1)
        share = weight / total[:, self.strata]

        def stratum_means(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(values * share, starts, axis=1)[:, self.strata]

        # Gram-Schmidt under each gene's weights.
        fitted, log_det, leverage = stratum_means(response), np.log(total).sum(axis=1), share.copy()
        effect, norm = np.full((2, len(response)), np.nan)
        done: list[tuple[np.ndarray, np.ndarray]] = []
        for column in self.columns.T:
            left = column - stratum_means(column)
            for earlier, dual in done:
                left -= earlier * np.einsum("gs,gs->g", dual, left)[:, None]
            norm = np.einsum("gs,gs,gs->g", weight, left, left)
            dual = weight * left / norm[:, None]
            effect = np.einsum("gs,gs->g", dual, response - fitted)
            fitted, log_det, leverage = fitted + left * effect[:, None], log_det + np.log(norm), leverage + dual * left
            done.append((left, dual))
        return LeastSquares(fitted, effect, 1 / norm, log_det, leverage)


def weights(mean: np.ndarray, dispersion: np.ndarray | float) -> np.ndarray:
    return mean / (1 + dispersion * mean)


def deviance(counts: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    dispersion = np.maximum(dispersion, 1e-9)
    growth = np.log1p(dispersion * (counts - mean) / (1 + dispersion * mean))
    return np.maximum(2 * (special.xlogy(counts, counts / mean) - (counts + 1 / dispersion) * growth).sum(axis=1), 0)


def likelihood_ratio(model: Glm, counts: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    """The statistic for the last column."""
    full, reduced = (deviance(counts, m.mean(m.fit(counts, dispersion)), dispersion) for m in (model, model.reduced))
    return np.maximum(reduced - full, 0)
