"""What makes a design untestable by any method."""

from collections.abc import Sequence

import numpy as np

from donorwise.design.design import Design
from donorwise.errors import InputError, Untestable, listing
from donorwise.notes import collect_notes, note
from donorwise.solvers.algebra import centre_within, independent_columns, indicators, is_nested, n_levels

MIN_DONORS = 2
MAIN_EFFECT = "a main effect"
_CURE = f"{MIN_DONORS}, as the donor is the replicate. Check the `donor` column, or add donors."


def check_design(design: Design) -> None:
    if design.is_omnibus:
        return _check_any_pair(design)
    if design.has_terms:
        check_levels(design, design.donor, design.level)
    elif min(n_test := len(design.test_donors), n_reference := len(design.reference_donors)) < MIN_DONORS:
        raise Untestable(
            "too_few_samples",
            f"the test group has {n_test} donor(s) and the reference group {n_reference}, but each needs {_CURE}",
        )
    batches_by_group = [n_levels(design.batch[design.tested == value]) for value in np.unique(design.tested)]
    if min(batches_by_group) == 1 and is_nested(design.batch, design.tested) and len(batches_by_group) == 2:
        raise confounded(design, [design.batch_column])
    if design.has_terms:
        _check_within_donors(design)
    if design.covariate_names.size:
        adjustable(design, *row_nuisance(design), design.tested[design.rows])
    return None


def check_levels(design: Design, donor: np.ndarray, level: np.ndarray) -> None:
    """For a slope or an interaction, with the `donor` and `level` of each sample or unit that is used."""
    for number, name in enumerate(design.level_names.tolist()):
        if (n := n_levels(donor[level == number])) < MIN_DONORS:
            raise Untestable("too_few_samples", f"{name!r} has {n} donor(s), but needs {_CURE}")


def row_nuisance(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """The main effects and the covariates of the design's `rows`, and their names."""
    main = design.terms[design.rows, :-1]
    return np.hstack([main, design.row_covariates]), np.append([MAIN_EFFECT] * main.shape[1], design.covariate_names)


def bends(design: Design, column: np.ndarray) -> bool:
    """Whether a share of the library needs a cell covariate's square: the library follows it through all genes."""
    return n_levels(column) > 2 and np.abs(centre_within(column[:, None], design.rows)).max() > 1e-9


def _check_within_donors(design: Design) -> None:
    """What varies within donors must not follow from their batches and covariates, before time points are pooled."""
    rows, donor = design.rows, design.donor[design.rows]
    columns, names = row_nuisance(design)
    if independent_columns(centre_within(design.terms[rows], donor))[-1]:
        batches = indicators(design.batch)[rows]
        names = np.append(names, [design.batch_column] * batches.shape[1])
        with collect_notes():
            adjustable(design, np.hstack([columns, batches]), names, design.tested[rows], donor)


def _check_any_pair(design: Design) -> None:
    problems = [find_problem(pair) for _, _, pair in design.contrasts()]
    if None not in problems:
        raise next(filter(None, problems), Untestable("too_few_samples", "it has cells of one level alone."))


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
    design: Design, columns: np.ndarray, names: np.ndarray, tested: np.ndarray, strata: np.ndarray | None = None
) -> np.ndarray:
    """The nuisance `columns` that add to a model with an intercept for each of `strata` (or just one).

    Raises where they leave nothing of the group to estimate.
    """
    model = centre_within(np.column_stack([columns, tested]), np.zeros(len(tested)) if strata is None else strata)
    kept = independent_columns(model)
    if not kept[-1]:
        weights = np.linalg.lstsq(model[:, :-1][:, kept[:-1]], model[:, -1])[0]
        raise confounded(design, list(dict.fromkeys(names[kept[:-1]][np.abs(weights) > 1e-6])) or ["the donor"])
    if redundant := [
        name for name in dict.fromkeys(names) if name != MAIN_EFFECT and not kept[:-1][names == name].any()
    ]:
        note(f"{listing(redundant)} is redundant, being constant or fixed by the other terms, and is left out.")
    return columns[:, kept[:-1]]


def has_shared_batches(design: Design) -> bool:
    """Whether there is a batch to adjust for."""
    if design.batch_column and is_nested(design.batch, design.donor):
        note(f"{design.batch_column!r} is redundant, as each batch holds one donor, and is left out.")
        return False
    return bool(design.batch_column)
