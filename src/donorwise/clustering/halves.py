"""Count splitting. Clusters differ in the counts that made them, so a test of them uses other counts.

Each molecule goes to one of two halves at random. For Poisson counts the halves are independent.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from donorwise.config.analysis import Comparison
from donorwise.errors import InputError, listing
from donorwise.notes import note
from donorwise.read.counts import Block, Counts, Span
from donorwise.read.labels import has_level, labels

_LOW_OVERLAP = 0.5


@dataclass(frozen=True)
class _Half(Counts):
    seed: int
    for_testing: bool

    def read(self, span: Span) -> Block:
        block = super().read(span)
        whole, rng = block.values.data, np.random.default_rng([self.seed, span.cells.start, span.genes.start])
        drawn = rng.binomial(whole.astype(np.int64), 0.5)
        block.values.data = whole - drawn.astype(float) if self.for_testing else drawn.astype(float)
        block.values.eliminate_zeros()
        return block


def half(counts: Counts, cells: pd.DataFrame, seed: int, *, for_testing: bool) -> tuple[Counts, pd.DataFrame]:
    """One half of the counts, and QC's table with its library sizes."""
    counts, total = (
        _Half(counts.stacked, counts.obs, counts.genes, counts.source, seed, for_testing),
        np.zeros(len(cells)),
    )
    for block in counts.blocks():
        total[block.cells] += block.values.sum(axis=1)
    library = total + np.maximum(cells["library_size"] - cells["counts"], 0) / 2  # with half of any unseen genes'
    emptied = (library == 0) & (cells["removed"] == "")
    if emptied.any():
        note(f"Left out: {emptied.sum():,} cells with no count in one half.")
    return counts, cells.assign(library_size=library, removed=cells["removed"].mask(emptied, "empty"))


def with_clusters(counts: Counts, clusters: pd.DataFrame) -> Counts:
    """The columns of the table of labels become cell columns."""
    columns = clusters.drop(columns="cell").set_axis(counts.obs.index)
    return replace(counts, obs=counts.obs.assign(**{name: columns[name].array for name in columns}))


def note_overlap(comparison: Comparison, whole: pd.DataFrame, halved: pd.DataFrame) -> None:
    """Say how far the compared clusters are those that the user saw."""
    note("The clusters are made again from half of each count, and tested on the other half.")
    if comparison.condition not in whole:
        return
    first, again = (labels(table, comparison.condition, "condition") for table in (whole, halved))
    for side in (side for side in ("test", "reference") if getattr(comparison, side)):
        seen = has_level(first, getattr(comparison, side), comparison.condition)
        if lost := sorted(set(first[seen]) - set(again.categories)):
            raise InputError(
                f"Half of the counts don't give the cluster {listing(lost)}, so it can't be tested on the other half. "
                "Compare coarser clusters, or set `clustering.split_counts: false`, which inflates significance."
            )
        used = np.asarray(again.isin(first[seen].unique()))
        overlap = (seen & used).sum() / (seen | used).sum()
        advice = " Half of the counts don't reproduce it: compare coarser clusters." * bool(overlap < _LOW_OVERLAP)
        note(f"{comparison.label(side)!r} overlaps the one from all counts by {overlap:.2f} (Jaccard).{advice}")
