"""Smoothers, and the bandwidths that R chooses for them."""

import numpy as np
from scipy import optimize, special

_GRID = 1000


def smooth(x: np.ndarray, y: np.ndarray, points: np.ndarray, sd: float) -> np.ndarray:
    """The Nadaraya-Watson means of the columns of `y`, constant beyond the range of `x`."""
    grid = np.linspace(x.min(), x.max(), _GRID)
    means = special.softmax(-0.5 * ((grid[:, None] - x) / sd) ** 2, axis=1) @ y
    return np.column_stack([np.interp(points, grid, column) for column in means.T])


def density(x: np.ndarray) -> np.ndarray:
    """At each `x`, up to a factor, with Scott's bandwidth."""
    counts, edges = np.histogram(x, _GRID)
    grid, sd = (edges[1:] + edges[:-1]) / 2, 1.06 * _spread(x) * len(x) ** -0.2
    return np.interp(x, grid, np.exp(-0.5 * ((grid[:, None] - grid) / sd) ** 2) @ counts)


def sheather_jones(x: np.ndarray) -> float:
    """The solve-the-equation bandwidth; for a sample too small to have one, the normal rule's."""
    n, spread = len(x), _spread(x)
    counts, edges = np.histogram(x, _GRID)
    pairs, gaps = np.correlate(counts, counts, "full"), np.arange(1 - _GRID, _GRID) * (edges[1] - edges[0])

    def roughness(order: int, width: float) -> float:
        kernel = special.eval_hermitenorm(order, gaps / width) * np.exp(-0.5 * (gaps / width) ** 2)
        return abs(pairs @ kernel) / (max(n * (n - 1), 1) * width ** (order + 1) * np.sqrt(2 * np.pi))

    ratio = roughness(4, 1.24 * spread * n ** (-1 / 7)) / roughness(6, 1.23 * spread * n ** (-1 / 9))

    def excess(width: float) -> float:
        pilot = 1.357 * ratio ** (1 / 7) * width ** (5 / 7)
        return (2 * np.sqrt(np.pi) * n * roughness(4, pilot)) ** -0.2 - width

    normal = 1.06 * spread * n**-0.2
    bracket = (normal / 20, normal * 5)
    return optimize.brentq(excess, *bracket) if excess(bracket[0]) > 0 > excess(bracket[1]) else normal


def _spread(x: np.ndarray) -> float:
    sd = x.std(ddof=len(x) > 1)
    return float(min(sd, np.ptp(np.quantile(x, [0.25, 0.75])) / 1.349) or sd or 1)


def local_quadratic(x: np.ndarray, y: np.ndarray, span: float) -> np.ndarray:
    """R's loess, at each `x`: tricube-weighted parabolas through the nearest `span` of the points."""
    grid, fitted = np.unique(np.append(np.linspace(x.min(), x.max(), 40), np.quantile(x, np.linspace(0, 1, 20)))), []
    for point in grid:
        gap = x - point
        reach = np.quantile(np.abs(gap), span) + 1e-9
        near = np.abs(gap) < reach
        root = (1 - np.abs(gap[near] / reach) ** 3) ** 1.5
        fitted.append(np.linalg.lstsq(np.vander(gap[near], 3) * root[:, None], y[near] * root, rcond=1e-8)[0][-1])
    return np.interp(x, grid, fitted)
