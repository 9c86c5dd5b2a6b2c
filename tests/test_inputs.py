"""Every format, sample sheets, metadata tables, and `donorwise init`."""

import gzip
import io
import os

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner
from scipy import sparse
from scipy.io import mmwrite

from donorwise import InputError
from donorwise.cli import main
from donorwise.config.data import Reading
from donorwise.config.file import read_config
from donorwise.config.whole import Config
from donorwise.files import read_table, write_table
from donorwise.read.labels import labels
from donorwise.read.source import open_counts

from helpers import (
    SHARED,
    assert_same,
    de,
    needs_shared,
    notes,
    simulate,
    succeed,
    unpaired,
    with_columns,
    write_config,
)

FORMATS = SHARED / "data" / "formats"


@needs_shared
@pytest.mark.parametrize(
    ("name", "layer", "shape", "total"),
    [
        ("cellranger_v2_mtx/hg19_chr21", None, (12, 343), 12),
        ("cellranger_v2_mtx", None, (12, 343), 12),
        ("cellranger_v2_mtx_pbmc", None, (80, 240), 23110),
        ("cellranger_v3_mtx", None, (1107, 507), 41549),
        ("cellranger_v3_mtx/matrix.mtx.gz", None, (1107, 507), 41549),
        ("cellranger_v3_mtx_antibody", None, (1024, 100), 10694),
        ("cellranger_v2.h5", None, (12, 343), 12),
        ("cellranger_v2_two_genomes.h5", "hg19_chr21", (12, 343), 12),
        ("cellranger_v2_two_genomes.h5", "another_genome", (12, 343), 13),
        ("cellranger_v3.h5", None, (1107, 507), 41549),
        ("derived_cellranger_v3_antibody.h5", None, (1024, 100), 10694),
        ("visium.h5", None, (2695, 100), 132231),
        ("anndata_0.6_counts.h5ad", None, (47, 10), 633),
        ("anndata_0.7_dense.h5ad", None, (200, 16727), 909531),
        ("anndata_current.h5ad", None, (500, 2000), 859978),
        ("cellxgene_heart.h5ad", None, (320, 136), 176783),
        ("derived_cellxgene_kang.h5ad", None, (320, 7661), 399517),
        ("drg.loom", None, (20, 20), 1039),
        ("seurat_v4.rds", None, (80, 230), 19633),
        ("seurat_v5.rds", None, (80, 230), 19633),
        ("sce.rds", None, (80, 230), 19633),
        ("dense_genes_by_cells.txt", None, (80, 230), 19633),
        ("dense_dropseq.count.csv.gz", None, (225, 15127), 5830998),
    ],
)
def test_each_format_gives_its_counts(name, layer, shape, total):
    with open_counts(FORMATS / name, layer) as counts:
        matrix = counts.take(np.arange(len(counts.obs)))
    assert (matrix.shape, (len(counts.obs), len(counts.genes)), matrix.sum()) == (shape, shape, total)
    if name.endswith(".rds"):
        assert (counts.genes["gene"][0], counts.obs.index[0], counts.obs["groups"].iloc[0]) == (
            "MS4A1",
            "ATGCCAGAACGACT",
            "g2",
        )


@needs_shared
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("anndata_0.5_no_counts.h5ad", r"no raw counts.*X holds.*raw\.X holds"),
        ("cellranger_v2_two_genomes.h5", "the genomes 'another_genome', 'hg19_chr21'.*`layer`"),
        ("dense_dropseq.metadata.csv.gz", "neither a table of counts"),
    ],
)
def test_a_file_without_usable_counts_says_why(name, message):
    with pytest.raises(InputError, match=message), open_counts(FORMATS / name):
        pass


@needs_shared
def test_a_table_of_counts_gets_its_cells_labels():
    tables = Reading.parse({"metadata": FORMATS / "dense_dropseq.metadata.csv.gz"}).metadata
    with open_counts(FORMATS / "dense_dropseq.count.csv.gz", metadata=tables) as counts:
        assert set(counts.obs["cell_line_demuxlet"]) == {"H1975", "H2228", "HCC827"}


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.rds", "zellkonverter"), ("a.h5", "Can't read"), ("a.loom", "Can't read"), ("a.xlsx", "Can't read")],
)
def test_a_broken_file_is_named(tmp_path, name, message):
    (tmp_path / name).write_text("not that")
    with pytest.raises(InputError, match=message):
        de(tmp_path / name)


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, np.asarray])
def test_zarr_with_antibodies_gives_the_genes_table(cells, tmp_path, layout):
    counts = np.insert(cells.X.toarray(), [3, 3], 500, axis=1)
    var = pd.DataFrame({"feature_types": "Gene Expression"}, cells.var_names.insert(3, "CD3").insert(3, "CD4"))
    var.iloc[3:5] = "Antibody Capture"
    anndata.AnnData(layout(counts), cells.obs, var).write_zarr(tmp_path / "cells.zarr")
    table = de(tmp_path / "cells.zarr", method="mm_poisson")
    assert_same(table, de(cells, method="mm_poisson"))
    assert "2 features that are not genes, but 'Antibody Capture'" in notes(table)


