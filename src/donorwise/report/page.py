"""Drawing a study's figures and rendering its page."""

import json
from pathlib import Path

from donorwise.config.study import Study
from donorwise.files import atomic, read_lines
from donorwise.layout import StudyFiles
from donorwise.report import summary
from donorwise.report.cells import clustering_section, normalization_section, qc_section, umap_section
from donorwise.report.comparison import ComparisonSection
from donorwise.report.gallery import Gallery
from donorwise.report.render import render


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
        versions=json.loads(Path(files.record).read_bytes())["versions"],
    )
