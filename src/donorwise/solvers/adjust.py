"""Adjusting for multiple tests."""

import numpy as np


def adjust(pvalues: np.ndarray, rule: str) -> np.ndarray:
    """`pvalues` has an entry for every gene, tested or not."""
    if rule == "bonferroni":  # as in Seurat, whose filters look at the groups
        return np.minimum(pvalues * len(pvalues), 1)
    return _posterior_fdr(pvalues) if rule == "posterior" else benjamini_hochberg(pvalues)


def _posterior_fdr(null_chances: np.ndarray) -> np.ndarray:
    """The expected share of unchanged genes among those at least as sure."""
    ordered = np.sort(null_chances)
    n_called = np.searchsorted(ordered, null_chances, "right")
    return np.cumsum(ordered)[n_called - 1] / n_called


def benjamini_hochberg(pvalues: np.ndarray) -> np.ndarray:
    """Adjusted p-values. A NaN is no test: it stays NaN, and does not count.

    Importing statsmodels or scipy.stats for this would add half a second to every command.
    """
    n_tests = int((~np.isnan(pvalues)).sum())
    descending = np.argsort(pvalues)[:n_tests][::-1]
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[descending] = np.minimum.accumulate(pvalues[descending] * n_tests / np.arange(n_tests, 0, -1))
    return adjusted
