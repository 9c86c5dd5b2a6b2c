"""scVI on a small simulated study. `make test-scvi` runs this."""

import anndata
import numpy as np
import pytest

from helpers import assert_same, de, notes, simulate

SCVI = {"method": "scvi", "device": "cpu"}


@pytest.fixture(scope="module")
def cells():
    return simulate(genes=100, cells=60, effect=1.5, donor_sd=0.1, sample_sd=0.05)


def test_planted_genes_lead_with_the_right_sign(cells):
    table = de(cells, **SCVI, epochs=150)
    assert set(table.nlargest(10, "log2fc").index) == set(range(10))
    assert table["is_de"][:10].all()
    assert table["pvalue"][:10].median() < table["pvalue"][10:].min()
    np.testing.assert_array_equal(table["padj"], table["padj_global"])
    assert "treats cells as replicates" in notes(table)


def test_swapping_shuffling_and_a_failed_gene_change_nothing(cells):
    table, rng = de(cells, **SCVI, epochs=3), np.random.default_rng(0)
    swapped = de(cells, test="ctrl", reference="stim", **SCVI, epochs=3)
    assert_same(table, swapped.assign(log2fc=-swapped["log2fc"]))
    shuffled = cells[rng.permutation(cells.n_obs)][:, rng.permutation(cells.n_vars)]
    assert_same(table, de(shuffled, **SCVI, epochs=3).set_index("gene").loc[cells.var_names])
    more = anndata.AnnData(np.column_stack([cells.X.toarray(), np.zeros(cells.n_obs)]), cells.obs)
    assert_same(table, de(more, **SCVI, epochs=3)[:-1])
    assert not np.allclose(table["log2fc"], de(cells, **SCVI, epochs=3, seed=1)["log2fc"])


def test_a_batch_a_covariate_and_a_last_batch_of_one_cell(cells):
    cells = cells[: 5 * 128 + 1].copy()
    cells.obs["lane"], cells.obs["x"] = np.arange(cells.n_obs) % 2, np.linspace(0, 1, cells.n_obs) % 0.1
    assert set(de(cells, batch="lane", covariates="x", **SCVI, epochs=2)["status"]) == {"ok"}
