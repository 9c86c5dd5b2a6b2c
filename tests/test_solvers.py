"""The shared numerics against their textbook definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats
from statsmodels.stats.multitest import fdrcorrection

from donorwise.design.algebra import codes, indicators
from donorwise.solvers.lmm import LinearMixedModel
from donorwise.solvers.tails import log_p_normal, log_p_t
from donorwise.table.adjust import benjamini_hochberg

seeds = st.integers(0, 2**32 - 1)


def random_problem(seed, n=60):
    rng = np.random.default_rng(seed)
    donor, group, batch = codes(rng.integers(7, size=n)), rng.integers(2, size=n), codes(rng.integers(4, size=n))
    terms = [codes(donor, group), donor, batch]
    fixed = np.column_stack([np.ones(n), rng.normal(size=n), group])
    weights = rng.gamma(2, size=n)
    y = rng.normal(size=n) / np.sqrt(weights) + sum(rng.normal(0, rng.choice([0, 1]), n)[term] for term in terms)
    return LinearMixedModel.of(fixed, terms[:2], terms[2:], n), fixed, [indicators(t) for t in terms], y, weights


def dense_fit(fixed, terms, y, weights, ratios, reml):
    covariance = np.diag(1 / weights) + sum(r * z @ z.T for r, z in zip(ratios, terms, strict=True))
    precision = np.linalg.inv(covariance)
    information = fixed.T @ precision @ fixed
    beta = np.linalg.solve(information, fixed.T @ precision @ y)
    residual = y - fixed @ beta
    rss, df = residual @ precision @ residual, len(y) - fixed.shape[1]
    deviance = np.linalg.slogdet(covariance)[1] + (df if reml else len(y)) * np.log(rss)
    deviance += reml * np.linalg.slogdet(information)[1]
    return deviance, beta, rss / df * np.linalg.inv(information)[-1, -1], y - precision @ residual / weights


@given(seeds, st.booleans())
def test_mixed_model_maximises_the_dense_likelihood(seed, reml):
    model, fixed, terms, y, weights = random_problem(seed)
    fit = model.fit(y[None], weights[None], np.zeros(1), reml=reml)
    deviance, beta, variance, fitted = dense_fit(fixed, terms, y, weights, fit.ratios[0], reml)
    np.testing.assert_allclose(fit.coefficients[0], beta, atol=1e-8)
    np.testing.assert_allclose(fit.variance[0], variance)
    np.testing.assert_allclose(fit.fitted[0], fitted, atol=1e-8)
    best = optimize.minimize(
        lambda r: dense_fit(fixed, terms, y, weights, r, reml)[0], np.ones(3), bounds=[(0, 1e3)] * 3
    )
    assert deviance <= best.fun + 1e-5


@given(seeds)
def test_satterthwaite_df_follows_from_the_expected_information(seed):
    model, fixed, terms, y, weights = random_problem(seed)
    fit = model.fit(y[None], weights[None], np.zeros(1), reml=True, satterthwaite=True)
    parts = [*(z @ z.T for z in terms), np.diag(1 / weights)]
    precision = np.linalg.inv(sum(r * part for r, part in zip([*fit.ratios[0], 1], parts, strict=True)))
    unscaled = np.linalg.inv(fixed.T @ precision @ fixed)
    projection = precision - precision @ fixed @ unscaled @ fixed.T @ precision
    information = [[np.trace(projection @ a @ projection @ b) / 2 for a in parts] for b in parts]
    contrast = precision @ fixed @ unscaled[:, -1]
    gradient = np.array([contrast @ part @ contrast for part in parts])
    expected = 2 * unscaled[-1, -1] ** 2 / (gradient @ np.linalg.solve(information, gradient))
    assert fit.df[0] == pytest.approx(max(expected, 1), rel=0.01)


@pytest.mark.parametrize(("t", "df"), [(2, 7), (30, 2871), (60, 2871), (45, 1e6), (1e60, 7), (400, 500)])
def test_log_tail_of_t_survives_underflow(t, df):
    peak = stats.t.logpdf(t, df)
    width = (df + t**2) / (t * (df + 1))
    area = integrate.quad(lambda x: np.exp(stats.t.logpdf(t + width * x, df) - peak), 0, np.inf)[0]
    assert log_p_t(np.array([-t], dtype=float), np.array([df]))[0] == pytest.approx(
        np.log(2 * area * width) + peak, abs=1e-4
    )


def test_log_tail_of_the_normal():
    np.testing.assert_allclose(log_p_normal(np.array([-50.0, 1])), np.log(2) + stats.norm.logsf([50, 1]))


@given(st.lists(st.floats(0, 1) | st.just(np.nan), min_size=1))
def test_adjustment_is_benjamini_hochberg_over_the_tests_made(values):
    p = np.array(values)
    adjusted, tested = benjamini_hochberg(p), ~np.isnan(p)
    assert np.isnan(adjusted[~tested]).all()
    np.testing.assert_allclose(adjusted[tested], fdrcorrection(p[tested])[1], atol=1e-300)
