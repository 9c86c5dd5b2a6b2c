"""The parts of the page that describe the whole study's cells."""

from typing import Any

from donorwise.config.study import Study
from donorwise.figures.clustering import marker_dots, rounds, umaps
from donorwise.figures.normalization import library_sizes, value_histograms
from donorwise.figures.qc import sample_quality
from donorwise.files import read_lines, read_table
from donorwise.layout import CLUSTER_TABLES, NORMALIZATION_TABLES, StudyFiles
from donorwise.normalize.names import FITTED
from donorwise.report.gallery import Gallery


def qc_section(files: StudyFiles, gallery: Gallery) -> dict[str, Any]:
    samples = read_table(files.qc_samples)
    return {
        "kept": samples["cells"].sum(),
        "removed": samples.filter(like="removed_").sum().sum(),
        "figure": gallery.add("qc_samples", sample_quality(samples)),
        "notes": read_lines(files.notes("qc")),
    }


def clustering_section(files: StudyFiles, gallery: Gallery) -> dict[str, Any]:
    labels, tree, features, markers, donors = (read_table(files.clustering(table)) for table in CLUSTER_TABLES)
    clusters = donors[donors["cells"] > 0].groupby("hippo")["cells"].agg(cells="sum", donors="size")
    clusters["markers"] = markers[markers["marks"] == markers["hippo"]].groupby("hippo")["symbol"].agg(", ".join)
    clusters["name"] = labels.groupby("hippo")["hippo_name"].first() if "hippo_name" in labels else ""
    return {
        "clusters": clusters.reset_index().to_dict("records"),
        "rounds": gallery.add("clustering", rounds(tree, features, donors)),
        "markers": len(tree) and gallery.add("cluster_markers", marker_dots(markers)),
        "notes": read_lines(files.notes("clustering")),
    }


def umap_section(files: StudyFiles, gallery: Gallery) -> dict[str, Any]:
    table = read_table(files.umap, numbers=("umap1", "umap2"))
    return {"figure": len(table) and gallery.add("umap", umaps(table)), "notes": read_lines(files.notes("umap"))}


def normalization_section(files: StudyFiles, study: Study, gallery: Gallery) -> dict[str, Any]:
    sizes, detection, histograms = (read_table(files.normalization(table)) for table in NORMALIZATION_TABLES)
    fitted = [name for name in study.variants if name in FITTED]
    return {
        "cells": sizes.loc[sizes["normalization"] == "counts", "n"].sum(),
        "sizes": gallery.add("normalization_sizes", library_sizes(sizes, detection)),
        "values": gallery.add("normalization_values", value_histograms(histograms)),
        "notes": [line for name in fitted for line in read_lines(files.notes(f"normalization/{name}"))],
    }
