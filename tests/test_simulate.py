"""The simulator, against Splatter's and against its own model."""

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from donorwise import InputError
from donorwise.config.simulation import Simulation
from donorwise.simulate.counts import draw_counts
from donorwise.simulate.estimate import estimate_splat
from donorwise.simulate.study import simulate_study, write_study

from helpers import needs_shared, reference

PLAIN = {"donors": 2, "paired": False, "cell_types": 1, "cell_shape": 0, "donor_sd": 0, "sample_sd": 0, "planted": 0}
SPLATTER_NAMES = {
    "mean_shape": "mean.shape",
    "mean_rate": "mean.rate",
    "library_location": "lib.loc",
    "library_scale": "lib.scale",
    "outlier_share": "out.prob",
    "outlier_location": "out.facLoc",
    "outlier_scale": "out.facScale",
    "bcv": "bcv.common",
    "bcv_df": "bcv.df",
}


@pytest.mark.parametrize("mean", [0.02, 0.7, 5, 40])
def test_counts_are_negative_binomial(mean):
    counts = draw_counts(np.ones(1), np.full(200_000, float(mean)), 0.2, np.full(1, 1.1), np.random.default_rng(0))
    size = ((0.2 + mean**-0.5) * 1.1) ** -2
    values = np.arange(150)
    seen = np.searchsorted(np.sort(counts.toarray().ravel()), values, "right") / 200_000
    assert np.abs(seen - stats.nbinom.cdf(values, size, size / (size + mean))).max() < 0.004


def summaries(counts):
    values = {
        "gene_mean": counts.mean(axis=0),
        "gene_variance": counts.var(axis=0, ddof=1),
        "library_size": counts.sum(axis=1),
        "gene_zero_share": (counts == 0).mean(axis=0),
        "cell_zero_share": (counts == 0).mean(axis=1),
    }
    return pd.DataFrame(
        {name: np.quantile(v, [0.25, 0.5, 0.75, 0.95]) for name, v in values.items()}, ["q25", "q50", "q75", "q95"]
    ).T


@needs_shared
@pytest.mark.parametrize(("name", "seeds"), [("default", 10), ("estimated_ctrl", 3)])
def test_distributions_match_splatters(name, seeds):
    given = reference("splatter_parameters")[name]
    sizes = {"genes": int(given["nGenes"]), "cells": int(given["nCells"]) // 2}
    study = Simulation.parse(
        PLAIN | sizes | {"splat": {ours: given[theirs] for ours, theirs in SPLATTER_NAMES.items()}}
    )
    ours = pd.concat(summaries(simulate_study(study, seed).X.toarray()) for seed in range(seeds)).groupby(level=0)
    theirs = reference("splatter_summaries").loc[name].groupby("statistic")[["q25", "q50", "q75", "q95"]]
    # Three standard deviations over seeds, and one step of a statistic that is discrete.
    gap, spread = (ours.mean() - theirs.mean()).dropna().abs(), np.sqrt((ours.var() + theirs.var()).dropna() / 2)
    assert gap.shape == (5, 4)
    assert (gap <= 3 * spread + 1 / given["nCells"]).all(axis=None)


@needs_shared
def test_estimates_match_splatters(kang, tmp_path):
    kang[kang.obs["stim"] == "ctrl"].write_h5ad(tmp_path / "ctrl.h5ad")
    ours, theirs = estimate_splat(tmp_path / "ctrl.h5ad", 0), reference("splatter_parameters")["estimated_ctrl"]
    for name, their_name in SPLATTER_NAMES.items():  # the last two come from a sample of the genes
        assert getattr(ours, name) == pytest.approx(
            theirs[their_name], rel={"bcv": 0.05, "bcv_df": 0.25}.get(name, 0.01)
        )


def test_a_study_can_be_like_another_but_for_what_is_set(tmp_path):
    model = PLAIN | {"genes": 300, "splat": {"library_location": 7.5, "library_scale": 0.5}}
    write_study(Simulation.parse(model), 0, tmp_path / "model.h5ad")
    study = Simulation.parse(PLAIN | {"like": str(tmp_path / "model.h5ad"), "splat": {"library_scale": 0}})
    sizes = np.log(simulate_study(study, 1).X.sum(axis=1))
    assert sizes.mean() == pytest.approx(7.5, abs=0.1)
    assert sizes.std() < 0.1


@settings(max_examples=5)
@given(st.integers(0, 99), st.booleans(), st.integers(1, 2))
def test_a_seed_gives_the_same_study_on_disk_and_on_any_threads(tmp_path_factory, seed, population, libraries):
    study = Simulation.parse({"genes": 60, "cells": 5, "planted": 0, "population": population, "libraries": libraries})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DONORWISE_THREADS", "3")
        write_study(study, seed, path := tmp_path_factory.mktemp("study") / "cells.h5ad")
        patch.setenv("DONORWISE_THREADS", "1")
        stored, again = anndata.read_h5ad(path), simulate_study(study, seed)
    assert (stored.X != again.X).nnz == 0 < again.X.nnz
    assert stored.obs["sample"].nunique() == 16 * libraries


@pytest.mark.parametrize(("effects", "is_shared"), [("shared", True), ("by_donor", False)])
def test_a_batch_shares_a_shift_only_if_asked(effects, is_shared):
    batches = [{"donors": 2}, {"donors": 2, "location": 1}]
    study = simulate_study(Simulation.parse(PLAIN | {"batches": batches, "batch_effects": effects, "genes": 500}), 0)
    logs = np.log(study.to_df().groupby(study.obs["donor"], observed=True).sum() + 1).to_numpy()
    assert (np.corrcoef(logs[2] - logs[0], logs[3] - logs[1])[0, 1] > 0.5) == is_shared


def test_the_true_effects_are_those_in_the_counts():
    given = PLAIN | {"cells": 2000, "genes": 300, "planted": 10, "treated_effect": {"share": 0.1, "location": 1}}
    study = simulate_study(Simulation.parse(given), 0)
    means = study.to_df().groupby(study.obs["condition"], observed=True).mean().loc[:, lambda table: table.min() > 0.3]
    error = np.log2(means.loc["treated"] / means.loc["control"]) - study.var["true_log2fc"][means.columns]
    assert error.std() < 0.1 < study.var["true_log2fc"][means.columns].std() / 3


def test_a_huge_simulation_is_refused():
    with pytest.raises(InputError, match="limited to"):
        Simulation.parse({"donors": 1000, "cells": 100_000, "genes": 100_000})
