"""The compiled core of `negative_binomial`.

Each sample's own effect is eliminated, and each stratum's intercept absorbed by centring the columns within it. So a
Newton step costs time in proportion to the samples, however many donors are paired.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

_FAST = {"contract", "reassoc", "arcp"}
_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST)
# These allocate nothing, and counting references to their arrays would cost more than their arithmetic.
_helper = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST, _nrt=False)  # type: ignore[call-overload]

_TOLERANCE = 0.01  # on the deviance that one more step would gain; that gain is then added, not taken
_MAX_STEP = 2.0
_FLATTEST = 6.0  # in logs: far out in a skewed prior's straight tail, steps would have no bound
_HOPELESS = 10.0  # a fall in log likelihood from one variance to the next


class Layout(NamedTuple):
    columns: np.ndarray  # columns x samples; the tested one is last
    starts: np.ndarray  # stratum k is the samples from starts[k] up to starts[k + 1]
    offset: np.ndarray
    noise: np.ndarray  # each sample's multiple of the gene's variance
    floor: np.ndarray  # and what it adds to that, whatever the gene
    skew: float  # of the gene's part: 0 for a normal, 1 for the log of a gamma
    n_random: int  # the first columns' coefficients have the gene's variance; the others have precision `ridge`
    ridge: float


class _Work(NamedTuple):
    dispersion: np.ndarray
    size: np.ndarray  # its inverse
    variance: np.ndarray  # of each sample's own effect
    skew: np.ndarray
    spread: np.ndarray  # the inverse curvature of that effect's prior, where it now is
    mean: np.ndarray
    weight: np.ndarray
    score: np.ndarray
    centred: np.ndarray
    change: np.ndarray  # of the linear predictor
    own_change: np.ndarray  # of the samples' own effects
    penalty: np.ndarray
    gradient: np.ndarray
    cholesky: np.ndarray


@_helper
def _newton_step(
    layout: Layout, work: _Work, y: np.ndarray, state: np.ndarray, beta: np.ndarray
) -> tuple[float, float]:
    """Leave the step in `work`; return its gain in deviance and log |information|."""
    n_columns, weight, score, centred, factor = len(beta), work.weight, work.score, work.centred, work.cholesky
    gain, log_det, det = 0.0, 0.0, 1.0
    for k in range(len(layout.starts) - 1):
        first, last = layout.starts[k], layout.starts[k + 1]
        total, pull, count = 0.0, 0.0, 0.0
        for s in range(first, last):
            count += y[s]
        for s in range(first, last):
            # A stratum without counts has an intercept of minus infinity, and says nothing.
            mean = work.mean[s] = math.exp(state[0, s] + state[1, s]) if count > 0 else 0.0
            share = 1 / (1 + work.dispersion[s] * mean)
            information, slope = mean * (1 + work.dispersion[s] * y[s]) * share**2, (y[s] - mean) * share
            own = state[1, s]
            if work.skew[s]:  # the normal prior that has the same slope and curvature here
                flatness = math.exp(min(-work.skew[s] * own, _FLATTEST))
                own, work.spread[s] = (
                    math.expm1(work.skew[s] * own) * flatness / work.skew[s],
                    work.variance[s] * flatness,
                )
            inflation = 1 + information * work.spread[s]
            weight[s], score[s] = information / inflation, (slope + information * own) / inflation
            work.own_change[s] = (work.spread[s] * slope - own) / inflation
            gain += work.own_change[s] ** 2 * inflation / work.spread[s]
            total, pull, det = total + weight[s], pull + score[s], det * inflation
            if det > 1e100:
                log_det, det = log_det + math.log(det), 1.0
        total = total if count > 0 else 1.0
        gain += pull * pull / total
        det *= total
        if not 1e-100 < det < 1e100:
            log_det, det = log_det + math.log(det), 1.0
        for s in range(first, last):
            work.change[s] = pull / total
        for j in range(n_columns):
            centre = 0.0
            for s in range(first, last):
                centre += weight[s] * layout.columns[j, s]
            for s in range(first, last):
                centred[j, s] = layout.columns[j, s] - centre / total

    for j in range(n_columns):
        slope = -work.penalty[j] * beta[j]
        for s in range(len(y)):
            slope += centred[j, s] * score[s]
        for k in range(j + 1):
            value = work.penalty[j] if k == j else 0.0
            for s in range(len(y)):
                value += weight[s] * centred[j, s] * centred[k, s]
            for m in range(k):
                value -= factor[j, m] * factor[k, m]
            if k < j:
                factor[j, k] = value / factor[k, k]
                slope -= factor[j, k] * work.gradient[k]
            else:
                factor[j, j] = math.sqrt(max(value, work.penalty[j]))
        work.gradient[j] = slope / factor[j, j]
        gain += work.gradient[j] ** 2
        det *= factor[j, j] ** 2
        if not 1e-100 < det < 1e100:
            log_det, det = log_det + math.log(det), 1.0
    for j in range(n_columns - 1, -1, -1):
        for m in range(j + 1, n_columns):
            work.gradient[j] -= factor[m, j] * work.gradient[m]
        work.gradient[j] /= factor[j, j]
        for s in range(len(y)):
            work.change[s] += centred[j, s] * work.gradient[j]
    for s in range(len(y)):
        work.own_change[s] -= work.spread[s] * weight[s] * work.change[s]
    return gain, log_det + math.log(det)


@_helper
def _fit(layout: Layout, work: _Work, y: np.ndarray, state: np.ndarray, beta: np.ndarray) -> tuple[float, float]:
    """Fit the first `len(beta)` columns, in place. Returns the penalised likelihood and log |information|.

    `state` holds each sample's linear predictor and its own effect.
    """
    previous, damping, gain, log_det = math.inf, 1.0, 0.0, 0.0
    for _ in range(200):
        gain, log_det = _newton_step(layout, work, y, state, beta)
        if gain < _TOLERANCE:
            break
        damping = min(1.2 * damping, 1.0) if gain < previous else max(damping / 2, 0.1)  # steps can overshoot
        previous, longest = gain, 0.0
        for s in range(len(y)):
            longest = max(longest, abs(work.change[s] + work.own_change[s]))
        _advance(work, state, beta, damping * min(1.0, _MAX_STEP / longest))
    value = gain / 2 if gain < _TOLERANCE else math.nan
    for s in range(len(y)):
        value += y[s] * (state[0, s] + state[1, s]) - (y[s] + work.size[s]) * math.log(
            1 + work.mean[s] * work.dispersion[s]
        )
        skew = work.skew[s]
        if skew:
            value -= (math.expm1(skew * state[1, s]) / skew - state[1, s]) / (skew * work.variance[s])
            shape = 1 / (skew**2 * work.variance[s])
            log_det += math.log(work.variance[s] / work.spread[s])
            log_det += 2 * (_stirling_error(shape) - _stirling_error(shape + y[s] / skew**2))
        else:
            value -= state[1, s] ** 2 / (2 * work.variance[s])
    for j in range(len(beta)):
        value -= work.penalty[j] * beta[j] ** 2 / 2
    _advance(work, state, beta, 1.0)
    return value, log_det


@_helper
def _stirling_error(x: float) -> float:
    """What Laplace's method misses of log gamma(x)."""
    return math.lgamma(x) - (x - 0.5) * math.log(x) + x - 0.9189385332046727 if x < 20 else 1 / (12 * x)


