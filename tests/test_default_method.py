"""The default method, on simulated data and on the Kang B cells."""

import anndata
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import donorwise
from donorwise.config.simulation import Simulation
from donorwise.simulate.study import simulate_study
from donorwise.solvers.negative_binomial import CountModel
from donorwise.solvers.shrinkage import shrink

from helpers import KANG, de, needs_shared, notes, reference, simulate, unpaired, with_columns

TRUE_LOG2FC = 1 / np.log(2)


def pairs(n):
    return [(f"p{d}", group, "b") for d in range(n) for group in ("ctrl", "stim")]


def scaled(cells, log_factors, seed=0):
    """Thin each count, so that its mean changes by exp(`log_factors`), which is at most 0."""
    counts = np.random.default_rng(seed).binomial(cells.X.toarray(), np.exp(log_factors))
    return anndata.AnnData(counts, cells.obs, cells.var)


def fdr(table, n_planted):
    return table["is_de"][n_planted:].sum() / max(table["is_de"].sum(), 1)


@given(st.integers(0, 2**32 - 1), st.booleans())
def test_the_kernel_agrees_with_a_general_optimiser(seed, paired):
    rng, n, variance = np.random.default_rng(seed), 8, 0.2
    strata = np.arange(n) // 2 if paired else np.zeros(n, dtype=int)
    columns = np.column_stack([rng.normal(size=n), np.arange(n) % 2])
    offset, noise, factors = rng.normal(3, 0.5, n), rng.uniform(0.5, 2, n), rng.normal(size=(n, 1))
    y, dispersion = 1.0 + rng.poisson(np.exp(offset + 1.5 * columns[:, 1])), rng.uniform(0.01, 0.3, n)
    ours = CountModel(strata, columns, offset, noise, factors).profile(y[None], dispersion[None], np.array([variance]))

    def fit(n_columns):
        x = np.hstack([np.eye(strata.max() + 1)[strata], np.eye(n), factors, columns[:, :n_columns]])
        penalty = np.r_[np.zeros(strata.max() + 1), 1 / (variance * noise), 1 / variance, [0.01] * n_columns]

        def loss(b):
            mean = np.exp(offset + x @ b)
            return penalty @ b**2 / 2 - stats.nbinom.logpmf(y, 1 / dispersion, 1 / (1 + dispersion * mean)).sum()

        best = optimize.minimize(loss, np.zeros(x.shape[1]))
        mean = np.exp(offset + x @ best.x)
        weight = mean * (1 + dispersion * y) / (1 + dispersion * mean) ** 2
        return best, np.linalg.inv(x.T * weight @ x + np.diag(penalty))[-1, -1]

    (full, effect_variance), (null, _) = fit(2), fit(1)
    assert ours.effect[0, 0] == pytest.approx(full.x[-1], abs=2e-3)
    assert ours.effect_variance[0, 0] == pytest.approx(effect_variance, rel=0.01)
    assert ours.ratio[0, 0] == pytest.approx(2 * (null.fun - full.fun), rel=0.01, abs=0.01)


@pytest.mark.parametrize(
    ("samples", "cells"),
    [
        (unpaired(6), 25),
        (unpaired(16, 2), 25),
        (unpaired(120), 6),
        (pairs(3), 25),
        (pairs(40), 6),
        (pairs(4) + unpaired(6), 25),
    ],
    ids=["3 v 3", "two batches", "60 v 60", "3 pairs", "40 pairs", "partly paired"],
)
def test_calibration_and_coverage(samples, cells):
    null = de(simulate(samples, cells, genes=4000, effect=0, seed=21), batch="batch")["pvalue"].dropna()
    assert 0.035 < (null < 0.05).mean() < 0.06  # three standard errors above 0.05
    assert (null < 0.001).mean() < 0.0025
    table = de(simulate(samples, cells, genes=4000, seed=22), batch="batch")
    assert fdr(table, 400) < 0.08
    assert 0.9 < ((table["ci_low"] < TRUE_LOG2FC) & (table["ci_high"] > TRUE_LOG2FC))[:400].mean() < 0.99


def test_a_third_of_the_genes_moving_one_way_leaves_the_rest_at_zero():
    cells = simulate(unpaired(10), genes=1500, effect=0, donor_sd=0.15, sample_sd=0)
    table = de(scaled(cells, -0.8 * np.outer(cells.obs["group"] == "stim", np.arange(1500) < 500)))
    assert abs(table["log2fc"][500:].mean()) < 0.04
    assert fdr(table, 500) < 0.07
    assert table["is_de"][:500].mean() > 0.9


def test_the_absolute_scale_sees_a_change_that_all_genes_share():
    cells = simulate(genes=300, effect=0)
    halved = scaled(cells, np.log(0.5) * (cells.obs["group"] == "stim").to_numpy()[:, None])
    assert de(halved, scale="absolute")["log2fc"].median() == pytest.approx(-1, abs=0.07)
    assert de(halved)["log2fc"].median() == pytest.approx(0, abs=0.07)
    assert de(with_columns(halved, one=1), library_size="one")["log2fc"].median() == pytest.approx(-1, abs=0.07)


