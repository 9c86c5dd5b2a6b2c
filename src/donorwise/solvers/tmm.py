"""Library sizes corrected by the trimmed mean of M-values, as edgeR defines it."""

import numpy as np

_RATIO_TRIM, _LEVEL_TRIM = 0.3, 0.05


def effective_library_sizes(counts: np.ndarray) -> np.ndarray:
    """`counts` is genes x samples, with a count in every sample."""
    counts = counts[counts.any(axis=1)]
    library = counts.sum(axis=0)
    upper = np.quantile(counts, 0.75, axis=0) / library
    typical = np.abs(upper - upper.mean()).argmin() if np.median(upper) > 0 else np.sqrt(counts).sum(axis=0).argmax()
    log_factors = np.array([_log_factor(sample, counts[:, typical]) for sample in counts.T])
    return library * np.exp(log_factors - log_factors.mean())


def _log_factor(sample: np.ndarray, typical: np.ndarray) -> float:
    sizes = np.array([[sample.sum()], [typical.sum()]])
    shared = np.stack([sample, typical])[:, (sample > 0) & (typical > 0)]
    ratio, level = np.log(shared[0] / shared[1] * sizes[1] / sizes[0]), shared[0] * shared[1]
    kept = _middle(ratio, _RATIO_TRIM) & _middle(level, _LEVEL_TRIM)
    precision = 1 / np.maximum((1 / shared - 1 / sizes).sum(axis=0), 1e-300)
    return float(np.average(ratio[kept], weights=precision[kept])) if kept.any() else 0.0


def _middle(values: np.ndarray, trim: float) -> np.ndarray:
    """Those whose rank, averaged over ties, is not in either tail."""
    ordered, cut = np.sort(values), int(len(values) * trim)
    if not len(values):
        return np.zeros(0, dtype=bool)
    edges = ordered[[cut, -1 - cut]]  # only a tie across an edge needs its rank
    rank = (np.searchsorted(ordered, edges) + np.searchsorted(ordered, edges, "right") - 1) / 2
    inside = edges[(cut <= rank) & (rank <= len(values) - 1 - cut)]
    return (edges[0] < values) & (values < edges[1]) | np.isin(values, inside)
