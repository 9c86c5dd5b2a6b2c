"""A likelihood-ratio test with the gene's between-sample variance integrated out."""

from typing import NamedTuple

import numpy as np
from scipy import special

from donorwise.solvers.negative_binomial import CountModel
from donorwise.solvers.regression import least_log_p
from donorwise.solvers.spline import spline_matrix
from donorwise.solvers.tails import log_p_normal
from donorwise.solvers.variance_prior import variance_posterior

_KNOTS = np.linspace(np.log(3e-4), np.log(8), 10)  # the log variances at which each gene is fitted


class Estimate(NamedTuple):
    """In natural logs. `se` and `df` describe the nearest t; effect / `normal_se` is the p-value's normal score."""

    effect: np.ndarray
    se: np.ndarray
    df: np.ndarray
    normal_se: np.ndarray


def integrated_test(
    model: CountModel, counts: np.ndarray, cell_dispersion: np.ndarray, traits: np.ndarray, added_variance: np.ndarray
) -> Estimate:
    """The p-value is the posterior mean, over the variance, of the test's tail. `traits` inform the prior."""
    profile = model.profile(counts, cell_dispersion, np.exp(_KNOTS))
    out = Estimate(*np.full((4, len(counts)), np.nan))
    fitted = np.isfinite(profile).all(axis=(0, 2))
    if not fitted.any():
        return out
    likelihood, ratio, effect, wald = (array[fitted] for array in profile)
    # The variance that makes Wald's statistic equal the likelihood ratio, which holds under separation too.
    variance = np.where(ratio > 0.01, effect**2 / np.maximum(ratio, 0.01), wald)
    variance = variance * _bartlett(model, counts[fitted])[:, None] + added_variance[fitted, None]

    # The posterior narrows as samples are added, so the grid must be finer; the curves stay smooth.
    step = min(0.35, 2 / np.sqrt(model.residual_df))
    grid = np.linspace(_KNOTS[0], _KNOTS[-1], int(np.ptp(_KNOTS) / step) + 1)
    spline = spline_matrix(_KNOTS, grid)
    posterior = variance_posterior(likelihood @ spline, grid, traits[fitted])
    effect, precision = effect @ spline, np.exp(-np.log(variance) @ spline)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.einsum("gk,gk->g", posterior, values)

    z = np.abs(effect) * np.sqrt(precision)
    p = mean(special.erfc(z / np.sqrt(2)))
    log_p, far = np.log(np.clip(p, 1e-300, 1)), p < 1e-300
    if far.any():
        log_p[far] = special.logsumexp(log_p_normal(z[far]), b=posterior[far], axis=1)
    log_p = np.maximum(log_p, least_log_p(counts[fitted], model.strata))
    estimate, z = mean(effect), -special.ndtri_exp(log_p - np.log(2))
    se = mean(precision) ** -0.5
    out.effect[fitted] = estimate
    out.normal_se[fitted] = np.where(z > 0.01, np.abs(estimate) / np.maximum(z, 0.01), se)
    # Under separation the sign is sure but the size is not, which only Wald's variance shows.
    out.se[fitted] = np.maximum(se, mean(np.exp(-np.log(wald) @ spline)) ** -0.5)
    out.df[fitted] = 2 / np.maximum(mean(precision**2) / mean(precision) ** 2 - 1, 2e-6)
    return out


def evidence(model: CountModel, counts: np.ndarray, cell_dispersion: np.ndarray) -> np.ndarray:
    """Each gene's log likelihood, with its log variance integrated out under a flat prior."""
    likelihood = model.profile(counts, cell_dispersion, np.exp(_KNOTS)).likelihood
    return special.logsumexp(likelihood @ spline_matrix(_KNOTS, np.linspace(_KNOTS[0], _KNOTS[-1], 100)), axis=1)


def combine(parts: list[Estimate]) -> Estimate:
    """Pool independent estimates by their precision."""
    effect, se, df, normal_se = np.stack(parts, axis=1)
    variance = 1 / (normal_se**-2.0).sum(axis=0)
    share = variance / normal_se**2
    errors = (share * se) ** 2
    welch = errors.sum(axis=0) ** 2 / (errors**2 / df).sum(axis=0)
    return Estimate((share * effect).sum(axis=0), np.sqrt(errors.sum(axis=0)), welch, np.sqrt(variance))


def _bartlett(model: CountModel, counts: np.ndarray) -> np.ndarray:
    """The mean of the likelihood-ratio statistic between two Poisson groups: above 1 where counts are few."""
    share = special.softmax(model.offset) @ (model.columns[:, -1] > model.columns[:, -1].mean())
    return 1 + (1 / share + 1 / (1 - share) - 1) / (6 * np.maximum(counts.sum(axis=1), 1))
