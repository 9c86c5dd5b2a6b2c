"""A design at the level of its replicates: one unit for each donor and group."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from donorwise.design.algebra import centre_within, codes, first_members, indicators, is_nested, n_levels
from donorwise.design.checks import MIN_DONORS, adjustable
from donorwise.design.design import Design
from donorwise.errors import Untestable, listing
from donorwise.notes import note

_MOSTLY_BETWEEN = 0.75  # share of a term's variance that lies between units


@dataclass(frozen=True)
class Units:
    """Batches and covariates are `nuisance` columns between units, `inner` columns within them, or both."""

    of_sample: np.ndarray  # each sample's unit, or -1
    donor: np.ndarray
    is_test: np.ndarray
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
        """The nuisance columns and, last, the group."""
        return np.column_stack([self.nuisance, self.is_test])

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
            nuisance=self.nuisance[kept],
        )


def all_units(design: Design) -> Units:
    """Pool each donor's samples in a group: libraries of one donor are not replicates."""
    unit = codes(design.donor, design.is_test)
    first = first_members(unit)
    rows, names = design.rows, design.covariate_names
    terms = {name: design.row_covariates[:, names == name] for name in dict.fromkeys(names)}
    if design.batch_column and is_nested(design.batch, design.donor):
        note(f"{design.batch_column!r} is redundant, as each batch holds one donor, and is left out.")
    elif design.batch_column:
        terms = {design.batch_column: indicators(design.batch)[rows]} | terms

    nuisance, inner = {}, [np.empty((len(rows), 0))]
    for name, columns in terms.items():
        within = centre_within(columns, unit[rows])
        means = (columns - within)[first_members(unit[rows])]
        if np.abs(within).max() > 1e-9:
            # The library size depends on a covariate through all genes at once, which bends a straight line.
            bends = design.has_cell_covariates and columns.shape[1] == 1 and n_levels(columns[:, 0]) > 2
            inner += [columns, columns**2] if bends else [columns]
            if (within**2).sum() > (1 - _MOSTLY_BETWEEN) * columns.var(axis=0).sum() * len(rows):
                # Well measured within units, so only what never varies there need cost a donor's degree of freedom.
                values, axes = np.linalg.eigh(within.T @ within)
                means = means @ axes[:, values < 1e-9 * values.max()]
                means = means[:, means.std(axis=0) > 1e-9]
        nuisance[name] = means
    names = np.repeat(np.array(list(nuisance), dtype=str), [means.shape[1] for means in nuisance.values()] or 0)
    between = np.hstack([np.empty((len(first), 0)), *nuisance.values()])
    return Units(unit, design.donor[first], design.is_test[first], between, names, np.hstack(inner))


def unadjusted_units(design: Design) -> Units:
    """Each donor's cells in a group, as if no two shared a donor, a batch or a covariate."""
    unit = codes(design.donor, design.is_test)
    first, nothing = first_members(unit), np.empty((len(design.rows), 0))
    return Units(unit, unit[first], design.is_test[first], nothing[: len(first)], np.array([], dtype=str), nothing)


def fixed_effect_units(design: Design) -> Units:
    """Units for a model without random terms: either all in pairs, or each from a different donor."""
    units = all_units(design)
    if design.pairing == "partly paired":
        units = units.take(pairs_or_singles(design, units))
    return estimable(design, units)


def independent_parts(design: Design) -> list[Units]:
    """As `fixed_effect_units`, but a partly paired design gives its pairs and its other donors, if both can stand."""
    if design.pairing == "partly paired":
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
    nuisance = adjustable(design, units.nuisance, units.nuisance_names, units.is_test, strata)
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
