"""What holds for every method."""

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from donorwise import InputError
from donorwise.methods.registry import METHODS
from donorwise.table.assemble import COLUMNS

from helpers import (
    QUICK_METHODS,
    assert_same,
    de,
    each_donor_method,
    notes,
    simulate,
    unpaired,
    with_columns,
    with_counts,
)

designs = st.sampled_from([None, unpaired(8)])
each_method = pytest.mark.parametrize("name", QUICK_METHODS)
each_adjusting_method = pytest.mark.parametrize("method", sorted(set(QUICK_METHODS) - {"wilcoxon", "ttest"}))
# Their effect is a log2 ratio of means, of the counts or of their share of the library.
SHARES = {"mm_poisson", "permutation", "bootstrap", "distinct"}
LOG_RATIOS = {"donorwise", "poisson_glmm", "deseq2", "edger", "dream"} | SHARES
# They compare shares of the library, or adjust for its genes, so that a strong gene moves all others.
RELATIVE_TO_LIBRARY = SHARES | {"mast", "mast_mixed", "mm_vst", "wilcoxon"}
# Six pairs can't give them a p-value below 2 / 2^6, or about 0.01.
COARSE = {"permutation": 2 / 64 + 1e-12, "bootstrap": 0.012}


def with_true_depth(cells, method):
    """Where a few genes make up much of a simulated library, measure it on the unchanged ones."""
    if method not in RELATIVE_TO_LIBRARY:
        return de(cells, method=method)
    depth = np.ravel(cells.X[:, 6:].sum(axis=1))
    return de(with_columns(cells, depth=10 * depth), method=method, library_size="depth")


def test_table_has_every_gene_and_cell_type_and_leaves_the_input_alone(cells, method):
    before = cells.copy()
    table = de(cells, by="type", method=method)
    assert list(table.columns[: len(COLUMNS)]) == COLUMNS
    assert list(table["gene"]) == 2 * list(cells.var_names)
    stim_a = cells[(cells.obs["group"] == "stim") & (cells.obs["type"] == "A")].X.toarray()
    np.testing.assert_allclose(table.query("cell_type == 'A'")["mean_test"], stim_a.mean(axis=0))
    np.testing.assert_allclose(table.query("cell_type == 'A'")["detected_test"], (stim_a > 0).mean(axis=0))
    pd.testing.assert_frame_equal(cells.obs, before.obs)
    assert (cells.X != before.X).nnz == 0


def test_planted_effects_are_found_in_base_two(method):
    samples = [(f"d{d}", group, "b") for d in range(12) for group in ("ctrl", "stim")] if method in COARSE else None
    table = with_true_depth(simulate(samples, cells=60, sample_sd=0.05), method)
    assert table["is_de"][1:4].all()
    assert table["pvalue"][1:4].max() < table["pvalue"][4:].min()
    assert (table["log2fc"][:4] > 0.5).all()
    if method in LOG_RATIOS:
        np.testing.assert_allclose(table["log2fc"][:4], 1 / np.log(2), atol=0.3)
    np.testing.assert_array_equal(table["padj"], table["padj_global"])


@each_method
@settings(max_examples=6)
@given(st.integers(0, 999), designs)
def test_swapping_the_groups_negates_the_effect_and_keeps_p(name, seed, samples):
    cells = simulate(samples, seed=seed)
    swapped = de(cells, test="ctrl", reference="stim", method=name)
    assert_same(de(cells, method=name), swapped.assign(log2fc=-swapped["log2fc"]), 2e-3)


@each_method
@settings(max_examples=6)
@given(st.integers(0, 999), designs)
def test_the_order_of_cells_and_genes_changes_nothing(name, seed, samples):
    cells, rng = simulate(samples, seed=seed), np.random.default_rng(seed)
    shuffled = cells[rng.permutation(cells.n_obs)][:, rng.permutation(cells.n_vars)]
    assert_same(de(cells, method=name), de(shuffled, method=name).set_index("gene").loc[cells.var_names], 1e-4)


def test_threads_change_nothing(method, monkeypatch):
    cells, tables = simulate(genes=200), []
    for threads in ("1", "3"):
        monkeypatch.setenv("DONORWISE_THREADS", threads)
        tables.append(de(cells, method=method))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_failed_genes_get_a_reason_and_leave_the_others_alone(cells, method):
    cells = with_columns(cells, depth=np.ravel(cells.X.sum(axis=1)))
    odd = np.column_stack([np.ones(cells.n_obs), np.arange(cells.n_obs) == 0, np.zeros(cells.n_obs)])
    more = anndata.AnnData(np.hstack([cells.X.toarray(), odd]), cells.obs)
    table, plain = (de(data, method=method, library_size="depth") for data in (more, cells))
    assert list(table["status"][-3:]) == ["constant", "low_expression", "low_expression"]
    assert table[-3:][["log2fc", "pvalue", "padj"]].isna().all(axis=None)
    assert_same(table[:-3], plain, 1e-9)
    if METHODS[method].adjustment == "bh":  # Seurat's Bonferroni counts untested genes
        np.testing.assert_allclose(table["padj"][:-3], plain["padj"])


