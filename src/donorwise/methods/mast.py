"""MAST's hurdle model with fixed effects: a Bayesian logistic part, and a linear part with a shrunken variance."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special

from donorwise.design.cells import cell_regression
from donorwise.design.design import Design
from donorwise.methods import hurdle
from donorwise.methods.fit import Fit
from donorwise.methods.options import MastOptions
from donorwise.normalize.values import Values
from donorwise.solvers.algebra import n_levels
from donorwise.solvers.laplace import fit_laplace
from donorwise.solvers.lmm import LinearMixedModel
from donorwise.solvers.pql import Strata
from donorwise.sums.expression import linear_rows, map_expression, total_by
from donorwise.sums.sums import Sums

_PRIOR_SD, _INTERCEPT_SD = 2.5, 10.0
_UNSHRUNK = 1e6  # a variance ratio at which a donor's random intercept is a fixed one


def fit(sums: Sums, design: Design, options: MastOptions) -> Fit:
    design = hurdle.with_detection_rate(sums, design) if options.cdr else design
    strata, nuisance = cell_regression(design)
    fixed = hurdle.centred(np.column_stack([np.ones(len(strata)), nuisance, design.is_test[design.rows]]), design)
    model = LinearMixedModel(fixed, [strata], [], len(design.cell_row))
    return hurdle.hurdle_fit(_detection(model, sums, design), _positive(model, sums, design, options.input), design)


def _detection(model: LinearMixedModel, sums: Sums, design: Design) -> hurdle.Part:
    """Each prior's scale is divided by its column's range, if that is binary, or else by two standard deviations."""
    columns = model.fixed[:, 1:] if design.has_cell_covariates else model.fixed[design.cell_sample, 1:]
    spreads = [np.ptp(column) if n_levels(column) == 2 else 2 * column.std(ddof=1) for column in columns.T]
    ridge = np.append(1 / _INTERCEPT_SD, np.divide(spreads, _PRIOR_SD)) ** 2
    donor_variance = _PRIOR_SD**2 * model.nested[0].any()

    def fit_block(model: LinearMixedModel, strata: Strata) -> np.ndarray:
        full, reduced = (fit_laplace(m, strata, variance=donor_variance) for m in (model, model.first_columns(-1)))
        return np.stack([*full.coefficients.T[[0, -1]], full.se, reduced.deviance - full.deviance])

    return hurdle.Part(*hurdle.map_detection(fit_block, replace(model, ridge=ridge), sums, design))


def _positive(model: LinearMixedModel, sums: Sums, design: Design, name: str) -> hurdle.Part:
    model, strata = hurdle.positive_model(model), model.nested[0]
    models, ratio = (model, model.first_columns(-1)), _UNSHRUNK * strata.any()

    def fit_block(values: Values) -> np.ndarray:
        rows = linear_rows(values, design, positive=True)
        full, reduced = (m.fit(*rows, ratios=ratio, optimise=False) for m in models)
        scatter = (values**2).sum(axis=1) - values.sum(axis=1) ** 2 / rows.weights.sum(axis=1)
        return np.stack([*full.coefficients.T[[0, -1]], full.unscaled, full.rss, reduced.rss, scatter])

    level, effect, unscaled, rss, reduced_rss, scatter = map_expression(fit_block, sums, design, name)
    n, sample_strata = sums.detected.sum(axis=1), strata[np.unique(design.rows, return_index=True)[1]]
    n_strata = (total_by(sums.detected, sample_strata, strata.max() + 1) > 0).sum(axis=1)
    df = n - n_strata - (model.fixed.shape[1] - 1)
    prior_rss, prior_df = _variance_prior(scatter, n - 1)
    stat = n * np.log((reduced_rss + prior_rss) / (rss + prior_rss))
    se = np.sqrt(unscaled * (rss + prior_rss) / (np.maximum(df, 0) + prior_df))
    return hurdle.Part(level, effect, se, np.where(hurdle.is_estimable(unscaled, df), stat, np.nan))


def _variance_prior(scatter: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """The inverse gamma's sum of squares and df, by the marginal likelihood of each gene's scatter around its mean."""
    informed = (df > 0) & (scatter > 1e-9)
    scatter, half = scatter[informed], df[informed] / 2

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        shape, rate = np.exp(logs)
        growth = np.log1p(scatter / (2 * rate))
        by_shape = shape * (special.digamma(shape) - special.digamma(half + shape) + growth)
        by_rate = half + (half + shape) * np.expm1(-growth)
        value = special.betaln(half, shape) + half * np.log(rate) + (half + shape) * growth
        return value.sum(), np.array([by_shape.sum(), by_rate.sum()])

    best = optimize.minimize(loss, np.zeros(2), jac=True, bounds=[(-7, 10)] * 2, options={"ftol": 1e-14})
    shape, rate = np.exp(best.x)
    return 2 * rate, 2 * shape
