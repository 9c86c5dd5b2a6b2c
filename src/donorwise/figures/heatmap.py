"""Raw counts of chosen genes, cell by cell."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, UP, colours, row_title, shorten, styled


@styled
def count_heatmap(counts: pd.DataFrame, title: str, names: dict[str, str]) -> Figure:
    """`counts` has rows (section, symbol) and columns (group, donor). `names` labels the groups."""
    height = 0.115 * len(counts) + 0.3
    figure = Figure(figsize=(9, height + 0.9), layout="constrained")
    strips, ax = figure.subplots(2, height_ratios=[0.3, height], sharex=True)
    group, donor = (counts.columns.get_level_values(level) for level in (0, 1))
    code, donors = pd.factorize(donor, sort=True)
    strips.imshow(
        [np.array(colours(len(donors)))[code]], aspect="auto", extent=(0, len(code), 0, 1), interpolation="none"
    )
    for side, colour in (("reference", DOWN), ("test", UP)):
        first, last = np.flatnonzero(group == side)[[0, -1]]
        strips.fill_between([first, last + 1], 1, 2.3, color=colour)
        strips.text((first + last) / 2, 1.6, shorten(names[side], 24), color="white", ha="center", va="center")
    strips.set(ylim=(0, 2.3), yticks=[0.5], yticklabels=["donor"])
    row_title(strips, title)

    logs = np.log2(1 + counts.to_numpy(float))
    image = ax.imshow(
        logs,
        "Greys",
        aspect="auto",
        extent=(0, len(code), len(logs), 0),
        vmax=max(np.quantile(logs, 0.99), 1),
        interpolation="none",
    )
    figure.colorbar(image, ax=ax, location="bottom", shrink=0.25, pad=0.01, aspect=25, label="log2(1 + count)")
    ax.set_yticks(np.arange(len(logs)) + 0.5, [shorten(symbol, 14) for _, symbol in counts.index], fontsize=6.5)
    sections = counts.index.get_level_values(0)
    for section in sections.unique():
        first, last = np.flatnonzero(sections == section)[[0, -1]]
        ax.axhline(first, color=UP, linewidth=0.7)
        ax.text(1.005 * len(code), (first + last + 1) / 2, section, va="center", fontsize=8)
    for each in (strips, ax):
        each.set_xticks([])
        each.tick_params(length=0)
        each.spines[:].set_visible(False)
    return figure
