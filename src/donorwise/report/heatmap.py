"""Which genes and cells a heat map shows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from donorwise.design.design import Design
from donorwise.normalize.summary import even_sample
from donorwise.report.agreement import label
from donorwise.sums.sums import Sums

_PRIMARY_GENES, _OTHER_GENES = 30, 45
_CELLS = 400


def heatmap_counts(tables: Mapping[str, pd.DataFrame], design: Design, sums: Sums) -> pd.DataFrame:
    """The primary method's surest calls, then those of each other method that the primary one does not make."""
    own = {name: table[table["cell_type"] == design.cell_type].reset_index() for name, table in tables.items()}
    (primary, first), *others = own.items()
    sections = {f"called by {label(primary)}": first[first["is_de"]].nlargest(_PRIMARY_GENES, "neg_log10_p")}
    for name, table in others:
        extra = table[table["is_de"] & ~first["is_de"]]
        sections[f"only by {label(name)}"] = extra.nlargest(min(_OTHER_GENES // len(others), 10), "neg_log10_p")
    genes = pd.concat({name: genes.sort_values("log2fc", ascending=False) for name, genes in sections.items()})

    cells = pd.DataFrame({"group": np.where(design.is_test, "test", "reference"), "donor": design.donor}).iloc[
        design.cell_sample
    ]
    cells = even_sample(cells.reset_index(drop=True), ["group", "donor"], _CELLS, np.random.default_rng(0))
    cells = cells.sort_values(["group", "donor"], kind="stable")
    assert sums.counts is not None
    counts = sums.counts[genes.index.get_level_values(1).to_numpy()][:, cells.index.to_numpy()].toarray().astype(int)
    rows = pd.MultiIndex.from_arrays([genes.index.get_level_values(0), genes["symbol"]], names=["section", "symbol"])
    return pd.DataFrame(counts, rows, pd.MultiIndex.from_frame(cells))
