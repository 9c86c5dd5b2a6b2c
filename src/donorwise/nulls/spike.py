"""Planting known effects in real counts. Binomial thinning keeps all else about the data as it is."""

import numpy as np
from scipy import sparse

SHARE = 0.1
LOG2FC = (0.5, 1.5)


def draw_effects(n_genes: int, rng: np.random.Generator) -> np.ndarray:
    """A log2 fold change of either sign for a random `SHARE` of the genes, and 0 for the rest."""
    planted = rng.choice(n_genes, max(round(SHARE * n_genes), 1), replace=False)
    effects = np.zeros(n_genes)
    effects[planted] = rng.uniform(*LOG2FC, len(planted)) * rng.choice([-1, 1], len(planted))
    return effects


def plant(
    counts: sparse.csr_array, effects: np.ndarray, is_test: np.ndarray, rng: np.random.Generator
) -> sparse.csr_array:
    """Thin genes x cells in whichever group is to be the lower."""
    losses = np.column_stack([np.maximum(effects, 0), np.maximum(-effects, 0)])
    return thin(counts, 2.0**-losses, is_test.astype(int), rng)


def thin(counts: sparse.csr_array, kept: np.ndarray, stratum: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
    """Keep each molecule with the chance `kept[gene, stratum[cell]]`."""
    thinned = counts.copy()
    for gene in np.flatnonzero((kept < 1).any(axis=1)):
        own = slice(counts.indptr[gene], counts.indptr[gene + 1])
        chance, values = kept[gene, stratum[counts.indices[own]]], thinned.data[own]
        values[chance < 1] = rng.binomial(values[chance < 1].astype(np.int64), chance[chance < 1])
    thinned.eliminate_zeros()
    return thinned
