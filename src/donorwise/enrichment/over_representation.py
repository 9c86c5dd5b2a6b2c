"""The hypergeometric test, for up and down genes apart."""

import numpy as np
import pandas as pd

from donorwise.enrichment.collections import Collections
from donorwise.enrichment.terms import Tested, each_tested, folded_into
from donorwise.solvers.adjust import benjamini_hochberg

COLUMNS = [
    *("cell_type", "direction", "collection", "term", "name", "overlap", "set_size", "called", "background"),
    *("fold_enrichment", "pvalue", "padj", "genes", "folded_into"),
]


def over_representation(table: pd.DataFrame, collections: Collections, min_size: int, max_size: int) -> pd.DataFrame:
    """One row for each set that holds a called gene, for each cell type and direction of a result table.

    As in clusterProfiler, the background is the tested genes that are in any set, and sizes count only those.
    """
    parts = [
        _test(tested, called).assign(cell_type=tested.cell_type, direction=direction, collection=tested.collection)
        for tested in each_tested(table, collections if table["is_de"].any() else {}, min_size, max_size)
        for direction, own in _directions(tested).items()
        if len(called := tested.genes[tested.genes["is_de"] & own])
    ]
    parts = [part for part in parts if len(part)]
    return pd.concat(parts, ignore_index=True)[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)


def _directions(tested: Tested) -> dict[str, pd.Series]:
    effect = tested.genes["log2fc"]
    return {"up": effect > 0, "down": effect < 0} if tested.is_signed else {"changed": effect.notna()}


def _test(tested: Tested, called: pd.DataFrame) -> pd.DataFrame:
    from scipy.stats import hypergeom  # slow to import

    called = called.drop_duplicates("column").sort_values("symbol")
    hits, symbols = tested.members[:, called["column"].to_numpy()].sorted_indices(), called["symbol"].to_numpy()
    overlap, size, background = np.diff(hits.indptr), np.diff(tested.members.indptr), tested.members.shape[1]
    cases, case = np.unique([overlap, size], axis=1, return_inverse=True)
    pvalues = hypergeom.sf(cases[0] - 1, background, cases[1], len(called))[case.ravel()]
    found = tested.terms.assign(
        overlap=overlap,
        set_size=size,
        called=len(called),
        background=background,
        fold_enrichment=overlap / size * background / len(called),
        pvalue=pvalues,
        padj=benjamini_hochberg(pvalues),
        genes=[";".join(symbols[own]) for own in np.split(hits.indices, hits.indptr[1:-1])],
    )
    found = found[overlap > 0].sort_values(["pvalue", "term"])
    return found.assign(folded_into=folded_into(found))
