import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import bayesmodels as bm
from tests.designs import load, predictors


def test_every_subset_matches_its_own_r_squared():
    formula, data = predictors(4, 40)
    result = bm.Regression(formula + " + x0:x3", data, keep=["x1"], scale=0.5).compare()
    assert len(result.names) == 10
    base = bm.analytic.regression_log_bf(smf.ols("y ~ x1", data).fit().rsquared, 40, 1, 0.5)
    for name in result.names:
        fit = smf.ols(f"y ~ {name}", data).fit()
        expected = bm.analytic.regression_log_bf(fit.rsquared, 40, fit.df_model, 0.5) - base
        assert result.log_bayes_factor(name, "null") == pytest.approx(expected, abs=1e-8)
        assert result.bics[name].value == pytest.approx(fit.bic + math.log(40))


def test_equals_an_ancova_without_factors():
    formula, data = predictors(3, 30)
    ancova = bm.ANOVA(formula, data, covariates=["x0", "x1", "x2"]).compare().summary()
    expected = pytest.approx(ancova.log_evidence.tolist(), abs=1e-7)
    assert bm.Regression(formula, data).compare().summary().log_evidence.tolist() == expected


def test_a_dot_stands_for_the_other_columns():
    result = bm.Regression("y ~ . - x1", predictors(3, 30)[1]).compare()
    assert result.names == ("null", "x0", "x2", "x0 + x2")


def test_each_model_size_is_equally_likely():
    result = bm.Regression(*predictors(3, 30)).compare()
    assert result.prior_probs == pytest.approx(np.array([3, 1, 1, 1, 1, 1, 1, 3]) / 12)


def test_averaged_coefficients_are_shrunken_least_squares():
    formula, data = predictors(2, 30, seed=1)
    data["x0"] *= 100
    result, expected = bm.Regression(formula, data).compare(), np.zeros(2)
    g = np.exp(np.linspace(-8, 25, 2000))
    for name, probability in zip(result.names[1:], result.posterior_probs[1:], strict=True):
        fit = smf.ols(f"y ~ {name}", data).fit()
        weights = (1 + 30 * g) ** ((29 - fit.df_model) / 2) * g**-0.5 * np.exp(-1 / (16 * g))
        weights *= (1 + 30 * g * (1 - fit.rsquared)) ** -14.5
        shrinkage = np.average(30 * g / (1 + 30 * g), weights=weights)
        expected += probability * shrinkage * fit.params.reindex(["x0", "x1"], fill_value=0)
    table = result.coefficients()
    assert np.all(np.abs(table["mean"][1:] - expected) < 4 * table.mcse_mean[1:])
    assert table.inclusion_prob["x0"] == pytest.approx(result.effects("all").posterior_prob["x0"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.assign(x2=d.x0 - 2 * d.x1), r"x2 is confounded \(collinear\) with x0, x1"),
        (lambda d: d.assign(y=d.x0 + d.x1), "perfect fit"),
        (lambda d: d.assign(x1=3), "no variation in 'x1'"),
        (lambda d: d.assign(x1=["low", *d.x1[1:]]), "must hold numbers"),
        (lambda d: d[:4], "no error degrees of freedom"),
    ],
)
def test_bad_input(change, cause):
    formula, data = predictors(3, 30)
    with pytest.raises(bm.InputError, match=cause):
        bm.Regression(formula, change(data))


def curved(rows=300):
    rng = np.random.default_rng(5)
    x, w, g = rng.normal(50, 10, rows), rng.normal(size=rows), rng.choice(["p", "q", "r"], rows)
    y = 0.02 * (x - 45) ** 2 + x * (g == "q") + 0.3 * x * w + rng.normal(0, 0.5, rows)
    return pd.DataFrame({"y": y, "x": x, "w": w, "g": g})


@pytest.mark.parametrize("terms", ["x + x^2", "I(x**2) + x", "poly(x, 2)"])
def test_a_power_is_a_column_that_needs_its_lower_powers(terms):
    data = curved(40)
    result = bm.Regression(f"y ~ {terms}", data).compare()
    by_hand = bm.Regression("y ~ x + square", data.assign(square=data.x**2)).compare()
    assert result.names == ("null", "x", "x + x^2")
    assert result.effects().log_bf["x^2"] == pytest.approx(
        by_hand.log_bayes_factor("x + square", "x")
    )


def test_standardised_coefficients_and_simple_slopes_against_least_squares():
    data, full = curved(), "poly(x, 2) + x * g + x * w"
    result = bm.Regression(f"y ~ {full}", data).compare()
    z = data.assign(**{n: (data[n] - data[n].mean()) / data[n].std() for n in "yxw"})
    fit = smf.ols("y ~ I(x**2) + x * C(g, Sum) + x * w", z).fit().params
    found = result.coefficients(standardised=True, model=full)["mean"]
    names = {"x": "x", "x^2": "I(x ** 2)", "x:w": "x:w", "g[q]": "C(g, Sum)[S.q]"}
    np.testing.assert_allclose(found[list(names)], fit[list(names.values())], atol=2e-4)
    slopes = result.simple_slopes("x", model=full)["mean"] * data.x.std() / data.y.std()
    expected = fit["x"] + fit["x:C(g, Sum)[S.q]"] - fit["x:w"]
    assert slopes["q", "mean − SD"] == pytest.approx(expected, abs=2e-4)
    assert list(result.simple_slopes("x", "g").index.sort_values()) == ["p", "q", "r"]


def test_factors_have_the_priors_and_the_robustness_of_an_anova():
    teeth = load("toothgrowth")
    anova = bm.ANOVA("len ~ supp + dose", teeth, model_prior="beta-binomial")
    for test in (
        bm.Regression("len ~ supp + dose", teeth, factors="dose"),
        bm.Regression("len ~ supp + dose", teeth.astype({"dose": "category"})),
    ):
        curves = (bm.robustness(each, term="supp", scales=[2]).log_bf for each in (test, anova))
        np.testing.assert_allclose(*curves, atol=1e-3)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x^2", r"poly\(x, 2\)"),
        ("y ~ poly(g, 2)", "is a factor"),
        ("y ~ poly(x, 9)", "limit"),
        ("y ~ I(x + w)", "Cannot read"),
    ],
)
def test_powers_that_have_no_meaning_are_refused(formula, message):
    with pytest.raises(bm.InputError, match=message):
        bm.Regression(formula, curved(40))
