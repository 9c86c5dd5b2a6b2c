"""Which cells and donors enter a comparison, and what is said of the rest."""

import anndata
import numpy as np
import pytest

from donorwise import InputError

from helpers import assert_same, de, notes, simulate, unpaired, with_columns, with_counts

PAIRS = [(f"p{d}", group, f"b{d % 3}") for d in range(6) for group in ("ctrl", "stim")]


def test_subset_equals_slicing(cells):
    table = de(cells, subset={"type": "A", "donor": ["d0", "d1", "d2", "d3"]})
    assert_same(table, de(cells[(cells.obs["type"] == "A") & (cells.obs["donor"] < "d4")]))
    assert "outside the subset" in notes(table)


def test_by_equals_one_subset_at_a_time(cells):
    assert_same(de(cells, by="type").query("cell_type == 'B'"), de(cells, subset={"type": "B"}))


def test_pooled_levels_equal_one_level(cells):
    split = with_columns(cells, group=cells.obs["group"] + cells.obs["type"])
    assert_same(de(split, test=["stimA", "stimB"], reference=("ctrlA", "ctrlB")), de(cells))


def test_a_third_group_is_counted_and_left_out(cells):
    other = (cells.obs["donor"] == "d5").to_numpy()
    table = de(with_columns(cells, group=cells.obs["group"].mask(other, "other")))
    assert_same(table, de(cells[~other]))
    assert f"{other.sum()} cells in other levels of 'group'" in notes(table)


@pytest.mark.parametrize("blank", [np.nan, None, "", " "])
@pytest.mark.parametrize("column", ["donor", "type", "group"])
def test_unlabelled_cells_are_counted_and_left_out(cells, column, blank):
    gap = np.arange(cells.n_obs) % 20 == 0
    table = de(with_columns(cells, **{column: cells.obs[column].mask(gap, blank)}), by="type")
    assert_same(table, de(cells[~gap], by="type"))
    assert f" {gap.sum()} " in notes(table)


def test_a_cell_type_in_one_group_is_listed_and_the_rest_run(cells, method):
    table = de(cells[(cells.obs["type"] == "A") | (cells.obs["group"] == "ctrl")], by="type", method=method)
    assert set(table.query("cell_type == 'B'")["status"]) == {"too_few_samples"}
    assert (table.query("cell_type == 'A'")["status"] == "ok").any()
    assert "B: not tested" in notes(table)


def test_absent_and_empty_samples_are_listed_and_never_fitted(cells, method):
    absent, empty = ((cells.obs["donor"] == donor) & (cells.obs["type"] == "B") for donor in ("d0", "d1"))

    def zero(counts):
        counts[empty] = 0

    table = de(with_counts(cells, zero)[~absent], by="type", method=method)
    assert_same(table, de(cells[~absent & ~empty], by="type", method=method))
    assert "B: no cells in 'stim' from the donors 'd0', 'd1'" in notes(table)


def test_confounding_in_one_cell_type_spares_the_other(cells, method):
    obs = cells.obs
    lane = obs["group"].where(obs["type"] == "B", np.where(obs["donor"] < "d3", "x", "y"))
    table = de(with_columns(cells, lane=lane), by="type", batch="lane", method=method)
    assert table.groupby("cell_type")["status"].agg(lambda status: status.mode()[0]).tolist() == ["ok", "confounded"]


def test_batches_inside_the_groups_need_a_mixed_model():
    cells = simulate([(f"d{d}", ("ctrl", "stim")[d // 6], f"b{d // 2}") for d in range(12)])
    assert set(de(cells, batch="batch", method="poisson_glmm")["df"].dropna()) == {4}
    with pytest.raises(InputError, match="'group' is confounded with 'batch'"):
        de(cells, batch="batch", method="deseq2")


def test_libraries_of_one_donor_are_not_replicates(cells):
    split = with_columns(cells, library=np.arange(cells.n_obs) % 3)
    assert set(de(split, sample="library", method="poisson_glmm")["df"].dropna()) == {5}
    assert_same(de(split, sample="library", method="deseq2"), de(cells, method="deseq2"))


def test_deseq2_keeps_the_pairs_or_one_side_of_each():
    mostly_pairs = simulate(PAIRS + unpaired(2))
    table = de(mostly_pairs, method="deseq2", min_detection=0)
    assert_same(table, de(mostly_pairs[mostly_pairs.obs["donor"] > "p"], method="deseq2", min_detection=0))
    assert "not 'd0', 'd1'" in notes(table)
    assert "'p0', in one group only" in notes(de(simulate(PAIRS[:2] + unpaired(8)), method="deseq2"))


@pytest.mark.parametrize("name", ["poisson_glmm", "binomial_glmm"])
@pytest.mark.parametrize(
    "samples",
    [
        PAIRS[:8] + unpaired(4),
        PAIRS[:4] + unpaired(8),
        [(donor, group, f"b{i % 3}") for i, (donor, group, _) in enumerate(PAIRS)],
        [(donor, group, f"b{b}") for donor, group, _ in unpaired(6) for b in range(3)],
    ],
    ids=["mostly paired", "mostly unpaired", "crossed batches", "donors in every batch"],
)
def test_satterthwaite_designs_are_calibrated_on_nulls(name, samples):
    def null_pvalues(**noise):
        table = de(simulate(samples, effect=0, genes=3000, seed=5, **noise), batch="batch", method=name)
        assert table["df"].nunique() > 100
        assert (table["pvalue"] < 0.001).mean() < 0.003
        return table["pvalue"].dropna()

    # Variances near 0 make the test conservative, so only the second case has a lower bound.
    assert (null_pvalues() < 0.05).mean() < 0.062
    assert 0.025 < (null_pvalues(cells=100, sample_sd=0.5, donor_sd=0.5) < 0.05).mean() < 0.075


@pytest.mark.filterwarnings("ignore:.*names are not unique")
def test_repeated_gene_names_and_barcodes_merge_nothing(cells):
    repeated = anndata.AnnData(cells.X, cells.obs.rename(index=lambda name: name[-1]), cells.var.rename({"g3": "g1"}))
    table = de(repeated)
    assert_same(table, de(cells))
    assert list(table["gene"][:4]) == ["g0", "g1#2", "g2", "g1#4"]
    assert list(table["symbol"][:4]) == ["g0", "g1", "g2", "g1"]


@pytest.mark.parametrize(
    ("in_data", "as_yaml_reads_them"),
    [
        (("no", "yes"), (False, True)),
        (("01", "02"), (1, 2)),
        ((0, 1), ("0", "1")),
        ((False, True), ("false", "true")),
        ((0.0, 1.5), (0, 1.5)),
    ],
)
def test_levels_that_yaml_retypes_still_match(cells, in_data, as_yaml_reads_them):
    relabelled = with_columns(cells, group=cells.obs["group"].map(dict(zip(("ctrl", "stim"), in_data, strict=True))))
    assert_same(de(relabelled, reference=as_yaml_reads_them[0], test=as_yaml_reads_them[1]), de(cells))
