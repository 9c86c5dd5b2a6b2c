"""Drawing a study's figures and rendering its page."""

import json
from collections.abc import Sequence
from pathlib import Path

from donorwise.config.study import Study
from donorwise.files import atomic, read_lines
from donorwise.layout import StudyFiles
from donorwise.report import summary
from donorwise.report.cells import clustering_section, normalization_section, qc_section, umap_section
from donorwise.report.comparison import ComparisonSection
from donorwise.report.gallery import Gallery
from donorwise.report.paragraph import call_rule, methods_paragraph
from donorwise.report.render import render


def write_report(files: StudyFiles, study: Study, seed: int, data_notes: Sequence[str]) -> None:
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
    has_gene_sets, versions = (
        Path(files.gene_sets).read_bytes() != b"{}",
        json.loads(Path(files.record).read_bytes())["versions"],
    )
    render(
        "page.html",
        files.report,
        name=files.name,
        study=study,
        seed=seed,
        **sections,
        data_notes=list(dict.fromkeys(line for path in data_notes for line in read_lines(path))),
        gene_set_notes=read_lines(files.notes("gene_sets")),
        has_gene_sets=has_gene_sets,
        rule=call_rule(study.calls),
        paragraph=methods_paragraph(study, versions, seed, has_gene_sets),
        limits=summary,
        versions=versions,
    )
