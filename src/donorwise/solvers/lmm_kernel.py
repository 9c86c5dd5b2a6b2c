"""The compiled core of `lmm`.

Nested terms form a tree. A node with total weight W and variance ratio r reaches its parent as one row, its
weighted mean, with weight W / (1 + r W); the scatter around the parent's mean adds to the cross-products. So a
likelihood costs time in proportion to the nodes. Crossed terms are penalised columns before the fixed ones.

The search runs over u = log(1 + r w) >= 0, with w the term's mean weight: the deviance is convex in u for a
balanced design, and r = 0 is an ordinary point.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

_kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
# These allocate nothing, and counting references to their arrays would cost more than their arithmetic.
_helper = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]

_STEP = 1e-3  # of the finite differences
_MAX_U = 40.0
_PROBES = (0.0, 0.5, 1.5, 3.0, 6.0)

ML, REML, KNOWN_SCALE = range(3)
NO_DF, EXPECTED_DF, OBSERVED_DF = range(3)


class Layout(NamedTuple):
    columns: np.ndarray  # rows x (crossed indicators, fixed columns)
    leaf: np.ndarray  # each row's node
    parent: np.ndarray  # children come first; the outermost nodes point one past the end
    node_term: np.ndarray
    column_term: np.ndarray
    n_leaves: int
    ridge: np.ndarray  # each column's prior precision


class _Work(NamedTuple):
    """One thread's scratch space. The response is the last column of `mean`, `base` and `cross`."""

    weight: np.ndarray
    shrunk: np.ndarray
    mean: np.ndarray
    base: np.ndarray  # the scatter inside the leaves, which no variance ratio changes
    cross: np.ndarray
    pivot: np.ndarray  # inverse pivots
    row: np.ndarray
    scale: np.ndarray
    ratio: np.ndarray
    gradient: np.ndarray
    hessian: np.ndarray
    step: np.ndarray
    trial: np.ndarray
    tilt: np.ndarray


# How much `_evaluate` returns of: log RSS; log|V|; log|X'V^-1 X|; the last coefficient's log variance;
# the RSS plus the tilt; and the sum of the log ratios.
_Blend = tuple[float, float, float, float, float, float]


@_helper
def _add_outer(cross: np.ndarray, weight: float, row: np.ndarray) -> None:
    for j in range(len(row)):
        if row[j] != 0:
            scaled = weight * row[j]
            for k in range(j + 1):
                cross[j, k] += scaled * row[k]


@_helper
def _load(layout: Layout, work: _Work, response: np.ndarray, weights: np.ndarray, within: float) -> None:
    """Collapse the rows into the leaves."""
    last = len(work.row) - 1
    work.weight.fill(0)
    work.mean.fill(0)
    work.base.fill(0)
    work.scale.fill(0)
    for i, leaf in enumerate(layout.leaf):
        work.weight[leaf] += weights[i]
    for i, leaf in enumerate(layout.leaf):
        if weights[i] == 0:
            continue
        share = weights[i] / work.weight[leaf]
        for j in range(last):
            work.mean[leaf, j] += share * layout.columns[i, j]
        work.mean[leaf, last] += share * response[i]
    if len(layout.leaf) > layout.n_leaves:
        for i, leaf in enumerate(layout.leaf):
            if weights[i] == 0:
                continue
            for j in range(last):
                work.row[j] = layout.columns[i, j] - work.mean[leaf, j]
            work.row[last] = response[i] - work.mean[leaf, last]
            _add_outer(work.base, weights[i], work.row)
    for j in range(last):
        work.base[j, j] += layout.ridge[j]
    work.base[last, last] += within
    total = 0.0
    for weight in weights:
        total += weight
    for term in layout.node_term:
        work.scale[term] += 1 / total
    for term in layout.column_term:
        work.scale[term] += 1 / total


