"""The pass over the counts, for every way of storing them."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from donorwise.config.analysis import QC, Columns, Comparison
from donorwise.design.build import build_designs
from donorwise.qc.filters import screen
from donorwise.read import choose
from donorwise.read import counts as counts_module
from donorwise.read.source import open_counts
from donorwise.sums import accumulate, sweep
from donorwise.sums.store import read_sums, write_sums

from helpers import assert_same, de, simulate, with_columns, with_counts

COMPARISON = Comparison(condition="group", test="stim", reference="ctrl", by="type")


def summed(data, covariates=()):
    columns = Columns(donor="donor", covariates=covariates)
    with open_counts(data) as counts:
        designs = build_designs(counts.obs, screen(counts, columns, QC()).cells, columns, COMPARISON)
        return list(accumulate.sum_counts(counts, designs))


def assert_exact(cell_types, dense):
    assert len(cell_types) == 2
    for design, sums in cell_types:
        y = dense[design.cell_row].astype(float)
        members = design.cell_sample[:, None] == np.arange(design.n_samples)
        for ours, values in zip(sums.arrays, (y, y**2, 1.0 * (y > 0), y**2 / y.sum(axis=1)[:, None]), strict=True):
            np.testing.assert_allclose(ours, values.T @ members, rtol=1e-12)


@given(
    st.integers(0, 99),
    st.sampled_from([sparse.csr_matrix, sparse.csc_array, np.asarray]),
    st.sampled_from([np.uint8, np.int32, np.int64, np.float32]),
    st.integers(1, 3000),
)
def test_sums_are_exact_in_any_layout_and_block_size(seed, layout, dtype, block):
    cells = simulate(seed=seed, cells=8, genes=12)
    cells = cells[np.random.default_rng(seed).permutation(cells.n_obs)] if seed % 2 else cells
    dense = np.minimum(cells.X.toarray() * 9, 255).astype(dtype)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counts_module, "BLOCK_VALUES", block)
        patch.setattr(sweep, "PIECE_BYTES", block)
        patch.setattr(sweep, "PASS_BYTES", block * 2)
        assert_exact(summed(anndata.AnnData(layout(dense), cells.obs)), dense)


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, np.asarray])
def test_files_and_backed_data_are_read_in_blocks(cells, tmp_path, monkeypatch, layout):
    monkeypatch.setattr(counts_module, "BLOCK_VALUES", 1000)
    monkeypatch.setattr(choose, "BLOCK_VALUES", 100)
    dense = cells.X.toarray()
    anndata.AnnData(layout(dense), cells.obs.assign(depth=dense.sum(axis=1))).write_h5ad(tmp_path / "cells.h5ad")
    assert_exact(summed(anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")), dense)
    write_sums(summed(tmp_path / "cells.h5ad", ["depth"]), tmp_path / "sums.npz")
    stored = list(read_sums(tmp_path / "sums.npz"))
    assert_exact(stored, dense)
    for design, sums in stored:
        np.testing.assert_array_equal(sums.counts.toarray().T, dense[design.cell_row])


def test_repeated_and_zero_entries_and_wide_indices_leave_the_input_alone(cells):
    x = cells.X
    halves = np.column_stack([x.data // 2, x.data - x.data // 2]).ravel()
    messy = sparse.csr_array((halves, x.indices.repeat(2), x.indptr * 2), shape=x.shape)
    messy.indices, messy.indptr = messy.indices.astype(np.int64), messy.indptr.astype(np.int64)
    before = messy.data.copy()
    assert_exact(summed(anndata.AnnData(messy, cells.obs)), x.toarray())
    np.testing.assert_array_equal(messy.data, before)


def test_counts_are_found_outside_x(cells):
    logged = cells.X.log1p()
    in_layer = anndata.AnnData(logged, cells.obs, cells.var, layers={"umis": cells.X})
    in_raw = anndata.AnnData(logged[:, :5], cells.obs, cells.var[:5], raw=cells)
    for data, source in ((in_layer, "umis"), (in_raw, "raw.X")):
        table = de(data)
        assert_same(table, de(cells))
        assert list(table["gene"]) == list(cells.var_names)
        assert repr(source) in table.attrs["notes"][0]


def test_given_library_sizes_stand_in_for_the_missing_genes(cells):
    def empty_a_cell(counts):
        counts[0, :8] = 0

    cells = with_counts(cells, empty_a_cell)
    panel = with_columns(cells, depth=np.ravel(cells.X.sum(axis=1)))[:, :8]
    settings = {"method": "poisson_glmm", "offset": True}
    assert_same(de(panel, library_size="depth", **settings), de(cells, **settings)[:8])


@pytest.mark.slow
def test_counts_past_two_to_the_31_are_all_read(tmp_path):
    """The file repeats one block virtually, and its last block, which lies past 2^31, is three times as high."""
    genes, cells, blocks = 2048, 4096, 264
    size, block = genes * cells, np.arange(cells * blocks) // cells
    obs = pd.DataFrame({"donor": block % 8, "group": np.where(block % 2, "stim", "ctrl")}).rename(index=str)
    anndata.AnnData(obs=obs, var=pd.DataFrame(index=map(str, range(genes)))).write_h5ad(tmp_path / "large.h5ad")
    with h5py.File(tmp_path / "large.h5ad", "a") as file:
        group = file.create_group("X")
        group.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": (len(obs), genes)})
        group["indptr"] = genes * np.arange(len(obs) + 1)
        indices, ones = np.tile(np.arange(genes, dtype=np.int32), cells), np.ones(size, np.int32)
        for name, usual, last in (("indices", indices, indices), ("data", ones, 3 * ones)):
            layout, stored = (
                h5py.VirtualLayout((size * blocks,), np.int32),
                file["uns"].create_dataset(name, data=[usual, last]),
            )
            stored.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
            for number in range(blocks):
                layout[number * size : (number + 1) * size] = h5py.VirtualSource(stored)[int(number == blocks - 1)]
            group.create_virtual_dataset(name, layout)
    assert size * (blocks - 1) > 2**31
    table = de(tmp_path / "large.h5ad")
    np.testing.assert_allclose(table[["mean_reference", "mean_test"]], [[1, 1 + 2 / (blocks // 2)]] * genes)
