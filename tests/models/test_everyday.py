"""Two rates, variances, meta-analysis, partial correlations, equivalence and many tests."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats
from statsmodels.stats.meta_analysis import effectsize_smd
from statsmodels.stats.weightstats import ttost_ind

import bayesmodels as bm
from tests.designs import load
from tests.routes import assert_routes_agree

RNG = np.random.default_rng(8)
X, Y, Z = RNG.normal(0.5, [[1], [2], [1]], (3, 20))
EFFECTS, ERRORS = np.array([0.42, 0.11, 0.75, -0.2]), np.array([0.18, 0.12, 0.25, 0.2])


def log_bf(test):
    return test.compare().log_bayes_factor("H1", "H0")


def two_rates(successes, trials, psi):
    """The log evidence at one log odds ratio, on a fine grid of the mean log odds."""
    beta = np.linspace(-25, 25, 200_001)[:, None]
    logits, failures = beta + np.array([0.5, -0.5]) * psi, np.subtract(trials, successes)
    fit = special.log_expit(logits) @ successes + special.log_expit(-logits) @ failures
    choices = special.gammaln(np.add([trials, successes, failures], 1)).sum(axis=1) @ [1, -1, -1]
    return special.logsumexp(fit + stats.norm.logpdf(beta[:, 0])) + math.log(50 / 200_000) + choices


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.sampled_from([1, 7, 300, 100_000]), min_size=2, max_size=2),
    st.lists(st.sampled_from([0, 0.01, 0.4, 1]), min_size=2, max_size=2),
    st.sampled_from([-9, -1, 0.3, 4, 15]),
)
def test_two_rates_against_a_grid(trials, rates, psi):
    successes = np.round(np.multiply(trials, rates))
    result = bm.ProportionTest(successes, trials, prior=bm.Point(psi)).compare()
    for name, value in (("H0", 0), ("H1", psi)):
        found = result.evidences[name]
        assert found.log == pytest.approx(
            two_rates(successes, trials, value), abs=found.se, rel=1e-9
        )


def test_two_rates_from_rows_by_name_and_with_the_bic_of_a_logistic_regression():
    data = pd.DataFrame({"arm": ["b"] * 20 + ["a"] * 15, "hit": [1, 0, 0, 0] * 5 + [1, 1, 0] * 5})
    test = bm.ProportionTest.from_data(data, "hit", "arm", levels=["a", "b"], alternative="greater")
    named = bm.ProportionTest({"a": 10, "b": 5}, {"b": 20, "a": 15}, alternative="greater")
    assert log_bf(test) == log_bf(named) > 1
    assert "greater in arm a than in arm b" in test.describe().facts["Direction"]
    fit = sm.Logit(data.hit, sm.add_constant(1.0 * (data.arm == "a"))).fit(disp=0)
    result = bm.ProportionTest.from_data(data, "hit", "arm").compare()
    assert math.log(result.bic_bayes_factor("H1", "H0")) == pytest.approx(
        (fit.llr - math.log(35)) / 2
    )
    (ours,) = named.classical().values()
    z, p = sm.stats.proportions_ztest([10, 5], [15, 20], alternative="larger")
    assert (ours.statistic, ours.p_value) == pytest.approx((z, p))
    with pytest.raises(bm.InputError, match="levels"):
        bm.ProportionTest.from_data(data, "hit", "arm", alternative="less")


def test_a_batch_of_rates_is_aligned_by_name():
    first, trials = (
        bm.ProportionTest({"a": 10, "b": 5}, {"a": 15, "b": 20}).compare(),
        {"a": 9, "b": 9},
    )
    batches = [bm.ProportionTest(hits, trials) for hits in ({"a": 7, "b": 2}, {"b": 2, "a": 7})]
    assert len({bm.weigh.update(first, b).log_bayes_factor("H1", "H0") for b in batches}) == 1


@pytest.mark.parametrize("concentration", [0.5, 4])
def test_variances_against_draws_of_the_shares(concentration):
    groups = [X[:9], Y[:12], Z]
    shares = np.random.default_rng(0).dirichlet([concentration] * 3, 400_000)
    df, squares = np.array([[len(g) - 1, g.var() * len(g)] for g in groups]).T

    def ratio(shares):
        return np.exp(np.log(shares) @ df / 2 - df.sum() / 2 * np.log(shares @ squares))

    expected = ratio(shares).mean() / ratio(np.full(3, 1 / 3))
    test = bm.VarianceTest(*groups, concentration=concentration)
    assert math.exp(log_bf(test)) == pytest.approx(expected, rel=0.015)
    assert test.classical()["Bartlett's test"].p_value == pytest.approx(stats.bartlett(*groups)[1])
    fit = sum(stats.norm.logpdf(g, g.mean(), g.std()).sum() for g in groups)
    assert test.bic("H1").value == pytest.approx(6 * math.log(41) - 2 * fit)


@given(st.floats(0.05, 20), st.integers(2, 10**6), st.integers(2, 300), st.floats(0.05, 500))
def test_two_variances_split_their_evidence_between_the_sides(sd, n1, n2, concentration):
    def of(side):
        options = {"concentration": concentration, "alternative": side}
        return log_bf(bm.VarianceTest.from_statistic([sd, 1], [n1, n2], **options))

    both = np.logaddexp(of("greater"), of("less")) - math.log(2)
    assert of("two-sided") == pytest.approx(both, abs=1e-7, rel=1e-9)


def test_variances_have_a_direction_and_stop_where_heavy_tails_decide():
    assert log_bf(bm.VarianceTest(Y, X, alternative="greater")) > log_bf(bm.VarianceTest(Y, X)) > 1
    scores = stats.t.ppf((np.arange(150) + 0.5) / 150, 3)
    with pytest.raises(bm.InputError, match="heavier tails"):
        bm.VarianceTest(1.4 * scores, scores)
    normal = special.ndtri((np.arange(150) + 0.5) / 150)
    expected = log_bf(bm.VarianceTest.from_statistic([1.4, 1], [150, 150]))
    assert log_bf(bm.VarianceTest(1e9 + 1.4e3 * normal, 1e3 * normal)) == pytest.approx(expected)


def test_smc_finds_the_same_one_sided_variances():
    assert_routes_agree(bm.VarianceTest(X, Y, alternative="less", concentration=2))


def test_a_meta_analysis_against_multivariate_normal_densities():
    def evidence(tau, scale):
        covariance = np.diag(ERRORS**2 + tau**2) + scale**2
        return stats.multivariate_normal.pdf(EFFECTS, np.zeros(4), covariance)

    def averaged(scale):
        density = stats.invgamma(1, scale=0.15).pdf
        return (
            evidence(0, scale)
            + integrate.quad(lambda t: evidence(t, scale) * density(t), 0, 99, points=[0.1, 1])[0]
        )

    found = log_bf(bm.MetaAnalysis(EFFECTS, ERRORS, prior=bm.Normal(0, 0.5)))
    assert found == pytest.approx(math.log(averaged(0.5) / averaged(0)), abs=1e-7)


def test_each_studys_estimate_is_the_normal_posterior_when_tau_is_known():
    options = {"prior": bm.Normal(0, 1), "heterogeneity": bm.Point(0.2), "labels": list("abcd")}
    result = bm.MetaAnalysis(EFFECTS, ERRORS, **options).compare()
    covariance = np.linalg.inv(np.linalg.inv(1 + 0.04 * np.eye(4)) + np.diag(ERRORS**-2))
    table = result.estimates().loc[list("abcd")]
    np.testing.assert_allclose(table["mean"], covariance @ (EFFECTS / ERRORS**2), atol=0.004)
    np.testing.assert_allclose(table["sd"], np.diag(covariance) ** 0.5, rtol=0.02)
    labels = [label.get_text() for label in result.plot_forest().axes[0].get_yticklabels()]
    assert labels == [*"abcd", "Mean"]
    n = np.round(ERRORS**-2 * 100)
    scaled = {"prior": bm.Normal(0, 0.1), "heterogeneity": bm.Point(0.02)}
    from_t = bm.MetaTTest(EFFECTS / ERRORS, n, **scaled).compare().estimates()
    np.testing.assert_allclose(10 * from_t["mean"][:4], table["mean"], atol=0.006)


def test_studies_given_as_means_d_or_r():
    columns = [[5.1, 6.0], [1.1, 2.0], [20, 35], [4.2, 5.9], [1.3, 1.7], [25, 30]]
    test = bm.MetaAnalysis.from_means(*columns)
    g, variances = effectsize_smd(*np.array(columns, dtype=float))
    np.testing.assert_allclose([test.effects, test.standard_errors**2], [g, variances], rtol=6e-3)
    from_r = bm.MetaAnalysis.from_r(pd.Series({"Ahn": 0.3, "Bo": np.nan, "Cy": -0.1}), [28, 9, 103])
    np.testing.assert_allclose(from_r.standard_errors[::2], [0.4, 0.2])
    assert list(from_r.compare().estimates().index[:2]) == ["Ahn", "Cy"]
    assert from_r.describe().rows.dropped == {"without an effect": 1}


def test_effects_in_raw_units_need_their_own_priors():
    with pytest.raises(bm.InputError, match="in their units"):
        bm.MetaAnalysis(100 * EFFECTS, 100 * ERRORS)
    with pytest.raises(bm.InputError, match="in their units"):
        bm.MetaAnalysis(100 * EFFECTS, 100 * ERRORS, prior=bm.Cauchy(0, 50))
    tau = bm.Mixture({bm.Point(0): 1, bm.InverseGamma(1, 15): 1})
    raw = bm.MetaAnalysis(100 * EFFECTS, 100 * ERRORS, prior=bm.Cauchy(0, 50), heterogeneity=tau)
    assert log_bf(raw) == pytest.approx(
        log_bf(bm.MetaAnalysis(EFFECTS, ERRORS, prior=bm.Cauchy(0, 0.5)))
    )


def test_a_partial_correlation_is_that_of_the_residuals():
    data = pd.DataFrame({"x": X + Z, "y": Y + 2 * Z, "z": Z, "w": np.append(np.nan, Z[1:] ** 2)})
    fit = sm.OLS.from_formula("y ~ x + z + w", data).fit()
    r = fit.tvalues["x"] / math.hypot(fit.tvalues["x"], fit.df_resid**0.5)
    series = special.beta(0.5, 9) / special.beta(0.5, 1) * special.hyp2f1(8, 8, 9.5, r**2)
    tests = [
        bm.Correlation.from_data(data, "x", "y", controls=["z", "w"]),
        bm.Correlation(data.x, data.y, controls=data[["z", "w"]][::-1]),
        bm.Correlation.from_statistic(r, 19, controls=2),
    ]
    for test in tests:
        result = test.compare()
        assert result.bayes_factor("H1", "H0") == pytest.approx(series)
        assert next(iter(test.classical().values())).p_value == pytest.approx(fit.pvalues["x"])
        reduced = sm.OLS.from_formula("y ~ z + w", data).fit()
        assert result.bic_bayes_factor("H1", "H0") == pytest.approx(
            np.exp((reduced.bic - fit.bic) / 2)
        )
    assert tests[0].describe().rows.dropped == {"without a control": 1}
    with pytest.raises(bm.InputError, match="nothing of x"):
        bm.Correlation(X, Y, controls=2 * X + 1)


def test_equivalence_is_the_prior_inside_against_outside():
    prior = bm.Cauchy(0, 0.5)
    regions = {"H0": prior.truncate(-0.3, 0.2), "H1": prior.outside(-0.3, 0.2)}
    for make in (bm.TTest, bm.RankTest):
        assert log_bf(make(X, Z, prior=prior, equivalence=(-0.3, 0.2))) == log_bf(
            make(X, Z, hypotheses=regions)
        )
    sd = math.sqrt((X.var(ddof=1) + Z.var(ddof=1)) / 2)
    raw = bm.TTest(
        9 * X, 9 * Z, prior=prior, equivalence=(-2.7 * sd, 1.8 * sd), equivalence_units="raw"
    )
    assert log_bf(raw) == pytest.approx(log_bf(bm.TTest(X, Z, hypotheses=regions)))
    assert log_bf(
        replace(raw, equivalence=None, equivalence_units="standardised")
    ) == pytest.approx(log_bf(bm.TTest(X, Z, prior=prior)))
    study = bm.robustness(raw, scales=[1]).log_bf.sel(scale=1)
    assert study == pytest.approx(
        log_bf(bm.TTest(X, Z, prior=bm.Cauchy(0, 1), equivalence=(-0.3, 0.2)))
    )


def test_the_classical_test_of_equivalence_is_two_one_sided_tests():
    x, y = RNG.normal(size=(2, 4000))
    test = bm.TTest(x, y, equivalence=(-0.05, 0.07), equivalence_units="raw")
    _, lower, upper = ttost_ind(x, y, -0.05, 0.07)
    found = [each.p_value for each in test.classical().values()]
    assert found == pytest.approx([lower[1], upper[1]], rel=0.02, abs=1e-5)


@pytest.mark.parametrize("equal_var", [True, False])
def test_a_published_summary_gives_what_its_data_give(equal_var):
    summaries = [value for g in (X, Y[:9]) for value in (g.mean(), g.std(ddof=1), len(g))]
    test = bm.TTest.from_summary(*summaries, mu=0.2, equal_var=equal_var)
    assert log_bf(test) == pytest.approx(log_bf(bm.TTest(X, Y[:9], mu=0.2, equal_var=equal_var)))
    assert test.compare().criteria().elpd_loo.isna().all()
    with pytest.raises(bm.NotApplicable):
        bm.sequential(test)


def test_a_summary_with_unequal_variances_stops_too():
    with pytest.raises(bm.InputError, match="equal_var"):
        bm.TTest.from_summary(1.5, 3, 10, 0, 1, 60)


@pytest.mark.parametrize("options", [{}, {"alternative": "less"}, {"method": "kendall"}])
def test_a_matrix_holds_each_pairs_own_test(options):
    data = pd.DataFrame({"x": X, "y": X + Y, "z": np.where(Z > 1, np.nan, Z), "w": 1e9 + Y})
    results = bm.correlations(data, **options)
    tests = {
        name: bm.Correlation.from_data(data, *name.split(" with "), **options) for name in results
    }
    assert len(tests) == 6
    pd.testing.assert_frame_equal(results.summary(), bm.each(tests).summary(), atol=1e-9)
    assert str(results) == str(bm.each(tests))
    assert results["x with z"].log_bayes_factor("H1", "H0") == log_bf(tests["x with z"])
    with pytest.raises(bm.InputError, match="x with v: There is no variation"):
        bm.correlations(data.assign(v=1), **options)


def test_many_tests_have_one_table_page_and_paragraph_that_count_them():
    anova = bm.ANOVA("len ~ supp * dose", load("toothgrowth"))
    results = bm.each({"<b>growth": anova, "hits": bm.BinomialTest(6, 12)})
    table = results.summary()
    assert table.log_bf["<b>growth: supp:dose"] == anova.compare().effects().log_bf["supp:dose"]
    assert table.log_bf["hits"] == log_bf(bm.BinomialTest(6, 12))
    for text in (str(results), results.report(), page := results.to_html()):
        assert "2 tests were run" in text
    assert "<b>growth" not in page
    assert results.to_dict()["tests"] == 2
