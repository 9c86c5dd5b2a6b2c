"""Seurat and SingleCellExperiment objects. rdata parses the file, and runs none of it."""

from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
import rdata
from scipy import sparse

from donorwise.errors import InputError
from donorwise.notes import note

_EXPORT = 'zellkonverter::writeH5AD(Seurat::as.SingleCellExperiment(x), "cells.h5ad")'


def read_rds(path: Path) -> anndata.AnnData:
    try:
        stored = rdata.read_rds(path)
        return _seurat(stored) if hasattr(stored, "meta.data") else _single_cell_experiment(stored)
    except MemoryError:
        raise
    except Exception as error:  # an object can hold anything
        raise InputError(
            f"Can't read {path} as a Seurat or SingleCellExperiment object with counts ({error!r:.200}). "
            f"Export it in R: {_EXPORT}; for a SingleCellExperiment, leave out the inner call."
        ) from None


def _seurat(stored: Any) -> anndata.AnnData:
    """The active assay may hold corrected counts, so RNA comes first."""
    name = next((name for name in ("RNA", "Spatial") if name in stored.assays), None) or vars(stored)["active.assay"][0]
    note(f"The counts are those of the assay {str(name)!r}.")
    assay = stored.assays[name]
    if hasattr(assay, "counts"):
        adata = _matrix(assay.counts)
    else:  # version 5, which may split the cells over several layers
        layers = (
            ["counts"] if "counts" in assay.layers else [name for name in assay.layers if name.startswith("counts.")]
        )
        parts = [
            _matrix(assay.layers[layer], _members(assay.features, layer), _members(assay.cells, layer))
            for layer in layers
        ]
        adata = anndata.concat(parts, join="outer")  # as Seurat's JoinLayers does
        if any(part.n_vars < adata.n_vars for part in parts):
            note(
                "Some of the object's layers lack genes, which count as 0 there. Check that they were not filtered out."
            )
    adata.obs = vars(stored)["meta.data"].rename(index=str, columns=str).loc[adata.obs_names]
    return adata


def _members(marks: Any, layer: str) -> np.ndarray:
    table = marks.to_pandas()
    return table.index[table[layer].astype(bool)].to_numpy()


def _single_cell_experiment(stored: Any) -> anndata.AnnData:
    assays = stored.assays.data.listData
    ranges = getattr(stored, "rowRanges", None)
    genes = stored.NAMES if ranges is None else getattr(ranges, "partitioning", None) or ranges.ranges
    adata = _matrix(
        assays["counts" if "counts" in assays else next(iter(assays))],
        getattr(genes, "NAMES", genes),
        stored.colData.rownames,
    )
    adata.layers.update({str(name): _matrix(values).X for name, values in assays.items()})
    for table, frame in ((adata.obs, stored.colData), (adata.var, (ranges or stored).elementMetadata)):
        for name, values in dict(frame.listData).items():
            if np.shape(values) == (len(table),):
                table[str(name)] = pd.Series(values).array
    return adata


def _matrix(stored: Any, genes: Any = None, cells: Any = None) -> anndata.AnnData:
    """R's genes x cells. A name that R leaves out comes as something other than an array."""
    if hasattr(stored, "p"):
        values, names = sparse.csc_matrix((stored.x, stored.i, stored.p), shape=tuple(stored.Dim)), stored.Dimnames
    else:
        values, names = (
            sparse.csc_matrix(np.asarray(stored)),
            [np.asarray(axis) for axis in getattr(stored, "indexes", {}).values()] or [None] * 2,
        )
    var, obs = (
        pd.DataFrame(index=next(pd.Index(each).astype(str) for each in (given, own, np.arange(n)) if np.ndim(each)))
        for given, own, n in zip((genes, cells), names, values.shape, strict=True)
    )
    return anndata.AnnData(values.T, obs, var)
