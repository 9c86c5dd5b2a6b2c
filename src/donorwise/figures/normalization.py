"""What normalising does to a study, and to a comparison."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from donorwise.figures.clustering import poisson_curve, stacked_donors
from donorwise.figures.style import (
    DOWN,
    GREY,
    UP,
    boxes,
    colours,
    dots,
    legend,
    panel_rows,
    panels,
    row_title,
    shorten,
    slanted_ticks,
    styled,
)

_QUANTILES = ["q05", "q25", "median", "q75", "q95"]
_MOST_DONORS = 12
_MOST_CELL_TYPES = 20


@styled
def library_sizes(sizes: pd.DataFrame, detection: pd.DataFrame) -> Figure:
    """Each cell's sum under each variant, by cell type and donor; and how often genes are detected."""
    cell_types, donors = (
        sorted(sizes.groupby(column)["n"].sum().nlargest(most).index)
        for column, most in (("cell_type", _MOST_CELL_TYPES), ("donor", _MOST_DONORS))
    )
    sizes = sizes[sizes["cell_type"].isin(cell_types) & sizes["donor"].isin(donors)]
    variants, palette = sizes.groupby("normalization", sort=False), dict(zip(donors, colours(len(donors)), strict=True))
    figure, axes = panels(len(variants) + 1, width=5, height=2.3, most_columns=2)
    for ax, (name, own) in zip(axes, variants, strict=False):
        for number, donor in enumerate(donors):
            rows = own[own["donor"] == donor]
            x = rows["cell_type"].map(cell_types.index).to_numpy(float) + 0.8 * ((number + 0.5) / len(donors) - 0.5)
            boxes(ax, rows[_QUANTILES].round(3), x, palette[donor], 0.7 / len(donors))
        ax.set_title(f"each cell's sum: {name}", fontsize=9)
    boxes(axes[-1], detection.set_index("cell_type").reindex(cell_types)[_QUANTILES], np.arange(len(cell_types)), GREY)
    axes[-1].set(yscale="log")
    axes[-1].set_title("share of cells with a count, over genes", fontsize=9)
    axes[-1].yaxis.set_major_formatter("{x:g}")
    axes[-1].minorticks_off()
    for ax in axes:
        slanted_ticks(ax, cell_types)
    legend(axes[1], palette, title="donor", loc="upper left", bbox_to_anchor=(1, 1.15), labelspacing=0.1)
    return figure


@styled
def value_histograms(histograms: pd.DataFrame) -> Figure:
    """A row for the raw zeros, the raw non-zeros and each chosen gene, and a column for each variant."""
    rows, columns = (list(histograms[name].unique()) for name in ("values", "normalization"))
    figure, axes = panels(len(rows) * len(columns), width=2, height=1.5, most_columns=len(columns))
    for (row, column), own in histograms.groupby(["values", "normalization"]):
        ax = axes[rows.index(row) * len(columns) + columns.index(column)]
        ax.stairs(own["share"], [*own["from"], own["to"].iloc[-1]], fill=True, color=DOWN)
        if len(own) == 1:  # one value
            ax.set_xmargin(5)
        ax.set_title(f"{shorten(str(row), 14)}: {column}", fontsize=9)
    for ax in axes:
        ax.set_visible(ax.has_data())
    return figure


@styled
def groups(samples: pd.DataFrame, sizes: pd.DataFrame, table: pd.DataFrame, names: dict[str, str]) -> Figure:
    """For each cell type of `sizes`: each group's donors, library sizes and zeros. `names` labels the groups."""
    cell_types = sizes.groupby("cell_type", sort=False)
    figure, axes = panel_rows(len(cell_types), 3, width=3.4, height=2.4)
    looks = {"test": UP, "reference": DOWN}
    for (cell_type, own), (make_up, depth, zeros) in zip(cell_types, axes, strict=True):
        cells = samples[samples["cell_type"] == cell_type].pivot_table("cells", "group", "donor", "sum", 0)
        stacked_donors(make_up, cells)
        make_up.set_yticks(range(2), [shorten(names[side], 12) for side in cells.index], rotation=90, va="center")
        row_title(make_up, cell_type)
        for side, colour in looks.items():
            depth.stairs(own[side] / own[side].sum(), np.log10([*own["from"], own["to"].iloc[-1]]), color=colour)
        depth.set(xlabel="log10 library size", ylabel="share of cells")
        genes = table[table["cell_type"] == cell_type]
        shares = {
            side: pd.DataFrame({"mean": genes[f"mean_{side}"], "zero_share": 1 - genes[f"detected_{side}"]})
            for side in looks
        }
        poisson_curve(zeros, {names[side]: (shares[side], colour) for side, colour in looks.items()})
    return figure


@styled
def effects(genes: pd.DataFrame) -> Figure:
    """For each cell type: GLIMES with and without the offset, then |t| on the counts against each variant's."""
    variants = [name for name in genes if name.startswith("t_") and name != "t_counts"]
    cell_types, width = genes.groupby("cell_type", sort=False), 2 + len(variants)
    figure, axes = panel_rows(len(cell_types), width, min(2.6, 11 / width), 2.3)
    for (cell_type, own), (shift, evidence, *others) in zip(cell_types, axes, strict=True):
        for scale, colour in (("absolute", UP), ("relative", DOWN)):
            shift.stairs(*np.histogram(own[f"{scale}_log2fc"].dropna(), 40, (-2, 2)), color=colour)
        shift.axvline(0, color="black", linewidth=0.7)
        shift.set(xlabel="log2 fold change", ylabel="genes", ymargin=0.3)
        legend(shift, {"absolute": UP, "relative": DOWN}, loc="upper left", borderpad=0, labelspacing=0.1)
        row_title(shift, cell_type)
        dots(evidence, own["absolute_neg_log10_p"], own["relative_neg_log10_p"], np.array([0.3] * 3), alpha=0.5)
        evidence.set(xlabel="-log10 p, absolute", ylabel="-log10 p, relative")
        for ax, variant in zip(others, variants, strict=True):
            dots(ax, own["t_counts"].abs(), own[variant].abs(), DOWN, alpha=0.5)
            ax.set(xlabel="|t|, counts", ylabel=f"|t|, {variant[2:]}")
        for ax in (evidence, *others):
            ax.axline((0, 0), slope=1, color="black", linewidth=0.7)
    return figure
