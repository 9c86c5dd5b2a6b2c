"""The whole workflow, as users start it."""

import hashlib
import os
import re
import signal
import subprocess
import sys
import time
from base64 import urlsafe_b64encode
from pathlib import Path
from zipfile import ZipFile

import anndata
import pytest
import yaml

from donorwise.files import read_table
from donorwise.methods.registry import INSTALLED_METHODS, METHODS

from helpers import (
    KANG,
    ROOT,
    SHARED,
    assert_same,
    command,
    de,
    needs_shared,
    simulate,
    succeed,
    with_columns,
    write_config,
)

COMPARISON = {"condition": "group", "test": "stim", "reference": "ctrl"}


def planned(output):
    return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE)) - {"all"}


def test_the_demo_finds_its_planted_term_and_reruns_only_what_changed(tmp_path):
    succeed("--snakefile", ROOT / "Snakefile", "--cores", 2, cwd=tmp_path, program="snakemake")
    results = tmp_path / "results" / "demo"
    truth = anndata.read_h5ad(results / "data" / "simulated.h5ad").var["true_log2fc"]
    for path in (results / "de" / "treated_vs_control").iterdir():
        called = read_table(path).query("is_de")
        assert len(called) > 100
        assert (truth[called["gene"]] > 0).mean() > 0.9
        terms = read_table(results / "enrichment" / "treated_vs_control" / path.name).query("direction == 'up'")
        assert list(terms.groupby("cell_type")["term"].first()) == ["GO:0051607"] * 2
    page = (results / "report.html").read_text(encoding="utf-8")
    assert "These data are simulated" in page
    assert page.count(">calibrated<") == 6  # two cell types, in three tables
    assert not re.search(r'(src|href)="(?!data:|#)', page)

    succeed("--snakefile", ROOT / "Snakefile", "--report", "all.zip", cwd=tmp_path, program="snakemake")
    assert any(name.endswith("results.xlsx") for name in ZipFile(tmp_path / "all.zip").namelist())

    config = yaml.safe_load((ROOT / "config" / "config.yaml").read_text())["studies"]["demo"]
    assert "Nothing to be done" in succeed("run", write_config(tmp_path, config, "demo"), cwd=tmp_path)
    for change, rules in [
        ({"calls": {"padj": 0.01}}, {"calls", "enrichment"}),
        ({"nulls": {"permutations": 30}}, {"nulls"}),
        ({"enrichment": {"max_size": 300}}, {"gene_sets", "enrichment", "ranked_enrichment"}),
    ]:
        assert planned(succeed("run", write_config(tmp_path, config | change, "demo"), "-n", cwd=tmp_path)) == rules | {
            "record",
            "report",
            "workbook",
        }


