"""Gene set enrichment analysis of all tested genes in order: gseapy's port of fgsea, checked across the donors."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gseapy.gse import fgsea_rs
from scipy import special

from donorwise.design.design import Design
from donorwise.enrichment.across_donors import donor_pvalues
from donorwise.enrichment.terms import Tested, folded_into
from donorwise.progress import progress
from donorwise.solvers.adjust import benjamini_hochberg
from donorwise.solvers.threads import n_threads, serial_blas
from donorwise.sums.sums import Sums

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
    "pvalue_genes",
    "pvalue_donors",
    "genes",
    "folded_into",
]
_PERMUTATIONS = 500  # that normalise the scores, and settle the large p-values
_LEAST_P = 1e-10
_SAMPLE_SIZE = 21  # of each level of the search for a small p-value


def ranked_enrichment(each: Sequence[Tested], cell_types: Iterable[tuple[Design, Sums]], seed: int) -> pd.DataFrame:
    """Genes are ordered by the normal score of their p-value, with the effect's sign. `genes` is the leading edge.

    A set must stand out both among random sets of genes and among the donors, so `pvalue` is the larger of the two.
    """
    parts = [
        _test(tested, sums, design, seed)
        for design, sums in progress(cell_types, "Ranked enrichment")
        for tested in each
        if tested.cell_type == design.cell_type
    ]
    parts = [part for part in parts if len(part)]
    return pd.concat(parts, ignore_index=True)[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)


def _test(tested: Tested, sums: Sums, design: Design, seed: int) -> pd.DataFrame:
    genes = tested.genes.assign(score=-special.ndtri_exp(-np.log(10) * tested.genes["neg_log10_p"] - np.log(2)))
    genes = genes.sort_values("score", ascending=False).drop_duplicates("column")
    genes = genes.assign(score=genes["score"] * (np.sign(genes["log2fc"]) if tested.is_signed else 1)).sort_values(
        ["score", "log2fc"], ascending=False
    )
    members, symbols = tested.members[:, genes["column"].to_numpy()].sorted_indices(), genes["symbol"].to_numpy()
    # Many GO terms have the same tested genes, and are tested once.
    same, distinct = pd.factorize(pd.Series(map(tuple, np.split(members.indices, members.indptr[1:-1]))))
    sets = {str(number): list(symbols[list(own)]) for number, own in enumerate(distinct) if len(own) < len(symbols)}
    if not sets:
        return pd.DataFrame()
    found = _scores(genes, sets, 1, seed)
    # Where the strongest genes all go one way, so do random sets, and one that goes the other has no null to stand in.
    if lopsided := {str(number): sets[str(number)] for number in found.index[found["pvalue_genes"].isna()]}:
        found.update(_scores(genes, lopsided, 0, seed))
    found = found.reindex(same)
    table = tested.terms.join(found.set_axis(tested.terms.index)).fillna({"genes": ""})
    with serial_blas():
        is_up, own = table["es"].to_numpy() > 0, sums.take(genes.index.to_numpy())
        table["pvalue_donors"] = donor_pvalues(members, is_up, own, design)
    table["pvalue"] = np.maximum(table["pvalue_genes"], table["pvalue_donors"])
    table = table.assign(
        cell_type=tested.cell_type,
        collection=tested.collection,
        direction=np.where(is_up, *(("up", "down") if tested.is_signed else ("changed", "unchanged"))),
        set_size=np.diff(members.indptr),
        padj=benjamini_hochberg(table["pvalue"].to_numpy()),
    )
    table = table.iloc[np.lexsort([-table["nes"].abs(), table["pvalue"]])]
    return table.assign(folded_into=folded_into(table))


def _scores(genes: pd.DataFrame, sets: dict[str, list[str]], power: float, seed: int) -> pd.DataFrame:
    """A gene weighs as much as its score to that `power`."""
    symbols = genes["symbol"].to_numpy()
    # `gseapy.prerank` wraps this call, and spends half as long again on tables of running scores.
    settings = (power, 1, len(symbols), _SAMPLE_SIZE, _PERMUTATIONS, _LEAST_P, n_threads(), seed % 2**31)
    with _quiet():
        results = fgsea_rs(list(symbols), list(genes["score"]), sets, *settings).summaries
    rows = {int(own.term): (own.es, own.nes, own.pval, ";".join(symbols[_leading_edge(own)])) for own in results}
    return pd.DataFrame.from_dict(rows, "index", columns=["es", "nes", "pvalue_genes", "genes"])


def _leading_edge(result: Any) -> np.ndarray:
    """The set's genes from its own end of the ranking up to the running score's peak."""
    hits, running = np.array(result.hits), np.array(result.run_es)
    return hits[hits <= running.argmax()] if result.es > 0 else hits[hits >= running.argmin()][::-1]


@contextmanager
def _quiet() -> Iterator[None]:
    """gseapy's compiled part prints advice on settings that the user does not have."""
    with Path(os.devnull).open("w") as nowhere, os.fdopen(os.dup(2), "w") as terminal:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)
