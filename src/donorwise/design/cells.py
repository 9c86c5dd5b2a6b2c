"""A design as a regression on cells, for the methods that take cells for replicates."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from donorwise.design.checks import MIN_DONORS, adjustable, has_shared_batches
from donorwise.design.design import Design
from donorwise.errors import listing
from donorwise.notes import note
from donorwise.solvers.algebra import codes, indicators


class CellRegression(NamedTuple):
    """One entry for each of the design's `rows`."""

    strata: np.ndarray  # which rows share an intercept: a donor's if there are pairs, or else all
    nuisance: np.ndarray


def cell_regression(design: Design) -> CellRegression:
    rows, paired = design.rows, len(design.paired_donors) >= MIN_DONORS
    if design.pairing == "partly paired":
        pairs = listing(sorted(design.paired_donors), 50)
        note(f"the effect comes from the paired donors, {pairs}." if paired else f"the one pair, {pairs}, is ignored.")
    strata = codes(design.donor)[rows] if paired else np.zeros(len(rows), dtype=int)
    batches = indicators(design.batch)[rows, 1:] if has_shared_batches(design) else np.empty((len(rows), 0))
    names = np.append(np.repeat(design.batch_column, batches.shape[1]), design.covariate_names)
    columns = np.hstack([batches, design.row_covariates])
    return CellRegression(strata, adjustable(design, columns, names, design.is_test[rows], strata))


def note_ignored(design: Design, ignores: Collection[str]) -> None:
    """Say which parts of the design a method has no place for."""
    ignored = ["the pairing"] if design.paired_donors else []
    ignored += [repr(design.batch_column)] if "batch" in ignores and design.batch_column else []
    ignored += [repr(str(name)) for name in dict.fromkeys(design.covariate_names) if "covariates" in ignores]
    if ignored:
        note(f"this test does not adjust for {', '.join(ignored)}.")
