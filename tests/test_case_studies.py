"""The GLIMES paper's configs, from download to report, on small simulated files in the published layouts."""

import gzip
import hashlib
import io
from zipfile import ZipFile

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import sparse
from scipy.io import mmwrite

from donorwise import InputError
from donorwise.files import read_table
from donorwise.read.convert import convert

from helpers import ROOT, command, populations, simulate, succeed, write_config

whole_or_cut = pytest.mark.parametrize("n_methods", [1, pytest.param(None, marks=pytest.mark.slow)])


def config_of(name, n_methods=None):
    study = yaml.safe_load((ROOT / "config" / f"{name}.yaml").read_text())["studies"][name]
    methods = study["methods"][:n_methods]
    return study | {
        "methods": methods,
        "options": {key: own for key, own in study["options"].items() if key in methods},
    }


def run_served(study, bodies, server, folder):
    """The config as shipped, but for its addresses and checksums, and fewer nulls."""
    study = study | {"nulls": {"permutations": 2, "spike_ins": 1}}
    for file, source in study["data"]["files"].items():
        server.files[f"/{file}"], source["url"] = bodies[file], f"{server.url}/{file}"
        source["sha256"] = source.get("sha256") and hashlib.sha256(bodies[file]).hexdigest()
    succeed("run", write_config(folder, study), cwd=folder)
    return folder / "results" / "my"


def assert_all_methods_ran(results, study, comparison):
    for method in study["methods"]:
        table = read_table(results / "de" / comparison / f"{method}.tsv")
        assert (table["status"] == "ok").sum() > 10
    assert (results / "report.html").exists()
    return table


def tsv(table, **options):
    return table.to_csv(sep="\t", **options).encode()


def kang_files():
    cells = simulate(genes=60, effect=2)
    cells = cells[np.argsort(cells.obs["group"].to_numpy(), kind="stable")]
    counts = cells.X.toarray()
    counts[:, -2] += 2
    counts[:, -1] = np.minimum(counts[:, -1], 1)
    genes = pd.DataFrame(
        {"id": [f"ENSG{i:011}" for i in range(60)], "symbol": cells.var_names.str.replace("g59", "g58")}
    )
    obs = pd.DataFrame({"ind": cells.obs["donor"].str[1:], "stim": cells.obs["group"], "cell": "B cells"})
    obs.iloc[::9, 2] = "NA"
    bodies = {"genes": tsv(genes, header=False, index=False), "cells": tsv(obs, index_label=False)}
    for lane in ("ctrl", "stim"):
        mmwrite(buffer := io.BytesIO(), sparse.coo_array(counts[obs["stim"] == lane].T), field="real")
        bodies[lane] = buffer.getvalue()
    return {name: gzip.compress(body) for name, body in bodies.items()}, counts


@whole_or_cut
def test_kang_pbmc(tmp_path, server, n_methods):
    bodies, counts = kang_files()
    results = run_served(study := config_of("kang_pbmc", n_methods), bodies, server, tmp_path)
    converted = anndata.read_h5ad(results / "data" / "converted.h5ad")
    kept = (counts > 1).sum(axis=0) >= 10
    np.testing.assert_array_equal(converted.X.toarray(), counts[:, kept])
    assert converted.var_names[-1] == "g58_ENSG00000000058"
    table = assert_all_methods_ran(results, study, "b_cells")
    assert table["is_de"][:6].all()
    page = (results / "report.html").read_text(encoding="utf-8")
    assert "The groups differ in library size" in page
    assert f"Left out: {(~kept).sum()} of 60 genes" in page


def test_files_in_the_wrong_places_are_named(tmp_path):
    bodies, _ = kang_files()
    for name, body in bodies.items():
        (tmp_path / name).write_bytes(body)
    files = {name: tmp_path / name for name in bodies} | {"ctrl": tmp_path / "stim", "stim": tmp_path / "ctrl"}
    with pytest.raises(InputError, match="does not list the cells of `ctrl`"):
        convert("kang", files, tmp_path / "out.h5ad")


def archive(members):
    with ZipFile(buffer := io.BytesIO(), "w") as packed:
        for name, body in members.items():
            packed.writestr(name, body)
    return buffer.getvalue()


