"""Time the default method beside edgeR's quasi-likelihood test, on the same sums of simulated studies."""

import os
import tempfile
from pathlib import Path

import numpy as np

from donorwise.config.analysis import QC, Columns, Comparison
from donorwise.config.study import Simulation
from donorwise.design.build import build_designs
from donorwise.design.units import fixed_effect_units
from donorwise.methods.registry import find_method
from donorwise.qc.filters import screen
from donorwise.read.h5ad import open_counts
from donorwise.simulate.study import simulate_study
from donorwise.sums.accumulate import sum_counts
from donorwise.table.assemble import fit_cell_type

from harness import machine, run_r, seconds, threads

GENES = 3000
SLOW_GENES = 30  # with 200 pairs edgeR takes most of an hour, so it is timed on a few genes and scaled


def compare(n_samples: int, paired: bool, folder: Path) -> None:
    study = Simulation(donors=n_samples // (1 + paired), paired=paired, cell_types=1, genes=GENES)
    columns, comparison = Columns(donor="donor"), Comparison(condition="condition", test="treated", reference="control")
    with open_counts(simulate_study(study, seed=1)) as counts:
        designs = build_designs(counts.obs, screen(counts, columns, QC()).cells, columns, comparison)
        ((design, sums),) = sum_counts(counts, designs)
    method, units = find_method("donorwise"), fixed_effect_units(design)
    options = method.options(min_detection=0)
    ours = {}
    for n in (1, os.cpu_count() or 1):
        with threads(n):
            ours[n] = seconds(lambda: fit_cell_type(sums, design, method, options), 5)

    genes = SLOW_GENES if paired and n_samples > 100 else GENES
    np.savetxt(folder / "counts", units.pool(sums.total)[:genes], fmt="%d")
    np.savetxt(folder / "design", units.model_matrix())
    repeats = 5 if n_samples < 100 else 1
    theirs = float(run_r("default_speed.R", folder / "counts", folder / "design", repeats)) * GENES / genes
    ratios = ", ".join(f"{t:.3f} s on {n} thread(s) ({theirs / t:.1f}x)" for n, t in ours.items())
    print(f"{n_samples} samples, {design.pairing}: edgeR {theirs:.2f} s; donorwise {ratios}", flush=True)


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        for n_samples in (8, 16, 400):
            for paired in (False, True):
                compare(n_samples, paired, Path(scratch))
