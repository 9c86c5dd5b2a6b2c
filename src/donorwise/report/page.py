"""Drawing a study's figures and rendering its page."""

import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from donorwise.config.study import Study
from donorwise.files import atomic, read_lines
from donorwise.layout import StudyFiles
from donorwise.report import summary
from donorwise.report.cells import clustering_section, normalization_section, qc_section, umap_section
from donorwise.report.comparison import ComparisonSection
from donorwise.report.gallery import Gallery
from donorwise.report.render import render

_LIBRARIES = ("donorwise", "snakemake", "anndata", "scanpy", "numpy", "scipy", "pandas", "numba", "pydeseq2", "gseapy")


def write_report(files: StudyFiles, study: Study, seed: int) -> None:
    with atomic(files.figures) as folder:
        gallery = Gallery(folder)
        sections = {
            "qc": qc_section(files, gallery),
            "clustering": study.clustering and clustering_section(files, gallery),
            "umap": study.has_umap and umap_section(files, gallery),
            "normalization": study.normalizations and normalization_section(files, study, gallery),
            "comparisons": [
                ComparisonSection(name, files, study, Gallery(folder / name)).render() for name in study.comparisons
            ],
        }
    render(
        "page.html",
        files.report,
        name=files.name,
        study=study,
        seed=seed,
        **sections,
        data_notes=read_lines(files.notes("convert")) if study.data.reader else [],
        gene_set_notes=read_lines(files.notes("gene_sets")),
        has_gene_sets=Path(files.gene_sets).read_bytes() != b"{}",
        limits=summary,
        versions=_versions(),
    )


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:  # under --use-conda, donorwise runs from the checkout
            found[library] = "not installed as a package"
    return found
