"""Small simulated inputs, and short ways to run them."""

import re
import subprocess
import sys
import warnings
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import sparse

import donorwise
from donorwise.api import settings_of
from donorwise.config.analysis import QC
from donorwise.design.build import build_designs
from donorwise.enrichment.ranked import ranked_enrichment
from donorwise.enrichment.terms import each_tested
from donorwise.methods.registry import METHODS
from donorwise.qc.filters import screen
from donorwise.read.source import open_counts
from donorwise.sums.accumulate import sum_counts

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the folder ../shared, with the real data, is absent")
QUICK_METHODS = [name for name, method in METHODS.items() if method.extra is None]
each_donor_method = pytest.mark.parametrize("method", [name for name in QUICK_METHODS if METHODS[name].respects_donors])
GROUPS = {"condition": "group", "test": "stim", "reference": "ctrl", "donor": "donor"}
KANG = {"condition": "stim", "test": "stim", "reference": "ctrl", "donor": "ind"}


def simulate(samples=None, cells=25, genes=40, effect=1.0, donor_sd=0.3, sample_sd=0.2, batch_sd=0.3, seed=0):
    """`samples` are (donor, group, batch); the default is six pairs. The first tenth of the genes are up in stim."""
    rng = np.random.default_rng(seed)
    samples = samples or [(f"d{d}", group, "b") for d in range(6) for group in ("ctrl", "stim")]
    base = rng.normal(0.3, 0.9, genes)
    base[0] = 2
    shift = {}
    blocks, rows = [], []
    for donor, group, batch in samples:
        eta = base + effect * (group == "stim") * (np.arange(genes) < genes // 10)
        for key, sd in ((donor, donor_sd), ((donor, group), sample_sd), (("batch", batch), batch_sd)):
            eta = eta + shift.setdefault(key, rng.normal(0, sd, genes))
        n = int(cells * rng.uniform(0.5, 1.5)) + 1
        blocks.append(rng.poisson(np.exp(eta) * rng.gamma(4, 1 / 4, (n, genes)) * rng.lognormal(0, 0.2, (n, 1))))
        rows += [(donor, group, batch, "AB"[i % 2]) for i in range(n)]
    obs = pd.DataFrame(rows, columns=["donor", "group", "batch", "type"], dtype=object).rename(index="cell{}".format)
    var = pd.DataFrame(index=[f"g{i}" for i in range(genes)])
    return anndata.AnnData(sparse.csr_matrix(np.vstack(blocks)), obs, var)


def populations(kinds=3, cells=60, batch_sd=0.0, seed=0):
    """Each kind has 20 genes of its own. Five donors and two batches cross the kinds."""
    rng, n, genes = np.random.default_rng(seed), kinds * cells, 20 * kinds + 60
    obs = pd.DataFrame({"kind": np.arange(n) // cells, "donor": np.arange(n) % 5, "batch": 1 * (np.arange(n) % 7 < 3)})
    eta = 2.5 * (np.arange(genes) // 20 == obs[["kind"]].to_numpy()) + rng.normal(0, batch_sd, (2, genes))[obs["batch"]]
    counts = rng.poisson(np.exp(eta - 0.5) * rng.lognormal(0, 0.2, (n, 1)))
    var = pd.DataFrame(index=[f"g{i}" for i in range(genes)])
    return anndata.AnnData(sparse.csr_matrix(counts), obs.rename(index=str), var)


def unpaired(n=8, batches=1):
    return [(f"d{d}", ("ctrl", "stim")[d % 2], f"b{d // 2 % batches}") for d in range(n)]


def with_counts(adata, edit):
    """A copy whose dense counts `edit` has changed in place."""
    counts = adata.X.toarray()
    edit(counts)
    return anndata.AnnData(sparse.csr_matrix(counts), adata.obs.copy(), adata.var.copy())


def with_columns(adata, **columns):
    return anndata.AnnData(adata.X, adata.obs.assign(**columns), adata.var.copy())


def de(adata, **settings):
    return donorwise.de(adata, **GROUPS | settings)


def ranked_sets(adata, table, sets, max_size=500):
    """GSEA of a table that `de` made of `adata`."""
    _, columns, comparison = settings_of(table)
    with open_counts(adata) as counts:
        designs = build_designs(counts.obs, screen(counts, columns, QC()).cells, columns, comparison)
        return ranked_enrichment(list(each_tested(table, sets, 3, max_size)), sum_counts(counts, designs), 0)


def notes(table):
    return "\n".join(table.attrs["notes"])


def assert_same(first, second, tolerance=1e-5):
    assert list(first["status"]) == list(second["status"])
    assert (first["status"] == "ok").any()
    for column in ("log2fc", "se", "neg_log10_p"):
        np.testing.assert_allclose(first[column], second[column], rtol=tolerance, atol=tolerance, err_msg=column)


def dataset(name):
    with warnings.catch_warnings(action="ignore"):
        return anndata.read_h5ad(SHARED / "data" / "datasets" / f"{name}.h5ad")


def reference(name):
    return pd.read_csv(SHARED / "reference" / f"{name}.tsv.gz", sep="\t", index_col=0)


def command(*words, cwd, program="donorwise"):
    program = Path(sys.executable).with_name(program)
    return subprocess.run([program, *map(str, words)], cwd=cwd, capture_output=True, text=True, check=False)


def write_config(folder, study, name="my"):
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump({"studies": {name: study}}))
    return folder / "study.yaml"


def succeed(*words, **where):
    result = command(*words, **where)
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def examples(page, language):
    """The code blocks of a page of the docs."""
    path = ROOT / "README.md" if page == "README" else ROOT / "docs" / f"{page}.md"
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
