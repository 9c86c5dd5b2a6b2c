"""The default method: a negative binomial model of each donor's total that knows the cells behind it.

docs/default-method.md derives each step.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from donorwise.design.design import Design
from donorwise.design.units import Units, independent_parts
from donorwise.methods.fit import Fit
from donorwise.methods.options import DonorwiseOptions
from donorwise.methods.pseudobulk import FEW_GENES, FEWEST_GENES, bounded, check_size_factors, pseudobulk
from donorwise.solvers.adjust import benjamini_hochberg
from donorwise.solvers.algebra import indicators
from donorwise.solvers.integrated_test import Estimate, combine, integrated_test
from donorwise.solvers.negative_binomial import CountModel
from donorwise.solvers.noise.learn import learn_sample_noise
from donorwise.solvers.shrinkage import shrink
from donorwise.solvers.skew import with_best_skew
from donorwise.solvers.tails import log_p_normal
from donorwise.sums.sums import Sums

# The samples are learned from the best-expressed genes; in the rest, counting noise hides how they vary.
_LEARNING_GENES = 800
_TYPICAL_VARIANCE = 0.05
_Z95 = special.ndtri(0.975)


def fit(sums: Sums, design: Design, options: DonorwiseOptions) -> Fit:
    parts = independent_parts(design)
    result = _report(combine([_estimate(sums, design, units, options) for units in parts]), options.threshold)
    if len(parts) > 1:  # every donor is used, and the pairs' own part is bounded already
        return result
    (units,) = parts
    return bounded(result, units.pool(sums.total), units.strata)


def _estimate(sums: Sums, design: Design, units: Units, options: DonorwiseOptions) -> Estimate:
    relative = options.scale == "relative"
    sizes = design.cell_library if relative else np.ones(len(design.cell_row))
    size, size_squares = design.sum_cells(sizes), design.sum_cells(sizes**2)
    squares = sums.scaled_squares if relative else sums.squares
    overdispersion = _cell_overdispersion(sums.total, squares, design.cells, size, size_squares)
    cell_dispersion = np.outer(overdispersion, units.pool(size_squares) / units.pool(size) ** 2)

    counts, scaling, added_variance = pseudobulk(sums, design, units, sizes)
    size = units.pool(size)
    # A total that was scaled up is noisier than its size suggests.
    cell_dispersion += np.maximum(scaling - 1, 0) / (np.outer(counts.sum(axis=1), size / size.sum()) + 1e-9)
    model = CountModel(units.strata, units.columns, np.log(size))
    # On the absolute scale a shift that all genes share is part of the question, so none is learned or removed.
    if relative:
        if not design.library_is_given:
            check_size_factors(counts, size)
        learned = _learn_samples(model, counts, cell_dispersion, options.factors)
        model = replace(learned, offset=model.offset) if design.library_is_given else learned

    total = counts.sum(axis=1)
    level, per_cell = np.log1p(total), total / units.pool(design.cells).sum()
    traits = [level, np.maximum(level - np.median(level), 0) ** 2, np.log1p(overdispersion * per_cell)]
    return integrated_test(model, counts, cell_dispersion, np.column_stack(traits), added_variance)


def _cell_overdispersion(
    total: np.ndarray, squares: np.ndarray, cells: np.ndarray, size: np.ndarray, size_squares: np.ndarray
) -> np.ndarray:
    """Each gene's squared coefficient of variation among the cells of a sample, beyond Poisson, by moments."""
    rate = total / size
    excess = (squares - total * rate - rate * (cells - 1)).sum(axis=1)
    return np.maximum(excess, 0) / np.maximum(rate**2 @ (size - size_squares / size), 1e-12)


def _learn_samples(model: CountModel, counts: np.ndarray, cell_dispersion: np.ndarray, factors: int) -> CountModel:
    """Add size factors, sample noise, latent factors and any skew to the model."""
    # By the mean log, which unlike the total does not favour genes that differ between the groups.
    level = np.log1p(counts).mean(axis=1)
    best = (level >= np.sort(level)[-_LEARNING_GENES:][0]) & (level > 0)
    everything, counts, cell_dispersion = (counts, cell_dispersion), counts[best], cell_dispersion[best]
    if len(counts) < FEWEST_GENES:
        return model
    # A median of ratios, twice in case one gene swamps the libraries. A Poisson median is 1/3 short of the mean.
    for _ in range(2):
        expected = np.outer(counts.sum(axis=1), special.softmax(model.offset))
        ratios = (counts + 1 / 3) / (expected + 1 / 3)
        model = replace(model, offset=model.offset + np.log(np.median(ratios, axis=0)))
    if len(counts) < FEW_GENES:
        return model

    # Log counts that stay unbiased when small: logarithmic where the biology dominates, linear where counting does.
    dispersion = cell_dispersion + _TYPICAL_VARIANCE
    log_mean = model.log_means(counts, dispersion)
    mean = np.exp(log_mean)
    surprise = np.log1p(dispersion * counts) - np.log1p(dispersion * mean)
    y = log_mean - model.offset + surprise * (1 + 1 / (dispersion * mean))

    nuisance = np.hstack([indicators(model.strata), model.columns[:, :-1]])
    learned = learn_sample_noise(y, 1 / mean + cell_dispersion, nuisance, model.columns[:, -1], factors)
    model = replace(model, offset=model.offset + learned.shift, noise=learned.noise, factors=learned.factors)
    return with_best_skew(model, learned.variance, *everything)


def _report(estimate: Estimate, threshold: float) -> Fit:
    log2fc, se, normal_se = (value / np.log(2) for value in (estimate.effect, estimate.se, estimate.normal_se))
    z = log2fc / normal_se
    reach = np.maximum(se * special.stdtrit(estimate.df, 0.975), normal_se * _Z95)
    beyond = sum(special.ndtr((side * threshold - np.abs(log2fc)) / normal_se) for side in (1, -1))
    shrunk, lfsr = np.full((2, len(z)), np.nan)
    if (fitted := np.isfinite(z)).any():
        shrunk[fitted], lfsr[fitted] = shrink(log2fc[fitted], normal_se[fitted])
    extra = {
        "log2fc_shrunk": shrunk,
        # Where the size is unsure but the sign is not, the interval stops at 0.
        "ci_low": np.maximum(log2fc - reach, np.where(z > _Z95, 0, -np.inf)),
        "ci_high": np.minimum(log2fc + reach, np.where(z < -_Z95, 0, np.inf)),
        "lfsr": lfsr,
        "pvalue_threshold": np.asarray(beyond),
        "padj_threshold": benjamini_hochberg(np.asarray(beyond)),
    }
    return Fit(log2fc, se, z, estimate.df, log_p_normal(z), extra=extra)
