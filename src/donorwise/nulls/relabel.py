"""Designs in which the groups differ only by chance."""

from dataclasses import replace

import numpy as np

from donorwise.design.checks import find_problem
from donorwise.design.design import SAMPLE_FIELDS, Design
from donorwise.solvers.algebra import codes, first_members, is_nested

_TRIES = 30  # for each split wanted, before concluding that there are no more


def donor_splits(design: Design, n: int, rng: np.random.Generator) -> list[Design]:
    """Up to `n` distinct designs in which half of the donors have their group labels exchanged.

    The halves are even within each true group and batch, and the true group becomes a covariate. So a real
    effect neither leaks into the comparison nor inflates its residuals. A slope or an interaction has its
    sign turned instead.
    """
    donor = codes(design.donor)
    side = np.bincount(donor, design.is_test) / np.bincount(donor)
    groups = np.sign(side) + (side == 1)  # reference, both or test
    if design.has_terms:
        groups = codes(groups, np.bincount(donor, design.modifier) > 0)
    batches = _donor_batches(design)

    def exchange(samples: np.ndarray) -> Design:
        if not design.has_terms:
            return exchanged(design, design.is_test ^ samples)
        centred = design.tested - design.tested.mean()
        return replace(design, terms=np.column_stack([design.terms, np.where(samples, -centred, centred)]))

    splits: dict[bytes, Design | None] = {}
    for _ in range(_TRIES * n):
        half = alternate(rng, groups, batches)
        if (key := (half ^ half[0]).tobytes()) not in splits:  # a split and its mirror are one test
            split = exchange(half[donor])
            splits[key] = None if find_problem(split) else split
        if sum(split is not None for split in splits.values()) == n:
            break
    return [split for split in splits.values() if split is not None]


def exchanged(design: Design, is_test: np.ndarray) -> Design:
    return replace(
        design,
        is_test=is_test,
        condition_column="the exchanged labels",
        cell_covariates=np.column_stack([design.cell_covariates, design.is_test[design.cell_sample]]),
        covariate_names=np.append(design.covariate_names, design.condition_column),
    )


def false_pairs(design: Design, in_test: bool, rng: np.random.Generator) -> tuple[Design, np.ndarray]:
    """Pair the donors of one group at random, within batches. Also returns which samples take part.

    A donor's two real samples can be so alike that exchanging them does not expose a method that takes cells for
    replicates. Two donors' samples do.
    """
    donor = codes(design.donor)
    members = rng.permutation(np.unique(donor[design.is_test == in_test]))
    members = members[len(members) % 2 :]
    members = members[np.argsort(_donor_batches(design)[members], kind="stable")]
    place = np.full(donor.max() + 1, -1)
    place[members] = np.arange(len(members)) ^ rng.integers(2, size=len(members) // 2).repeat(2)
    samples = (design.is_test == in_test) & (place[donor] >= 0)
    place = place[donor[samples]]
    return replace(design.take(samples), donor=(place // 2).astype(str), is_test=place % 2 == 1), samples


def cell_split(design: Design, rng: np.random.Generator) -> Design:
    """The GLIMES paper's null: each sample's cells, assigned to the groups at random."""
    is_test = alternate(rng, design.cell_sample)
    cell_sample = codes(design.cell_sample, is_test)
    first = first_members(cell_sample)
    labels = {name: getattr(design, name)[design.cell_sample[first]] for name in SAMPLE_FIELDS}
    return replace(design, **labels | {"is_test": is_test[first]}, cell_sample=cell_sample)


def _donor_batches(design: Design) -> np.ndarray:
    """One batch for each donor, where batches hold several donors."""
    batch = np.zeros(design.n_samples) if is_nested(design.batch, design.donor) else design.batch
    return codes(batch)[first_members(codes(design.donor))]


def alternate(rng: np.random.Generator, *strata: np.ndarray) -> np.ndarray:
    """A random half, as even as can be within the first of `strata`, then within the next inside it."""
    shuffled = [rng.permutation(len(factor))[codes(factor)] for factor in strata]
    order = np.lexsort([rng.random(len(strata[0])), *reversed(shuffled)])
    half = np.empty(len(order), dtype=bool)
    half[order] = (np.arange(len(order)) + rng.integers(2)) % 2 == 1
    return half
