"""A design at the level of its replicates: one unit for each donor and group."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from donorwise.design.checks import MAIN_EFFECT, MIN_DONORS, adjustable, bends, check_levels, has_shared_batches
from donorwise.design.design import Design
from donorwise.errors import Untestable, listing
from donorwise.notes import collect_notes, note
from donorwise.solvers.algebra import centre_within, codes, first_members, indicators, n_levels

_MOSTLY_BETWEEN = 0.75  # share of a term's variance that lies between units
_MOST_OWN_RESPONSES = 24  # donors; each costs a column, and without it the test is only more cautious


@dataclass(frozen=True)
class Units:
    """Batches and covariates are `nuisance` columns between units, `inner` columns within them, or both."""

    of_sample: np.ndarray  # each sample's unit, or -1
    donor: np.ndarray
    is_test: np.ndarray
    tested: np.ndarray  # the same, unless the design has terms
    nuisance: np.ndarray  # units x columns, with no intercept
    nuisance_names: np.ndarray
    inner: np.ndarray  # one row for each of the design's `rows`

    @cached_property
    def strata(self) -> np.ndarray:
        """Which units share an intercept: a donor's pair, or all of them."""
        paired = n_levels(self.donor) < len(self.donor)
        return codes(self.donor) if paired else np.zeros(len(self.donor), dtype=int)

    @property
    def columns(self) -> np.ndarray:
        """The nuisance columns and, last, the tested one."""
        return np.column_stack([self.nuisance, self.tested])

    @cached_property
    def _members(self) -> sparse.csr_array:
        samples = np.flatnonzero(self.of_sample >= 0)
        shape = (len(self.of_sample), len(self.donor))
        return sparse.csr_array((np.ones(len(samples)), (samples, self.of_sample[samples])), shape=shape)

    @property
    def first_samples(self) -> np.ndarray:
        return first_members(self.of_sample)[-len(self.donor) :]

    def pool(self, values: np.ndarray) -> np.ndarray:
        """Add up the last axis of `values` from samples to units."""
        return np.ascontiguousarray(values @ self._members)

    def model_matrix(self) -> np.ndarray:
        """An intercept, the donors if paired, and the `columns`."""
        return np.column_stack([np.ones(len(self.donor)), indicators(self.strata)[:, 1:], self.columns])

    def take(self, kept: np.ndarray) -> "Units":
        return replace(
            self,
            of_sample=np.where(kept, np.cumsum(kept) - 1, -1)[self.of_sample],
            donor=self.donor[kept],
            is_test=self.is_test[kept],
            tested=self.tested[kept],
            nuisance=self.nuisance[kept],
        )


def all_units(design: Design) -> Units:
    """Pool each donor's samples in a group: libraries of one donor are not replicates."""
    unit = codes(design.donor, design.modifier, design.is_test)
    first = first_members(unit)
    rows, names = design.rows, design.covariate_names
    terms = {name: design.row_covariates[:, names == name] for name in dict.fromkeys(names)}
    if has_shared_batches(design):
        terms = {design.batch_column: indicators(design.batch)[rows]} | terms

    weights = indicators(unit).T * design.library if design.has_terms else None
    own = (
        design.is_test[first, None] if weights is None else weights @ design.terms / weights.sum(axis=1, keepdims=True)
    )
    nuisance, inner = {MAIN_EFFECT: own[:, :-1]}, [np.empty((len(rows), 0))]
    for name, columns in terms.items():
        within = centre_within(columns, unit[rows])
        means = (columns - within)[first_members(unit[rows])]
        if np.abs(within).max() > 1e-9:
            inner += [columns, columns**2] if bends(design, columns[:, 0]) else [columns]
            if (within**2).sum() > (1 - _MOSTLY_BETWEEN) * columns.var(axis=0).sum() * len(rows):
                # Well measured within units, so only what never varies there need cost a donor's degree of freedom.
                values, axes = np.linalg.eigh(within.T @ within)
                means = means @ axes[:, values < 1e-9 * values.max()]
                means = means[:, means.std(axis=0) > 1e-9]
        nuisance[name] = means
    names = np.repeat(np.array(list(nuisance), dtype=str), [means.shape[1] for means in nuisance.values()] or 0)
    between = np.hstack([np.empty((len(first), 0)), *nuisance.values()])
    return Units(unit, design.donor[first], design.is_test[first], own[:, -1], between, names, np.hstack(inner))


def unadjusted_units(design: Design) -> Units:
    """Each donor's cells in a group, as if no two shared a donor, a batch or a covariate."""
    unit = codes(design.donor, design.is_test)
    first, nothing = first_members(unit), np.empty((len(design.rows), 0))
    is_test = design.is_test[first]
    return Units(unit, unit[first], is_test, is_test, nothing[: len(first)], np.array([], dtype=str), nothing)


def fixed_effect_units(design: Design) -> Units:
    """Units for a model without random terms: either all in pairs, or each from a different donor."""
    units = all_units(design)
    if design.has_terms:
        return _units_for_terms(design, units)
    if design.pairing == "partly paired":
        units = units.take(pairs_or_singles(design, units))
    return estimable(design, units)


