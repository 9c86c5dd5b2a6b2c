"""The hypergeometric test, for up and down genes apart."""

import numpy as np
import pandas as pd
from gseapy.stats import calc_pvalues

from donorwise.enrichment.collections import Collections
from donorwise.enrichment.gmt import GeneSets
from donorwise.table.adjust import benjamini_hochberg

COLUMNS = [
    *("cell_type", "direction", "collection", "term", "name", "overlap", "set_size", "called", "background"),
    *("fold_enrichment", "pvalue", "padj", "genes"),
]


def over_representation(table: pd.DataFrame, collections: Collections, min_size: int, max_size: int) -> pd.DataFrame:
    """One row for each set that holds a called gene, for each cell type and direction of a result table.

    As in clusterProfiler, the background is the tested genes that are in any set, and sizes count only those.
    """
    parts = []
    for cell_type, tested in table[table["status"] == "ok"].groupby("cell_type", sort=False):
        symbols = tested["symbol"].str.upper()
        spelling = dict(zip(symbols, tested["symbol"], strict=True))
        for collection, sets in collections.items() if tested["is_de"].any() else ():
            members = {term: spelling.keys() & genes for term, (_, genes) in sets.items()}
            background = set().union(*members.values())
            members = {term: genes for term, genes in members.items() if min_size <= len(genes) <= max_size}
            for direction, sign in (("up", 1), ("down", -1)):
                called = background.intersection(symbols[tested["is_de"] & (sign * tested["log2fc"] > 0)])
                if (found := _test(called, background, members, sets, spelling)) is not None:
                    parts.append(found.assign(cell_type=cell_type, direction=direction, collection=collection))
    return pd.concat(parts, ignore_index=True)[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)


def _test(
    called: set[str], background: set[str], members: dict[str, set[str]], sets: GeneSets, spelling: dict[str, str]
) -> pd.DataFrame | None:
    if not (result := list(calc_pvalues(called, members, background))):
        return None
    terms, pvalues, _, overlap, size, hits = result
    # gseapy returns only the sets with an overlap, but the others were tested too, with p = 1.
    padj = benjamini_hochberg(np.concatenate([pvalues, np.ones(len(members) - len(terms))]))[: len(terms)]
    return pd.DataFrame(
        {
            "term": terms,
            "name": [sets[term].name for term in terms],
            "overlap": overlap,
            "set_size": size,
            "called": len(called),
            "background": len(background),
            "fold_enrichment": np.divide(overlap, size) * len(background) / len(called),
            "pvalue": pvalues,
            "padj": padj,
            "genes": [";".join(sorted(spelling[gene] for gene in genes)) for genes in hits],
        }
    ).sort_values(["pvalue", "term"])