@pytest.mark.parametrize("samples", [None, unpaired(12)])
def test_a_gene_off_in_one_group_is_flagged_and_found(method, samples):
    cells = simulate(samples)

    def switch_off(counts):
        counts[cells.obs["group"] == "ctrl", 0] = 0

    gene = de(with_counts(cells, switch_off), method=method).iloc[0]
    assert (gene["status"], gene["flag"].split()[0]) == ("ok", "off_in_reference")
    assert (4 if method in LOG_RATIOS | {"binomial_glmm"} else 2) < gene["log2fc"] < 30
    assert gene["pvalue"] < (COARSE.get(method, 0.005) if samples is None else 0.005)
    assert np.isfinite(gene["neg_log10_p"])


@pytest.mark.parametrize("name", ["poisson_glmm", "binomial_glmm"])
@pytest.mark.parametrize("samples", [None, unpaired(8)])
def test_one_donors_gene_is_no_finding(name, samples):
    cells = simulate(samples, cells=80, effect=2)

    def keep_one_donor(counts):
        counts[cells.obs["donor"] != "d1", :4] = 0

    genes = de(with_counts(cells, keep_one_donor), method=name, min_detection=0)[:4]
    assert not (genes["pvalue"] < 0.05).any()


def test_a_huge_effect_keeps_a_finite_log_p(cells, method):
    def amplify(counts):
        counts[cells.obs["group"] == "stim", 5] *= 1000

    gene = with_true_depth(with_counts(cells, amplify), method).iloc[5]
    assert gene["status"] == "ok"
    assert np.isfinite(gene["neg_log10_p"])
    assert method not in LOG_RATIOS or gene["log2fc"] == pytest.approx(np.log2(1000), abs=1)


def test_sparse_pseudobulks_give_finite_results(cells, method):
    def zero_one_donor_each(counts):
        for gene in range(counts.shape[1]):
            counts[cells.obs["donor"] == f"d{gene % 6}", gene] = 0

    table = de(with_counts(cells, zero_one_donor_each), method=method)
    assert (table["status"] == "ok").mean() > 0.9
    assert (table["log2fc"][1:4] > 0.5).all()


def test_odd_labels_change_nothing(cells, method):
    odd = with_columns(
        cells,
        group=cells.obs["group"].map({"ctrl": "zctrl", "stim": "CR/PR"}),
        donor=cells.obs["donor"].map({f"d{i}": number for i, number in enumerate([1, 2, 10, 11, 20, 3])}),
        type=cells.obs["type"].map({"A": "01", "B": "NA"}),
    )
    table = de(odd, test="CR/PR", reference="zctrl", by="type", method=method)
    assert list(table["cell_type"].unique()) == ["01", "NA"]
    assert_same(table, de(cells, by="type", method=method), 1e-3)


@each_adjusting_method
def test_a_covariates_unit_changes_nothing(method):
    cells = simulate(unpaired(10))
    years = cells.obs["donor"].str[1:].astype(int) ** 2 + 20
    in_years, in_days = (
        de(with_columns(cells, age=age), covariates="age", method=method) for age in (years, 365 * years)
    )
    assert_same(in_years, in_days, 1e-4)
    adjusted = "stat" if method == "distinct" else "log2fc"
    assert not np.allclose(in_years[adjusted], de(cells, method=method)[adjusted], atol=0.01, equal_nan=True)


@each_adjusting_method
def test_a_batch_effect_is_removed(method):
    samples = [(f"d{d}", "stim" if d in (0, 1, 2, 3, 4, 6) else "ctrl", f"b{d // 6}") for d in range(12)]
    cells = simulate(samples, effect=0, donor_sd=0.05, sample_sd=0.05, batch_sd=0.7, cells=60, genes=60)
    effect = "stat" if method == "distinct" else "log2fc"
    adjusted, plain = (de(cells, batch=batch, method=method)[effect].abs().median() for batch in ("batch", None))
    assert adjusted < plain / 1.5


@each_adjusting_method
def test_one_batch_for_each_donor_is_named_as_redundant(cells, method):
    table = de(with_columns(cells, slide="s" + cells.obs["donor"]), batch="slide", method=method)
    assert "'slide' is redundant" in notes(table)
    assert_same(table, de(cells, method=method))


