"""Installing into an empty environment. Needs PyPI. PYTHONS lists the interpreters to try, with spaces between."""

import os
import subprocess
import sys

import pytest

from helpers import ROOT, simulate, write_config


def run(*words, **where):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **where)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("python", os.environ.get("PYTHONS", sys.executable).split())
def test_an_install_that_is_read_only_runs_in_a_folder_with_a_space(tmp_path, python, source):
    install, work = tmp_path / "my env", tmp_path / "my work"
    run(python, "-m", "venv", install)
    if source == "wheel":
        run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    run(install / "bin" / "python", "-m", "pip", "install", "-q", next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"))
    comparison = {"condition": "group", "test": "stim", "reference": "ctrl"}
    config = write_config(work, {"data": {"path": "cells.h5ad"}, "donor": "donor", "comparisons": {"c": comparison}})
    simulate().write_h5ad(work / "cells.h5ad")
    run("chmod", "-R", "a-w", install)
    before = set(install.rglob("*"))
    # Root may write anywhere, unless it gives that up.
    plain = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    output = run(
        *plain,
        install / "bin" / "donorwise",
        "run",
        config,
        cwd=work,
        env=os.environ | {"XDG_CACHE_HOME": str(work / "cache")},
    )
    assert output.splitlines()[-1] == f"Report: {work / 'results' / 'my' / 'report.html'}"
    assert set(install.rglob("*")) == before
    run("chmod", "-R", "u+w", install)
    run("rm", "-r", install)
