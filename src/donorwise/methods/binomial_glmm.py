"""GLIMES's logistic mixed model of detection.

This follows the paper. The authors' package fits a Poisson family to the same 0/1 data instead.
"""

from donorwise.design.design import Design
from donorwise.methods.fit import Fit
from donorwise.methods.glmm import fit_glmm
from donorwise.methods.options import MixedOptions
from donorwise.sums.sums import Sums


def fit(sums: Sums, design: Design, options: MixedOptions) -> Fit:
    return fit_glmm(sums, design, options, binomial=True, offset=False)
