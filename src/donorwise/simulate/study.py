"""A small two-group study with known effects.

Counts are gamma-Poisson. Each gene's log mean has a cell type's, a donor's and a sample's normal deviation, and
each cell has its own size. The genes carry human symbols, and those with an effect come from one GO term.
"""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from donorwise.config.data import Simulation
from donorwise.enrichment.gmt import read_gmt
from donorwise.errors import InputError
from donorwise.paths import HUMAN_GO_BP

_MITOCHONDRIAL = ["MT-ATP6", "MT-CO1", "MT-CO2", "MT-CYB", "MT-ND1"]
_CELL_DISPERSION = 0.3
_MAX_VALUES = 2 * 10**9


def simulate_study(settings: Simulation, seed: int) -> anndata.AnnData:
    """Cell columns: `donor`, `condition` (`control`, `treated`), `cell_type`. Gene column: `true_log2fc`."""
    samples = [
        (f"donor{donor + 1}", group)
        for donor in range(settings.donors)
        for group in ((0, 1) if settings.paired else (donor % 2,))
    ]
    if len(samples) * settings.cell_types * settings.cells * settings.genes > _MAX_VALUES:
        raise InputError(f"`simulate` is limited to {_MAX_VALUES:,} cells x genes. Ask for fewer.")
    rng = np.random.default_rng(seed)
    var = _genes(settings, rng)
    effect = np.log(2) * var["true_log2fc"].to_numpy()
    base = rng.normal(-1.3, 1.3, len(var)) + 3 * var.index.isin(_MITOCHONDRIAL)

    blocks, labels = [], []
    for cell_type in range(settings.cell_types):
        profile = base + rng.normal(0, 0.5, len(var))
        donors = {donor: rng.normal(0, settings.donor_sd, len(var)) for donor in dict(samples)}
        for donor, group in samples:
            mean = np.exp(profile + donors[donor] + rng.normal(0, settings.sample_sd, len(var)) + group * effect)
            n_cells = 1 + rng.poisson((settings.cells - 1) * rng.gamma(8, 1 / 8))
            noise = rng.gamma(1 / _CELL_DISPERSION, _CELL_DISPERSION, (n_cells, len(var)))
            counts = rng.poisson(rng.lognormal(0, 0.3, (n_cells, 1)) * mean * noise)
            blocks.append(sparse.csr_matrix(counts.astype(np.int32)))
            labels += [(donor, ("control", "treated")[group], f"type {cell_type + 1}")] * n_cells
    obs = pd.DataFrame(labels, columns=["donor", "condition", "cell_type"], dtype="category")
    obs.index = pd.Index([f"cell{number}" for number in range(len(obs))])
    return anndata.AnnData(sparse.vstack(blocks, format="csr"), obs, var, uns={"simulated": True})


def _genes(settings: Simulation, rng: np.random.Generator) -> pd.DataFrame:
    sets = read_gmt(HUMAN_GO_BP)
    if settings.term not in sets:
        raise InputError(f"`simulate.term` must be a human GO Biological Process id, not {settings.term!r}.")
    term = sets[settings.term].genes
    n_others = settings.genes - settings.planted - len(_MITOCHONDRIAL)
    if settings.planted > len(term) or n_others < 0:
        most = min(len(term), settings.genes - len(_MITOCHONDRIAL))
        raise InputError(f"`simulate.planted` can be at most {most} with this term and number of genes.")
    planted = rng.choice(term, settings.planted, replace=False)
    annotated = set().union(*(genes for _, genes in sets.values()))
    others = rng.choice(sorted(annotated - set(planted)), n_others, replace=False)
    effects = pd.Series(settings.log2fc * rng.uniform(0.5, 1.5, len(planted)), index=planted)
    return effects.reindex(sorted([*planted, *others, *_MITOCHONDRIAL]), fill_value=0).to_frame("true_log2fc")