@pytest.mark.parametrize("n_donors", [1, 2])
@each_donor_method
def test_a_gene_in_one_sample_of_a_few_donors_is_no_finding(method, n_donors):
    cells = simulate(cells=80, genes=200)

    def keep_few_samples(counts):
        counts[(cells.obs["donor"] >= f"d{n_donors}") | (cells.obs["group"] == "ctrl"), 0] = 0

    gene = de(with_counts(cells, keep_few_samples), method=method, min_detection=0).iloc[0]
    assert not gene["pvalue"] < 0.05


@pytest.mark.parametrize("role", ["batch", "covariates"])
@pytest.mark.parametrize("control_batches", [lambda d: [d % 2], lambda d: [0]], ids=["alternating", "one"])
@each_donor_method
def test_a_donor_spread_over_batches_gives_no_false_calls(method, role, control_batches):
    samples = [(f"d{d}", "stim", f"b{b}") for d in range(8) for b in (0, 1)]
    samples += [(f"d{d}", "ctrl", f"b{b}") for d in range(8) for b in control_batches(d)]
    cells = simulate(samples, genes=400, batch_sd=0.7, cells=50, sample_sd=0.1, effect=0)
    table = de(cells, method=method, **{role: "batch"})
    assert (table["pvalue"] < 0.05).mean() < 0.085  # three standard errors above 0.05
    assert table["is_de"].sum() <= 1


@pytest.mark.parametrize(
    "method", ["donorwise", "poisson_glmm", "binomial_glmm", "deseq2", "edger", "dream", "mm_vst", "mm_poisson"]
)
def test_a_batch_that_crosses_all_donors_costs_no_power(cells, method):
    lanes = with_columns(cells, lane=np.random.default_rng(0).integers(8, size=cells.n_obs))
    assert de(lanes, batch="lane", method=method)["se"].median() < 1.1 * de(cells, method=method)["se"].median()


@pytest.mark.parametrize("name", ["donorwise", "deseq2"])
def test_a_gene_panel_is_not_normalised_by_its_changed_genes(name):
    cells = simulate(genes=15, effect=4)
    table = de(cells, method=name)
    assert abs(table["log2fc"][1:].median()) < 0.3
    assert "median of only 15 genes" in notes(table)
    with pytest.raises(InputError, match=r"own counts.*`library_size`"):
        de(cells[:, :1], method=name)


@pytest.mark.parametrize("name", ["donorwise", "poisson_glmm", "binomial_glmm"])
def test_donors_with_few_cells_do_not_count_as_whole_ones(name):
    cells = simulate(unpaired(8), genes=2000, cells=200, effect=0)
    kept = ~cells.obs["donor"].isin(["d1", "d3", "d5"]) | (cells.obs.groupby("donor").cumcount() < 5)
    table = de(cells[kept], method=name)
    assert (table["pvalue"] < 0.05).mean() < 0.075
    assert table["is_de"].sum() <= 1


def test_one_paired_donor_among_many(method):
    table = de(simulate([*unpaired(20), ("d0", "stim", "b0")]), method=method)
    assert (table["log2fc"][1:4] > 0.5).all()


@pytest.mark.parametrize(
    "name", ["donorwise", "poisson_glmm", "deseq2", "edger", "dream", "mm_poisson", "permutation", "bootstrap"]
)
@pytest.mark.parametrize("seed", [0, 5])
def test_a_cell_covariate_that_differs_between_the_groups_gives_no_false_calls(name, seed):
    cells, rng = simulate(genes=300, cells=200, effect=0, sample_sd=0.1, seed=seed), np.random.default_rng(seed + 1)
    x = rng.normal(size=cells.n_obs) + 1.5 * (cells.obs["group"] == "stim").to_numpy()
    counts = rng.poisson(cells.X.toarray() * np.exp(np.outer(x, rng.normal(0, 0.5, 300))))
    table = de(anndata.AnnData(counts, cells.obs.assign(x=x)), covariates="x", method=name)
    assert (table["pvalue"] < 0.05).mean() < 0.09  # three standard errors above 0.05


def test_a_covariate_level_with_no_counts_fails_no_gene(cells, method):
    table = de(with_columns(cells, state=np.arange(cells.n_obs) == 0), covariates="state", method=method)
    assert "not_converged" not in set(table["status"])


@pytest.mark.parametrize("name", ["donorwise", "deseq2", "edger"])
def test_a_gene_seen_only_in_unused_donors_is_not_tested(name):
    cells = simulate([*[(f"p{d}", group, "b") for d in range(4) for group in ("ctrl", "stim")], *unpaired(2)])

    def edit(counts):
        counts[cells.obs["donor"] >= "p", 0] = 0
        counts[cells.obs["donor"] > "p0", 1] = 0

    table = de(with_counts(cells, edit), method=name)
    assert table["status"][0] == "low_expression"
    assert table["flag"][1] == "few_donors"


