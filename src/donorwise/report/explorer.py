"""The data behind the page's gene table, volcano plot and donors' values, packed for each cell type."""

import gzip
import json
from base64 import b64encode
from collections.abc import Mapping

import numpy as np
import pandas as pd

from donorwise.report.agreement import label

# What keeps a page small enough to mail. The cell types of all comparisons share them, the surest genes first.
ROWS, VALUES = 150_000, 4_000_000
_FEWEST = 50
_STEPS = 12  # of a byte, for each doubling; explorer.js knows it too


def listed_genes(genes: pd.DataFrame, n_units: int, share: float) -> tuple[pd.DataFrame, int]:
    """The rows to list, and how many of the first get the donors' values, in this `share` of the page."""
    ranked = genes[genes["status"] == "ok"].sort_values("neg_log10_p", ascending=False, kind="stable")
    listed = ranked[: max(int(share * ROWS), _FEWEST)]
    return listed, min(len(listed), max(int(share * VALUES / n_units), _FEWEST))


def packed(
    listed: pd.DataFrame, others: Mapping[str, pd.DataFrame], units: pd.DataFrame, cpm: np.ndarray, n_tested: int
) -> str:
    """`cpm` is for the first genes of `listed`. The text is base64, so no label can end the page's script."""

    def short(name: str) -> list[float]:
        return [float(f"{value:.3g}") for value in listed[name]]

    called = np.array([table["is_de"].to_numpy()[listed.index] for table in others.values()]).reshape(-1, len(listed))
    data = {
        "tested": n_tested,
        "symbol": list(listed["symbol"]),
        "gene": list(listed["gene"].where(listed["gene"] != listed["symbol"], "")),
        "isCalled": list(listed["is_de"].astype(int)),
        "note": list((listed["flag"] + " " + listed.get("contrast", "")).str.strip()),
        "methods": list(map(label, others)),
        "calledBy": (2 ** np.arange(len(others)) @ called).astype(int).tolist(),
        "units": units[["donor", "level", "cells"]].to_dict("records"),
        "values": b64encode(np.minimum(np.round(_STEPS * np.log2(1 + cpm)), 255).astype(np.uint8).tobytes()).decode(),
    } | {name: short(name) for name in ("log2fc", "neg_log10_p", "padj", "mean_test", "mean_reference")}
    return b64encode(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)).decode()
