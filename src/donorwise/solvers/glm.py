"""Negative binomial regression with fixed effects and Fisher's weights, as edgeR and DESeq2 define it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numba
import numpy as np
from scipy import special

from donorwise.solvers.algebra import first_members
from donorwise.solvers.regression import Regression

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
        bounds = np.append(first_members(self.strata), len(self.strata))
        arrays = (np.ascontiguousarray(array, dtype=float) for array in (response, weight, self.columns.T))
        return LeastSquares(*_regress(bounds, *arrays))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _regress(
    bounds: np.ndarray, response: np.ndarray, weight: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The intercepts are absorbed by centring, so that many pairs cost no more than few; then Gram-Schmidt."""
    (n_genes, n), left, norms = response.shape, np.empty(columns.shape), np.empty(len(columns))
    fitted, leverage = np.empty((n_genes, n)), np.empty((n_genes, n))
    effect, variance, log_det = np.full(n_genes, np.nan), np.full(n_genes, np.nan), np.zeros(n_genes)
    for gene in range(n_genes):
        y, w, fit, hat = response[gene], weight[gene], fitted[gene], leverage[gene]
        for stratum in range(len(bounds) - 1):
            first, last, total = bounds[stratum], bounds[stratum + 1], 0.0
            for i in range(first, last):
                total += w[i]
            log_det[gene] += np.log(total)
            mean = _sum_of_products(w, y, first, last) / total
            for i in range(first, last):
                fit[i], hat[i] = mean, w[i] / total
            for k in range(len(columns)):
                mean = _sum_of_products(w, columns[k], first, last) / total
                for i in range(first, last):
                    left[k, i] = columns[k, i] - mean
        for k in range(len(columns)):
            for earlier in range(k):
                overlap = 0.0
                for i in range(n):
                    overlap += w[i] * left[earlier, i] * left[k, i]
                for i in range(n):
                    left[k, i] -= left[earlier, i] * (overlap / norms[earlier])
            norm, score = 0.0, 0.0
            for i in range(n):
                norm += w[i] * left[k, i] ** 2
                score += w[i] * left[k, i] * (y[i] - fit[i])
            for i in range(n):
                fit[i] += left[k, i] * (score / norm)
                hat[i] += w[i] * left[k, i] ** 2 * (1 / norm)
            norms[k], effect[gene], variance[gene] = norm, score / norm, 1 / norm
            log_det[gene] += np.log(norm)
    return fitted, effect, variance, log_det, leverage


@numba.njit(cache=True, nogil=True, inline="always")
def _sum_of_products(a: np.ndarray, b: np.ndarray, first: int, last: int) -> float:
    total = 0.0
    for i in range(first, last):
        total += a[i] * b[i]
    return total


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
