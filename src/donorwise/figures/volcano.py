"""Effect against significance, one panel for each cell type."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, GREY, UP, panels, shorten, styled

_LABELS = 6


@styled
def volcano(table: pd.DataFrame) -> Figure:
    """`table` must hold a tested gene."""
    cell_types = table[table["status"] == "ok"].groupby("cell_type", sort=False)
    figure, axes = panels(len(cell_types), width=3.4 if len(cell_types) > 1 else 4.8)
    for ax, (cell_type, genes) in zip(axes, cell_types, strict=True):
        effect, called = genes["log2fc"], genes["is_de"]
        up, down = called & (effect > 0), called & (effect < 0)
        for shown, colour in ((~called, GREY), (down, DOWN), (up, UP)):
            ax.plot(effect[shown], genes["neg_log10_p"][shown], ".", color=colour, markersize=3.5, markeredgewidth=0)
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
