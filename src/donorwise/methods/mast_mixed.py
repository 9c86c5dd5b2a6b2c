"""MAST's hurdle model with random intercepts: a Laplace logistic part and a linear part, by maximum likelihood."""

from dataclasses import replace

import numpy as np

from donorwise.design.design import Design
from donorwise.design.mixed import mixed_model
from donorwise.methods import hurdle
from donorwise.methods.fit import Fit
from donorwise.methods.glmm import half_count
from donorwise.methods.options import MastMixedOptions
from donorwise.normalize.values import Values
from donorwise.solvers.algebra import centre_within, independent_columns
from donorwise.solvers.laplace import fit_laplace
from donorwise.solvers.lmm import LinearMixedModel
from donorwise.solvers.lmm_kernel import EXPECTED_DF
from donorwise.solvers.pql import Strata
from donorwise.solvers.tails import log_p_t
from donorwise.sums.expression import linear_rows, map_expression
from donorwise.sums.sums import Sums


def fit(sums: Sums, design: Design, options: MastMixedOptions) -> Fit:
    if options.input == "log_cpm" if options.cdr is None else options.cdr:
        design = hurdle.with_detection_rate(sums, design)
    mixed = mixed_model(design, options.random)
    model = LinearMixedModel(hurdle.centred(mixed.fixed, design), mixed.nested, mixed.crossed, len(design.cell_row))
    detection, detection_df = _detection(model, sums, design)
    positive, positive_df = _positive(model, sums, design, options.input)
    result = hurdle.hurdle_fit(detection, positive, design)
    if not options.is_small_sample:
        return result
    between_donors = ~independent_columns(centre_within(mixed.fixed, design.donor[design.rows]))
    n_fitted = between_donors.sum() if between_donors[-1] else 1
    return _f_test(result, np.array([detection.ratio, positive.ratio]), np.array([detection_df, positive_df]), n_fitted)


def _detection(model: LinearMixedModel, sums: Sums, design: Design) -> tuple[hurdle.Part, np.ndarray]:
    """A gene that all cells have gets no model of its detection."""
    varies = sums.detected.sum(axis=1) < len(design.cell_row)

    def fit_block(model: LinearMixedModel, strata: Strata) -> np.ndarray:
        strata = replace(strata, total=strata.total + half_count(strata, model.fixed[:, -1] > 0))
        full, reduced = (fit_laplace(m, strata) for m in (model, model.first_columns(-1)))
        ratio = reduced.marginal_deviance - full.marginal_deviance
        return np.stack([*full.coefficients.T[[0, -1]], full.se, ratio, full.df])

    found = np.full((5, len(varies)), np.nan)
    found[:, varies] = hurdle.map_detection(fit_block, model, sums.take(varies), design)
    found[0, ~varies] = np.inf
    return hurdle.Part(*found[:4]), found[4]


def _positive(model: LinearMixedModel, sums: Sums, design: Design, name: str) -> tuple[hurdle.Part, np.ndarray]:
    model = hurdle.positive_model(model)
    reduced_model = model.first_columns(-1)

    def fit_block(values: Values) -> np.ndarray:
        rows = linear_rows(values, design, positive=True)
        n = rows.weights.sum(axis=1)
        full, reduced = model.fit(*rows, n_obs=n, df_rule=EXPECTED_DF), reduced_model.fit(*rows, n_obs=n)
        # Log counts that are all 1 have no scatter to test against.
        testable = hurdle.is_estimable(full.unscaled, full.residual_df) & (full.rss > 1e-6)
        rss, reduced_rss = (np.where(testable, own.rss, np.nan) for own in (full, reduced))
        ratio = n * np.log(reduced_rss / rss) + reduced.log_det - full.log_det
        return np.stack([*full.coefficients.T[[0, -1]], np.sqrt(full.unscaled * rss / n), ratio, full.df])

    *part, df = map_expression(fit_block, sums, design, name)
    return hurdle.Part(*part), df


def _f_test(result: Fit, ratios: np.ndarray, dfs: np.ndarray, n_fitted: int) -> Fit:
    """Among m replicates a likelihood ratio is m log(1 + t^2 / df).

    The same samples give both parts their variances, so the two t's count as having one denominator.
    """
    squares = dfs * np.expm1(np.clip(ratios / (dfs + n_fitted), 0, 500))
    stat, df = np.nansum(squares, axis=0) / np.maximum(result.df, 1), np.fmin(*(dfs + 0 * squares))
    log_p = np.where(result.df == 2, -df / 2 * np.log1p(2 * stat / df), log_p_t(np.sqrt(stat), df))
    return replace(result, stat=stat, df=df, log_p=log_p)
