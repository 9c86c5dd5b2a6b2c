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


class Layout(NamedTuple):
    columns: np.ndarray  # rows x (crossed indicators, fixed columns)
    leaf: np.ndarray  # each row's node
    parent: np.ndarray  # children come first; the outermost nodes point one past the end
    node_term: np.ndarray
    column_term: np.ndarray
    n_leaves: int
    n_obs: int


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


# How much of log RSS, log|V|, log|X'V^-1 X| and the last coefficient's log variance `_evaluate` returns.
_Blend = tuple[float, float, float, float]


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
        share = weights[i] / work.weight[leaf]
        for j in range(last):
            work.mean[leaf, j] += share * layout.columns[i, j]
        work.mean[leaf, last] += share * response[i]
    if len(layout.leaf) > layout.n_leaves:
        for i, leaf in enumerate(layout.leaf):
            for j in range(last):
                work.row[j] = layout.columns[i, j] - work.mean[leaf, j]
            work.row[last] = response[i] - work.mean[leaf, last]
            _add_outer(work.base, weights[i], work.row)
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
        if node >= layout.n_leaves:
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
    return value + (blend[3] * math.log(work.pivot[size - 2]) if blend[3] else 0.0)


@_helper
def _differentiate(layout: Layout, work: _Work, u: np.ndarray, blend: _Blend, value: float) -> None:
    """Gradient and lower Hessian of `_evaluate`, which is `value` at `u`."""
    for k in range(len(u)):
        at_k = u[k]
        u[k] = at_k - _STEP
        below = _evaluate(layout, work, u, blend)
        u[k] = at_k + _STEP
        work.trial[k] = above = _evaluate(layout, work, u, blend)
        work.gradient[k] = (above - below) / (2 * _STEP)
        work.hessian[k, k] = (above - 2 * value + below) / _STEP**2
        for m in range(k):
            at_m = u[m]
            u[m] = at_m + _STEP
            work.hessian[k, m] = (_evaluate(layout, work, u, blend) - above - work.trial[m] + value) / _STEP**2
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
def _minimise(layout: Layout, work: _Work, u: np.ndarray, blend: _Blend) -> None:
    """Descend, then probe along each axis: with uneven samples the deviance can have two valleys."""
    value = _evaluate(layout, work, u, blend)
    for _ in range(4):
        value = _descend(layout, work, u, blend, value)
        best_term, best_u = -1, 0.0
        for term in range(len(u)):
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
def _satterthwaite(layout: Layout, work: _Work, u: np.ndarray, residual_df: float) -> float:
    """From the expected REML information, which still counts a variance estimated at 0 as uncertain.

    The covariance is linear in the ratios, so that information is the curvature of the log determinants.
    """
    log_variance, log_dets = (0.0, 0.0, 0.0, 1.0), (0.0, 1.0, 1.0, 0.0)
    _differentiate(layout, work, u, log_variance, _evaluate(layout, work, u, log_variance))
    for k in range(len(u)):
        work.step[k] = work.gradient[k]
    _differentiate(layout, work, u, log_dets, _evaluate(layout, work, u, log_dets))
    for k in range(len(u)):  # with the residual variance profiled out
        work.trial[k] = work.step[k] = work.step[k] - work.gradient[k] / residual_df
        for m in range(k + 1):
            work.hessian[k, m] = -work.hessian[k, m] - work.gradient[k] * work.gradient[m] / residual_df
        work.hessian[k, k] += work.gradient[k]
    _solve(work.hessian, work.step, 1e-4)
    spread = 1 / residual_df
    for k in range(len(u)):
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


@_kernel
def fit_genes(
    layout: Layout,
    optimise: bool,
    reml: bool,
    satterthwaite: bool,
    response: np.ndarray,
    weights: np.ndarray,
    within: np.ndarray,
    coefficients: np.ndarray,
    variance: np.ndarray,
    scale: np.ndarray,
    df: np.ndarray,
    fitted: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """Fill the last six arrays; `ratios` also holds the starting values."""
    nodes, size, terms = len(layout.parent) + 1, layout.columns.shape[1] + 1, ratios.shape[1]
    work = _Work(
        np.zeros(nodes), np.zeros(nodes), np.zeros((nodes, size)), np.zeros((size, size)),
        np.zeros((size, size)), np.zeros(size), np.zeros(size), np.zeros(terms), np.zeros(terms),
        np.zeros(terms), np.zeros((terms, terms)), np.zeros(terms), np.zeros(terms),
    )  # fmt: skip
    u = np.zeros(terms)
    residual_df = float(layout.n_obs - coefficients.shape[1])
    deviance = (residual_df, 1.0, 1.0, 0.0) if reml else (float(layout.n_obs), 1.0, 0.0, 0.0)
    for gene in range(len(response)):
        _load(layout, work, response[gene], weights[gene], within[gene])
        for k in range(terms):
            u[k] = math.log1p(ratios[gene, k] / work.scale[k])
        if optimise:
            _minimise(layout, work, u, deviance)
        if satterthwaite:
            df[gene] = _satterthwaite(layout, work, u, residual_df)
        _evaluate(layout, work, u, deviance)
        _predict(layout, work, fitted[gene])
        scale[gene] = work.cross[-1, -1] / residual_df
        variance[gene] = scale[gene] * work.pivot[-2]
        for j in range(coefficients.shape[1]):
            coefficients[gene, j] = work.row[len(layout.column_term) + j]
        for k in range(terms):
            ratios[gene, k] = work.ratio[k]
