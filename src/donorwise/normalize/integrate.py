"""Seurat 4's integration: each batch's expression is moved by the differences across the anchors near each cell."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import linkage

from donorwise.errors import InputError, listing
from donorwise.limits import require_at_most, require_memory
from donorwise.normalize.anchors import Anchors, find_anchors, nearest
from donorwise.normalize.features import N_COMPONENTS, N_GENES, log_normalized, principal_components, variable_genes
from donorwise.normalize.fitted import Integrated
from donorwise.notes import note
from donorwise.read.counts import Counts
from donorwise.read.labels import labels
from donorwise.solvers.threads import in_parallel

MAX_BATCHES = 60  # every pair is compared
MAX_CELLS = 300_000
_BYTES_PER_CELL = 6 * 4 * N_GENES
_K_WEIGHT = 100


def fit_integration(counts: Counts, kept: np.ndarray, library: np.ndarray, column: str) -> Integrated:
    """`kept` marks the cells to integrate over the levels of `column`; `library` has an entry for every cell."""
    batches = _batches(labels(counts.obs, column, "integrate_by"), kept, column)
    genes = _shared_genes([variable_genes(own) for own in counts.take_each(batches)])
    values = np.zeros((len(kept), len(genes)), dtype=np.float32)
    for cells, own in zip(batches, counts.take_each(batches, genes), strict=True):
        values[cells] = log_normalized(own, library[cells])
    correction = -values

    def between(pair: tuple[int, int]) -> Anchors:
        first, second = (batches[number] for number in pair)
        found = find_anchors(values[first], values[second])
        return Anchors(first[found.first], second[found.second], found.score)

    pairs = list(combinations(range(len(batches)), 2))
    found = in_parallel(between, pairs)
    first, second, score = (np.concatenate(part) for part in zip(*found, strict=True))
    anchors = Anchors(np.append(first, second), np.append(second, first), np.tile(score, 2))

    # The batches that share the most anchors merge first, and the smaller side is the one that moves.
    distance = [
        min(len(batches[i]), len(batches[j])) / (len(own.score) + 1e-3)
        for (i, j), own in zip(pairs, found, strict=True)
    ]
    for left, right in linkage(distance, "complete")[:, :2].astype(int):
        reference, query = sorted((batches[left], batches[right]), key=len, reverse=True)
        _move(values, reference, query, anchors)
        batches.append(np.append(reference, query))
    correction += values
    covered = np.isin(np.arange(len(counts.genes)), genes)
    return Integrated(covered, np.cumsum(covered) - 1, np.ascontiguousarray(correction.T))


def _batches(batch: pd.Categorical, kept: np.ndarray, column: str) -> list[np.ndarray]:
    cure = "Choose another `integrate_by`, or leave `integrated` out."
    sizes = pd.Series(batch[kept]).value_counts(sort=False).loc[lambda n: n > 0]
    if (blank := (batch.isna() & kept).sum()) or not 2 <= len(sizes) <= MAX_BATCHES:
        found = f"is blank in {blank:,} cells" if blank else f"has {len(sizes):,} level(s)"
        raise InputError(f"Integration needs 2 to {MAX_BATCHES} batches and no blank, but {column!r} {found}. {cure}")
    if len(small := sizes.index[sizes <= N_COMPONENTS]):
        raise InputError(
            f"Integration needs over {N_COMPONENTS} cells in a batch, which {listing(small)} of {column!r} lack. {cure}"
        )
    require_memory(_BYTES_PER_CELL * kept.sum(), f"Integrating {kept.sum():,} cells", "Leave `integrated` out.")
    require_at_most(kept.sum(), MAX_CELLS, "cells to integrate", "Leave `integrated` out.")
    return [np.flatnonzero(kept & (batch == level)) for level in sizes.index]


def _shared_genes(rankings: list[np.ndarray]) -> np.ndarray:
    """The genes that are variable in the most batches; ties go to the better median rank."""
    ranks = (
        pd.concat(pd.Series(range(len(genes)), genes) for genes in rankings).groupby(level=0).agg(["size", "median"])
    )
    return np.sort(ranks.sort_values(["size", "median"], ascending=[False, True]).index[:N_GENES])


def _move(values: np.ndarray, reference: np.ndarray, query: np.ndarray, anchors: Anchors) -> None:
    """Correct the `query` rows of `values` in place."""
    own = np.flatnonzero(np.isin(anchors.first, reference) & np.isin(anchors.second, query))
    if not len(own):
        note(f"{len(query):,} cells share no anchor with the batches nearest to them, and are left as they are.")
        return
    first, second, score = (part[own[np.argsort(anchors.second[own], kind="stable")]] for part in anchors)
    position = np.zeros((len(values), N_COMPONENTS), dtype=np.float32)
    components = principal_components(values[np.append(reference, query)])[len(reference) :]
    position[query, : components.shape[1]] = components
    anchored, start, n_anchors = np.unique(second, return_index=True, return_counts=True)
    distance, near = nearest(position[query], position[anchored], _K_WEIGHT)

    # A cell can hold several anchors, and only the first k anchors count.
    k, before = near.shape[1], np.cumsum(n_anchors[near], axis=1) - n_anchors[near]
    used = np.clip(k - before, 0, n_anchors[near]).ravel()
    anchor = np.repeat((start[near] - before).ravel(), used) + np.tile(np.arange(k), len(query))
    closeness = np.repeat((1 - distance / np.maximum(distance[:, -1:], 1e-12)).ravel(), used)
    weights = (1e-12 - np.expm1(-closeness * score[anchor] / 4)).reshape(-1, k)
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    mix = sparse.csr_array((weights.ravel(), anchor, k * np.arange(len(query) + 1)), shape=(len(query), len(score)))
    for genes in np.array_split(np.arange(values.shape[1]), -(-values.shape[1] // 256)):
        block = values[:, genes[0] : genes[-1] + 1]
        block[query] += mix @ (block[first] - block[second])