@whole_or_cut
def test_spinal_cord(tmp_path, server, n_methods):
    patients = ["109_HRAL", "99_HRAC", "1_A", "2_B", "3_C", "4_D", "4_D"]
    regions = ["Dors_Horn", "Vent_Lat_White"]
    cells = simulate([(f"L{i}_C1", group, "b") for i in range(7) for group in ("stim", "ctrl")], genes=90, effect=2)
    matrices, annotations = {"../MOUSE_C1_stdata_aligned_counts_IDs.txt": b"not read"}, {}
    for section, rows in cells.obs.groupby("donor").indices.items():
        table = cells[rows].to_df().T.rename({"g1": "PLP1", "g3": "g2", "g4": "__ambiguous[a+b]"})
        table = table.drop("g5") if section == "L3_C1" else table
        table.columns = [f"{spot}.0_2.51" for spot in range(len(rows))]
        matrices[f"count_matrices/{section}_stdata_aligned_counts_IDs.txt"] = tsv(table)
        marks = pd.DataFrame({"Slide": section[:2], "Array": "C1", "xPos": range(len(rows)), "yPos": 2.51})
        marks[regions] = np.eye(2, dtype=int)[(cells.obs["group"].iloc[rows] == "ctrl") * 1]
        marks.loc[0, regions] = 0
        annotations[f"annotations/{section}.tsv.annotations.tsv"] = tsv(marks[::-1], index=False)
    samples = pd.DataFrame({"replicate": [f"L{i}_C1" for i in range(7)], "sex": "F", "patient #ID": patients})
    metadata = {"metadata/human_sample_names_sra.tsv": tsv(samples)}
    bodies = {"counts": archive(matrices), "annotations": archive(annotations), "metadata": archive(metadata)}

    results = run_served(study := config_of("spinal_cord", n_methods), bodies, server, tmp_path)
    table = assert_all_methods_ran(results, study, "dorsal_horn_vs_white_matter")
    assert list(table["gene"][:5]) == ["g0", "PLP1", "g2", "g2.1", "g6"]
    assert (table["log2fc"][:5] > 1).all()
    assert set(read_table(results / "design" / "dorsal_horn_vs_white_matter.tsv")["donor"]) == set(patients[2:])
    assert (anndata.read_h5ad(results / "data" / "converted.h5ad").obs["region"] == "Undefined").sum() == 7


@whole_or_cut
def test_fallopian_tube(tmp_path, n_methods):
    study = config_of("fallopian_tube", n_methods) | {"nulls": False}
    missing = command("run", write_config(tmp_path, study), cwd=tmp_path)
    assert (missing.returncode, "Get it from https://cellxgene" in missing.stderr) == (2, True)

    # As CELLxGENE stores it. Kinds 0 to 3 carry the markers; kind 4 is a second CD8 cluster, and kind 5 stroma.
    cells = populations(kinds=6, cells=80)
    counts, symbols, kind = cells.X.toarray(), list(cells.var_names), cells.obs["kind"].to_numpy()
    for number, genes in enumerate(study["clustering"]["markers"].values()):
        symbols[20 * number : 20 * number + len(genes)] = genes
    counts[kind == 4, 40:42], symbols[-1] = counts[kind == 2, 40:42], "RUNX3"
    obs = pd.DataFrame(
        {"donor_id": cells.obs["donor"], "cell_type": np.where(kind < 5, "mature NK T cell", "stromal cell")}
    )
    obs["assay"] = np.where(np.arange(len(obs)) % 21, "10x 3' v3", "Drop-seq")
    var = pd.DataFrame({"feature_name": symbols}, [f"ENSG{i:011}" for i in range(len(symbols))])
    stored = anndata.AnnData(sparse.csr_matrix(np.log1p(counts)), obs, var)
    stored.raw = anndata.AnnData(sparse.csr_matrix(counts), obs, var)
    stored.write_h5ad(tmp_path / "fallopian_tube.h5ad")

    study["clustering"]["k"] = 5
    if n_methods:
        study["comparisons"] = {"nk_vs_cd4": study["comparisons"]["nk_vs_cd4"]}
    succeed("run", write_config(tmp_path, study), cwd=tmp_path)
    results = tmp_path / "results" / "my"
    labels = read_table(results / "clustering" / "labels.tsv")[(obs["assay"] != "Drop-seq").to_numpy()]
    assert list(labels.groupby(kind[labels.index])["hippo_type"].agg(lambda names: names.mode()[0])) == [
        "NK",
        "CD4 T",
        "CD8 T",
        "naive T",
        "CD8 T",
        "",
    ]
    table = assert_all_methods_ran(results, study, "nk_vs_cd4").set_index("symbol")
    assert table.loc["GNLY", "log2fc"] > 1 > -1 > table.loc["CD4", "log2fc"]
    assert anndata.read_h5ad(results / "normalization" / "integrated.h5ad").n_obs == len(labels)
