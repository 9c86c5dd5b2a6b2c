"""HIPPO: split cells in two, again and again, on the genes that have more zeros than one Poisson law allows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from donorwise.notes import note
from donorwise.solvers.svd import leading_vectors

_COMPONENTS = 9
_MIN_GENES = _MIN_CELLS = 10
_STARTS = (10, 300)  # few cells have many local optima, and make starts cheap


class Tree(NamedTuple):
    """Round k splits `parent` into itself and cluster k."""

    labels: np.ndarray  # cells x levels, from one cluster up, numbered from 1
    splits: pd.DataFrame
    genes: pd.DataFrame  # each round's candidates; the index is the gene's position


@dataclass(frozen=True)
class _Cluster:
    cells: np.ndarray
    genes: np.ndarray  # its parent's features
    counts: sparse.csr_array
    scatter: float


def hippo(counts: sparse.csr_array, eligible: np.ndarray, k: int, z: float, seed: int) -> Tree:
    """`counts` is cells x genes, and `eligible` marks the genes that may be features."""
    levels, splits = [np.ones(counts.shape[0], dtype=int)], []
    rounds: list[pd.DataFrame] = []
    waiting = {1: _Cluster(np.arange(counts.shape[0]), np.arange(counts.shape[1]), counts, np.inf)}
    with threadpool_limits(1):  # how threads split a sum would change the labels of a few cells
        while waiting and len(levels) < k:
            parent = max(waiting, key=lambda number: waiting[number].scatter)
            cluster, new = waiting.pop(parent), len(levels) + 1
            table = zero_inflation(cluster.counts).set_axis(cluster.genes)
            table["selected"] = eligible[cluster.genes] & (table["z"] > z)
            children = _split(cluster, table["selected"].to_numpy(), seed)
            if children or not rounds:
                rounds.append(table[eligible[cluster.genes] & (table["mean"] > 0)].assign(round=new, cluster=parent))
            if children:
                waiting[parent], waiting[new] = children
                levels.append(levels[-1].copy())
                levels[-1][waiting[new].cells] = new
                splits.append((new, parent, len(children[0].cells), len(children[1].cells), len(children[0].genes)))
    if len(levels) < k:
        note(
            f"HIPPO stops at {len(levels)} of {k} clusters: "
            f"none has {_MIN_GENES} zero-inflated genes and two parts of {_MIN_CELLS} cells."
        )
    columns = ["round", "parent", "cells_kept", "cells_moved", "features"]
    return Tree(np.column_stack(levels), pd.DataFrame(splits, columns=columns), pd.concat(rounds))


def zero_inflation(counts: sparse.csr_array) -> pd.DataFrame:
    """Each gene's share of zeros against the Poisson's, in binomial standard errors."""
    n, n_genes = counts.shape
    mean, zeros = counts.sum(axis=0, dtype=float) / n, 1 - np.bincount(counts.indices, minlength=n_genes) / n
    expected = np.clip(np.exp(-mean), 1e-300, 1 - 1e-10)
    z = (zeros - np.maximum(expected, 1e-10)) / np.sqrt(expected * (1 - expected) / n)
    return pd.DataFrame({"mean": mean, "zero_share": zeros, "z": z})


def _split(cluster: _Cluster, selected: np.ndarray, seed: int) -> list[_Cluster]:
    """The larger part first, or nothing if the cluster can't be split."""
    if selected.sum() < _MIN_GENES or len(cluster.cells) < 2 * _MIN_CELLS:
        return []
    counts = cluster.counts[:, np.flatnonzero(selected)].astype(np.float32)
    vectors, sizes, _ = leading_vectors(counts.log1p(), _COMPONENTS)
    vectors, sizes = vectors[:, sizes > 1e-4 * sizes[0]], sizes[sizes > 1e-4 * sizes[0]]
    starts = int(np.clip(30_000 // len(vectors), *_STARTS))
    side = KMeans(2, init="random", n_init=starts, random_state=seed).fit_predict(vectors)
    parts = sorted((np.flatnonzero(side == number) for number in (0, 1)), key=len, reverse=True)
    if len(parts[1]) < _MIN_CELLS:
        return []
    return [
        _Cluster(
            cluster.cells[part],
            cluster.genes[selected],
            counts[part],
            len(part) * (vectors[part] * sizes).var(axis=0).sum(),
        )
        for part in parts
    ]
