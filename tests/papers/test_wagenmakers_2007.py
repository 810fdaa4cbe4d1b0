"""Every number of Wagenmakers (2007), to the last digit given."""

import math

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import optimize, special, stats

import bayesmodels as bm
from bayesmodels import bic, classical, weigh
from bayesmodels.studies.classical import postulate
from tests.papers.digits import printed


@pytest.fixture(scope="module")
def nine_of_twelve():
    return bm.BinomialTest(9, 12).compare()


def test_equations_1_and_2(nine_of_twelve):
    assert math.exp(nine_of_twelve.evidences["H0"].log) == printed(".054")
    assert classical.binomial_p(9, 12, alternative="greater") == printed(".0730")
    assert classical.binomial_p(9, 12) == printed(".1460")
    (own,) = nine_of_twelve.test.classical().values()
    assert own.p_value == printed(".1460")


@pytest.mark.parametrize("alternative", ["greater", "two-sided"])
def test_table_1_unobserved_data_move_the_p_value(alternative):
    f = dict(enumerate([0.04, 0.30, 0.31, 0.31, 0.03, 0.01], start=1))
    g = dict(enumerate([0.04, 0.30, 0.30, 0.30, 0.03, 0.03], start=1))
    assert classical.discrete_p(5, f, alternative=alternative) == pytest.approx(0.04)
    assert classical.discrete_p(5, g, alternative=alternative) == pytest.approx(0.06)


def test_example_2_a_limit_that_was_never_reached_moves_only_the_p_value():
    readings, limits = np.array([1.2, 2.9, 0.7, 2.4, 1.8]), [3, 5, math.inf]
    p_values = [classical.censored_p(readings, 1, c, alternative="greater") for c in limits]
    assert p_values[0] < 0.8 * p_values[1] < 0.8 * p_values[2]
    factors = []
    for limit in limits:
        meter = [pm.Censored.dist(pm.Exponential.dist(scale=m), None, limit) for m in (2.0, 1.0)]
        wide, narrow = (pm.logp(model, readings).sum() for model in meter)
        factors.append((wide - narrow).eval(mode="FAST_COMPILE"))
    assert factors == pytest.approx([(readings / 2 - math.log(2)).sum()] * 3)


def test_equation_3():
    expected = stats.expon(scale=2).expect(lambda x: min(x, 3))
    assert classical.censored_mean(2, 3) == pytest.approx(expected, rel=1e-6)


def test_example_3_an_experiment_never_run_moves_the_p_value():
    tossed = classical.random_size_p(9, 12, {12: 0.5, 100: 0.5}, alternative="greater")
    assert tossed == pytest.approx((stats.binom.sf(8, 12, 0.5) + stats.binom.sf(74, 100, 0.5)) / 2)
    assert tossed < 0.05 < classical.binomial_p(9, 12, alternative="greater")


def test_example_4_the_stopping_rule_moves_only_the_p_value(nine_of_twelve):
    p_value = classical.binomial_p(9, 12, alternative="greater", fixed="failures")
    assert p_value == printed(".0327")
    stopped = stats.nbinom.pmf(9, 3, 0.5) / stats.betanbinom.pmf(9, 3, 1, 1)
    assert nine_of_twelve.bayes_factor("H0", "H1") == pytest.approx(stopped)


def test_example_5_the_intention_to_go_on_raises_the_level():
    assert classical.false_positive_rate([20]) == pytest.approx(0.05)
    assert classical.false_positive_rate([20, 40]) == printed(".0831")


def test_example_8_the_smaller_study_is_the_stronger():
    small, large = (
        bm.TTest.from_statistic(classical.t_for_p(0.032, n - 1), n).compare() for n in (11, 98)
    )
    for result in (small, large):
        assert [c.p_value for c in result.test.classical().values()] == pytest.approx([0.032])
    assert small.bayes_factor("H1", "H0") > 2 * large.bayes_factor("H1", "H0")
    assert small.bic_bayes_factor("H1", "H0") > 2 * large.bic_bayes_factor("H1", "H0")


def test_table_2():
    rates = [classical.false_positive_rate(looks) for looks in (1, 2, 3, 4, 5, 10, 20, 50)]
    expected = [".0500", ".0831", ".1073", ".1262", ".1417", ".1934", ".2479", ".3205"]
    assert rates == list(map(printed, expected))


