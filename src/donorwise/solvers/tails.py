"""Natural logs of p-values, which stay finite where the p-values underflow."""

import numpy as np
from scipy import special


def log_p_normal(z: np.ndarray) -> np.ndarray:
    """Two-sided."""
    return np.log(2) + special.log_ndtr(-np.abs(z))


def log_p_t(t: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Two-sided."""
    t, df = np.broadcast_arrays(np.abs(t), np.minimum(df, 1e12))
    p = 2 * special.stdtr(df, -t)
    far = p < 1e-300
    log_p = np.log(np.where(far, 1, p))
    # The incomplete beta function's series is all but geometric this far out.
    a, x = df[far] / 2, df[far] / (df[far] + t[far] ** 2)
    leading = a * np.log(x) + 0.5 * np.log1p(-x) - np.log(a) - special.betaln(a, 0.5)
    log_p[far] = leading - np.log1p(-x * (a + 0.5) / (a + 1))
    return log_p