def cell_ranger(cells, folder):
    folder.mkdir(parents=True)
    mmwrite(matrix := io.BytesIO(), cells.X.T)
    features = "".join(f"ID{name}\t{name}\tGene Expression\n" for name in cells.var_names)
    barcodes = "".join(f"BC{number}-1\n" for number in range(cells.n_obs))
    for name, body in (
        ("matrix.mtx", matrix.getvalue()),
        ("features.tsv", features.encode()),
        ("barcodes.tsv", barcodes.encode()),
    ):
        (folder / f"{name}.gz").write_bytes(gzip.compress(body))


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """Eight Cell Ranger runs, one with its genes in another order and one more gene."""
    folder, cells, rows = (
        tmp_path_factory.mktemp("my runs"),
        simulate(unpaired()),
        [["sample", "path", "donor", "group", "age"]],
    )
    for number, (donor, own) in enumerate(cells.obs.groupby("donor")):
        part = cells[own.index]
        if number == 2:
            part = anndata.concat(
                [
                    part[:, list(cells.var_names[::-1])],
                    anndata.AnnData(part.X[:, :1], part.obs, pd.DataFrame(index=["x"])),
                ],
                axis=1,
            )
        cell_ranger(part, folder / f"runs/{donor}/outs/filtered_feature_bc_matrix")
        rows.append([f"s{number}", f"runs/{donor}", donor, own["group"].iloc[0], str(30.5 + number**2)])
    ages = cells.obs["donor"].str[1:].astype(int) ** 2 + 30.5
    return folder, rows, de(with_columns(cells, age=ages), covariates="age")


def joined(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def edited(rows, line, place, value):
    return [[value if (i, j) == (line, place) else field for j, field in enumerate(row)] for i, row in enumerate(rows)]


SAVED_AS = {
    "clean": joined,
    "tabs": lambda rows: joined(rows, "\t"),
    "German Excel": lambda rows: "\ufeff" + joined(rows, ";", "\r\n").replace(".5", ",5"),
    "old Mac": lambda rows: joined(rows, ",", "\r"),
    "spaces": lambda rows: joined(rows, " , "),
    "quoted": lambda rows: joined([[f'"{field}"' for field in row] for row in rows]),
    "title": lambda rows: "Our samples, May 2024\n\n" + joined(rows),
    "padded title": lambda rows: joined(
        [["Samples"] + [""] * 6, [""] * 7, *([*row, "", ""] for row in rows), [""] * 7]
    ),
    "empty rows": lambda rows: joined(rows[:3]) + "\n,,,,\n" + joined(rows[3:]) + "\n\n",
    "letter case": lambda rows: joined(edited(edited(rows, 0, 1, "Path"), 1, 3, "CTRL")),
    "backslashes": lambda rows: joined(rows).replace("runs/", "runs\\"),
    "reordered": lambda rows: joined([row[::-1] for row in [rows[0], *rows[:0:-1]]]),
}


@pytest.mark.parametrize("way", [*SAVED_AS, "xlsx"])
@pytest.mark.parametrize("role", ["sheet", "metadata"])
def test_a_table_gives_the_same_result_however_it_was_saved(libraries, role, way):
    folder, rows, expected = libraries
    path = folder / ("table.xlsx" if way == "xlsx" else "table.csv")
    if way == "xlsx":
        pd.DataFrame([["Samples"], [], rows[0], *([*row[:-1], float(row[-1])] for row in rows[1:])]).to_excel(
            path, header=False, index=False
        )
    else:
        path.write_bytes(SAVED_AS[way](rows).encode())
    bare = simulate(unpaired())
    bare.obs = bare.obs[["donor"]]
    table = de(path, covariates="age") if role == "sheet" else de(bare, metadata=path, covariates="age")
    assert_same(table.set_index("gene").loc[expected["gene"]], expected)
    assert ("1 genes that some file lacks" in notes(table)) == (role == "sheet")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda rows: joined(edited(rows, 2, 1, "runs/absent")), "Line 3 of .*there is no file"),
        (lambda rows: joined(edited(rows, 2, 1, "runs/d0")), "Lines 2 and 3 .*same file"),
        (lambda rows: joined(edited(rows, 2, 1, "runs")), "holds no matrix.mtx"),
        (lambda rows: joined(edited(rows, 0, 4, "donor")), "two columns called 'donor'"),
        (lambda rows: joined(edited(rows, 2, 4, "31,5")), "Line 3 .*more fields"),
        (lambda rows: joined(edited(rows, 2, 4, "31 y")), "'age' must hold numbers, but has '31 y'"),
        (lambda rows: joined(edited(rows, 2, 4, "NA")), "'age' is blank.*'d1'"),
        (lambda rows: joined(rows).encode("utf-16").decode("latin-1"), "not UTF-8"),
        (lambda rows: joined(rows[:1]), "holds no table"),
    ],
)
def test_a_faulty_sheet_names_its_cause(libraries, text, message):
    folder, rows, _ = libraries
    (folder / "faulty.csv").write_bytes(text(rows).encode("latin-1"))
    with pytest.raises(InputError, match=message):
        de(folder / "faulty.csv", covariates="age")


