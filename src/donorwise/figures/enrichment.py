"""The leading gene sets."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, UP, panels, shorten, styled


@styled
def enrichment_dots(terms: pd.DataFrame) -> Figure:
    """One panel for each cell type of `terms`, which holds only the sets to show."""
    cell_types = terms.groupby("cell_type", sort=False)
    height = 0.9 + 0.19 * cell_types.size().max()
    figure, axes = panels(len(cell_types), width=5.2 if len(cell_types) > 1 else 7, height=height, most_columns=2)
    for ax, (cell_type, sets) in zip(axes, cell_types, strict=True):
        rows, evidence = range(len(sets)), -np.log10(sets["padj"].clip(1e-300))
        area = 10 + 130 * sets["overlap"] / terms["overlap"].max()
        ax.scatter(evidence, rows, area, np.where(sets["direction"].isin(["up", "changed"]), UP, DOWN))
        ax.set_yticks(rows, [shorten(name, 48) for name in sets["name"]], fontsize=8)
        ax.set(xlabel="-log10 adjusted p", xlim=(0, 1.1 * evidence.max()), ylim=(cell_types.size().max() - 0.4, -0.6))
        ax.grid(axis="y", color="#EEEEEE")
        ax.set_title(shorten(str(cell_type), 28), fontsize=9)
    return figure
