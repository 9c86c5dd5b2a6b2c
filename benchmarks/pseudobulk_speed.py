"""Time the methods that use donors' totals beside R's edgeR and DESeq2, on the same sums of simulated studies."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from donorwise.config.analysis import QC, Columns, Comparison
from donorwise.config.simulation import Simulation
from donorwise.design.build import build_designs
from donorwise.design.units import fixed_effect_units
from donorwise.methods.registry import find_method
from donorwise.qc.filters import screen
from donorwise.read.source import open_counts
from donorwise.simulate.study import simulate_study
from donorwise.sums.accumulate import sum_counts
from donorwise.table.assemble import fit_cell_type

from harness import machine, run_r, seconds, threads

GENES = 3000
SLOW_GENES = 30  # with 200 pairs R takes most of an hour, so it is timed on a few genes and scaled
PEERS = {"edger": ("donorwise", "edger"), "deseq2": ("deseq2",)}


def compare(n_samples: int, paired: bool, folder: Path) -> None:
    study = Simulation(donors=n_samples // (1 + paired), paired=paired, cell_types=1, genes=GENES)
    columns, comparison = Columns(donor="donor"), Comparison(condition="condition", test="treated", reference="control")
    with open_counts(simulate_study(study, seed=1)) as counts:
        designs = build_designs(counts.obs, screen(counts, columns, QC()).cells, columns, comparison)
        ((design, sums),) = sum_counts(counts, designs)
    units, genes = fixed_effect_units(design), SLOW_GENES if paired and n_samples > 100 else GENES
    np.savetxt(folder / "counts", units.pool(sums.total)[:genes], fmt="%d")
    np.savetxt(folder / "design", units.model_matrix())
    repeats = 5 if n_samples < 100 else 1
    for peer, names in PEERS.items():
        theirs = float(run_r("pseudobulk_speed.R", peer, folder / "counts", folder / "design", repeats)) * GENES / genes
        line = f"{n_samples} samples, {design.pairing}: R's {peer} {theirs:.2f} s"
        for method in map(find_method, names):
            with threads(1), threadpool_limits(1):
                ours = seconds(partial(fit_cell_type, sums, design, method, method.options(min_detection=0)), repeats)
            line += f"; {method.name} {ours:.3f} s ({theirs / ours:.1f}x)"
        print(line, flush=True)


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        for n_samples in (8, 16, 400):
            for paired in (False, True):
                compare(n_samples, paired, Path(scratch))
