"""Designs in which the groups differ only by chance."""

from dataclasses import replace

import numpy as np

from donorwise.design.algebra import codes, first_members, is_nested
from donorwise.design.checks import check_design
from donorwise.design.design import Design
from donorwise.errors import Untestable
from donorwise.notes import collect_notes

_TRIES = 30  # for each split wanted, before concluding that there are no more


def donor_splits(design: Design, n: int, rng: np.random.Generator) -> list[Design]:
    """Up to `n` distinct designs in which half of the donors have their group labels exchanged.

    The halves are even within each true group and batch, and the true group becomes a covariate. So a real
    effect neither leaks into the comparison nor inflates its residuals.
    """
    donor = codes(design.donor)
    batch = np.zeros(len(donor)) if is_nested(design.batch, design.donor) else design.batch
    side = np.bincount(donor, design.is_test) / np.bincount(donor)
    groups, batches = np.sign(side) + (side == 1), codes(batch)[first_members(donor)]
    null = replace(
        design,
        condition_column="the exchanged labels",
        cell_covariates=np.column_stack([design.cell_covariates, design.is_test[design.cell_sample]]),
        covariate_names=np.append(design.covariate_names, design.condition_column),
    )
    splits: dict[bytes, Design | None] = {}
    for _ in range(_TRIES * n):
        exchanged = alternate(rng, groups, batches)
        if (key := (exchanged ^ exchanged[0]).tobytes()) not in splits:  # a split and its mirror are one test
            splits[key] = _if_testable(replace(null, is_test=design.is_test ^ exchanged[donor]))
        if sum(split is not None for split in splits.values()) == n:
            break
    return [split for split in splits.values() if split is not None]


def cell_split(design: Design, rng: np.random.Generator) -> tuple[Design, np.ndarray]:
    """The GLIMES paper's null: the reference group's cells, assigned at random. Also returns which cells."""
    cells = np.flatnonzero(~design.is_test[design.cell_sample])
    old_sample = design.cell_sample[cells]
    is_test = alternate(rng, old_sample)
    new_sample = codes(old_sample, is_test)
    first = first_members(new_sample)
    split = replace(
        design,
        donor=design.donor[old_sample[first]],
        batch=design.batch[old_sample[first]],
        sample=design.sample[old_sample[first]],
        is_test=is_test[first],
        cell_row=design.cell_row[cells],
        cell_sample=new_sample,
        cell_library=design.cell_library[cells],
        cell_covariates=design.cell_covariates[cells],
    )
    return split, cells


def alternate(rng: np.random.Generator, *strata: np.ndarray) -> np.ndarray:
    """A random half, as even as can be within the first of `strata`, then within the next inside it."""
    shuffled = [rng.permutation(len(factor))[codes(factor)] for factor in strata]
    order = np.lexsort([rng.random(len(strata[0])), *reversed(shuffled)])
    half = np.empty(len(order), dtype=bool)
    half[order] = (np.arange(len(order)) + rng.integers(2)) % 2 == 1
    return half


def _if_testable(design: Design) -> Design | None:
    try:
        with collect_notes():
            check_design(design)
    except Untestable:
        return None
    return design