def test_files_are_prepared_and_summed_in_jobs_of_their_own(libraries, tmp_path, monkeypatch):
    folder, rows, _ = libraries
    (folder / "few.csv").write_text(joined(rows[:5]))
    study = {"data": {"samples": str(folder / "few.csv")}, "donor": "donor"}
    study["comparisons"] = {"c": {"condition": "group", "test": "stim", "reference": "ctrl"}}
    output = succeed("run", write_config(tmp_path, study), table := "results/my/de/c/donorwise.tsv", cwd=tmp_path)
    assert len(list(tmp_path.glob("results/my/logs/part_sums/c/*.log"))) == 4
    assert "all: unpaired" in output
    assert_same(read_table(tmp_path / table), de(folder / "few.csv"), 1e-9)


@pytest.mark.parametrize("cells_in_rows", [True, False])
def test_cell_labels_are_joined_by_name_in_any_order(cells, tmp_path, cells_in_rows):
    (cells.to_df() if cells_in_rows else cells.to_df().T).to_csv(tmp_path / "counts.csv")
    cells.obs.sample(frac=1, random_state=0)[3:].to_csv(tmp_path / "cells.tsv", sep="\t")
    table = de(tmp_path / "counts.csv", metadata=tmp_path / "cells.tsv")
    assert_same(table, de(cells[cells.obs.sample(frac=1, random_state=0).index[3:]]))
    assert "has no row for 3 cells" in notes(table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("who,age\nd0,1\nd1,2\n", "no column of the data's cell names"),
        ("donor,age\nx,1\ny,2\n", "No id in 'donor'"),
        ("donor,age\nd0,1\nd0,2\n", "Lines '2', '3' .*different labels"),
    ],
)
def test_metadata_that_cannot_be_joined_says_why(cells, tmp_path, text, message):
    (tmp_path / "donors.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        de(cells, metadata=tmp_path / "donors.csv")


def test_ids_that_a_spreadsheet_took_for_numbers_still_match(cells, tmp_path):
    (tmp_path / "donors.csv").write_text("Donor,site\n" + "".join(f"{d},{'ab'[d % 2]}\n" for d in range(6)))
    cells = with_columns(cells, donor=cells.obs["donor"].str.replace("d", "0"))
    assert set(de(cells, metadata=tmp_path / "donors.csv", by="site")["cell_type"]) == {"a", "b"}


def started(path, *flags):
    result = CliRunner().invoke(main, ["init", str(path), *flags])
    assert result.exit_code == 0, result.stderr
    (study,) = Config.parse(yaml.safe_load(result.stdout)).studies.values()
    return study, result.stderr


def test_init_says_when_it_guesses_the_reference(cells, tmp_path):
    odd = cells.obs["group"].map({"ctrl": 'a"b: #no', "stim": "../γδ\nT"})
    with_columns(cells, group=odd, cell_type=cells.obs["type"]).write_h5ad(path := tmp_path / "my cells.h5ad")
    study, checks = started(path)
    assert "is a guess at the reference level" in checks
    study, checks = started(path, "--reference", 'a"b: #no')
    assert "reference" not in checks
    (comparison,) = study.comparisons.values()
    assert_same(de(path, donor=study.donor, **comparison.model_dump()), de(cells, by="type"), 1e-3)


@needs_shared
@pytest.mark.parametrize(
    ("name", "donor", "condition", "by"),
    [
        ("kang_bcells", "ind", "stim", "cell"),
        ("kang_pbmc_2000", "ind", "stim", "cell"),
        ("kang_ctrl_8donors", "sample_id", "cluster_id", None),
        ("velmeshev_autism_pfc", "individual", "diagnosis", "cluster"),
        ("cillo_blood_tonsil", "sample_id", "sample_type", "cell_types"),
        ("tcells_lung_blood", "patient", "tissue", "seurat_clusters"),
        ("tal1", "sample", "tomato", "celltype.mapped"),
        ("mixology_5batches", "batch", "cell_line_demuxlet", None),
    ],
)
def test_init_proposes_each_data_sets_columns(name, donor, condition, by):
    study, checks = started(SHARED / "data" / "datasets" / f"{name}.h5ad")
    comparison = next(iter(study.comparisons.values()))
    assert (study.donor, comparison.condition, comparison.by) == (donor, condition, by)
    assert ("confounded with 'sex'" in checks) == (study.organism == "mouse") == (name == "tal1")


def test_a_config_that_stands_for_billions_of_entries_is_refused(tmp_path):
    lines = ["a0: &a0 [x, x]", *(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 40))]
    (tmp_path / "my.yaml").write_text("\n".join(lines))
    with pytest.raises(InputError, match="the limit is"):
        read_config(tmp_path / "my.yaml")


