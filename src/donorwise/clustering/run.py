"""Clustering a study's cells, and naming and describing the clusters."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from donorwise.clustering.hippo import hippo
from donorwise.config.stages import Clustering
from donorwise.errors import InputError
from donorwise.limits import require_memory
from donorwise.qc.metrics import mitochondrial
from donorwise.read.counts import Counts
from donorwise.read.genes import find_genes
from donorwise.read.labels import in_subset

_BYTES_PER_VALUE = 30
_MARKERS = 10


class Clusters(NamedTuple):
    labels: pd.DataFrame  # a row for every cell, blank where it was not clustered
    tree: pd.DataFrame
    features: pd.DataFrame
    markers: pd.DataFrame
    donors: pd.DataFrame


def cluster(
    counts: Counts, cells: pd.DataFrame, settings: Clustering, seed: int, like: pd.DataFrame | None = None
) -> Clusters:
    """`cells` is QC's table. Clusters take the numbers of those in the labels `like` that they overlap most."""
    rows = clustered_rows(counts, cells, settings.subset)
    needed = _BYTES_PER_VALUE * len(rows) * counts.values_per_cell
    require_memory(needed, f"HIPPO on {len(rows):,} cells", "Give `clustering` a `subset`.")
    marker_genes = {
        name: find_genes(counts.genes, genes, "clustering.markers") for name, genes in settings.markers.items()
    }
    matrix, donor = counts.take(rows), cells["donor"].to_numpy()[rows]
    tree = hippo(matrix, ~mitochondrial(counts.genes), settings.k, settings.z, seed)

    final = tree.labels[:, -1]
    columns = {"hippo": final} | {
        f"hippo_k{k}": tree.labels[:, min(k, final.max()) - 1] for k in range(2, settings.k + 1)
    }
    if like is not None:
        columns = {name: _renumbered(own, like[name].to_numpy(float)[rows]) for name, own in columns.items()}
    means, shares = _profiles(matrix, cells["library_size"].to_numpy(float)[rows], final - 1)
    donors = pd.crosstab(pd.Series(final, name="hippo"), pd.Series(donor, name="donor"))
    if marker_genes:
        names = _names(means, marker_genes, donors).loc[final]
        columns |= {name: names[name].to_numpy() for name in names}
    labels = pd.DataFrame(columns, index=rows).convert_dtypes().reindex(range(len(cells)))
    labels.insert(0, "cell", counts.obs.index)

    features = counts.genes.iloc[tree.genes.index].reset_index(drop=True).join(tree.genes.reset_index(drop=True))
    markers = _markers(means, shares, np.bincount(final - 1), counts.genes)
    return Clusters(labels, tree.splits, features, markers, donors.stack().rename("cells").reset_index())


def clustered_rows(counts: Counts, cells: pd.DataFrame, subset: Mapping[str, Sequence]) -> np.ndarray:
    rows = np.flatnonzero((cells["removed"] == "").to_numpy() & in_subset(counts.obs, subset))
    if not len(rows):
        raise InputError("No cell that passed QC is in the `subset` of `clustering`. Check it.")
    return rows


def _renumbered(labels: np.ndarray, like: np.ndarray) -> np.ndarray:
    """One to one, for the largest overlap."""
    overlap, known = np.zeros((labels.max(), max(labels.max(), int(np.nanmax(like))))), ~np.isnan(like)
    np.add.at(overlap, (labels[known] - 1, like[known].astype(int) - 1), 1)
    return linear_sum_assignment(overlap, maximize=True)[1][labels - 1] + 1


def _profiles(matrix: sparse.csr_array, library: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Genes x clusters: the mean log-normalised value, and the share of cells with a count."""
    means, shares = np.zeros((2, matrix.shape[1], label.max() + 1))
    for number in range(label.max() + 1):
        own, depth = matrix[label == number], library[label == number]
        values = np.log1p(1e4 * own.data / depth.repeat(np.diff(own.indptr)))
        means[:, number] = np.bincount(own.indices, values, len(means)) / len(depth)
        shares[:, number] = np.bincount(own.indices, minlength=len(means)) / len(depth)
    return means, shares


def _markers(means: np.ndarray, shares: np.ndarray, sizes: np.ndarray, genes: pd.DataFrame) -> pd.DataFrame:
    """The genes whose mean is furthest above the other cells', with their values in every cluster.

    They get no p-value: the clusters were made to differ in them.
    """
    others = ((means @ sizes)[:, None] - means * sizes) / np.maximum(sizes.sum() - sizes, 1)
    best = np.argsort(others - means, axis=0, kind="stable")[:_MARKERS]
    rank, marks, cluster = (index.ravel() for index in np.indices((len(best), len(sizes), len(sizes))))
    gene = best[rank, marks]
    table = genes.iloc[gene].assign(
        marks=marks + 1, rank=rank + 1, hippo=cluster + 1, mean=means[gene, cluster], detected=shares[gene, cluster]
    )
    return table.sort_values(["marks", "rank", "hippo"])


def _names(means: np.ndarray, markers: Mapping[str, Mapping[str, int]], donors: pd.DataFrame) -> pd.DataFrame:
    """A cluster's type is the one whose markers are highest in it, each standardised over the clusters.

    Within a type, clusters are numbered by how many donors they hold, then by their cells.
    """
    z = (means - means.mean(axis=1, keepdims=True)) / np.maximum(means.std(axis=1, keepdims=True), 1e-12)
    scores = pd.DataFrame({name: z[list(genes.values())].mean(axis=0) for name, genes in markers.items()}, donors.index)
    table = pd.DataFrame(
        {"hippo_type": scores.idxmax(axis=1), "donors": (donors > 0).sum(axis=1), "cells": donors.sum(axis=1)}
    )
    table = table.sort_values(["donors", "cells"], ascending=False)
    table["hippo_name"] = table["hippo_type"] + " " + (table.groupby("hippo_type").cumcount() + 1).astype(str)
    return table[["hippo_type", "hippo_name"]]
