"""Every follow-up equals the test that a user would build by hand for it."""

import itertools
import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols

import bayesmodels as bm
from tests.designs import between, load, predictors, repeated


def with_age(data):
    return data.assign(age=np.cos(data.get("id", data.index)))


SUBJECT = {"subject": "id"}
DESIGNS = {
    "one-way": (*between((3,), 6, missing=0.1), {}),
    "two-way": (*between((3, 2), 5), {"scales": {"fixed": 0.8, "a": 0.3}}),
    "kept": (*between((2, 2, 2), 3), {"keep": ["c"], "model_prior": "beta-binomial"}),
    "ancova": ("y ~ a * b + age", with_age(between((3, 2), 6)[1]), {"covariates": ["age"]}),
    "within": (*repeated(8, (3, 2)), SUBJECT),
    "trials": (*repeated(8, (3, 2), trials=3), {**SUBJECT, "scales": {"random": 0.6}}),
    "single trials": (*repeated(6, (2, 2), trials=3), {**SUBJECT, "average": False}),
    "intercepts": (*repeated(6, (3, 2)), {**SUBJECT, "random_slopes": False}),
    "mixed": (*repeated(10, (3,), trials=2, groups=2), SUBJECT),
}


def factors_of(formula, options):
    names = formula.replace("+", "*").split("~")[1].replace(" ", "").split("*")
    return [name for name in names if name not in options.get("covariates", ())]


def log_bf(test):
    return test.compare().log_bayes_factor("H1", "H0")


@pytest.mark.parametrize("name", DESIGNS)
def test_post_hoc(name):
    formula, data, options = DESIGNS[name]
    test, factors = bm.ANOVA(formula, data, **options), factors_of(formula, options)
    groups = [f for f in factors if "id" not in data or f == "group"]
    for factor in factors:
        for (first, second), row in test.post_hoc(factor).iterrows():
            if set(groups) - {factor} or "covariates" in options:
                expected = test.contrast(factor, {first: 1, second: -1}).test
            else:
                roles = {
                    "group": factor,
                    "levels": [first, second],
                    "subject": options.get("subject"),
                }
                expected = bm.TTest.from_data(data, "y", **roles)
            assert row.log_bf == pytest.approx(log_bf(expected), abs=1e-8)
            assert row.difference == pytest.approx(expected.statistics.difference)


def test_post_hoc_adjusts_as_least_squares_does():
    _, data = between((3,), 10)
    data = with_age(data).eval("y = y + 2 * age")
    fit = ols("y ~ C(a) + age", data).fit()
    pair = bm.ANOVA("y ~ a + age", data, covariates="age").pairs("a")[0, 2].statistics
    assert (pair.t, pair.df) == (pytest.approx(-fit.tvalues["C(a)[T.2]"]), fit.df_resid)


@pytest.mark.parametrize("models", ["matched", "all"])
@pytest.mark.parametrize("name", list(DESIGNS)[1:])
def test_simple_effects(name, models):
    formula, data, options = DESIGNS[name]
    test, factors = bm.ANOVA(formula, data, **options), factors_of(formula, options)
    for factor, by in itertools.permutations(factors, 2):
        rest = [other for other in factors if other != by]
        smaller = " + ".join([f"y ~ {' * '.join(rest)}", *options.get("covariates", ())])
        own = dict(options, keep=[k for k in options.get("keep", ()) if k not in (factor, by)])
        own["scales"] = {k: v for k, v in options.get("scales", {}).items() if k != by}
        for level, row in test.simple_effects(factor, by, models=models).iterrows():
            by_hand = bm.ANOVA(smaller, data[data[by] == level], **own).compare()
            expected = by_hand.effects(models).loc[factor, ["log_bf", "bic_log_bf"]]
            assert row[expected.index].to_dict() == pytest.approx(expected.to_dict(), abs=1e-8)


@pytest.mark.parametrize("name", DESIGNS)
def test_robustness_of_each_term_and_kind(name):
    formula, data, options = DESIGNS[name]
    test = bm.ANOVA(formula, data, **options)
    terms = list(test.compare().effects().index)
    random = ["random", "id"] * ("subject" in options and not test.models.scales.is_by_trial)
    for term, vary in [*((term, None) for term in terms), *((terms[0], v) for v in random)]:
        key = vary or ("covariates" if term == "age" else term)
        by_hand = bm.ANOVA(
            formula, data, **options | {"scales": options.get("scales", {}) | {key: 2}}
        )
        study = bm.robustness(test, term=term, vary=vary, scales=[2])
        assert study.log_bf.sel(scale=2) == pytest.approx(by_hand.compare().effects().log_bf[term])