def test_a_download_with_odd_labels_gives_the_functions_table(tmp_path, server):
    cells = simulate()
    cells = with_columns(cells, type=cells.obs["type"].map({"A": "NA", "B": "<script>$x^{/CD4+"}))
    cells.write_h5ad(tmp_path / "source.h5ad")
    server.files["/cells"] = body = (tmp_path / "source.h5ad").read_bytes()
    study = {
        "data": {"url": f"{server.url}/cells", "sha256": hashlib.sha256(body).hexdigest()},
        "donor": "donor",
        "comparisons": {"stim vs ctrl": COMPARISON | {"by": "type"}},
        "methods": ["poisson_glmm"],
        "nulls": False,
        "normalizations": False,
        "variance": False,
        "options": {"poisson_glmm": {"offset": True}},
        "enrichment": {"gene_sets": ["sets.gmt"], "min_size": 3},
    }
    config = write_config(tmp_path / "my configs", study)
    genes = "\t".join(cells.var_names)
    (config.parent / "sets.gmt").write_text(f"planted\t\tg0\tg1\tg2\tg3\nall\t\t{genes}\n")
    output = succeed("run", config, "--outdir", "my results", "--cores", 2, cwd=tmp_path)

    results = tmp_path / "my results" / "my"
    assert f"Report: {results / 'report.html'}" in output
    assert [path.name for path in results.parent.iterdir()] == ["my"]  # the demo stays out
    table = read_table(results / "de" / "stim vs ctrl" / "poisson_glmm.tsv")
    assert_same(table, de(cells, by="type", method="poisson_glmm", offset=True), 1e-12)
    assert set(table["cell_type"]) == set(cells.obs["type"])
    assert read_table(results / "enrichment" / "stim vs ctrl" / "poisson_glmm.tsv")["term"][0] == "planted"
    assert "<script>$" not in (results / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": {"path": "absent.h5ad"}}, "there is no file"),
        ({"donor": "donr"}, "Did you mean 'donor'"),
        ({"comparisons": {"c": COMPARISON | {"subset": {"donor": "d1"}}}}, "1 donor"),
    ],
)
def test_bad_input_stops_the_workflow_with_one_error(tmp_path, cells, change, message):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    study = {"data": {"path": "cells.h5ad"}, "donor": "donor", "comparisons": {"c": COMPARISON}, "enrichment": False}
    result = command("run", write_config(tmp_path, study | change), cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr.splitlines()[-1]
    assert len(re.findall("Error|Traceback|Exception", result.stderr)) == 1
    assert not list(tmp_path.glob("results/my/cache/fit/*/*"))


@needs_shared
@pytest.mark.slow
def test_kang_b_cells_respond_to_interferon(tmp_path):
    study = {
        "data": {"path": str(SHARED / "data" / "datasets" / "kang_bcells.h5ad")},
        "donor": "ind",
        "comparisons": {"stim": {key: value for key, value in KANG.items() if key != "donor"}},
        "methods": "all",
    }
    succeed("run", write_config(tmp_path, study), cwd=tmp_path)
    tables = list((tmp_path / "results" / "my" / "de" / "stim").iterdir())
    assert {path.stem for path in tables} == set(INSTALLED_METHODS)
    for path in tables:
        isg15 = read_table(path).set_index("gene").loc["ISG15"]
        assert isg15["is_de"]
        assert isg15["log2fc"] > 4
        terms = read_table(tmp_path / "results" / "my" / "enrichment" / "stim" / path.name)
        assert terms.query("direction == 'up'")["name"][:5].str.contains("virus|interferon").any()


def test_data_replaced_by_an_older_file_is_analysed_again(tmp_path, cells):
    simulate(seed=1).write_h5ad(tmp_path / "older.h5ad")
    cells.write_h5ad(tmp_path / "cells.h5ad")
    study = {"data": {"path": "cells.h5ad"}, "donor": "donor", "comparisons": {"c": COMPARISON}}
    config, table = write_config(tmp_path, study), "results/my/de/c/donorwise.tsv"
    succeed("run", config, table, cwd=tmp_path)
    same = study | {"options": {"donorwise": {"factors": 4}}}
    assert not planned(succeed("run", write_config(tmp_path, same), table, "-n", "--config", "seed=5", cwd=tmp_path))
    (tmp_path / "older.h5ad").replace(tmp_path / "cells.h5ad")
    assert planned(succeed("run", config, table, "-n", cwd=tmp_path)) == {"qc", "sums", "fit", "calls"}


def test_methods_on_cells_give_the_functions_tables_and_are_compared(tmp_path, cells):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    methods = ["mm_vst", "distinct"]
    study = {"data": {"path": "cells.h5ad"}, "donor": "donor", "comparisons": {"c": COMPARISON | {"by": "type"}}}
    study |= {"methods": methods, "nulls": {"methods": "all", "permutations": 2, "spike_ins": 1}, "enrichment": False}
    study |= {"normalizations": False, "variance": False}
    succeed("run", write_config(tmp_path, study), "--config", "seed=3", cwd=tmp_path)
    results = tmp_path / "results" / "my"
    tables = [read_table(results / "de" / "c" / f"{method}.tsv") for method in methods]
    for method, table in zip(methods, tables, strict=True):
        assert_same(table, de(cells, by="type", method=method, seed=3), 1e-12)
    sets = read_table(results / "figures" / "c" / "methods_upset.tsv")
    assert [sets["tests"][sets[name]].sum() for name in ("mm_vst", "distinct*")] == [t["is_de"].sum() for t in tables]
    assert "cells as replicates</span>" in (results / "report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(METHODS["scvi"].is_installed, reason="the extra is installed")
def test_a_method_whose_extra_is_missing_stops_before_any_job(tmp_path):
    study = {"data": {"simulate": {}}, "donor": "donor", "comparisons": {"c": COMPARISON}, "methods": ["scvi"]}
    result = command("run", write_config(tmp_path, study), cwd=tmp_path)
    assert (result.returncode, "'.[scvi]'" in result.stderr) == (2, True)
    assert not (tmp_path / "results").exists()


def test_all_methods_are_planned(tmp_path):
    study = {"data": {"simulate": {}}, "donor": "donor", "comparisons": {"c": COMPARISON}, "methods": "all"}
    output = succeed("run", write_config(tmp_path, study), "-n", cwd=tmp_path)
    assert set(re.findall(r"de/c/(\w+)\.tsv", output)) == set(INSTALLED_METHODS)


def small_study(folder):
    simulate().write_h5ad(folder / "cells.h5ad")
    return write_config(folder, {"data": {"path": "cells.h5ad"}, "donor": "donor", "comparisons": {"c": COMPARISON}})


def test_a_second_run_is_refused_and_a_killed_one_is_finished(tmp_path):
    words = ["--snakefile", ROOT / "Snakefile", "--configfile", small_study(tmp_path), "--cores", 1]
    words.insert(0, table := "results/my/de/c/donorwise.tsv")
    first = subprocess.Popen(
        [Path(sys.executable).with_name("snakemake"), *map(str, words)], cwd=tmp_path, start_new_session=True
    )
    while first.poll() is None and not (tmp_path / "results" / "my" / "design").exists():
        time.sleep(0.02)
    os.killpg(first.pid, signal.SIGSTOP)
    second = command(*words, cwd=tmp_path, program="snakemake")
    os.killpg(first.pid, signal.SIGKILL)
    first.wait()
    assert (second.returncode, "Another run is writing" in second.stderr) == (2, True)
    # As if the kill had come just after a job wrote its file.
    (tmp_path / ".snakemake" / "incomplete" / urlsafe_b64encode(b"results/my/qc/cells.tsv").decode()).write_text("{}")
    succeed(*words, cwd=tmp_path, program="snakemake")
    assert_same(read_table(tmp_path / table), de(simulate()), 1e-12)


def test_the_workflow_is_a_module_and_passes_the_linter(tmp_path):
    config = yaml.safe_load(small_study(tmp_path).read_text())
    (tmp_path / "Snakefile").write_text(
        f"module de:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: {config!r}\n\n"
        "use rule * from de as de_*\n"
    )
    succeed("results/my/qc/cells.tsv", "--cores", 1, cwd=tmp_path, program="snakemake")
    assert len(read_table(tmp_path / "results" / "my" / "qc" / "cells.tsv")) == simulate().n_obs
    assert "de_report" in planned(succeed("-n", cwd=tmp_path, program="snakemake"))
    succeed("--snakefile", ROOT / "Snakefile", "--lint", cwd=tmp_path, program="snakemake")
