"""edgeR's estimates of the negative binomial's dispersion, and of the quasi-likelihood's."""

from dataclasses import replace
from functools import partial

import numpy as np

from donorwise.solvers.glm import Glm, deviance
from donorwise.solvers.moderation import moderate
from donorwise.solvers.spline import peaks
from donorwise.solvers.threads import in_parallel

_KNOTS = np.log(0.1 * 2.0 ** np.arange(-10, 11))  # log dispersions
_TREND_POINTS = 60
_LEAST_TOTAL = 5
_CACHED_VALUES = 2**16  # a block this small stays in the processor's cache through all its fits


def common_dispersion(counts: np.ndarray, library: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Of genes x samples in one group, as estimateDisp has it, with the prior's degrees of freedom."""
    enough = counts.sum(axis=1) >= _LEAST_TOTAL
    counts, weights = counts[enough], weights[enough]
    model = Glm(np.zeros(len(library), dtype=int), np.empty((len(library), 0)), np.log(library))
    curves, eta = likelihood_curves(model, counts)
    common = best_dispersion(weights[None] @ curves)
    level = abundance(model, counts, common.repeat(len(counts), axis=0))
    return common.item(), quasi_dispersion(model, counts, best_dispersion(local_mean(curves, level)), level, eta)[2]


def best_dispersion(curves: np.ndarray) -> np.ndarray:
    return np.exp(peaks(_KNOTS, curves))[:, None]


def likelihood_curves(model: Glm, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Genes x knots of adjusted likelihood, and the Poisson fit."""
    blocks = np.array_split(counts, counts.size // _CACHED_VALUES + 1)
    curves, poisson = zip(*in_parallel(partial(_curves, model), blocks), strict=True)
    return np.vstack(curves), np.vstack(poisson)


def _curves(model: Glm, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    curves = []
    poisson = previous = eta = model.fit(counts, np.zeros((len(counts), 1)))
    for dispersion in np.exp(_KNOTS):
        start = 2 * eta - previous  # where the last two fits point
        previous, eta = eta, model.fit(counts, np.full((len(counts), 1), dispersion), start)
        curves.append(model.adjusted_likelihood(counts, model.mean(eta), dispersion))
    return np.column_stack(curves), poisson


def with_prior_count(model: Glm, counts: np.ndarray, prior_count: float) -> tuple[Glm, np.ndarray]:
    library = np.exp(model.offset)
    added = prior_count * library / library.mean()
    return replace(model, offset=np.log(library + 2 * added)), counts + added


def abundance(model: Glm, counts: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    overall, padded = with_prior_count(Glm(0 * model.strata, model.columns[:, :0], model.offset), counts, 2)
    return overall.fit(padded, dispersion)[:, 0]


def local_mean(curves: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Tricube-weighted means over each gene's nearest neighbours in `level`."""
    n = len(level)
    points = np.unique(np.quantile(level, np.linspace(0, 1, _TREND_POINTS)))
    distance = np.abs(points[:, None] - level)
    reach = np.quantile(distance, min(0.25 + 0.75 * np.sqrt(50 / n), 1), axis=1, keepdims=True)
    weight = np.maximum(1 - (distance / (reach + 1e-9)) ** 3, 0) ** 3
    means = weight @ curves / weight.sum(axis=1, keepdims=True)
    return np.column_stack([np.interp(level, points, column) for column in means.T])


def quasi_dispersion(
    model: Glm, counts: np.ndarray, dispersion: np.ndarray, level: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The moderated deviance per df, each gene's residual df, and the prior's."""
    eta = model.fit(counts, dispersion, start)
    mean = model.mean(eta)
    informative = (counts > 0) | (mean > 1e-4)  # a zero that is fitted exactly is no degree of freedom
    df = np.round((informative * (1 - model.describe(eta, dispersion).leverage)).sum(axis=1))
    scale, prior_df = moderate(deviance(counts, mean, dispersion) / np.maximum(df, 1) * (df > 0), df, level)
    return scale, df, prior_df
