"""A permutation test of the difference between the groups' mean pseudobulk CPM."""

from collections.abc import Iterator
from itertools import combinations
from math import comb, prod

import numpy as np

from donorwise.design.cells import note_ignored
from donorwise.design.design import Design
from donorwise.design.units import Units, fixed_effect_units, unadjusted_units
from donorwise.methods.fit import Fit
from donorwise.methods.options import DrawOptions
from donorwise.methods.pseudobulk import pseudobulk
from donorwise.methods.resampling import drawn_fit, rounds
from donorwise.notes import note
from donorwise.solvers.algebra import codes, is_nested
from donorwise.solvers.threads import in_parallel
from donorwise.sums.sums import Sums

_GENES = 32  # at a time, so that their statistics stay in the cache
_TIE = 1e-9


def fit(sums: Sums, design: Design, options: DrawOptions, rng: np.random.Generator) -> Fit:
    as_paper = options.variant == "paper"
    if as_paper:
        note_ignored(design, options.ignores)
    units = unadjusted_units(design) if as_paper else fixed_effect_units(design)
    counts, library = pseudobulk(sums, design, units, design.cell_library).counts, units.pool(design.library)
    cpm = 1e6 * counts / library
    nuisance = np.linalg.qr(units.model_matrix()[:, :-1])[0]

    def contrasts(labels: np.ndarray) -> np.ndarray:
        """The labels, free of the nuisance terms and of unit length: a gene's product with them orders as t does."""
        left = labels - labels @ nuisance @ nuisance.T
        return left / np.maximum(np.linalg.norm(left, axis=-1, keepdims=True), 1e-6)

    observed = cpm @ contrasts(units.is_test * 1.0)
    bar = np.abs(observed) + _TIE * cpm.max(axis=1) * (1 if as_paper else -1)  # the paper counts no ties
    blocks = _blocks(units, design, as_paper)
    n_labellings = prod(comb(len(block), int(units.is_test[block].sum())) for block in blocks)
    if n_labellings <= options.draws and not as_paper:
        note(f"all {n_labellings:,} labellings are tried, so no p-value is below 1/{n_labellings:,}.")
        pvalue = _hits(cpm, bar, contrasts(_all_labellings(units.is_test, blocks))) / n_labellings
        draws = np.full(len(cpm), n_labellings)
    else:
        hits, draws = np.zeros((2, len(cpm)))
        for labels in _random_labellings(units.is_test, blocks, options, rng):
            if not (going := hits == 0).any():
                break
            hits[going], draws[going] = _hits(cpm[going], bar[going], contrasts(labels)), draws[going] + len(labels)
        pvalue = hits / draws if as_paper else (hits + 1) / (draws + 1)

    difference = observed / (contrasts(units.is_test * 1.0) @ units.is_test)
    return drawn_fit(cpm, units, difference, pvalue, draws)


def _blocks(units: Units, design: Design, as_paper: bool) -> list[np.ndarray]:
    """The sets of units that may exchange labels: a pair, or the donors that share their batches."""
    block = units.strata
    if not block.any() and not as_paper and not is_nested(design.batch, design.donor):
        in_batch = units.pool(np.equal.outer(np.unique(design.batch), design.batch) * 1.0) > 0
        by_batch = codes(*in_batch)
        # Where each donor has a mix of its own, none could move, and the regression alone adjusts.
        block = by_batch if _most_can_move(by_batch, units) else block
    order = np.lexsort([units.pool(design.cells), units.pool(design.library)])  # which no label changes
    return [order[block[order] == level] for level in dict.fromkeys(block[order])]


def _most_can_move(block: np.ndarray, units: Units) -> bool:
    share = np.bincount(block, units.is_test) / np.bincount(block)
    return bool(((share > 0) & (share < 1))[block].mean() >= 0.5)


def _all_labellings(is_test: np.ndarray, blocks: list[np.ndarray]) -> np.ndarray:
    labels = np.zeros((1, len(is_test)))
    for block in blocks:
        chosen = np.array(list(combinations(block, is_test[block].sum())), dtype=int)
        own = np.zeros((len(chosen), len(is_test)))
        np.put_along_axis(own, chosen, 1, axis=1)
        labels = (labels[:, None] + own).reshape(-1, len(is_test))
    return labels


def _random_labellings(
    is_test: np.ndarray, blocks: list[np.ndarray], options: DrawOptions, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    for n in rounds(options):
        labels = np.tile(is_test * 1.0, (n, 1))
        for block in blocks:
            labels[:, block] = rng.permuted(labels[:, block], axis=1)
        yield labels


def _hits(cpm: np.ndarray, bar: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """How many of the draws x units `contrasts` give each gene a statistic above its `bar`."""

    def count(start: int) -> np.ndarray:
        statistics = cpm[start : start + _GENES] @ contrasts.T
        above = np.abs(statistics, out=statistics) > bar[start : start + _GENES, None]
        return np.array([np.count_nonzero(gene) for gene in above])

    return np.concatenate(in_parallel(count, range(0, len(cpm), _GENES)))
