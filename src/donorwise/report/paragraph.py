"""A methods paragraph for a paper, from what was run."""

from collections.abc import Iterator, Mapping

from donorwise.config.analysis import Calls, Comparison
from donorwise.config.study import Study
from donorwise.methods.registry import METHODS

_QC = {
    "min_genes": "fewer than {:,} detected genes",
    "max_genes": "more than {:,} detected genes",
    "min_counts": "fewer than {:,} counts",
    "max_counts": "more than {:,} counts",
    "max_mito": "over {:.0%} mitochondrial counts",
}
_ADJUSTMENTS = {
    "bh": "by the method of Benjamini and Hochberg (J R Stat Soc B, 1995)",
    "bonferroni": "by Bonferroni's method",
    "posterior": "to the posterior expected false discovery rate",
}


def methods_paragraph(study: Study, versions: Mapping[str, str], seed: int, has_gene_sets: bool) -> str:
    return " ".join(_sentences(study, versions, seed, has_gene_sets))


def question(comparison: Comparison) -> str:
    if comparison.continuous:
        text = f"the slope in {comparison.condition}"
    elif comparison.any_difference:
        text = f"any difference between the levels of {comparison.condition}"
    elif comparison.against_rest:
        text = f"each level of {comparison.condition} against the rest"
    else:
        text = f"{comparison.label('test')} against {comparison.label('reference')} in {comparison.condition}"
    if other := comparison.interaction:
        test, reference = (" + ".join(map(str, levels)) for levels in (other.test, other.reference))
        text = f"how {text} differs between {test} and {reference} in {other.column}"
    return text


def call_rule(calls: Calls) -> str:
    rule = f"an adjusted p-value below {calls.padj:g}"
    rule += f" and an absolute log2 fold change above {calls.log2fc:g}" if calls.log2fc is not None else ""
    sizes = {"log2 mean count": calls.log2_mean, "log2 mean difference": calls.log2_mean_diff}
    large = " or ".join(f"a {name} above {limit:g}" for name, limit in sizes.items() if limit is not None)
    return f"{rule}, with {large}" if large else rule


def _sentences(study: Study, versions: Mapping[str, str], seed: int, has_gene_sets: bool) -> Iterator[str]:
    def named(library: str, shown: str) -> str:
        return f"{shown} {versions.get(library, '')}".strip()

    def cited(name: str) -> str:
        return f"{name} ({METHODS[name].citation})" if METHODS[name].citation else name

    yield (
        f"Differential expression was analysed from raw UMI counts with {named('donorwise', 'donorwise')} "
        f"(seed {seed}), run by {named('snakemake', 'Snakemake')} (Mölder et al., F1000Research, 2021)."
    )
    given = study.qc.model_dump(exclude_defaults=True)
    if limits := [text.format(given[name]) for name, text in _QC.items() if name in given]:
        yield f"Cells with {' or '.join(limits)} were removed."
    if study.qc.doublets:
        found = (
            "found by Scrublet (Wolock et al., Cell Systems, 2019)"
            if study.qc.doublets.column == "scrublet"
            else "marked in the data"
        )
        yield f"Doublets, {found}, were removed."
    if study.clustering:
        yield "Cells were clustered with HIPPO (Kim et al., Genome Biology, 2020)."
    primary, *others = (METHODS[name] for name in study.methods)
    asked = "; ".join(
        question(own) + (f", for each level of {own.by}" if own.by else "") for own in study.comparisons.values()
    )
    unit = f"the donor ({study.donor})" if primary.respects_donors else "the cell"
    yield f"We tested {asked}, with {unit} as the replicate."
    yield f"The method was {cited(primary.name)}. {primary.model}."
    if terms := ", ".join(filter(None, [study.batch, *study.covariates])):
        yield f"The design included {terms}."
    options = primary.options.parse(study.options.get(primary.name, {}))
    cells = f" or more than {options.enough_cells} cells" if options.enough_cells is not None else ""
    yield f"Genes were tested if detected in more than {options.min_detection:.0%} of the compared cells{cells}."
    yield f"P-values were adjusted within each cell type {_ADJUSTMENTS[primary.adjustment]}."
    yield f"Genes were called at {call_rule(study.calls)}."
    if others:
        yield f"For comparison, donorwise also ran {', '.join(cited(method.name) for method in others)}."
    if study.assessed:
        yield f"Calibration was checked on up to {study.nulls.permutations} relabellings of the donors."
    if has_gene_sets:
        if study.enrichment.gene_sets is None:
            yield "Gene sets were those of GO Biological Process (Ashburner et al., Nature Genetics, 2000)."
        sizes = f"{study.enrichment.min_size} to {study.enrichment.max_size} tested genes"
        yield f"Sets of {sizes} were tested for over-representation by the hypergeometric test."
    if has_gene_sets and study.enrichment.ranked:
        yield (
            "Gene set enrichment analysis (Subramanian et al., PNAS, 2005) of all tested genes used "
            f"{named('gseapy', 'GSEApy')} (Fang et al., Bioinformatics, 2023)."
        )
