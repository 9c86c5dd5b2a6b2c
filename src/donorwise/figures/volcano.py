"""Each gene's result, one panel for each cell type."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from donorwise.config.analysis import Calls
from donorwise.figures.style import DOWN, GREY, UP, dots, panels, shorten, styled
from donorwise.table.calls import GLIMES, log2_sizes

_LABELS = 6


@styled
def volcano(table: pd.DataFrame) -> Figure:
    """`table` must hold a tested gene."""
    cell_types = table[table["status"] == "ok"].groupby("cell_type", sort=False)
    figure, axes = panels(len(cell_types), width=3.4 if len(cell_types) > 1 else 4.8)
    for ax, (cell_type, genes) in zip(axes, cell_types, strict=True):
        effect, called = genes["log2fc"], genes["is_de"]
        up, down = called & (effect > 0), called & (effect < 0)
        _by_call(ax, effect, genes["neg_log10_p"], genes)
        reach = 1.25 * max(effect.abs().max(), 0.1)
        ax.set(xlim=(-reach, reach), ylim=(0, 1.1 * max(genes["neg_log10_p"].max(), 2)))
        ax.set(xlabel="log2 fold change", ylabel="-log10 p")
        ax.set_title(f"{shorten(str(cell_type), 28)}: {up.sum():,} up, {down.sum():,} down", fontsize=9)
        _label(ax, genes[called].nlargest(3 * _LABELS, "neg_log10_p"))
    return figure


def _label(ax: Axes, genes: pd.DataFrame) -> None:
    """Name the top genes, skipping any whose name would cover another's."""
    clearance = np.array([0.2 * np.ptp(ax.get_xlim()), 0.05 * np.ptp(ax.get_ylim())])
    placed: list[np.ndarray] = []
    for symbol, point in zip(genes["symbol"], genes[["log2fc", "neg_log10_p"]].to_numpy(), strict=True):
        if len(placed) < _LABELS and all((abs(point - other) > clearance).any() for other in placed):
            ax.annotate(shorten(symbol, 15), point, (0, 3), textcoords="offset points", ha="center", fontsize=7)
            placed.append(point)


@styled
def mean_difference(table: pd.DataFrame, calls: Calls) -> Figure:
    """Raw means against their difference, with the study's thresholds or else the GLIMES paper's."""
    cell_types = table[table["status"] == "ok"].groupby("cell_type", sort=False)
    figure, axes = panels(len(cell_types), width=3.4 if len(cell_types) > 1 else 4.8)
    limits = GLIMES if calls.log2_mean is None and calls.log2_mean_diff is None else calls
    for ax, (cell_type, genes) in zip(axes, cell_types, strict=True):
        _by_call(ax, *log2_sizes(genes), genes)
        for line, limit in ((ax.axvline, limits.log2_mean), (ax.axhline, limits.log2_mean_diff)):
            if limit is not None:
                line(limit, color="black", linewidth=0.7, linestyle="--")
        ax.set(xlabel="log2 mean", ylabel="log2 mean difference")
        ax.set_title(shorten(str(cell_type), 28), fontsize=9)
    return figure


def _by_call(ax: Axes, x: pd.Series, y: pd.Series, genes: pd.DataFrame) -> None:
    called, is_up = genes["is_de"], genes["log2fc"] > 0
    for shown, colour in ((~called, GREY), (called & ~is_up, DOWN), (called & is_up, UP)):
        dots(ax, x[shown], y[shown], colour, 3.5)
