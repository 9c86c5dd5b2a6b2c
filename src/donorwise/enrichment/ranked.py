"""Gene set enrichment analysis of all tested genes in order, by gseapy's port of fgsea."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import gseapy
import numpy as np
import pandas as pd
from scipy import special

from donorwise.enrichment.terms import Tested, folded_into
from donorwise.progress import progress
from donorwise.solvers.threads import n_threads
from donorwise.table.adjust import benjamini_hochberg

COLUMNS = [
    "cell_type",
    "direction",
    "collection",
    "term",
    "name",
    "set_size",
    "nes",
    "pvalue",
    "padj",
    "genes",
    "folded_into",
]
_LEAST_P = 1e-10
_SAMPLE_SIZE = 21  # of each level of the search for a small p-value


def ranked_enrichment(each: Iterable[Tested], seed: int) -> pd.DataFrame:
    """Genes are ordered by the normal score of their p-value, with the effect's sign. `genes` is the leading edge."""
    parts = [part for tested in progress(each, "Ranked enrichment") if len(part := _test(tested, seed))]
    return pd.concat(parts, ignore_index=True)[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)


def _test(tested: Tested, seed: int) -> pd.DataFrame:
    genes = tested.genes.sort_values("neg_log10_p", ascending=False).drop_duplicates("column").sort_values("column")
    score = -special.ndtri_exp(-np.log(10) * genes["neg_log10_p"] - np.log(2)) * np.sign(genes["log2fc"])
    names = "G" + genes["column"].astype(str).to_numpy(object)  # gseapy has its own ideas of a symbol's spelling
    members, size = tested.members, np.diff(tested.members.indptr)
    # Many GO terms have the same tested genes, and are tested once.
    same, distinct = pd.factorize(
        pd.Series(map(tuple, np.split(members.sorted_indices().indices, members.indptr[1:-1])))
    )
    sets = {str(number): list(names[list(own)]) for number, own in enumerate(distinct) if len(own) < len(names)}
    if not sets:
        return pd.DataFrame()
    sizes = {"min_size": 1, "max_size": len(names), "eps": _LEAST_P, "sample_size": _SAMPLE_SIZE}
    ranking = pd.Series(score.to_numpy(), names)
    with _quiet():
        found = gseapy.prerank(
            ranking, sets, method="multilevel", seed=seed % 2**31, threads=n_threads(), no_plot=True, **sizes
        ).res2d
    found = found.set_index("Term").reindex(same.astype(str)).set_axis(tested.terms.index)
    pvalues, symbols = found["NOM p-val"].to_numpy(float), dict(zip(names, genes["symbol"], strict=True))
    table = tested.terms.assign(
        cell_type=tested.cell_type,
        collection=tested.collection,
        direction=np.where(found["ES"].astype(float) > 0, "up", "down"),
        set_size=size,
        nes=found["NES"].astype(float),
        pvalue=pvalues,
        padj=benjamini_hochberg(pvalues),
        genes=[";".join(symbols[name] for name in edge.split(";") if name) for edge in found["Lead_genes"].fillna("")],
    )
    table = table.iloc[np.lexsort([-table["nes"].abs(), pvalues])]
    return table.assign(folded_into=folded_into(table))


@contextmanager
def _quiet() -> Iterator[None]:
    """gseapy's compiled part prints advice on settings that the user does not have."""
    with Path(os.devnull).open("w") as nowhere, os.fdopen(os.dup(2), "w") as terminal:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)
