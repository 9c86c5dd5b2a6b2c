"""The normalisations, and the variance partition."""

import anndata
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors
from statsmodels.stats.anova import anova_lm

import donorwise
from donorwise.normalize.features import principal_components

from helpers import (
    GROUPS,
    KANG,
    ROOT,
    dataset,
    de,
    needs_shared,
    populations,
    reference,
    simulate,
    unpaired,
    with_columns,
)


@needs_shared
def test_vst_residuals_match_sctransform(kang):
    theirs = reference("sctransform_values").reset_index().pivot(index="cell", columns="gene", values="residual")
    ours = donorwise.normalized(kang, "vst", genes=theirs.columns).to_df().loc[theirs.index, theirs.columns]
    assert ours.corrwith(theirs).min() > 0.999


@needs_shared
def test_integrated_values_match_seurat(kang):
    theirs, ours = reference("seurat_cca_genes"), donorwise.normalized(kang, "integrated", integrate_by="stim").to_df()
    shared = ours.columns.intersection(theirs.index)
    assert len(shared) > 1980
    moved = ours[shared][kang.obs["stim"] == "stim"].mean() - theirs["lognorm_mean_stim"][shared]
    assert moved.corr(theirs["mean_stim"] - theirs["lognorm_mean_stim"]) > 0.95
    assert ours[shared].std().corr(theirs["sd"]) > 0.95


def neighbours_sharing(values, labels):
    near = NearestNeighbors(n_neighbors=20).fit(principal_components(values)).kneighbors()[1]
    return {name: (column.to_numpy()[near] == column.to_numpy()[:, None]).mean() for name, column in labels.items()}


@needs_shared
def test_integration_mixes_batches_and_keeps_cell_lines_apart():
    cells = dataset("mixology_5batches")
    cells = cells[cells.obs["demuxlet_cls"] == "SNG"]
    labels, after = (
        cells.obs[["batch", "cell_line_demuxlet"]],
        donorwise.normalized(cells, "integrated", integrate_by="batch"),
    )
    before = neighbours_sharing(donorwise.normalized(cells, "lognorm", genes=after.var_names).X.toarray(), labels)
    after = neighbours_sharing(after.X, labels)
    assert after["batch"] < 0.6 * before["batch"]
    assert after["cell_line_demuxlet"] > 0.95


def test_integration_removes_a_batch_shift_and_leaves_the_largest_batch_alone():
    cells = populations(cells=100, batch_sd=0.8)[:-30]
    plain, moved = (
        donorwise.normalized(cells, name, integrate_by="batch").to_df() for name in ("lognorm", "integrated")
    )
    largest = cells.obs["batch"] == cells.obs["batch"].mode()[0]
    np.testing.assert_allclose(moved[largest], plain[largest], atol=1e-5)

    def gap(values, column):
        return values.groupby(cells.obs[column]).mean().std().mean()

    assert gap(moved, "batch") < gap(plain, "batch") / 3
    assert gap(moved, "kind") > 0.8 * gap(plain, "kind")


@pytest.mark.parametrize(
    ("column", "message"), [("batch", "has 1 level"), ("donor", "over 30 cells"), ("lane", "no cell column")]
)
def test_integration_refuses_batches_that_it_cannot_join(column, message):
    with pytest.raises(donorwise.InputError, match=message):
        de(simulate(cells=8), method="wilcoxon", input="integrated", integrate_by=column)


def test_a_test_on_integrated_values_marks_the_genes_that_have_none():
    table = de(simulate(genes=2100), method="wilcoxon", input="integrated", integrate_by="type", min_detection=0)
    assert table["status"].value_counts().to_dict() == {"ok": 2000, "not_normalized": 100}


@needs_shared
def test_anova_matches_r(kang):
    theirs = reference("anova")
    ours = donorwise.variance_partition(kang, **KANG, normalizations=[]).set_index("gene").loc[theirs.index]
    np.testing.assert_allclose(ours.filter(like="ss_"), theirs[["ss_ind", "ss_stim", "ss_resid"]], rtol=1e-6)


@settings(max_examples=8)
@given(st.integers(0, 999), st.sampled_from([None, [*unpaired(4), ("d0", "stim", "b")]]))
def test_anova_is_sequential(seed, samples):
    cells = simulate(samples, seed=seed)
    table = donorwise.variance_partition(cells, **GROUPS, normalizations=["cpm", "vst"]).query("gene == 'g0'")
    for name, read in (("counts", "log_counts"), ("cpm", "log_cpm"), ("vst", "vst")):
        data = cells.obs.assign(y=donorwise.normalized(cells, read).to_df()["g0"])
        expected = anova_lm(smf.ols("y ~ donor + group", data).fit())["sum_sq"]
        np.testing.assert_allclose(
            table[table["normalization"] == name].filter(like="ss_").iloc[0], expected, rtol=1e-4
        )


def test_the_mixed_partition_finds_each_terms_share_in_any_order():
    samples = [(f"d{d}", ("ctrl", "stim")[d % 2], f"b{d // 2 % 10}") for d in range(40)]
    cells, rng = (
        simulate(samples, genes=200, effect=0, donor_sd=0.2, sample_sd=0, batch_sd=0.5),
        np.random.default_rng(0),
    )
    cells = with_columns(cells, age=rng.normal(size=cells.n_obs), sex=cells.obs["donor"].str[-1] < "4")
    first, second = (
        donorwise.variance_partition(cells, **GROUPS, batch="batch", covariates=order, normalizations=[]).filter(
            like="mixed_"
        )
        for order in (["age", "sex"], ["sex", "age"])
    )
    np.testing.assert_allclose(first, second[first.columns], atol=1e-4)
    np.testing.assert_allclose(first.sum(axis=1), 1)
    shares = first.mean()
    assert shares["mixed_batch"] / shares["mixed_donor"] == pytest.approx(0.5**2 / 0.2**2, rel=0.25)
    assert shares[["mixed_group", "mixed_covariate_age", "mixed_covariate_sex"]].max() < shares["mixed_donor"] / 4


def test_stages_match_r_on_simulated_data():
    folder = ROOT / "tests" / "parity"
    theirs = pd.read_csv(folder / "r_stages.tsv.gz", sep="\t", index_col=0)
    table = pd.read_csv(folder / "cells.tsv.gz", sep="\t", index_col=0)
    cells = anndata.AnnData(table.iloc[:, 2:], table.iloc[:, :2])
    for name, least in (("vst", 0.999), ("integrated", 0.95)):
        ours = donorwise.normalized(cells, name, integrate_by="group").to_df()
        assert (
            ours.corrwith(theirs.filter(like=name).rename(columns=lambda column: column.split(".")[1])).dropna().min()
            > least
        )
