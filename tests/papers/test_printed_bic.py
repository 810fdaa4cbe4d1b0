import math
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import bayesmodels as bm
from bayesmodels import bic


def log_bf(result):
    return result.bic_log_bayes_factor("H1", "H0")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(4)
    table = pd.DataFrame({"id": np.repeat(range(20), 3), "level": ["a", "b", "c"] * 20})
    table["x"], table["z"], table["group"] = *rng.normal(size=(2, 60)), table.id % 2
    table["y"] = 0.4 * table.x + 2 * rng.normal(size=20)[table.id] + rng.normal(size=60)
    table["y"] += table.level == "b"
    table["hits"] = rng.binomial(10, stats.logistic.cdf(table.x))
    return table.assign(misses=10 - table.hits, time=np.exp(table.y / 4))


def test_models_are_named_by_position_or_by_key():
    assert bic.from_values((3, 2, 1)).names == ("H0", "H1", "H2")
    assert bic.from_values(pd.Series([3, 2])).names == ("H0", "H1")
    result = bic.from_values(pd.Series({"b": 10.0, "a": 6.0}), prior_probs={"a": 1, "b": 3})
    assert result.names == ("b", "a")
    assert result.bic_posterior_probs[1] == pytest.approx(math.e**2 / (3 + math.e**2))


def test_k_is_matched_to_log_likelihoods_by_name():
    result = bic.from_log_likelihoods({"a": -10, "b": -7}, {"b": 3, "a": 1}, 50)
    assert result.bic_log_bayes_factor("b", "a") == pytest.approx(3 - math.log(50))


def test_bic_alone_prints_and_pickles_but_never_passes_for_full_bayes():
    result = pickle.loads(pickle.dumps(bic.from_t(3, 6)))
    assert "8.962" in str(result)
    for ask in (result.bic_check, lambda: result.bayes_factor("H1", "H0")):
        with pytest.raises(bm.InputError, match="BIC alone"):
            ask()


def test_every_route_agrees_with_least_squares(data):
    small, large = (smf.ols(formula, data).fit() for formula in ("y ~ z", "y ~ z + x + group"))
    f = large.compare_f_test(small)[0]
    routes = [
        bic.from_statsmodels([small, large]),
        bic.from_log_likelihoods([small.llf, large.llf], [3, 5], 60),
        bic.from_sums_of_squares(small.ssr, large.ssr, 60, 2),
        bic.from_f(f, 2, 56, 60),
        bic.from_r_squared(large.rsquared, 60, 3, null_r_squared=small.rsquared, null_predictors=1),
    ]
    assert list(map(log_bf, routes)) == pytest.approx([(small.bic - large.bic) / 2] * 5)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(-80, 80), st.integers(2, 10**6), st.none() | st.integers(1, 10**6))
def test_from_t_agrees_with_the_t_test(t, n1, n2):
    expected = log_bf(bm.TTest.from_statistic(t, n1, n2).compare())
    assert log_bf(bic.from_t(t, n1, n2)) == pytest.approx(expected, rel=1e-9, abs=1e-7)


@pytest.mark.parametrize(
    ("without", "term", "df1", "df2", "groups"),
    [
        ("1", "level", 2, 38, 1),
        ("group + level", "group:level", 2, 36, 2),
        ("level", "group", 1, 18, 2),
    ],
)
def test_repeated_measures_f_gives_the_mixed_models_bic(data, without, term, df1, df2, groups):
    formulas = f"y ~ {without}", f"y ~ {without} + {term}"
    mixed = [smf.mixedlm(f, data, groups="id").fit(reml=False, gtol=1e-7) for f in formulas]
    if term == "group":
        strata = [
            smf.ols(f, data.groupby("id").mean(numeric_only=True)) for f in ("y ~ 1", "y ~ group")
        ]
    else:
        strata = [smf.ols(f"{formula} + C(id)", data) for formula in formulas]
    sse0, sse1 = (
        np.linalg.norm(m.endog - m.exog @ np.linalg.lstsq(m.exog, m.endog)[0]) ** 2 for m in strata
    )
    by_f = bic.from_f((sse0 / sse1 - 1) * df2 / df1, df1, df2, subjects=20, groups=groups)
    assert log_bf(by_f) == pytest.approx(log_bf(bic.from_statsmodels(mixed)), abs=1e-5)


def test_k_counts_the_error_variance_in_every_class(data):
    fits = {
        "ols": smf.ols("y ~ x", data).fit(),
        "glm": smf.glm("y ~ x", data).fit(),
        "mixed": smf.mixedlm("y ~ x", data, groups="id").fit(reml=False),
    }
    result = bic.from_statsmodels(fits)
    assert [(score.k, score.n) for score in result.bics.values()] == [(3, 20), (3, 20), (4, 20)]
    assert result.bic_log_bayes_factor("glm", "ols") == pytest.approx(0, abs=1e-8)
    assert bic.from_statsmodels(fits, n=60).bics["mixed"].value == pytest.approx(fits["mixed"].bic)