def test_example_7_armitages_design():
    design = classical.RestrictedDesign(0.75, alpha=0.05, power=0.95)
    assert (design.intercept, design.slope) == (printed("6.622"), printed(".26186"))
    assert design.max_pairs == 66
    assert design.first_crossing([0, 0, 0] + [1] * 15) == 18
    assert classical.binomial_p(15, 18) == printed(".0075")
    assert bm.BinomialTest(15, 18).compare().bayes_factor("H1", "H0") == printed("16.91")


def test_figure_4(nine_of_twelve):
    posterior = weigh.posterior_as_prior(nine_of_twelve)
    summary = weigh.summarise(posterior)
    assert posterior == bm.Beta(10, 4)
    assert summary.mean == pytest.approx(5 / 7)
    assert summary.interval == (printed(".462"), printed(".909"))


def test_equations_7_and_8(nine_of_twelve):
    assert math.exp(nine_of_twelve.evidences["H1"].log) == pytest.approx(1 / 13)
    assert nine_of_twelve.bayes_factor("H0", "H1") == printed(".69824")
    assert nine_of_twelve.posterior_probs[0] == printed(".4112")
    assert weigh.posterior_prob(nine_of_twelve.bayes_factor("H0", "H1")) == printed(".4112")


@pytest.mark.parametrize(
    ("lowest", "highest", "grade"),
    [(1, 2.99, "weak"), (3, 19.9, "positive"), (20, 149, "strong"), (150, 1e300, "very strong")],
)
def test_table_3(lowest, highest, grade):
    assert {bm.label(value) for value in (lowest, highest, 1 / lowest, 1 / highest)} == {grade}


def test_figure_6_comes_from_one_call_for_each_prior(monkeypatch):
    calls = []

    def counted(successes, *others):
        calls.append(len(successes))
        return bm.analytic.binomial_log_bf(successes, *others)

    monkeypatch.setattr(postulate, "binomial_log_bf", counted)
    n = np.arange(50, 10_001, 50)
    curves = classical.p_postulate(n, priors={"flat": bm.Beta(1, 1), "peaked": bm.Beta(6, 3)})
    assert calls == [200, 200]
    successes = np.round(n / 2 + 0.98 * np.sqrt(n))
    np.testing.assert_array_equal(curves.successes, successes)
    np.testing.assert_allclose(
        curves.log_bf.sel(approach="peaked"),
        stats.betabinom.logpmf(successes, n, 6, 3) - stats.binom.logpmf(successes, n, 0.5),
        atol=1e-8,
    )
    assert curves.successes.sel(n=[400, 10_000]).values.tolist() == [220, 5098]
    for_null = np.exp(-curves.log_bf.sel(approach=["flat", "peaked", "BIC"]))
    assert list(for_null.sel(n=400).values) == list(map(printed, ["2.1673", "1.2692", "2.6977"]))
    assert list(for_null.sel(n=10_000).values) == list(map(printed, ["11.690", "8.4087", "14.647"]))
    last = curves.null_prob.sel(n=10_000, approach=["oracle", "AIC"])
    assert list(last.values) == [printed(".1278"), printed(".2848")]


def test_figure_6_from_one_test():
    result = bm.BinomialTest(5098, 10_000).compare()
    assert result.bic_bayes_factor("H0", "H1") == printed("14.647")
    assert 1 - weigh.posterior_prob(weigh.oracle_bound(result)) == printed(".1278")
    assert weigh.aic_weights(result)["H0"] == printed(".2848")


def test_equations_9_to_12_and_their_product():
    assert bic.from_values([343.46, 341.58]).bic_posterior_probs[0] == printed(".2809")
    assert bic.from_values([0, 12]).bic_posterior_probs[0] == printed(".9975")
    factors = [
        bic.from_values(values).bic_bayes_factor("H0", "H1")
        for values in ([1211.0, 1216.4], [1532.4, 1534.2])
    ]
    assert factors == [printed("14.880"), printed("2.4596")]
    assert weigh.multiply(factors) == printed("36.598")


def test_equation_11_takes_any_number_of_models():
    values = np.array([1211.0, 1216.4, 1209.3, 1230.0])
    assert bic.from_values(values).bic_posterior_probs == pytest.approx(
        special.softmax(-values / 2)
    )


