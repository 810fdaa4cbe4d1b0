import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesmodels as bm
from tests.routes import assert_routes_agree

COUNTS = {"red": 14, "green": 3, "blue": 7}


def log_bf(test):
    return test.compare().log_bayes_factor("H1", "H0")


@given(
    st.lists(
        st.tuples(st.integers(0, 5000), st.floats(0.01, 10), st.floats(0.01, 100)),
        min_size=2,
        max_size=8,
    ).filter(lambda cells: cells[0][0])
)
def test_evidence_against_scipy(cells):
    counts, null, alpha = map(np.array, zip(*cells, strict=True))
    evidences = bm.MultinomialTest(counts, null=null, concentration=alpha).compare().evidences
    free = stats.dirichlet_multinomial.logpmf(counts, alpha, counts.sum())
    fixed = float(stats.multinomial.logpmf(counts, counts.sum(), null / null.sum()))
    assert (evidences["H0"].log, evidences["H1"].log) == pytest.approx((fixed, free), abs=1e-7)


def test_two_categories_are_the_binomial_test():
    ours = bm.MultinomialTest([9, 3], null=[1, 3]).compare().summary()
    binomial = bm.BinomialTest(9, 12, null=0.25).compare().summary()
    columns = ["log_evidence", "bic", "k", "n"]
    pd.testing.assert_frame_equal(ours[columns], binomial[columns])


def test_smc_finds_the_same_evidence_and_posterior():
    assert_routes_agree(bm.MultinomialTest(COUNTS, null=[2, 1, 1], concentration=[1, 2, 3]))


def test_weights_are_matched_by_label():
    expected = log_bf(bm.MultinomialTest([14, 3, 7], null=[3, 1, 2]))
    weights = {"blue": 2, "red": 3, "green": 1}
    rows = pd.DataFrame({"colour": np.repeat(list(COUNTS), list(COUNTS.values()))})
    cells = pd.DataFrame({"colour": list(COUNTS), "n": COUNTS.values()})
    for test in (
        bm.MultinomialTest(COUNTS, null=weights),
        bm.MultinomialTest(rows.colour.value_counts(), null=pd.Series(weights)),
        bm.MultinomialTest.from_data(rows, "colour", null=weights),
        bm.MultinomialTest.from_data(cells, "colour", "n", levels=list(COUNTS), null=[3, 1, 2]),
    ):
        assert log_bf(test) == pytest.approx(expected)


def test_a_category_that_never_occurred_counts():
    rows = {"face": [1, 1, 2, 1, 2, 1]}
    test = bm.MultinomialTest.from_data(rows, "face", levels=[1, 2, 3])
    assert log_bf(test) == pytest.approx(log_bf(bm.MultinomialTest([4, 2, 0])))


def test_a_category_of_no_probability():
    assert log_bf(bm.MultinomialTest([3, 2, 1], null=[1, 1, 0])) == math.inf
    assert log_bf(bm.MultinomialTest([3, 2, 0], null=[1, 1, 0])) == pytest.approx(
        math.log(32 / 210)
    )


def test_studies_and_reports():
    outcomes = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [14, 3, 7]))
    test = bm.MultinomialTest.from_data({"y": outcomes}, "y")
    wider = bm.MultinomialTest([14, 3, 7], concentration=0.25)
    assert bm.robustness(test, scales=[4]).log_bf.sel(scale=4) == pytest.approx(log_bf(wider))
    early = bm.MultinomialTest(np.bincount(outcomes[:10], minlength=3))
    assert bm.sequential(test).log_bf.sel(n=10) == pytest.approx(log_bf(early))
    assert bm.bic_sweep(test, [48]).log_bf.item() == log_bf(bm.MultinomialTest([28, 6, 14]))
    (classical,) = test.classical().values()
    assert (classical.statistic, classical.p_value) == pytest.approx(stats.chisquare([14, 3, 7]))
    assert "theta[0]" in test.compare().to_html()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bm.MultinomialTest([5]), "2 or more"),
        (lambda: bm.MultinomialTest([5, 1.5]), "whole number"),
        (lambda: bm.MultinomialTest(COUNTS | {"Total": 24}), "totals"),
        (lambda: bm.MultinomialTest(COUNTS, null=[1, 1]), "one value for each"),
        (lambda: bm.MultinomialTest(COUNTS, null={"red": 1, "gren": 1}), "Did you mean 'green'"),
        (lambda: bm.MultinomialTest(COUNTS, null=[1, -1, 1]), "0 or more"),
        (lambda: bm.MultinomialTest([1, 2], null={"a": 1, "b": 2}), "labels"),
        (lambda: bm.MultinomialTest(COUNTS, concentration=0), "concentration"),
        (lambda: bm.MultinomialTest.from_data({"y": [1, 1, 2]}, "y", null=[1, 2]), "levels="),
        (lambda: bm.MultinomialTest.from_data({"y": [1, 1, 2, 3]}, "y", levels=[1, 2]), "3"),
        (lambda: bm.MultinomialTest.from_data({"y": [1, 2], "n": [5, 9]}, "y"), "counts="),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(make, cause):
    with pytest.raises(bm.InputError, match=cause):
        make()


def ordered(counts, levels, **options):
    named = dict(zip("abcd", counts, strict=False))
    return bm.MultinomialTest(named, hypotheses={"h": bm.Order("choice", levels)}, **options)


def test_all_the_orders_average_to_the_free_model():
    for counts in ([3, 0, 9], [40_000, 40_300, 39_900]):
        results = [ordered(counts, order).compare() for order in itertools.permutations("abc")]
        factors = [result.bayes_factor("h", "H1") for result in results]
        assert np.mean(factors) == pytest.approx(1, abs=1e-7)


def test_an_order_that_the_data_contradict_is_a_beta_tail():
    result = ordered([900, 100, 50], ["a", "b"], concentration=0.5).compare()
    expected = math.log(2) + stats.beta(900.5, 100.5).logcdf(0.5)
    assert result.log_bayes_factor("h", "H1") == pytest.approx(expected, abs=1e-6)


def test_ties_and_smc_agree_with_draws_from_the_prior():
    shares = np.random.default_rng(0).dirichlet([3, 2, 2], 400_000) / [2, 1, 1]
    theta = shares[shares[:, 0] < shares[:, 1]][:, [0, 1, 0, 2]]
    test = ordered([3, 7, 2, 4], [("a", "c"), "b"], concentration=2)
    expected = stats.multinomial.pmf([3, 7, 2, 4], 16, theta).mean()
    exact, smc = test.compare(), test.compare(method="smc", random_seed=1)
    assert math.exp(exact.evidences["h"].log) == pytest.approx(expected, rel=0.015)
    assert smc.evidences["h"].log == pytest.approx(exact.evidences["h"].log, abs=0.02)
    means = [
        r.posterior("h", random_seed=1).posterior.theta.mean(("chain", "draw"))
        for r in (exact, smc)
    ]
    np.testing.assert_allclose(*means, atol=0.008)
