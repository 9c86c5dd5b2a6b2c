"""DESeq2 on each donor's summed counts, through PyDESeq2."""

import warnings

import numpy as np

from donorwise.design.design import Design
from donorwise.design.units import fixed_effect_units
from donorwise.methods.fit import Fit
from donorwise.methods.options import Options
from donorwise.methods.pseudobulk import bounded, pseudobulk, uses_library_sizes
from donorwise.notes import note
from donorwise.solvers.deseq2_backend import LEAST_MEAN, fit_deseq2
from donorwise.solvers.glm import Glm, likelihood_ratio
from donorwise.solvers.tails import log_p_normal
from donorwise.sums.sums import Sums

_MIN_COMPLETE_GENES = 20  # with a count in every sample, for the median of ratios to rest on


def fit(sums: Sums, design: Design, options: Options) -> Fit:
    units = fixed_effect_units(design)
    counts, _, added_variance = pseudobulk(sums, design, units, design.cell_library)
    counts, library = counts.round(), units.pool(design.library)
    offset = np.log(library) if uses_library_sizes(counts, library, design) else _log_size_factors(counts)
    model = Glm(units.strata, units.columns, offset - offset.mean(), LEAST_MEAN)
    with warnings.catch_warnings(action="ignore"):
        eta, dispersion, outlier, replaced = fit_deseq2(model, counts, units.model_matrix())
        described = model.describe(eta, dispersion)

    stat = described.effect / np.sqrt(described.variance)
    # Wald's test loses its meaning as the effect runs to infinity.
    separated = counts[:, units.is_test].any(axis=1) != counts[:, ~units.is_test].any(axis=1)
    ratio = likelihood_ratio(Glm(units.strata, units.columns, model.offset), counts[separated], dispersion[separated])
    stat[separated] = np.sign(stat[separated]) * np.sqrt(ratio)
    variance = described.variance + added_variance
    stat = np.where(outlier, np.nan, stat * np.sqrt(described.variance / variance))
    failure, flags = np.where(outlier, "outlier", "not_converged"), {"outlier_replaced": replaced}
    log2fc, se = described.effect / np.log(2), np.sqrt(variance) / np.log(2)
    return bounded(Fit(log2fc, se, stat, np.nan, log_p_normal(stat), failure, flags), counts, units.strata)


def _log_size_factors(counts: np.ndarray) -> np.ndarray:
    """The median of ratios: over the genes with a count in every sample or, if they are few, all positive counts."""
    complete = counts.all(axis=1)
    if complete.sum() >= min(_MIN_COMPLETE_GENES, len(counts)):
        counts = counts[complete]
    else:
        note("few genes have a count in every sample, so the size factors use the positive counts.")
    logs = np.log(np.maximum(counts, 1))
    return np.nanmedian(np.where(counts > 0, logs - logs.mean(axis=1, keepdims=True), np.nan), axis=0)
