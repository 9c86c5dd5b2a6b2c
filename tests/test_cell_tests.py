"""The plain and the resampling tests, against scipy, enumeration and direct loops."""

from itertools import combinations, permutations, product

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from donorwise.methods import distinct
from donorwise.solvers.ranks import rank_sums

from helpers import de, notes, simulate, unpaired


def groups(cells, values):
    return values[cells.obs["group"] == "stim"], values[cells.obs["group"] == "ctrl"]


def cpm(counts):
    return 1e6 * counts / np.asarray(counts).sum(axis=1, keepdims=True)


def assert_binomial(found, exact, draws):
    assert (abs(found - exact) <= 4.5 * np.sqrt(exact * (1 - exact) / draws) + 2 / draws).all()


@given(st.lists(st.tuples(st.sampled_from([-2.0, -1, 0, 0, 0, 1, 3]), st.booleans()), min_size=2, max_size=30))
def test_rank_sums_of_any_signs_and_ties(pairs):
    values, is_test = (np.array(column) for column in zip(*pairs, strict=True))
    u, ties = rank_sums(sparse.csr_array(values[None]), is_test)[:, 0]
    assert u == stats.rankdata(values)[is_test].sum() - is_test.sum() * (is_test.sum() + 1) / 2
    sizes = np.unique(values, return_counts=True)[1]
    assert ties == (sizes**3 - sizes).sum()


@pytest.mark.parametrize(("name", "transform"), [("counts", lambda x: x), ("log_cpm", lambda x: np.log2(1 + cpm(x)))])
def test_wilcoxon_and_ttest_match_scipy(cells, name, transform):
    counts = cells.X.toarray()
    counts[np.arange(cells.n_obs) % 20 > 0, 5] = 0  # a gene of 95% zeros is one big tie
    cells = anndata.AnnData(counts, cells.obs)
    test, reference = groups(cells, transform(counts))
    ranks, welch = (de(cells, method=method, input=name, min_detection=0) for method in ("wilcoxon", "ttest"))
    np.testing.assert_allclose(ranks["pvalue"], stats.mannwhitneyu(test, reference, method="asymptotic").pvalue)
    np.testing.assert_allclose(ranks["padj"], np.minimum(ranks["pvalue"] * cells.n_vars, 1))
    np.testing.assert_allclose(welch["pvalue"], stats.ttest_ind(test, reference, equal_var=False).pvalue)


def test_seurat_5s_fold_change_and_filters(cells):
    test, reference = groups(cells, cpm(cells.X.toarray()) / 100)
    expected = np.log2((test.sum(axis=0) + 1) / len(test) / ((reference.sum(axis=0) + 1) / len(reference)))
    passes = (abs(expected) >= 0.25) & (np.maximum((test > 0).mean(axis=0), (reference > 0).mean(axis=0)) >= 0.6)
    table = de(cells, method="wilcoxon", version=5, min_log2fc=0.25, min_pct=0.6)
    assert list(table["status"]) == list(np.where(passes, "ok", "filtered"))
    np.testing.assert_allclose(table["log2fc"][passes], expected[passes])


def sample_cpm(cells):
    totals = cells.to_df().groupby([cells.obs["donor"], cells.obs["group"]]).sum()
    return cpm(totals.to_numpy()), totals.index.get_level_values("group") == "stim"


