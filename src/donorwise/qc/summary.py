"""QC's outcome for each sample."""

from collections.abc import Sequence

import pandas as pd

from donorwise.read.labels import labels


def sample_summary(
    cells: pd.DataFrame, obs: pd.DataFrame, conditions: Sequence[str], batch: str | None, sample: str | None
) -> pd.DataFrame:
    """Cells kept, cells removed by each filter, and the kept cells' depth.

    A sample is a donor's cells in one batch and library or, without a `sample` column, level of the conditions.
    """
    roles = {sample: "sample"} if sample else dict.fromkeys(conditions, "condition")
    names = cells["donor"].replace("", "(no donor)")
    for name, role in (roles | ({batch: "batch"} if batch else {})).items():
        names = names + " / " + pd.Series(labels(obs, name, role).astype(object)).fillna("(blank)")
    cells = cells.assign(sample=names)
    outcome = pd.crosstab(cells["sample"], "removed_" + cells["removed"]).rename(columns={"removed_": "cells"})
    depth = (
        cells[cells["removed"] == ""]
        .groupby("sample")
        .agg(
            library_size=("library_size", "sum"),
            median_library_size=("library_size", "median"),
            median_genes=("detected_genes", "median"),
            median_mito_share=("mito_share", "median"),
        )
    )
    return outcome.join(depth).reset_index().rename_axis(columns=None)
