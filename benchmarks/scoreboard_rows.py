"""The scoreboard's rows, and the draws that each row makes from real cells."""

import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from donorwise.config.analysis import Columns, Comparison
from donorwise.design.build import build_designs
from donorwise.design.design import Design
from donorwise.nulls.relabel import alternate
from donorwise.nulls.spike import LOG2FC, SHARE, draw_effects, plant, thin
from donorwise.read.genes import gene_table
from donorwise.sums.accumulate import sum_cells
from donorwise.sums.sums import Sums

MOST_GENES = 2500


@dataclass(frozen=True)
class Cells:
    """`real` is a column with real differences, which every method gets as a covariate."""

    file: str
    donor: str
    query: str | None = None
    real: str | None = None


def kang(cell_type):
    return Cells("kang_ctrl_8donors", "sample_id", f"cluster_id == '{cell_type}'")


def kang_pairs(cell_type):
    return Cells("kang_pbmc_2000", "ind", f"cell == '{cell_type}'", "stim")


def brain(cell_type):
    return Cells("velmeshev_autism_pfc", "individual", f"cluster == '{cell_type}'")


def cillo(cell_type):
    return Cells("cillo_blood_tonsil", "sample_id", f"cell_types == '{cell_type}'", "sample_type")


CELLS = {
    # For tuning.
    "B cells": Cells("kang_bcells", "ind", "stim == 'ctrl'"),
    "B cells, both conditions": Cells("kang_bcells", "ind", real="stim"),
    "CD14 monocytes": kang("CD14+ Monocytes"),
    "NK cells": kang("NK cells"),
    "CD4 T, both conditions": kang_pairs("CD4 T cells"),
    "microglia": brain("Microglia"),
    "blood and tonsil B": cillo("B cells"),
    # For validation: scored once the method stood, after which one guard was added.
    "CD4 T": kang("CD4 T cells"),
    "CD8 T": kang("CD8 T cells"),
    "FCGR3A monocytes": kang("FCGR3A+ Monocytes"),
    "CD14 monocytes, both conditions": kang_pairs("CD14+ Monocytes"),
    "astrocytes": brain("AST-FB"),
    "endothelium": brain("Endothelial"),
    "blood and tonsil CD4 T": cillo("CD4 T cells"),
    "lung and blood T": Cells("tcells_lung_blood", "patient", real="tissue"),
    "neural crest": Cells("tal1", "sample", "`celltype.mapped` == 'Neural crest'", "tomato"),
    "two cell lines": Cells(
        "mixology_5batches", "batch", "cell_line_demuxlet in ['H1975', 'H2228']", "cell_line_demuxlet"
    ),
    # Held out: they informed no choice.
    "stimulated B cells": Cells("kang_bcells", "ind", "stim == 'stim'"),
    "dendritic cells": kang("Dendritic cells"),
    "NK cells, both conditions": kang_pairs("NK cells"),
    "CD8 T, both conditions": kang_pairs("CD8 T cells"),
    "blood and tonsil CD8 T": cillo("CD8 T cells"),
    "blood and tonsil NK": cillo("NK cells"),
    "embryonic endothelium": Cells("tal1", "sample", "`celltype.mapped` == 'Endothelium'", "tomato"),
    "HCC827 cells": Cells("mixology_5batches", "batch", "cell_line_demuxlet == 'HCC827'"),
}


@dataclass(frozen=True)
class Row:
    """`split`: `donors` (two groups of donors), `flips` (real pairs, half flipped) or `halves` (of each donor)."""

    cells: str
    donors: int
    split: str = "donors"
    case: str = "plain"

    def __str__(self) -> str:
        size = (
            f"{self.donors // 2} v {(self.donors + 1) // 2}"
            if self.split == "donors"
            else f"{self.donors} {self.split}"
        )
        return f"{self.cells}, {size}" + ("" if self.case == "plain" else f", {self.case}")


HARD = ("varying strength", "co-expressed", "30% one way", "uneven cells", "outlying donor")
ROWS = {
    "tuning": [
        *(Row(cells, n) for cells in ("B cells", "CD14 monocytes", "NK cells") for n in (6, 8)),
        *(Row("microglia", n) for n in (6, 8, 12, 21)),
        Row("blood and tonsil B", 10),
        Row("B cells", 4, "halves"),
        *(Row("B cells, both conditions", n, "flips") for n in (5, 8)),
        Row("CD4 T, both conditions", 8, "flips"),
        *(Row(cells, n, case=case) for cells, n in (("B cells", 8), ("microglia", 12)) for case in HARD),
        *(Row(cells, n, case="many small") for cells, n in (("B cells", 8), ("microglia", 12))),
    ],
    "validation": [
        *(Row(cells, n) for cells in ("CD4 T", "CD8 T", "FCGR3A monocytes") for n in (6, 8)),
        *(Row(cells, n) for cells in ("astrocytes", "endothelium") for n in (6, 8, 12, 23)),
        Row("blood and tonsil CD4 T", 10),
        Row("neural crest", 4),
        Row("CD8 T", 3, "halves"),
        Row("endothelium", 8, "halves"),
        *(Row("CD14 monocytes, both conditions", n, "flips") for n in (5, 8)),
        Row("lung and blood T", 4, "flips"),
        Row("two cell lines", 5, "flips"),
        *(Row(cells, n, case=case) for cells, n in (("FCGR3A monocytes", 8), ("astrocytes", 12)) for case in HARD),
        *(Row(cells, n, case="many small") for cells, n in (("FCGR3A monocytes", 8), ("astrocytes", 12))),
    ],
    "held_out": [
        *(Row(cells, n) for cells in ("stimulated B cells", "dendritic cells") for n in (6, 8)),
        *(Row(cells, 10) for cells in ("blood and tonsil CD8 T", "blood and tonsil NK")),
        *(Row(cells, 8, "flips") for cells in ("NK cells, both conditions", "CD8 T, both conditions")),
        Row("embryonic endothelium", 4),
        Row("HCC827 cells", 5),
        Row("stimulated B cells", 4, "halves"),
        *(Row("stimulated B cells", 8, case=case) for case in (*HARD, "many small")),
    ],
}


