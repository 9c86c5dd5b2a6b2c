"""What a method returns."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Fit:
    """One entry for each gene. A gene whose `log_p` is NaN has no test, for the reason in `failure`."""

    log2fc: np.ndarray
    se: np.ndarray
    stat: np.ndarray
    df: np.ndarray | float
    log_p: np.ndarray  # natural log
    failure: np.ndarray | str = "not_converged"
    flags: dict[str, np.ndarray] = field(default_factory=dict)  # which genes got special handling
    extra: dict[str, np.ndarray] = field(default_factory=dict)
    pvalue: np.ndarray | None = None  # where it can be exactly 0, which `log_p` must not show
