"""Kang et al. 2018, batch 2 of GEO's GSE96583, with the genes that the GLIMES paper keeps."""

import gzip
from collections.abc import Mapping

import anndata
import numpy as np
import pandas as pd
from scipy import io, sparse

from donorwise.notes import note

_MIN_CELLS = 10  # with a count above 1


def read(files: Mapping[str, str]) -> anndata.AnnData:
    """The cell table is joined by position: barcodes that occur in both lanes were renamed in it."""
    options = {"sep": "\t", "compression": "gzip"}
    genes = pd.read_csv(files["genes"], names=["ensembl", "symbol"], keep_default_na=False, **options)
    obs = pd.read_csv(files["cells"], **options)
    lanes = []
    for name in ("ctrl", "stim"):
        with gzip.open(files[name]) as stream:
            lanes.append(sparse.csr_matrix(io.mmread(stream).T, dtype=np.int32))
    expected = np.repeat(["ctrl", "stim"], [lane.shape[0] for lane in lanes])
    if len(obs) != len(expected) or (obs["stim"] != expected).any():
        raise ValueError("the cell table does not list the cells of `ctrl` and then those of `stim`")
    repeated = genes["symbol"].duplicated(keep=False)
    names = genes["symbol"].mask(repeated, genes["symbol"] + "_" + genes["ensembl"])
    adata = anndata.AnnData(sparse.vstack(lanes, format="csr"), obs, genes.set_axis(names.to_numpy()))
    kept = np.ravel((adata.X > 1).sum(axis=0)) >= _MIN_CELLS
    note(f"Left out: {(~kept).sum():,} of {len(kept):,} genes, with a count above 1 in fewer than {_MIN_CELLS} cells.")
    return adata[:, kept].copy()
