"""Names for simulated genes, and the effects that are planted in one GO term."""

import numpy as np
import pandas as pd

from donorwise.config.simulation import Simulation
from donorwise.enrichment.gmt import read_gmt
from donorwise.errors import InputError
from donorwise.paths import HUMAN_GO_BP

MITOCHONDRIAL = ["MT-ATP6", "MT-CO1", "MT-CO2", "MT-CYB", "MT-ND1"]


def planted_effects(settings: Simulation, rng: np.random.Generator) -> pd.Series:
    """Each gene's log2 effect, by name. With planted genes, the names are human symbols as far as those go."""
    numbered = [f"gene{number + 1}" for number in range(settings.genes)]
    if not settings.planted:
        return pd.Series(0.0, numbered)
    sets = read_gmt(HUMAN_GO_BP)
    if settings.term not in sets:
        raise InputError(f"`simulate.term` must be a human GO Biological Process id, not {settings.term!r}.")
    term = sets[settings.term].genes
    if settings.planted > (most := min(len(term), settings.genes - len(MITOCHONDRIAL))):
        raise InputError(f"`simulate.planted` can be at most {most} with this term and number of genes.")
    planted = rng.choice(term, settings.planted, replace=False)
    others = set().union(*(genes for _, genes in sets.values())) - {*planted, *MITOCHONDRIAL}
    names = [*planted, *MITOCHONDRIAL, *rng.permutation(sorted(others)), *numbered][: settings.genes]
    effects = pd.Series(settings.log2fc * rng.uniform(0.5, 1.5, len(planted)), index=planted)
    return effects.reindex(sorted(map(str, names)), fill_value=0)
