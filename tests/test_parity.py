"""Agreement with R: on committed simulated data, and on the Kang B cells."""

import anndata
import numpy as np
import pandas as pd
import pytest

import donorwise
from donorwise.solvers.adjust import benjamini_hochberg

from helpers import KANG, ROOT, de, needs_shared, reference

PARITY = ROOT / "tests" / "parity"
POISSON, BINOMIAL = {"method": "poisson_glmm"}, {"method": "binomial_glmm"}


@pytest.fixture(scope="module")
def simulated():
    table = pd.read_csv(PARITY / "cells.tsv.gz", sep="\t", index_col=0)
    counts = table.iloc[:, 2:]
    obs = table.iloc[:, :2].assign(log_size=np.log(counts.sum(axis=1)))
    obs["unpaired"] = obs["donor"].isin(["d0", "d1", "d2"]) == (obs["group"] == "ctrl")
    return anndata.AnnData(counts.to_numpy(), obs, pd.DataFrame(index=counts.columns))


def r_results(model):
    return pd.read_csv(PARITY / "r_results.tsv.gz", sep="\t", index_col="gene").query("model == @model")


def share_matching(ours, estimate, se, df):
    ours = ours.set_index("gene").loc[estimate.index]
    close = (abs(ours["log2fc"] * np.log(2) - estimate) < 1e-3) & (abs(ours["se"] * np.log(2) / se - 1) < 0.01)
    return (close & (ours["df"] == df)).mean()


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("poisson_donor", POISSON | {"random": ["donor"]}),
        ("poisson", POISSON),
        ("binomial", BINOMIAL),
        ("offset", POISSON | {"offset": True}),
        ("covariate", POISSON | {"covariates": ["log_size"]}),
        ("unpaired", POISSON | {"subset": {"unpaired": True}}),
    ],
)
def test_glmmpql_on_simulated_data(simulated, model, settings):
    theirs, ours = r_results(model), de(simulated, **settings)
    assert len(theirs) > 50
    assert share_matching(ours, theirs["log2fc"] * np.log(2), theirs["se"] * np.log(2), theirs["df"]) >= 0.99
    p_ratio = ours.set_index("gene")["pvalue"][theirs.index] / theirs["pvalue"]
    assert abs(p_ratio - 1).median() < 1e-3


def assert_agrees(ours, log2fc, pvalue, effect="log2fc"):
    ours = ours.set_index("gene").loc[log2fc.index]
    assert list(ours["pvalue"].isna()) == list(pvalue.isna())
    tested = pvalue > 0
    for mine, theirs in ((ours[effect], log2fc), (ours["neg_log10_p"], -np.log10(pvalue[tested]))):
        assert np.corrcoef(mine[tested], theirs[tested])[0, 1] > 0.999
        assert np.polyfit(theirs[tested], mine[tested], 1)[0] == pytest.approx(1, abs=0.02)
    mine, theirs = (benjamini_hochberg(p.to_numpy()) < 0.05 for p in (ours["pvalue"], pvalue))
    assert (mine & theirs).sum() / (mine | theirs).sum() > 0.95


PSEUDOBULK = {"deseq2": {"method": "deseq2"}, "edger_ql": {"method": "edger"}}
PSEUDOBULK["edger_lrt"] = {"method": "edger", "variant": "lrt"}


@pytest.mark.parametrize("model", PSEUDOBULK)
def test_pseudobulk_methods_on_simulated_data(simulated, model):
    theirs = r_results(model)
    assert_agrees(de(simulated, **PSEUDOBULK[model]), theirs["log2fc"], theirs["pvalue"])


MAST_MIXED = {"method": "mast_mixed", "input": "log_counts", "random": "sample"}
MM_POISSON, MM_VST = ({"method": method, "random": "sample"} for method in ("mm_poisson", "mm_vst"))