@pytest.mark.parametrize(
    "text", ["studies: !!python/object/apply:os.mkdir [made]", "__use_yte__: true\nseed: ?open('made', 'w')"]
)
def test_a_config_is_never_run(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.yaml").write_text(text)
    assert CliRunner().invoke(main, ["run", "my.yaml"]).exit_code == 2
    assert not (tmp_path / "made").exists()


def with_table(cells, text, folder):
    (folder / "labels.csv").write_text(text)
    with open_counts(cells, metadata=Reading.parse({"metadata": folder / "labels.csv"}).metadata) as counts:
        return counts.obs


def test_a_table_is_joined_by_all_that_it_shares_and_rewrites_nothing(cells, tmp_path):
    obs = with_table(cells, "donor,group,rin\n" + "".join(f"d{d},stim,{d}\n" for d in range(6)), tmp_path)
    assert (obs["rin"].notna() == (cells.obs["group"] == "stim")).all()
    with pytest.raises(InputError, match=r"Line 3 .* disagrees with it in 'batch'"):
        with_table(cells, "donor,batch,rin\nd0,b,1\nd1,other,2\n", tmp_path)


def test_labels_that_only_look_like_slips_are_kept(cells, tmp_path):
    obs = with_table(
        cells, "donor,allele,dose,age,name\nd0,AA,none,30,NA\nd1,Aa,10,30.0,x\nd2,aa,100,41.5,y\n", tmp_path
    )
    assert [obs[name].nunique() for name in ("allele", "dose", "age", "name")] == [3, 3, 2, 3]
    by_cell = with_table(cells, '"","kind"\n"cell0",NA\n"cell1","T"\n', tmp_path)
    assert set(labels(by_cell, "kind", "by").categories) == {"T"}


def test_a_matrix_is_found_with_any_prefix_and_compression(cells, tmp_path):
    cell_ranger(cells, folder := tmp_path / "GEO")
    for name, new in (("matrix.mtx", "matrix.mtx"), ("features.tsv", "genes.tsv"), ("barcodes.tsv", "barcodes.tsv")):
        (folder / f"GSM1_{new}").write_bytes(gzip.decompress((folder / f"{name}.gz").read_bytes()))
        (folder / f"{name}.gz").unlink()
    with open_counts(folder) as counts:
        assert (counts.take(np.arange(cells.n_obs)) != cells.X).nnz == 0


def test_init_takes_the_donors_id_and_refuses_a_condition_of_one_level(cells, tmp_path):
    cells.obs.insert(0, "donor_sex", cells.obs["donor"] < "d3")
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    assert started(path)[0].donor == "donor"
    assert (
        "'batch' does not have two groups" in CliRunner().invoke(main, ["init", str(path), "--condition=batch"]).stderr
    )


@pytest.mark.parametrize("quote", ["", '"'])
def test_one_column_with_row_names_as_r_writes_it(cells, tmp_path, quote):
    rows = [["kind"], *cells.obs["type"].items()]
    text = "".join("\t".join(f"{quote}{field}{quote}" for field in row) + "\n" for row in rows)
    (tmp_path / "r.tsv").write_text(text)
    assert_same(de(cells, by="type"), de(cells, by="kind", metadata=tmp_path / "r.tsv"))


def test_levels_that_are_whole_floats_are_the_same_in_a_prepared_file(cells, tmp_path):
    cells.obs["group"] = pd.Categorical(10.0 * (cells.obs["group"] == "stim"))
    cells.write_h5ad(tmp_path / "a.h5ad")
    (tmp_path / "sheet.csv").write_text("sample,path\na,a.h5ad\n")
    assert_same(*(de(tmp_path / name, test="10", reference="0") for name in ("a.h5ad", "sheet.csv")))


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_table(pd.DataFrame({"a": [1]}), pipe)
        assert (reader.read(), pipe.is_fifo()) == ("a\n1\n", True)
