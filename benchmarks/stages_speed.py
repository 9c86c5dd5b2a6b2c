"""HIPPO, the normalisations and the variance partition beside their R originals: speed and agreement.

Usage: python benchmarks/stages_speed.py DATA [STAGE]...
"""

import logging
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import io
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import donorwise
from donorwise.config.analysis import QC, Columns, Comparison
from donorwise.describe.variance import anova, mixed_shares
from donorwise.design.build import build_designs
from donorwise.qc.filters import screen
from donorwise.read.source import open_counts
from donorwise.sums.accumulate import sum_counts

from harness import machine, run_r, seconds, threads


def load(name: str, **columns: str) -> anndata.AnnData:
    """With gene names that R leaves alone, and the cell columns under the names that the R script knows."""
    cells = anndata.read_h5ad(Path(sys.argv[1]) / f"{name}.h5ad")
    symbols = cells.var.get("symbol", pd.Series("", cells.var_names)).astype(str)
    genes = [f"{'MT-' * symbol.startswith('MT-')}g{number}" for number, symbol in enumerate(symbols)]
    obs = pd.DataFrame({role: cells.obs[column].astype(str) for role, column in columns.items()})
    return anndata.AnnData(cells.X, obs, pd.DataFrame(index=genes))


def race(stage: str, cells: anndata.AnnData, task: Callable[[], object]) -> pd.DataFrame:
    """Print both times, and return R's result."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        io.mmwrite(folder / "counts.mtx", cells.X.T)
        (folder / "genes.txt").write_text("\n".join([*cells.var_names, ""]))
        cells.obs.assign(donor=lambda obs: "d" + obs.get("donor", "")).to_csv(
            folder / "cells.tsv", sep="\t", index=False
        )
        with threads(1), threadpool_limits(1):
            ours, theirs = seconds(task, 3), float(run_r("stages_speed.R", folder, stage))
        print(
            f"{stage}, {cells.n_obs:,} cells: {theirs:.2f} s against {ours:.3f} s on one thread, {theirs / ours:,.1f}x"
        )
        return pd.read_csv(folder / "result.tsv", sep="\t", index_col=0)


def hippo() -> None:
    cells = load("zheng_sorted_pbmc", fine="celltype", coarse="subpop")
    theirs = race("hippo", cells, task := partial(donorwise.hippo, cells, k=10)).dropna(axis=1)
    for k in (5, 10):
        found = {"R": theirs.iloc[:, :k].iloc[:, -1], "ours": task()[f"hippo_k{k}"]}
        for truth in ("coarse", "fine"):
            scores = {name: round(adjusted_rand_score(cells.obs[truth], labels), 3) for name, labels in found.items()}
            print(f"  adjusted Rand index with the {truth} populations, k = {k}: {scores}")


def normalization(name: str, cells: anndata.AnnData) -> None:
    task = partial(donorwise.normalized, cells, name, integrate_by="batch")
    theirs, ours = race(name, cells, task), task().to_df()
    shared = theirs.columns.intersection(ours.columns)
    overall = np.corrcoef(theirs[shared].to_numpy().ravel(), ours[shared].to_numpy().ravel())[0, 1]
    by_gene = theirs[shared].set_axis(ours.index).corrwith(ours[shared])
    print(f"  {len(shared):,} of R's {theirs.shape[1]:,} genes; r {overall:.5f}, by gene {by_gene.median():.5f}")


def variance() -> None:
    """From the cell type's counts in memory, as in R."""
    cells, columns = load("kang_bcells", donor="ind", group="stim"), Columns(donor="donor")
    comparison = Comparison(condition="group", test="stim", reference="ctrl")
    with open_counts(cells) as counts:
        designs = build_designs(counts.obs, screen(counts, columns, QC()).cells, columns, comparison)
        ((design, sums),) = sum_counts(counts, designs, keep_cells=True)
    sums = sums.take(np.flatnonzero(sums.detected.sum(axis=1) > 0.05 * cells.n_obs))
    for stage, fit in (("anova", anova), ("mixed", mixed_shares)):
        theirs = race(stage, cells, task := partial(fit, sums, design, "log_counts")).to_numpy()
        print(f"  largest difference {abs(task().to_numpy()[: len(theirs), :3] - theirs).max():.1e}")


STAGES = {
    "hippo": hippo,
    "vst": lambda: normalization("vst", load("kang_bcells", batch="stim")),
    "integrated": lambda: [
        normalization("integrated", load(*pair[:1], batch=pair[1]))
        for pair in (("kang_bcells", "stim"), ("mixology_5batches", "batch"))
    ],
    "variance": variance,
}

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(machine())
    for name in sys.argv[2:] or STAGES:
        STAGES[name]()
