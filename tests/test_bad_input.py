"""Bad input gets one error that names the cause."""

import anndata
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from donorwise import InputError
from donorwise.cli import main
from donorwise.files import atomic, read_table
from donorwise.methods.registry import Method

from helpers import GROUPS, assert_same, de, each_donor_method, simulate, unpaired, with_columns

FLAGS = [f"--{key}={value}" for key, value in GROUPS.items()]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"donor": "Donors"}, "no cell column 'Donors'.*Did you mean 'donor'"),
        ({"donor": None}, "donor: this key is required"),
        ({"test": "stimm"}, "no level 'stimm'. Did you mean 'stim'"),
        ({"reference": None}, "`reference` level.*'ctrl', 'stim'"),
        ({"reference": ["ctrl", "stim"]}, "'stim' is both"),
        ({"subset": {"type": "C"}}, "'type' has no level 'C'"),
        ({"subset": {"donor": "d0"}}, "test group has 1 donor.*reference group 1"),
        ({"layer": "counts"}, "no layer 'counts'"),
        ({"layer": ["X"]}, "layer: "),
        ({"seed": -1}, "seed: "),
        ({"method": "deseq"}, "Did you mean 'deseq2'"),
        ({"method": "poisson_glmm", "ofset": True}, "Did you mean 'offset'"),
        ({"method": "poisson_glmm", "random": ["cell"]}, "'donor', 'sample' or 'batch'"),
        ({"calls": {"padj": 5}}, "calls.padj"),
        ({"batch": "copy"}, "'group' is confounded with 'copy'"),
        ({"covariates": ["type", "copy"]}, "'group' is confounded with 'copy',"),
        ({"covariates": ["age"]}, "'age' is blank.*donors 'd2'"),
        ({"library_size": "age"}, "`library_size` column 'age' is blank"),
        ({"condition": "code", "test": 1, "reference": "2"}, "'01', '1'. Put it in quotes"),
    ],
)
def test_bad_settings(cells, settings, message):
    obs = cells.obs
    age, code = np.where(obs["donor"] == "d2", np.nan, 40), np.resize(["1", "01", "2"], cells.n_obs)
    with pytest.raises(InputError, match=message):
        de(with_columns(cells, copy=obs["group"], age=age, code=code), **settings)


@pytest.mark.parametrize("value", [0.5, -1, np.nan, np.inf])
@pytest.mark.parametrize("row", [0, -1])
def test_one_value_that_is_no_count(value, row):
    cells = simulate(genes=400)
    counts = cells.X.toarray().astype(float)
    counts[row, 3] = value
    with pytest.raises(InputError, match="whole numbers"):
        de(anndata.AnnData(counts, cells.obs))


def test_every_matrix_checked_is_named(cells):
    logged = cells.X.log1p()
    with pytest.raises(InputError, match=r"X holds .*, scaled holds"):
        de(anndata.AnnData(logged, cells.obs, layers={"scaled": logged / 3}))
    with pytest.raises(InputError, match=r"'spliced', 'unspliced'.*`layer`"):
        de(anndata.AnnData(logged, cells.obs, layers={"spliced": cells.X, "unspliced": cells.X}))


@each_donor_method
def test_too_many_covariates_for_the_donors(method):
    cells, rng = simulate(unpaired(4)), np.random.default_rng(0)
    traits = {name: cells.obs["donor"].map({f"d{d}": rng.normal() for d in range(4)}) for name in "xy"}
    with pytest.raises(InputError, match="too few donors for so many"):
        de(with_columns(cells, **traits), covariates=["x", "y"], method=method)


@pytest.fixture
def folder(cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells.write_h5ad("cells.h5ad")
    anndata.AnnData(cells.X.log1p(), cells.obs).write_h5ad("logged.h5ad")
    (tmp_path / "cut.h5ad").write_bytes((tmp_path / "cells.h5ad").read_bytes()[:5000])
    return tmp_path


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.h5ad"], "no file absent.h5ad"),
        (["cut.h5ad"], "Can't read cut.h5ad"),
        (["logged.h5ad"], "no raw counts"),
        (["cells.h5ad", "--by", "kind"], "no cell column 'kind'"),
        (["cells.h5ad", "--test", "stin"], "no level 'stin'"),
        (["cells.h5ad", "--subset", "donor=d1"], "1 donor"),
        (["cells.h5ad", "--subset", "donor"], "NAME=VALUE"),
        (["cells.h5ad", "--option", "by=type"], "unknown key 'by'"),
        (["cells.h5ad", "-o", "cells.h5ad"], "overwrite the data"),
    ],
)
def test_the_command_prints_one_line_and_exits_with_2(folder, words, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = CliRunner().invoke(main, ["de", *FLAGS, "-o", "out.tsv", *words])
    assert result.exit_code == 2
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("random", ["donor,sample", "[donor, sample]"])
def test_the_command_gives_the_functions_table(folder, cells, random):
    words = ["--by=type", "--method=poisson_glmm", "--option", f"random={random}", "--option=offset=true"]
    result = CliRunner().invoke(main, ["de", "cells.h5ad", *FLAGS, *words, "--call=log2fc=1", "-o", "new/out.tsv"])
    assert result.exit_code == 0
    written, expected = (
        read_table("new/out.tsv"),
        de(cells, by="type", method="poisson_glmm", offset=True, calls={"log2fc": 1}),
    )
    assert_same(written, expected, 1e-12)
    pd.testing.assert_series_equal(written["is_de"], expected["is_de"])


def test_a_failed_write_keeps_the_old_file(tmp_path):
    target = tmp_path / "table.tsv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(target) as scratch:
        scratch.write_text("half of the new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_text() == "old"


def test_a_folder_named_like_an_extra_is_not_taken_for_it(tmp_path, monkeypatch):
    (tmp_path / "absent_extra").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="not installed"):
        Method("own", "", "", extra="absent_extra").require()