@dataclass(frozen=True)
class Draw:
    design: Design
    null: Sums
    spiked: Sums
    effects: np.ndarray
    genes: pd.DataFrame


@cache
def load(folder: Path, name: str) -> tuple[sparse.csr_array, pd.DataFrame, pd.DataFrame]:
    cells = CELLS[name]
    with warnings.catch_warnings(action="ignore"):
        adata = anndata.read_h5ad(folder / f"{cells.file}.h5ad")
    obs = adata.obs.reset_index(drop=True)
    obs = obs.query(cells.query) if cells.query else obs
    counts = sparse.csr_array(adata.X[obs.index], dtype=float)
    columns = {"donor": obs[cells.donor].astype(str), "real": obs[cells.real].astype(str) if cells.real else ""}
    obs = pd.DataFrame(columns).assign(library_size=counts.sum(axis=1), removed="").reset_index(drop=True)
    return counts, obs[obs["library_size"] > 0], gene_table(adata.var)


def draw(row: Row, number: int, folder: Path, choose_effects: Callable[..., np.ndarray] | None = None) -> Draw:
    """The seed follows from the row's name and the draw's number. `choose_effects` takes the genes and a generator."""
    rng = np.random.default_rng([zlib.crc32(str(row).encode()), number])
    counts, obs, genes = load(folder, row.cells)
    obs = _assign_groups(obs, row, rng)
    columns = Columns(donor="donor", covariates=["real"] if CELLS[row.cells].real else [])
    (design,) = build_designs(obs, obs, columns, Comparison(condition="is_test", test=True, reference=False))

    counts = counts[obs.index.to_numpy()]
    expressed = np.flatnonzero(counts.sign().mean(axis=0) > 0.05)
    kept = np.sort(rng.permutation(expressed)[:MOST_GENES])
    counts, genes = counts[:, kept].T.tocsr(), genes.iloc[kept].reset_index(drop=True)
    if row.case == "outlying donor":
        outlier = design.donor[design.cell_sample] == rng.choice(design.donor)
        distortion = 2.0 ** -np.abs(rng.normal(0, 1.5, counts.shape[0]))
        counts = thin(counts, np.column_stack([np.ones(len(distortion)), distortion]), outlier.astype(int), rng)
    null = sum_cells(counts, design)
    effects = choose_effects(genes, rng) if choose_effects else _effects(row.case, null, design, rng)
    if row.case == "varying strength":  # the test donors respond by more or less, in all genes at once
        strength = np.where(design.is_test, rng.gamma(4, 1 / 4, design.n_samples), 0)
        shift = np.outer(effects, strength)
        spiked = thin(counts, 2.0 ** (shift - shift.max(axis=1, keepdims=True)), design.cell_sample, rng)
    else:
        spiked = plant(counts, effects, design.is_test[design.cell_sample], rng)
    return Draw(design, replace(null, counts=None), replace(sum_cells(spiked, design), counts=None), effects, genes)


def _assign_groups(obs: pd.DataFrame, row: Row, rng: np.random.Generator) -> pd.DataFrame:
    donors = obs.groupby("donor")["real"].first()
    donors = donors.iloc[rng.permutation(len(donors))[: row.donors]]
    obs = obs[obs["donor"].isin(donors.index)]
    if row.case == "uneven cells":  # from 3% of a donor's cells to all of them, but at least three
        share = obs["donor"].map(pd.Series(rng.permutation(np.geomspace(0.03, 1, len(donors))), donors.index))
        obs = obs[(rng.random(len(obs)) < share) | (obs.groupby("donor").cumcount() < 3)]
    if row.split == "halves":
        return obs.assign(is_test=alternate(rng, obs["donor"].to_numpy()))
    strata = donors.to_numpy() if row.split == "donors" else np.zeros(len(donors))
    chosen = obs["donor"].isin(donors.index[alternate(rng, strata)])
    return obs.assign(is_test=chosen if row.split == "donors" else chosen ^ (obs["real"] == obs["real"].min()))


def _effects(case: str, null: Sums, design: Design, rng: np.random.Generator) -> np.ndarray:
    n_genes = len(null.total)
    if case == "30% one way":
        return (rng.permutation(n_genes) < 0.3 * n_genes) * rng.uniform(*LOG2FC, n_genes)
    if case == "many small":
        return (rng.permutation(n_genes) < 0.5 * n_genes) * rng.normal(0, 0.5, n_genes)
    if case == "co-expressed":  # the genes that follow a well-expressed gene most closely over the donors, all up
        expected = np.outer(null.total.sum(axis=1), design.library / design.library.sum())
        residuals = (null.total - expected) / np.sqrt(expected + 1e-9)
        residuals /= np.linalg.norm(residuals, axis=1, keepdims=True) + 1e-9
        leader = rng.choice(np.argsort(-null.total.sum(axis=1))[: n_genes // 10])
        closeness = residuals @ residuals[leader]
        return (closeness > np.quantile(closeness, 1 - SHARE)) * rng.uniform(*LOG2FC, n_genes)
    return draw_effects(n_genes, rng)
