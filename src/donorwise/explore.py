"""The workflow's other stages, from Python. Each takes an AnnData or a path, and leaves it unchanged."""

from collections.abc import Mapping, Sequence
from typing import Any

import anndata
import numpy as np
import pandas as pd

from donorwise.config.analysis import QC, Columns, Comparison, Seed
from donorwise.config.stages import Clustering, Normalizing
from donorwise.describe.tables import variance_table
from donorwise.design.build import build_designs
from donorwise.normalize.export import normalized_cells
from donorwise.normalize.fitted import Fitted
from donorwise.normalize.names import FITTED
from donorwise.normalize.study import fit_normalization
from donorwise.notes import logged_notes
from donorwise.qc.filters import screen
from donorwise.qc.metrics import cell_metrics
from donorwise.read.counts import Counts
from donorwise.read.genes import find_genes
from donorwise.read.source import Source, open_counts
from donorwise.sums.accumulate import sum_counts


def hippo(adata: Source, *, layer: str | None = None, seed: int = 0, **clustering: Any) -> pd.DataFrame:
    """Each cell's HIPPO cluster at every level. `clustering` takes the config's `k`, `z`, `subset` and `markers`."""
    from donorwise.clustering.run import cluster  # slow to import

    settings, seeded = Clustering.parse(clustering), Seed.parse({"seed": seed})
    with logged_notes(), open_counts(adata, layer) as counts:
        return cluster(counts, _non_empty(counts, None), settings, seeded.seed).labels.set_index("cell")


def normalized(
    adata: Source,
    normalization: str,
    *,
    integrate_by: str | None = None,
    genes: Sequence[str] | None = None,
    layer: str | None = None,
    library_size: str | None = None,
) -> anndata.AnnData:
    """The non-empty cells' values. The fit uses all genes; name `genes` to keep a dense result small."""
    settings = Normalizing.parse({"normalizations": normalization, "integrate_by": integrate_by})
    with logged_notes(), open_counts(adata, layer) as counts:
        wanted = None if genes is None else np.unique(list(find_genes(counts.genes, genes, "genes").values()))
        cells = _non_empty(counts, library_size)
        fitted = _variants(counts, cells, settings, "")[normalization]
        return normalized_cells(counts, cells, normalization, fitted, wanted)


def variance_partition(
    adata: Source,
    condition: str,
    test: Any = None,
    reference: Any = None,
    donor: str | None = None,
    *,
    by: str | None = None,
    subset: Mapping[str, Any] | None = None,
    layer: str | None = None,
    normalizations: Sequence[str] | None = None,
    integrate_by: str | None = None,
    **columns: Any,
) -> pd.DataFrame:
    """Each gene's variance by donor, group and the rest. The arguments, and `columns`, are those of `de`."""
    design = Columns.parse({"donor": donor} | columns)
    comparison = Comparison.parse(
        {"condition": condition, "test": test, "reference": reference, "by": by, "subset": subset}
    )
    settings = Normalizing.parse({"normalizations": normalizations, "integrate_by": integrate_by})
    with logged_notes(), open_counts(adata, layer) as counts:
        screened = screen(counts, design, QC())
        designs = build_designs(counts.obs, screened.cells, design, comparison)
        variants = _variants(counts, screened.cells, settings, design.batch or design.donor)
        return variance_table(sum_counts(counts, designs, keep_cells=True), screened.genes, variants)


def _non_empty(counts: Counts, library_size: str | None) -> pd.DataFrame:
    cells = cell_metrics(counts, library_size)
    return cells.assign(donor="all", removed=np.where(cells["library_size"] > 0, "", "empty"))


def _variants(counts: Counts, cells: pd.DataFrame, settings: Normalizing, batch: str) -> dict[str, Fitted | None]:
    by = settings.integrate_by or batch
    return {name: fit_normalization(name, counts, cells, by) if name in FITTED else None for name in settings.variants}
