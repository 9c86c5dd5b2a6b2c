"""What the resampling tests share."""

from collections.abc import Iterator

import numpy as np

from donorwise.design.design import Design
from donorwise.design.units import Units
from donorwise.methods.fit import Fit
from donorwise.methods.options import DrawOptions
from donorwise.solvers.algebra import codes
from donorwise.solvers.glm import Glm
from donorwise.sums.sums import Sums


def cell_order(sums: Sums, design: Design) -> np.ndarray:
    """An order of the cells by their content, so that the draws depend on no order or label in the file."""
    assert sums.counts is not None
    moments = [array.sum(axis=1).astype(np.uint64) for array in (sums.total, sums.squares)]
    key = (moments[0] * np.uint64(0x9E3779B97F4A7C15) + moments[1]) ** np.uint64(3)
    return np.lexsort(
        [codes(design.donor)[design.cell_sample], key @ sums.counts.astype(np.uint64), design.cell_library]
    )


def rounds(options: DrawOptions) -> Iterator[int]:
    """The number of draws in each round. A gene goes on to the next while no draw has been as extreme as its data."""
    limit = max(options.draws, options.max_draws)
    return (min(options.draws, limit - done) for done in range(0, limit, options.draws))


def _adjusted_log2fc(values: np.ndarray, units: Units) -> np.ndarray:
    """The log ratio of the groups' mean `values`, adjusted by a log-linear model. An empty group gets a trace."""
    values = values / np.maximum(values.mean(axis=1, keepdims=True), 1e-300)
    separated = values[:, units.is_test].any(axis=1) != values[:, ~units.is_test].any(axis=1)
    model, zero = Glm(units.strata, units.columns, np.zeros(len(units.donor))), np.zeros((len(values), 1))
    return model.describe(model.fit(values + 0.01 * separated[:, None], zero), zero).effect / np.log(2)


def drawn_fit(
    values: np.ndarray, units: Units, stat: np.ndarray, pvalue: np.ndarray, draws: np.ndarray, df: float = np.nan
) -> Fit:
    """`values` is genes x units."""
    log_p = np.where(values.any(axis=1), np.log(np.maximum(pvalue, 0.5 / draws)), np.nan)
    effect = _adjusted_log2fc(values, units)
    return Fit(effect, np.nan * effect, stat, df, log_p, "low_expression", extra={"draws": draws}, pvalue=pvalue)
