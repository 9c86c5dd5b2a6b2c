"""What a comparison asks of each cell."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from donorwise.config.analysis import Comparison, Interaction
from donorwise.errors import InputError, listing
from donorwise.limits import require_at_most
from donorwise.notes import note
from donorwise.read.labels import column, has_level, labels, numbers

MAX_LEVELS = 12  # of an any-difference test, which fits every pair
MAX_AGAINST_REST = 200
_MOST_STEPS = 20  # into which a donor's values are binned
_MOSTLY_BETWEEN = 0.75  # share of a continuous condition's variance that lies between donors


@dataclass(frozen=True)
class Groups:
    """One entry for each cell."""

    left_out: dict[str, np.ndarray]  # by reason
    level: pd.Categorical  # cells of different levels never share a sample
    is_test: np.ndarray
    value: np.ndarray | None = None  # of a continuous condition, whose sides `halved` finds
    step: np.ndarray | None = None  # which of its donor's values that is
    modifier: np.ndarray | None = None  # whether it is in an interaction's test level

    @property
    def takes_part(self) -> np.ndarray:
        return ~np.any(list(self.left_out.values()), axis=0)


def find_groups(obs: pd.DataFrame, comparison: Comparison, kept: np.ndarray) -> Groups:
    """`kept` marks the cells that may take part."""
    if comparison.continuous:
        x, name, unknown = (
            numbers(obs, comparison.condition, "condition"),
            comparison.condition,
            np.zeros(len(obs), bool),
        )
        groups = Groups(
            {f"with a blank {name!r}": np.isnan(x)}, _sides(unknown, f"lower {name}", f"higher {name}"), unknown, x
        )
    elif comparison.any_difference or comparison.against_rest:
        groups = _each_level(labels(obs, comparison.condition, "condition"), comparison, kept)
    else:
        groups = _two_groups(obs, comparison.condition, comparison, "condition")
    if comparison.interaction is None:
        return groups
    other = _two_groups(obs, comparison.interaction.column, comparison.interaction, "interaction")
    names = [f"{first} and {second}" for first in groups.level.categories for second in other.level.categories]
    level = pd.Categorical.from_codes(2 * groups.is_test + other.is_test, names)
    return replace(groups, left_out=groups.left_out | other.left_out, level=level, modifier=other.is_test)


def against_rest(groups: Groups, comparison: Comparison, kept: np.ndarray) -> Iterator[tuple[str, Groups]]:
    wanted = has_level(groups.level, comparison.test, comparison.condition) if comparison.test else groups.takes_part
    names = sorted(groups.level[wanted & kept].unique())
    require_at_most(len(names), MAX_AGAINST_REST, f"levels of {comparison.condition!r}", "Name some in `test`.")
    for name in names:
        is_test = np.asarray(groups.level == name)
        yield name, replace(groups, level=_sides(is_test, f"not {name}", name), is_test=is_test)


def _sides(is_test: np.ndarray, reference: str, test: str) -> pd.Categorical:
    return pd.Categorical.from_codes(is_test.astype(int), [reference, test])


def _two_groups(obs: pd.DataFrame, name: str, sides: Comparison | Interaction, role: str) -> Groups:
    condition = labels(obs, name, role)
    for side in (side for side in ("test", "reference") if not getattr(sides, side)):
        is_number = role == "condition" and pd.api.types.is_numeric_dtype(column(obs, name, role))
        advice = " For its slope, set `continuous`." * (is_number and len(condition.categories) > 2)
        raise InputError(
            f"Give the `{side}` level of {name!r}. Its levels are {listing(condition.categories)}.{advice}"
        )
    is_test, is_reference = (has_level(condition, levels, name) for levels in (sides.test, sides.reference))
    if (both := is_test & is_reference).any():
        raise InputError(f"{listing(condition[both].unique())} is both `test` and `reference`. Keep it in one.")
    left_out = {f"with a blank {name!r}": condition.isna(), f"in other levels of {name!r}": ~(is_test | is_reference)}
    names = (" + ".join(sorted(condition[side].unique())) for side in (is_reference, is_test))
    return Groups(left_out, _sides(is_test, *names), is_test)


def _each_level(condition: pd.Categorical, comparison: Comparison, kept: np.ndarray) -> Groups:
    """A named reference comes first, and so is the reference of each of its pairs."""
    name = comparison.condition
    left_out, is_first = {f"with a blank {name!r}": condition.isna()}, has_level(condition, comparison.reference, name)
    if comparison.any_difference:
        if comparison.test:
            left_out[f"in other levels of {name!r}"] = ~(is_first | has_level(condition, comparison.test, name))
        n_levels = condition[kept & ~np.any(list(left_out.values()), axis=0)].unique().size
        require_at_most(n_levels, MAX_LEVELS, f"levels of {name!r}", "Name some in `test`, or set `continuous`.")
    first = set(condition[is_first].unique())
    condition = condition.reorder_categories(sorted(condition.categories, key=lambda level: level not in first))
    return Groups(left_out, condition, condition.codes > 0)


def halved(groups: Groups, donor: np.ndarray, rows: np.ndarray, name: str) -> tuple[np.ndarray, Groups]:
    """The `rows` of a cell type that bear on a slope in `name`, and their groups.

    Where it varies within donors, each donor's lower values are set against its higher ones. So a donor gives one
    slope, however many time points it has, and the test rests on how the donors' slopes agree.
    """
    assert groups.value is not None
    cells = pd.DataFrame({"donor": donor[rows], "x": groups.value[rows]})
    known = cells.drop_duplicates()
    by_donor = known.groupby("donor")["x"]
    x, middle = cells["x"].to_numpy(), cells["donor"].map(by_donor.mean()).to_numpy()
    if (known["x"] - by_donor.transform("mean")).var(ddof=0) > (1 - _MOSTLY_BETWEEN) * known["x"].var(ddof=0):
        side = np.sign(np.round((x - middle) / np.ptp(x), 9))
        kept = (side != 0) | (cells["donor"].map(by_donor.size()).to_numpy() == 1)
        if not kept.all():
            note(f"Left out: {(~kept).sum():,} cells at their donor's middle {name!r}, which says nothing of a slope.")
        rank = cells.groupby("donor")["x"].rank(method="dense")
        step = np.ceil(rank * np.minimum(_MOST_STEPS / rank.groupby(cells["donor"]).transform("max"), 1))
        is_test = side > 0
    else:
        if by_donor.size().max() > 1:
            note(f"{name!r} varies little within donors, so each donor's mean is used.")
        x, means, step, kept = middle, by_donor.mean(), 0, np.ones(len(rows), dtype=bool)
        is_test = x > min(means.median(), means[means < means.max()].max()) if means.nunique() > 1 else x > np.inf

    def spread(values: Any, dtype: type) -> np.ndarray:
        everywhere: np.ndarray = np.zeros(len(donor), dtype)
        everywhere[rows] = values
        return everywhere

    is_test = spread(is_test, bool)
    code = is_test * 1 if groups.modifier is None else 2 * is_test + groups.modifier
    level = pd.Categorical.from_codes(code, groups.level.categories)
    return rows[kept], replace(groups, level=level, is_test=is_test, value=spread(x, float), step=spread(step, int))