@pytest.mark.parametrize(
    ("model", "settings", "effect"),
    [
        ("dream", {"method": "dream"}, "log2fc"),
        ("voom", {"method": "dream", "subset": {"unpaired": True}}, "log2fc"),
        ("mast", {"method": "mast"}, "positive_log2fc"),
        ("mast_mixed", MAST_MIXED, "log2fc"),
        ("mast_nested", {"method": "mast_mixed", "small_sample": False}, "positive_log2fc"),
        ("mm_poisson", MM_POISSON, "log2fc"),
        ("mm_poisson_nested", {"method": "mm_poisson", "small_sample": False}, "log2fc"),
        ("mm_vst", {"method": "mm_vst", "small_sample": False}, "log2fc"),
        ("wilcoxon", {"method": "wilcoxon"}, "log2fc"),
    ],
)
def test_other_methods_on_simulated_data(simulated, model, settings, effect):
    theirs = r_results(model)
    assert_agrees(de(simulated, **settings), theirs["log2fc"], theirs["pvalue"], effect)


def assert_within_monte_carlo_error(ours, pvalue, wasted=0):
    """Two runs of distinct, whose permutations grow as the p-value falls."""
    ours = ours.set_index("gene").loc[pvalue.index]
    their_draws = np.select([(pvalue > 0.1) & (not wasted), pvalue > 0.01, pvalue > 0.001], [100, 500, 2000], 10_000)
    pvalue, their_draws = pvalue * (their_draws + 1) / (their_draws + 1 - wasted), their_draws - wasted
    gap = np.arcsin(np.sqrt(ours["pvalue"])) - np.arcsin(np.sqrt(pvalue))
    z = 2 * gap / np.sqrt(1 / ours["draws"] + 1 / their_draws)
    assert abs(z).max() < 4.5
    assert np.sqrt((z**2).mean()) < 1.2


def test_distinct_on_simulated_data(simulated):
    assert_within_monte_carlo_error(de(simulated, method="distinct"), r_results("distinct")["pvalue"])


@pytest.fixture(scope="module")
def kang_cells(kang):
    """With the reference's own columns."""
    cells = reference("cells").set_axis(kang.obs_names)
    factors = reference("pseudobulk_factors").loc["paired"].set_index("sample")
    cells["tmm_size"] = cells["sample"].map(factors.eval("lib_size * tmm_factor / n_cells"))
    return anndata.AnnData(kang.X, cells, kang.var)


PANEL = {"library_size": "library_size"}


@needs_shared
@pytest.mark.parametrize(
    ("table", "settings", "log2fc", "pvalue"),
    [
        ("dream_v1.28", {"method": "dream", "library_size": "tmm_size"}, "logFC", "P.Value"),
        ("voom_unpaired", {"method": "dream", "subset": {"in_unpaired": 1}, "min_detection": 0}, "logFC", "P.Value"),
        ("mast_glmer", MAST_MIXED, "logFC", "p_hurdle"),
        ("muscat_poisson_logoffset", MM_POISSON | PANEL, "beta", "p_val"),
        ("muscat_poisson_rawoffset", MM_POISSON | PANEL | {"variant": "paper"}, "beta", "p_val"),
        ("seurat_wilcox", {"method": "wilcoxon"} | PANEL, "avg_log2FC", "p_val"),
    ],
)
def test_other_methods_on_kang(kang_cells, table, settings, log2fc, pvalue):
    theirs = reference(table)
    ours = donorwise.de(kang_cells[:, theirs.index], **KANG, **settings)
    # lme4's numerical Hessian fails on these, and it warns that it has not converged.
    failed = {"muscat_poisson_logoffset": ["MTCH1", "CKS2"], "muscat_poisson_rawoffset": ["RSAD2"]}
    theirs = theirs.drop(failed.get(table, []))
    assert_agrees(ours, theirs[log2fc] / (np.log(2) if log2fc == "beta" else 1), theirs[pvalue])