def test_glimes_refuses_one_cell_a_sample():
    with pytest.raises(InputError, match="two in the average sample"):
        de(simulate(cells=0), method="poisson_glmm")


def test_only_methods_that_take_cells_for_replicates_are_labelled_so(cells, method):
    table, expected = de(cells, method=method), method in {"wilcoxon", "ttest", "mast", "distinct"}
    assert ("treats cells as replicates" in notes(table)) == expected
    assert set(table.query("status == 'ok'")["flag"].str.contains("cells_as_replicates")) == {expected}


@pytest.mark.parametrize(
    "settings", [{"method": "wilcoxon"}, {"method": "ttest"}, {"method": "permutation", "variant": "paper"}]
)
def test_what_a_method_cannot_adjust_for_is_named(cells, settings):
    cells = with_columns(cells, lane=cells.obs["donor"] < "d3", age=cells.obs["donor"].str[1:].astype(int))
    assert "does not adjust for the pairing, 'lane', 'age'" in notes(
        de(cells, batch="lane", covariates="age", **settings)
    )


@pytest.mark.parametrize("name", ["dream", "mast_mixed", "mm_vst", "mm_poisson", "permutation", "bootstrap"])
@pytest.mark.parametrize("samples", [None, unpaired(8), unpaired(12, batches=3)], ids=["paired", "4 v 4", "batches"])
def test_donors_that_differ_give_no_false_calls(name, samples):
    table = de(simulate(samples, effect=0, genes=1000, cells=40, sample_sd=0.3, seed=7), batch="batch", method=name)
    assert 0.015 < (table["pvalue"] < 0.05).mean() < 0.071  # three standard errors above 0.05
    assert table["is_de"].sum() <= 1


@each_donor_method
@pytest.mark.parametrize("sizes", [(2, 30), (4, 40)])
def test_a_small_group_beside_a_large_one_gives_no_false_calls(method, sizes):
    samples = [(f"{group}{d}", group, "b") for group, n in zip(("stim", "ctrl"), sizes, strict=True) for d in range(n)]
    assert de(simulate(samples, effect=0, genes=500), method=method)["is_de"].sum() <= 2


@pytest.mark.parametrize("name", ["dream", "mast_mixed", "mm_vst", "mm_poisson"])
def test_batches_inside_the_groups_give_no_false_calls(name):
    samples = [(f"d{d}", ("ctrl", "stim")[d // 4 % 2], f"b{d // 4}") for d in range(16)]
    assert de(simulate(samples, effect=0, genes=1000, batch_sd=0.6), batch="batch", method=name)["is_de"].sum() <= 1


@pytest.mark.parametrize("name", ["mast_mixed", "mm_poisson"])
@pytest.mark.parametrize(("n_cells", "seed"), [(4, 4), (12, 0), (12, 1)])
def test_few_cells_give_no_diverged_fit(name, n_cells, seed):
    samples = [(f"d{d}", group, "b") for d in range(3) for group in ("ctrl", "stim")]
    table = de(simulate(samples, effect=0, genes=1000, cells=n_cells, seed=seed), method=name)
    assert table.filter(regex="log2(fc|_odds)").abs().max(axis=None) < 50
    assert not table["is_de"].any()


@pytest.mark.parametrize("name", sorted(RELATIVE_TO_LIBRARY))
def test_two_genes_are_not_normalised_by_themselves(cells, name):
    with pytest.raises(InputError, match="own counts"):
        de(cells[:, :2], method=name)


@pytest.mark.parametrize("name", ["permutation", "bootstrap", "distinct"])
def test_renaming_the_donors_changes_no_draw(name):
    cells = simulate(unpaired(18))
    renamed = with_columns(cells, donor=cells.obs["donor"].str[::-1])
    assert_same(de(cells, method=name), de(renamed, method=name))


@pytest.mark.parametrize("name", ["donorwise", "deseq2", "edger", "dream"])
def test_a_group_of_a_few_cells_gives_no_false_calls(name):
    cells, rng = simulate(unpaired(8), effect=0, genes=1000, cells=300), np.random.default_rng(0)
    group = np.where(cells.obs.groupby("donor").cumcount() < 3, "stim", "ctrl")
    shallow = anndata.AnnData(rng.binomial(cells.X.toarray(), 0.1), cells.obs.assign(group=group))
    assert de(shallow, method=name)["is_de"].sum() <= 2
