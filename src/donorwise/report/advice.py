"""Which methods suit a design, from the nested benchmark's decision tree and docs/nested-benchmark.md."""

import pandas as pd

from donorwise.config.analysis import Comparison
from donorwise.methods.registry import METHODS

_PERMUTABLE = 20  # samples, from which a permutation test's smallest p-value can pass an adjustment


def advice(samples: pd.DataFrame, comparison: Comparison) -> list[tuple[str, str]]:
    """Methods, each with the reason, for the cell type with the most samples."""
    own = samples[samples["cell_type"] == samples["cell_type"].value_counts().idxmax()].drop_duplicates(
        ["donor", "level", "batch"]
    )
    units = own.drop_duplicates(["donor", "level"])
    has_batches = own["batch"].nunique() > 1 and own.groupby("batch")["donor"].nunique().max() > 1
    is_uneven = has_batches and (pd.crosstab(own["batch"], own["group"], normalize="index").max(axis=1) > 0.75).any()
    found = [
        (
            "donorwise",
            "The first choice: in our benchmarks it ranked genes best, and made few false calls.",
        )
    ]
    if has_batches and not is_uneven:  # where they are, dream has only the batches as replicates
        found += [("dream", "The nested benchmark's choice for donors in batches, which it treats as random.")]
    if has_batches:
        found += [("edger", "With batches it ranked genes better than deseq2 in our runs, and made fewer false calls.")]
    else:
        found += [("deseq2", "The nested benchmark's choice for a single data set, and the one that readers know.")]
    if has_batches and comparison.is_two_groups and len(units) >= _PERMUTABLE:
        found += [
            ("permutation", "It assumes the least, and there are donors enough for it. Its labels move within batches.")
        ]
    if is_uneven:
        found += [
            (
                "No method that ignores the batch",
                "The groups are uneven over the batches, so a batch's shift would pass for an effect.",
            )
        ]
    found += [
        ("poisson_glmm", "If the question is molecules per cell, not shares, and the groups were sequenced alike.")
    ]
    found += [
        (
            "Not " + ", ".join(name for name, method in METHODS.items() if not method.respects_donors),
            "They treat cells as replicates, and so call differences between donors.",
        )
    ]
    return found
