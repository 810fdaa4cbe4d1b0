"""The BIC check, the sweep of BIC's error, and Appendix B's two bounds on it."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import bayesmodels as bm

TABLE = pd.DataFrame(
    {"df": [1, 1, 1, 36], "ss": [383.1, 376.9, 104.1, 470.1]}, ["A", "B", "A:B", "Error"]
)


def rows(drop=0):
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"id": np.repeat(range(8), 3), "a": ["p", "q", "r"] * 8})
    data["x"] = rng.normal(size=24)
    data["y"] = data.x + (data.a == "q") + 2 * rng.normal(size=8)[data.id] + rng.normal(size=24)
    return data[drop:]


WITH_UNIT_INFORMATION = {
    "binomial": lambda: bm.BinomialTest(9, 12),
    "one-sample t": lambda: bm.TTest([0.3, 1.2, -0.4, 0.9, 1.6, 2.2]),
    "two-sample t": lambda: bm.TTest.from_statistic(-4, 10, 25),
    "correlation": lambda: bm.Correlation.from_statistic(0.8, 20),
    "meta-analysis": lambda: bm.MetaTTest([1, 4], [10, 20], heterogeneity=bm.Point(0)),
    "ANOVA table": lambda: bm.ANOVA.from_table(TABLE),
    "unbalanced ANOVA": lambda: bm.ANOVA("y ~ a", rows(drop=1)),
    "regression": lambda: bm.Regression("y ~ x", rows()),
    "R squared": lambda: bm.Regression.from_statistic(0.4, 30, 3),
}
EVERY_TEST = WITH_UNIT_INFORMATION | {
    "contingency": lambda: bm.ContingencyTest([[10, 5], [4, 12]]),
    "repeated measures": lambda: bm.ANOVA("y ~ a", rows(), subject="id"),
}


def own_n(test):
    return round(test.models.bics()[0].n)


@pytest.mark.parametrize("name", EVERY_TEST)
def test_the_sweep_passes_through_the_tests_own_result(name):
    test = EVERY_TEST[name]()
    n, check = own_n(test), test.compare().bic_check()
    sweep = bm.bic_sweep(test, [4 * n, n, n])
    assert sweep.n.values.tolist() == [n, 4 * n]
    for column in ("log_bf", "bic_log_bf", "prior_gap"):
        np.testing.assert_allclose(sweep[column].sel(n=n), check[column], atol=1e-6)


@pytest.mark.parametrize("name", [name for name in EVERY_TEST if name != "meta-analysis"])
def test_the_same_effect_gains_the_same_likelihood_for_each_observation(name):
    test = EVERY_TEST[name]()
    small, large = test.models.bics(), test.at_sample_size(6 * own_n(test)).models.bics()
    gains = [bics[-1].log_likelihood - bics[0].log_likelihood for bics in (small, large)]
    assert gains[1] == pytest.approx(6 * gains[0])


@pytest.mark.parametrize("name", WITH_UNIT_INFORMATION)
def test_appendix_b(name):
    test = WITH_UNIT_INFORMATION[name]()
    sweep = bm.bic_sweep(test, own_n(test) * 4 ** np.arange(1, 6)).isel(hypothesis=-1)
    # Under a general prior the error neither grows nor vanishes.
    error = sweep.log_ratio.values
    assert abs(error[-1]) > 0.02
    assert error[-1] == pytest.approx(error[-2], abs=0.005)
    # Under the unit-information prior it shrinks at least as fast as 1 / sqrt(n).
    assert np.all(np.diff(abs(sweep.approximation_gap.values) * np.sqrt(sweep.n.values)) < 0)


def test_the_error_under_a_general_prior_tends_to_laplaces_constant():
    sweep = bm.bic_sweep(bm.BinomialTest(3, 4, prior=bm.Beta(6, 3)), [4 * 10**6])
    volume = math.sqrt(2 * math.pi * 0.75 * 0.25) * stats.beta.pdf(0.75, 6, 3)
    assert sweep.log_ratio.item() == pytest.approx(-math.log(volume), abs=1e-5)


def test_the_two_gaps_split_the_error_at_the_unit_information_prior():
    def weighted(log_odds):
        prior = stats.norm.pdf(log_odds, math.log(3), 1 / math.sqrt(0.75 * 0.25))
        return prior * stats.binom.pmf(9, 12, special.expit(log_odds))

    null = stats.binom.pmf(9, 12, 0.5)
    unit = math.log(integrate.fixed_quad(weighted, -8, 12, n=200)[0] / null)
    full, by_bic = -math.log(13 * null), math.log(stats.binom.pmf(9, 12, 0.75) / null / 12**0.5)
    row = bm.BinomialTest(9, 12).compare().bic_check().loc["H1"]
    assert (row.prior_gap, row.approximation_gap) == pytest.approx((unit - full, by_bic - unit))
    assert row.ratio == pytest.approx(math.exp(by_bic - full))


@pytest.mark.parametrize(
    ("t", "n", "label_changes", "direction_changes"),
    [(0.5, 30, False, False), (4, 6, True, False), (1.5, 6, False, True)],
)
def test_the_check_flags_a_changed_verdict(t, n, label_changes, direction_changes):
    row = bm.TTest.from_statistic(t, n).compare().bic_check().loc["H1"]
    assert (row.label_changes, row.direction_changes) == (label_changes, direction_changes)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: bm.BinomialTest(9, 12, alternative="greater"), "one-sided"),
        (lambda: bm.TTest.from_statistic(2, 9, prior=bm.Cauchy(0, 1).outside(-1, 1)), "interval"),
        (
            lambda: bm.ANOVA("y ~ a", rows(), hypotheses={"up": bm.Order("a", ["p", "r", "q"])}),
            "order",
        ),
    ],
)
def test_the_check_says_when_bic_does_not_apply(make, reason):
    check = make().compare().bic_check()
    (note,) = check.note[check.bic_log_bf.isna()]
    assert note.startswith("BIC does not apply")
    assert reason in note


def test_the_plot_draws_the_sweep_and_keeps_names_as_text():
    hypotheses = {"H0": bm.Point(0.5), "near": bm.Point(0.55), r"$\broken$": bm.Beta(1, 1)}
    sweep = bm.bic_sweep(bm.BinomialTest(45, 60, hypotheses=hypotheses).compare())
    figure = bm.plot_bic_sweep(sweep)
    figure.draw_without_rendering()
    assert 60 in sweep.n
    np.testing.assert_array_equal(figure.axes[1].lines[0].get_ydata(), sweep.log_ratio[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bm.bic_sweep(bm.BinomialTest(9, 12, alternative="less")), "does not apply"),
        (lambda: bm.bic_sweep(bm.ANOVA("y ~ a", rows(), bic_n=8)), "Leave out bic_n"),
        (lambda: bm.bic_sweep(bm.bic.from_t(2, 9)), "data and priors"),
        (lambda: bm.bic_sweep(bm.BinomialTest(9, 12), 100), "a list"),
        (lambda: bm.bic_sweep(bm.BinomialTest(9, 12), range(1, 10**5)), "exceed the limit"),
        (lambda: bm.bic_sweep(bm.TTest.from_statistic(2, 9, 9), [2]), "from 3"),
        (
            lambda: bm.plot_bic_sweep(bm.bic_sweep(bm.BinomialTest(9, 12), [8]), "H2"),
            "no hypothesis",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(bm.InputError, match=message):
        call()
