"""The page in a browser, the workbook, and the same plots from Python."""

import json
import re
import shutil
from hashlib import sha256
from xml.etree import ElementTree

import anndata
import matplotlib as mpl
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scanpy as sc
from playwright.sync_api import expect, sync_playwright

import donorwise
from donorwise.config.analysis import Comparison
from donorwise.config.study import Study
from donorwise.enrichment.over_representation import over_representation
from donorwise.figures.style import png_and_svg
from donorwise.files import read_table
from donorwise.report.advice import advice
from donorwise.report.paragraph import methods_paragraph

from helpers import de, ranked_sets, simulate, succeed, with_columns, write_config

ODD = ["<script>", "../x", 'a"b', "=1+1", "γδ T", "{x}"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Odd labels in every place, one comparison with hits and one with none."""
    folder, cells = tmp_path_factory.mktemp("report"), simulate(genes=60, cells=40, effect=1.5)
    obs = {
        "~ donor | (1)": cells.obs["donor"].map({f"d{number}": label for number, label in enumerate(ODD)}),
        "group": cells.obs["group"].map({"ctrl": "</script>", "stim": "=1+1"}),
        "type": cells.obs["type"].map({"A": "../x", "B": "<script>γδ $T$"}),
        "coin": np.random.default_rng(0).random(cells.n_obs) < 0.5,
    }
    cells = with_columns(cells, **obs)
    cells.var_names = ["SEPT7", "=1+1", "<img src=x onerror=alert(1)>", "1-Mar", *cells.var_names[4:]]
    cells.write_h5ad(folder / "cells.h5ad")
    (folder / "sets.gmt").write_text(
        "up\t<b>\t" + "\t".join(cells.var_names[:6]) + "\nall\t\t" + "\t".join(cells.var_names)
    )
    comparisons = {
        "hits": {"condition": "group", "test": "=1+1", "reference": "</script>", "by": "type"},
        "none": {
            "condition": "coin",
            "test": True,
            "reference": False,
            "interaction": {"column": "type", "test": "../x", "reference": "<script>γδ $T$"},
        },
    }
    study = {
        "data": {"path": "cells.h5ad"},
        "donor": "~ donor | (1)",
        "comparisons": comparisons,
        "methods": ["donorwise", "wilcoxon"],
    }
    succeed("run", write_config(folder, study | {"enrichment": {"gene_sets": "sets.gmt", "min_size": 3}}), cwd=folder)
    return cells, folder / "results" / "my"


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_a_reader_searches_chooses_a_gene_and_switches_the_cell_type(run):
    cells, results = run
    problems, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"]).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((results / "report.html").as_uri())
        expect(page.locator(".lead").first).to_contain_text("=1+1 against </script> in group, in 6 donors")
        expect(page.locator(".lead").last).to_contain_text("calls no gene")

        explorer = page.locator(".explorer").first
        rows, chosen = explorer.locator("tbody tr"), explorer.locator("p.chosen")
        expect(rows).to_have_count(
            read_table(results / "de/hits/donorwise.tsv")
            .groupby("cell_type")["pvalue"]
            .count()[explorer.locator("select").input_value()]
            .item()
        )
        explorer.get_by_label("Search the genes").fill("sept7 <IMG")
        expect(rows).to_have_count(2)
        rows.filter(has_text="onerror").click()
        for cell_type in ("../x", "<script>γδ $T$"):
            explorer.get_by_label("Cell type").select_option(label=cell_type)
            expect(chosen).to_contain_text(f"<img src=x onerror=alert(1)> in {cell_type}:")
            own = cells[cells.obs["type"] == cell_type]
            totals = own.to_df().groupby([own.obs["~ donor | (1)"], own.obs["group"]], observed=True).sum()
            cpm = 1e6 * totals.iloc[:, 2] / totals.sum(axis=1)
            shown = [
                re.match(r"(.*), (.*): about (\S+) CPM", text).groups()
                for text in explorer.locator("circle title").all_text_contents()
            ]
            assert {(donor, level): float(value) for donor, level, value in shown} == pytest.approx(
                cpm.to_dict(), rel=0.09
            )
        explorer.get_by_label("Search the genes").fill("nothing")
        expect(chosen).to_contain_text("No listed gene matches")
        explorer.locator("canvas").click()
        expect(explorer.locator("circle")).to_have_count(12)
    assert not problems
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [(results / "report.html").as_uri()]


def test_the_workbook_keeps_text_as_text(run):
    _, results = run
    book = openpyxl.load_workbook(results / "results.xlsx")
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    ours, table = (
        pd.read_excel(results / "results.xlsx", "donorwise hits"),
        read_table(results / "de/hits/donorwise.tsv"),
    )
    joined = table.query("status == 'ok'").merge(ours, on=["gene", "cell_type"], how="outer")
    np.testing.assert_allclose(joined["log2fc_x"], joined["log2fc_y"])
    assert {"SEPT7", "=1+1", "1-Mar"} < set(ours["gene"])


def test_no_label_reaches_a_path_and_each_figure_is_an_svg_too(run):
    _, results = run
    assert all(re.fullmatch(r"[\w.-]+", path.name) for path in results.rglob("*"))
    images = list(results.glob("figures/**/*.png"))
    assert len(images) > 10
    assert all(
        {"text"}
        == {"text", "script"} & {node.tag.split("}")[1] for node in ElementTree.parse(image.with_suffix(".svg")).iter()}
        for image in images
    )


def test_the_run_is_recorded_and_a_method_says_what_it_cannot_express(run):
    _, results = run
    record, data = json.loads((results / "run.json").read_text()), results.parents[1] / "cells.h5ad"
    assert record["sha256"][str(data)] == sha256(data.read_bytes()).hexdigest()
    assert set(read_table(results / "de/none/wilcoxon.tsv")["status"]) == {"unsupported_design"}
    assert list(read_table(results / "nulls/none/donorwise/verdict.tsv")["verdict"]) == ["calibrated"]
    assert set(read_table(results / "enrichment/hits/ranked/gsea.tsv").query("padj < 0.01")["term"]) == {"up"}


def test_the_plots_from_python_show_the_tables_numbers(cells):
    table = de(cells, by="type")
    figure = donorwise.plot.gene(cells, table, "G1")
    own = cells[cells.obs["type"] == "A"]
    totals = own.to_df().groupby([own.obs["group"], own.obs["donor"]]).sum()
    np.testing.assert_allclose(
        figure.axes[0].collections[0].get_offsets()[:, 1], np.log2(1 + 1e6 * totals["g1"] / totals.sum(axis=1))
    )
    volcano = donorwise.plot.volcano(table)
    assert sum(len(line.get_xdata()) for ax in volcano.axes for line in ax.lines) == table["pvalue"].count()
    for figure in (
        donorwise.plot.samples(cells, table),
        donorwise.plot.across_cell_types(table),
        donorwise.plot.mean_difference(table),
    ):
        assert b"<text" in png_and_svg(figure)[1]


@pytest.mark.parametrize(
    "asked", [{}, {"by": "type"}, {"condition": "type", "test": None, "reference": None, "against_rest": True}]
)
def test_scanpy_reads_and_plots_stored_results(cells, tmp_path, asked):
    mpl.use("agg")
    table = de(cells, **asked)
    donorwise.store(cells, table)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    stored, group = anndata.read_h5ad(tmp_path / "cells.h5ad"), "A" if asked else "stim"
    theirs, ours = (
        sc.get.rank_genes_groups_df(stored, group),
        table[table["cell_type"].isin([group, "all"])].set_index("gene"),
    )
    np.testing.assert_allclose(theirs["pvals_adj"], ours.loc[theirs["names"], "padj"])
    assert theirs["scores"].is_monotonic_decreasing
    sc.pl.rank_genes_groups(stored, show=False)
    sc.pl.rank_genes_groups_dotplot(stored, n_genes=3, dendrogram=False, values_to_plot="logfoldchanges", show=False)


def test_the_paragraph_says_what_was_left_out_and_what_was_adjusted_for():
    comparison = {"condition": "group", "test": "stim", "reference": "ctrl", "subset": {"sex": "F"}}
    study = {"data": {"simulate": {}}, "donor": "donor", "batch": "lane", "comparisons": {"c": comparison}}
    study |= {"qc": {"max_mito": 0.075, "exclude": {"donor": "d3"}}}
    for method, adjusts in (("donorwise", True), ("wilcoxon", False)):
        settings = Study.parse(study | {"methods": [method], "options": {method: {"min_detection": 0.005}}})
        text = methods_paragraph(settings, {}, 0, False)
        assert all(words in text for words in ("where sex is F", "donor is d3 were excluded", "0.075", "0.5%"))
        assert ("included lane" in text) == adjusts


def test_a_test_of_several_levels_is_filed_under_none_of_them_and_enriched_without_signs():
    cells = simulate(effect=2)
    cells.obs["group"] = cells.obs["group"].mask((cells.obs["group"] == "stim") & (cells.obs["type"] == "A"), "other")
    table = de(cells, test=["stim", "other"], any_difference=True)
    donorwise.store(cells, table)
    assert cells.uns["rank_genes_groups"]["names"].dtype.names == ("all",)
    sets = {"own": {"up": ("", ["G0", "G1", "G2", "G3"]), "rest": ("", [f"G{n}" for n in range(4, 40)])}}
    table["log2fc"] *= np.resize([1, -1], len(table))
    for terms in (over_representation(table, sets, 3, 50), ranked_sets(cells, table, sets, max_size=5)):
        assert list(terms.iloc[0][["term", "direction"]]) == ["up", "changed"]
        assert terms["pvalue"].iloc[0] < 0.01


def test_levels_against_the_rest_share_one_legend(cells):
    cells = with_columns(cells, kind=np.resize(list("xyz"), cells.n_obs))
    figure = donorwise.plot.samples(cells, donorwise.de(cells, "kind", donor="donor", against_rest=True))
    assert [text.get_text() for text in figure.axes[2].get_legend().texts] == ["the rest", "this level"]


@pytest.mark.parametrize(
    ("batches", "suited"),
    [
        ("a" * 10, {"deseq2"}),
        ("aabbaabbaa", {"dream", "edger"}),
        ("ababababba", {"edger", "No method that ignores the batch"}),
    ],
)
def test_the_advice_follows_the_batches(batches, suited):
    groups = ["test", "reference"] * 5
    samples = pd.DataFrame({"cell_type": "all", "donor": range(10), "level": groups, "group": groups})
    found = advice(samples.assign(batch=list(batches)), Comparison(condition="c", test="a", reference="b"))
    assert {name for name, _ in found[1:-2]} == suited
