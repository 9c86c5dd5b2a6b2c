"""What makes a design untestable by any method."""

from collections.abc import Sequence

import numpy as np

from donorwise.design.algebra import centre_within, independent_columns, is_nested, n_levels
from donorwise.design.design import Design
from donorwise.errors import InputError, Untestable, listing
from donorwise.notes import collect_notes, note

MIN_DONORS = 2


def check_design(design: Design) -> None:
    n_test, n_reference = len(design.test_donors), len(design.reference_donors)
    if min(n_test, n_reference) < MIN_DONORS:
        raise Untestable(
            "too_few_samples",
            f"the test group has {n_test} donor(s) and the reference group {n_reference}, but each needs "
            f"{MIN_DONORS}, as the donor is the replicate. Check the `donor` column, or add donors.",
        )
    batches_by_group = [n_levels(design.batch[design.is_test == side]) for side in (True, False)]
    if min(batches_by_group) == 1 and is_nested(design.batch, design.is_test):
        raise confounded(design, [design.batch_column])
    if design.covariate_names.size:
        adjustable(design, design.row_covariates, design.covariate_names, design.is_test[design.rows])


def find_problem(design: Design) -> Untestable | None:
    try:
        with collect_notes():  # each method reports on its own model
            check_design(design)
    except Untestable as problem:
        return problem
    return None


def require_one_testable(designs: Sequence[Design]) -> None:
    problems = []
    for design in designs:
        if (problem := find_problem(design)) is None:
            return
        problems.append((design, problem))
    raise nothing_testable(problems)


def nothing_testable(problems: Sequence[tuple[Design, Untestable]]) -> InputError:
    largest, reason = max(problems, key=lambda problem: len(problem[0].cell_row))
    if len(problems) == 1:
        return InputError(f"Nothing can be tested: {reason}")
    return InputError(f"No cell type can be tested. In the largest, {largest.cell_type!r}, {reason}")


def confounded(design: Design, names: Sequence[str]) -> Untestable:
    return Untestable(
        "confounded",
        f"{design.condition_column!r} is confounded with {listing(names)}, so their effects can't be told apart. "
        "Don't adjust for it, or add samples that break the link.",
    )


def adjustable(
    design: Design, columns: np.ndarray, names: np.ndarray, is_test: np.ndarray, strata: np.ndarray | None = None
) -> np.ndarray:
    """The nuisance `columns` that add to a model with an intercept for each of `strata` (or just one).

    Raises where they leave nothing of the group to estimate.
    """
    model = centre_within(np.column_stack([columns, is_test]), np.zeros(len(is_test)) if strata is None else strata)
    kept = independent_columns(model)
    if not kept[-1]:
        weights = np.linalg.lstsq(model[:, :-1][:, kept[:-1]], model[:, -1])[0]
        raise confounded(design, list(dict.fromkeys(names[kept[:-1]][np.abs(weights) > 1e-6])))
    if redundant := [name for name in dict.fromkeys(names) if not kept[:-1][names == name].any()]:
        note(f"{listing(redundant)} is redundant, being constant or fixed by the other terms, and is left out.")
    return columns[:, kept[:-1]]
