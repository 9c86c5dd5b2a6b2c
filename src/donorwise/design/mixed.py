"""A design as a mixed model: fixed columns, random intercepts and the test's degrees of freedom."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from donorwise.design.checks import MAIN_EFFECT, adjustable, bends, row_nuisance
from donorwise.design.design import Design
from donorwise.design.units import Units, all_units, estimable, fixed_effect_units, pairs_or_singles
from donorwise.errors import Untestable
from donorwise.notes import note
from donorwise.solvers.algebra import centre_within, codes, independent_columns, is_nested, n_levels


@dataclass(frozen=True)
class MixedModel:
    """Rows are cells if `by_cell`, else samples. The group is the last fixed column.

    `nested` runs from the innermost term outwards. `df` is nlme's, or None where its rule does not hold.
    """

    by_cell: bool
    fixed: np.ndarray
    nested: list[np.ndarray]
    crossed: list[np.ndarray]
    df: int | None


def mixed_model(design: Design, random: Sequence[str], offset: bool = False) -> MixedModel:
    if len(design.cell_row) < 2 * design.n_samples:
        raise Untestable(
            "too_few_cells", "a model of cells needs two in the average sample. Use a method on donors' totals."
        )
    rows = design.rows
    # There are no random slopes, so a slope is tested between each donor's lower and higher values alone.
    course = centre_within(design.terms, codes(design.donor, design.level))[rows]
    tested = design.tested[rows] - course[:, -1:].sum(axis=1)
    columns, names = row_nuisance(design)
    if offset:
        bent = np.array([bends(design, own) for own in columns.T], dtype=bool) & (names != MAIN_EFFECT)
        columns, names = np.hstack([columns, columns[:, bent] ** 2]), np.append(names, names[bent])
    covariates = adjustable(
        design, np.hstack([course, columns]), np.append([MAIN_EFFECT] * course.shape[1], names), tested
    )
    fixed = np.column_stack([np.ones(len(rows)), covariates, tested])

    nested, crossed = arrange(_random_terms(design, random))
    exact = not crossed and not design.has_terms and _is_even(design, nested)
    nested, crossed = [term[rows] for term in nested], [term[rows] for term in crossed]

    df = _containment_df(fixed, nested, len(design.cell_row)) if exact else _spare_levels(fixed, nested[0])
    if df < 1:
        raise Untestable(
            "too_few_samples", "there are too few donors for so many covariates. Adjust for fewer, or add donors."
        )
    return MixedModel(design.has_cell_covariates, fixed, nested, crossed, df if exact else None)


def mixed_units(design: Design, random: Sequence[str]) -> tuple[Units, MixedModel]:
    """A mixed model whose rows are units. It may have no random term, and a batch that splits units is not one."""
    if design.has_terms:  # donors are fixed
        units = fixed_effect_units(design)
        return units, MixedModel(False, units.model_matrix(), [], [], None)
    units, batch = all_units(design), design.batch_column
    if len(design.paired_donors) == 1:  # which can't tell the donors' variance from the residual one
        units = units.take(pairs_or_singles(design, units))
    terms = [units.donor] if "donor" in random and units.strata.any() else []
    fixed = np.ones(len(units.nuisance_names), dtype=bool)
    if batch in units.nuisance_names and is_nested(codes(design.donor, design.is_test), design.batch):
        fixed = units.nuisance_names != batch
        own = design.batch[units.first_samples]
        terms += [own] if _is_wanted(design, random) and n_levels(own) > 1 else []
    units = estimable(
        design,
        replace(units, nuisance=units.nuisance[:, fixed], nuisance_names=units.nuisance_names[fixed]),
        paired=False,
    )
    columns = np.column_stack([np.ones(len(units.donor)), units.columns])
    nested, crossed = arrange([codes(term) for term in terms])
    return units, MixedModel(False, columns, nested, crossed, None)


def arrange(terms: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The chain of nested terms that starts at the finest one, and the others."""
    nested: list[np.ndarray] = []
    crossed: list[np.ndarray] = []
    for term in sorted(terms, key=lambda term: -n_levels(term)):
        (nested if not nested or is_nested(nested[-1], term) else crossed).append(term)
    return nested, crossed


def _is_wanted(design: Design, random: Sequence[str]) -> bool:
    """Whether the batch is to be a random term."""
    if design.batch_column and "batch" not in random:
        note(f"{design.batch_column!r} is not adjusted for, as `random` leaves the batch out.")
    return "batch" in random


def _spare_levels(fixed: np.ndarray, term: np.ndarray) -> int:
    """The term's levels, less the fixed columns that vary only between them."""
    return n_levels(term) - int((~independent_columns(centre_within(fixed, term))).sum())


def _is_even(design: Design, terms: list[np.ndarray]) -> bool:
    """Whether counting levels gives honest degrees of freedom."""
    if not all(n_levels(term, design.is_test) in (n_levels(term), 2 * n_levels(term)) for term in terms):
        return False
    for group in (design.is_test, ~design.is_test):
        cells = np.bincount(codes(design.donor[group]), design.cells[group])
        if cells.sum() ** 2 / (cells**2).sum() < len(cells) / 2:  # under half of the donors, in effect
            return False
    return True


def _random_terms(design: Design, random: Sequence[str]) -> list[np.ndarray]:
    """The distinct groupings of the samples that `random` asks for."""
    wanted = [
        ("donor", design.donor),
        # Where a donor has several samples in a group, they share that donor's own response.
        ("sample", codes(design.donor, design.is_test)),
        *[
            ("sample", codes(design.donor, design.modifier, side))
            for side in (design.modifier, design.is_test)
            if design.modifier.any()
        ],
        ("sample", np.arange(design.n_samples)),
        ("batch", design.batch),
    ]
    terms: list[np.ndarray] = []
    for name, factor in wanted:
        if not (_is_wanted(design, random) if name == "batch" else name in random):
            continue
        if n_levels(factor) > 1 and not any(is_nested(factor, t) and is_nested(t, factor) for t in terms):
            terms.append(codes(factor))
        elif name == "batch" and design.batch_column:
            note(f"{design.batch_column!r} is redundant, being constant or the donor or sample again, and is left out.")
    if not terms:
        raise Untestable("too_few_samples", "no term of `random` has two levels. Add `donor` to it.")
    return terms


def _containment_df(fixed: np.ndarray, nested: list[np.ndarray], n_cells: int) -> int:
    """nlme's rule: the units of the level at which the group varies, less all that is estimated from them."""
    levels = [np.arange(len(fixed)), *nested, np.zeros(len(fixed))]
    sizes = [n_cells, *(n_levels(level) for level in levels[1:])]
    varies = [independent_columns(centre_within(fixed, level)) for level in levels]
    for (inner, outer), (n_inner, n_outer) in zip(pairwise(varies), pairwise(sizes), strict=True):
        if outer[-1]:
            return n_inner - n_outer - int(outer.sum() - inner.sum())
    raise AssertionError("the group varies, or `adjustable` would have refused")