@needs_shared
def test_methods_that_need_all_genes_on_kang(kang_cells):
    mast, vst = reference("mast_bayesglm"), reference("muscat_vst")
    ours = donorwise.de(kang_cells, **KANG, method="mast")
    assert_agrees(ours, mast["coef_cont"], mast["p_hurdle"], "positive_log2fc")
    assert_agrees(ours, mast["coef_disc"] / np.log(2), mast["p_hurdle"], "detection_log2_odds")
    assert_agrees(donorwise.de(kang_cells, **KANG, **MM_VST), vst["beta"], vst["p_val0"])
    assert donorwise.de(kang_cells, **KANG, method="wilcoxon", enough_cells=10**6)["is_de"].sum() == 518


@needs_shared
@pytest.mark.parametrize(("table", "donor"), [("distinct_paired", "ind"), ("distinct_nocovariate", "sample")])
def test_distinct_on_kang(kang_cells, table, donor):
    theirs = reference(table)["p_val"]
    ours = donorwise.de(kang_cells[:, theirs.index], **KANG | {"donor": donor}, **PANEL, method="distinct")
    # Without covariates, distinct 1.14.5 overwrites its first 100 permutations with zeros, and they never hit.
    assert_within_monte_carlo_error(ours, theirs, wasted=100 * (table == "distinct_nocovariate"))


@needs_shared
@pytest.mark.parametrize("design", ["paired", "unpaired"])
@pytest.mark.parametrize("model", PSEUDOBULK)
def test_pseudobulk_methods_on_kang(kang, model, design):
    theirs = reference(f"{model}_{design}").rename(columns={"log2FoldChange": "logFC", "pvalue": "PValue"})
    cells = kang if design == "paired" else kang[reference("cells")["in_unpaired"].to_numpy() == 1]
    ours = donorwise.de(cells[:, theirs.index], **KANG, **PSEUDOBULK[model], min_detection=0)
    if (model, design) == ("deseq2", "unpaired"):
        # R's search for this gene's dispersion stops on a plateau at 0.137; the maximum is at 0.003.
        theirs = theirs.drop("IFIT3")
    assert_agrees(ours, theirs["logFC"], theirs["PValue"])


@needs_shared
@pytest.mark.parametrize(
    ("table", "settings"),
    [
        ("a_poisson_ind", POISSON | {"random": ["donor"]}),
        ("b_poisson_ind_sample", POISSON),
        ("c_binomial_ind", BINOMIAL | {"random": ["donor"]}),
        ("d_binomial_ind_sample", BINOMIAL),
        ("e_poisson_ind_offset", POISSON | {"random": ["donor"], "offset": True}),
        ("f_poisson_ind_unpaired", POISSON | {"subset": {"in_unpaired": 1}, "min_detection": 0}),
        ("g_poisson_ind_sample_covariate", POISSON | {"covariates": ["log_size"]}),
    ],
)
def test_glmmpql_on_kang(kang, table, settings):
    theirs, cells = reference(f"glmmpql_{table}"), reference("cells")
    obs = cells.assign(log_size=np.log(cells["library_size"])).reset_index(drop=True).rename(index=str)
    panel = anndata.AnnData(kang.X[:, kang.var_names.get_indexer(theirs.index)], obs, pd.DataFrame(index=theirs.index))
    ours = donorwise.de(panel, **KANG, library_size="library_size", **settings)
    ok = theirs[theirs["status"] == "ok"]
    assert share_matching(ours, ok["estimate"], ok["se"], ok["df"]) >= 0.99

    # Where R fails or returns effects near 1e15, we have an ordinary fit.
    rescued = ours[(theirs["status"] != "ok").to_numpy()]
    assert (rescued["log2fc"].abs() < 5).all()
    assert (rescued["pvalue"] > 1e-5).all()


@needs_shared
def test_the_papers_gene_counts(kang):
    conventional = donorwise.de(kang, **KANG, **POISSON, calls={"log2fc": 1})
    glimes = donorwise.de(kang, **KANG, **POISSON, calls={"log2fc": 1, "log2_mean": -2.25, "log2_mean_diff": -1})
    assert (conventional["status"] == "ok").sum() == 2648
    assert conventional["is_de"].sum() == pytest.approx(271, abs=3)
    assert glimes["is_de"].sum() == pytest.approx(87, abs=3)
