"""Seurat's rank-sum test on cells, with its corrections for ties and continuity, its filters and its fold change."""

import numpy as np
from scipy import sparse

from donorwise.design.cells import note_ignored
from donorwise.design.design import Design
from donorwise.methods.fit import Fit
from donorwise.methods.options import WilcoxonOptions
from donorwise.methods.two_groups import group_sizes, group_totals
from donorwise.normalize.transforms import TRANSFORMS
from donorwise.normalize.values import Values
from donorwise.solvers.ranks import rank_sums
from donorwise.solvers.tails import log_p_normal
from donorwise.sums.expression import map_expression
from donorwise.sums.sums import Sums


def fit(sums: Sums, design: Design, options: WilcoxonOptions) -> Fit:
    note_ignored(design, options.ignores)
    is_test, sizes = design.is_test[design.cell_sample], group_sizes(design)
    log_base = TRANSFORMS[options.input].log_base if options.input in TRANSFORMS else np.e

    def summarise(values: Values) -> np.ndarray:
        values = sparse.csr_array(values)
        unlogged = (values * np.log(log_base)).expm1() if log_base and options.input != "vst" else values
        return np.stack([rank_sums(values, is_test), group_totals(unlogged, design), group_totals(values > 0, design)])

    (u, ties), totals, positive = map_expression(summarise, sums, design, options.input)
    n, pairs = sizes.sum(), sizes.prod()
    sd = np.sqrt(np.maximum(pairs / 12 * (n + 1 - ties / (n * (n - 1))), 1e-12))
    stat = np.sign(u - pairs / 2) * np.maximum(np.abs(u - pairs / 2) - 0.5, 0) / sd

    means = totals / sizes
    if options.input != "vst":  # residuals have a difference, but no ratio
        means = np.log2(np.maximum(means, 0) + (1 if options.version == 4 else 1 / sizes))
    effect = means[1] - means[0]
    passes = (np.abs(effect) >= options.min_log2fc) & ((positive / sizes).round(3).max(axis=0) >= options.min_pct)
    log_p = np.where(passes, log_p_normal(stat), np.nan)
    return Fit(effect, np.full(len(stat), np.nan), stat, np.nan, log_p, failure="filtered")
