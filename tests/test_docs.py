"""The docs' examples run, and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from donorwise.config.reference import reference
from donorwise.config.study import Study
from donorwise.config.whole import Config

from helpers import ROOT, examples, simulate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def folder(tmp_path):
    cells = simulate()
    cells.obs = cells.obs.rename(columns={"donor": "ind", "group": "stim", "type": "cell"})
    cells.var_names = ["ISG15", *cells.var_names[1:]]
    cells.write_h5ad(tmp_path / "cells.h5ad")
    return tmp_path


@pytest.mark.parametrize(
    ("page", "made"), [("tutorial", ["results/cells/results.xlsx", "ISG15.svg"]), ("usage", ["table.tsv"])]
)
def test_the_examples_run(folder, page, made):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "MPLBACKEND": "agg"}
    for language, program in (("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"])):
        subprocess.run([*program, "\n".join(examples(page, language))], cwd=folder, env=env, check=True)
    assert all((folder / name).exists() for name in made)


def test_the_configs_are_valid(folder):
    configs = [
        yaml.safe_load(text) for page in ("README", "config", "nested-benchmark") for text in examples(page, "yaml")
    ]
    comparisons = re.findall(r"`(\{condition: .*?\})`", (ROOT / "docs" / "questions.md").read_text())
    assert len([Config.parse(config, folder=folder) for config in configs]) == 3
    study = {
        "data": {"simulate": {}},
        "donor": "donor",
        "comparisons": dict(zip("abcde", map(yaml.safe_load, comparisons), strict=True)),
    }
    Study.parse(study)


def test_the_config_reference_is_the_schemas():
    assert (ROOT / "docs" / "config-reference.md").read_text().strip() == reference(), "run `make docs`"
    assert "| None" not in reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
            anchor
        )
