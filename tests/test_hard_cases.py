"""Messy data, for every method. Other such cases are in test_methods, test_bad_input, test_questions and test_sums."""

import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from donorwise import InputError
from donorwise.read.write import write_blocks

from helpers import assert_same, de, each_donor_method, notes, simulate, unpaired, with_columns, with_counts


def test_a_cell_type_in_one_group_is_listed_and_the_rest_run(cells, method):
    table = de(cells[(cells.obs["type"] == "A") | (cells.obs["group"] == "ctrl")], by="type", method=method)
    assert set(table.query("cell_type == 'B'")["status"]) == {"too_few_samples"}
    assert "B: not tested, because the test group has 0 donor" in notes(table)
    assert_same(
        table.query("cell_type == 'A'"),
        de(cells, by="type", method=method).query("cell_type == 'A'"),
        0.3 if method in ("mm_vst",) else 1e-5,
    )


def test_empty_pseudobulks_are_listed_and_never_fitted(cells, method):
    def empty(counts):
        counts[cells.obs["donor"] == "d1"] = 0

    donor = cells.obs["donor"]
    table = de(with_counts(cells, empty)[(donor != "d0") | (cells.obs["type"] == "B")], by="type", method=method)
    assert "A: no cells in 'stim' from the donors 'd0', 'd1'" in notes(table)
    assert_same(
        table, de(cells[(donor != "d1") & ((donor != "d0") | (cells.obs["type"] == "B"))], by="type", method=method)
    )


def test_a_batch_that_is_confounded_in_one_cell_type_leaves_the_others(method):
    cells = simulate(unpaired(12, batches=2))
    lane = cells.obs["batch"].where(cells.obs["type"] == "A", cells.obs["group"])
    table = de(with_columns(cells, lane=lane), by="type", batch="lane", method=method)
    assert table.groupby("cell_type")["status"].agg(lambda status: status.mode()[0]).to_dict() == {
        "A": "ok",
        "B": "confounded",
    }
    with pytest.raises(InputError, match="'group' is confounded with 'lane'"):
        de(with_columns(cells, lane=cells.obs["group"]), batch="lane", method=method)


@each_donor_method
@pytest.mark.parametrize("lone", [(), ("d0", "d1")], ids=["paired", "partly paired"])
def test_pairs_are_never_independent(method, lone):
    samples = [
        (f"d{d}", group, "b")
        for d in range(10)
        for group in ("ctrl", "stim")
        if (f"d{d}", group) not in zip(lone, ("ctrl", "stim"), strict=False)
    ]
    cells = simulate(samples, donor_sd=0.8, sample_sd=0.05, cells=60, genes=200, effect=0.6)
    paired = de(cells, method=method)
    apart = de(with_columns(cells, donor=cells.obs["donor"] + cells.obs["group"]), method=method)
    assert paired["pvalue"][:20].median() < apart["pvalue"][:20].median() / 3


def test_unlabelled_and_empty_cells_are_counted_and_left_out(cells, method):
    number = np.arange(cells.n_obs)

    def empty(counts):
        counts[number % 60 == 2] = 0

    messy = with_columns(
        with_counts(cells, empty),
        donor=cells.obs["donor"].mask(number % 20 == 0),
        type=cells.obs["type"].mask(number % 20 == 1, " "),
        unused=np.nan,
    )
    messy.obs_names = cells.obs.groupby("donor").cumcount().astype(str)  # barcodes repeat
    table = de(messy, by="type", method=method)
    assert all(text in notes(table) for text in ("6 empty", "no_donor", "with a blank 'type'"))
    if method != "mm_vst":  # whose transformation is fitted on the cells without a type too
        assert_same(table, de(cells[(number % 60 != 2) & (number % 20 > 1)], by="type", method=method))


def test_counts_in_a_narrow_layer_with_a_repeated_name_give_the_same_table(cells, method):
    counts = np.minimum(cells.X.toarray(), 255)
    var = pd.DataFrame(index=cells.var_names.str.replace("g39", "g38"))
    with pytest.warns(UserWarning, match="not unique"):
        stored = anndata.AnnData(
            np.log1p(counts), cells.obs, var, layers={"counts": sparse.csr_matrix(counts.astype(np.uint8))}
        )
    table = de(stored, method=method)
    assert list(table["gene"][-2:]) == ["g38#39", "g38#40"]
    assert_same(table, de(anndata.AnnData(counts, cells.obs), method=method))


def test_one_donor_in_each_group_is_refused(method):
    with pytest.raises(InputError, match=r"test group has 1 donor.*reference group 1"):
        de(simulate(unpaired(2)), method=method)


def test_the_default_method_keeps_its_shrunken_signs_when_the_control_sorts_last(cells):
    renamed = de(with_columns(cells, group=cells.obs["group"].replace("ctrl", "zctrl")), reference="zctrl")
    np.testing.assert_allclose(renamed["log2fc_shrunk"], de(cells)["log2fc_shrunk"], atol=1e-3)


def test_200_000_cells_need_less_memory_than_their_dense_matrix(tmp_path):
    cells, copies, genes = simulate(unpaired(), cells=250), 100, 20_000
    block = sparse.hstack([cells.X, sparse.csr_matrix((cells.n_obs, genes - cells.n_vars))], format="csr").astype(
        np.int32
    )
    obs = pd.concat([cells.obs] * copies, ignore_index=True).rename(index=str)
    write_blocks(
        anndata.AnnData(obs=obs, var=pd.DataFrame(index=map(str, range(genes)))),
        [block] * copies,
        tmp_path / "big.h5ad",
    )
    code = (
        "import donorwise, sys; table = donorwise.de(sys.argv[1], 'group', 'stim', 'ctrl', 'donor');"
        "print(table['mean_test'][0], *(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"
    )
    mean, *peak = subprocess.check_output([sys.executable, "-c", code, tmp_path / "big.h5ad"], text=True).split()
    assert float(mean) == pytest.approx(cells[cells.obs["group"] == "stim", 0].X.mean())
    assert len(obs) > 190_000
    assert int(peak[0]) < 2**20  # KiB; a byte for each value would take four times that
