"""Properties that must hold for any data."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesmodels as bm
from bayesmodels import analytic
from tests.designs import between, repeated

seeds = st.integers(0, 10**6)
sizes = st.integers(3, 60)


def log_bf(test):
    return test.compare().log_bayes_factor("H1", "H0")


@settings(max_examples=settings().max_examples // 2)
@given(seeds, st.floats(-1e4, 1e4), st.floats(-50, 50), st.booleans(), st.booleans())
def test_location_scale_row_order_and_level_names(seed, shift, power, within, thinned):
    options = {"seed": seed, "missing": 0.04 * thinned}
    formula, data = repeated(8, **options) if within else between((2, 3), 6, **options)
    changed = data.assign(y=(data.y + shift) * -(10**power), b=data.b.map(dict(enumerate("qzc"))))
    first, second = (
        bm.ANOVA(formula, rows, subject="id" if within else None).compare().summary()
        for rows in (data, changed.sample(frac=1, random_state=seed))
    )
    assert second.log_bf.tolist() == pytest.approx(first.log_bf.tolist(), abs=1e-6)
    assert second.bic_log_bf.tolist() == pytest.approx(first.bic_log_bf.tolist(), abs=1e-5)


@given(seeds, sizes, sizes, st.floats(0, 30))
def test_a_two_group_anova_is_the_t_test(seed, n1, n2, effect):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(effect, 1, n1), rng.normal(0, 1, n2)
    anova = bm.ANOVA("y ~ g", {"g": [0] * n1 + [1] * n2, "y": [*x, *y]}).compare().summary()
    t_test = bm.TTest(x, y).compare().summary()
    assert anova.log_bf.tolist() == pytest.approx(t_test.log_bf.tolist(), abs=1e-7)
    assert anova.bic.tolist() == pytest.approx(t_test.bic.tolist())


@given(st.floats(-0.99, 0.99), st.integers(4, 5000))
def test_one_sided_halves_average_to_the_two_sided_value(r, n):
    for make in (
        lambda side: bm.TTest.from_statistic(30 * r, n, alternative=side),
        lambda side: bm.Correlation.from_statistic(r, n, alternative=side),
        lambda side: bm.BinomialTest(round(n * (1 + r) / 2), n, alternative=side),
        lambda side: bm.MetaTTest([5 * r, 1], [n, 20], alternative=side),
        lambda side: bm.ContingencyTest([[n, 9], [round(n * (1 + r)), 7]], alternative=side),
    ):
        halves = np.logaddexp(log_bf(make("less")), log_bf(make("greater"))) - math.log(2)
        assert halves == pytest.approx(log_bf(make("two-sided")), abs=1e-7)


@given(st.floats(-8, 8), sizes, st.floats(-1, 1))
def test_bayes_factors_are_transitive_and_ignore_the_other_hypotheses(t, n, value):
    priors = {"a": bm.Point(value), "b": bm.Normal(0.2, 0.5), "c": bm.Uniform(-1, 0.5)}

    def alone(first, second):
        pair = {name: priors[name] for name in (first, second)}
        return (
            bm.TTest.from_statistic(t, n, hypotheses=pair).compare().log_bayes_factor(first, second)
        )

    together = bm.TTest.from_statistic(t, n, hypotheses=priors).compare()
    for a, b, c in itertools.permutations(priors):
        assert together.log_bayes_factor(a, c) == pytest.approx(alone(a, b) + alone(b, c), abs=1e-9)


@given(st.integers(4, 10**5), st.floats(0.1, 2))
def test_evidence_rises_smoothly_with_the_statistic(n, scale):
    grid = np.linspace(0, 1, 200)
    one_sided = bm.Cauchy(0, scale).truncate(0, None)
    curves = [
        analytic.ttest_log_bf(60 * grid, n, prior=bm.Cauchy(0, scale)),
        analytic.ttest_log_bf(120 * grid - 60, n, prior=one_sided),
        analytic.regression_log_bf(0.9 * grid, n, 2, scale),
        analytic.correlation_log_bf(0.9 * grid, n),
    ]
    for curve in curves:
        steps = np.diff(curve)
        assert (steps > 0).all()
        # A change of method would show as a step beyond both of its neighbours.
        assert (steps[1:-1] < 1.3 * np.maximum(steps[:-2], steps[2:])).all()


@settings(max_examples=4)
@given(seeds, sizes, st.sampled_from(["two-sided", "greater", "less"]))
def test_smc_agrees_with_the_analytic_route(seed, n, alternative):
    test = bm.TTest(np.random.default_rng(seed).normal(0.5, 1, n), alternative=alternative)
    smc = test.compare(method="smc", random_seed=seed)
    allowed = min(0.03, 4 * smc.log_bayes_factor_error("H1", "H0"))
    assert smc.log_bayes_factor("H1", "H0") == pytest.approx(log_bf(test), abs=allowed)
