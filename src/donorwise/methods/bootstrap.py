"""The hierarchical bootstrap of mean CPM: donors, then each donor's cells.

Resampling cells is the cost, so each donor's are resampled a fixed number of times, and a draw picks among those
means. They are matched to the exact mean and variance.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from donorwise.design.cells import note_ignored
from donorwise.design.design import Design
from donorwise.design.units import Units, fixed_effect_units, unadjusted_units
from donorwise.methods.fit import Fit
from donorwise.methods.options import BootstrapOptions
from donorwise.methods.pseudobulk import pseudobulk
from donorwise.methods.resampling import cell_order, drawn_fit, rounds
from donorwise.normalize.transforms import TRANSFORMS
from donorwise.solvers.algebra import centre_within, codes, n_levels
from donorwise.solvers.draws import count_signs
from donorwise.solvers.tails import log_p_t
from donorwise.solvers.threads import in_parallel
from donorwise.sums.expression import total_by
from donorwise.sums.sums import Sums

_MEANS = 128  # of resampled cells, for each unit
_GENES = 64  # at a time, so that their means stay in the cache
_SAMPLES_PER_BATCH = 10


class _Cells(NamedTuple):
    """One unit's cells, and how much each counts in each resampled mean."""

    members: np.ndarray
    shares: sparse.csr_array


def fit(sums: Sums, design: Design, options: BootstrapOptions, rng: np.random.Generator) -> Fit:
    as_paper = options.variant == "paper"
    if as_paper:
        note_ignored(design, options.ignores)
    units = unadjusted_units(design) if as_paper else fixed_effect_units(design)
    cpm, n_cells = TRANSFORMS["cpm"].of(sums.counts, design.cell_library), units.pool(design.cells)
    means, squares = (units.pool(total_by(v, design.cell_sample, design.n_samples)) / n_cells for v in (cpm, cpm**2))
    sds = np.sqrt(np.maximum(squares - means**2, 0) / options.cells)
    if units.inner.size:  # standardising holds for totals, in which a cell counts by its library
        standard = 1e6 * pseudobulk(sums, design, units, design.cell_library).counts / units.pool(design.library)
        means, sds = standard, sds * standard / np.maximum(means, 1e-300)
    adjusted = (
        means - np.linalg.lstsq(units.model_matrix(), means.T)[0][n_levels(units.strata) : -1].T @ units.nuisance.T
    )

    order = cell_order(sums, design)
    unit_of_cell = units.of_sample[design.cell_sample[order]]
    seen = list(dict.fromkeys(unit_of_cell[unit_of_cell >= 0]))  # in an order that no label changes
    cells = {unit: _resample(order[unit_of_cell == unit], options.cells, rng) for unit in seen}
    pool = _pool(cpm, [cells[unit] for unit in range(len(seen))], adjusted, sds)

    signs, draws = np.zeros((2, len(means))), np.zeros(len(means))
    for n in rounds(options):
        if not (going := signs.min(axis=0) == 0).any():
            break
        picks, weights = _draw(units, design, np.array(seen), as_paper, n, rng)
        signs[:, going] += _count(pool, np.flatnonzero(going), picks, weights)
        draws[going] += n

    rarer, df = signs.min(axis=0), np.nan
    pvalue = rarer / draws if as_paper else np.minimum(2 * (rarer + 1) / (draws + 1), 1)
    if options.small_sample and not as_paper:
        pvalue, df = _expanded(pvalue, units)
    difference = adjusted[:, units.is_test].mean(axis=1) - adjusted[:, ~units.is_test].mean(axis=1)
    return drawn_fit(means, units, difference, pvalue, draws, df)


