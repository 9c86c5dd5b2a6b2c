"""Doublets, from a cell column or from Scrublet."""

import warnings

import numpy as np
import pandas as pd

from donorwise.config.analysis import Columns, Doublets
from donorwise.errors import InputError, listing
from donorwise.notes import note
from donorwise.read.counts import Counts
from donorwise.read.labels import has_level, labels

SCRUBLET_MIN_CELLS = 100
_DOUBLET_WORDS = {"doublet", "multiplet", "dbl", "true", "yes", "1"}
_SINGLET_WORDS = {"singlet", "sng", "false", "no", "0"}


def find_doublets(counts: Counts, kept: np.ndarray, how: Doublets, columns: Columns, seed: int) -> np.ndarray:
    if how.column != "scrublet" or how.levels:
        return _from_column(counts.obs, how)
    # Doublets form within a capture; the sample, else the batch, else the donor is the nearest thing to one.
    captures = labels(counts.obs, columns.sample or columns.batch or columns.donor, "sample")
    return _from_scrublet(counts, np.flatnonzero(kept), captures, seed)


def _from_column(obs: pd.DataFrame, how: Doublets) -> np.ndarray:
    marks = labels(obs, how.column, "qc.doublets")
    if how.levels:
        return has_level(marks, how.levels, how.column)
    levels = [level for level in marks.categories if level.lower() in _DOUBLET_WORDS]
    others = [level for level in marks.categories if level.lower() not in _DOUBLET_WORDS | _SINGLET_WORDS]
    if others and not levels:
        raise InputError(
            f"Can't tell which of {listing(marks.categories)} in {how.column!r} mark doublets. "
            f"Name them: `doublets: {{column: {how.column}, levels: [...]}}`."
        )
    if others:
        note(f"Cells marked {listing(others)} in {how.column!r} are kept; only {listing(levels)} are removed.")
    return np.asarray(marks.isin(levels))


def _from_scrublet(counts: Counts, rows: np.ndarray, captures: pd.Categorical, seed: int) -> np.ndarray:
    import anndata
    import scanpy
    from scipy import sparse

    is_doublet = np.zeros(len(counts.obs), dtype=bool)
    members = {capture: rows[captures.codes[rows] == code] for code, capture in enumerate(captures.categories)}
    too_small = [capture for capture, own in members.items() if len(own) < SCRUBLET_MIN_CELLS]
    members = {capture: own for capture, own in members.items() if capture not in too_small}
    for (capture, own), matrix in zip(members.items(), counts.take_each(list(members.values())), strict=True):
        cells = anndata.AnnData(sparse.csr_matrix(matrix, dtype=np.float32))
        try:
            with warnings.catch_warnings(action="ignore"):
                # Exact neighbours: the approximate search takes longer to compile than this takes to run.
                scanpy.pp.scrublet(cells, random_state=seed, use_approx_neighbors=False, verbose=False)
        except ValueError as error:
            raise InputError(
                f"Scrublet failed on {capture!r} ({error}). It needs the whole transcriptome; "
                "for a gene panel, give `qc.doublets` a cell column."
            ) from None
        if "threshold" not in cells.uns["scrublet"]:
            note(f"Scrublet finds no score that parts doublets from singlets in {capture!r}, and removes none.")
        is_doublet[own] = cells.obs["predicted_doublet"].eq(True).to_numpy()
    if too_small:
        note(f"Scrublet skips {listing(too_small)}: each has fewer than {SCRUBLET_MIN_CELLS} cells.")
    return is_doublet
