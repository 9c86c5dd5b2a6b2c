"""Every method, and what it needs. A method's own module is imported only when it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

from donorwise.errors import InputError, choices
from donorwise.methods import options as each
from donorwise.methods.options import Options
from donorwise.paths import PACKAGE


@dataclass(frozen=True)
class Method:
    name: str
    model: str
    effect: str  # what `log2fc` compares
    options: type[Options] = Options
    respects_donors: bool = True
    takes_terms: bool = False  # it can test a slope or an interaction
    is_random: bool = False  # its `fit` also takes a generator
    adjustment: Literal["bh", "bonferroni", "posterior"] = "bh"
    extra: str | None = None  # the module, optional install and conda environment that it needs
    citation: str = ""
    is_added: bool = False  # its file is in `added/`

    @property
    def file(self) -> str:
        return f"methods/{'added/' * self.is_added}{self.name}.py"

    @property
    def fit(self) -> Callable[..., Any]:
        return import_module("donorwise." + self.file.removesuffix(".py").replace("/", ".")).fit

    @property
    def environment(self) -> str:
        return self.extra or "donorwise"

    @property
    def is_installed(self) -> bool:
        # A user's folder of that name passes for a package, but has no origin.
        return self.extra is None or getattr(find_spec(self.extra), "origin", None) is not None

    def require(self) -> None:
        if not self.is_installed:
            raise InputError(
                f"The method {self.name!r} needs an extra that is not installed. In donorwise's folder, run "
                f"`pip install '.[{self.extra}]'`, or run the workflow with --use-conda."
            )


_HURDLE = "the mean of the log2 values, zeros included, at the covariates' means"
METHODS = {
    method.name: method
    for method in [
        Method(
            "donorwise",
            "A negative binomial model of each donor's total, weighted by its cells and its own noise",
            "expression relative to the unchanged genes or a given library size (absolute scale: UMIs per cell)",
            each.DonorwiseOptions,
            takes_terms=True,
        ),
        Method(
            "poisson_glmm",
            "GLIMES: a Poisson mixed model of each cell's raw UMI count",
            "UMIs per cell (with the offset, the gene's share of the library)",
            each.PoissonOptions,
            takes_terms=True,
            citation="Wu et al., Genome Biology, 2025",
        ),
        Method(
            "binomial_glmm",
            "GLIMES: a logistic mixed model of whether a cell has a count",
            "the odds of detection",
            each.BinomialOptions,
            takes_terms=True,
            citation="Wu et al., Genome Biology, 2025",
        ),
        Method(
            "deseq2",
            "DESeq2, through PyDESeq2, on each donor's summed counts",
            "expression relative to the typical gene",
            takes_terms=True,
            citation="Love et al., Genome Biology, 2014; Muzellec et al., Bioinformatics, 2023",
        ),
        Method(
            "edger",
            "edgeR 3's test on each donor's summed counts",
            "expression relative to the typical gene",
            each.EdgerOptions,
            takes_terms=True,
            citation="Robinson et al., Bioinformatics, 2010",
        ),
        Method(
            "dream",
            "dream: a weighted linear mixed model of each donor's log CPM; voom where no random term applies",
            "expression relative to the typical gene",
            each.DreamOptions,
            takes_terms=True,
            citation="Hoffman and Roussos, Bioinformatics, 2021",
        ),
        Method(
            "mast",
            "MAST: a hurdle model of each cell's log CPM, with fixed effects",
            _HURDLE,
            each.MastOptions,
            respects_donors=False,
            citation="Finak et al., Genome Biology, 2015",
        ),
        Method(
            "mast_mixed",
            "MAST: a hurdle model of each cell, with random effects",
            _HURDLE,
            each.MastMixedOptions,
            citation="Finak et al., Genome Biology, 2015",
        ),
        Method(
            "mm_vst",
            "muscat: a linear mixed model of each cell's sctransform residual",
            "mean Pearson residuals; it is their difference, not a log ratio",
            each.MmVstOptions,
            citation="Crowell et al., Nature Communications, 2020",
        ),
        Method(
            "mm_poisson",
            "muscat: a Poisson mixed model of each cell's count, with an offset",
            "the gene's share of the library",
            each.MmPoissonOptions,
            takes_terms=True,
            citation="Crowell et al., Nature Communications, 2020",
        ),
        Method(
            "wilcoxon",
            "Seurat's rank-sum test on cells, with Bonferroni's adjustment",
            "mean normalised expression, with Seurat's pseudocount",
            each.WilcoxonOptions,
            respects_donors=False,
            adjustment="bonferroni",
            citation="Hao et al., Cell, 2021",
        ),
        Method(
            "ttest",
            "Welch's t test on cells",
            "the groups' mean log counts, turned back into counts",
            each.TtestOptions,
            respects_donors=False,
        ),
        Method(
            "permutation",
            "A permutation test of each donor's CPM",
            "the mean of the donors' CPM",
            each.DrawOptions,
            is_random=True,
        ),
        Method(
            "bootstrap",
            "A hierarchical bootstrap of donors and their cells",
            "the mean over donors of their cells' mean CPM",
            each.BootstrapOptions,
            is_random=True,
        ),
        Method(
            "distinct",
            "distinct: a permutation test, on cells, of the whole distribution",
            "the cells' mean CPM, unadjusted",
            each.DistinctOptions,
            respects_donors=False,
            is_random=True,
            citation="Tiberi et al., Annals of Applied Statistics, 2023",
        ),
        Method(
            "scvi",
            "scVI: a variational autoencoder of the cells; the p-value is the posterior chance of no change",
            "the decoded share of the library",
            each.ScviOptions,
            respects_donors=False,
            is_random=True,
            adjustment="posterior",
            extra="scvi",
            citation="Lopez et al., Nature Methods, 2018",
        ),
    ]
}
METHODS |= {
    path.stem: Method(path.stem, f"A method added as {path.name}", "the groups", each.AddedOptions, is_added=True)
    for path in sorted((PACKAGE / "methods" / "added").glob("[a-z]*.py"))
    if path.stem not in METHODS
}
INSTALLED_METHODS = tuple(name for name, method in METHODS.items() if method.is_installed)
DEFAULT_METHODS = ("donorwise", "poisson_glmm", "deseq2")


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"unknown method {name!r}. {choices(name, METHODS)}")
    return METHODS[name]
