"""The leading gene sets."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, UP, panels, shorten, styled


@styled
def enrichment_bars(terms: pd.DataFrame) -> Figure:
    """One panel for each cell type of `terms`, which holds only the sets to show."""
    cell_types = terms.groupby("cell_type", sort=False)
    height = 0.9 + 0.19 * cell_types.size().max()
    figure, axes = panels(len(cell_types), width=5.2 if len(cell_types) > 1 else 7, height=height, most_columns=2)
    for ax, (cell_type, sets) in zip(axes, cell_types, strict=True):
        rows = range(len(sets))
        ax.barh(rows, -np.log10(sets["padj"].clip(1e-300)), color=np.where(sets["direction"] == "up", UP, DOWN))
        ax.set_yticks(rows, [shorten(name, 48) for name in sets["name"]], fontsize=8)
        ax.set(xlabel="-log10 adjusted p", ylim=(cell_types.size().max() - 0.4, -0.6))
        ax.set_title(shorten(str(cell_type), 28), fontsize=9)
    return figure
