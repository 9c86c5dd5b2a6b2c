"""What both enrichment tests share: the sets among a cell type's tested genes, and folding those that repeat others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from donorwise.enrichment.collections import Collections

SIGNIFICANT = 0.05
_SAME = 0.5  # shared genes, over the geometric mean of the two sets' numbers


class Tested(NamedTuple):
    """One collection in one cell type. A symbol counts once, in any letter case."""

    cell_type: str
    collection: str
    genes: pd.DataFrame  # the tested rows whose symbol is in any set, with its `column`; indexed as in the sums
    terms: pd.DataFrame  # `term` and `name` of the sets of a valid size
    members: sparse.csr_array  # sets x columns

    @property
    def is_signed(self) -> bool:
        """In an any-difference test, each gene's sign is that of another pair of levels."""
        return "contrast" not in self.genes


def each_tested(table: pd.DataFrame, collections: Collections, min_size: int, max_size: int) -> Iterator[Tested]:
    for collection, sets in collections.items():
        column, symbols = pd.factorize(np.array([gene for _, genes in sets.values() for gene in genes], dtype=object))
        ends = np.cumsum([0, *(len(genes) for _, genes in sets.values())])
        members = sparse.csr_array((np.ones(len(column)), column, ends), shape=(len(sets), len(symbols)))
        terms = pd.DataFrame({"term": list(sets), "name": [name for name, _ in sets.values()]})
        for cell_type, rows in table.groupby("cell_type", sort=False):
            genes = rows.reset_index(drop=True).query("status == 'ok'")
            place = pd.Index(symbols).get_indexer(genes["symbol"].str.upper())
            present, column = np.unique(place[place >= 0], return_inverse=True)
            own = members[:, present]
            valid = np.flatnonzero((min_size <= np.diff(own.indptr)) & (np.diff(own.indptr) <= max_size))
            if len(valid):
                yield Tested(
                    str(cell_type), collection, genes[place >= 0].assign(column=column), terms.iloc[valid], own[valid]
                )


def folded_into(terms: pd.DataFrame) -> list[str]:
    """For sets from the surest down: the surer one that has much the same `genes` as a significant set, if any."""
    leaders: dict[str, set[str]] = {}
    found = []
    for term, genes, padj in terms[["term", "genes", "padj"]].to_numpy():
        own = set(genes.split(";"))
        covering = (name for name, held in leaders.items() if len(own & held) >= _SAME * (len(own) * len(held)) ** 0.5)
        found.append(next(covering, "") if padj < SIGNIFICANT else "")
        if padj < SIGNIFICANT and not found[-1]:
            leaders[term] = own
    return found
