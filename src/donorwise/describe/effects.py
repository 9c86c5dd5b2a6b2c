"""What normalising does to one comparison in one cell type."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from donorwise.design.design import Design
from donorwise.errors import Untestable
from donorwise.methods.options import PoissonOptions, TtestOptions
from donorwise.methods.registry import METHODS
from donorwise.normalize.fitted import Fitted
from donorwise.sums.expression import each_variant
from donorwise.sums.sums import Sums
from donorwise.table.assemble import fit_cell_type

_BINS = 30


class Effects(NamedTuple):
    genes: pd.DataFrame  # t-scores, and GLIMES with and without the offset
    library_sizes: pd.DataFrame  # a histogram for each group


def normalization_effects(sums: Sums, design: Design, variants: Mapping[str, Fitted | None]) -> Effects:
    """`sums` holds the genes to describe, and their cells."""
    genes = pd.DataFrame(index=range(len(sums.total)))
    for name, covered, own in each_variant(sums, variants):
        genes.loc[covered, f"t_{name}"] = METHODS["ttest"].fit(own, design, TtestOptions.parse({"input": name})).stat
    for scale, offset in (("absolute", False), ("relative", True)):
        try:
            found = fit_cell_type(sums, design, METHODS["poisson_glmm"], PoissonOptions(offset=offset, min_detection=0))
        except Untestable:
            found = {}
        for column in ("log2fc", "neg_log10_p", "padj"):
            genes[f"{scale}_{column}"] = found.get(column, np.nan)

    edges, is_test = (
        np.geomspace(design.cell_library.min(), 1.001 * design.cell_library.max(), _BINS + 1),
        design.is_test[design.cell_sample],
    )
    cells = {
        side: np.histogram(design.cell_library[is_test == (side == "test")], edges)[0] for side in ("test", "reference")
    }
    return Effects(genes, pd.DataFrame({"from": edges[:-1], "to": edges[1:]} | cells))
