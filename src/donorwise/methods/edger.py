"""edgeR 3 on each donor's summed counts: its quasi-likelihood F test, or its likelihood-ratio test."""

from dataclasses import replace

import numpy as np

from donorwise.design.design import Design
from donorwise.design.units import fixed_effect_units
from donorwise.methods.fit import Fit
from donorwise.methods.options import EdgerOptions
from donorwise.methods.pseudobulk import bounded, pseudobulk, tmm_library_sizes
from donorwise.normalize.transforms import TRANSFORMS
from donorwise.solvers.glm import Glm, deviance, likelihood_ratio
from donorwise.solvers.moderation import moderate
from donorwise.solvers.spline import peaks
from donorwise.solvers.tails import log_p_normal, log_p_t
from donorwise.sums.accumulate import sum_cells
from donorwise.sums.sums import Sums

_KNOTS = np.log(0.1 * 2.0 ** np.arange(-10, 11))  # log dispersions
_TREND_POINTS = 60
_LEAST_TOTAL = 5


def fit(sums: Sums, design: Design, options: EdgerOptions) -> Fit:
    units = fixed_effect_units(design)
    if options.input == "cpm":  # the sums of each cell's CPM, taken for counts
        cpm = TRANSFORMS["cpm"].of(sums.counts, design.cell_library)
        design = replace(design, cell_library=np.full(len(design.cell_row), 1e6))
        sums = sum_cells(cpm, design)
    counts, _, added_variance = pseudobulk(sums, design, units, design.cell_library)
    library = tmm_library_sizes(counts, units.pool(design.library), design)
    model = Glm(units.strata, units.columns, np.log(library))

    curves, eta = _likelihood_curves(model, counts)
    level = _abundance(model, counts, _best(curves.sum(axis=0, keepdims=True)).repeat(len(counts), axis=0))
    shared = _local_mean(curves, level)
    dispersion = _best(shared)
    scale, df, prior_df = _quasi_dispersion(model, counts, dispersion, level, eta)
    if options.variant == "lrt" and np.isfinite(prior_df):
        dispersion = _best(curves + shared * prior_df / model.residual_df)

    # The effect, but not its test, is shrunk by an eighth of a count.
    padded, padded_counts = _padded(model, counts, 0.125)
    described = padded.describe(padded.fit(padded_counts, dispersion, eta), dispersion)
    scale = scale if options.variant == "ql" else np.ones(len(counts))
    variance = scale * described.variance + added_variance
    root = np.sqrt(likelihood_ratio(model, counts, dispersion) * described.variance / variance)
    stat = np.sign(described.effect) * root
    if options.variant == "lrt":
        df, log_p = np.full(len(counts), np.nan), log_p_normal(stat)
    else:
        df = np.minimum(df + prior_df, len(counts) * model.residual_df)
        log_p = log_p_t(stat, df)
        # No gene is taken for less variable than Poisson counts.
        low = (scale[:, None] * (1 + dispersion * model.mean(eta)) < 1).any(axis=1)
        poisson = likelihood_ratio(model, counts[low], 0 * dispersion[low])
        log_p[low] = np.maximum(log_p[low], log_p_normal(np.sqrt(poisson)))
    return bounded(
        Fit(described.effect / np.log(2), np.sqrt(variance) / np.log(2), stat, df, log_p), counts, units.strata
    )


def common_dispersion(counts: np.ndarray, library: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Of genes x samples in one group, as estimateDisp has it, with the prior's degrees of freedom."""
    enough = counts.sum(axis=1) >= _LEAST_TOTAL
    counts, weights = counts[enough], weights[enough]
    model = Glm(np.zeros(len(library), dtype=int), np.empty((len(library), 0)), np.log(library))
    curves, eta = _likelihood_curves(model, counts)
    common = _best(weights[None] @ curves)
    level = _abundance(model, counts, common.repeat(len(counts), axis=0))
    return common.item(), _quasi_dispersion(model, counts, _best(_local_mean(curves, level)), level, eta)[2]


def _best(curves: np.ndarray) -> np.ndarray:
    return np.exp(peaks(_KNOTS, curves))[:, None]


def _likelihood_curves(model: Glm, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Genes x knots of adjusted likelihood, and the Poisson fit."""
    curves = []
    poisson = previous = eta = model.fit(counts, np.zeros((len(counts), 1)))
    for dispersion in np.exp(_KNOTS):
        start = 2 * eta - previous  # where the last two fits point
        previous, eta = eta, model.fit(counts, np.full((len(counts), 1), dispersion), start)
        curves.append(model.adjusted_likelihood(counts, model.mean(eta), dispersion))
    return np.column_stack(curves), poisson


def _padded(model: Glm, counts: np.ndarray, prior_count: float) -> tuple[Glm, np.ndarray]:
    library = np.exp(model.offset)
    added = prior_count * library / library.mean()
    return replace(model, offset=np.log(library + 2 * added)), counts + added


def _abundance(model: Glm, counts: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    overall, padded = _padded(Glm(0 * model.strata, model.columns[:, :0], model.offset), counts, 2)
    return overall.fit(padded, dispersion)[:, 0]


def _local_mean(curves: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Tricube-weighted means over each gene's nearest neighbours in `level`."""
    n = len(level)
    points = np.unique(np.quantile(level, np.linspace(0, 1, _TREND_POINTS)))
    distance = np.abs(points[:, None] - level)
    reach = np.quantile(distance, min(0.25 + 0.75 * np.sqrt(50 / n), 1), axis=1, keepdims=True)
    weight = np.maximum(1 - (distance / (reach + 1e-9)) ** 3, 0) ** 3
    means = weight @ curves / weight.sum(axis=1, keepdims=True)
    return np.column_stack([np.interp(level, points, column) for column in means.T])


def _quasi_dispersion(
    model: Glm, counts: np.ndarray, dispersion: np.ndarray, level: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The moderated deviance per df, each gene's residual df, and the prior's."""
    eta = model.fit(counts, dispersion, start)
    mean = model.mean(eta)
    informative = (counts > 0) | (mean > 1e-4)  # a zero that is fitted exactly is no degree of freedom
    df = np.round((informative * (1 - model.describe(eta, dispersion).leverage)).sum(axis=1))
    scale, prior_df = moderate(deviance(counts, mean, dispersion) / np.maximum(df, 1) * (df > 0), df, level)
    return scale, df, prior_df
