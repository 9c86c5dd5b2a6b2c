"""Figures in which each dot is a donor's cells in one group."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, GREY, UP, colours, legend, panels, shorten, slanted_ticks, styled

_MOST_LABELS = 24


def _with_shared_levels(units: pd.DataFrame) -> pd.DataFrame:
    """Against the rest, each cell type has levels of its own."""
    is_own = units["level"] == units["cell_type"]
    if units["cell_type"].nunique() > 1 and is_own.groupby(units["cell_type"].to_numpy()).any().all():
        return units.assign(level=np.where(is_own, "this level", "the rest"))
    return units


def _palette(table: pd.DataFrame) -> dict[str, Any]:
    levels = list(table.sort_values("level_order")["level"].unique())
    return dict(zip(levels, [DOWN, UP] if len(levels) == 2 else colours(len(levels)), strict=True))


def _dots(ax: Axes, units: pd.DataFrame, x: pd.Series, y: pd.Series, palette: dict[str, Any]) -> None:
    """A dot's area grows with its cells, and a line joins a donor's."""
    for rows in units.groupby("donor").indices.values():
        if 1 < len(rows) < 5:
            ax.plot(x.iloc[rows], y.iloc[rows], color=GREY, linewidth=0.6, zorder=0)
    area = 8 + 40 * np.sqrt(units["cells"] / units["cells"].max()) * min(1, 30 / len(units))
    ax.scatter(x, y, area, [palette[level] for level in units["level"]], linewidths=0)


@styled
def sample_components(units: pd.DataFrame) -> Figure:
    units = _with_shared_levels(units)
    cell_types, palette = units.groupby("cell_type", sort=False), _palette(units)
    figure, axes = panels(len(cell_types), 3.3 if len(cell_types) > 1 else 4.8, 2.8 if len(cell_types) > 1 else 3.4)
    for ax, (cell_type, own) in zip(axes, cell_types, strict=True):
        _dots(ax, own, own["pc1"], own["pc2"], palette)
        for unit in own.itertuples() if len(own) <= _MOST_LABELS else ():
            ax.annotate(
                shorten(unit.donor, 12),
                (unit.pc1, unit.pc2),
                (0, 4),
                textcoords="offset points",
                ha="center",
                fontsize=6,
            )
        labels = {f"{axis}label": f"PC {n}: {own[f'share{n}'].iloc[0]:.0%}" for axis, n in (("x", 1), ("y", 2))}
        ax.set(xticks=[], yticks=[], xmargin=0.1, ymargin=0.1, **labels)
        ax.set_title(shorten(str(cell_type), 30), fontsize=9)
    if len(palette) <= 12:
        legend(axes[min(len(axes), 3) - 1], palette, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


@styled
def gene_by_donor(units: pd.DataFrame, gene: str) -> Figure:
    """`units` has the gene's `cpm`."""
    units = _with_shared_levels(units)
    cell_types, palette = units.groupby("cell_type", sort=False), _palette(units)
    figure, axes = panels(len(cell_types), 1.4 + 0.6 * len(palette), 2.8, most_columns=4)
    for ax, (cell_type, own) in zip(axes, cell_types, strict=True):
        spread = (pd.factorize(own["donor"])[0] + 0.5) / own["donor"].nunique() - 0.5
        _dots(ax, own, own["level"].map(list(palette).index) + 0.4 * spread, np.log2(1 + own["cpm"]), palette)
        slanted_ticks(ax, palette)
        ax.set(xlim=(-0.5, len(palette) - 0.5), ylabel=f"{shorten(gene, 20)}, log2(1 + CPM)")
        ax.set_title(shorten(str(cell_type), 24), fontsize=9)
    return figure
