import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from donorwise import InputError
from donorwise.config.study import Enrichment
from donorwise.enrichment.collections import gather
from donorwise.enrichment.gmt import GeneSet, read_gmt
from donorwise.enrichment.over_representation import over_representation
from donorwise.notes import collect_notes
from donorwise.paths import HUMAN_GO_BP
from donorwise.read.genes import gene_table

from helpers import SHARED, needs_shared

GMT = "S1\tfirst set\tA\tB\nS2\thttps://example.org\tB\tC\n"
OBO = "format-version: 1.2\ndata-version: releases/2030-01-01\nontology: go\n" + "".join(
    f"\n[Term]\nid: GO:{number}\nname: term {number}\nnamespace: {space}\n{more}"
    for number, space, more in [
        (1, "biological_process", ""),
        (2, "biological_process", "is_a: GO:1 ! term 1\nalt_id: GO:20\n"),
        (3, "biological_process", "relationship: part_of GO:2\n"),
        (4, "biological_process", "relationship: regulates GO:1\n"),
        (5, "molecular_function", ""),
    ]
)
GAF = "!gaf-version: 2.2\n" + "".join(
    "\t".join(["MGI", "id", symbol, qualifier, term, *"x" * 12]) + "\n"
    for symbol, qualifier, term in [
        ("Isg15", "involved_in", "GO:3"),
        ("Mx1", "involved_in", "GO:20"),
        ("Actb", "NOT|involved_in", "GO:3"),
        ("Irf7", "involved_in", "GO:4"),
        ("Actb", "enables", "GO:5"),
    ]
)


@given(st.integers(0, 999))
def test_over_representation_is_the_hypergeometric_test_on_tested_annotated_genes(seed):
    rng = np.random.default_rng(seed)
    genes = np.array([f"G{i}" for i in range(300)])
    sets = {f"S{i}": GeneSet("", list(rng.choice(genes[:250], rng.integers(5, 70), replace=False))) for i in range(25)}
    table = pd.DataFrame({"symbol": np.char.lower(genes), "cell_type": "all", "log2fc": rng.normal(size=300)})
    table["status"] = rng.choice(["ok", "low_expression"], 300, p=[0.8, 0.2])
    table["is_de"] = (table["status"] == "ok") & (rng.random(300) < 0.1)
    repeated = pd.concat([table, table[table["is_de"]]])
    result = over_representation(repeated, {"sets": sets}, 10, 40)

    background = set(genes[table["status"] == "ok"]) & {gene for entry in sets.values() for gene in entry.genes}
    sized = {term: own for term, entry in sets.items() if 10 <= len(own := background & set(entry.genes)) <= 40}
    for direction, sign in (("up", 1), ("down", -1)):
        called = background & set(genes[table["is_de"] & (sign * table["log2fc"] > 0)])
        p = [
            stats.hypergeom.sf(len(own & called) - 1, len(background), len(own), len(called)) for own in sized.values()
        ]
        expected = pd.Series(stats.false_discovery_control(p), index=sized)
        ours = result[result["direction"] == direction].set_index("term")["padj"]
        assert set(ours.index) == {term for term, own in sized.items() if own & called}
        np.testing.assert_allclose(ours, expected[ours.index])


@pytest.mark.parametrize(
    "text",
    [
        GMT,
        "\ufeff" + GMT.replace("\n", "\r\n"),
        "My sets\n\n" + GMT.replace("\n", "\t\t\n\t\t\n"),
        GMT.replace("\t", " \t"),
    ],
)
def test_gmt_files_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "sets.gmt").write_text(text, encoding="utf-8", newline="")
    assert read_gmt(tmp_path / "sets.gmt") == {"S1": ("first set", ["A", "B"]), "S2": ("S2", ["B", "C"])}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GMT.replace("\t", ",").encode(), "separated by tabs"),
        (GMT.encode("utf-16"), "UTF-8"),
        (2 * GMT.encode(), "repeats"),
    ],
)
def test_unreadable_gmt_files(tmp_path, content, message):
    (tmp_path / "sets.gmt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_gmt(tmp_path / "sets.gmt")


def test_a_go_release_is_downloaded_and_propagated(server, tmp_path):
    server.files["/ontology/go-basic.obo"] = OBO.encode()
    server.files["/annotations/gaf/MOUSE-mod.gaf.gz"] = gzip.compress(GAF.encode())
    with collect_notes() as notes:
        sets = gather(Enrichment(go_url=server.url), "mouse", ["Isg15", "Mx1", "Actb", "Irf7"], tmp_path)["go_bp"]
    assert {term: entry.genes for term, entry in sets.items()} == {
        "GO:1": ["ISG15", "MX1"],
        "GO:2": ["ISG15", "MX1"],
        "GO:3": ["ISG15"],
        "GO:4": ["IRF7"],
    }
    assert "releases/2030-01-01" in notes[0]


@pytest.mark.parametrize(("organism", "cause"), [("mouse", "404"), ("axolotl", "axolotl"), ("human", "No gene of")])
def test_sets_that_cant_be_had_are_a_note_by_default_and_an_error_if_asked_for(
    server, tmp_path, monkeypatch, organism, cause
):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with collect_notes() as notes:
        assert gather(Enrichment(go_url=server.url), organism, ["g1"], tmp_path) == {}
    assert cause in notes[0]
    with pytest.raises(InputError, match=cause):
        gather(Enrichment(go_url=server.url, gene_sets=["go_bp"]), organism, ["g1"], tmp_path)


def test_versioned_ensembl_ids_get_symbols():
    genes = gene_table(pd.DataFrame(index=["ENSG00000187608.10", "ENSG00000157601", "ERCC-1"]))
    assert list(genes["symbol"]) == ["ISG15", "MX1", "ERCC-1"]


@needs_shared
def test_the_shipped_sets_equal_an_independent_build():
    ours, theirs = read_gmt(HUMAN_GO_BP), read_gmt(SHARED / "data" / "genesets" / "go_bp_human.gmt.gz")
    assert {term: set(entry.genes) for term, entry in ours.items()} == {t: set(e.genes) for t, e in theirs.items()}
