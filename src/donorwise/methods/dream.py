"""dream: voom's precision weights, a linear mixed model of each donor's log CPM, and a moderated test.

Where no random term applies, this is limma's voom.
"""

import numpy as np
from statsmodels.nonparametric.smoothers_lowess import lowess

from donorwise.design.design import Design
from donorwise.design.mixed import mixed_units
from donorwise.methods.fit import Fit
from donorwise.methods.options import DreamOptions
from donorwise.methods.pseudobulk import bounded, pseudobulk, tmm_library_sizes
from donorwise.notes import note
from donorwise.solvers.algebra import centre_within, is_nested
from donorwise.solvers.lmm import LinearFit, LinearMixedModel
from donorwise.solvers.lmm_kernel import EXPECTED_DF, OBSERVED_DF, REML
from donorwise.solvers.moderation import moderate
from donorwise.solvers.tails import log_p_t
from donorwise.sums.sums import Sums

_FEWEST_FOR_TREND = 10
_STEP = 1e-3
_UNEVEN, _UNBIASED_COUNT = 3, 2
_LEAST_DF = 0.1  # below which a variance would swamp the prior's moments, and tell nothing


def fit(sums: Sums, design: Design, options: DreamOptions) -> Fit:
    units, mixed = mixed_units(design, options.random)
    counts, _, added_variance = pseudobulk(sums, design, units, design.cell_library)
    library = tmm_library_sizes(counts, units.pool(design.library), design)
    depth = np.log2((library + 1) / 1e6)
    log_cpm = np.log2(counts + 0.5) - depth

    is_mixed, n_units = bool(mixed.nested), len(depth)
    model = LinearMixedModel(mixed.fixed, mixed.nested or [np.zeros(n_units, dtype=int)], mixed.crossed, n_units)
    first = model.fit(log_cpm, optimise=is_mixed)
    sd = np.sqrt(first.rss / n_units if is_mixed else first.scale)
    weights = _precision(log_cpm.mean(axis=1) + depth.mean(), sd, first.fitted + depth)

    # Where the groups lie mostly in different batches, those are the replicates, and no prior adds to their number.
    group = mixed.fixed[:, -1:]
    batches = [term for term in mixed.nested + mixed.crossed if not is_nested(term, units.donor)]
    few_replicates = options.is_small_sample and any(
        centre_within(group, term).var() < group.var() / 2 for term in batches
    )
    own = model.fit(
        log_cpm, weights, optimise=is_mixed, criterion=REML, df_rule=EXPECTED_DF if few_replicates else OBSERVED_DF
    )
    residual_df = _effective_df(model, log_cpm, weights, own)
    scale, prior_df = moderate(own.scale, residual_df)
    df = np.minimum(
        own.df + (0 if few_replicates else prior_df), np.inf if is_mixed else residual_df.sum()
    )  # only limma has a cap
    effect, se = own.coefficients[:, -1], np.sqrt(scale * own.unscaled + added_variance / np.log(2) ** 2)
    biased = _is_biased(counts, library, units.is_test)
    log_p, failure = (
        np.where(biased, np.nan, log_p_t(effect / se, df)),
        np.where(biased, "low_expression", "not_converged"),
    )
    return bounded(Fit(effect, se, effect / se, df, log_p, failure), counts, units.strata)


def _is_biased(counts: np.ndarray, library: np.ndarray, is_test: np.ndarray) -> np.ndarray:
    """Half a count lifts the log of a total near 0, which passes for an effect if one group is much shallower."""
    shallow, deep = sorted(np.exp(np.log(library[group]).mean()) for group in (is_test, ~is_test))
    biased = (counts.sum(axis=1) * shallow / library.sum() < _UNBIASED_COUNT) & (deep > _UNEVEN * shallow)
    if biased.any():
        note(
            f"one group has {deep / shallow:.0f} times the other's counts: too uneven for {biased.sum():,} rare genes."
        )
    return biased


def _precision(level: np.ndarray, sd: np.ndarray, log_counts: np.ndarray) -> np.ndarray:
    """One over the variance that the genes' trend gives each fitted count."""
    if len(np.unique(level)) < _FEWEST_FOR_TREND:
        return np.ones(log_counts.shape)
    trend = lowess(np.sqrt(sd), level, frac=0.5, delta=0.01 * np.ptp(level))
    return np.maximum(np.interp(log_counts, *trend.T), 1e-2) ** -4


def _effective_df(model: LinearMixedModel, y: np.ndarray, weights: np.ndarray, own: LinearFit) -> np.ndarray:
    """tr (I - H)^2, for the hat matrix H, from how the log determinants change as all ratios grow together."""
    below, above = (
        model.fit(y, weights, ratios=own.ratios * factor, optimise=False, criterion=REML).log_det
        for factor in (1 - _STEP, 1 + _STEP)
    )
    df = own.residual_df - (above - below) / _STEP - (above - 2 * own.log_det + below) / _STEP**2
    return np.where(df > _LEAST_DF, df, 0)
