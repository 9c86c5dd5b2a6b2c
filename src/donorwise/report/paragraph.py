"""A methods paragraph for a paper, from what was run."""

from collections.abc import Iterator, Mapping, Sequence

from donorwise.config.analysis import Calls, Comparison
from donorwise.config.study import Study
from donorwise.methods.registry import METHODS
from donorwise.schema import Level

_QC = {
    "min_genes": "fewer than {:,} detected genes",
    "max_genes": "more than {:,} detected genes",
    "min_counts": "fewer than {:,} counts",
    "max_counts": "more than {:,} counts",
    "max_mito": "a share of mitochondrial counts above {:g}",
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
    return f"{text}, where {_levels(comparison.subset, 'and')}" if comparison.subset else text


def _levels(columns: Mapping[str, Sequence[Level]], joint: str) -> str:
    return f" {joint} ".join(f"{name} is {' or '.join(map(str, levels))}" for name, levels in columns.items())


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
    if study.qc.exclude:
        yield f"Cells where {_levels(study.qc.exclude, 'or')} were excluded."
    if study.qc.min_cells:
        yield f"Genes detected in fewer than {study.qc.min_cells:,} cells of the study were not tested."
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
    yield f"We tested {asked}." if primary.is_added else f"We tested {asked}, with {unit} as the replicate."
    yield f"The method was {cited(primary.name)}. {primary.model}."
    options = primary.options.parse(study.options.get(primary.name, {}))
    if own := options.model_dump(exclude_defaults=True):
        yield f"Its options were {', '.join(f'{key} = {value}' for key, value in own.items())}."
    terms = {"batch": [study.batch] if study.batch else [], "covariates": study.covariates}
    if used := [name for kind, names in terms.items() if kind not in options.ignores for name in names]:
        yield f"The design included {', '.join(used)}."
    cells = f" or more than {options.enough_cells} cells" if options.enough_cells is not None else ""
    yield f"Genes were tested if detected in more than {100 * options.min_detection:g}% of the compared cells{cells}."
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
            f"{named('gseapy', 'GSEApy')} (Fang et al., Bioinformatics, 2023). Each set's p-value was the larger of "
            "that one and of a t test of the set's mean log expression, with the donor as the replicate."
        )