def independent_parts(design: Design) -> list[Units]:
    """As `fixed_effect_units`, but a partly paired design gives its pairs and its other donors, if both can stand."""
    if design.pairing == "partly paired" and not design.has_terms:
        units = all_units(design)
        in_pair = np.isin(units.donor, list(design.paired_donors))
        parts = [units.take(in_pair), units.take(~in_pair)]
        if all(min(part.is_test.sum(), (~part.is_test).sum()) >= MIN_DONORS for part in parts):
            with suppress(Untestable):
                parts = [estimable(design, part) for part in parts]
                note(
                    f"combines a paired analysis of the donors {listing(sorted(design.paired_donors), 50)} "
                    f"with an unpaired one of {listing(parts[1].donor, 50)}."
                )
                return parts
    return [fixed_effect_units(design)]


def estimable(design: Design, units: Units, *, paired: bool = True) -> Units:
    """Drop redundant nuisance columns, and refuse a model that leaves no residual, with any pairs fixed if `paired`."""
    strata = units.strata * paired
    nuisance = adjustable(design, units.nuisance, units.nuisance_names, units.tested, strata)
    if len(units.donor) - n_levels(strata) - nuisance.shape[1] < 2:
        raise Untestable(
            "too_few_samples",
            "there are too few donors for so many batches and covariates. Adjust for fewer, or add donors.",
        )
    return replace(units, nuisance=nuisance)


def pairs_or_singles(design: Design, units: Units) -> np.ndarray:
    """Keep the pairs alone, unless both groups have more unpaired donors than there are pairs."""
    pairs = design.paired_donors
    kept = np.isin(units.donor, list(pairs))
    singles = {side: int((~kept & (units.is_test == side)).sum()) for side in (False, True)}
    if len(pairs) >= max(MIN_DONORS, min(singles.values())):
        note(f"uses the paired donors {listing(sorted(pairs), 50)}, not {listing(units.donor[~kept], 50)}.")
        return kept
    kept = ~kept
    cells, library = units.pool(design.cells), units.pool(design.library)
    for donor in sorted(pairs):
        # The side whose group is smaller; on a tie, the side with more cells.
        unit = min(
            np.flatnonzero(units.donor == donor), key=lambda u: (singles[units.is_test[u]], -cells[u], -library[u])
        )
        kept[unit] = True
        singles[units.is_test[unit]] += 1
    if min(singles.values()) < MIN_DONORS:
        raise Untestable("too_few_samples", "there is one pair, and too few unpaired donors. Add donors.")
    note(f"uses every donor, but the paired ones, {listing(sorted(pairs), 50)}, in one group only.")
    return kept


def _units_for_terms(design: Design, units: Units) -> Units:
    """Donors with several units are compared within themselves, unless one unit of every donor says much more."""
    found, problems = [], []
    for weight, choose in ((2, _within_donors), (1, _one_for_each_donor)):
        try:
            with collect_notes() as notes:
                own = choose(design, units)
                check_levels(design, design.donor[own.first_samples], design.level[own.first_samples])
                own = estimable(design, own)
            found.append((weight * (len(own.donor) - own.model_matrix().shape[1]), own, notes))
        except Untestable as problem:
            problems.append(problem)
    if not found:
        raise problems[n_levels(units.donor) == len(units.donor)]
    _, best, notes = max(found, key=lambda each: each[0])
    if (unused := best.of_sample < 0).any():
        names = (
            f"{donor}: {level}"
            for donor, level in zip(design.donor[unused], design.level_names[design.level[unused]], strict=True)
        )
        notes.append(
            f"only some donors can be compared within themselves, so {listing(dict.fromkeys(names), 50)} is not used."
        )
    for text in notes:
        note(text)
    return best


def _within_donors(design: Design, units: Units) -> Units:
    donor, modifier = codes(units.donor), design.modifier[units.first_samples]
    # A donor in all four levels has its own mean under each modifier and its own response: it gives one interaction.
    is_crossed = np.bincount(donor)[donor] == 4
    stratum = codes(donor, modifier & is_crossed)
    if 0 < is_crossed.sum() // 4 <= _MOST_OWN_RESPONSES:
        responses = indicators(donor)[:, np.unique(donor[is_crossed])] * units.nuisance[:, :1]
        names = np.append(units.nuisance_names, [MAIN_EFFECT] * responses.shape[1])
        units = replace(units, nuisance=np.hstack([units.nuisance, responses]), nuisance_names=names)
    if not (has_partner := np.bincount(stratum)[stratum] > 1).any():
        raise Untestable("too_few_samples", "no donor has two samples.")
    return replace(units, donor=stratum).take(has_partner)


def _one_for_each_donor(design: Design, units: Units) -> Units:
    order = np.lexsort([-units.pool(design.library), units.donor])
    return units.take(np.isin(np.arange(len(order)), order[first_members(units.donor[order])]))
