"""Adjusting for multiple tests."""

import numpy as np


def benjamini_hochberg(pvalues: np.ndarray) -> np.ndarray:
    """Adjusted p-values. A NaN is no test: it stays NaN, and does not count.

    Importing statsmodels or scipy.stats for this would add half a second to every command.
    """
    n_tests = int((~np.isnan(pvalues)).sum())
    descending = np.argsort(pvalues)[:n_tests][::-1]
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[descending] = np.minimum.accumulate(pvalues[descending] * n_tests / np.arange(n_tests, 0, -1))
    return adjusted
