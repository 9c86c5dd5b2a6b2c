"""A simulated atlas, from file to report: time, memory, the passes, and a race with decoupler and PyDESeq2.

Usage: python benchmarks/atlas.py FOLDER CELLS [passes] [command] [workflow] [peers]
FOLDER keeps the atlas, about 10 GB for a million cells.
`peers` follows `command`, and needs decoupler and memory for all the counts.
"""

import sys
import warnings
from functools import partial
from pathlib import Path

import anndata
import yaml

from donorwise.config.analysis import QC, Columns, Comparison
from donorwise.config.simulation import Simulation
from donorwise.design.build import build_designs
from donorwise.files import read_table
from donorwise.qc.filters import screen
from donorwise.read.source import open_counts
from donorwise.simulate.study import write_study
from donorwise.sums.accumulate import sum_counts

from harness import machine, measured, once

DONORS, CELL_TYPES, GENES = 200, 20, 20_000
COMPARISON = {"condition": "condition", "test": "treated", "reference": "control", "by": "cell_type"}


def atlas(folder: Path, n_cells: int) -> Path:
    path = folder / f"atlas_{n_cells}.h5ad"
    if not path.exists():
        sizes = {"donors": DONORS, "cell_types": CELL_TYPES, "genes": GENES, "cells": n_cells // (DONORS * CELL_TYPES)}
        settings = Simulation.parse(sizes | {"paired": False, "cell_shape": 0, "splat": {"library_location": 7.8}})
        print(f"simulated in {once(lambda: write_study(settings, 0, path)):.0f} s")
    return path


def passes(path: Path) -> None:
    def bare() -> None:
        for _ in anndata.read_h5ad(path, backed="r").chunked_X(5000):
            pass

    def fastest(task) -> float:
        return min(once(task) for _ in range(2))

    with open_counts(path) as counts:
        columns = Columns(donor="donor")
        designs = build_designs(counts.obs, screen(counts, columns, QC()).cells, columns, Comparison(**COMPARISON))
        print(f"{counts.values_per_cell * len(counts.obs):,.0f} counts above 0")
        read, qc = fastest(bare), fastest(lambda: screen(counts, columns, QC()))
        summed = fastest(lambda: [None for _ in sum_counts(counts, designs)])
    print(f"bare read {read:.1f} s; QC {qc:.1f} s ({qc / read:.2f}x); sums {summed:.1f} s ({summed / read:.2f}x)")


def command(path: Path) -> None:
    flags = [f"--{key}={value}" for key, value in COMPARISON.items()]
    print(
        "donorwise de --by:", measured("donorwise", "de", path, *flags, "--donor=donor", "-o", path.with_suffix(".tsv"))
    )


def workflow(path: Path) -> None:
    study = {"data": {"path": path.name}, "donor": "donor", "comparisons": {"treated": COMPARISON}}
    config = path.with_suffix(".yaml")
    config.write_text(yaml.safe_dump({"studies": {path.stem: study | {"methods": ["donorwise", "poisson_glmm"]}}}))
    print("file to report:", measured("donorwise", "run", config, "--forceall", cwd=path.parent))


def peers(path: Path) -> None:
    """As decoupler's tutorial does it, then on the genes that `command` tested. One cell type is scaled to all."""
    import decoupler
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    def fit(own: anndata.AnnData) -> None:
        fitted = DeseqDataSet(adata=own, design="~condition", quiet=True)
        fitted.deseq2()
        DeseqStats(fitted, contrast=["condition", "treated", "control"], quiet=True).summary()

    warnings.simplefilter("ignore")
    bulk: list[anndata.AnnData] = []
    summing = once(lambda: bulk.append(decoupler.pp.pseudobulk(anndata.read_h5ad(path), "donor", "cell_type")))
    first = bulk[0][bulk[0].obs["cell_type"] == "type 1"].copy()
    ours = read_table(path.with_suffix(".tsv")).query("cell_type == 'type 1' and status == 'ok'")["gene"]
    for genes in (decoupler.pp.filter_by_expr(first, group="condition", inplace=False), ours):
        fitting = once(partial(fit, first[:, genes].copy())) * CELL_TYPES
        print(f"{len(genes):,} genes: decoupler {summing:.0f} s + PyDESeq2 {fitting:.0f} s = {summing + fitting:.0f} s")


if __name__ == "__main__":
    print(machine())
    file = atlas(Path(sys.argv[1]).resolve(), int(sys.argv[2]))
    for step in sys.argv[3:]:
        {"passes": passes, "command": command, "workflow": workflow, "peers": peers}[step](file)