@pytest.mark.parametrize(
    ("samples", "blocks"),
    [
        (unpaired(6), [range(6)]),
        (unpaired(8, batches=2), [[0, 1, 4, 5], [2, 3, 6, 7]]),
        ([(f"d{d}", group, "b") for d in range(3) for group in ("ctrl", "stim")], [[0, 1], [2, 3], [4, 5]]),
    ],
    ids=["3 v 3", "in batches", "paired"],
)
def test_permutation_enumerates_the_donors_labellings(samples, blocks):
    cells = simulate(samples)
    values, is_test = sample_cpm(cells)
    chosen = [np.concatenate(parts) for parts in product(*(combinations(block, len(block) // 2) for block in blocks))]
    gaps = np.array([abs(2 * values[test].sum(axis=0) - values.sum(axis=0)) for test in chosen])
    exact = (gaps >= abs(2 * values[is_test].sum(axis=0) - values.sum(axis=0)) - 1e-6).mean(axis=0)
    table = de(cells, batch="batch", method="permutation")
    np.testing.assert_allclose(table["pvalue"], exact)
    assert f"all {len(chosen)} labellings" in notes(table)


def test_random_permutations_estimate_the_exact_p_value():
    cells = simulate(unpaired(14), effect=3)
    exact, drawn = (de(cells, method="permutation", draws=draws, max_draws=20_000) for draws in (4000, 2000))
    assert set(exact["draws"]) == {3432}
    assert drawn["pvalue"].min() > 0
    assert_binomial(drawn["pvalue"], exact["pvalue"], 2000)
    paper = de(cells, method="permutation", variant="paper")
    assert_binomial(paper["pvalue"], exact["pvalue"] - 2 / 3432, 10_000)  # it counts no ties
    assert (paper["pvalue"][0], paper["draws"][0]) == (0, 100_000)


def test_bootstrap_matches_enumeration():
    """Two donors a group, with two cells each, of which a draw takes one."""
    counts = np.random.default_rng(0).integers(1, 1000, (8, 30))
    obs = pd.DataFrame({"donor": list("aabbccdd"), "group": ["ctrl"] * 4 + ["stim"] * 4}, index=list("stuvwxyz"))
    reference, test = ((side[:, None] + side).reshape(16, -1) for side in np.split(cpm(counts), 2))
    above = (test[:, None] > reference).mean(axis=(0, 1))
    table = de(anndata.AnnData(counts, obs), method="bootstrap", cells=1, small_sample=False)
    assert_binomial(table["pvalue"] / 2, np.minimum(above, 1 - above), 10_000)


@pytest.mark.parametrize("design", ["paired", "unpaired", "paper"])
def test_bootstrap_matches_a_loop_over_draws(design):
    cells, rng, n = simulate(None if design == "paired" else unpaired(8, 2)), np.random.default_rng(0), 3000
    values, obs = cpm(cells.X.toarray()), cells.obs.reset_index()
    rows = obs.groupby(["group", "donor"]).indices
    donors = {key: own.unique() for key, own in obs.groupby(["group", "batch"])["donor"]}

    def draw(group):
        if design == "paper":
            return np.concatenate([rng.choice(donors[group, batch], 10) for batch in rng.choice(["b0", "b1"], 2)])
        own = [donor for side, donor in rows if side == group]
        return rng.choice(own, len(own))

    def difference():
        test = draw("stim")
        drawn = {"stim": test, "ctrl": test if design == "paired" else draw("ctrl")}
        picks = [np.concatenate([rng.choice(rows[group, d], 20) for d in own]) for group, own in drawn.items()]
        return values[picks[0]].mean(axis=0) - values[picks[1]].mean(axis=0)

    above = np.mean([difference() > 0 for _ in range(n)], axis=0)
    settings = {"variant": "paper", "batch": "batch"} if design == "paper" else {"small_sample": False}
    one_sided = de(cells, method="bootstrap", cells=20, **settings)["pvalue"] / (1 if design == "paper" else 2)
    assert_binomial(one_sided, np.minimum(above, 1 - above), 1 / (1 / n + 1 / 10_000))


def test_distinct_matches_enumeration(monkeypatch):
    monkeypatch.setattr(distinct, "_MIN_CELLS", 1)
    monkeypatch.setattr(distinct, "_STAGES", ((5000, 0),))
    counts = np.random.default_rng(0).poisson(3, (6, 12))
    obs = pd.DataFrame({"donor": list("aabccd"), "group": ["ctrl"] * 3 + ["stim"] * 3}, index=list("uvwxyz"))
    edges = counts.min(axis=0) + np.ptp(counts, axis=0) * np.arange(1, 26)[:, None] / 26

    def gap(order):
        below = counts[list(order), None] < edges
        return abs(below[:2].mean(axis=0) + below[2] - below[3:5].mean(axis=0) - below[5]).sum(axis=0) / 2

    gaps = np.array([gap(order) for order in permutations(range(6))])
    table = de(anndata.AnnData(counts, obs), method="distinct", input="counts")
    np.testing.assert_allclose(table["stat"], gaps[0], rtol=1e-6)
    assert_binomial(table["pvalue"], (gaps >= gaps[0]).mean(axis=0), 5000)


@pytest.mark.parametrize("name", ["permutation", "bootstrap", "distinct"])
def test_the_seed_sets_the_draws(name):
    cells = simulate(unpaired(20))
    first, again, other = (de(cells, method=name, seed=seed)["pvalue"] for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_edger_on_cpm_is_edger_on_each_cells_cpm(cells):
    """With libraries of 100, a CPM is a whole number, and can be given as a count."""
    counts = np.array([np.random.default_rng(0).multinomial(100, row / row.sum()) for row in cells.X.toarray()])
    depths = 1 + np.arange(cells.n_obs)[:, None] % 3
    on_cpm = de(anndata.AnnData(counts * depths, cells.obs), method="edger", input="cpm")
    np.testing.assert_allclose(
        on_cpm["stat"], de(anndata.AnnData(counts * 10_000, cells.obs), method="edger")["stat"], rtol=1e-4
    )
