"""The methods beside each other."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, GREY, UP, boxes, panels, slanted_ticks, styled

_MOST_SETS = 24
_MOST_POINTS = 1500


@styled
def upset(tallies: pd.DataFrame, intersections: pd.DataFrame) -> Figure:
    """The largest intersections of the calls, beside each method's tests and calls."""
    methods, sets = list(tallies["method"]), intersections[:_MOST_SETS]
    height = 0.4 + 0.2 * len(methods)
    figure = Figure(figsize=(9, 2 + height), layout="constrained")
    (corner, sizes), (totals, grid) = figure.subplots(2, 2, width_ratios=[1, 3], height_ratios=[1.6, height])
    corner.set_axis_off()

    rows, columns = np.arange(len(methods)), np.arange(len(sets))
    bars = [totals.barh(rows, tallies[name], color=colour) for name, colour in (("tested", GREY), ("called", UP))]
    corner.legend(bars, ["tested", "called"], frameon=False, loc="lower center", ncols=2)
    totals.bar_label(bars[1], fmt="{:,.0f}", fontsize=7, padding=2)
    totals.set_yticks(rows, methods)
    sizes.bar_label(sizes.bar(columns, sets["tests"], color=DOWN), fmt="{:,.0f}", fontsize=7)
    sizes.set(ylabel="called by these alone", ymargin=0.1)

    member = sets[methods].to_numpy(bool)
    x, y = np.meshgrid(columns, rows, indexing="ij")
    grid.plot(x[~member], y[~member], "o", color="#E4E6E9", ms=6)
    grid.plot(x[member], y[member], "o", color="black", ms=6)
    grid.vlines(columns, [row[own].min() for row, own in zip(y, member, strict=True)], (y * member).max(axis=1), "k")
    grid.set_axis_off()
    for ax in (sizes, grid):
        ax.set(xlim=(-0.7, max(len(sets), 8) - 0.3), xticks=[])
    for ax in (totals, grid):
        ax.set_ylim(len(methods) - 0.5, -0.5)
    return figure


@styled
def pairwise(results: pd.DataFrame, pairs: pd.DataFrame) -> Figure:
    """Effects below the diagonal and -log10 p above it, each from its method's lowest to its highest.

    All panels share one axes: two hundred of their own would take many seconds.
    """
    methods = list(results["log2fc"])
    tested = results[results["pvalue"].count(axis=1) > 1]
    shown = tested.iloc[:: -(-len(tested) // _MOST_POINTS) or 1]
    size = min(1.6 * len(methods), 10.5)
    figure, (ax,) = panels(1, size, size)
    for column, colour, is_below in (("log2fc", DOWN, True), ("neg_log10_p", UP, False)):
        low, high = tested[column].min(), tested[column].max()
        unit = 0.06 + 0.88 * (shown[column] - low) / (high - low).clip(lower=1e-9)
        for pair in pairs.to_dict("records"):
            across, up = (pair["first"], pair["second"])[:: 1 if is_below else -1]
            x, y = methods.index(across), methods.index(up)
            ax.plot(
                x + unit[across],
                y + 1 - unit[up],
                ".",
                color=colour,
                ms=size / len(methods) + 1,
                mew=0,
                alpha=0.5,
                rasterized=True,
            )
            if np.isfinite(correlation := pair[f"{column}_correlation"]):
                ax.text(x + 0.05, y + 0.05, f"{correlation:.2f}", fontsize=7, va="top")
    for place, method in enumerate(methods):
        ax.text(place + 0.5, place + 0.5, method.replace("_", "\n"), ha="center", va="center", fontsize=7.5)
    edges = range(len(methods) + 1)
    for lines in (ax.hlines, ax.vlines):
        lines(edges, 0, len(methods), GREY, linewidth=0.6, clip_on=False)
    ax.set(xlim=(0, len(methods)), ylim=(len(methods), 0))
    ax.set_axis_off()
    return figure


@styled
def histograms(counts: pd.DataFrame) -> Figure:
    methods = counts.columns[2:]
    figure, axes = panels(len(methods), width=1.9, height=1.5, most_columns=5)
    for ax, method in zip(axes, methods, strict=True):
        ax.stairs(counts[method], [*counts["from"], 1], fill=True, color=DOWN)
        ax.set_xticks([0, 0.5, 1], ["0", "p", "1"])
        ax.set_title(method, fontsize=9)
    return figure


@styled
def called_genes(quantiles: pd.DataFrame) -> Figure:
    n = quantiles["method"].nunique()
    figure, axes = panels(2, width=1.8 + 0.22 * n, height=2.6)
    for ax, (trait, own) in zip(axes, quantiles.groupby("trait", sort=False), strict=True):
        boxes(ax, own.iloc[:, 2:], np.arange(n), GREY)
        slanted_ticks(ax, own["method"])
        ax.set_ylabel(str(trait))
    return figure
