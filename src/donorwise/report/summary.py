"""The small tables that the page shows."""

import numpy as np
import pandas as pd

from donorwise.design.design import pairing
from donorwise.table.calls import CONVENTIONAL, GLIMES, is_de

TOP_GENES = 100
TOP_TERMS = 8
TERM_PADJ = 0.05
LEADING_CELL_TYPES = 3
DEPTH_RATIO = 1.1  # beyond which the groups differ in library size


def design_summary(samples: pd.DataFrame) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for cell_type, own in samples.groupby("cell_type", sort=False):
        test, reference = (own[own["group"] == side] for side in ("test", "reference"))
        rows.append(
            {
                "cell_type": cell_type,
                "pairing": pairing(set(test["donor"]), set(reference["donor"])),
                "donors": [group["donor"].nunique() for group in (test, reference)],
                "cells": [group["cells"].sum() for group in (test, reference)],
                "depth": [group["library_size"].sum() / max(group["cells"].sum(), 1) for group in (test, reference)],
            }
        )
    return rows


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
                "conventional": is_de(genes, CONVENTIONAL).sum(),
                "glimes": is_de(genes, GLIMES).sum(),
            }
        )
    return rows


def top_genes(table: pd.DataFrame) -> pd.DataFrame:
    ranked = table[table["status"] == "ok"].sort_values("neg_log10_p", ascending=False, kind="stable")
    return ranked.groupby("cell_type").head(TOP_GENES)


def top_terms(enrichment: pd.DataFrame) -> pd.DataFrame:
    significant = enrichment[enrichment["padj"] < TERM_PADJ]
    ranked = significant.sort_values(["cell_type", "direction", "pvalue"], ascending=[True, False, True])
    return ranked.groupby(["cell_type", "direction"]).head(TOP_TERMS)


def leading_cell_types(table: pd.DataFrame, samples: pd.DataFrame) -> list[str]:
    """The tested cell types with the most calls, then the most cells. They get the longer figures."""
    found = table[table["status"] == "ok"].groupby("cell_type")[["is_de"]].sum()
    found["cells"] = samples.groupby("cell_type")["cells"].sum()
    return list(found.sort_values(["is_de", "cells"], ascending=False).index[:LEADING_CELL_TYPES])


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
