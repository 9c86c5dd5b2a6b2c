"""A benchmark's scores. Every figure has a panel for each scenario, and a method keeps its look in all."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, GREEN, GREY, UP, colours, dots, panels, shorten, slanted_ticks, styled

_RULES = {
    "padj": ("adjusted p", DOWN, "o"),
    "conventional": ("and 1.5-fold", UP, "s"),
    "glimes": ("GLIMES", GREEN, "^"),
}


def _by_scenario(
    table: pd.DataFrame, width: float, height: float, columns: int = 4, key: str = "scenario"
) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]]]:
    groups = table.groupby(key, sort=False)
    figure, axes = panels(len(groups), width, height, columns)
    for ax, (name, _) in zip(axes, groups, strict=True):
        ax.set_title(shorten(str(name), 34), fontsize=9)
    return figure, zip(axes, (own for _, own in groups), strict=True)


def _rows(ax: Axes, methods: Sequence[str]) -> None:
    is_first = ax.get_subplotspec().is_first_col()  # type: ignore[union-attr]
    ax.set_yticks(range(len(methods)), [shorten(name, 24) * is_first for name in methods], fontsize=8)
    ax.set_ylim(len(methods) - 0.5, -0.5)
    ax.grid(axis="y", color="#EEEEEE")


@styled
def repeats(table: pd.DataFrame, methods: Sequence[str], column: str, label: str, mark: str = "") -> Figure:
    """A dot for each value and a bar at their mean. An orange bar is the mean of `mark`."""
    figure, each = _by_scenario(table, 2.6, 0.9 + 0.16 * len(methods))
    for ax, own in each:
        row, means = (
            own["method"].map(list(methods).index),
            own.groupby("method").mean(numeric_only=True).reindex(methods),
        )
        dots(ax, own[column], row + np.random.default_rng(0).uniform(-0.2, 0.2, len(own)), DOWN, 4, alpha=0.5)
        for name, colour in ((mark, UP), (column, "black"))[not mark :]:
            ax.plot(means[name], range(len(methods)), "|", color=colour, ms=9, mew=1.5)
        ax.set(xlim=(-0.02, 1.02), xlabel=label)
        _rows(ax, methods)
    return figure


@styled
def power_and_fdr(summary: pd.DataFrame, methods: Sequence[str], score: str) -> Figure:
    """`score` is `power` or `fdr`, under each rule for calling."""
    figure, each = _by_scenario(summary, 2.6, 0.9 + 0.16 * len(methods))
    for ax, own in each:
        row = own["method"].map(list(methods).index)
        for rule, (label, colour, marker) in _RULES.items():
            ax.plot(own[f"{score}_{rule}"], row, marker, color=colour, ms=4, mfc="none", label=label)
        if score == "fdr":
            ax.axvline(0.05, color="black", linewidth=0.7)
        ax.set(xlim=(-0.04, 1.04), xlabel="false discovery rate" if score == "fdr" else score)
        _rows(ax, methods)
    _legend(figure, ax)
    return figure


@styled
def curves(
    table: pd.DataFrame,
    methods: Sequence[str],
    x: str,
    y: str,
    key: str = "scenario",
    diagonal: bool = False,
    **axes: Any,
) -> Figure:
    figure, each = _by_scenario(
        table, 2.6 if table[key].nunique() > 2 else 4, 2.4 if table[key].nunique() > 4 else 3.2, key=key
    )
    palette = colours(min(len(methods), 10))
    for ax, own in each:
        for number, method in enumerate(methods):
            line = own[own["method"] == method]
            look: dict[str, Any] = {
                "color": palette[number % 10],
                "linestyle": "-" if number < 10 else "--",
                "zorder": 3 - bool(number),
            }
            ax.plot(line[x], line[y], linewidth=1 + (number == 0), label=shorten(method, 24), **look)
        if diagonal:
            ax.axline((0, 0), slope=1, color="black", linewidth=0.7)
        ax.set(**{"xlabel": x, "ylabel": y} | axes)
        for axis in (axis for axis in (ax.xaxis, ax.yaxis) if axis.get_scale() == "log"):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
    _legend(figure, ax)
    return figure


def _legend(figure: Figure, ax: Axes) -> None:
    columns = int(figure.get_figwidth() // 1.8)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=columns, frameon=False, fontsize=8)


@styled
def agreement(table: pd.DataFrame, methods: Sequence[str]) -> Figure:
    size = 1.8 + 0.28 * len(methods)
    figure, each = _by_scenario(table, size, size, columns=2)
    for ax, own in each:
        matrix = own.pivot(index="method", columns="other", values="jaccard").reindex(index=methods, columns=methods)
        matrix = matrix.fillna(matrix.T).to_numpy()
        ax.imshow(matrix, "Blues", vmin=0, vmax=1.4)
        for row, column in np.argwhere(np.isfinite(matrix)):
            ax.text(
                column,
                row,
                f"{matrix[row, column]:.2f}"[1:] if matrix[row, column] < 0.995 else "1",
                ha="center",
                va="center",
                fontsize=7,
            )
        ax.set_yticks(range(len(methods)), [shorten(name, 22) for name in methods])
        slanted_ticks(ax, methods)
    return figure


@styled
def components(cells: pd.DataFrame) -> Figure:
    figure, each = _by_scenario(cells, 2.6, 2.2)
    for ax, own in each:
        code, donors = pd.factorize(own["donor"])
        palette = np.array(colours(len(donors)))[code]
        for group, marker in (("reference", "o"), ("test", "+")):
            shown = (own["group"] == group).to_numpy()
            ax.scatter(
                own["pc1"][shown],
                own["pc2"][shown],
                5 + 9 * (marker == "+"),
                palette[shown],
                marker=marker,
                linewidths=0.6,
            )
        ax.set(xticks=[], yticks=[], xlabel="PC 1", ylabel="PC 2")
    return figure


@styled
def correlations(cells: pd.DataFrame) -> Figure:
    scenarios = cells.groupby("scenario", sort=False)
    figure, (ax,) = panels(1, 7, 1.1 + 0.22 * len(scenarios))
    for name, colour, shift in (("between", GREY, 0.15), ("within", DOWN, -0.15)):
        low, middle, high = scenarios[name].quantile([0.05, 0.5, 0.95]).unstack(sort=False).to_numpy().T
        rows = np.arange(len(middle)) + shift
        ax.errorbar(
            middle, rows, xerr=[middle - low, high - middle], fmt="o", ms=4, color=colour, label=f"{name} samples"
        )
    ax.set(xlabel="a cell's mean Spearman correlation with others")
    _rows(ax, list(cells["scenario"].unique()))
    _legend(figure, ax)
    return figure
