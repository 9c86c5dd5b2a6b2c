"""Poisson and logistic mixed models by Laplace's approximation, as lme4's glmer defines it.

At the modes, a row's weight w depends on its linear predictor, so the log determinant pulls on that row as if its
working response were lower by t = h w' / 2w, for the variance h of its random part. The approximation's stationary
point is then that of the working linear model of z - t, with t'V^-1 t taken off its deviance. That term is small,
and enters each step by its slope in the variances.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from donorwise.solvers.lmm import LinearMixedModel
from donorwise.solvers.lmm_kernel import EXPECTED_DF, KNOWN_SCALE
from donorwise.solvers.pql import Strata, advance

_MAX_STEPS = 300
_SEARCHING_STEPS = 3  # that look for a second valley
_FREE_STEPS = 15  # after which the steps are held short, to break cycles
_TOLERANCE = 1e-4
_MAX_VARIANCE = 400.0  # samples that are all-or-nothing have no finite one


class LaplaceFit(NamedTuple):
    """One row for each gene, NaN where the fit did not converge. `se` and `df` are the last coefficient's."""

    coefficients: np.ndarray
    se: np.ndarray
    df: np.ndarray  # Satterthwaite's
    deviance: np.ndarray  # at the modes, less a constant
    marginal_deviance: np.ndarray


def fit_laplace(
    model: LinearMixedModel, strata: Strata, *, prior: float = 0.0, variance: float | None = None
) -> LaplaceFit:
    """The deviance gains -`prior` x the log of each variance. With a given `variance`, the fit is a ridge's mode."""
    n_genes, random_part = len(strata.total), model.first_columns(0)
    out = LaplaceFit(np.full((n_genes, model.fixed.shape[1]), np.nan), *np.full((4, n_genes), np.nan))
    members = [sparse.csr_array((np.ones(len(term)), (np.arange(len(term)), term))) for term in model.terms]
    exposure = strata.exposure @ members[0]
    eta = strata.link((strata.total @ members[0] + 0.5) / (exposure + strata.binomial))[:, model.terms[0]]
    genes, uncertainty = np.arange(n_genes), np.zeros(eta.shape)
    ratios = np.full((n_genes, len(members)), variance or 0.0)

    reach, heading = np.ones(ratios.shape), np.zeros(ratios.shape)
    pace, last_move = np.ones((n_genes, 1)), np.zeros(eta.shape)

    for step in range(_MAX_STEPS):
        response, weights, _ = strata.working(eta)
        pull = absorbed = np.zeros(eta.shape)
        if variance is None:
            pull = uncertainty / 2 * (1 - 2 * special.expit(eta) if strata.binomial else 1)
            absorbed = random_part.fit(pull, weights, ratios=ratios, optimise=False).fitted
        tilt = np.column_stack([((weights * (pull - absorbed) @ term) ** 2).sum(axis=1) for term in members])
        working = partial(model.fit, response - pull, weights, criterion=KNOWN_SCALE, tilt=tilt, prior=prior)
        fit = working(ratios=ratios, optimise=variance is None, probe=step < _SEARCHING_STEPS)
        if (fit.ratios > _MAX_VARIANCE).any():
            fit = working(ratios=np.minimum(fit.ratios, _MAX_VARIANCE), optimise=False)
        if step >= _FREE_STEPS:
            # With large variances the working model holds only nearby. Its direction is right, so bisect.
            change = np.log1p(fit.ratios) - np.log1p(ratios)
            reach, heading = np.minimum(reach * np.where(change * heading < 0, 0.4, 1.2), 0.3), change
            fit = working(ratios=np.expm1(np.log1p(ratios) + np.clip(change, -reach, reach)).clip(0), optimise=False)
        target, reached = fit.fitted + absorbed, fit.ratios
        move = advance(eta, target, strata.binomial) - eta
        # A row with next to no weight can sink for long, and changes nothing.
        done = ((move**2 * np.minimum(weights, 1)).max(axis=1) < _TOLERANCE**2) & (step > 0)

        if done.any():
            found = _describe(
                model, strata.take(done), response[done], weights[done], reached[done], fit.coefficients[done]
            )
            for column, values in zip(out, found, strict=True):
                column[genes[done]] = values

        going = ~done & np.isfinite(target).all(axis=1)
        if not going.any():
            break
        turned = (move * last_move).sum(axis=1, keepdims=True) < 0
        pace = np.minimum(pace * np.where(turned & (step >= _FREE_STEPS), 0.5, 1.1), 1)
        eta, last_move = eta + pace * move, move
        uncertainty += pace * (fit.uncertainty - uncertainty)
        genes, strata, ratios = genes[going], strata.take(going), reached[going]
        eta, last_move, pace, uncertainty = eta[going], last_move[going], pace[going], uncertainty[going]
        reach, heading = reach[going], heading[going]
    return out


def _describe(
    model: LinearMixedModel,
    strata: Strata,
    response: np.ndarray,
    weights: np.ndarray,
    ratios: np.ndarray,
    coefficients: np.ndarray,
) -> LaplaceFit:
    fixed = coefficients @ model.fixed.T
    modes = model.first_columns(0).fit(response - fixed, weights, ratios=ratios, optimise=False)
    deviance = strata.deviance(fixed + modes.fitted)
    penalty = modes.rss - (weights * (response - fixed - modes.fitted) ** 2).sum(axis=1)
    last = model.fit(response, weights, ratios=ratios, optimise=False, df_rule=EXPECTED_DF)
    return LaplaceFit(coefficients, np.sqrt(last.unscaled), last.df, deviance, deviance + penalty + modes.log_det)
