"""Time `poisson_glmm` beside MASS::glmmPQL and NEBULA on the Kang B cells, then through each interface."""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import yaml
from scipy import io

import donorwise

from harness import machine, once, run_r, seconds, threads

KANG = {"condition": "stim", "test": "stim", "reference": "ctrl", "donor": "ind"}


def export(adata: anndata.AnnData, tested: np.ndarray, folder: Path) -> None:
    """Give R the genes that we test, with the cells in order of sample, as NEBULA needs."""
    donor, group = "d" + adata.obs["ind"].astype(str).to_numpy(), adata.obs["stim"].astype(str).to_numpy()
    cells = pd.DataFrame({"donor": donor, "group": group, "sample": donor + group})
    cells = cells.assign(library_size=np.ravel(adata.X.sum(axis=1))).sort_values("sample")
    cells.to_csv(folder / "cells.tsv", sep="\t", index=False)
    io.mmwrite(folder / "counts.mtx", adata.X[cells.index][:, tested].T)


def beside_r(path: Path, nebula: str, folder: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        adata = anndata.read_h5ad(path)

    def fit() -> pd.DataFrame:
        return donorwise.de(adata, **KANG, method="poisson_glmm")

    tested = (fit()["status"] != "low_expression").to_numpy()
    export(adata, tested, folder)
    ours = {}
    for n in (1, os.cpu_count() or 1):
        with threads(n):
            ours[n] = seconds(fit)
        print(f"donorwise.de, {tested.sum()} genes, {n} thread(s): {ours[n]:.3f} s")
    for peer, rscript in (("glmmPQL", "Rscript"), ("nebula", nebula)):
        theirs = float(run_r("glimes_speed.R", peer, folder, rscript=rscript).split()[-1])
        print(f"{peer}: {theirs:.1f} s;", ", ".join(f"{theirs / t:,.0f}x on {n} thread(s)" for n, t in ours.items()))


def interfaces(path: Path, folder: Path) -> None:
    def command(*words: object) -> None:
        program, cache = Path(sys.executable).with_name("donorwise"), {"NUMBA_CACHE_DIR": str(folder / "numba")}
        subprocess.run([program, *map(str, words)], cwd=folder, env=os.environ | cache, capture_output=True, check=True)

    de = ("de", path, *(f"--{key}={value}" for key, value in KANG.items()), "--method=poisson_glmm", "-o", "de.tsv")
    comparison = {key: value for key, value in KANG.items() if key != "donor"}
    study = {"data": {"path": str(path)}, "donor": "ind", "comparisons": {"stim": comparison}}
    (folder / "kang.yaml").write_text(yaml.safe_dump({"studies": {"kang": study}}))
    print(f"donorwise de, cold (compiling): {once(lambda: command(*de)):.2f} s")
    print(f"donorwise de, warm: {seconds(lambda: command(*de), 5):.2f} s")
    print(f"donorwise --help: {seconds(lambda: command('--help'), 5):.2f} s")
    print(f"donorwise run -n: {seconds(lambda: command('run', 'kang.yaml', '-n'), 5):.2f} s")
    print(f"donorwise run, default settings: {seconds(lambda: command('run', 'kang.yaml', '--forceall'), 1):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kang_bcells", type=Path, help="the .h5ad file")
    parser.add_argument("--nebula", default="Rscript", help="an Rscript that has the nebula package")
    arguments = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        beside_r(arguments.kang_bcells.absolute(), arguments.nebula, Path(scratch))
        interfaces(arguments.kang_bcells.absolute(), Path(scratch))
