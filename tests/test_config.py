import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from donorwise import InputError
from donorwise.config.file import read_config
from donorwise.config.study import Study
from donorwise.config.whole import Config
from donorwise.methods.options import Options
from donorwise.workflow import fingerprint

COMPARISON = {"condition": "group", "test": "stim", "reference": "ctrl"}
STUDY = {"data": {"simulate": {}}, "donor": "donor", "comparisons": {"main": COMPARISON}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"donors": "x"}, "studies.s: unknown key 'donors'. Did you mean 'donor'"),
        ({"qc": {"Min_Genes": 1}}, "studies.s.qc: .*Did you mean 'min_genes'"),
        ({"qc": {"max_mito": 20}}, "qc.max_mito: .*less than or equal to 1"),
        ({"donor": None}, "studies.s.donor: this key is required"),
        ({"data": {"path": "absent.h5ad"}}, "there is no file .*absent.h5ad"),
        ({"data": {"url": "https://example.org/a", "simulate": {}}}, "exactly one of"),
        ({"data": "cells.h5ad"}, "studies.s.data: expected `key: value` pairs"),
        ({"comparisons": {"../up": COMPARISON}}, "will name a folder"),
        ({"comparisons": {"a": COMPARISON, "A": COMPARISON}}, "letter case"),
        ({"methods": ["deseq"]}, "Did you mean 'deseq2'"),
        ({"options": {"poisson_glmm": {"randon": []}}}, "Did you mean 'random'"),
        ({"enrichment": {"gene_sets": ["absent.gmt"]}}, "there is no file"),
    ],
)
def test_a_fault_is_named_with_its_place(change, message):
    with pytest.raises(InputError, match=message):
        Config.parse({"studies": {"s": STUDY | change}})


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=5,
)


@pytest.mark.parametrize("key", Study.model_fields)
@given(values)
def test_any_value_is_refused_clearly_or_survives_the_trip_to_a_job(key, value):
    try:
        study = Study.parse(STUDY | {key: value})
    except InputError as error:
        assert str(error).startswith(key)
    else:
        assert Study.parse(study.model_dump()) == study


def test_paths_start_from_the_configs_folder(tmp_path):
    (tmp_path / "cells.h5ad").touch()
    study = Study.parse(STUDY | {"data": {"path": "cells.h5ad"}}, folder=tmp_path)
    assert study.data.path == str(tmp_path / "cells.h5ad")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\na: 2\n", "'a' is repeated.*line 2"),
        ("a:\n\tb: 1\n", "line 2"),
        ("a: !!python/name:print\n", "not valid"),
    ],
)
def test_unreadable_yaml(tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_config(tmp_path / "config.yaml")


def test_starting_up_imports_no_numerics():
    code = "import sys, donorwise.cli, donorwise.workflow.launch; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_rules_fingerprint_follows_only_the_code_that_it_imports(monkeypatch):
    read = []
    monkeypatch.setattr(fingerprint.Path, "read_bytes", lambda path: read.append(path.name) or b"")
    fingerprint.fingerprint.__wrapped__("fit", "methods/poisson_glmm.py")
    assert {"fit.py", "pql.py", "lmm_kernel.py", "assemble.py"} <= set(read)
    assert not {"deseq2.py", "page.py", "calls.py"} & set(read)


def test_a_number_of_cells_that_is_false_is_off_and_not_zero():
    assert [Options.parse({"enough_cells": value}).enough_cells for value in (False, 0, None)] == [None, 0, 150]