def _resample(members: np.ndarray, n_cells: int, rng: np.random.Generator) -> _Cells:
    """A balanced bootstrap: over all the means, each cell is picked equally often."""
    picks = rng.permutation(np.resize(rng.permutation(len(members)), _MEANS * n_cells))
    shares = (np.full(len(picks), 1 / n_cells, dtype=np.float32), (picks, np.arange(len(picks)) // n_cells))
    return _Cells(members, sparse.csr_array(shares, shape=(len(members), _MEANS)))


def _pool(cpm: sparse.csr_array, cells: list[_Cells], means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """Genes x (units x resampled means)."""
    by_cell = cpm.astype(np.float32).tocsc()

    def resampled(unit: int) -> np.ndarray:
        found = by_cell[:, cells[unit].members] @ cells[unit].shares.toarray()
        found -= found.mean(axis=1, keepdims=True)
        found *= (sds[:, unit] / np.maximum(found.std(axis=1), 1e-9))[:, None]
        return found + means[:, [unit]].astype(np.float32)

    return np.hstack(in_parallel(resampled, range(len(cells))))


def _draw(
    units: Units, design: Design, order: np.ndarray, as_paper: bool, n: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draws x slots of rows of the pool, and each slot's weight in the difference of the groups' means."""
    means = rng.integers(_MEANS, size=(n, len(order)), dtype=np.int32)
    sides = [order[units.is_test[order] == side] for side in (units.is_test[order[0]], ~units.is_test[order[0]])]
    if units.strata.any():  # a donor brings both of its samples
        donors = rng.integers(len(sides[0]), size=(n, len(sides[0])))
        partner = dict(zip(units.donor[sides[1]], sides[1], strict=True))
        drawn = [sides[0][donors], np.array([partner[donor] for donor in units.donor[sides[0]]])[donors]]
    elif as_paper and design.batch_column:
        batch = design.batch[units.first_samples]
        drawn = [_by_batch(side, batch[side], n, rng) for side in sides]
        means = rng.integers(_MEANS, size=(n, sum(side.shape[1] for side in drawn)), dtype=np.int32)
    else:
        drawn = [rng.choice(side, (n, len(side))) for side in sides]
    weights = [np.full(side.shape[1], (1 if units.is_test[side[0, 0]] else -1) / side.shape[1]) for side in drawn]
    return np.hstack(drawn).astype(np.int32) * _MEANS + means, np.concatenate(weights).astype(np.float32)


def _by_batch(members: np.ndarray, batch: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """The paper's hierarchy: as many batches as the group has, then ten samples of each."""
    batch = codes(batch)
    sizes = np.bincount(batch)
    batches = rng.integers(len(sizes), size=(n, len(sizes))).repeat(_SAMPLES_PER_BATCH, axis=1)
    place = (np.cumsum(sizes) - sizes)[batches] + (rng.random(batches.shape) * sizes[batches]).astype(int)
    return members[np.argsort(batch, kind="stable")][place]


def _count(pool: np.ndarray, genes: np.ndarray, picks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    def count(start: int) -> np.ndarray:
        return count_signs(pool[genes[start : start + _GENES]].T.copy(), picks, weights)

    return np.hstack(in_parallel(count, range(0, len(genes), _GENES)))


def _expanded(pvalue: np.ndarray, units: Units) -> tuple[np.ndarray, float]:
    """Hesterberg's correction: the bootstrap's variance divides by n, not by the df, and takes itself for known."""
    model, plain = units.model_matrix(), centre_within(1.0 * units.is_test[:, None], units.strata)
    sizes = np.bincount(units.is_test)[: 1 if units.strata.any() else 2]  # of the sets that are resampled
    shortfall = ((sizes - 1) / sizes**2).sum() / (1 / sizes).sum()
    left = 1 - units.nuisance.shape[1] / (sizes - 1).sum()
    df = left * (1 / sizes).sum() ** 2 / (1 / sizes**2 / (sizes - 1)).sum()  # Welch's, for equal variances
    inflation = np.linalg.inv(model.T @ model)[-1, -1] * (plain**2).sum()  # by terms that go with the group
    return np.exp(log_p_t(special.ndtri(pvalue / 2) * np.sqrt(shortfall * left / inflation), df)), float(df)
