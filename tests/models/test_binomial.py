import math

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesmodels as bm

counts = st.integers(1, 400).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
shapes = st.floats(0.05, 50)
rates = st.floats(0.01, 0.99)


@given(counts, shapes, shapes, rates)
def test_one_sided_evidence_matches_the_incomplete_beta(data, a, b, null):
    successes, trials = data
    result = bm.BinomialTest(*data, null=null, prior=bm.Beta(a, b), alternative="less").compare()
    with mpmath.workdps(40):
        posterior = mpmath.betainc(a + successes, b + trials - successes, 0, null)
        expected = mpmath.binomial(trials, successes) * posterior / mpmath.betainc(a, b, 0, null)
    assert result.evidences["H1"].log == pytest.approx(float(mpmath.log(expected)), abs=1e-8)


@given(counts, rates, st.sampled_from(["two-sided", "greater", "less"]))
def test_p_value_matches_scipy(data, null, alternative):
    (classical,) = bm.BinomialTest(*data, null=null, alternative=alternative).classical().values()
    expected = stats.binomtest(*data, null, alternative=alternative).pvalue
    assert classical.p_value == pytest.approx(expected, rel=1e-8, abs=1e-250)


@given(counts)
def test_every_spelling_of_a_uniform_prior_agrees(data):
    priors = [bm.Beta(1, 1), bm.Uniform(0, 1), bm.LogOdds(bm.Logistic(0, 1))]
    result = bm.BinomialTest(*data, hypotheses={str(prior): prior for prior in priors}).compare()
    table = result.summary()
    assert table.log_evidence.tolist() == pytest.approx([-math.log(data[1] + 1)] * 3, abs=1e-8)
    assert table.k.tolist() == [1, 1, 1]


def test_three_hypotheses_with_prior_probabilities():
    hypotheses = {"a": bm.Point(0.5), "b": bm.Point(0.75), "c": bm.Beta(2, 2).truncate(0.5, 1)}
    test = bm.BinomialTest(20, 30, hypotheses=hypotheses)
    table = test.compare(prior_probs={"c": 1, "a": 2, "b": 1}).summary()
    some = 2 * stats.betabinom.pmf(20, 30, 2, 2) * stats.beta.sf(0.5, 22, 12)
    joint = [2 * stats.binom.pmf(20, 30, 0.5), stats.binom.pmf(20, 30, 0.75), some]
    assert table.posterior_prob.tolist() == pytest.approx([p / sum(joint) for p in joint])
    assert table.bic.isna().tolist() == [False, False, True]


def test_bic_counts_trials():
    result = bm.BinomialTest(220, 400).compare()
    assert result.bic_bayes_factor("H0", "H1") == pytest.approx(2.6977, abs=1e-4)
    assert result.summary().n.tolist() == [400, 400]


def test_outcomes_drop_missing_trials():
    test = bm.BinomialTest.from_outcomes([1, 0, None, True, 1])
    assert (test.successes, test.trials, test.describe().rows.dropped) == (3, 4, {"missing": 1})


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((13, 12), {}, "cannot exceed"),
        ((-1, 12), {}, "successes"),
        ((1.5, 12), {}, "whole number"),
        ((0, 0), {}, "trials"),
        ((1, 2), {"null": 1.5}, "null"),
        ((1, 2), {"alternative": "bigger"}, "alternative"),
        ((1, 2), {"null": 1, "alternative": "greater"}, "no mass"),
        ((1, 2), {"hypotheses": {"a": bm.Point(0.5)}}, "two or more"),
        ((1, 2), {"hypotheses": {"a": bm.Point(0), "b": bm.Point(1)}}, "impossible"),
        ((1, 2), {"hypotheses": {}, "alternative": "less"}, "not both"),
    ],
)
def test_bad_input(arguments, options, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.BinomialTest(*arguments, **options).compare()


@pytest.mark.parametrize("weights", [{"H0": 1}, [1, 2, 3], [0, 0], [-1, 2], {"H0": 1, "H2": 1}])
def test_bad_prior_probabilities(weights):
    with pytest.raises(bm.InputError, match=r"prior_probs|probability|no hypothesis"):
        bm.BinomialTest(1, 2).compare(prior_probs=weights)
