"""The shared numerics against their textbook definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats
from statsmodels.stats.multitest import fdrcorrection

from donorwise.solvers.adjust import benjamini_hochberg
from donorwise.solvers.algebra import codes, indicators
from donorwise.solvers.laplace import fit_laplace
from donorwise.solvers.lmm import LinearMixedModel
from donorwise.solvers.lmm_kernel import EXPECTED_DF, ML, REML
from donorwise.solvers.pql import Strata
from donorwise.solvers.quadrature import gauss_points
from donorwise.solvers.tails import log_p_normal, log_p_t
from donorwise.solvers.tmm import _middle

seeds = st.integers(0, 2**32 - 1)


def random_problem(seed, n=60):
    rng = np.random.default_rng(seed)
    donor, group, batch = codes(rng.integers(7, size=n)), rng.integers(2, size=n), codes(rng.integers(4, size=n))
    terms = [codes(donor, group), donor, batch]
    fixed = np.column_stack([np.ones(n), rng.normal(size=n), group])
    weights = rng.gamma(2, size=n)
    y = rng.normal(size=n) / np.sqrt(weights) + sum(rng.normal(0, rng.choice([0, 1]), n)[term] for term in terms)
    return LinearMixedModel(fixed, terms[:2], terms[2:], n), fixed, [indicators(t) for t in terms], y, weights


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
    fit = model.fit(y[None], weights[None], criterion=REML if reml else ML)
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
    fit = model.fit(y[None], weights[None], criterion=REML, df_rule=EXPECTED_DF)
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


@given(seeds, st.booleans())
def test_laplace_fit_maximises_the_dense_approximation(seed, binomial):
    model, fixed, terms, _, _ = random_problem(seed)
    rng, z, size = np.random.default_rng(seed), np.hstack(terms), np.full(len(fixed), 6.0)
    eta = z @ rng.normal(0, 0.6, z.shape[1]) - 0.5
    y = rng.binomial(6, special.expit(eta)) if binomial else rng.poisson(size * np.exp(eta))
    strata = Strata(binomial, 1.0 * y[None], 1.0 * y[None], size, size, 0 * size, 0 * size)

    def deviance(beta, sds):
        scaled, u = z * np.repeat(sds, [term.shape[1] for term in terms]), np.zeros(z.shape[1])
        for _ in range(12):
            eta = fixed @ beta + scaled @ u
            response, weights, _ = strata.working(eta[None])
            information = scaled.T * weights @ scaled + np.eye(len(u))
            u = np.linalg.solve(information, scaled.T * weights @ (response[0] - fixed @ beta))
        return strata.deviance(eta[None])[0] + u @ u + np.linalg.slogdet(information)[1]

    fit = fit_laplace(model, strata)
    best = optimize.minimize(lambda x: deviance(x[:3], x[3:]), np.append(fit.coefficients[0], [0.5] * 3), tol=1e-4)
    assert fit.marginal_deviance[0] == pytest.approx(best.fun, abs=2e-3)
    np.testing.assert_allclose(fit.coefficients[0], best.x[:3], atol=2e-3)


@given(seeds)
def test_gauss_points_sum_polynomials_exactly(seed):
    rng = np.random.default_rng(seed)
    x, strata, y = rng.gamma(2, size=200).round(1), rng.geometric(0.4, 200), rng.poisson(1, 200)
    points = gauss_points(x, strata, 4)
    nodes = points.of(x[:, None])[:, 0]
    for stratum in np.unique(strata):
        cells, own = strata == stratum, strata[points.member] == stratum
        assert own.sum() <= 4
        assert points.cells[own] @ nodes[own] ** 7 == pytest.approx((x[cells] ** 7).sum())
        assert (y @ points.shares)[own] @ nodes[own] ** 3 == pytest.approx(y[cells] @ x[cells] ** 3, abs=1e-6)


@given(st.lists(st.integers(0, 4), max_size=30), st.sampled_from([0.05, 0.3]))
def test_tmm_trims_by_ranks_averaged_over_ties(values, trim):
    rank, cut = stats.rankdata(values), int(len(values) * trim)
    np.testing.assert_array_equal(_middle(np.array(values), trim), (cut + 1 <= rank) & (rank <= len(values) - cut))
