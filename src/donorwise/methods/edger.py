"""edgeR 3 on each donor's summed counts: its quasi-likelihood F test, or its likelihood-ratio test."""

from dataclasses import replace

import numpy as np

from donorwise.design.design import Design
from donorwise.design.units import fixed_effect_units
from donorwise.methods.fit import Fit
from donorwise.methods.options import EdgerOptions
from donorwise.methods.pseudobulk import bounded, pseudobulk, tmm_library_sizes
from donorwise.normalize.transforms import TRANSFORMS
from donorwise.solvers.dispersion import (
    abundance,
    best_dispersion,
    likelihood_curves,
    local_mean,
    quasi_dispersion,
    with_prior_count,
)
from donorwise.solvers.glm import Glm, likelihood_ratio
from donorwise.solvers.tails import log_p_normal, log_p_t
from donorwise.sums.accumulate import sum_cells
from donorwise.sums.sums import Sums


def fit(sums: Sums, design: Design, options: EdgerOptions) -> Fit:
    units = fixed_effect_units(design)
    if options.input == "cpm":  # the sums of each cell's CPM, taken for counts
        cpm = TRANSFORMS["cpm"].of(sums.counts, design.cell_library)
        design = replace(design, cell_library=np.full(len(design.cell_row), 1e6))
        sums = sum_cells(cpm, design)
    counts, _, added_variance = pseudobulk(sums, design, units, design.cell_library)
    library = tmm_library_sizes(counts, units.pool(design.library), design)
    model = Glm(units.strata, units.columns, np.log(library))

    curves, eta = likelihood_curves(model, counts)
    level = abundance(model, counts, best_dispersion(curves.sum(axis=0, keepdims=True)).repeat(len(counts), axis=0))
    shared = local_mean(curves, level)
    dispersion = best_dispersion(shared)
    scale, df, prior_df = quasi_dispersion(model, counts, dispersion, level, eta)
    if options.variant == "lrt" and np.isfinite(prior_df):
        dispersion = best_dispersion(curves + shared * prior_df / model.residual_df)

    # The effect, but not its test, is shrunk by an eighth of a count.
    padded, padded_counts = with_prior_count(model, counts, 0.125)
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
