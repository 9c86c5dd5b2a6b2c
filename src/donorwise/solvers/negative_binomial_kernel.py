"""The compiled core of `negative_binomial`.

Each stratum's intercept is absorbed: columns are centred on their weighted means within it. So a Newton step
costs time in proportion to the samples, however many donors are paired.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

_FAST = {"contract", "reassoc", "arcp"}
_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST)
# These allocate nothing, and counting references to their arrays would cost more than their arithmetic.
_helper = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST, _nrt=False)  # type: ignore[call-overload]

_TOLERANCE = 1e-3  # on the deviance that one more step would gain; that gain is then added, not taken
_MAX_STEP = 2.0


class Layout(NamedTuple):
    columns: np.ndarray  # columns x samples; the tested one is last
    starts: np.ndarray  # stratum k is the samples from starts[k] up to starts[k + 1]
    offset: np.ndarray
    noise: np.ndarray  # each sample's multiple of the gene's variance
    n_random: int  # the first columns' coefficients have the gene's variance; the others have precision `ridge`
    ridge: float


class _Work(NamedTuple):
    size: np.ndarray  # 1 / dispersion
    mean: np.ndarray
    weight: np.ndarray
    score: np.ndarray
    centred: np.ndarray
    change: np.ndarray
    penalty: np.ndarray
    gradient: np.ndarray
    cholesky: np.ndarray


@_helper
def _newton_step(layout: Layout, work: _Work, y: np.ndarray, eta: np.ndarray, beta: np.ndarray) -> tuple[float, float]:
    """Leave the step in `work.gradient` and `work.change`; return its gain in deviance and log |information|."""
    n_columns, weight, score, centred, factor = len(beta), work.weight, work.score, work.centred, work.cholesky
    for s in range(len(y)):
        mean = work.mean[s] = math.exp(eta[s])
        share = work.size[s] / (work.size[s] + mean)
        weight[s], score[s] = mean * share, (y[s] - mean) * share

    gain, log_det, det = 0.0, 0.0, 1.0
    for k in range(len(layout.starts) - 1):
        first, last = layout.starts[k], layout.starts[k + 1]
        total, pull, count = 0.0, 0.0, 0.0
        for s in range(first, last):
            total, pull, count = total + weight[s], pull + score[s], count + y[s]
        if count == 0:  # its intercept is minus infinity, and it says nothing
            for s in range(first, last):
                weight[s] = score[s] = work.mean[s] = 0.0
            total, pull = 1.0, 0.0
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
    return gain, log_det + math.log(det)


@_helper
def _fit(layout: Layout, work: _Work, y: np.ndarray, eta: np.ndarray, beta: np.ndarray) -> tuple[float, float]:
    """Fit the first `len(beta)` columns, in place. Returns the likelihood's kernel and log |information|."""
    previous, damping = math.inf, 1.0
    for _ in range(200):
        gain, log_det = _newton_step(layout, work, y, eta, beta)
        if gain < _TOLERANCE:
            break
        damping = damping if gain < previous else max(damping / 2, 0.1)  # scoring can overshoot and cycle
        previous, longest = gain, 0.0
        for change in work.change:
            longest = max(longest, abs(change))
        length = damping * min(1.0, _MAX_STEP / longest)
        for s in range(len(y)):
            eta[s] += length * work.change[s]
        for j in range(len(beta)):
            beta[j] += length * work.gradient[j]
    value = gain / 2 if gain < _TOLERANCE else math.nan
    for s in range(len(y)):
        value += y[s] * eta[s] - (y[s] + work.size[s]) * math.log(1 + work.mean[s] / work.size[s])
        eta[s] += work.change[s]
    for j in range(len(beta)):
        value -= work.penalty[j] * beta[j] ** 2 / 2
        beta[j] += work.gradient[j]
    return value, log_det


@_helper
def _log_rising(size: float, y: float) -> float:
    """log(gamma(size + y) / gamma(size) / size^y), by Stirling's series, at a fifth of the cost of lgamma."""
    product, shifted = 1.0, size
    while y > 0 and (shifted < 6 or y < 4):
        product, shifted, y = product * shifted / size, shifted + 1, y - 1
    if y == 0:
        return math.log(product) if product != 1 else 0.0
    top = shifted + y
    value = (top - 0.5) * math.log(top / shifted) - y + (1 / top - 1 / shifted) / 12
    value -= (1 / top**3 - 1 / shifted**3) / 360
    return value + (y * math.log(shifted / size) + math.log(product) if shifted != size else 0.0)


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
        np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n), np.zeros((n_columns, n)), np.zeros(n),
        np.zeros(n_columns), np.zeros(n_columns), np.zeros((n_columns, n_columns)),
    )  # fmt: skip
    full_eta, null_eta, full_beta, null_beta = np.zeros(n), np.zeros(n), np.zeros(n_columns), np.zeros(n_columns - 1)
    for gene in range(len(counts)):
        y = counts[gene]
        full_beta.fill(0)
        null_beta.fill(0)
        for k in range(len(layout.starts) - 1):
            count, exposure = 1e-3, 0.0
            for s in range(layout.starts[k], layout.starts[k + 1]):
                count, exposure = count + y[s], exposure + math.exp(layout.offset[s])
            for s in range(layout.starts[k], layout.starts[k + 1]):
                full_eta[s] = null_eta[s] = layout.offset[s] + math.log(count / exposure)
        for knot, variance in enumerate(variances):
            constant = 0.0
            for s in range(n):
                work.size[s] = 1 / (cell_dispersion[gene, s] + variance * layout.noise[s])
                constant += _log_rising(work.size[s], y[s])
            for j in range(n_columns):
                work.penalty[j] = 1 / variance if j < layout.n_random else layout.ridge
                constant -= math.log(variance) / 2 if j < layout.n_random else 0.0
            full, log_det = _fit(layout, work, y, full_eta, full_beta)
            likelihood[gene, knot] = full + constant - log_det / 2
            effect[gene, knot] = full_beta[-1]
            effect_variance[gene, knot] = 1 / work.cholesky[-1, -1] ** 2
            ratio[gene, knot] = full_beta[-1] ** 2 / effect_variance[gene, knot]
            if ratio[gene, knot] > 1 or abs(full_beta[-1]) > 0.5:  # else Wald's statistic is as good, and saves a fit
                ratio[gene, knot] = 2 * (full - _fit(layout, work, y, null_eta, null_beta)[0])
        for s in range(n):
            fitted[gene, s] = full_eta[s]
