"""Empirical Bayes moderation of gene-wise variances, as limma defines it."""

import numpy as np
from scipy import special

from donorwise.solvers.spline import spline_matrix


def moderate(variance: np.ndarray, df: np.ndarray, level: np.ndarray | None = None) -> tuple[np.ndarray, float]:
    """Posterior variances and the prior's df, by moments of the logs. The prior follows a spline in any `level`."""
    level = np.zeros(len(df)) if level is None else level
    informed = df > 0
    if informed.sum() < 2:
        return variance, 0.0
    half, own = df[informed] / 2, variance[informed]
    logs = np.log(np.maximum(own, 1e-5 * (np.median(own) or 1))) - special.digamma(half) + np.log(half)
    n_knots = 1 + sum(len(logs) >= enough for enough in (3, 6, 30))
    knots = np.unique(np.quantile(level[informed], np.linspace(0, 1, n_knots)))
    basis = spline_matrix(knots, level).T if len(knots) > 1 else np.ones((len(level), 1))
    trend = basis @ np.linalg.lstsq(basis[informed], logs)[0]
    excess = ((logs - trend[informed]) ** 2).sum() / (len(logs) - len(knots)) - special.polygamma(1, half).mean()
    if excess <= 0:
        return np.exp(trend) if len(knots) > 1 else np.full(len(df), own.mean()), np.inf
    prior_half = _inverse_trigamma(excess)
    prior = np.exp(trend + special.digamma(prior_half) - np.log(prior_half))
    return (df * variance + 2 * prior_half * prior) / (df + 2 * prior_half), 2 * prior_half


def _inverse_trigamma(value: float) -> float:
    """Newton's method on 1 / trigamma, which is nearly straight."""
    x = 0.5 + 1 / value
    for _ in range(20):
        at = special.polygamma(1, x)
        x += at * (1 - at / value) / special.polygamma(2, x)
    return float(x)
