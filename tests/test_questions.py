"""Slopes, interactions, several groups, and each level against the rest."""

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import donorwise
from donorwise import InputError
from donorwise.methods.registry import METHODS

from helpers import QUICK_METHODS, assert_same, de, notes, simulate, unpaired, with_columns

WITH_TERMS = [name for name in QUICK_METHODS if METHODS[name].takes_terms]
IN_LOG2 = sorted(set(WITH_TERMS) - {"binomial_glmm"})
BY_SEX = {"interaction": {"column": "sex", "test": "F", "reference": "M"}}
BY_TYPE = {"interaction": {"column": "type", "test": "B", "reference": "A"}}


def study(rows, effect, genes=300, planted=10, cells=30, own=(), seed=0):
    """`rows` labels the samples. The first genes get the log2 `effect` of each; each of `own` has a random effect."""
    rng, table = np.random.default_rng(seed), pd.DataFrame(rows)
    eta = rng.normal(0.5, 0.6, genes) + rng.normal(0, 0.1, (len(table), genes))
    eta[:, :planted] += np.log(2) * np.asarray(effect(table), dtype=float)[:, None]
    for columns, slope in [(["donor"], lambda table: 1), *own]:
        code = table.groupby(columns).ngroup().to_numpy()
        eta += rng.normal(0, 0.25, (code.max() + 1, genes))[code] * np.reshape(np.asarray(slope(table)), (-1, 1))
    obs = table.loc[table.index.repeat(cells)].reset_index(drop=True).rename(index=str)
    return anndata.AnnData(rng.poisson(np.exp(eta).repeat(cells, axis=0) * rng.gamma(4, 1 / 4, (len(obs), genes))), obs)


def with_depth(cells):
    """The planted genes are a share of these small libraries that real ones never are."""
    return with_columns(cells, depth=20 * cells.X[:, 10:].sum(axis=1))


def assert_finds(table, size, method):
    planted, null = table[:10], table[10:]
    assert planted["pvalue"].median() < 0.03
    assert method not in IN_LOG2 or planted["log2fc"].median() == pytest.approx(size, rel=0.25)
    assert (null["pvalue"] < 0.05).mean() < 0.09  # three standard errors above 0.05


def slope(cells, column, **more):
    return donorwise.de(cells, column, donor="donor", continuous=True, **more)


AGES = [{"donor": d, "age": 20 + 3 * d + d % 3} for d in range(14)]


@pytest.mark.parametrize("name", WITH_TERMS)
def test_a_slope_is_for_each_unit(name):
    cells = study(AGES, lambda table: 0.04 * (table["age"] - 40))
    years, days = (slope(with_columns(cells, x=cells.obs["age"] * scale), "x", method=name) for scale in (1, 365))
    assert_finds(years, 0.04, name)
    assert_same(years, days.assign(log2fc=365 * days["log2fc"], se=365 * days["se"]), 1e-4)


@pytest.mark.parametrize("name", WITH_TERMS)
def test_time_points_give_each_donor_one_slope(name):
    rows = [{"donor": d, "day": day} for d in range(8) for day in range(7)]
    cells = study(
        rows, lambda table: 0.3 * (table["day"] - 3), cells=10, own=[(["donor"], lambda table: (table["day"] - 3) / 3)]
    )
    table = slope(with_depth(cells), "day", method=name, library_size="depth")
    assert_finds(table, 0.3, name)
    assert "80 cells at their donor's middle 'day'" in notes(table)


