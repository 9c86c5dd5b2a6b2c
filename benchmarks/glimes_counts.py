"""Genes tested and called in the Kang B cells, beside the GLIMES authors' counts.

Usage: python benchmarks/glimes_counts.py KANG_H5AD
"""

import logging
import sys

import anndata
import numpy as np
import pandas as pd
import yaml

import donorwise
from donorwise.paths import ROOT

AUTHORS = {
    "poisson_glmm": (2641, 270),
    "binomial_glmm": (2645, 242),
    "deseq2": (2170, 370),
    "edger": (6966, 352),
    "mast": (2647, 20),
    "wilcoxon": (5554, 391),
    "mm_vst": (6627, 37),
    "mm_poisson": (6627, 665),
}
# Their code divides these effects by ln 2, although none is a natural log.
INFLATED = {"deseq2": "log2fc", "edger": "log2fc", "mast": "positive_log2fc", "mm_vst": "log2fc"}
GROUPS = {"condition": "stim", "test": "stim", "reference": "ctrl"}


def tally(table: pd.DataFrame, effect: pd.Series) -> str:
    return f"{table['pvalue'].count()}/{((table['padj'] < 0.05) & (effect.abs() > 1)).sum()}"


def as_authors(cells: anndata.AnnData, method: str, options: dict) -> pd.DataFrame:
    """muscat's pseudobulk tests ignore the pairing, and keep the genes that edgeR's filterByExpr keeps."""
    if method not in ("deseq2", "edger"):
        return donorwise.de(cells, **GROUPS, donor="ind", method=method, **options)
    values = cells.to_df()
    if method == "edger":
        values = values.div(values.sum(axis=1) / 1e6, axis=0)
    totals = values.groupby(cells.obs["sample"]).sum()
    library = totals.sum(axis=1)
    kept = (totals.div(library, axis=0) >= 10 / library.median()).sum() >= len(totals) / 2
    return donorwise.de(
        cells[:, kept.to_numpy()], **GROUPS, donor="sample", method=method, **options | {"min_detection": 0}
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    kang = anndata.read_h5ad(sys.argv[1])
    kang.obs["sample"] = kang.obs["ind"].astype(str) + kang.obs["stim"].astype(str)
    settings = yaml.safe_load((ROOT / "config" / "kang_pbmc.yaml").read_text())["studies"]["kang_pbmc"]["options"]
    print("method: the authors' | config/kang_pbmc.yaml | with their effects | with their design and filter too")
    for name, (tested, called) in AUTHORS.items():
        ours = donorwise.de(kang, **GROUPS, donor="ind", method=name, **settings.get(name, {}))
        theirs = as_authors(kang, name, settings.get(name, {}))
        scaled = [tally(t, t[INFLATED[name]] / np.log(2) if name in INFLATED else t["log2fc"]) for t in (ours, theirs)]
        print(f"{name}: {tested}/{called}", tally(ours, ours["log2fc"]), *scaled, sep=" | ")
