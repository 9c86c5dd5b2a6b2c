"""GLIMES's Poisson mixed model of raw UMI counts."""

from donorwise.design.design import Design
from donorwise.methods.fit import Fit
from donorwise.methods.glmm import fit_glmm
from donorwise.methods.options import PoissonOptions
from donorwise.sums.sums import Sums


def fit(sums: Sums, design: Design, options: PoissonOptions) -> Fit:
    return fit_glmm(sums, design, options, binomial=False, offset=options.offset)
