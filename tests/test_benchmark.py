"""The benchmarks, and their scores."""

import io
import shutil
from zipfile import ZipFile

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from donorwise import InputError
from donorwise.benchmark.parts import simulated_parts, varied
from donorwise.benchmark.scores import paper_auprc, scores
from donorwise.benchmark.trial import trials
from donorwise.config.benchmark import Benchmark, Scenario
from donorwise.config.whole import Config
from donorwise.files import read_table
from donorwise.nulls.scores import average_precision

from helpers import ROOT, examples, simulate, succeed, unpaired, with_columns


def shipped(name):
    return yaml.safe_load((ROOT / "config" / f"{name}.yaml").read_text())


def scored(config, name, methods, seed=1, **smaller):
    (benchmark,) = shipped(config)["benchmarks"].values()
    entries = Benchmark.parse(benchmark | {"methods": methods}).methods
    given = benchmark["scenarios"][name]
    scenario = Scenario.parse(given | {"simulate": given["simulate"] | smaller})
    (part,) = simulated_parts(scenario, seed)
    return {trial.method: scores(trial) for trial in trials(part, entries, scenario, 0.1, seed)}


@given(st.integers(0, 999))
def test_the_areas_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    is_true = np.arange(200) < 20
    p = (rng.random(200) ** (1 + 3 * is_true)).round(rng.integers(2, 5))
    assert average_precision(p, is_true) == pytest.approx(metrics.average_precision_score(is_true, -p))
    calls = [p <= cutoff for cutoff in np.unique(p)[::10]]
    precision, recall = [is_true[call].mean() for call in calls], [call[is_true].mean() for call in calls]
    assert paper_auprc(p, is_true) == pytest.approx(metrics.auc([0, *recall, 1], [precision[0], *precision, 0.1]))


@pytest.mark.parametrize("name", ["dataset", "atlas", "unbalanced_shared"])
def test_the_default_ranks_skewed_donors_at_least_as_well_as_its_peers(name):
    found = scored("nested_benchmark", name, ["donorwise", "deseq2", "edger"], cells=40, genes=2000)
    ours = found.pop("donorwise")
    assert ours["average_precision"] > max(peer["average_precision"] for peer in found.values()) - 0.01
    assert ours["null_below_0.05"] < 0.06


@pytest.mark.parametrize("name", shipped("glimes_simulation")["benchmarks"]["glimes_simulation"]["scenarios"])
def test_the_default_finds_effects_in_each_design_of_the_glimes_paper(name):
    found = scored("glimes_simulation", name, ["donorwise"], genes=400, cells=40)["donorwise"]
    assert found["average_precision"] > 0.4
    assert found["null_below_0.05"] < 0.1


@pytest.mark.parametrize("paired", [True, False])
def test_shuffles_and_halves_move_whole_donors_or_stay_inside_them(paired):
    scenario = Scenario.parse({"simulate": {"paired": paired, "genes": 100, "cells": 9, "cell_types": 1, "planted": 9}})
    (part,), rng = simulated_parts(scenario, 0), np.random.default_rng(1)
    (shuffled,) = varied(part, scenario.model_copy(update={"shuffle": True}), rng)
    assert (shuffled.is_test != part.is_test).any()
    assert not shuffled.cells.var["is_true"].any()
    shares = [sorted(np.bincount(p.donor, p.is_test) / np.bincount(p.donor)) for p in (part, shuffled)]
    assert shares[0] == shares[1]
    halves = [
        set(half.cells.obs["donor"]) for half in varied(part, scenario.model_copy(update={"subsets": "donors"}), rng)
    ]
    assert (len(halves[0]), len(halves[0] | halves[1])) == (4, 8)


@pytest.mark.parametrize(
    ("benchmark", "message"),
    [
        ({}, "give `scenarios` or `runtime`"),
        ({"scenarios": {"a": {"study": "absent", "shuffle": True}}}, "no study 'absent'"),
        ({"scenarios": {"a": {"study": "s"}}}, "no known truth"),
        ({"methods": ["deseq"], "runtime": {}}, "Did you mean 'deseq2'"),
    ],
)
def test_a_bad_benchmark_is_refused(benchmark, message):
    with pytest.raises(InputError, match=message):
        Config.parse({"benchmarks": {"b": benchmark}})


ADDED = examples("adding-a-method", "python")[0]


def as_published(cells, levels, path):
    obs = {"Batch": cells.obs["donor"], "Sample": cells.obs["donor"], "Condition": cells.obs["group"].map(levels)}
    with_columns(cells, **obs).write_h5ad(path)
    return path.read_bytes()


def test_the_nested_benchmark_runs_small_with_a_method_added_in_one_file(tmp_path, server):
    checkout = tmp_path / "checkout"
    for name in ("src", "rules", "scripts", "resources", "envs"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy(ROOT / "Snakefile", checkout)
    (checkout / "src" / "donorwise" / "methods" / "added" / "donor_t.py").write_text(ADDED)

    server.files["/truth"] = b"g0\r\nG1\r\ng2\r\ng3\r\nabsent\r\n"
    server.files["/kang"] = as_published(simulate(), {"ctrl": "Condition1", "stim": "Condition2"}, tmp_path / "f")
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        levels = {"ctrl": "lung_adenocarcinoma", "stim": "squamous_cell_lung_carcinoma"}
        for n in range(3):
            archive.writestr(
                f"{n}_a.h5ad", as_published(simulate(unpaired(), effect=3, seed=n), levels, tmp_path / "f")
            )
    server.files["/lung"] = buffer.getvalue()
    config = shipped("nested_benchmark")
    config["studies"]["kang"]["data"]["url"] = f"{server.url}/kang"
    config["studies"]["lung_atlas"]["data"]["files"]["subsets"]["url"] = f"{server.url}/lung"
    benchmark = config["benchmarks"]["nested"]
    kept = ("atlas_variable", "varying_log_cells", "negative_control", "kang_pathway", "kang_halves", "lung_subsets")
    benchmark["scenarios"] = {name: benchmark["scenarios"][name] | {"repeats": 1} for name in kept}
    benchmark["scenarios"]["kang_pathway"]["truth"]["url"] = f"{server.url}/truth"
    for scenario in benchmark["scenarios"].values():
        scenario.get("simulate", {}).update(genes=400, cells=20)
    benchmark |= {"methods": ["donorwise", "ttest", "donor_t"], "top": 4}
    benchmark["runtime"] = {"cells": [100, 200], "genes": 50, "fixed": 100, "repeats": 1}
    (tmp_path / "quick.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    flags = ("--snakefile", checkout / "Snakefile", "--configfile", "quick.yaml", "--cores", 2)
    succeed("results/nested/report.html", *flags, cwd=tmp_path, program="snakemake")
    results = tmp_path / "results" / "nested"
    summary = read_table(results / "summary.tsv").set_index(["scenario", "method"])
    assert list(summary.loc[("kang_pathway", "donorwise"), ["true", "average_precision"]]) == [4, 1]
    assert list(summary.loc["negative_control", "null_below_0.05"] > 0.2) == [False, True, False]
    assert summary.loc[("atlas_variable", "donor_t"), "tested"] <= 40
    overlaps = read_table(results / "reproducibility.tsv").query("top == 4 and scenario == 'lung_subsets'")
    assert (len(overlaps), overlaps["jaccard"].median()) == (9, 1)
    cells = read_table(results / "cells.tsv").query("scenario == 'negative_control'")
    assert (cells["within"] > cells["between"]).all()
    assert len(read_table(results / "runtime.tsv")) == 9
    assert (results / "report.html").read_text(encoding="utf-8").count("<img") == 11
