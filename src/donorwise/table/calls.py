"""Calling genes differentially expressed."""

import numpy as np
import pandas as pd

from donorwise.config.analysis import Calls

# The GLIMES paper's two rules.
CONVENTIONAL = Calls(padj=0.05, log2fc=np.log2(1.5))
GLIMES = Calls(padj=0.05, log2fc=np.log2(1.5), log2_mean=-2.25, log2_mean_diff=-1)


def is_de(table: pd.DataFrame, calls: Calls) -> pd.Series:
    """Significant, changed by enough, and either abundant enough or far enough apart in raw means."""
    called = table["padj"] < calls.padj
    if calls.log2fc is not None:
        called &= table["log2fc"].abs() > calls.log2fc
    sizes = zip(log2_sizes(table), (calls.log2_mean, calls.log2_mean_diff), strict=True)
    large = [size > threshold for size, threshold in sizes if threshold is not None]
    return called & np.any(large, axis=0) if large else called


def log2_sizes(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Of the geometric mean of the groups' raw means, and of their difference."""
    test, reference = table["mean_test"], table["mean_reference"]
    with np.errstate(divide="ignore"):
        return np.log2(test * reference) / 2, np.log2(abs(test - reference))
