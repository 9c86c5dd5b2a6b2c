"""Drawing a study's figures and rendering its page."""

import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from donorwise.config.study import Study
from donorwise.figures.agreement import histograms, pairwise, upset
from donorwise.figures.enrichment import enrichment_bars
from donorwise.figures.nulls import calibration
from donorwise.figures.qc import sample_quality
from donorwise.figures.volcano import volcano
from donorwise.files import atomic, read_table, write_text
from donorwise.layout import NULL_TABLES, StudyFiles
from donorwise.methods.registry import METHODS
from donorwise.report import agreement, summary
from donorwise.report.gallery import Gallery

_LIBRARIES = ("donorwise", "snakemake", "anndata", "scanpy", "numpy", "scipy", "pandas", "numba", "pydeseq2", "gseapy")


def write_report(files: StudyFiles, study: Study, seed: int) -> None:
    samples = read_table(files.qc_samples)
    with atomic(files.figures) as folder:
        gallery = Gallery(folder)
        qc = {
            "kept": samples["cells"].sum(),
            "removed": samples.filter(like="removed_").sum().rename(lambda name: name.removeprefix("removed_")),
            "figure": gallery.add("qc_samples", sample_quality(samples)),
            "notes": _notes(files.notes("qc")),
        }
        comparisons = [_comparison(name, files, study, gallery) for name in study.comparisons]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["n"] = "{:,.0f}".format
    page = templates.get_template("page.html").render(
        name=files.name,
        study=study,
        seed=seed,
        qc=qc,
        comparisons=comparisons,
        gene_set_notes=_notes(files.notes("gene_sets")),
        has_gene_sets=Path(files.gene_sets).read_bytes() != b"{}",
        limits=summary,
        versions=_versions(),
    )
    write_text(page, files.report)


def _comparison(name: str, files: StudyFiles, study: Study, gallery: Gallery) -> dict[str, Any]:
    methods, tables = [], {method: read_table(files.de(name, method)) for method in study.methods}
    for method, table in tables.items():
        genes, terms = summary.top_genes(table), summary.top_terms(read_table(files.enrichment(name, method)))
        methods.append(
            {
                "about": METHODS[method],
                "calls": summary.call_summary(table),
                "genes": genes.to_dict("records"),
                "terms": terms.to_dict("records"),
                "volcano": len(genes) and gallery.add(f"{name}/{method}_volcano", volcano(table)),
                "bars": len(terms) and gallery.add(f"{name}/{method}_enrichment", enrichment_bars(terms)),
                "notes": _notes(files.notes(f"fit/{name}/{method}")),
                "nulls": method in study.assessed and _nulls(name, method, files, gallery),
            }
        )
    return {
        "name": name,
        "settings": study.comparisons[name],
        "design": summary.design_summary(read_table(files.design(name))),
        "notes": _notes(files.notes(f"sums/{name}")),
        "methods": methods,
        "agreement": len(tables) > 1 and _agreement(name, agreement.side_by_side(tables), gallery),
    }


def _agreement(comparison: str, results: pd.DataFrame, gallery: Gallery) -> dict[str, str]:
    sets, pairs, counts = (
        table(results) for table in (agreement.intersections, agreement.pairs, agreement.pvalue_histograms)
    )
    return {
        "upset": gallery.add(f"{comparison}/methods_upset", upset(agreement.tallies(results), sets), sets),
        "pairwise": gallery.add(f"{comparison}/methods_pairwise", pairwise(results, pairs), pairs),
        "pvalues": gallery.add(f"{comparison}/methods_pvalues", histograms(counts), counts),
    }


def _nulls(comparison: str, method: str, files: StudyFiles, gallery: Gallery) -> dict[str, Any]:
    verdict, draws, quantiles, spike_ins = (read_table(files.nulls(table, comparison, method)) for table in NULL_TABLES)
    rows = verdict.merge(spike_ins.drop_duplicates("cell_type"), on="cell_type", how="left").to_dict("records")
    name = f"{comparison}/{method}_calibration"
    return {
        "rows": {row["cell_type"]: row for row in rows},
        "figure": len(draws) and gallery.add(name, calibration(draws, quantiles, spike_ins)),
    }


def _notes(path: str) -> list[str]:
    return Path(path).read_text(encoding="utf-8").splitlines()


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:  # under --use-conda, donorwise runs from the checkout
            found[library] = "not installed as a package"
    return found
