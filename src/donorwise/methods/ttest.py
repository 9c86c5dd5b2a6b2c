"""Welch's t test on cells, with scanpy's fold change."""

import numpy as np

from donorwise.design.cells import note_ignored
from donorwise.design.design import Design
from donorwise.methods.fit import Fit
from donorwise.methods.options import TtestOptions
from donorwise.methods.two_groups import group_sizes, group_totals, log2_ratio
from donorwise.normalize.transforms import TRANSFORMS
from donorwise.normalize.values import Values
from donorwise.solvers.tails import log_p_t
from donorwise.sums.expression import map_expression
from donorwise.sums.sums import Sums


def fit(sums: Sums, design: Design, options: TtestOptions) -> Fit:
    note_ignored(design, options.ignores)
    n = group_sizes(design)

    def moments(values: Values) -> np.ndarray:
        return np.stack([group_totals(values, design), group_totals(values**2, design)]) / n

    means, squares = map_expression(moments, sums, design, options.input)
    errors = np.maximum(squares - means**2, 1e-14 * squares.max(axis=0) + 1e-100) / (n - 1)
    stat = (means[1] - means[0]) / np.sqrt(errors.sum(axis=0))
    df = errors.sum(axis=0) ** 2 / (errors**2 / (n - 1)).sum(axis=0)

    effect = means[1] - means[0]  # of values that can be negative
    if transform := TRANSFORMS.get(options.input):
        unlogged = np.expm1(means * np.log(transform.log_base)) if transform.log_base else means
        effect = log2_ratio(unlogged, sums.detected.sum(axis=1))
    return Fit(effect, np.full(len(stat), np.nan), stat, df, log_p_t(stat, df))
