"""GSEA, with the donor as the replicate."""

import numpy as np
import pytest

from donorwise.notes import collect_notes

from helpers import de, ranked_sets, simulate, unpaired, with_columns, with_counts

SIZE, GENES = 10, 400
SETS = {"own": {f"S{n}": ("", [f"G{SIZE * n + gene}" for gene in range(SIZE)]) for n in range(GENES // SIZE)}}
PLANTED = {"S0", "S1", "S2", "S3"}
PARTLY_PAIRED = [*unpaired(6), *((f"p{d}", group, "b0") for d in range(5) for group in ("ctrl", "stim"))]


def with_modules(cells, seed):
    """The genes of each set rise and fall together among the samples, whatever their group."""
    rng, sample = np.random.default_rng(seed), cells.obs.groupby(["donor", "group"]).ngroup().to_numpy()
    share = np.repeat(rng.uniform(0.4, 1, (sample.max() + 1, GENES // SIZE)), SIZE, axis=1)
    return with_counts(cells, lambda counts: np.copyto(counts, rng.binomial(counts, share[sample])))


@pytest.mark.parametrize("samples", [None, unpaired(8), unpaired(12, batches=2)], ids=["paired", "unpaired", "batches"])
def test_genes_that_vary_together_make_no_finding(samples):
    found = []
    for seed in range(10):
        cells = with_modules(simulate(samples, genes=GENES, effect=0, donor_sd=0.1, sample_sd=0.1, seed=seed), seed)
        found.append(ranked_sets(cells, de(cells, batch="batch"), SETS))
    assert np.mean([(sets["pvalue_genes"] < 0.05).mean() for sets in found]) > 0.2
    assert 0.02 < np.mean([(sets["pvalue_donors"] < 0.05).mean() for sets in found]) < 0.08
    assert sum((sets["padj"] < 0.05).any() for sets in found) <= 2


@pytest.mark.parametrize("samples", [None, unpaired(12), PARTLY_PAIRED], ids=["paired", "unpaired", "partly paired"])
def test_planted_sets_are_found_whichever_group_is_the_reference_and_in_any_order_of_genes(samples):
    cells = simulate(samples, genes=GENES)
    cells = with_columns(cells, depth=np.random.default_rng(0).normal(size=cells.n_obs))
    found = ranked_sets(cells, de(cells, by="type", covariates="depth"), SETS).set_index(["cell_type", "term"])
    up = found.query("padj < 0.01 and direction == 'up'")
    assert set(up.index) == {(cell_type, term) for cell_type in "AB" for term in PLANTED}
    cells = cells[:, ::-1].copy()
    table = de(cells, test="ctrl", reference="stim", by="type", covariates="depth")
    swapped = ranked_sets(cells, table, SETS).set_index(["cell_type", "term"]).loc[up.index]
    assert set(swapped["direction"]) == {"down"}
    np.testing.assert_allclose(np.log(swapped["pvalue_donors"]), np.log(up["pvalue_donors"]), rtol=1e-4)


def test_a_slope_finds_the_planted_sets():
    cells = simulate(unpaired(12), genes=GENES)
    cells = with_columns(cells, dose=(cells.obs["group"] == "stim") + cells.obs["donor"].str[1:].astype(int) / 50)
    found = ranked_sets(cells, de(cells, condition="dose", test=None, reference=None, continuous=True), SETS)
    assert set(found.query("padj < 0.01 and direction == 'up'")["term"]) == PLANTED


def test_without_replicates_no_set_is_significant_and_a_note_says_why():
    cells = simulate([(f"d{d}", ("ctrl", "stim")[d % 2], f"b{d % 4}") for d in range(8)], genes=GENES)
    with collect_notes() as notes:
        found = ranked_sets(cells, de(cells, batch="batch", method="poisson_glmm"), SETS)
    assert found["pvalue_genes"].min() < 0.001
    assert found["padj"].isna().all()
    assert "leaves no donors as replicates" in notes[-1]


def test_a_set_that_falls_is_found_where_the_strongest_genes_all_rise():
    def thin(counts):
        stim = np.ix_(cells.obs["group"] == "stim", range(300, GENES))
        counts[stim] = np.random.default_rng(0).binomial(counts[stim], 0.7)

    cells = simulate(genes=GENES, effect=2)
    cells = with_counts(cells, thin)
    table = de(cells)
    table.loc[: GENES // 10 - 1, "neg_log10_p"] = 200
    sets = {"own": SETS["own"] | {"down": ("", [f"G{n}" for n in range(300, GENES)])}}
    (found,) = ranked_sets(cells, table, sets).query("term == 'down'").itertuples()
    assert (found.direction, found.nes < -2, found.padj < 0.001) == ("down", True, True)
