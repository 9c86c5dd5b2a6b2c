"""The report's plots, from Python. Each returns a matplotlib Figure; `table` is what `donorwise.de` gave."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from donorwise.api import settings_of
from donorwise.config.analysis import QC, Calls
from donorwise.describe.donors import donor_values, with_components
from donorwise.design.build import build_designs
from donorwise.errors import InputError
from donorwise.figures import cell_types, donors
from donorwise.figures import volcano as genes
from donorwise.qc.filters import screen
from donorwise.read.genes import find_genes
from donorwise.read.source import Source, open_counts
from donorwise.sums.accumulate import sum_counts


def volcano(table: pd.DataFrame) -> Figure:
    return genes.volcano(_tested(table))


def mean_difference(table: pd.DataFrame, **calls: float) -> Figure:
    """Raw means against their difference, with the thresholds `log2_mean` and `log2_mean_diff`."""
    return genes.mean_difference(_tested(table), Calls.parse(calls))


def across_cell_types(table: pd.DataFrame) -> Figure:
    return cell_types.across_cell_types(_tested(table))


def gene(adata: Source, table: pd.DataFrame, name: str) -> Figure:
    """The gene's value in every donor of the table's comparison."""
    names, each = _values(adata, table)
    row = find_genes(names, [name], "name")[name]
    return donors.gene_by_donor(pd.concat(units.assign(cpm=cpm[row]) for units, cpm in each), name)


def samples(adata: Source, table: pd.DataFrame) -> Figure:
    """Principal components of the donors' expression."""
    return donors.sample_components(
        pd.concat(with_components(*own) for own in _values(adata, table)[1] if len(own[0]) > 2)
    )


def _tested(table: pd.DataFrame) -> pd.DataFrame:
    if not (table["status"] == "ok").any():
        raise InputError("The table holds no tested gene, so there is nothing to plot.")
    return table


def _values(adata: Source, table: pd.DataFrame) -> tuple[pd.DataFrame, list[Any]]:
    reading, columns, comparison = settings_of(table)
    with open_counts(adata, reading.layer, reading.metadata) as counts:
        designs = build_designs(counts.obs, screen(counts, columns, QC()).cells, columns, comparison)
        return counts.genes, [donor_values(*own) for own in sum_counts(counts, designs) if own[0].n_samples]
