import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from donorwise import InputError
from donorwise.config.analysis import QC, Columns
from donorwise.notes import collect_notes
from donorwise.qc.filters import screen
from donorwise.qc.summary import sample_summary
from donorwise.read.source import open_counts

from helpers import de, simulate, with_columns


def screened(cells, **qc):
    with open_counts(cells) as counts:
        return screen(counts, Columns(donor="donor"), QC.parse(qc))


@given(st.integers(0, 25), st.integers(100, 200), st.floats(0.15, 1), st.integers(0, 200))
def test_filters_match_their_definitions_and_every_removal_is_counted(min_genes, max_counts, max_mito, min_cells):
    cells = simulate()
    cells.var_names = ["mt-Co1", *cells.var_names[1:]]
    x = cells.X.toarray()
    kept = ((x > 0).sum(1) >= min_genes) & (x.sum(1) <= max_counts) & (x[:, 0] / x.sum(1) <= max_mito)
    result = screened(cells, min_genes=min_genes, max_counts=max_counts, max_mito=max_mito, min_cells=min_cells)
    np.testing.assert_array_equal(result.cells["removed"] == "", kept)
    np.testing.assert_array_equal(result.genes["removed"] == "", (x[kept] > 0).sum(0) >= min_cells)
    samples = sample_summary(result.cells.astype({"donor": object}), cells.obs, ["group"], None, None)
    assert len(samples) == 12
    assert samples["cells"].sum() == kept.sum()
    assert samples.filter(like="removed_").to_numpy().sum() == (~kept).sum()
    assert samples["library_size"].sum() == x[kept].sum()


@pytest.mark.parametrize(
    ("marks", "setting"),
    [
        ((False, True), "call"),
        ((0, 1), "call"),
        (("Singlet", "Doublet"), "call"),
        (("one", "two"), {"column": "call", "levels": "two"}),
    ],
)
def test_doublets_from_a_column(cells, marks, setting):
    doublet = np.arange(cells.n_obs) % 9 == 0
    result = screened(with_columns(cells, call=np.array(marks)[doublet.astype(int)]), doublets=setting)
    np.testing.assert_array_equal(result.cells["removed"] == "doublet", doublet)


def test_an_unclear_doublet_column_and_an_emptied_study_are_errors(cells):
    with pytest.raises(InputError, match="which of 'A', 'B' in 'type' mark doublets"):
        screened(cells, doublets="type")
    with pytest.raises(InputError, match=r"removes all .* min_genes"):
        screened(cells, min_genes=1000)


def test_scrublet_finds_mixed_cells():
    rng = np.random.default_rng(0)
    profiles = rng.lognormal(-1, 1.5, (6, 800))
    mixed = [profiles[rng.choice(6, 2, replace=False)].sum(axis=0) for _ in range(30)]
    means = np.vstack([profiles[rng.integers(6, size=620)], mixed])
    obs = pd.DataFrame({"donor": ["small"] * 20 + ["large"] * 630}).rename(index=str)
    with collect_notes() as notes:
        doublet = screened(anndata.AnnData(rng.poisson(means), obs), doublets="scrublet").cells["removed"] == "doublet"
    assert doublet[-30:].mean() > 0.8
    assert doublet[:-30].mean() < 0.02
    assert "Scrublet skips 'small'" in notes[0]


def test_calls_follow_the_papers_two_rules():
    cells = simulate(genes=400, effect=0.8, sample_sd=0.1)
    table = de(cells, calls={"log2fc": 1.2, "log2_mean": 2, "log2_mean_diff": 1.5})
    test, reference = table["mean_test"], table["mean_reference"]
    conventional = (table["padj"] < 0.05) & (table["log2fc"].abs() > 1.2)
    large = (np.sqrt(test * reference) > 4) | (abs(test - reference) > 2**1.5)
    assert 0 < (conventional & large).sum() < conventional.sum() < de(cells)["is_de"].sum()
    pd.testing.assert_series_equal(table["is_de"], conventional & large, check_names=False)