def test_equations_13_and_14():
    result = bic.from_sums_of_squares(470.1 + 104.1, 470.1, 40, 1)
    assert result.bics["H1"].value - result.bics["H0"].value == printed("-4.3124")
    assert result.bic_posterior_probs[0] == printed(".1038")
    assert result.bic_bayes_factor("H1", "H0") == printed("8.638")
    total = 383.1 + 376.9 + 104.1 + 470.1
    by_r_squared = bic.from_r_squared(
        1 - 470.1 / total, 40, 3, null_r_squared=1 - 574.2 / total, null_predictors=2
    )
    assert by_r_squared.bic_bayes_factor("H1", "H0") == printed("8.638")
    (f_test,) = by_r_squared.test.classical().values()
    assert (f_test.statistic, f_test.p_value) == (printed("7.972"), printed(".0077"))


def test_table_4_by_full_bayes():
    table = pd.DataFrame(
        {"df": [1, 1, 1, 36], "ss": [383.1, 376.9, 104.1, 470.1]}, ["A", "B", "A:B", "Error"]
    )
    result = bm.ANOVA.from_table(table).compare()
    assert result.bayes_factor("A * B", "A + B") == printed("5.2401")
    assert result.bic_bayes_factor("A * B", "A + B") == printed("8.638")


def test_bic_counts_subjects_in_multilevel_data():
    result = bic.from_f(5, 2, 38, subjects=20)
    assert result.bics["H1"].n == 20
    assert result.bic_bayes_factor("H1", "H0") == printed("5.35")


def test_bic_is_blind_to_functional_form():
    intensity = np.array([1.0, 2, 4, 8, 16])
    laws = {
        "Stevens": lambda scale, shape, xp: scale * intensity**shape,
        "Fechner": lambda scale, shape, xp: scale * xp.log(intensity + shape),
    }
    # Half-way between the two laws' best fits to each other, so that both fit equally well.
    curves = 0.97 * intensity**0.39, np.log(intensity + 1.5)

    def misfit(law, data):
        fit = optimize.least_squares(lambda p: (law(*p, np) - data) / 0.1, [1, 1], bounds=(0, 9))
        return fit.cost

    def blend(share):
        return share * curves[0] + (1 - share) * curves[1]

    share = optimize.brentq(
        lambda s: np.subtract(*(misfit(f, blend(s)) for f in laws.values())), 0, 1
    )
    models, by_grid = {}, {}
    grid = (np.arange(600) + 0.5) / 200
    for name, law in laws.items():
        with pm.Model() as models[name]:
            mean = law(pm.Uniform("scale", 0, 3), pm.Uniform("shape", 0, 3), pm.math)
            pm.Normal("sensation", mean, 0.1, observed=blend(share))
        means = law(grid[:, None, None], grid[:, None], np)
        by_grid[name] = special.logsumexp(stats.norm.logpdf(blend(share), means, 0.1).sum(axis=-1))
    result = bm.compare(models, random_seed=1)
    pair = "Fechner", "Stevens"
    assert result.bic_log_bayes_factor(*pair) == pytest.approx(0, abs=1e-4)
    assert result.log_bayes_factor(*pair) > 1
    assert result.log_bayes_factor(*pair) == pytest.approx(
        by_grid["Fechner"] - by_grid["Stevens"], abs=4 * result.log_bayes_factor_error(*pair)
    )


def test_todays_posterior_is_tomorrows_prior(nine_of_twelve):
    first = bm.BinomialTest(4, 5).compare()
    second = weigh.update(first, bm.BinomialTest(5, 7))
    assert weigh.posterior_as_prior(second) == bm.Beta(10, 4)
    assert second.posterior_probs == pytest.approx(nine_of_twelve.posterior_probs)


def test_the_best_action_has_the_highest_expected_utility(nine_of_twelve):
    utilities = {"fail": {"H0": 0, "H1": -1}, "pass": {"H0": -2, "H1": 0}}
    decision = weigh.decide(nine_of_twelve, utilities)
    assert decision.action == "fail"
    assert decision.expected_utilities == {"fail": printed("-.5888"), "pass": printed("-.822")}
