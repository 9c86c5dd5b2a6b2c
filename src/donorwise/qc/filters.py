"""Cell and gene filters. Each removed cell is counted once, under the first filter that it fails."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from donorwise.config.analysis import QC, Columns
from donorwise.errors import InputError
from donorwise.notes import note
from donorwise.qc.doublets import find_doublets
from donorwise.qc.metrics import cell_metrics, cells_per_gene, mitochondrial
from donorwise.read.counts import Counts
from donorwise.read.labels import has_level, labels


@dataclass(frozen=True)
class Screened:
    """All cells and genes, in the file's order. `removed` holds the reason, and is empty for those kept."""

    cells: pd.DataFrame
    genes: pd.DataFrame


def screen(counts: Counts, columns: Columns, qc: QC, seed: int = 0) -> Screened:
    donor = labels(counts.obs, columns.donor, "donor")
    cells = cell_metrics(counts, columns.library_size)
    if qc.max_mito < 1 and not mitochondrial(counts.genes).any():
        note("`max_mito` removes nothing: no gene symbol starts with MT-.")
    fails = {
        "empty": cells["library_size"] == 0,
        "no_donor": donor.isna(),
        "excluded": np.any(
            [has_level(labels(counts.obs, name, "qc.exclude"), levels, name) for name, levels in qc.exclude.items()]
            or [np.zeros(len(cells))],
            axis=0,
        ),
        "min_counts": cells["counts"] < qc.min_counts,
        "max_counts": cells["counts"] > (qc.max_counts or np.inf),
        "min_genes": cells["detected_genes"] < qc.min_genes,
        "max_genes": cells["detected_genes"] > (qc.max_genes or np.inf),
        "max_mito": cells["mito_share"] > qc.max_mito,
    }
    removed = np.select(list(fails.values()), list(fails), default="").astype(object)
    if qc.doublets is not None:
        removed[find_doublets(counts, removed == "", qc.doublets, columns, seed) & (removed == "")] = "doublet"
    kept = removed == ""
    _account_for(removed[~kept], len(removed))

    rare = np.zeros(len(counts.genes), dtype=bool)
    if qc.min_cells:
        rare = cells_per_gene(counts, kept) < qc.min_cells
        note(f"QC removes {rare.sum():,} of {len(rare):,} genes, seen in fewer than {qc.min_cells} cells.")
    return Screened(
        cells.assign(cell=counts.obs.index, donor=donor, removed=removed)[["cell", "donor", *cells, "removed"]],
        counts.genes.assign(removed=np.where(rare, "min_cells", "")),
    )


def _account_for(reasons: np.ndarray, n_cells: int) -> None:
    tally = ", ".join(f"{n:,} {reason}" for reason, n in zip(*np.unique(reasons, return_counts=True), strict=True))
    if len(reasons) == n_cells:
        raise InputError(f"QC removes all {n_cells:,} cells ({tally}). Check the data, or loosen `qc`.")
    if tally:
        note(f"QC removes {len(reasons):,} of {n_cells:,} cells: {tally}.")
