"""What the two MAST methods share: a logistic model of detection, a linear one of the positive values, one test."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from donorwise.design.design import Design
from donorwise.methods.fit import Fit
from donorwise.methods.pseudobulk import FEW_GENES
from donorwise.notes import note
from donorwise.solvers.algebra import codes
from donorwise.solvers.lmm import LinearMixedModel
from donorwise.solvers.pql import Strata
from donorwise.solvers.quadrature import gauss_points
from donorwise.solvers.tails import log_p_normal
from donorwise.solvers.threads import gene_blocks, in_parallel
from donorwise.sums.sums import Sums

_RATE = "the cellular detection rate"
_POINTS = 8
# Some points count a cell negatively, so without this ridge a separated gene's likelihood can grow for ever.
_BOUNDING = 0.01
# A coefficient that the positive cells can't estimate is left with the variance of this faint ridge.
_FAINT, _INESTIMABLE = 1e-8, 1e3


class Part(NamedTuple):
    """One entry for each gene. Where the part can't be tested, `ratio` is NaN."""

    level: np.ndarray  # at the means of all columns
    effect: np.ndarray
    se: np.ndarray
    ratio: np.ndarray  # the likelihood-ratio statistic


def with_detection_rate(sums: Sums, design: Design) -> Design:
    """Add each cell's share of the tested genes that it has a count of, as the last covariate."""
    assert sums.counts is not None
    if len(sums.total) < FEW_GENES:
        note(f"{len(sums.total)} genes are too few to measure {_RATE}, so it is left out.")
        return design
    rate = np.bincount(sums.counts.indices, minlength=len(design.cell_row))
    return replace(
        design,
        cell_covariates=np.column_stack([design.cell_covariates, (rate - rate.mean()) / (rate.std() or 1)]),
        covariate_names=np.append(design.covariate_names, _RATE),
    )


def centred(fixed: np.ndarray, design: Design) -> np.ndarray:
    """An intercept, then the other columns less their means over the cells."""
    means = np.average(fixed, axis=0, weights=None if design.has_cell_covariates else design.cells)
    return fixed - np.append(0, means[1:])


def map_detection(
    task: Callable[[LinearMixedModel, Strata], np.ndarray], model: LinearMixedModel, sums: Sums, design: Design
) -> np.ndarray:
    """Join what `task` makes of each block of genes, which are the last axis of its result.

    With cell covariates, a few points along the last one stand for the cells that share all else.
    """
    detected, cells = sums.detected, design.cells.astype(float)
    if design.has_cell_covariates:
        assert sums.counts is not None
        *others, last = design.cell_covariates.T
        points = gauss_points(last, codes(design.cell_sample, *others), _POINTS)
        nested, crossed = ([term[points.member] for term in terms] for terms in (model.nested, model.crossed))
        ridge = np.maximum(model.ridge, np.append(0, np.full(model.fixed.shape[1] - 1, _BOUNDING)))
        model = replace(model, fixed=points.of(model.fixed), nested=nested, crossed=crossed, ridge=ridge)
        detected, cells = sums.counts.sign(), points.cells

    def run(genes: slice) -> np.ndarray:
        own = (detected[genes] @ points.shares).toarray() if design.has_cell_covariates else detected[genes]
        return task(model, Strata(True, own, own, cells, cells, 0 * cells, 0 * cells))

    return np.concatenate(in_parallel(run, gene_blocks(len(sums.total), 4 * len(cells)) or [slice(0)]), axis=-1)


def positive_model(model: LinearMixedModel) -> LinearMixedModel:
    return replace(model, ridge=np.append(0, np.full(model.fixed.shape[1] - 1, _FAINT)))


def is_estimable(unscaled: np.ndarray, residual_df: np.ndarray) -> np.ndarray:
    return (unscaled < _INESTIMABLE) & (residual_df > 1)


def hurdle_fit(detection: Part, positive: Part, design: Design) -> Fit:
    """The effect is the change in the chance of detection times the positive mean."""
    ratios = np.maximum([detection.ratio, positive.ratio], 0)
    stat, df = np.nansum(ratios, axis=0), np.isfinite(ratios).sum(axis=0)
    log_p = np.select([df == 2, df == 1], [-stat / 2, log_p_normal(np.sqrt(stat))], np.nan)

    share = design.is_test[design.cell_sample].mean()
    odds, size = (np.where(np.isfinite(part.ratio), part.effect, np.nan) for part in (detection, positive))
    test, reference = (
        special.expit(detection.level + x * np.nan_to_num(odds)) * (positive.level + x * np.nan_to_num(size))
        for x in (1 - share, -share)
    )
    extra = {
        "detection_log2_odds": odds / np.log(2),
        "detection_se": (detection.se + 0 * odds) / np.log(2),
        "positive_log2fc": size,
        "positive_se": positive.se + 0 * size,
    }
    return Fit(test - reference, np.full(len(stat), np.nan), stat, df, log_p, flags={"one_part": df == 1}, extra=extra)
