"""Every method and its options. A method's own module is imported only when it runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from donorwise.config.base import OneOrMore, Section
from donorwise.errors import InputError, choices


class Options(Section):
    """A gene is tested if it has a count in more than `min_detection` of the cells, or `enough_cells` of them."""

    min_detection: float = Field(default=0.05, ge=0, lt=1)
    enough_cells: NonNegativeInt | None = 150


class DonorwiseOptions(Options):
    scale: Literal["relative", "absolute"] = "relative"
    factors: int = Field(default=4, ge=0, le=20)
    threshold: NonNegativeFloat = math.log2(1.5)


class EdgerOptions(Options):
    variant: Literal["ql", "lrt"] = "ql"


class MixedOptions(Options):
    enough_cells: NonNegativeInt | None = None
    random: OneOrMore[Literal["donor", "sample", "batch"]] = Field(default=["donor", "sample", "batch"], min_length=1)


class PoissonOptions(MixedOptions):
    offset: bool = False


@dataclass(frozen=True)
class Method:
    name: str
    model: str
    effect: str  # what `log2fc` compares
    options: type[Options] = Options

    @property
    def fit(self) -> Callable[..., Any]:
        return import_module(f"donorwise.methods.{self.name}").fit


METHODS = {
    method.name: method
    for method in [
        Method(
            "donorwise",
            "A negative binomial model of each donor's total, weighted by its cells and its own noise",
            "expression relative to the unchanged genes or a given library size (absolute scale: UMIs per cell)",
            DonorwiseOptions,
        ),
        Method(
            "poisson_glmm",
            "GLIMES: a Poisson mixed model of each cell's raw UMI count",
            "UMIs per cell (with the offset, the gene's share of the library)",
            PoissonOptions,
        ),
        Method(
            "binomial_glmm",
            "GLIMES: a logistic mixed model of whether a cell has a count",
            "the odds of detection",
            MixedOptions,
        ),
        Method(
            "deseq2",
            "DESeq2, through PyDESeq2, on each donor's summed counts",
            "expression relative to the typical gene",
        ),
        Method(
            "edger",
            "edgeR 3's test on each donor's summed counts",
            "expression relative to the typical gene",
            EdgerOptions,
        ),
    ]
}
DEFAULT_METHODS = ("donorwise", "poisson_glmm", "deseq2")


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"unknown method {name!r}. {choices(name, METHODS)}")
    return METHODS[name]
