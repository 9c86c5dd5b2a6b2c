"""HIPPO, and testing its clusters on counts that did not make them."""

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import donorwise
from donorwise.clustering.halves import half
from donorwise.clustering.hippo import hippo, zero_inflation
from donorwise.files import read_table
from donorwise.qc.metrics import cell_metrics
from donorwise.read.source import open_counts

from helpers import dataset, needs_shared, populations, reference, succeed, write_config


@pytest.fixture(scope="module")
def toy():
    table = reference("hippo_toydata_counts").T
    return anndata.AnnData(sparse.csr_matrix(table.to_numpy()), var=pd.DataFrame(index=table.columns.astype(str)))


@needs_shared
def test_z_scores_match_r(toy):
    theirs = reference("hippo_round1")
    ours = zero_inflation(sparse.csr_array(toy.X)).set_axis(toy.var_names).loc[theirs.index]
    np.testing.assert_allclose(ours["z"], theirs["zvalue"], rtol=1e-6, atol=1e-6)


@needs_shared
@pytest.mark.parametrize("seed", range(3))
def test_three_clusters_match_r(toy, seed):
    theirs = reference("hippo_labels").query("seed == 1")["K3"]
    assert adjusted_rand_score(theirs, donorwise.hippo(toy, k=3, seed=seed)["hippo"]) > 0.95


@needs_shared
def test_sorted_populations_are_recovered():
    cells = dataset("zheng_sorted_pbmc")
    assert adjusted_rand_score(cells.obs["subpop"], donorwise.hippo(cells, k=5)["hippo"]) > 0.9


@given(st.integers(0, 99), st.integers(2, 6))
def test_each_level_splits_one_cluster_of_the_last_on_its_parents_features(seed, k):
    cells = populations(seed=seed, cells=40)
    tree = hippo(sparse.csr_array(cells.X), np.arange(cells.n_vars) > 0, k, 2, seed)
    assert tree.labels.shape[1] == len(tree.splits) + 1 <= k
    assert 0 not in tree.genes.index
    features = {1: set(range(cells.n_vars))}
    for split in tree.splits.itertuples():
        before, after = tree.labels[:, split.round - 2 : split.round].T
        assert set(before[before != after]) == {split.parent}
        assert (after == split.parent).sum() >= (after == split.round).sum() >= 10
        own = tree.genes[tree.genes["round"] == split.round]
        assert set(own.index) <= features[split.parent]
        features[split.parent] = features[split.round] = set(own.index[own["selected"]])


def test_a_subset_is_clustered_and_named_by_its_markers():
    cells = populations()
    markers = {"first": ["G0", "g1"], "second": "g20"}
    labels = donorwise.hippo(cells, k=2, subset={"kind": [0, 1]}, markers=markers)
    assert list(labels["hippo_name"].fillna("")) == list(cells.obs["kind"].map({0: "first 1", 1: "second 1", 2: ""}))
    with pytest.raises(donorwise.InputError, match=r"no gene 'g2O'.*Did you mean"):
        donorwise.hippo(cells, markers={"x": "g2O"})


def test_one_poisson_population_is_not_split(caplog):
    counts = np.random.default_rng(0).poisson(1, (300, 200))
    assert set(donorwise.hippo(anndata.AnnData(counts), k=3)["hippo"]) == {1}
    assert "stops at 1 of 3" in caplog.text


@given(st.integers(0, 99), st.sampled_from(["csr", "csc"]))
def test_the_halves_add_up_to_the_counts(seed, layout):
    cells = populations(cells=5)
    cells.X = cells.X.asformat(layout)
    with open_counts(cells) as counts:
        table, rows = cell_metrics(counts, None).assign(removed=""), np.arange(cells.n_obs)
        (first, one), (second, other) = (half(counts, table, seed, for_testing=side) for side in (False, True))
        np.testing.assert_array_equal((first.take(rows) + second.take(rows)).toarray(), cells.X.toarray())
        np.testing.assert_array_equal(one["library_size"] + other["library_size"], table["counts"])
        assert one["library_size"].sum() == pytest.approx(table["counts"].sum() / 2, rel=0.05)


def test_clusters_of_one_population_differ_only_in_the_counts_that_made_them(tmp_path):
    rng = np.random.default_rng(0)
    obs = pd.DataFrame({"donor": np.arange(400) % 8}).rename(index=str)
    anndata.AnnData(rng.poisson(2, (400, 1000)), obs).write_h5ad(tmp_path / "cells.h5ad")
    shares = {}
    for split in (True, False):
        study = {
            "data": {"path": "cells.h5ad"},
            "donor": "donor",
            "clustering": {"k": 2, "z": 1, "split_counts": split},
        }
        study["comparisons"] = {"c": {"condition": "hippo", "test": 1, "reference": 2}}
        table = tmp_path / "results" / "my" / "de" / "c" / "donorwise.tsv"
        output = succeed("run", write_config(tmp_path, study), table.relative_to(tmp_path), cwd=tmp_path)
        assert ("tested on the other half" in output) == split
        shares[split] = (read_table(table)["pvalue"] < 0.01).mean()
    assert shares[True] < 0.02 < shares[False]  # three standard errors above 0.01
