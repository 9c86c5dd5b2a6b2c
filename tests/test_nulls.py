"""The calibration check must pass sound methods and catch liberal ones, with or without real effects."""

from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from donorwise.config.analysis import QC, Columns, Comparison
from donorwise.config.study import Nulls
from donorwise.design.build import build_designs
from donorwise.methods.registry import METHODS
from donorwise.normalize.study import fit_normalization
from donorwise.nulls.assess import assess
from donorwise.nulls.relabel import cell_split, donor_splits, false_pairs
from donorwise.nulls.scores import average_precision
from donorwise.nulls.spike import plant
from donorwise.nulls.verdict import TOO_FEW
from donorwise.qc.filters import screen
from donorwise.read.source import open_counts
from donorwise.sums.accumulate import sum_counts

from helpers import GROUPS, KANG, needs_shared, simulate, unpaired, with_columns

PAIRS = [(f"p{d}", group, f"b{d % 2}") for d in range(8) for group in ("ctrl", "stim")]
seeds = st.integers(0, 999)


def prepared(cells, groups=GROUPS, vst=False, **columns):
    columns = Columns(donor=groups["donor"], **columns)
    comparison = Comparison.parse({key: value for key, value in groups.items() if key != "donor"})
    with open_counts(cells) as counts:
        screened = screen(counts, columns, QC()).cells
        design, sums = next(
            sum_counts(counts, build_designs(counts.obs, screened, columns, comparison), keep_cells=True)
        )
        return design, replace(sums, fitted=fit_normalization("vst", counts, screened) if vst else None)


def assessed(data, name="donorwise", seed=0, nulls=None, **options):
    method = METHODS[name]
    return assess(
        data, data, True, method, method.options(**options), nulls or Nulls(permutations=10, spike_ins=3), seed
    )


def with_changed_share(samples, share):
    cells, rng = simulate(samples, genes=1000, effect=0, batch_sd=0, seed=8), np.random.default_rng(9)
    effects = (np.arange(1000) < 1000 * share) * rng.choice([-2, 2], 1000)
    counts = plant(cells.X.T.tocsr(), effects, (cells.obs["group"] == "stim").to_numpy(), rng)
    return anndata.AnnData(counts.T.tocsr(), cells.obs)


@pytest.mark.parametrize("share", [0, 0.3])
@pytest.mark.parametrize("samples", [PAIRS, unpaired(12)], ids=["paired", "unpaired"])
def test_real_effects_do_not_leak_into_the_null(samples, share):
    found = assessed(prepared(with_changed_share(samples, share)))
    verdict = found.verdict.iloc[0]
    assert verdict["verdict"] == "calibrated"
    assert 0.04 < verdict["donors_below_0.05"] < 0.06
    assert found.spike_ins["fdr"][0] < 0.1
    assert found.spike_ins["power"][1:].is_monotonic_increasing


def test_real_effects_do_not_hide_a_liberal_method():
    none, many = (
        assessed(prepared(with_changed_share(PAIRS, share)), "poisson_glmm", random=["donor"]).verdict.iloc[0]
        for share in (0, 0.3)
    )
    assert none["verdict"] == many["verdict"] == "miscalibrated"
    assert none["donors_below_0.05"] > 0.15
    assert many["donors_below_0.05"] > 0.85 * none["donors_below_0.05"]
    assert many["cells_below_0.05"] < 0.06  # which is why shuffling cells is not enough


@pytest.mark.parametrize("samples", [unpaired(4), unpaired(6), PAIRS[:6], PAIRS[:8]])
def test_few_donors_get_no_verdict(samples):
    assert assessed(prepared(simulate(samples))).verdict["verdict"][0] == "too few donors to assess"


def test_every_method_can_be_assessed_with_a_cell_covariate(method):
    cells = simulate(PAIRS, cells=10)
    data = prepared(with_columns(cells, depth=np.ravel(cells.X.sum(axis=1))), vst=True, covariates=["depth"])
    found = assessed(data, method, nulls=Nulls(permutations=2, spike_ins=1))
    assert list(found.draws["null"]) == ["donors"] * 2 + ["false_pairs"] * 2 + ["cells"] * 2
    assert len(found.spike_ins)


