"""Penalised quasi-likelihood, as in R's MASS::glmmPQL, from sums.

The cells of a stratum share a linear predictor, so each step is a weighted linear mixed model on the strata's
means, plus one sum of squares within them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from donorwise.solvers.lmm import LinearFit, LinearMixedModel
from donorwise.solvers.lmm_kernel import EXPECTED_DF, REML

MAX_STEPS = 50
SLOW_STEPS = 10  # R stops here, and returns what it has; we go on, and return only what has converged
TOLERANCE = 1e-6
_MAX_RISE = 10  # of a linear predictor in one step, beyond which R's fits overflow
_MAX_ETA = 25
_WEIGHTLESS = 1e-5


@dataclass(frozen=True)
class Strata:
    """Genes x strata of responses y, for cells with exposures s (all 1 without an offset)."""

    binomial: bool
    total: np.ndarray  # y
    squares: np.ndarray  # y^2 / s
    # One entry for each stratum.
    cells: np.ndarray
    exposure: np.ndarray  # s
    offset: np.ndarray  # log s
    offset_squares: np.ndarray

    def take(self, genes: np.ndarray) -> "Strata":
        return replace(self, total=self.total[genes], squares=self.squares[genes])

    def link(self, mean: np.ndarray) -> np.ndarray:
        return special.logit(mean) if self.binomial else np.log(mean)

    def deviance(self, eta: np.ndarray) -> np.ndarray:
        """Less the terms that no model changes."""
        cumulant = np.logaddexp(0, eta) if self.binomial else np.exp(eta)
        return 2 * (self.exposure * cumulant - self.total * eta).sum(axis=1)

    def working(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The working model at `eta`: responses, weights and the sum of squares within strata."""
        mean = special.expit(eta) if self.binomial else np.exp(eta)
        variance = mean * special.expit(-eta) if self.binomial else mean
        observed = self.total / self.exposure
        within = np.maximum(self.squares - self.total * observed, 0) / variance
        return eta + (observed - mean) / variance, self.exposure * variance, within.sum(axis=1)


class PqlFit(NamedTuple):
    """The last fixed coefficient of each gene; NaN where the fit did not converge."""

    estimate: np.ndarray
    se: np.ndarray
    df: np.ndarray


def fit_pql(model: LinearMixedModel, strata: Strata, exact_df: int | None) -> tuple[PqlFit, np.ndarray]:
    """The fit, and which genes were slow. Without `exact_df`, variances are by REML and df by Satterthwaite."""
    out = PqlFit(*np.full((3, len(strata.total)), np.nan))
    slow = np.zeros(len(strata.total), dtype=bool)
    genes, ratios = np.arange(len(strata.total)), None
    eta = _plain_glm(model, strata)
    for step in range(1, MAX_STEPS + 1):
        working = strata.working(eta)
        fit = _step(model, working, ratios, exact_df)
        if step >= SLOW_STEPS:
            # Slow fits chase samples that have no count, or no zero, which drags the residual variance to 0.
            slow[genes] = True
            fit = fit._replace(rss=np.maximum(fit.rss, fit.residual_df))
        change = (_movement(eta, fit.fitted, working[1]) ** 2 * strata.cells).sum(axis=1)
        size = (fit.fitted * (fit.fitted * strata.cells + 2 * strata.offset) + strata.offset_squares).sum(axis=1)
        done = change < TOLERANCE * size + 1e-12
        for column, values in zip(out, _last_coefficient(fit, exact_df), strict=True):
            column[genes[done]] = values[done]
        going = ~done & np.isfinite(change)
        if not going.any():
            break
        genes, strata, ratios = genes[going], strata.take(going), fit.ratios[going]
        # Full steps can cycle between two sets of variances.
        target = fit.fitted if step < SLOW_STEPS else (fit.fitted + eta) / 2
        eta = advance(eta[going], target[going], strata.binomial)
    return out, slow


def score_test(model: LinearMixedModel, strata: Strata, exact_df: int | None) -> PqlFit:
    """One step from a common mean, which needs no finite estimate and so stays valid under separation."""
    common = strata.link(strata.total.sum(axis=1, keepdims=True) / strata.exposure.sum())
    response, weights, within = strata.working(np.broadcast_to(common, strata.total.shape))
    if len(strata.cells) < strata.cells.sum():
        # Separated groups are more uniform than the null allows: keep at least its own variance.
        within = np.maximum(within, strata.cells.sum() - len(strata.cells))
    return _last_coefficient(_step(model, (response, weights, within), None, exact_df), exact_df)


def _step(
    model: LinearMixedModel,
    working: tuple[np.ndarray, np.ndarray, np.ndarray],
    ratios: np.ndarray | None,
    exact_df: int | None,
) -> LinearFit:
    if exact_df is None:
        return model.fit(*working, ratios, criterion=REML, df_rule=EXPECTED_DF)
    return model.fit(*working, ratios)


def _last_coefficient(fit: LinearFit, exact_df: int | None) -> PqlFit:
    df = fit.df if exact_df is None else np.full(len(fit.df), float(exact_df))
    return PqlFit(fit.coefficients[:, -1], np.sqrt(np.where(fit.variance > 0, fit.variance, np.nan)), df)


def _movement(eta: np.ndarray, fitted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A covariate's level that has no count sinks for ever, but stops mattering once its weight is gone."""
    return np.abs(fitted - eta) * (weights > _WEIGHTLESS)


def advance(eta: np.ndarray, fitted: np.ndarray, binomial: bool) -> np.ndarray:
    limit = _MAX_RISE / 3 if binomial else _MAX_RISE
    return np.clip(np.clip(fitted, eta - limit, eta + limit), -_MAX_ETA, _MAX_ETA)


def _plain_glm(model: LinearMixedModel, strata: Strata) -> np.ndarray:
    """The linear predictor without random effects."""
    eta = strata.link((strata.total + 0.5) / (strata.exposure * (1 + 1 / strata.cells)))
    genes = np.arange(len(eta))
    for _ in range(25):
        working = strata.working(eta[genes])
        fitted = model.fit(*working, optimise=False).fitted
        going = _movement(eta[genes], fitted, working[1]).max(axis=1) > 1e-4
        eta[genes] = advance(eta[genes], fitted, strata.binomial)
        if not going.any():
            break
        genes, strata = genes[going], strata.take(going)
    return eta