@_helper
def _advance(work: _Work, state: np.ndarray, beta: np.ndarray, length: float) -> None:
    for s in range(len(work.change)):
        state[0, s] += length * work.change[s]
        state[1, s] += length * work.own_change[s]
    for j in range(len(beta)):
        beta[j] += length * work.gradient[j]


@_kernel
def profile_genes(
    layout: Layout,
    variances: np.ndarray,
    counts: np.ndarray,
    cell_dispersion: np.ndarray,
    likelihood: np.ndarray,
    ratio: np.ndarray,
    effect: np.ndarray,
    effect_variance: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """Fill four arrays of genes x `variances`, and the log means `fitted` at the last variance."""
    n_columns, n = layout.columns.shape
    work = _Work(
        np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n),
        np.zeros((n_columns, n)), np.zeros(n), np.zeros(n), np.zeros(n_columns), np.zeros(n_columns),
        np.zeros((n_columns, n_columns)),
    )  # fmt: skip
    full, null, full_beta, null_beta = np.zeros((2, n)), np.zeros((2, n)), np.zeros(n_columns), np.zeros(n_columns - 1)
    exposure = np.exp(layout.offset)
    for gene in range(len(counts)):
        y = counts[gene]
        for k in range(len(layout.starts) - 1):
            count, expected = 1e-3, 0.0
            for s in range(layout.starts[k], layout.starts[k + 1]):
                count, expected = count + y[s], expected + exposure[s]
            log_rate = math.log(count / expected)
            for s in range(layout.starts[k], layout.starts[k + 1]):
                full[0, s] = null[0, s] = layout.offset[s] + log_rate
                full[1, s] = null[1, s] = 0.0
                work.dispersion[s] = cell_dispersion[gene, s] + 1e-7
                work.size[s] = 1 / work.dispersion[s]
        full_beta.fill(0)
        null_beta.fill(0)
        for knot, variance in enumerate(variances):
            # With a skew, which grows with the variance, the likelihood can dip before its peak.
            if not layout.skew and knot >= 3 and likelihood[gene, knot - 2] < likelihood[gene, knot - 3] - _HOPELESS:
                # Far past the peak the curves are nearly straight, and matter only for how tiny a tiny p is.
                likelihood[gene, knot] = 2 * likelihood[gene, knot - 1] - likelihood[gene, knot - 2]
                growth = effect_variance[gene, knot - 1] / effect_variance[gene, knot - 2]
                effect[gene, knot], ratio[gene, knot] = effect[gene, knot - 1], ratio[gene, knot - 1] / growth
                effect_variance[gene, knot] = effect_variance[gene, knot - 1] * growth
                continue
            for s in range(n):
                work.spread[s] = work.variance[s] = variance * layout.noise[s] + layout.floor[s]
                work.skew[s] = layout.skew * (1 - layout.floor[s] / work.variance[s])
            for j in range(n_columns):
                work.penalty[j] = 1 / variance if j < layout.n_random else layout.ridge
            value, log_det = _fit(layout, work, y, full, full_beta)
            likelihood[gene, knot] = value - (log_det + layout.n_random * math.log(variance)) / 2
            effect[gene, knot] = full_beta[-1]
            effect_variance[gene, knot] = 1 / work.cholesky[-1, -1] ** 2
            ratio[gene, knot] = full_beta[-1] ** 2 / effect_variance[gene, knot]
            if ratio[gene, knot] > 1 or abs(full_beta[-1]) > 0.5:  # else Wald's statistic is as good, and saves a fit
                ratio[gene, knot] = 2 * (value - _fit(layout, work, y, null, null_beta)[0])
        for s in range(n):
            fitted[gene, s] = full[0, s]