def test_a_glms_scale_is_set_to_its_maximum(data):
    family = sm.families.Gamma(sm.families.links.Log())
    fits = [smf.glm(formula, data, family=family).fit() for formula in ("time ~ 1", "time ~ x")]
    best = stats.gamma.logpdf(data.time, *stats.gamma.fit(data.time, floc=0)).sum()
    assert bic.from_statsmodels(fits).bics["H0"].log_likelihood == pytest.approx(best)


def test_binomial_counts_give_the_bayes_factor_of_their_trials(data):
    trials = data.loc[data.index.repeat(10)].reset_index(drop=True)
    trials["hit"] = (trials.index % 10 < trials.hits).astype(int)
    family, sides = sm.families.Binomial(), ("1", "x")
    single = [smf.logit(f"hit ~ {side}", trials).fit(disp=0) for side in sides]
    counts = [smf.glm(f"hits + misses ~ {side}", data, family=family).fit() for side in sides]
    shares = [
        smf.glm(f"I(hits / 10) ~ {side}", data, family=family, var_weights=np.full(60, 10)).fit()
        for side in sides
    ]
    found = [log_bf(bic.from_statsmodels(fits)) for fits in (single, counts, shares)]
    assert found == pytest.approx([(single[0].bic - single[1].bic) / 2] * 3)


def test_fits_that_bic_cannot_compare_are_refused(data):
    base, poisson = smf.ols("hits ~ x", data).fit(), sm.families.Poisson()
    refused = [
        ("different data", smf.ols("hits ~ z", data.assign(z=data.z.shift())).fit()),
        ("different data", smf.ols("np.log1p(hits) ~ x", data).fit()),
        ("fits exactly", smf.ols("hits ~ misses", data).fit()),
        ("REML", smf.mixedlm("y ~ x", data, groups="id").fit()),
        ("density", smf.glm("hits ~ x", data, family=poisson).fit()),
        ("quasi", smf.glm("hits ~ x", data, family=poisson).fit(scale="X2")),
        ("penalised", smf.ols("hits ~ x", data).fit_regularized(alpha=1)),
        ("penalised", smf.ols("hits ~ x", data).fit_regularized(alpha=0.1, refit=True)),
        ("constrained", smf.glm("hits ~ x + z", data).fit_constrained("x = z")),
        (
            "converge",
            smf.poisson("hits ~ x", data).fit(
                maxiter=1, disp=0, skip_hessian=True, warn_convergence=False
            ),
        ),
        ("must be a fitted", smf.rlm("hits ~ x", data).fit()),
        ("must be a fitted", smf.ols("hits ~ x", data)),
    ]
    for message, fit in refused:
        with pytest.raises(bm.InputError, match=message):
            bic.from_statsmodels([base, fit])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bic.from_values([1]), "two or more"),
        (lambda: bic.from_values("12"), "two or more"),
        (lambda: bic.from_values([1, math.nan]), "BIC of 'H1'"),
        (lambda: bic.from_log_likelihoods([-1, -2], [1, 2, 3], 9), "one value for each"),
        (lambda: bic.from_log_likelihoods([-1, -2], [1, -2], 9), "k of 'H1'"),
        (lambda: bic.from_sums_of_squares(-5, 4, 20, 1), "sse0 must be above 0"),
        (lambda: bic.from_sums_of_squares(4, 5, 20, 1), "cannot fit worse"),
        (lambda: bic.from_sums_of_squares(5, 4, 3, 3), "no degrees of freedom"),
        (lambda: bic.from_f(-1, 1, 10, 12), "f must be"),
        (lambda: bic.from_f(5, 2, 38), "either n"),
        (lambda: bic.from_f(5, 2, 38, 20), "do not add up"),
        (lambda: bic.from_f(5, 2, 38, subjects=19), "do not add up"),
        (lambda: bic.from_f(5, 2, 38, subjects=39), "do not add up"),
        (lambda: bic.from_f(5, 1.6, 30.4, subjects=20), "uncorrected"),
        (lambda: bic.from_f(5, 1, 38, 40, groups=2), "belongs with subjects"),
        (lambda: bic.from_t(2, 1, 1), "no degrees of freedom"),
        (lambda: bic.from_r_squared(1, 30, 2), "below 1"),
        (lambda: bic.from_r_squared(0.3, 4, 3), "no degrees of freedom"),
        (lambda: bic.from_r_squared(0.3, 30, 2, null_r_squared=0.1), "null_predictors"),
        (lambda: bic.from_r_squared(0.3, 30, 2, null_r_squared=0.4, null_predictors=1), "worse"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(bm.InputError, match=message):
        call()


def test_other_model_classes_agree_with_statsmodels_where_it_counts_alike(data):
    counts = [
        smf.poisson("hits ~ x", data).fit(disp=0),
        smf.glm("hits ~ x + z", data, family=sm.families.Poisson()).fit(),
    ]
    grades = data.assign(grade=data.hits // 4)
    ordered = OrderedModel.from_formula("grade ~ x", grades).fit(method="bfgs", disp=0)
    categories = [ordered, smf.mnlogit("grade ~ x", grades).fit(disp=0)]
    found = [
        score.value
        for fits in (counts, categories)
        for score in bic.from_statsmodels(fits).bics.values()
    ]
    assert found == pytest.approx(
        [counts[0].bic, counts[1].bic_llf, ordered.bic, categories[1].bic]
    )