def test_a_hidden_factor_costs_little_power():
    cells, rng = simulate(unpaired(16), genes=2000, effect=0.7, donor_sd=0.15, sample_sd=0), np.random.default_rng(3)
    hidden = np.outer(rng.normal(size=16)[cells.obs["donor"].str[1:].astype(int)], rng.normal(0, 0.35, 2000))
    cells = scaled(cells, hidden - hidden.max(axis=0))
    with_factors, without = de(cells), de(cells, factors=0)
    assert with_factors["is_de"][:200].mean() > without["is_de"][:200].mean() + 0.1
    assert fdr(with_factors, 200) < 0.1


def test_a_wild_donor_counts_for_little():
    cells, rng = simulate(unpaired(10), genes=1500, donor_sd=0.2, sample_sd=0), np.random.default_rng(4)
    wild = de(scaled(cells, -np.outer(cells.obs["donor"] == "d0", np.abs(rng.normal(0, 1.2, 1500)))))
    assert wild["is_de"][:150].mean() > 0.9 * de(cells[cells.obs["donor"] != "d0"])["is_de"][:150].mean()


def test_partly_paired_data_uses_every_donor():
    cells = simulate(pairs(3) + unpaired(10), genes=300)
    table = de(cells)
    assert "paired analysis of the donors 'p0', 'p1', 'p2' with an unpaired one of 'd0'" in notes(table)
    assert (table["stat"] * table["log2fc"] > 0).all()
    assert (table["ci_low"] * table["ci_high"] < 0)[table["pvalue"] > 0.05].all()
    assert table["se"].median() < de(cells[cells.obs["donor"] > "p"])["se"].median()


def test_the_extra_columns():
    cells = simulate(genes=1500, effect=0.5, cells=50, sample_sd=0.1)
    table = de(cells).query("status == 'ok'")
    truth = np.where(table.index < 150, TRUE_LOG2FC / 2, 0)
    assert (table["log2fc_shrunk"] / table["log2fc"]).between(0, 1).all()
    assert ((table["log2fc_shrunk"] - truth) ** 2).mean() < 0.6 * ((table["log2fc"] - truth) ** 2).mean()
    assert (truth[table["lfsr"] < 0.05] > 0).mean() > 0.95
    assert (table["lfsr"] < 0.05).sum() > 20
    assert (table["pvalue_threshold"] >= table["pvalue"] - 1e-12).all()
    at_the_truth = de(cells, threshold=TRUE_LOG2FC / 2)
    assert (at_the_truth["pvalue_threshold"][:150] < 0.05).mean() < 0.08
    assert (de(cells, threshold=0.1)["padj_threshold"][:150] < 0.05).any()


@given(st.lists(st.tuples(st.floats(-30, 30), st.floats(1e-3, 10)), min_size=1))
def test_shrinkage_is_odd_and_never_grows_an_effect(genes):
    effect, se = np.transpose(genes)
    shrunk, lfsr = shrink(effect, se)
    assert (np.abs(shrunk) <= np.abs(effect)).all()
    assert ((lfsr >= 0) & (lfsr <= 1)).all()
    np.testing.assert_array_equal(shrink(-effect, se), (-shrunk, lfsr))


@needs_shared
@pytest.mark.parametrize("design", ["paired", "unpaired"])
def test_what_edger_and_deseq2_agree_on_survives(kang, design):
    cells = kang if design == "paired" else kang[reference("cells")["in_unpaired"].to_numpy() == 1]
    edger, deseq2 = reference(f"edger_ql_{design}"), reference(f"deseq2_{design}")
    agreed = edger[(edger["FDR"] < 0.01) & (deseq2["padj"] < 0.01)]
    ours = donorwise.de(cells[:, edger.index], **KANG, min_detection=0).set_index("gene").loc[agreed.index]
    assert len(agreed) > 150
    assert (ours["is_de"] & (ours["log2fc"] * agreed["logFC"] > 0)).mean() >= 0.95


def test_a_gene_that_some_skewed_donors_lose_is_no_finding():
    settings = {"population": True, "donors": 10, "paired": False, "cell_types": 1, "genes": 1500, "planted": 0}
    cells = simulate_study(Simulation.parse(settings | {"splat": {"library_location": 10}}), 0)
    counts, donor = cells.X.toarray(), cells.obs["donor"].str[5:].astype(int).to_numpy()
    for gene, kept in enumerate([1, 3, 5, 7, 9] * 4):  # one control donor keeps each, and all treated ones
        counts[:, gene] = np.random.default_rng(gene).poisson(20 * (gene + 1) * ((donor % 2 == 0) | (donor == kept)))
    table = donorwise.de(anndata.AnnData(counts, cells.obs), "condition", "treated", "control", "donor")
    assert table["pvalue"][:20].min() > 1e-4
