"""A benchmark's page."""

from typing import Any

import pandas as pd

from donorwise.config.benchmark import Benchmark
from donorwise.figures import benchmark as plots
from donorwise.files import atomic, read_lines, read_table
from donorwise.layout import BENCHMARK_TABLES, BenchmarkFiles
from donorwise.methods.registry import METHODS
from donorwise.report.gallery import Gallery
from donorwise.report.render import render

_GRIDS = ("average_precision", "paper_auprc", "fdr_padj", "null_below_0.05")


def write_benchmark_report(files: BenchmarkFiles, benchmark: Benchmark, seed: int) -> None:
    tables = {name: read_table(files.table(name)) for name in (*BENCHMARK_TABLES, "cells", "runtime")}
    methods, summary = list(benchmark.methods), tables["summary"]
    # Genes outside a list of known ones may well change too, so they tell nothing of calibration.
    is_partial = summary["scenario"].isin([name for name, own in benchmark.scenarios.items() if own.truth])
    summary.loc[is_partial, summary.columns.str.match("fdr_|null_")] = float("nan")
    with atomic(files.figures) as folder:
        folder.mkdir()
        gallery = Gallery(folder)
        images = {name: gallery.add(name, figure) for name, figure in _figures(tables, methods, benchmark.top).items()}
    grids = {
        score: summary.pivot(index="scenario", columns="method", values=score)
        .reindex(index=list(benchmark.scenarios), columns=methods)
        .dropna(how="all")
        for score in _GRIDS
        if score in summary
    }
    notes = {
        name: [line for env in benchmark.by_environment for line in read_lines(files.trial("txt", name, 1, env))]
        for name in benchmark.scenarios
    }
    values = {"benchmark": benchmark, "methods": METHODS, "images": images, "grids": grids, "scenario_notes": notes}
    render("benchmark.html", files.report, name=files.name, seed=seed, **values)


def _figures(tables: dict[str, pd.DataFrame], methods: list[str], top: int) -> dict[str, Any]:
    found = {}
    if len(tables["precision_recall"]):
        scores, summary = (tables[name].dropna(subset="average_precision") for name in ("scores", "summary"))
        found["precision"] = plots.repeats(scores, methods, "average_precision", "average precision", "paper_auprc")
        found["precision_recall"] = plots.curves(
            tables["precision_recall"], methods, "recall", "precision", ylim=(0, 1.02)
        )
        found |= {score: plots.power_and_fdr(summary, methods, score) for score in ("power", "fdr")}
    if len(rates := tables["false_positives"]):
        limits: dict[str, Any] = {
            "xlim": (0, 0.15),
            "ylim": (0, 0.3),
            "xlabel": "p-value cutoff",
            "ylabel": "false positive rate",
        }
        found["false_positives"] = plots.curves(rates, methods, "cutoff", "rate", diagonal=True, **limits)
    if len(pairs := tables["reproducibility"]):
        medians = pairs.groupby(["scenario", "method", "top"], sort=False, as_index=False)["jaccard"].median()
        found["reproducibility"] = plots.repeats(pairs[pairs["top"] == top], methods, "jaccard", "Jaccard index")
        found["reproducibility_by_top"] = plots.curves(
            medians, methods, "top", "jaccard", xscale="log", xlabel="top genes"
        )
    if len(tables["agreement"]):
        found["agreement"] = plots.agreement(tables["agreement"], methods)
    if len(cells := tables["cells"]):
        found |= {"components": plots.components(cells), "correlations": plots.correlations(cells)}
    if len(times := tables["runtime"]):
        means = times.groupby(["varied", "method", "size"], as_index=False)["seconds"].mean()
        found["runtime"] = plots.curves(means, methods, "size", "seconds", key="varied", xscale="log", yscale="log")
    return found
