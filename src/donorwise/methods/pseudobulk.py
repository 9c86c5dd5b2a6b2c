"""Each donor's total in each group, standardised for what varies among its own cells."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from donorwise.design.design import Design
from donorwise.design.units import Units
from donorwise.errors import Untestable
from donorwise.methods.fit import Fit
from donorwise.notes import note
from donorwise.solvers.algebra import centre_within, first_members
from donorwise.solvers.negative_binomial import CountModel
from donorwise.solvers.regression import least_log_p
from donorwise.solvers.tmm import effective_library_sizes
from donorwise.sums.sums import Sums

FEW_GENES = 20
FEWEST_GENES = 3  # for a median to mean anything
_MOST_SCALING = 50
_TMM_DETECTION = 0.5
_CURE = "If the data is a gene panel, give each cell's full total as `library_size`."


class Pseudobulk(NamedTuple):
    counts: np.ndarray  # genes x units
    scaling: np.ndarray  # what each total was multiplied by
    effect_variance: np.ndarray  # what the error of that adds to each gene's effect, in natural logs


def pseudobulk(sums: Sums, design: Design, units: Units, cell_sizes: np.ndarray) -> Pseudobulk:
    """Totals as they would be if all units had the same mix of batches and cell covariates.

    Adjusting for each unit's mix afterwards would not do: the log of a mixture is not the mixture of the logs.
    """
    counts = units.pool(sums.total)
    scaling, effect_variance = np.ones(counts.shape), np.zeros(len(counts))
    if not units.inner.size:
        return Pseudobulk(counts, scaling, effect_variance)

    by_cell = design.has_cell_covariates
    unit = units.of_sample[design.rows]
    rows = np.argsort(unit, kind="stable")[(unit < 0).sum() :]
    # A slope's own course within units is fitted too, or a batch that follows it would take it; but it is not removed.
    unit, n_inner = unit[rows], units.inner.shape[1]
    course = centre_within(design.terms[design.rows][rows], unit)
    columns = np.hstack([units.inner[rows], course[:, np.abs(course).max(axis=0, initial=0) > 1e-9]])
    is_removed = np.arange(columns.shape[1]) < n_inner
    size = (cell_sizes if by_cell else design.sum_cells(cell_sizes))[rows]
    model, starts, centred = CountModel(unit, columns, np.log(size)), first_members(unit), centre_within(columns, unit)

    def unit_means(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values * size, starts, axis=-1) / np.add.reduceat(size, starts)

    # The fit's error shifts the effect by as much as the groups' mixes differ.
    mixes = unit_means(columns.T).T
    imbalance = np.linalg.lstsq(units.model_matrix(), mixes)[0][-1] * is_removed
    spread = (columns - mixes[unit]).T * size @ (columns - mixes[unit]) / size.sum()
    leverage = imbalance @ np.linalg.pinv(spread, rcond=1e-10) @ imbalance
    residual_df = len(rows) - len(starts) - np.linalg.matrix_rank(spread)
    for genes, y in sums.dense_blocks(by_cell):
        y = y[:, rows]
        log_mean = model.log_means(y, np.zeros(y.shape))
        slopes = np.linalg.lstsq(centred, centre_within((log_mean - model.offset).T, unit))[0] * is_removed[:, None]
        level = np.exp(np.clip((columns - columns.mean(axis=0)) @ slopes, -50, 50).T)
        overall = level @ size / size.sum()
        scaling[genes] = np.clip(overall[:, None] / unit_means(level), 1 / _MOST_SCALING, _MOST_SCALING)
        pearson = ((y - np.exp(log_mean)) ** 2 / np.exp(log_mean)).sum(axis=1) / max(residual_df, 1)
        effect_variance[genes] = np.maximum(pearson, 1) * leverage / np.maximum(y.sum(axis=1), 1)
    return Pseudobulk(counts * scaling, scaling, effect_variance)


def require_other_genes(counts: np.ndarray, library: np.ndarray) -> None:
    """A relative effect needs other genes to be relative to."""
    if (n_genes := counts.any(axis=1).sum()) < FEWEST_GENES and counts.sum() > library.sum() / 2:
        raise Untestable("too_few_genes", f"{n_genes} gene(s) would be normalised by their own counts. {_CURE}")


def check_size_factors(counts: np.ndarray, library: np.ndarray) -> None:
    require_other_genes(counts, library)
    if FEWEST_GENES <= (n_genes := counts.any(axis=1).sum()) < FEW_GENES:
        note(f"effects are relative to the median of only {n_genes} genes. {_CURE}")


def tmm_library_sizes(counts: np.ndarray, library: np.ndarray, design: Design) -> np.ndarray:
    if uses_library_sizes(counts, library, design):
        return library
    # TMM skips zeros, so in a sample of a few cells it sees only the genes that were lucky.
    is_deep = (counts > 0).mean(axis=0) >= _TMM_DETECTION
    if not is_deep.all():
        note(f"{(~is_deep).sum()} sample(s) lack most genes, which would bias TMM, and get no factor from it.")
    if is_deep.sum() < 2:
        return library
    sizes = counts.sum(axis=0)
    sizes[is_deep] = effective_library_sizes(counts[:, is_deep])
    return sizes


def uses_library_sizes(counts: np.ndarray, library: np.ndarray, design: Design) -> bool:
    """Whether size factors are not to be, or can't be, estimated from the genes."""
    if design.library_is_given:
        return True
    check_size_factors(counts, library)
    return len(counts) < FEWEST_GENES or not counts.any(axis=0).all()


def bounded(fit: Fit, counts: np.ndarray, strata: np.ndarray) -> Fit:
    """Hold the p-values to what the donors that were used can show."""
    least, seen = least_log_p(counts, strata), counts.any(axis=1)
    return replace(
        fit,
        log_p=np.where(seen, np.maximum(fit.log_p, least), np.nan),
        failure=np.where(seen, fit.failure, "low_expression"),
        flags=fit.flags | {"few_donors": np.isfinite(least)},
    )