def test_the_seed_fixes_the_draws(cells):
    first, again, other = (assessed(prepared(cells), seed=seed).quantiles for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert not first.equals(other)


@given(seeds, st.sampled_from([PAIRS, unpaired(16, 2), PAIRS + unpaired(8, 2)]))
def test_splits_are_distinct_keep_pairs_and_are_even_within_groups_and_batches(seed, samples):
    design, _ = prepared(simulate(samples, cells=2), batch="batch")
    splits = donor_splits(design, 12, np.random.default_rng(seed))
    assert len({(split.is_test ^ split.is_test[0]).tobytes() for split in splits}) == 12
    for split in splits:
        assert split.paired_donors == design.paired_donors
        assert (pd.Series(split.is_test).groupby([design.is_test, design.batch]).mean() == 0.5).all()
        np.testing.assert_array_equal(split.covariates[:, -1], design.is_test)


@given(seeds, st.booleans())
def test_false_pairs_join_two_donors_of_one_group_and_batch(seed, in_test):
    design, _ = prepared(simulate(PAIRS, cells=2), batch="batch")
    paired, samples = false_pairs(design, in_test, np.random.default_rng(seed))
    assert set(design.is_test[samples]) == {in_test}
    assert paired.pairing == "paired"
    real = pd.DataFrame({"donor": design.donor[samples], "batch": design.batch[samples]})
    assert real.groupby(paired.donor).nunique().to_numpy().tolist() == [[2, 1]] * 4
    np.testing.assert_array_equal(paired.library, design.library[samples])


@given(seeds)
def test_a_cell_split_halves_each_sample(seed):
    design, _ = prepared(simulate(unpaired(6)))
    split = cell_split(design, np.random.default_rng(seed))
    assert np.abs(split.cells[split.is_test] - split.cells[~split.is_test]).max() <= 1


@given(seeds)
def test_thinning_plants_the_stated_effect_and_touches_nothing_else(seed):
    rng = np.random.default_rng(seed)
    counts = simulate(genes=3).X.T.tocsr()
    counts.data[:] = 1000
    is_test = rng.random(counts.shape[1]) < 0.5
    before, after = counts.toarray(), plant(counts, np.array([1, -0.5, 0]), is_test, rng).toarray()
    kept = [after[:, side].sum(axis=1) / before[:, side].sum(axis=1) for side in (is_test, ~is_test)]
    np.testing.assert_allclose(np.log2(kept[0] / kept[1]), [1, -0.5, 0], atol=0.02)
    np.testing.assert_array_equal(after[2], before[2])


@given(st.lists(st.tuples(st.sampled_from([0, 0.01, 0.2, 0.5, 1]), st.booleans())))
def test_average_precision_is_scikit_learns_with_ties(genes):
    pvalues, planted = map(np.array, zip(*genes, (0.3, True), strict=True))
    assert average_precision(pvalues, planted) == pytest.approx(average_precision_score(planted, -pvalues))


@needs_shared
def test_on_kang_the_default_passes_and_glimes_without_the_sample_term_fails(kang):
    data = prepared(kang, KANG)
    assert assessed(data, nulls=Nulls()).verdict["verdict"][0] == "calibrated"
    assert assessed(data, "poisson_glmm", nulls=Nulls()).verdict["verdict"][0] == "calibrated"
    assert assessed(data, "poisson_glmm", nulls=Nulls(), random=["donor"]).verdict["verdict"][0] == "miscalibrated"


def test_a_method_that_fails_on_every_split_gets_no_pass(monkeypatch):
    whole, fit = prepared(simulate(PAIRS)), METHODS["edger"].fit
    monkeypatch.setattr("donorwise.methods.edger.fit", lambda *given: replace(fit(*given), log_p=np.full(40, np.nan)))
    found = assess(whole, whole, np.ones(40, bool), METHODS["edger"], METHODS["edger"].options(), Nulls(), 0)
    assert found.verdict["verdict"].item() == TOO_FEW
