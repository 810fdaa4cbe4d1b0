import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import bayesmodels as bm
from tests.designs import load

RNG = np.random.default_rng(3)
X, Y = RNG.normal(0.8, 2.0, 12), RNG.normal(0, 0.7, 18)


def log_bf(test, **options):
    return test.compare(**options).log_bayes_factor("H1", "H0")


def test_sleep_data():
    test = bm.TTest.from_data(load("sleep"), "extra", group="group", subject="ID")
    assert log_bf(test) == pytest.approx(2.848327, abs=1e-6)


@given(st.floats(-40, 40), st.integers(2, 10**6), st.floats(0.01, 10))
def test_centred_normal_prior_has_a_closed_form(t, n, scale):
    inflation = 1 + n * scale**2
    expected = stats.t.logpdf(t, n - 1, scale=inflation**0.5) - stats.t.logpdf(t, n - 1)
    got = bm.analytic.ttest_log_bf(t, n, prior=bm.Normal(0, scale))
    assert got == pytest.approx(expected, abs=1e-8)


@given(st.floats(-300, 300), st.integers(2, 10**7), st.floats(0.005, 20), st.booleans())
def test_the_quick_cauchy_rule_equals_general_quadrature(t, n, scale, one_sided):
    priors = [bm.Cauchy(0, scale), bm.StudentT(1, 0, scale)]
    priors = [prior.truncate(0, None) if one_sided else prior for prior in priors]
    quick, general = (bm.analytic.ttest_log_bf(t, n, prior=prior) for prior in priors)
    assert quick == pytest.approx(general, abs=5e-9)


def test_point_hypotheses_give_the_noncentral_t_density():
    hypotheses = {"none": bm.Point(0), "medium": bm.Point(0.5)}
    result = bm.TTest.from_statistic(2.2, 15, 25, hypotheses=hypotheses).compare()
    expected = stats.nct.logpdf(2.2, 38, 0.5 * math.sqrt(15 * 25 / 40))
    assert result.evidences["medium"].log == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("delta", [0, 0.6, -2])
def test_bic_at_a_fixed_effect_size(delta):
    def deviance(parameters):
        mean, sd = parameters[0], math.exp(parameters[1])
        logs = stats.norm.logpdf(X, mean + 0.3 + sd * delta, sd), stats.norm.logpdf(Y, mean, sd)
        return -2 * sum(map(np.sum, logs))

    test = bm.TTest(X, Y, mu=0.3, hypotheses={"fixed": bm.Point(delta), "free": bm.Normal(0, 1)})
    expected = optimize.minimize(deviance, [0, 0]).fun + 2 * math.log(30)
    assert test.compare().bics["fixed"].value == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("equal_var", [True, False])
@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_classical_test_matches_scipy(equal_var, alternative):
    options = {"equal_var": equal_var, "alternative": alternative}
    (classical,) = bm.TTest(X, Y, **options).classical().values()
    assert classical.p_value == pytest.approx(stats.ttest_ind(X, Y, **options).pvalue)


def test_posterior_draws_match_the_conjugate_case():
    posterior = (
        bm.TTest(X, prior=bm.Normal(0, 1)).compare().posterior("H1", random_seed=0).posterior
    )
    n, squares = len(X), X @ X - X.sum() ** 2 / (len(X) + 1)
    mean = stats.t(n, X.sum() / (n + 1), math.sqrt(squares / n / (n + 1)))
    assert stats.kstest(posterior["difference"].values.ravel(), mean.cdf).pvalue > 0.01
    variance = stats.invgamma(n / 2, scale=squares / 2)
    assert stats.kstest(posterior["sigma"].values.ravel() ** 2, variance.cdf).pvalue > 0.01


def test_unequal_variances_against_a_grid():
    """The grand mean is integrated in closed form; δ, log σ and x's share on a grid."""
    log_sigma, share = np.linspace(-2, 5, 140)[:, None], special.expit(np.arange(-12, 12, 0.2))
    variances = np.exp(2 * log_sigma) * 2 * share, np.exp(2 * log_sigma) * 2 * (1 - share)
    spread = sum(
        -(len(g) - 1) / 2 * np.log(v) - len(g) * g.var() / (2 * v)
        for g, v in zip((X, Y), variances, strict=True)
    )
    error = np.sqrt(variances[0] / len(X) + variances[1] / len(Y))

    def evidence(delta):
        fit = stats.norm.logpdf(X.mean() - Y.mean(), np.exp(log_sigma) * delta, error)
        return special.logsumexp(spread + fit, b=share * (1 - share))

    deltas = np.arange(-6, 6, 0.05)
    weights = 0.05 * stats.cauchy.pdf(deltas, scale=0.5**0.5)
    expected = special.logsumexp([evidence(d) for d in deltas], b=weights) - evidence(0)
    result = bm.TTest(X, Y, equal_var=False).compare(random_seed=0)
    error_bar = 4 * result.log_bayes_factor_error("H1", "H0")
    assert result.log_bayes_factor("H1", "H0") == pytest.approx(expected, abs=error_bar)
    best = sum(stats.norm.logpdf(g, g.mean(), g.std()).sum() for g in (X, Y))
    assert result.bics["H1"].value == pytest.approx(4 * math.log(30) - 2 * best, abs=1e-4)


def test_student_t_likelihood_against_a_grid():
    values = np.append(np.linspace(0.2, 1.8, 9), -12)
    sigma, delta = np.exp(np.linspace(-3, 4, 150))[:, None, None], np.arange(-200, 600) / 100

    def evidence(effects):
        logs = stats.t.logpdf(values, 4, sigma * effects[:, None], sigma * 0.5**0.5)
        return special.logsumexp(logs.sum(axis=2), axis=0)

    weights = stats.cauchy.pdf(delta, scale=0.5**0.5) / 100
    expected = special.logsumexp(evidence(delta), b=weights) - evidence(np.zeros(1))[0]
    result = bm.TTest(values, likelihood="student_t").compare(random_seed=0)
    error_bar = 4 * result.log_bayes_factor_error("H1", "H0")
    assert result.log_bayes_factor("H1", "H0") == pytest.approx(expected, abs=error_bar)
    assert expected > 0 > log_bf(bm.TTest(values))


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, xr.DataArray, np.ma.array])
def test_containers(container):
    assert log_bf(bm.TTest(container(X), container(Y))) == log_bf(bm.TTest(X, Y))


def test_a_test_keeps_its_own_copy_of_the_data():
    values = X.copy()
    test = bm.TTest(values)
    values[:] = 0
    assert test.to_pymc("H1")["y"].tag.observations.data == pytest.approx(X)


def test_several_rows_of_a_subject_are_averaged():
    data = pd.DataFrame({"id": [*range(12)] * 2, "y": [*(X + 1), *(X - 1)]})
    assert log_bf(bm.TTest.from_data(data, "y", subject="id")) == pytest.approx(log_bf(bm.TTest(X)))


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (([1],), {}, "Too few"),
        (([1], [2]), {}, "Too few"),
        (([1, 2], []), {}, "Too few"),
        (([1, "two", 3],), {}, "position 1 has 'two'"),
        (([[1, 2], [3, 4]],), {}, "one sequence"),
        ((X,), {"paired": True}, "both x and y"),
        ((X,), {"equal_var": False}, "two independent groups"),
        ((X, [1, 1, 1]), {"equal_var": False}, "no variation in y"),
        ((X,), {"df": 5}, "student_t"),
        (([0] * 17 + [1, 1, 2],), {"likelihood": "student_t"}, "17 of 20 values are tied"),
    ],
)
def test_bad_input(arguments, options, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.TTest(*arguments, **options)
