"""How a method behaves where there is nothing to find, and where effects are planted."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, GREEN, GREY, UP, panels, row_title, styled

_NULLS = {"cells": ("cells", GREY), "false_pairs": ("false pairs", GREEN), "donors": ("donors", DOWN)}
_FLOOR = 1e-12


@styled
def calibration(draws: pd.DataFrame, quantiles: pd.DataFrame, spike_ins: pd.DataFrame) -> Figure:
    """For each cell type: a QQ plot, each draw's share of p < 0.05, and power by the size of the effect."""
    cell_types = draws["cell_type"].unique()
    figure, axes = panels(3 * len(cell_types), width=3.2, height=2.6)
    for row, cell_type in enumerate(cell_types):
        plots = ((_qq, quantiles), (_shares, draws), (_power, spike_ins))
        for ax, (plot, table) in zip(axes[3 * row : 3 * row + 3], plots, strict=True):
            plot(ax, table[table["cell_type"] == cell_type])
        row_title(axes[3 * row], cell_type)
    return figure


def _present(table: pd.DataFrame) -> dict[str, tuple[str, str]]:
    return {null: look for null, look in _NULLS.items() if (table["null"] == null).any()}


def _qq(ax: Axes, quantiles: pd.DataFrame) -> None:
    ax.axline((0, 0), slope=1, color="black", linewidth=0.7)
    for null, (label, colour) in _present(quantiles).items():
        own = quantiles[quantiles["null"] == null]
        ax.plot(
            -np.log10(own["expected"]), -np.log10(own["observed"].clip(_FLOOR)), ".", ms=3, color=colour, label=label
        )
    ax.set(xlabel="expected -log10 p", ylabel="observed -log10 p")
    ax.legend(frameon=False, loc="upper left", markerscale=3, handletextpad=0)


def _shares(ax: Axes, draws: pd.DataFrame) -> None:
    nulls = _present(draws)
    ax.axhline(0.05, color="black", linewidth=0.7)
    for position, (null, (_, colour)) in enumerate(nulls.items()):
        shares = draws.loc[draws["null"] == null, "below_0.05"]
        ax.plot(position + np.linspace(-0.25, 0.25, len(shares)), shares, "o", ms=3, color=colour)
    ax.set_xticks(range(len(nulls)), [label for label, _ in nulls.values()])
    ax.set(
        xlabel="what is shuffled",
        xlim=(-0.5, len(nulls) - 0.5),
        ylim=(0, max(0.1, 1.1 * draws["below_0.05"].max())),
        ylabel="share of p < 0.05",
    )


def _power(ax: Axes, spike_ins: pd.DataFrame) -> None:
    bins = spike_ins[1:]  # the first row is all sizes together
    ax.plot((bins["log2fc_from"] + bins["log2fc_to"]) / 2, bins["power"], "o-", ms=4, color=UP)
    ax.set(xlim=(0.5, 1.5), ylim=(0, 1.03), xlabel="planted |log2 fold change|", ylabel="share found at FDR 0.05")
