"""A plain answer to whether a method's p-values can be trusted on these data."""

import pandas as pd

CALIBRATED, MISCALIBRATED = "calibrated", "miscalibrated"
TOO_FEW, TOO_FEW_DRAWS, NOT_TESTED = "too few donors to assess", "too few permutations to assess", "not tested"
NULLS = ("donors", "false_pairs", "cells")
MIN_SPLITS = 10
# A share of small null p-values fails if it is past this limit, and two standard errors above its nominal level.
LIMITS = {"below_0.05": (0.05, 0.07), "below_0.001": (0.001, 0.005)}


def verdict(draws: pd.DataFrame, no_verdict: str | None = None) -> dict[str, object]:
    """Judged on the nulls that move whole samples: a method that takes cells for replicates passes the cell null."""
    by_null = {null: draws[draws["null"] == null] for null in NULLS}
    fails = any(
        own[share].mean() > max(limit, nominal + 2 * (own[share].sem() if len(own) > 1 else 0))
        for own in (by_null["donors"], by_null["false_pairs"])
        for share, (nominal, limit) in LIMITS.items()
    )
    means = {
        f"{null}_{score}": own[score].mean()
        for null, own in by_null.items()
        for score in [*LIMITS, "false_discoveries"]
    }
    return {"verdict": no_verdict or (MISCALIBRATED if fails else CALIBRATED), "splits": len(by_null["donors"])} | means
