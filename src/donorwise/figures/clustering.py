"""HIPPO's clusters, and the UMAP."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, GREY, UP, colours, dots, legend, panels, shorten, styled

_MOST_ENTRIES = 24
_MOST_MARKERS = 60


@styled
def rounds(tree: pd.DataFrame, features: pd.DataFrame, donors: pd.DataFrame) -> Figure:
    """The first round's zeros, the tree, and each cluster's donors."""
    sizes = donors.pivot(index="hippo", columns="donor", values="cells")
    figure, (zeros, branches, make_up) = panels(3, 3.4, max(2.8, 0.6 + 0.17 * len(sizes)))
    first = features[features["round"] == 2]
    poisson_curve(
        zeros, {"other genes": (first[~first["selected"]], GREY), "zero-inflated": (first[first["selected"]], UP)}
    )

    order = [1]
    for split in tree.itertuples():
        order.insert(order.index(split.parent) + 1, split.round)
    place = {cluster: row for row, cluster in enumerate(order)}
    branches.hlines(range(len(order)), order, len(order) + 0.5, DOWN)
    branches.vlines(tree["round"], tree["parent"].map(place), tree["round"].map(place), DOWN)
    branches.set(xlabel="number of clusters", ylabel="cluster")
    branches.locator_params(axis="x", integer=True)
    stacked_donors(make_up, sizes.loc[order])
    for ax in (branches, make_up):
        ax.set_yticks(range(len(order)), map(str, order))
        ax.set_ylim(len(order) - 0.5, -0.5)
    return figure


def poisson_curve(ax: Axes, groups: dict[str, tuple[pd.DataFrame, str]]) -> None:
    """Each table has the genes' `mean` and `zero_share`."""
    for genes, colour in groups.values():
        dots(ax, genes["mean"], genes["zero_share"], colour, alpha=0.7)
    x = np.linspace(0, 10, 100)
    ax.plot(x, np.exp(-x), color="black", linewidth=0.8)
    ax.set(xlim=(-0.1, 10), xlabel="mean count", ylabel="share of zeros")
    legend(ax, {name: colour for name, (_, colour) in groups.items()} | {"Poisson": "black"}, loc="upper right")


def stacked_donors(ax: Axes, cells: pd.DataFrame) -> None:
    """A bar for each row, with a part for each column."""
    palette, starts = colours(cells.shape[1]), cells.cumsum(axis=1) - cells
    rows = np.arange(len(cells)).repeat(cells.shape[1])
    ax.barh(rows, cells.to_numpy().ravel(), left=starts.to_numpy().ravel(), color=palette * len(cells), linewidth=0.3)
    ax.set_xlabel("cells, by donor")
    if cells.shape[1] <= _MOST_ENTRIES // 2:
        legend(ax, dict(zip(cells, palette, strict=True)), loc="upper left", bbox_to_anchor=(1, 1))


@styled
def marker_dots(markers: pd.DataFrame) -> Figure:
    """A dot's area is the share of cells with a count; its shade is the mean, over the gene's highest."""
    n = markers["hippo"].max()
    shown = markers[markers["rank"] <= max(_MOST_MARKERS // n, 1)].drop_duplicates(["gene", "hippo"])
    x, genes = pd.factorize(shown["gene"])
    figure, (ax,) = panels(1, 1.2 + 0.16 * len(genes), 1.1 + 0.19 * n)
    shade = shown["mean"] / shown.groupby("gene")["mean"].transform("max").clip(1e-9)
    ax.scatter(x, shown["hippo"], 70 * shown["detected"], shade, cmap="Blues", vmin=-0.2, vmax=1)
    ax.set_xticks(
        range(len(genes)), [shorten(s, 14) for s in shown.drop_duplicates("gene")["symbol"]], rotation=90, fontsize=7
    )
    ax.set(yticks=range(1, n + 1), ylim=(n + 0.6, 0.4), xlim=(-1, len(genes)), ylabel="cluster")
    return figure


@styled
def umaps(table: pd.DataFrame) -> Figure:
    """One panel for each column after the cell and its coordinates."""
    columns = table.columns[3:]
    figure, axes = panels(len(columns), 5, 3.6, most_columns=2)
    table = table.sample(frac=1, random_state=0)  # so that no level covers the others
    for ax, column in zip(axes, columns, strict=True):
        code, levels = pd.factorize(table[column].astype(int if column == "hippo" else str), sort=True)
        palette = colours(len(levels))
        size = np.clip(15_000 / len(table), 1, 12)
        ax.scatter(table["umap1"], table["umap2"], size, np.array(palette)[code], linewidths=0, rasterized=True)
        if column == "hippo":
            for level, centre in table.groupby(column)[["umap1", "umap2"]].median().iterrows():
                ax.annotate(str(level), centre, ha="center", va="center", fontweight="bold")
        if len(levels) <= _MOST_ENTRIES:
            legend(
                ax, dict(zip(levels, palette, strict=True)), loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.2
            )
        ax.set(xticks=[], yticks=[], xlabel="UMAP 1", ylabel="UMAP 2")
        ax.set_title(shorten(column, 30), fontsize=9)
    return figure
