"""A design at the level of its replicates: one unit for each donor and group."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from donorwise.design.algebra import codes, first_members, indicators, is_nested, n_levels
from donorwise.design.checks import MIN_DONORS, adjustable
from donorwise.design.design import Design
from donorwise.errors import Untestable, listing
from donorwise.notes import note


@dataclass(frozen=True)
class Units:
    """`nuisance` holds the batch and covariate columns, as means over each unit's cells, and no intercept."""

    members: sparse.csr_array  # samples x units
    donor: np.ndarray
    is_test: np.ndarray
    nuisance: np.ndarray
    nuisance_names: np.ndarray

    @property
    def paired(self) -> bool:
        return n_levels(self.donor) < len(self.donor)

    @property
    def strata(self) -> np.ndarray:
        """Which units share an intercept: a donor's pair, or all of them."""
        return codes(self.donor) if self.paired else np.zeros(len(self.donor), dtype=int)

    def pool(self, values: np.ndarray) -> np.ndarray:
        """Add up the last axis of `values` from samples to units."""
        return np.ascontiguousarray(values @ self.members)

    def model_matrix(self) -> np.ndarray:
        """Intercept, the donors if paired, the nuisance columns and, last, the group."""
        return np.column_stack([np.ones(len(self.donor)), indicators(self.strata)[:, 1:], self.nuisance, self.is_test])

    def take(self, kept: np.ndarray) -> "Units":
        return replace(
            self,
            members=self.members[:, np.flatnonzero(kept)],
            donor=self.donor[kept],
            is_test=self.is_test[kept],
            nuisance=self.nuisance[kept],
        )


def all_units(design: Design) -> Units:
    """Pool each donor's samples in a group: libraries of one donor are not replicates."""
    unit = codes(design.donor, design.is_test)
    first = first_members(unit)
    members = sparse.csr_array((np.ones(len(unit)), (np.arange(len(unit)), unit)))
    columns, names = design.covariates, design.covariate_names
    if design.batch_column and is_nested(design.batch, design.donor):
        note(f"{design.batch_column!r} is redundant, as each batch holds one donor, and is left out.")
    elif design.batch_column:
        batches = indicators(design.batch)
        columns = np.hstack([batches, columns])
        names = np.concatenate([[design.batch_column] * batches.shape[1], names])
    means = members.T @ (columns * design.cells[:, None]) / (design.cells @ members)[:, None]
    return Units(members, design.donor[first], design.is_test[first], means, names)


def fixed_effect_units(design: Design) -> Units:
    """Units for a model without random terms: either all in pairs, or each from a different donor."""
    units = all_units(design)
    if design.pairing == "partly paired":
        units = units.take(_pairs_or_singles(design, units))
    return _estimable(design, units)


def independent_parts(design: Design) -> list[Units]:
    """As `fixed_effect_units`, but a partly paired design gives its pairs and its other donors, if both can stand."""
    if design.pairing == "partly paired":
        units = all_units(design)
        in_pair = np.isin(units.donor, list(design.paired_donors))
        parts = [units.take(in_pair), units.take(~in_pair)]
        if all(min(part.is_test.sum(), (~part.is_test).sum()) >= MIN_DONORS for part in parts):
            with suppress(Untestable):
                parts = [_estimable(design, part) for part in parts]
                note(
                    f"combines a paired analysis of the donors {listing(sorted(design.paired_donors), 50)} "
                    f"with an unpaired one of {listing(parts[1].donor, 50)}."
                )
                return parts
    return [fixed_effect_units(design)]


def _estimable(design: Design, units: Units) -> Units:
    """Drop redundant nuisance columns, and refuse a model that leaves no residual."""
    nuisance = adjustable(design, units.nuisance, units.nuisance_names, units.is_test, units.strata)
    if len(units.donor) - n_levels(units.strata) - nuisance.shape[1] < 2:
        raise Untestable(
            "too_few_samples",
            "there are too few donors for so many batches and covariates. Adjust for fewer, or add donors.",
        )
    return replace(units, nuisance=nuisance)


def _pairs_or_singles(design: Design, units: Units) -> np.ndarray:
    """Keep the pairs alone, unless both groups have more unpaired donors than there are pairs."""
    pairs = design.paired_donors
    kept = np.isin(units.donor, list(pairs))
    singles = {side: int((~kept & (units.is_test == side)).sum()) for side in (False, True)}
    if len(pairs) >= max(MIN_DONORS, min(singles.values())):
        note(f"uses the paired donors {listing(sorted(pairs), 50)}, not {listing(units.donor[~kept], 50)}.")
        return kept
    kept = ~kept
    cells = design.cells @ units.members
    for donor in sorted(pairs):
        # The side whose group is smaller; on a tie, the side with more cells.
        unit = min(np.flatnonzero(units.donor == donor), key=lambda u: (singles[units.is_test[u]], -cells[u]))
        kept[unit] = True
        singles[units.is_test[unit]] += 1
    if min(singles.values()) < MIN_DONORS:
        raise Untestable("too_few_samples", "there is one pair, and too few unpaired donors. Add donors.")
    note(f"uses every donor, but the paired ones, {listing(sorted(pairs), 50)}, in one group only.")
    return kept
