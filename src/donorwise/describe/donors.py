"""Each donor's expression in each group: what a reader checks a call against."""

import numpy as np
import pandas as pd

from donorwise.design.design import Design
from donorwise.solvers.algebra import codes, first_members
from donorwise.sums.expression import total_by
from donorwise.sums.sums import Sums

_VARIABLE_GENES, _LEAST_CPM = 500, 20


def donor_values(design: Design, sums: Sums) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each donor and level, and the genes x rows of counts per million."""
    unit = codes(design.level, design.donor)
    first = first_members(unit)
    labels = {
        "donor": design.donor[first],
        "level": design.level_names[design.level[first]],
        "level_order": design.level[first],
    }
    units = pd.DataFrame(
        {"cell_type": design.cell_type} | labels | {"cells": np.bincount(unit, design.cells).astype(int)}
    )
    return units, 1e6 * total_by(sums.total, unit, len(first)) / np.bincount(unit, design.library)


def with_components(units: pd.DataFrame, cpm: np.ndarray) -> pd.DataFrame:
    """Of the most variable of the well-expressed genes. The axes follow the donors that have cells enough to trust."""
    logs = np.log2(_LEAST_CPM + cpm[np.median(cpm, axis=1) >= min(_LEAST_CPM, np.median(cpm, axis=1).max())])
    weights = np.minimum(units["cells"].to_numpy() / np.median(units["cells"]), 1)
    logs = logs - np.average(logs, axis=1, weights=weights)[:, None]
    logs = logs[np.argsort(-(logs**2) @ weights, kind="stable")[:_VARIABLE_GENES]]
    axes, sizes, _ = np.linalg.svd(np.vstack([logs * np.sqrt(weights), np.zeros((2, len(units)))]), full_matrices=False)
    scores, shares = axes[:-2, :2].T @ logs, sizes**2 / max((sizes**2).sum(), 1e-300)
    return units.assign(pc1=scores[0], pc2=scores[1], share1=shares[0], share2=shares[1])
