"""Where the variance lies."""

import pandas as pd
from matplotlib.figure import Figure

from donorwise.figures.style import (
    DOWN,
    GREY,
    UP,
    colours,
    dots,
    legend,
    panel_rows,
    row_title,
    styled,
    value_boxes,
)


@styled
def variance_shares(table: pd.DataFrame) -> Figure:
    """For each cell type's top genes: the ANOVA's shares, one against the other, and the mixed model's."""
    cell_types = table[table["is_top"]].groupby("cell_type", sort=False)
    figure, axes = panel_rows(len(cell_types), 3, width=3.4, height=2.7)
    variants = list(table["normalization"].unique())
    palette = dict(zip(variants, colours(len(variants)), strict=True))
    for (cell_type, top), (shares, scatter, mixed) in zip(cell_types, axes, strict=True):
        for term, colour, shift in (("donor", DOWN, -0.2), ("group", UP, 0.2)):
            value_boxes(
                shares,
                top.pivot(columns="normalization", values=f"share_{term}").reindex(columns=variants),
                colour,
                shift,
                0.35,
            )
        shares.set(ylabel="share of the sum of squares")
        legend(
            shares,
            {"donor": DOWN, "group": UP},
            loc="lower right",
            bbox_to_anchor=(1, 0.97),
            ncols=2,
            columnspacing=0.8,
        )
        row_title(shares, cell_type)
        for name, own in top.groupby("normalization", sort=False):
            dots(scatter, own["share_donor"], own["share_group"], palette[name], alpha=0.7)
        scatter.set(xlabel="donor's share", ylabel="group's share")
        legend(scatter, palette, loc="upper right", labelspacing=0.1)
        terms = top[top["normalization"] == "counts"].filter(regex="^mixed_(?!residual$)").dropna(axis=1, how="all")
        value_boxes(
            mixed, terms.rename(columns=lambda name: name.removeprefix("mixed_").removeprefix("covariate_")), GREY
        )
        mixed.set(ylabel="mixed model's share")
    return figure
