"""Drawing a study's figures and rendering its page."""

import platform
from base64 import b64encode
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from donorwise.config.study import Study
from donorwise.figures.enrichment import enrichment_bars
from donorwise.figures.nulls import calibration
from donorwise.figures.qc import sample_quality
from donorwise.figures.style import png
from donorwise.figures.volcano import volcano
from donorwise.files import atomic, read_table, write_text
from donorwise.layout import NULL_TABLES, StudyFiles
from donorwise.methods.registry import METHODS
from donorwise.report import summary

_LIBRARIES = ("donorwise", "snakemake", "anndata", "scanpy", "numpy", "scipy", "pandas", "numba", "pydeseq2", "gseapy")


@dataclass(frozen=True)
class _Gallery:
    folder: Path

    def add(self, name: str, figure: Figure) -> str:
        """Save the figure, and return it as an address that needs no file."""
        image, path = png(figure), self.folder / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(image)
        return "data:image/png;base64," + b64encode(image).decode()


def write_report(files: StudyFiles, study: Study, seed: int) -> None:
    samples = read_table(files.qc_samples)
    with atomic(files.figures) as folder:
        gallery = _Gallery(folder)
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


def _comparison(name: str, files: StudyFiles, study: Study, gallery: _Gallery) -> dict[str, Any]:
    methods = []
    for method in study.methods:
        table = read_table(files.de(name, method))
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
    }


def _nulls(comparison: str, method: str, files: StudyFiles, gallery: _Gallery) -> dict[str, Any]:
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