@_helper
def _evaluate(layout: Layout, work: _Work, u: np.ndarray, blend: _Blend) -> float:
    """Eliminate all effects at the ratios `u`, leaving the factors in `work`."""
    weight, shrunk, mean, cross, row = work.weight, work.shrunk, work.mean, work.cross, work.row
    size, root = len(row), len(layout.parent)
    for term in range(len(u)):
        work.ratio[term] = (math.exp(u[term]) - 1) * work.scale[term]
    for j in range(size):
        for k in range(j + 1):
            cross[j, k] = work.base[j, k]
    for node in range(layout.n_leaves, root):
        weight[node] = 0
        for j in range(size):
            mean[node, j] = 0

    log_det, det = 0.0, 1.0
    for node, parent in enumerate(layout.parent):
        if node >= layout.n_leaves and weight[node] > 0:
            inverse = 1 / weight[node]
            for j in range(size):
                mean[node, j] *= inverse
        inflation = 1 + work.ratio[layout.node_term[node]] * weight[node]
        shrunk[node] = weight[node] / inflation
        det *= inflation
        if det > 1e200:
            log_det, det = log_det + math.log(det), 1.0
        if parent < root:
            weight[parent] += shrunk[node]
            for j in range(size):
                mean[parent, j] += shrunk[node] * mean[node, j]
    for node, parent in enumerate(layout.parent):
        for j in range(size):
            row[j] = mean[node, j] - mean[parent, j]
        _add_outer(cross, shrunk[node], row)

    log_det_fixed = 0.0
    for j in range(size - 1):
        if j < len(layout.column_term):
            ratio = work.ratio[layout.column_term[j]]
            work.pivot[j] = ratio / (1 + ratio * cross[j, j])
            log_det += math.log1p(ratio * cross[j, j])
        else:
            work.pivot[j] = 1 / cross[j, j]
            log_det_fixed += math.log(cross[j, j]) if blend[2] else 0.0
        for k in range(j + 1, size):
            multiple = cross[k, j] * work.pivot[j]
            if multiple != 0:
                for m in range(j + 1, k + 1):
                    cross[k, m] -= multiple * cross[m, j]
    value = blend[1] * (log_det + math.log(det)) + blend[2] * log_det_fixed
    value += blend[0] * math.log(cross[size - 1, size - 1]) if blend[0] else 0.0
    if blend[4]:
        value += cross[size - 1, size - 1]
        for term, ratio in enumerate(work.ratio):
            value += work.tilt[term] * ratio + (blend[5] * math.log(ratio) if blend[5] else 0.0)
    return value + (blend[3] * math.log(work.pivot[size - 2]) if blend[3] else 0.0)


@_helper
def _differentiate(layout: Layout, work: _Work, u: np.ndarray, blend: _Blend, value: float) -> None:
    """Gradient and lower Hessian of `_evaluate`, which is `value` at `u`."""
    delta = _STEP
    for at in u:
        delta = min(delta, at / 8) if blend[5] else delta  # a prior has a pole at 0
    for k in range(len(u)):
        at_k = u[k]
        u[k] = at_k - delta
        below = _evaluate(layout, work, u, blend)
        u[k] = at_k + delta
        work.trial[k] = above = _evaluate(layout, work, u, blend)
        work.gradient[k] = (above - below) / (2 * delta)
        work.hessian[k, k] = (above - 2 * value + below) / delta**2
        for m in range(k):
            at_m = u[m]
            u[m] = at_m + delta
            work.hessian[k, m] = (_evaluate(layout, work, u, blend) - above - work.trial[m] + value) / delta**2
            u[m] = at_m
        u[k] = at_k


@_helper
def _solve(matrix: np.ndarray, vector: np.ndarray, floor: float) -> None:
    """Overwrite `vector` with the solution, from the lower triangle, making each pivot at least `floor`."""
    size = len(vector)
    for j in range(size):
        matrix[j, j] = max(abs(matrix[j, j]), floor)
        for k in range(j + 1, size):
            multiple = matrix[k, j] / matrix[j, j]
            vector[k] -= multiple * vector[j]
            for m in range(j + 1, k + 1):
                matrix[k, m] -= multiple * matrix[m, j]
    for j in range(size - 1, -1, -1):
        for k in range(j + 1, size):
            vector[j] -= matrix[k, j] * vector[k]
        vector[j] /= matrix[j, j]


