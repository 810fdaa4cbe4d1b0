import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import bayesmodels as bm
from bayesmodels import classical

sides = st.sampled_from(["two-sided", "greater", "less"])
quick = settings(derandomize=True, max_examples=40, deadline=None)


@quick
@given(st.integers(0, 60), st.integers(1, 60), st.floats(0.05, 0.95), sides)
def test_fixed_trials_agree_with_scipy(successes, failures, null, alternative):
    trials = successes + failures
    expected = stats.binomtest(successes, trials, null, alternative).pvalue
    options = {"null": null, "alternative": alternative}
    assert classical.binomial_p(successes, trials, **options) == pytest.approx(expected, rel=1e-9)
    if alternative != "two-sided":
        certain = classical.random_size_p(successes, trials, {trials: 1}, **options)
        assert certain == pytest.approx(expected, rel=1e-9)


@quick
@given(st.integers(0, 60), st.integers(1, 30), st.floats(0.1, 0.9), sides)
def test_negative_binomial_plans_agree_with_enumeration(successes, failures, null, alternative):
    counts = np.arange(9000)
    mass = stats.nbinom.pmf(counts, failures, 1 - null)
    extreme = {
        "greater": counts >= successes,
        "less": counts <= successes,
        "two-sided": mass <= mass[successes] * (1 + 1e-9),
    }
    expected = pytest.approx(mass[extreme[alternative]].sum(), rel=1e-8, abs=0)
    trials, mirrored = successes + failures, {"greater": "less", "less": "greater"}
    assert expected == classical.binomial_p(
        successes, trials, null=null, alternative=alternative, fixed="failures"
    )
    assert expected == classical.binomial_p(
        failures,
        trials,
        null=1 - null,
        alternative=mirrored.get(alternative, alternative),
        fixed="successes",
    )


def test_a_random_size_counts_both_sides():
    expected = 0.25 * 2 * stats.binom.sf(6, 10, 0.5) + 0.75 * 2 * stats.binom.sf(20, 30, 0.5)
    assert classical.random_size_p(3, 10, {10: 0.25, 30: 0.75}) == pytest.approx(expected)


@pytest.mark.parametrize(("n", "reading"), [(1, 3), (40, 2.5), (300, 9), (300, 0.3)])
def test_without_a_limit_the_sum_is_gamma_far_into_both_tails(n, reading):
    total = stats.gamma(n, scale=2)
    for alternative, tail in (("greater", total.sf), ("less", total.cdf)):
        found = classical.censored_p([reading] * n, 2, alternative=alternative)
        assert found == pytest.approx(tail(n * reading), rel=1e-9, abs=0)


def test_two_censored_readings_agree_with_quadrature():
    # To total 2.4 under a limit of 1.5, the first must exceed 0.9 and the second make up the rest.
    uncensored = integrate.quad(lambda x: math.exp(-x - (2.4 - x)), 0.9, 1.5)[0]
    expected = uncensored + math.exp(-1.5 - 0.9)
    assert classical.censored_p([1.5, 0.9], 1, 1.5, alternative="greater") == pytest.approx(
        expected
    )
    assert classical.censored_p([1.5] * 3, 1, 1.5) == pytest.approx(2 * math.exp(-4.5))


def test_many_censored_readings_agree_with_simulation():
    readings = np.minimum(np.random.default_rng(0).exponential(2, (20_000, 150)), 1.5)
    share = np.mean(readings.sum(axis=1) <= 150)
    found = classical.censored_p([1.0] * 150, 2, 1.5, alternative="less")
    assert found == pytest.approx(share, abs=4 * math.sqrt(share * (1 - share) / 20_000))


@pytest.mark.parametrize(("sizes", "alpha"), [([10, 15], 0.05), ([500, 501], 0.2), ([1, 99], 1e-8)])
def test_two_unequal_looks_agree_with_quadrature(sizes, alpha):
    critical, rho = stats.norm.isf(alpha / 2), math.sqrt(sizes[0] / sizes[1])

    def crosses_later(z):
        return 2 * stats.norm.pdf(z) * stats.norm.sf(critical, rho * z, math.sqrt(1 - rho**2))

    later = integrate.quad(crosses_later, -critical, critical, epsabs=0, epsrel=1e-10)[0]
    assert classical.false_positive_rate(sizes, alpha) == pytest.approx(
        alpha + later, rel=1e-7, abs=0
    )


def test_the_rejection_rate_agrees_with_enumeration():
    design = classical.RestrictedDesign(0.95, alpha=0.1, power=0.9)
    paths = list(itertools.product([0, 1], repeat=design.max_pairs))
    stopped = np.array([sum(path) for path in paths if design.first_crossing(path)])
    for rate in (0.5, 0.95):
        chance = (rate**stopped * (1 - rate) ** (design.max_pairs - stopped)).sum()
        assert design.rejection_rate(rate) == pytest.approx(chance)
    assert design.rejection_rate() <= 0.1 < 0.9 <= design.rejection_rate(0.95)


def test_a_crossing_after_the_last_pair_does_not_count():
    assert classical.RestrictedDesign(0.75).first_crossing([0, 1] * 33 + [1] * 60) is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: classical.binomial_p(13, 12), "cannot exceed"),
        (lambda: classical.binomial_p(12, 12, fixed="failures"), "no failures"),
        (lambda: classical.binomial_p(9, 12, alternative="larger"), "alternative"),
        (lambda: classical.random_size_p(9, 12, {20: 1}), "12 trials"),
        (lambda: classical.discrete_p(1, {1: 0.5, 2: 0.4}), "sum to 1"),
        (lambda: classical.discrete_p(3, {1: 0.5, 2: 0.5}), "not among"),
        (lambda: classical.censored_p([1, 4], 1, 3), "limit of 3"),
        (lambda: classical.censored_p([1, math.nan], 1, 3), "Each value"),
        (lambda: classical.censored_p(np.ones(10**5), 1), "exceed the limit"),
        (lambda: classical.false_positive_rate(10**9), "exceed the limit"),
        (lambda: classical.false_positive_rate([10**9, 10**9 + 1]), "exceed the limit"),
        (lambda: classical.false_positive_rate([20, 10]), "must increase"),
        (lambda: classical.false_positive_rate(3, alpha=5), "alpha"),
        (lambda: classical.RestrictedDesign(0.4), "above 0.5"),
        (lambda: classical.RestrictedDesign(0.75).first_crossing([1, -1]), "1 or 0"),
        (lambda: classical.p_postulate([2, 50], 0.001), "large enough"),
        (lambda: classical.p_postulate([50], priors={"BIC": bm.Beta(1, 1)}), "other than"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(bm.InputError, match=message):
        call()
