"""GLIMES's logistic mixed model of detection.

This follows the paper's text. Its figures, and `variant: paper`, fit a Poisson family to the same 0/1 data instead.
"""

from donorwise.design.design import Design
from donorwise.methods.fit import Fit
from donorwise.methods.glmm import fit_glmm
from donorwise.methods.options import BinomialOptions
from donorwise.sums.sums import Sums


def fit(sums: Sums, design: Design, options: BinomialOptions) -> Fit:
    if options.variant == "paper":
        found = sums.detected
        sums = Sums(found, found, found, found, None if sums.counts is None else sums.counts.sign())
        return fit_glmm(sums, design, options, binomial=False, offset=False)
    return fit_glmm(sums, design, options, binomial=True, offset=False)