@_helper
def _descend(layout: Layout, work: _Work, u: np.ndarray, blend: _Blend, value: float) -> float:
    """Projected Newton steps from `u`, in place; returns the deviance reached."""
    for _ in range(100):
        _differentiate(layout, work, u, blend, value)
        for k in range(len(u)):
            work.step[k] = -work.gradient[k]
            if u[k] < 1e-7 and work.gradient[k] > 0:  # held at the boundary
                work.step[k], work.hessian[k, k] = 0.0, 1e30
        _solve(work.hessian, work.step, 1e-4)
        longest = 0.0
        for step in work.step:
            longest = max(longest, abs(step))
        length, reached = min(1.0, 2 / longest), math.inf
        while length * longest > 1e-7:
            for k in range(len(u)):
                work.trial[k] = min(max(u[k] + length * work.step[k], 0.0), _MAX_U)
            reached = _evaluate(layout, work, work.trial, blend)
            if reached < value:
                break
            length /= 4
        if not reached < value:
            break
        for k in range(len(u)):
            u[k] = work.trial[k]
        value = reached
        if longest < 1e-4:  # the next step would be its square
            break
    return value


@_helper
def _minimise(layout: Layout, work: _Work, u: np.ndarray, blend: _Blend, probing: bool) -> None:
    """Descend, then probe along each axis: with uneven samples the deviance can have two valleys."""
    value = _evaluate(layout, work, u, blend)
    for _ in range(4):
        value = _descend(layout, work, u, blend, value)
        best_term, best_u = -1, 0.0
        for term in range(len(u) * probing):
            at = u[term]
            for probe in _PROBES:
                u[term] = probe
                probed = _evaluate(layout, work, u, blend)
                if probed < value - 1e-6:
                    value, best_term, best_u = probed, term, probe
            u[term] = at
        if best_term < 0:
            return
        u[best_term] = best_u


@_helper
def _expected_df(layout: Layout, work: _Work, u: np.ndarray, residual_df: float) -> float:
    """Satterthwaite's, from the expected REML information, which still counts a variance estimated at 0 as uncertain.

    The covariance is linear in the ratios, so that information is the curvature of the log determinants.
    """
    log_variance, log_dets = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0), (0.0, 1.0, 1.0, 0.0, 0.0, 0.0)
    _differentiate(layout, work, u, log_variance, _evaluate(layout, work, u, log_variance))
    for k in range(len(u)):
        work.step[k] = work.gradient[k]
    _differentiate(layout, work, u, log_dets, _evaluate(layout, work, u, log_dets))
    for k in range(len(u)):  # with the residual variance profiled out
        work.trial[k] = work.step[k] = work.step[k] - work.gradient[k] / residual_df
        for m in range(k + 1):
            work.hessian[k, m] = -work.hessian[k, m] - work.gradient[k] * work.gradient[m] / residual_df
        work.hessian[k, k] += work.gradient[k]
    return _df(work, residual_df)


@_helper
def _observed_df(layout: Layout, work: _Work, u: np.ndarray, residual_df: float) -> float:
    """Satterthwaite's as lmerTest has them, which take a variance estimated at 0 for known."""
    log_variance, deviance = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0), (residual_df, 1.0, 1.0, 0.0, 0.0, 0.0)
    _differentiate(layout, work, u, log_variance, _evaluate(layout, work, u, log_variance))
    for k in range(len(u)):
        work.step[k] = work.gradient[k]
    _differentiate(layout, work, u, deviance, _evaluate(layout, work, u, deviance))
    for k in range(len(u)):
        work.trial[k] = work.step[k]
        if u[k] < 1e-7:
            work.hessian[k, k] = 1e30
    return _df(work, residual_df)


@_helper
def _df(work: _Work, residual_df: float) -> float:
    """From the log variance's gradient, in `step` and `trial`, and the information in `hessian`."""
    _solve(work.hessian, work.step, 1e-4)
    spread = 1 / residual_df
    for k in range(len(work.step)):
        spread += work.trial[k] * work.step[k]
    return max(1 / spread, 1.0)


@_helper
def _predict(layout: Layout, work: _Work, fitted: np.ndarray) -> None:
    """Back-substitute the coefficients into `work.row`, then each node's random effect from the outside in."""
    last, coefficient, effect = len(work.row) - 1, work.row, work.shrunk
    for j in range(last - 1, -1, -1):
        coefficient[j] = work.cross[last, j]
        for k in range(j + 1, last):
            coefficient[j] -= work.cross[k, j] * coefficient[k]
        coefficient[j] *= work.pivot[j]
    for node in range(len(layout.parent) - 1, -1, -1):
        inherited = effect[layout.parent[node]]
        residual = work.mean[node, last] - inherited
        for j in range(last):
            residual -= work.mean[node, j] * coefficient[j]
        effect[node] = inherited + work.ratio[layout.node_term[node]] * work.shrunk[node] * residual
    for i, leaf in enumerate(layout.leaf):
        fitted[i] = effect[leaf]
        for j in range(last):
            fitted[i] += layout.columns[i, j] * coefficient[j]


