"""muscat's Poisson mixed model: Laplace's approximation, blme's prior on the variances, and Wald's test."""

from dataclasses import replace
from functools import partial

import numpy as np

from donorwise.design.design import Design
from donorwise.methods.fit import Fit
from donorwise.methods.glmm import fit_glmm
from donorwise.methods.options import MmPoissonOptions
from donorwise.solvers.laplace import fit_laplace
from donorwise.solvers.lmm import LinearMixedModel
from donorwise.solvers.pql import PqlFit, Strata
from donorwise.sums.accumulate import sum_cells
from donorwise.sums.sums import Sums

_WISHART_PRIOR = 1.5  # blme's default has 3.5 degrees of freedom, and keeps each variance away from 0
_MAX_OFFSET = 100


def fit(sums: Sums, design: Design, options: MmPoissonOptions) -> Fit:
    if options.variant == "paper":  # the size factor itself is the offset, not its log
        factors = design.cell_library / design.mean_library
        design = replace(design, cell_library=np.exp(np.minimum(factors, _MAX_OFFSET)))
        sums = sum_cells(sums.counts, design)
    solver = partial(_solve, small_sample=options.is_small_sample)
    return fit_glmm(sums, design, options, binomial=False, offset=True, solver=solver)


def _solve(
    model: LinearMixedModel, strata: Strata, exact_df: int | None, small_sample: bool
) -> tuple[PqlFit, np.ndarray]:
    fitted = fit_laplace(model, strata, prior=_WISHART_PRIOR)
    df = np.full(len(fitted.se), (exact_df or fitted.df) if small_sample else np.inf, dtype=float)
    return PqlFit(fitted.coefficients[:, -1], fitted.se, df), np.zeros(len(df), dtype=bool)
