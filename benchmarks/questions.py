"""Slopes and interactions in real cells: their p-values under random labels, and their effects beside R's edgeR.

Usage: python benchmarks/questions.py DATA
"""

import sys
import tempfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scanpy

import donorwise
from donorwise.methods.registry import METHODS

from harness import run_r

DRAWS, GENES = 20, 1500
NAMES = [name for name, method in METHODS.items() if method.takes_terms]
SLOPE = {"condition": "x", "continuous": True}


def load(file: str, donor: str, query: str) -> anndata.AnnData:
    cells = anndata.read_h5ad(Path(sys.argv[1]) / f"{file}.h5ad")
    cells = cells[cells.obs.eval(query).to_numpy()]
    common = np.flatnonzero(cells.X.getnnz(axis=0) > 0.06 * cells.n_obs)
    cells = cells[:, np.sort(np.random.default_rng(0).permutation(common)[:GENES])].copy()
    cells.obs["donor"] = cells.obs[donor].astype(str)
    return cells


def with_random_labels(cells: anndata.AnnData, rng: np.random.Generator, within: str | None = None) -> anndata.AnnData:
    """Each donor gets a number `x`, and a `half` that is balanced within a column."""
    donors = cells.obs.drop_duplicates("donor").set_index("donor").sample(frac=1, random_state=rng)
    half = donors.groupby(within or np.zeros(len(donors)), observed=True).cumcount() % 2
    cells.obs["half"] = cells.obs["donor"].map(half)
    cells.obs["x"] = cells.obs["donor"].map(pd.Series(rng.normal(size=len(donors)), donors.index))
    return cells


def response(condition: str, test: str, reference: str, *modifier: object) -> dict:
    interaction = dict(zip(("column", "test", "reference"), modifier or ("half", 1, 0), strict=True))
    return {"condition": condition, "test": test, "reference": reference, "interaction": interaction}


def null_shares(cells: anndata.AnnData, question: dict, within: str | None = None) -> dict[str, str]:
    found: dict[str, list] = {name: [] for name in NAMES}
    for draw in range(DRAWS):
        labelled = with_random_labels(cells, np.random.default_rng(draw), within)
        for name in NAMES:
            found[name] += list(donorwise.de(labelled, donor="donor", method=name, **question)["pvalue"].dropna())
    return {name: f"{np.mean(np.less(p, 0.05)):.1%}, {np.mean(np.less(p, 0.001)):.2%}" for name, p in found.items()}


def beside_edger(cells: anndata.AnnData, question: dict, units: list[str], model) -> dict[str, str]:
    """On edgeR's calls: the share with the same sign, the correlation, and the slope of our effects on its."""
    bulk = scanpy.get.aggregate(cells, units, "sum")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / name for name in ("counts", "model", "result")]
        bulk.to_df("sum").T.to_csv(paths[0], sep="\t")
        model(bulk.obs).astype(float).to_csv(paths[1], sep="\t", index=False)
        run_r("questions.R", *paths)
        theirs = pd.read_csv(paths[2], sep="\t").query("PValue < 0.01")["logFC"]
    found = {"genes": str(len(theirs))}
    for name in NAMES:
        ours = donorwise.de(cells, donor="donor", method=name, **question).set_index("gene")["log2fc"]
        a, b = pd.concat([ours, theirs], axis=1).dropna().to_numpy().T
        found[name] = f"{np.mean(a * b > 0):.0%}, {np.corrcoef(a, b)[0, 1]:.3f}, {np.polyfit(b, a, 1)[0]:.2f}"
    return found


def with_slopes(cells: anndata.AnnData) -> anndata.AnnData:
    """A tenth of the genes are thinned to a log2 slope of up to 1 either way."""
    rng = np.random.default_rng(0)
    cells = with_random_labels(cells, rng).copy()
    eta = np.outer(cells.obs["x"], rng.uniform(-1, 1, cells.n_vars) * (rng.random(cells.n_vars) < 0.1))
    cells.X = rng.binomial(cells.X.toarray(), 2 ** (eta - eta.max(axis=0)))
    return cells


def slope_model(units: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"one": 1, "x": units["x"].astype(float)})


def interaction_model(units: pd.DataFrame) -> pd.DataFrame:
    stim, monocyte = units["stim"] == "stim", units["cell"] == "CD14+ Monocytes"
    return pd.get_dummies(units["donor"]).assign(stim=stim, monocyte=monocyte, both=stim & monocyte)


if __name__ == "__main__":
    astrocytes = load("velmeshev_autism_pfc", "individual", "cluster == 'AST-FB'")
    t_cells = load("kang_ctrl_8donors", "sample_id", "cluster_id == 'CD4 T cells'")
    b_cells = load("kang_bcells", "ind", "cell == 'B cells'")
    two_types = load("kang_pbmc_2000", "ind", "cell in ['CD14+ Monocytes', 'CD4 T cells']")
    by_type = response("stim", "stim", "ctrl", "cell", "CD14+ Monocytes", "CD4 T cells")
    rows = {
        "slope, planted": beside_edger(with_slopes(t_cells), SLOPE, ["donor", "x"], slope_model),
        "interferon by cell type": beside_edger(two_types, by_type, ["donor", "stim", "cell"], interaction_model),
        "null slope, astrocytes": null_shares(astrocytes, SLOPE),
        "null slope, CD4 T": null_shares(t_cells, SLOPE),
        "null interaction, unpaired": null_shares(astrocytes, response("diagnosis", "ASD", "Control"), "diagnosis"),
        "null interaction, paired": null_shares(b_cells, response("stim", "stim", "ctrl")),
    }
    print(pd.DataFrame(rows).to_string())