@_helper
def _uncertainty(layout: Layout, work: _Work, variances: np.ndarray) -> None:
    """The variance of each row's random part, given the data and the fixed effects. It uses up `work`."""
    crossed, of_node = len(layout.column_term), work.shrunk
    for node in range(len(layout.parent) - 1, -1, -1):
        parent, ratio = layout.parent[node], work.ratio[layout.node_term[node]]
        kept = 1 / (1 + ratio * work.weight[node])
        of_node[node] = kept * (ratio + kept * of_node[parent])
        for j in range(crossed):  # how much of a crossed effect the nested ones would take up
            work.mean[node, j] += kept * (work.mean[parent, j] - work.mean[node, j])
    for i, leaf in enumerate(layout.leaf):
        variances[i] = of_node[leaf]
        for j in range(crossed):
            work.row[j] = layout.columns[i, j] - work.mean[leaf, j]
            for k in range(j):
                work.row[j] -= work.cross[j, k] * work.pivot[k] * work.row[k]
            variances[i] += work.pivot[j] * work.row[j] ** 2


@_kernel
def fit_genes(
    layout: Layout,
    optimise: bool,
    probing: bool,
    criterion: int,
    df_rule: int,
    prior: float,
    response: np.ndarray,
    weights: np.ndarray,
    within: np.ndarray,
    n_obs: np.ndarray,
    tilt: np.ndarray,
    coefficients: np.ndarray,
    unscaled: np.ndarray,
    rss: np.ndarray,
    residual_df: np.ndarray,
    log_det: np.ndarray,
    df: np.ndarray,
    fitted: np.ndarray,
    uncertainty: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """Fill the arrays from `coefficients` on; `ratios` also holds the starting values."""
    nodes, size, terms = len(layout.parent) + 1, layout.columns.shape[1] + 1, ratios.shape[1]
    work = _Work(
        np.zeros(nodes), np.zeros(nodes), np.zeros((nodes, size)), np.zeros((size, size)),
        np.zeros((size, size)), np.zeros(size), np.zeros(size), np.zeros(terms), np.zeros(terms),
        np.zeros(terms), np.zeros((terms, terms)), np.zeros(terms), np.zeros(terms), np.zeros(terms),
    )  # fmt: skip
    u, reml = np.zeros(terms), 1.0 * (criterion == REML)
    for gene in range(len(response)):
        _load(layout, work, response[gene], weights[gene], within[gene])
        residual_df[gene] = n_obs[gene] - coefficients.shape[1]
        for k in range(terms):
            u[k], work.tilt[k] = math.log1p(ratios[gene, k] / work.scale[k]), tilt[gene, k]
            u[k] = u[k] or 0.5 * (prior > 0)
        if optimise and criterion == KNOWN_SCALE:
            _minimise(layout, work, u, (0.0, 1.0, 0.0, 0.0, 1.0, -prior), probing)
        elif optimise:
            _minimise(layout, work, u, (residual_df[gene] if reml else n_obs[gene], 1.0, reml, 0.0, 0.0, 0.0), probing)
        if df_rule == EXPECTED_DF:
            df[gene] = _expected_df(layout, work, u, residual_df[gene])
        elif df_rule == OBSERVED_DF:
            df[gene] = _observed_df(layout, work, u, residual_df[gene])
        log_det[gene] = _evaluate(layout, work, u, (0.0, 1.0, reml, 0.0, 0.0, 0.0))
        _predict(layout, work, fitted[gene])
        rss[gene], unscaled[gene] = work.cross[-1, -1], work.pivot[max(size - 2, 0)]
        for j in range(coefficients.shape[1]):
            coefficients[gene, j] = work.row[len(layout.column_term) + j]
        for k in range(terms):
            ratios[gene, k] = work.ratio[k]
        if criterion == KNOWN_SCALE:
            _uncertainty(layout, work, uncertainty[gene])
