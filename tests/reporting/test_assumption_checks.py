"""The checks in every printed result find what is there, and seldom anything else."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, stats
from statsmodels.stats.diagnostic import het_breuschpagan

import bayesmodels as bm
from bayesmodels.analytic import assumptions

RNG = np.random.default_rng(4)
NOISE = RNG.normal(size=(4, 60))
# Rosner (1983), as in the NIST/SEMATECH e-Handbook of Statistical Methods, section 1.3.5.17.3.
ROSNER = """-0.25 0.68 0.94 1.15 1.20 1.26 1.26 1.34 1.38 1.43 1.49 1.49 1.55 1.56 1.58 1.65 1.69
1.70 1.76 1.77 1.81 1.91 1.94 1.96 1.99 2.06 2.09 2.10 2.14 2.15 2.23 2.24 2.26 2.35 2.37 2.40 2.47
2.54 2.62 2.64 2.90 2.92 2.92 2.93 3.21 3.26 3.30 3.59 3.68 4.30 4.64 5.34 5.42 6.01"""


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.integers(3, 20), min_size=2, max_size=4), st.integers(0, 99))
def test_the_tests_of_spread_are_scipys_and_statsmodels(sizes, seed):
    rng, groups = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    values = rng.normal(size=len(groups)) * (1 + groups)
    expected = stats.levene(*(values[groups == g] for g in range(len(sizes)))).pvalue
    assert assumptions.unequal_spread(values, groups)[1] == pytest.approx(expected)
    residuals, fitted = rng.normal(size=(2, 30))
    expected = het_breuschpagan(residuals, np.column_stack([np.ones(30), fitted]))[1]
    assert assumptions.spread_trend(residuals, fitted)[1] == pytest.approx(expected)


def test_rosners_example_has_three_outliers():
    assert assumptions.outliers(np.array(ROSNER.split(), float), 0.05) == [53, 52, 51]


def test_sphericity_follows_the_covariance_matrix():
    scores = (NOISE.T * [1, 1, 2, 3]) @ linalg.helmert(4).T
    covariance = np.cov(scores.T)
    w = np.linalg.det(covariance) / (np.trace(covariance) / 3) ** 3
    epsilon = np.trace(covariance) ** 2 / (3 * (covariance**2).sum())
    expected = epsilon, stats.chi2.sf(-(59 - 23 / 18) * np.log(w), 5)
    assert assumptions.sphericity(scores - scores.mean(axis=0), 59) == pytest.approx(expected)


def groups(values):
    return {"y": np.ravel(values), "g": np.repeat(list("abcd"), 60)}


def wide(values):
    return bm.ANOVA.from_wide(pd.DataFrame(values.T, columns=list("abcd")), {"t": list("abcd")})


SPIKE = np.where(np.arange(60) == 7, 12.5, NOISE[0])
WALK = NOISE[0] + 2 * np.repeat(NOISE[1, :10], 6)
FAULTS = [
    (lambda: bm.TTest(NOISE[0], 3 * NOISE[1]), "unequal variances", "equal_var=False"),
    (lambda: bm.ANOVA("y ~ g", groups(NOISE * [[1], [1], [1], [3]])), "unequal variances", "g d"),
    (lambda: bm.TTest(SPIKE), "outliers", "12.5"),
    (lambda: bm.Correlation(SPIKE, NOISE[1]), "outliers", "kendall"),
    (lambda: bm.TTest(WALK), "dependent rows", "subject"),
    (lambda: bm.TTest(NOISE[0], NOISE[0] + NOISE[1] / 2), "dependent rows", "paired=True"),
    (lambda: wide(NOISE * [[1], [1], [1], [4]]), "non-sphericity", "contrast"),
]


@pytest.mark.parametrize(("make", "fault", "said"), FAULTS)
def test_a_failed_check_is_named_with_what_to_do(make, fault, said):
    result = make().compare()
    warning = " ".join(str(result).split("Warning")[1].split())
    assert warning.lower().startswith(fault)
    assert said in warning
    assert f"indicated {fault}" in result.report()


def test_sound_data_seldom_get_a_warning():
    rng = np.random.default_rng(1)
    printed = [str(bm.TTest(*rng.normal(size=(2, 25))).compare()) for _ in range(60)]
    assert sum("Warning" in text for text in printed) <= 5
    assert max(len(text.splitlines()) for text in printed) <= 20
    assert "no sign of non-sphericity" in str(wide(NOISE).compare())


def test_sorted_rows_are_not_called_dependent():
    assert "they are sorted" in " ".join(str(bm.TTest(np.sort(NOISE[0])).compare()).split())
