"""How well one set of p-values did. A gene with no test is never found."""

import numpy as np

from donorwise.solvers.adjust import benjamini_hochberg

FDR = 0.05


def null_scores(pvalues: np.ndarray) -> dict[str, float]:
    tested = pvalues[~np.isnan(pvalues)]
    return {
        "tested": len(tested),
        "below_0.05": (tested < 0.05).sum() / max(len(tested), 1),
        "below_0.001": (tested < 0.001).sum() / max(len(tested), 1),
        "false_discoveries": int((benjamini_hochberg(tested) < FDR).sum()),
    }


def spike_scores(pvalues: np.ndarray, planted: np.ndarray, judged: np.ndarray | None = None) -> dict[str, float]:
    """Scores for the `judged` planted genes (by default all) against the genes with no effect."""
    judged = planted if judged is None else judged
    called = benjamini_hochberg(pvalues) < FDR
    return {
        "power": called[judged].mean(),
        "fdr": (called & ~planted).sum() / max(called.sum(), 1),
        "average_precision": average_precision(pvalues[judged | ~planted], judged[judged | ~planted]),
    }


def average_precision(pvalues: np.ndarray, planted: np.ndarray) -> float:
    """The mean, over planted genes, of the precision among genes with a p-value as small as theirs."""
    # scikit-learn has this too, but takes a second to import.
    pvalues = np.nan_to_num(pvalues, nan=2)
    hits = np.sort(pvalues[planted])
    return float(np.mean(np.searchsorted(hits, hits, "right") / np.searchsorted(np.sort(pvalues), hits, "right")))