def test_a_study_of_a_large_table_samples_only_its_own_models_and_agrees_within_the_error():
    formula, data = between((2, 2, 2, 2), 4, missing=0.05)
    study = bm.robustness(bm.ANOVA(formula, data), term="a", scales=[2])
    expected = bm.ANOVA(formula, data, scales={"a": 2}).compare().effects().loc["a"]
    error = math.hypot(expected.se, study.se.sel(scale=2))
    assert study.log_bf.sel(scale=2) == pytest.approx(expected.log_bf, abs=4 * error)


def test_a_kept_terms_scale_is_not_the_axis():
    teeth = load("toothgrowth")
    test = bm.ANOVA("len ~ dose + supp", teeth, keep=["dose"], scales={"dose": 2})
    for study in (bm.robustness(test, term="supp"), bm.robustness(test)):
        assert (study.attrs["of"], study.attrs["own_scale"]) == ("supp", 0.5)
        assert math.exp(study.log_bf.sel(scale=0.5)) == pytest.approx(63.89, abs=0.005)


def test_the_axis_is_the_scale_of_the_hypothesis_that_is_followed():
    priors = {"H0": bm.Point(0), "narrow": bm.Cauchy(0, 0.2), "wide": bm.Cauchy(0, 1)}
    study = bm.robustness(bm.TTest.from_statistic(2, 20, hypotheses=priors), "narrow", scales=[3])
    by_hand = bm.TTest.from_statistic(2, 20, prior=bm.Cauchy(0, 3))
    assert study.attrs["own_scale"] == 0.2
    assert study.log_bf.sel(scale=3) == pytest.approx(log_bf(by_hand))


def test_robustness_of_heterogeneity():
    make = partial(bm.MetaTTest, [3, -1, 2], 30)
    study = bm.robustness(make(), term="heterogeneity", scales=[0.6])
    wider = make(heterogeneity=bm.Mixture({bm.Point(0): 1, bm.InverseGamma(1, 0.6): 1}))
    assert study.log_bf.sel(scale=0.6) == pytest.approx(wider.compare().effects().log_bf.iloc[1])


@pytest.mark.parametrize("name", DESIGNS)
def test_sequential_looks(name):
    formula, data, options = DESIGNS[name]
    data = data.sample(frac=1, random_state=1)
    turn = pd.factorize(data.id)[0] if "subject" in options else np.arange(len(data))
    looks = [turn.max() - 1, turn.max()]
    study = bm.sequential(bm.ANOVA(formula, data, **options), term="a", looks=looks)
    for n in looks:
        expected = bm.ANOVA(formula, data[turn < n], **options).compare().effects().loc["a"]
        assert study.log_bf.sel(n=n) == pytest.approx(expected.log_bf)
        assert study.bic_log_bf.sel(n=n) == pytest.approx(expected.bic_log_bf)


def test_regression_follow_ups():
    formula, data = predictors(3, 30)
    make = partial(bm.Regression, formula, keep=["x1"])
    studies = [
        (bm.robustness(make(data), term="x0", scales=[2]).sel(scale=2), make(data, scale=2)),
        (bm.sequential(make(data), term="x0", looks=[20]), make(data[:20])),
    ]
    for study, by_hand in studies:
        assert study.log_bf.item() == pytest.approx(by_hand.compare().effects().log_bf["x0"])


_, FIRST = between((2,), 20, seed=1, effect=1)
_, SECOND = between((2,), 20, seed=2, effect=1)


def groups(data, **options):
    return bm.TTest.from_data(data, "y", group="a", **options)


@pytest.mark.parametrize("equal_var", [None, False])
@pytest.mark.parametrize("levels", [[0, 1], [1, 0]])
def test_an_update_aligns_its_groups_by_name(levels, equal_var):
    first = groups(FIRST, levels=[1, 0], equal_var=equal_var).compare()
    prior = bm.weigh.posterior_as_prior(first)
    by_hand = log_bf(groups(SECOND, levels=[1, 0], prior=prior, equal_var=equal_var))
    updated = bm.weigh.update(first, groups(SECOND, levels=levels, equal_var=equal_var))
    assert updated.log_bayes_factor("H1", "H0") == pytest.approx(by_hand)
    assert by_hand > 3


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (groups(FIRST), groups(SECOND, subject="replicate"), "paired test"),
        (groups(FIRST), bm.TTest(SECOND.y), "one-sample test"),
        (groups(FIRST), bm.TTest.from_statistic(2, 20), "one-sample test"),
        (groups(FIRST), groups(SECOND.assign(a=SECOND.a.map({0: "p", 1: "q"}))), "Name the groups"),
        (groups(FIRST, levels=[0, 1]), groups(SECOND.eval("a = a + 1"), levels=[1, 2]), "Name the"),
        (bm.MetaTTest([2, 1], 20), bm.MetaTTest([1, 3], 20), "share τ"),
    ],
    ids=range(6),
)
def test_an_update_refuses_a_batch_that_measures_something_else(first, second, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.weigh.update(first.compare(), second)
