"""distinct: a permutation test, on cells, of the gap between the groups' average distribution functions."""

import numpy as np

from donorwise.design.cells import cell_regression
from donorwise.design.design import Design
from donorwise.methods.fit import Fit
from donorwise.methods.options import DistinctOptions
from donorwise.methods.resampling import cell_order
from donorwise.methods.two_groups import group_sizes, group_totals, log2_ratio
from donorwise.normalize.values import Values, dense
from donorwise.solvers.algebra import centre_within
from donorwise.solvers.draws import ecdf_gaps
from donorwise.solvers.threads import in_parallel
from donorwise.sums.expression import map_expression, total_by
from donorwise.sums.sums import Sums

_BINS = 26
_MIN_CELLS = 20
# A gene has this many permutations, and goes on to the next stage if its p-value is this or less.
_STAGES = ((100, 0.1), (500, 0.01), (2000, 0.001), (10_000, 0.0))
_TOGETHER = 64  # permutations
_TIE = 1e-5


def fit(sums: Sums, design: Design, options: DistinctOptions, rng: np.random.Generator) -> Fit:
    order = cell_order(sums, design)
    bins = _bins(sums, design, options.input, order)
    usual = np.array([np.bincount(gene).argmax() for gene in bins])
    # The mean over a group's samples of each one's distribution function gives each cell this weight.
    of_sample = np.where(design.is_test, 1 / design.is_test.sum(), -1 / (~design.is_test).sum()) / design.cells
    weights = of_sample[design.cell_sample[order]].astype(np.float32)
    observed = ecdf_gaps(bins, usual, weights[:, None].copy(), _BINS)[:, 0].astype(float)

    detected = sums.detected.sum(axis=1)
    (hits, draws), done = np.zeros((2, len(bins))), 0
    going = detected >= _MIN_CELLS
    for stage, limit in _STAGES:
        sizes = [min(_TOGETHER, stage - start) for start in range(done, stage, _TOGETHER)]
        if going.any():
            hits[going] += _hits(bins[going], usual[going], observed[going], weights, sizes, rng)
        draws[going], done = stage, stage
        going &= (hits + 1) / (draws + 1) <= limit

    means = map_expression(lambda cpm: group_totals(cpm, design), sums, design, "cpm") / group_sizes(design)
    log_p = np.where(draws > 0, np.log((hits + 1) / (draws + 1)), np.nan)
    effect, extra = log2_ratio(means, detected), {"draws": draws}
    return Fit(effect, np.nan * hits, observed, np.nan, log_p, "low_expression", extra=extra)


def _bins(sums: Sums, design: Design, name: str, order: np.ndarray) -> np.ndarray:
    """Genes x ordered cells: where each residual of the regression on the covariates lies in its gene's range."""
    strata, nuisance = cell_regression(design)
    rows = order if design.has_cell_covariates else design.cell_sample[order]
    strata, n_cells = strata[rows], np.bincount(strata[rows])
    basis = np.linalg.qr(centre_within(nuisance[rows], strata))[0]

    def place(values: Values) -> np.ndarray:
        left = dense(values).take(order, axis=1)
        left -= (total_by(left, strata, len(n_cells)) / n_cells).take(strata, axis=1)
        if basis.size:
            left -= left @ basis @ basis.T
        left -= left.min(axis=1, keepdims=True)
        left *= _BINS / np.maximum(left.max(axis=1, keepdims=True), 1e-9)
        return np.minimum(left + 1e-9, _BINS - 1).astype(np.uint8).T

    return np.ascontiguousarray(map_expression(place, sums, design, name).T)


def _hits(
    bins: np.ndarray,
    usual: np.ndarray,
    observed: np.ndarray,
    weights: np.ndarray,
    sizes: list[int],
    rng: np.random.Generator,
) -> np.ndarray:
    """Each batch of permutations has its own stream, and serves all genes."""

    def count(batch: tuple[int, np.random.Generator]) -> np.ndarray:
        size, stream = batch
        shuffled = stream.permuted(np.tile(weights, (size, 1)), axis=1).T.copy()
        return (ecdf_gaps(bins, usual, shuffled, _BINS) >= observed[:, None] - _TIE).sum(axis=1)

    return np.sum(in_parallel(count, list(zip(sizes, rng.spawn(len(sizes)), strict=True))), axis=0)
