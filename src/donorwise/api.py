"""Differential expression from Python."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from donorwise.config.analysis import QC, Calls, Columns, Comparison, Seed
from donorwise.config.data import Reading
from donorwise.design.build import build_designs
from donorwise.design.overview import note_confounders, overview, overview_text
from donorwise.errors import InputError
from donorwise.methods.registry import DEFAULT_METHODS, find_method
from donorwise.normalize.names import FITTED
from donorwise.normalize.study import fit_normalization
from donorwise.notes import logged_notes
from donorwise.qc.filters import screen
from donorwise.read.source import Source, open_counts
from donorwise.sums.accumulate import sum_counts
from donorwise.table.assemble import result_table
from donorwise.table.calls import is_de


def de(
    adata: Source,
    condition: str,
    test: Any = None,
    reference: Any = None,
    donor: str | None = None,
    *,
    by: str | None = None,
    batch: str | None = None,
    sample: str | None = None,
    covariates: Sequence[str] = (),
    layer: str | None = None,
    library_size: str | None = None,
    integrate_by: str | None = None,
    continuous: bool = False,
    any_difference: bool = False,
    against_rest: bool = False,
    interaction: Mapping[str, Any] | None = None,
    metadata: Any = (),
    subset: Mapping[str, Any] | None = None,
    calls: Mapping[str, float] | None = None,
    seed: int = 0,
    method: str = DEFAULT_METHODS[0],
    **options: Any,
) -> pd.DataFrame:
    """Test each gene for a difference between two groups of cells, with the donor as the replicate.

    Parameters
    ----------
    adata
        An AnnData, in memory or backed, or the path of a file of counts or of a sample sheet. It is left unchanged.
    condition
        The cell column that holds the groups.
    test, reference
        A level of `condition`, or a list of levels to pool. Effects are test over reference.
    donor
        The cell column that holds the donor. Pairing is read from the data.
    by
        A cell column, such as the cell type: one analysis for each of its levels.
    batch, sample, covariates
        Cell columns to model. A covariate stored as numbers is continuous; any other is a factor.
    layer
        The matrix of raw counts: a layer's name, ``"X"`` or ``"raw.X"``. By default it is looked for.
    library_size
        A cell column with each cell's total count, for data that holds only some genes.
    integrate_by
        The cell column to integrate over, for ``input="integrated"``; by default the batch, else the donor.
    continuous
        `condition` is a number, and ``log2fc`` is the slope for each of its units.
    any_difference, against_rest
        Test whether any two levels differ, or each level against all others.
    interaction
        ``{"column": "sex", "test": "F", "reference": "M"}`` tests whether the effect differs between those.
    metadata
        Paths of tables of cell or donor labels, to join by id.
    subset
        Cell columns, each with the level or levels to keep.
    calls
        Thresholds for ``is_de``: ``padj``, ``log2fc``, ``log2_mean`` and ``log2_mean_diff``.
    seed
        For any step that draws random numbers.
    method, **options
        The method and its options; see ``docs/methods.md``.

    Returns
    -------
    One row for each gene and cell type; see ``docs/outputs.md``. What was left out, and why, is logged and
    kept in ``table.attrs["notes"]``.

    Raises
    ------
    InputError
        For bad input, before any fitting.
    """
    columns = Columns.parse(
        {"donor": donor, "batch": batch, "sample": sample, "covariates": covariates, "library_size": library_size}
    )
    comparison = Comparison.parse(
        {"condition": condition, "test": test, "reference": reference, "by": by, "subset": subset}
        | {
            "continuous": continuous,
            "any_difference": any_difference,
            "against_rest": against_rest,
            "interaction": interaction,
        }
    )
    reading, seed = Reading.parse({"layer": layer, "metadata": metadata}), Seed.parse({"seed": seed}).seed
    thresholds = Calls.parse(calls or {}, "calls")
    chosen = find_method(method)
    settings = chosen.options.parse(options, f"options of {method}")
    chosen.require()

    with logged_notes() as notes, open_counts(adata, reading.layer, reading.metadata) as counts:
        screened = screen(counts, columns, QC(), seed)
        designs = build_designs(counts.obs, screened.cells, columns, comparison)
        note_confounders(counts.obs, designs, columns, comparison)
        checked = overview(designs)
        logging.getLogger("donorwise").info(overview_text(checked))
        fitted = None
        if settings.reads in FITTED:
            fitted = fit_normalization(settings.reads, counts, screened.cells, integrate_by or batch or columns.donor)
        summed = sum_counts(counts, designs, keep_cells=settings.reads is not None)
        cell_types = ((design, replace(sums, fitted=fitted)) for design, sums in summed)
        table = result_table(cell_types, screened.genes, chosen, settings, seed=seed, n_cell_types=len(designs))
    table["is_de"] = is_de(table, thresholds)
    table.attrs |= {"notes": notes, "design": checked.to_dict("records"), "method": method}
    table.attrs["settings"] = [each.model_dump() for each in (reading, columns, comparison)]
    return table


def settings_of(table: pd.DataFrame) -> tuple[Reading, Columns, Comparison]:
    if "settings" not in table.attrs:
        raise InputError("The table does not say what was compared. Pass one that `donorwise.de` returned.")
    reading, columns, comparison = table.attrs["settings"]
    return Reading.parse(reading), Columns.parse(columns), Comparison.parse(comparison)
