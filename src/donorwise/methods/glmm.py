"""What the mixed models of counts share: strata from sums or cells, and genes that separate the groups."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from donorwise.design.design import Design
from donorwise.design.mixed import mixed_model
from donorwise.methods.fit import Fit
from donorwise.methods.options import MixedOptions
from donorwise.solvers.algebra import codes, indicators
from donorwise.solvers.lmm import LinearMixedModel
from donorwise.solvers.pql import PqlFit, Strata, fit_pql, score_test
from donorwise.solvers.tails import log_p_t
from donorwise.sums.sums import Sums

# From a model, its data and nlme's df, if they hold: the fit, and the genes whose Wald test is unsound.
Solver = Callable[[LinearMixedModel, Strata, int | None], tuple[PqlFit, np.ndarray]]


def fit_glmm(
    sums: Sums, design: Design, options: MixedOptions, *, binomial: bool, offset: bool, solver: Solver = fit_pql
) -> Fit:
    mixed = mixed_model(design, options.random, offset)
    model = LinearMixedModel(mixed.fixed, mixed.nested, mixed.crossed, len(design.cell_row))
    group = codes(design.is_test, design.modifier)[design.rows]
    everywhere = sums.detected.sum(axis=1) == len(design.cell_row)
    constant = everywhere & (binomial | (sums.total == sums.detected).all(axis=1))
    results, sums = [], sums.take(~constant)
    for genes, y in sums.dense_blocks(mixed.by_cell):
        strata = (
            _cell_strata(y, design, binomial, offset)
            if mixed.by_cell
            else _sample_strata(sums.take(genes), design, binomial, offset)
        )
        patchy = _is_patchy(sums.detected[genes], design, binomial)
        results.append(_fit_block(solver, model, strata, group, mixed.df, patchy))
    estimate, se, stat, df = fitted = np.full((4, len(constant)), np.nan)
    fitted[:, ~constant] = np.hstack([np.empty((4, 0)), *results])
    failure = np.where(constant, "constant", "not_converged")
    return Fit(estimate / np.log(2), se / np.log(2), stat, df, log_p_t(stat, df), failure)


def _is_patchy(detected: np.ndarray, design: Design, binomial: bool) -> np.ndarray:
    """Genes of which most donors say nothing. Wald's test would count those donors as precise agreement."""
    donors = indicators(design.donor)
    detected = detected @ donors
    silent = (detected == 0) | (binomial & (detected == design.cells @ donors))
    return silent.mean(axis=1) > 0.5


def half_count(strata: Strata, groups: np.ndarray) -> np.ndarray:
    """A group with no count (or no zero) has an infinite effect, which adding this to the totals makes finite."""
    added = np.zeros(strata.total.shape)
    for group in np.unique(groups)[:, None] == groups:
        total, share = strata.total[:, group].sum(axis=1), group * strata.exposure / strata.exposure[group].sum()
        added[total < 0.5] += 0.5 * share
        added[strata.binomial & (total > strata.cells[group].sum() - 0.5)] -= 0.5 * share
    return added


def _fit_block(
    solver: Solver,
    model: LinearMixedModel,
    strata: Strata,
    groups: np.ndarray,
    exact_df: int | None,
    patchy: np.ndarray,
) -> np.ndarray:
    """Estimate, se, t and df, each with one entry for each gene."""
    added = half_count(strata, groups)
    squares = strata.squares + added * strata.cells / strata.exposure
    (estimate, se, df), slow = solver(model, replace(strata, total=strata.total + added, squares=squares), exact_df)
    stat = estimate / se
    unsound = added.any(axis=1) | slow | patchy
    score = score_test(model, strata.take(unsound), exact_df)
    stat[unsound], df[unsound] = np.sign(estimate[unsound]) * np.abs(score.estimate / score.se), score.df
    return np.stack([estimate, se, stat, df])


def _sample_strata(sums: Sums, design: Design, binomial: bool, offset: bool) -> Strata:
    exposure = design.cell_library if offset else np.ones(len(design.cell_row))
    squares = sums.scaled_squares if offset else sums.squares
    return Strata(
        binomial,
        total=sums.detected if binomial else sums.total,
        squares=sums.detected if binomial else squares,
        cells=design.cells.astype(float),
        exposure=design.sum_cells(exposure),
        offset=design.sum_cells(np.log(exposure)),
        offset_squares=design.sum_cells(np.log(exposure) ** 2),
    )


def _cell_strata(y: np.ndarray, design: Design, binomial: bool, offset: bool) -> Strata:
    """A covariate that varies among a sample's cells makes each cell its own stratum."""
    ones = np.ones(len(design.cell_row))
    exposure = design.cell_library if offset else ones
    y = np.sign(y) if binomial else y
    return Strata(binomial, y, y**2 / exposure, ones, exposure, np.log(exposure), np.log(exposure) ** 2)
