import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import bayesmodels as bm
from bayesmodels.analytic import ttest_log_bf
from tests.routes import assert_routes_agree

T, N1, N2 = [2.1, 1.4, 2.8], [20, 35, 18], [22, 30, 18]
FixedEffect = partial(bm.MetaTTest, heterogeneity=bm.Point(0))


def log_bf(test):
    return test.compare().log_bayes_factor("H1", "H0")


def test_it_integrates_the_product_of_noncentral_densities():
    n1, n2 = np.array([N1, N2])
    df, root = n1 + n2 - 2, np.sqrt(n1 * n2 / (n1 + n2))

    def integrand(delta):
        ratios = stats.nct.pdf(T, df, delta * root) / stats.t.pdf(T, df)
        return ratios.prod() * stats.norm.pdf(delta, 0.3, 0.2)

    expected = math.log(integrate.quad(integrand, -0.6, 1.7)[0])
    assert log_bf(FixedEffect(T, N1, N2, prior=bm.Normal(0.3, 0.2))) == pytest.approx(expected)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(-200, 200), st.integers(2, 10**7), st.sampled_from([None, 1, 40]))
def test_one_study_is_a_t_test(t, n1, n2):
    meta, single = (
        FixedEffect([t], [n1], n2).compare(),
        bm.TTest.from_statistic(t, n1, n2).compare(),
    )
    for column in ("log_evidence", "log_bf", "bic", "k", "n"):
        assert meta.columns()[column] == pytest.approx(
            single.columns()[column], abs=1e-7, rel=1e-12
        )


@pytest.mark.parametrize(
    ("t", "n"), [([3000, -40], [10**7, 30]), ([500, -500, 1], [3, 10**5, 2]), ([60, -60], [9, 9])]
)
def test_studies_that_contradict_each_other(t, n):
    def log_ratios(deltas):
        return np.array([ttest_log_bf(t, n, prior=bm.Point(delta)).sum() for delta in deltas])

    lower, upper = -3.0, 3.0
    for _ in range(6):
        grid = np.linspace(lower, upper, 41)
        heights = log_ratios(grid)
        inside = grid[heights > heights.max() - 30]
        lower, upper = inside[0] - (grid[1] - grid[0]), inside[-1] + (grid[1] - grid[0])
    weights = np.exp(heights - heights.max()) * stats.cauchy.pdf(grid, 0, 0.5**0.5)
    expected = heights.max() + math.log(np.trapezoid(weights, grid))
    assert log_bf(FixedEffect(t, n)) == pytest.approx(expected, abs=1e-7)


def test_smc_finds_the_same_evidence_and_posterior():
    assert_routes_agree(FixedEffect(T, N1, N2))
    assert_routes_agree(bm.MetaTTest([6.1, -1.2, 0.4], [40, 55, 30]))


def test_bic_counts_every_studys_observations_and_parameters():
    test = FixedEffect(T, N1, N2)
    assert [(bic.k, bic.n) for bic in test.models.bics()] == [(6, 143), (7, 143)]
    assert log_bf(test.at_sample_size(143)) == log_bf(test)
    check = test.at_sample_size(10**6).compare().bic_check()
    assert abs(check.loc["H1", "approximation_gap"]) < 1e-3


def test_classical_tests_are_those_of_a_fixed_effect_meta_analysis():
    from statsmodels.stats.meta_analysis import combine_effects

    n1, n2 = np.array([N1, N2])
    effects = T * np.sqrt(1 / n1 + 1 / n2)
    expected = combine_effects(effects, 1 / n1 + 1 / n2 + effects**2 / (2 * (n1 + n2 - 2)))
    z, q = FixedEffect(T, N1, N2).classical().values()
    assert z.statistic == pytest.approx(expected.mean_effect_fe / expected.sd_eff_w_fe)
    assert q.p_value == pytest.approx(expected.test_homogeneity().pvalue)


def test_a_table_drops_and_counts_a_study_without_a_statistic():
    data = pd.DataFrame({"t": [*T, None], "a": [*N1, 10], "b": [*N2, None]})
    test = bm.MetaTTest.from_data(data, "t", "a", "b")
    assert log_bf(test) == log_bf(bm.MetaTTest(T, N1, N2))
    assert "1 dropped" in str(test.compare())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "at least one study"),
        ((T, N1[:2]), "n1 has 2 values"),
        ((T, [20, 1, 18]), "n1 must be"),
        ((T, [20, np.nan, 18]), "n1 must be"),
        ((T, N1, [22, None, 18]), "every study or for none"),
        (([np.inf], [20]), "infinite"),
        ((pd.Series(T), pd.Series(N1)[::-1]), "same labels"),
        ((np.ones(10_001), 20), "limit"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(bm.InputError, match=message):
        FixedEffect(*arguments)
