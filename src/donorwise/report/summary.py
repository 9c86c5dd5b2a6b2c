"""The small tables that the page shows."""

import numpy as np
import pandas as pd

from donorwise.enrichment.terms import SIGNIFICANT
from donorwise.table.calls import CONVENTIONAL, GLIMES, is_de

SAVED_GENES = 500  # of each cell type, whose donors' values are written to a table
TOP_TERMS = 6
LEADING_CELL_TYPES = 3  # get the longest figures
PANELS = 9  # cell types in the others
DEPTH_RATIO = 1.1  # beyond which the groups differ in library size


def call_summary(table: pd.DataFrame) -> list[dict[str, object]]:
    """For each cell type: genes tested and called, beside what the GLIMES paper's rules would call."""
    rows: list[dict[str, object]] = []
    for cell_type, genes in table.groupby("cell_type", sort=False):
        statuses = genes["status"].value_counts().to_dict()
        rows.append(
            {
                "cell_type": cell_type,
                "tested": statuses.pop("ok", 0),
                "untested": statuses,
                "up": (genes["is_de"] & (genes["log2fc"] > 0)).sum(),
                "down": (genes["is_de"] & (genes["log2fc"] < 0)).sum(),
                "surest": list(genes[genes["is_de"]].nlargest(5, "neg_log10_p")["symbol"]),
                "conventional": is_de(genes, CONVENTIONAL).sum(),
                "glimes": is_de(genes, GLIMES).sum(),
            }
        )
    return rows


def top_terms(enrichment: pd.DataFrame) -> pd.DataFrame:
    """The leading significant sets, each with the names of those that are `folded` into it."""
    significant, keys = enrichment[enrichment["padj"] < SIGNIFICANT], ["cell_type", "direction", "collection"]
    leaders = significant[significant["folded_into"] == ""]
    leaders = leaders.sort_values(["cell_type", "direction", "pvalue"], ascending=[True, False, True], kind="stable")
    leaders = leaders.groupby(["cell_type", "direction"]).head(TOP_TERMS)
    folded = significant.groupby([*keys, "folded_into"])["name"].agg(list).to_dict()
    return leaders.assign(folded=[folded.get(tuple(row), []) for row in leaders[[*keys, "term"]].to_numpy()])


def leading_cell_types(table: pd.DataFrame, samples: pd.DataFrame) -> list[str]:
    """The tested cell types, by their calls and then their cells."""
    found = table[table["status"] == "ok"].groupby("cell_type")[["is_de"]].sum()
    found["cells"] = samples.groupby("cell_type")["cells"].sum()
    return list(found.sort_values(["is_de", "cells"], ascending=False).index)


def scale_summary(genes: pd.DataFrame, samples: pd.DataFrame, padj: float) -> list[dict[str, object]]:
    """For each cell type: the ratio of the groups' mean library sizes, and GLIMES's calls on each scale."""
    totals = samples.groupby(["cell_type", "group"])[["library_size", "cells"]].sum()
    depth, rows = totals["library_size"] / totals["cells"], []
    for cell_type, own in genes.groupby("cell_type", sort=False):
        ratio = depth[cell_type, "test"] / depth[cell_type, "reference"]
        row = {"cell_type": cell_type, "ratio": ratio, "differs": max(ratio, 1 / ratio) > DEPTH_RATIO}
        signs = {
            scale: np.sign(own[f"{scale}_log2fc"]) * (own[f"{scale}_padj"] < padj) for scale in ("absolute", "relative")
        }
        row |= {scale: [(sign > 0).sum(), (sign < 0).sum()] for scale, sign in signs.items()}
        product = signs["absolute"] * signs["relative"]
        rows.append(row | {"same": (product > 0).sum(), "opposite": (product < 0).sum()})
    return rows
