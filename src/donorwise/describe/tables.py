"""Tables that describe a comparison's genes without testing them."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from donorwise.describe.effects import normalization_effects
from donorwise.describe.variance import partition
from donorwise.design.checks import find_problem
from donorwise.design.design import Design
from donorwise.methods.options import Options
from donorwise.normalize.fitted import Fitted
from donorwise.notes import collect_notes, note, notes_about
from donorwise.solvers.threads import serial_blas
from donorwise.sums.sums import Sums
from donorwise.table.assemble import gene_status

CellTypes = Iterable[tuple[Design, Sums]]
Variants = Mapping[str, Fitted | None]


def variance_table(cell_types: CellTypes, genes: pd.DataFrame, variants: Variants) -> pd.DataFrame:
    tables = []
    for design, sums, own, names in _expressed(cell_types, genes, variants):
        with notes_about(design.cell_type), serial_blas():
            tables.append(_labelled(partition(sums, design, own), names))
    table = _joined(tables)
    return table.reindex(columns=sorted(table, key=lambda name: name in ("mixed_residual", "is_top")))


def effect_tables(cell_types: CellTypes, genes: pd.DataFrame, variants: Variants) -> tuple[pd.DataFrame, pd.DataFrame]:
    by_gene, sizes = [], []
    for design, sums, own, names in _expressed(cell_types, genes, variants):
        with collect_notes(), serial_blas():  # the methods' own runs say what they leave out
            found = normalization_effects(sums, design, own)
        by_gene.append(_labelled(found.genes, names))
        sizes.append(found.library_sizes.assign(cell_type=design.cell_type))
    return _joined(by_gene), _joined(sizes)


def _expressed(
    cell_types: CellTypes, genes: pd.DataFrame, variants: Variants
) -> Iterator[tuple[Design, Sums, Variants, pd.DataFrame]]:
    """Each cell type that can be tested, cut to the genes that pass the default filter."""
    for design, sums in cell_types:
        if not design.is_two_groups:
            note("The variance partition and the normalisations' effects need two groups, and are left out.")
            return
        kept = np.flatnonzero((genes["removed"] == "") & (gene_status(sums, design, Options()) == "ok"))
        if len(kept) and not find_problem(design):
            own = {name: fitted and fitted.take(kept) for name, fitted in variants.items()}
            yield design, sums.take(kept), own, genes.iloc[kept][["gene"]].assign(cell_type=design.cell_type)


def _labelled(table: pd.DataFrame, names: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([names.iloc[table.index].reset_index(drop=True), table.reset_index(drop=True)], axis=1)


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["gene", "cell_type"])
