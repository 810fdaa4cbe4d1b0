import math
import tracemalloc

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesmodels as bm
from bayesmodels.analytic import correlation_log_bf
from tests.routes import assert_routes_agree

RNG = np.random.default_rng(0)
X = RNG.normal(100, 10, 25)
Y = 0.08 * X + RNG.normal(size=25)


def log_bf(test):
    return test.compare().log_bayes_factor("H1", "H0")


@mp.workdps(25)
def by_mpmath(r, n, kappa, lower, upper):
    r, a = mp.mpf(r), 1 / mp.mpf(kappa)

    def slow(x):
        if n < 30:
            return mp.hyp2f1(0.5, 0.5, n - 0.5, x)
        return mp.hyper([0.5, 0.5], [n - 0.5], x, force_series=True)

    def density(z):
        rho = mp.tanh(z)
        return mp.cosh(z) ** (1 - n - 2 * a) * (1 - rho * r) ** (1.5 - n) * slow((1 + rho * r) / 2)

    ends = [mp.atanh(end) if abs(end) < 1 else 20 * end for end in (lower, upper)]
    peak = max(mp.linspace(*ends, 100), key=density) if n < 100 else mp.atanh(r)
    peak = min(max(peak, ends[0]), ends[1])
    fan = [peak + side * mp.mpf(4) ** k / n for side in (-1, 1) for k in range(15)]
    points = sorted({*ends, peak, *(z for z in fan if ends[0] < z < ends[1])})
    total = mp.quad(density, points, method="gauss-legendre", maxdegree=4)
    mass = mp.betainc(a, a, (1 + lower) / 2, (1 + upper) / 2) * 2 ** (2 * a - 1)
    return float(mp.log(total / mass / slow(0.5)))


@pytest.mark.parametrize(
    ("r", "n", "kappa", "lower", "upper"),
    [
        (0.999999, 3, 10, -1, 1),
        (0.999999, 16, 0.01, -1, 1),
        (0.9, 15, 2, 0, 1),
        (0.0007, 10**7, 0.01, -1, 1),
        (-0.999999, 10**7, 1, 0, 1),
        (0.5, 10**5, 10, -1, 0),
        (-0.3, 40, 1, 0.2, 0.6),
    ],
)
def test_extreme_inputs_match_mpmath(r, n, kappa, lower, upper):
    prior = bm.StretchedBeta(kappa).truncate(lower, upper)
    expected = by_mpmath(r, n, kappa, lower, upper)
    assert correlation_log_bf(r, n, prior) == pytest.approx(expected, abs=1e-8)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(-0.999999, 0.999999), st.integers(3, 10**6), st.floats(0.01, 10))
def test_the_series_is_the_mean_of_the_two_sides_by_quadrature(r, n, kappa):
    prior = bm.StretchedBeta(kappa)
    sides = [correlation_log_bf(sign * r, n, prior.truncate(0, 1)) for sign in (1, -1)]
    expected = np.logaddexp(*sides) - math.log(2)
    assert correlation_log_bf(r, n, prior) == pytest.approx(expected, abs=1e-8, rel=1e-13)


def test_arrays_broadcast_and_keep_nan_in_its_cell():
    found = correlation_log_bf([[0.39], [np.nan], [0.95]], [46, 400])
    assert found[0, 0] == pytest.approx(1.7853128648083807)
    assert found[2, 1] == pytest.approx(458.164, abs=1e-3)
    assert np.isnan(found).tolist() == [[False, False], [True, True], [False, False]]


def test_many_tests_need_little_memory_beyond_their_output():
    r = np.linspace(-0.5, 0.5, 500_000)
    tracemalloc.start()
    correlation_log_bf(r, 40)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < r.nbytes + 2e6


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1e9, 1), (0, 1e150), (0, 1e-150)])
def test_raw_data_give_the_result_of_their_r_in_any_units(shift, unit):
    x, y = np.round(X), np.round(4 * Y)
    expected = correlation_log_bf(stats.pearsonr(x, y).statistic, 25)
    assert log_bf(bm.Correlation(x * unit + shift, y / unit)) == pytest.approx(expected, abs=1e-10)


def test_series_are_paired_by_index_and_incomplete_pairs_are_counted():
    x, y = pd.Series(X), pd.Series(Y, copy=True)
    y[3] = np.nan
    test = bm.Correlation(x, y.sample(frac=1, random_state=1))
    table = bm.Correlation.from_data({"age": x, "score": y}, "age", "score")
    expected = log_bf(bm.Correlation(np.delete(X, 3), np.delete(Y, 3)))
    assert [log_bf(test), log_bf(table)] == pytest.approx([expected] * 2)
    assert "1 dropped" in str(test.compare())
    assert "age and score" in str(table.compare())


def test_bic_is_that_of_the_bivariate_normal():
    hypotheses = {"H0": bm.Point(0), "half": bm.Point(0.5), "H1": bm.StretchedBeta(1)}
    test = bm.Correlation(X, Y, hypotheses=hypotheses)
    bics, pairs = test.compare().bics, np.column_stack([X, Y])
    fitted = stats.multivariate_normal(pairs.mean(axis=0), np.cov(pairs.T, ddof=0))
    assert bics["H1"].value == pytest.approx(5 * math.log(25) - 2 * fitted.logpdf(pairs).sum())
    assert bics["half"].value == pytest.approx(bm.HypothesisTest.bic(test, "half").value, abs=1e-5)
    assert (bics["H0"].k, bics["H0"].n) == (4, 25)


def test_bic_approaches_the_unit_information_result():
    test = bm.Correlation.from_statistic(0.8, 20).at_sample_size(10**6)
    assert abs(test.compare().bic_check().loc["H1", "approximation_gap"]) < 1e-4


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_the_classical_test_is_scipys(alternative):
    (found,) = bm.Correlation(X, Y, alternative=alternative).classical().values()
    expected = stats.pearsonr(X, Y, alternative=alternative)
    assert (found.statistic, found.p_value) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    "test",
    [bm.Correlation(X[:10], Y[:10]), bm.Correlation.from_statistic(0.6, 9, alternative="greater")],
    ids=["raw", "statistic"],
)
def test_smc_finds_the_same_evidence_and_posterior(test):
    assert_routes_agree(test)


def test_nuts_fits_the_model():
    result = bm.Correlation(X, Y).compare(random_seed=0)
    options = {"chains": 1, "tune": 300, "draws": 600, "progressbar": False}
    rho = result.posterior("H1", sampler="nuts", **options).posterior["rho"]
    assert abs(rho.mean() - result.posterior("H1").posterior["rho"].mean()) < 0.04


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bm.Correlation(X, 0.1 - 0.3 * X), "fit a line perfectly"),
        (lambda: bm.Correlation(X, np.full(25, 0.1)), "y is constant"),
        (lambda: bm.Correlation([1, 2, np.nan], [2, 1, 3]), "3 complete pairs"),
        (lambda: bm.Correlation(X, Y[1:]), "equally long"),
        (lambda: bm.Correlation(X, Y, prior=bm.Cauchy(0, 1)), "outside the range"),
        (lambda: bm.Correlation.from_statistic(-1, 20), "perfect fit"),
        (lambda: bm.Correlation.from_statistic(0.3, 2), "n must be"),
        (lambda: correlation_log_bf([0.2, 1.2], 20), "not 1.2"),
        (lambda: correlation_log_bf(0.2, 20.5), "whole number"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(bm.InputError, match=message):
        make()
