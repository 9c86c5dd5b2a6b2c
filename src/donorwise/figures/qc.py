"""Cells and depth of each sample."""

import pandas as pd
from matplotlib.figure import Figure

from donorwise.figures.style import DOWN, GREY, panels, shorten, styled

_MOST_LABELS = 60
_MEASURES = {
    "median_library_size": "median library size",
    "median_genes": "median genes detected",
    "median_mito_share": "median mitochondrial share",
}


@styled
def sample_quality(samples: pd.DataFrame) -> Figure:
    measures = {name: label for name, label in _MEASURES.items() if samples[name].max() > 0}
    height = 0.9 + 0.17 * min(len(samples), _MOST_LABELS)
    figure, axes = panels(1 + len(measures), width=2.6, height=height, most_columns=4)
    rows = range(len(samples))
    removed = samples.filter(like="removed_").sum(axis=1)
    axes[0].barh(rows, samples["cells"], color=DOWN)
    axes[0].barh(rows, removed, left=samples["cells"], color=GREY)
    axes[0].set_xlabel("cells kept (blue), removed (grey)" if removed.any() else "cells")
    for ax, (name, label) in zip(axes[1:], measures.items(), strict=True):
        ax.barh(rows, samples[name], color=DOWN)
        ax.set_xlabel(label)
    for ax in axes:
        ax.set(ylim=(len(samples) - 0.4, -0.6), yticks=[])
    if len(samples) <= _MOST_LABELS:
        axes[0].set_yticks(rows, [shorten(sample, 30) for sample in samples["sample"]])
    return figure
