"""A comparison's cell types beside each other."""

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, UP, panels, shorten, slanted_ticks, styled

_MOST_GENES, _MOST_CELL_TYPES = 50, 40
_SHADES = LinearSegmentedColormap.from_list("effects", [DOWN, "white", UP]).with_extremes(bad="#D9DCE0")


@styled
def across_cell_types(table: pd.DataFrame) -> Figure:
    """Each cell type's surest genes, with their effects in all. A dot is a call, and grey is no test."""
    tested = table[table["status"] == "ok"]
    cell_types = tested.groupby("cell_type", sort=False)["is_de"].sum().nlargest(_MOST_CELL_TYPES).index
    tested = tested[tested["cell_type"].isin(cell_types)].sort_values("neg_log10_p", ascending=False, kind="stable")
    turns = tested.assign(turn=tested.groupby("cell_type").cumcount()).sort_values(
        ["is_de", "turn"], ascending=[False, True]
    )
    genes = turns.drop_duplicates("gene")[:_MOST_GENES]
    shown = tested[tested["gene"].isin(genes["gene"])]
    effects = shown.pivot(index="cell_type", columns="gene", values="log2fc").reindex(cell_types)
    effects = effects[effects.mean().sort_values(ascending=False).index]
    figure, (ax,) = panels(1, 2.6 + 0.16 * effects.shape[1], 1.4 + 0.22 * len(effects))
    reach = max(np.nanquantile(effects.abs(), 0.95), 1e-9)
    image = ax.imshow(effects, _SHADES, aspect="auto", vmin=-reach, vmax=reach)
    called = shown[shown["is_de"]]
    ax.plot(effects.columns.get_indexer(called["gene"]), effects.index.get_indexer(called["cell_type"]), "k.", ms=3)
    slanted_ticks(ax, genes.set_index("gene")["symbol"][effects.columns])
    ax.tick_params(axis="x", labelsize=7, labelrotation=60)
    ax.set_yticks(range(len(effects)), [shorten(name, 26) for name in effects.index])
    figure.colorbar(image, ax=ax, label="log2 fold change", pad=0.01, aspect=12)
    return figure
