"""Time each method beside its original, on the Kang B cells and on ten thinned copies of each of their donors.

Usage: python benchmarks/methods_speed.py KANG_H5AD [METHOD]...
"""

import logging
import sys
import tempfile
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import io, sparse
from threadpoolctl import threadpool_limits

import donorwise

from harness import machine, once, run_r, seconds, threads

GROUPS = {"condition": "group", "test": "stim", "reference": "ctrl", "donor": "donor", "enough_cells": 10**9}
# Our settings for the original's model, and the genes that R is timed on in the small and the large set.
PEERS = {
    "mast_mixed": ({"input": "log_counts", "random": "sample"}, 100, 25),
    "mm_poisson": ({"random": "sample"}, 100, 25),
    "mm_vst": ({"random": "sample"}, 100, 50),
    "dream": ({}, 200, 200),
    "mast": ({}, 300, 25),
    "wilcoxon": ({}, 3000, 300),
    "distinct": ({}, 100, 20),
    "deseq2": ({}, 3000, 200),
    "edger": ({}, 3000, 200),
}


def permutation_loop(cells: anndata.AnnData, table: pd.DataFrame) -> float:
    """Seconds to draw gene by gene, as in the nested benchmark, as often as `table` did."""
    totals = cells.to_df().groupby(cells.obs["sample"], observed=True).sum()
    cpm, rng = 1e6 * totals.to_numpy() / totals.to_numpy().sum(axis=1, keepdims=True), np.random.default_rng(0)
    is_test = np.asarray(totals.index.str.endswith("stim"))

    def draw(gene: int) -> float:
        labels = rng.permutation(is_test)
        return abs(cpm[labels, gene].mean() - cpm[~labels, gene].mean())

    return once(lambda: [draw(gene) for gene in range(10) for _ in range(10_000)]) / 100_000 * table["draws"].sum()


def bootstrap_loop(cells: anndata.AnnData, table: pd.DataFrame) -> float:
    """Seconds to resample draw by draw, then compare gene by gene and draw by draw, as the nested benchmark does."""
    cpm = sparse.diags_array(1e6 / cells.obs["size"].to_numpy()) @ sparse.csr_array(cells.X)
    cpm, rng = cpm[:, (table["status"] == "ok").to_numpy()].astype(np.float32), np.random.default_rng(0)
    members = cells.obs.groupby("sample", observed=True).indices
    groups = [[rows for name, rows in members.items() if name.endswith(group)] for group in ("stim", "ctrl")]

    def draw(samples: list[np.ndarray]) -> np.ndarray:
        drawn = [rng.choice(samples[i], 200) for i in rng.integers(len(samples), size=len(samples))]
        return cpm[np.concatenate(drawn)].mean(axis=0)

    means: list[np.ndarray] = []
    resampling = once(lambda: means.extend(draw(group) for _ in range(100) for group in groups)) / 100
    drawn, is_gene = np.array(means), np.eye(cpm.shape[1], dtype=bool)[:100]
    counting = once(lambda: [bool(drawn[i, gene] > drawn[i + 1, gene]) for gene in is_gene for i in range(0, 200, 2)])
    print(f"  (the bootstrap loop's resampling alone: {resampling * table['draws'].mean():.1f} s)")
    return resampling * table["draws"].mean() + counting / 100**2 * table["draws"].sum()


LOOPS = {"permutation": permutation_loop, "bootstrap": bootstrap_loop}


def copies(kang: anndata.AnnData, n: int) -> anndata.AnnData:
    counts = sparse.vstack([kang.X] * n, format="csr")
    if n > 1:
        counts.data = np.random.default_rng(0).binomial(counts.data, 0.95)
        counts.eliminate_zeros()
    donor = [f"d{ind}_{copy}" for copy in range(n) for ind in kang.obs["ind"]]
    obs = pd.DataFrame({"donor": donor, "group": np.tile(kang.obs["stim"], n), "size": np.ravel(counts.sum(axis=1))})
    return anndata.AnnData(counts, obs.assign(sample=obs["donor"] + obs["group"]).rename(index=str), kang.var[[]])


def compare(cells: anndata.AnnData, is_large: bool, names: list[str], folder: Path) -> None:
    tested = np.flatnonzero(np.ravel((cells.X > 0).mean(axis=0)) > 0.05)
    counts = cells.X[:, np.random.default_rng(0).permutation(tested)]
    io.mmwrite(folder / "counts.mtx", counts.T)
    cells.obs.assign(cdr=np.ravel((counts > 0).mean(axis=1))).to_csv(folder / "cells.tsv", sep="\t", index=False)
    print(f"{cells.n_obs:,} cells, {cells.obs['sample'].nunique()} samples, {len(tested):,} genes tested")
    for name in names:
        settings, *genes = PEERS.get(name, ({"variant": "paper"},))
        run = partial(donorwise.de, cells, **GROUPS, method=name, **settings)
        with threads(1), threadpool_limits(1):
            ours = seconds(run, 1 if is_large else 5)
            theirs = (
                LOOPS[name](cells, run())
                if name in LOOPS
                else float(run_r("methods_speed.R", folder, name, genes[is_large]))
            )
        print(f"  {name}: {theirs:.1f} s against {ours:.3f} s on one thread, {theirs / ours:,.1f}x", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        for n in (1, 10):
            compare(copies(anndata.read_h5ad(sys.argv[1]), n), n > 1, sys.argv[2:] or [*PEERS, *LOOPS], Path(scratch))
