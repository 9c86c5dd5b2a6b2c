"""The design check: what each cell type has to work with, before anything is fitted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from donorwise.config.analysis import Columns, Comparison
from donorwise.design.checks import find_problem
from donorwise.design.design import Design
from donorwise.errors import listing
from donorwise.notes import note
from donorwise.solvers.algebra import n_levels

CONFOUNDED = "is confounded with"  # the report raises a note with these words to a banner


def overview(designs: Sequence[Design]) -> pd.DataFrame:
    """One row for each cell type, with counts of donors as text."""
    rows = []
    for design in designs:
        samples, problem = design.sample_table(), find_problem(design)
        levels, batches = (
            list(design.level_names[np.unique(design.level)] if design.is_omnibus else design.level_names[::-1]),
            samples.groupby("batch"),
        )
        rows.append(
            {
                "cell_type": design.cell_type,
                "pairing": _pairing(design),
                "cells": len(design.cell_row),
                "donors": ", ".join(f"{level}: {n}" for level, n in zip(levels, _donors(samples, levels), strict=True)),
                "donors_by_batch": "; ".join(
                    f"{name}: {'/'.join(_donors(own, levels))}" for name, own in batches if name
                ),
                "status": problem.status if problem else "ok",
                "reason": str(problem or ""),
            }
        )
    return pd.DataFrame(rows)


def overview_text(table: pd.DataFrame) -> str:
    lines = ["Design (donors in each group):"]
    for row in table.itertuples():
        batches = f"; by batch, {row.donors_by_batch:.150}" if row.donors_by_batch else ""
        lines += [f"  {row.cell_type}: {row.pairing}, {row.cells:,} cells; {row.donors}{batches}"]
        lines += [f"    can't be tested: {row.reason}"] if row.reason else []
    return "\n".join(lines)


def note_confounders(obs: pd.DataFrame, designs: Sequence[Design], columns: Columns, comparison: Comparison) -> None:
    """Name the columns that the model does not hold, and that change just where the group does."""
    design = max(designs, key=lambda design: len(design.cell_row))
    if not design.is_two_groups or comparison.against_rest:
        return
    named = {columns.donor, columns.batch, columns.sample, *columns.covariates, *comparison.columns}
    others = obs.iloc[design.cell_row, ~obs.columns.isin(named)]
    if found := confounders(others, design.is_test[design.cell_sample], n_levels(design.donor)):
        note(
            f"{comparison.condition!r} {CONFOUNDED} {listing(found)}: no level of that is in both groups. "
            "Unless it only renames the groups, its effect can't be told from theirs."
        )


def confounders(obs: pd.DataFrame, is_test: np.ndarray, n_donors: int) -> list[str]:
    """A column with a level for each donor only names them."""
    found = []
    for name, values in obs.items():
        code, levels = pd.factorize(values if values.dtype != object else values.astype(str))
        if (
            2 <= len(levels) < max(n_donors, 3)
            and code.min() >= 0
            and not np.isin(code[is_test], np.unique(code[~is_test])).any()
        ):
            found.append(str(name))
    return found


def _donors(samples: pd.DataFrame, levels: list[str]) -> list[str]:
    return [str(samples.loc[samples["level"] == level, "donor"].nunique()) for level in levels]


def _pairing(design: Design) -> str:
    if design.is_two_groups:
        return design.pairing
    several = pd.Series(design.level).groupby(design.donor).nunique() > 1
    return "unpaired" if not several.any() else "repeated" if several.all() else "partly repeated"