def crossed(paired, modifier):
    groups = (lambda d: ("ctrl", "stim")) if paired else (lambda d: [("ctrl", "stim")[d % 2]])
    types = "AB" if modifier == "type" else "A"
    return [
        {"donor": d, "group": g, "sex": "FM"[d // 2 % 2], "type": t}
        for d in range(8 if paired else 16)
        for g in groups(d)
        for t in types
    ]


@pytest.mark.parametrize("name", WITH_TERMS)
@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(("column", "level", "asked"), [("sex", "F", BY_SEX), ("type", "B", BY_TYPE)])
def test_an_interaction_is_the_difference_of_the_responses(name, paired, column, level, asked):
    def effect(table):
        stim, other = table["group"] == "stim", table[column] == level
        return -1.5 + 0.5 * stim - 0.5 * other + 2.5 * (stim & other)

    own = [([name, "donor"], lambda table: 0.6) for name in ("group", column)] + [
        ([name], lambda table: 1) for name in ("group", column)
    ]
    assert_finds(
        de(with_depth(study(crossed(paired, column), effect, own=own)), method=name, library_size="depth", **asked),
        2.5,
        name,
    )


@settings(max_examples=5)
@given(st.integers(0, 99), st.booleans())
def test_an_interaction_is_symmetric(seed, paired):
    cells = study(crossed(paired, "sex"), lambda table: table["sex"] == "F", genes=40, seed=seed)
    turned = {
        "condition": "sex",
        "test": "M",
        "reference": "F",
        "interaction": {"column": "group", "test": "ctrl", "reference": "stim"},
    }
    assert_same(de(cells, **BY_SEX), de(cells, **turned), 5e-3)


def test_an_empty_combination_is_named():
    cells = study(crossed(False, "sex"), lambda table: 0 * table["donor"], genes=30)
    with pytest.raises(InputError, match="'stim and F' has 0 donor"):
        de(cells[(cells.obs["group"] != "stim") | (cells.obs["sex"] != "F")], **BY_SEX)


def test_donors_with_one_side_are_named_in_an_interaction():
    rows = [row for row in crossed(True, "sex") if (row["donor"], row["group"]) != (3, "stim")]
    assert "'3: ctrl and M' is not used" in notes(de(study(rows, lambda table: 0 * table["donor"], genes=30), **BY_SEX))


@pytest.mark.parametrize("name", sorted(set(QUICK_METHODS) - set(WITH_TERMS)))
def test_a_method_of_two_groups_says_that_it_has_no_slope(name):
    with pytest.raises(InputError, match=f"{name} compares two groups alone"):
        slope(study(AGES, lambda table: 0 * table["age"], genes=30), "age", method=name)


def test_a_slope_that_a_covariate_explains_is_refused():
    cells = study(AGES, lambda table: 0 * table["age"], genes=30)
    with pytest.raises(InputError, match="'age' is confounded with 'born'"):
        slope(with_columns(cells, born=2020 - cells.obs["age"]), "age", covariates="born")


@pytest.mark.parametrize("name", ["donorwise", "poisson_glmm", "edger"])
@pytest.mark.parametrize("repeated", [True, False])
def test_any_difference_finds_the_level_that_differs(name, repeated):
    rows = [
        {"donor": d if repeated else f"{d}{level}", "dose": level}
        for d in range(6)
        for level in ("none", "low", "high")
    ]
    cells = study(rows, lambda table: 1.5 * (table["dose"] == "high"))
    table = donorwise.de(cells, "dose", reference="none", donor="donor", any_difference=True, method=name)
    assert_finds(table.assign(log2fc=table["log2fc"].abs()), 1.5, name)
    assert set(table["contrast"][:10]) <= {"high vs none", "low vs high"}
    pairs = [("high", "none"), ("low", "none"), ("low", "high")]
    each = np.sort([donorwise.de(cells, "dose", *pair, "donor", method=name)["pvalue"] for pair in pairs], axis=0)
    np.testing.assert_allclose(table["pvalue"], (each * 3 / np.arange(1, 4)[:, None]).min(axis=0), rtol=1e-3)


def test_each_contrast_runs_wherever_both_of_its_groups_are(method):
    cells = simulate(unpaired(12))
    cells = with_columns(cells, group=cells.obs["group"].mask(cells.obs["donor"].isin(["d1", "d2", "d3"]), "third"))
    cells = cells[(cells.obs["group"] != "third") | (cells.obs["type"] == "A")]
    for asked, expected in (({}, "AB"), ({"test": "third"}, "A"), ({"test": None, "any_difference": True}, "AB")):
        table = de(cells, by="type", method=method, **asked)
        assert set(table.query("status == 'ok'")["cell_type"]) == set(expected)


def test_each_level_against_the_rest_is_the_pooled_comparison(cells, method):
    cells = with_columns(cells, kind=np.resize(list("xyz"), cells.n_obs))
    table = donorwise.de(cells, "kind", donor="donor", against_rest=True, method=method)
    assert list(table["cell_type"].unique()) == list("xyz")
    assert_same(table.query("cell_type == 'y'"), donorwise.de(cells, "kind", "y", ["x", "z"], "donor", method=method))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"continuous": True}, "no use for the levels"),
        ({"continuous": True, "test": None, "reference": None}, "'group' must hold numbers, but has 'ctrl'"),
        ({"any_difference": True, "against_rest": True}, "different questions"),
        ({"interaction": {"column": "type", "test": "A"}}, "`reference` level of 'type'"),
    ],
)
def test_a_question_that_makes_no_sense_is_refused(cells, asked, message):
    with pytest.raises(InputError, match=message):
        de(cells, **asked)


def test_a_confounded_column_is_named_even_if_not_adjusted_for():
    cells = simulate(unpaired())
    table = de(with_columns(cells, site=cells.obs["group"] == "stim", name=cells.obs["donor"] + "!"))
    assert "'group' is confounded with 'site':" in notes(table)
    assert table.attrs["design"][0]["donors"] == "stim: 4, ctrl: 4"


DAYS = [{"donor": d, "day": day} for d in range(12) for day in range(6)]


@pytest.mark.parametrize("name", ["donorwise", "edger", "poisson_glmm"])
@pytest.mark.parametrize("role", ["batch", "covariates"])
def test_a_term_that_follows_time_does_not_take_its_slope(name, role):
    noise = np.random.default_rng(0).integers(-1, 2, len(DAYS))
    cells = study(
        [row | {"near": row["day"] + shift} for row, shift in zip(DAYS, noise, strict=True)],
        lambda table: 0.5 * (table["day"] - 3),
        cells=15,
    )
    assert_finds(slope(with_depth(cells), "day", method=name, library_size="depth", **{role: "near"}), 0.5, name)


@pytest.mark.parametrize("stagger", [0, 1])
def test_a_batch_for_each_time_point_is_confounded(stagger):
    cells = study(
        [row | {"run": row["day"] + stagger * row["donor"] % 2} for row in DAYS],
        lambda table: table["day"] * 0,
        20,
        cells=3,
    )
    with pytest.raises(InputError, match="'day' is confounded with 'run'"):
        slope(cells, "day", batch="run")


def test_a_cell_type_that_lacks_the_last_time_point_has_a_slope_of_its_own():
    rows = [
        {"donor": d, "day": day, "type": t}
        for d in range(6)
        for t in "AB"
        for day in (0, 1, 7, 28)
        if (t, day) != ("B", 28)
    ]
    assert set(slope(study(rows, lambda table: table["day"] * 0, genes=30), "day", by="type")["status"]) == {"ok"}


@pytest.mark.parametrize("groups", [["ctrl"], ["ctrl", "stim"]])
def test_one_donor_in_both_levels_of_a_modifier_costs_no_power(groups):
    rows = crossed(True, "sex")
    more = [rows[0] | {"sex": "M", "group": group} for group in groups]
    plain, spanning = (
        de(study(each, lambda table: table["donor"] * 0), **BY_SEX)["se"].median() for each in (rows, rows + more)
    )
    assert spanning < 1.1 * plain
