"""Diagnostics flag a wrong model or a failed computation, and pass the right ones."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import bayesmodels as bm
from bayesmodels.posterior.diagnostics import diagnose
from tests.designs import between, predictors, repeated

NORMAL = stats.norm.ppf(np.linspace(0.02, 0.98, 25))


def best_row(test):
    result = test.compare(random_seed=1)
    return result.diagnostics(result.ranked()[0]).iloc[0]


@pytest.mark.parametrize("scale", [1, 1e-150, 1e150])
def test_an_outlier_is_flagged_and_named(scale):
    row = best_row(bm.TTest(scale * np.append(NORMAL, 8)))
    assert not row.ok
    assert f"outliers: the value {8 * scale:g}" in row.verdict


def test_unequal_variances_are_flagged_until_the_model_allows_them():
    wide, narrow = 5 * NORMAL[::3], np.tile(NORMAL, 2)
    row = best_row(bm.TTest(wide, narrow))
    assert not row.ok
    assert "unequal variances: the residual SD of x" in row.verdict
    assert best_row(bm.TTest(wide, narrow, equal_var=False)).ok


def test_a_noisy_cell_of_an_anova_is_named():
    formula, data = between((2, 2), 20)
    data.loc[(data.a == 1) & (data.b == 0), "y"] *= 4
    result = bm.ANOVA(formula, data).compare()
    noisy = result.test.models["null"].observation_groups()[
        ((data.a == 1) & (data.b == 0)).to_numpy()
    ][0]
    assert f"residual SD of {noisy} is" in result.diagnostics("a * b").verdict.iloc[0]


def test_skew_and_overdispersion_are_flagged():
    assert best_row(bm.TTest(np.exp(NORMAL))).p_skew <= 0.005
    counts = np.tile([0, 1, 14, 15], 8)
    with pm.Model() as five:
        pm.Poisson("counts", 5, observed=counts)
    with pm.Model() as seven:
        pm.Poisson("counts", 7.5, observed=counts)
    report = bm.compare({"five": five, "seven": seven}).diagnostics("seven")
    assert not report.passed
    assert "further from the model's predictions" in report.verdict["seven"]


def test_the_outlier_check_agrees_with_grubbs():
    values = np.append(NORMAL, 3.4)
    n, g = len(values), abs(stats.zscore(values, ddof=1)).max()
    t = np.sqrt(n * (n - 2) * g**2 / ((n - 1) ** 2 - n * g**2))
    assert best_row(bm.TTest(values + 1)).p_outliers == pytest.approx(
        2 * n * stats.t.sf(t, n - 2), abs=0.025
    )


def test_right_models_are_rarely_flagged():
    rng = np.random.default_rng(1)
    rows = [best_row(bm.TTest(rng.normal(0.5, 1, 12), rng.normal(0, 1, 20))) for _ in range(25)]
    table = pd.DataFrame(rows)
    assert table.ok.sum() >= 23
    assert stats.kstest(table.p_variances, "uniform").pvalue > 0.01


@pytest.mark.parametrize(
    "make",
    [
        lambda: bm.ANOVA(*repeated(12), subject="id"),
        lambda: bm.Regression(*predictors(3, 40)),
        lambda: bm.ContingencyTest([[10, 20, 8], [20, 9, 11]]),
        lambda: bm.MetaTTest([2.1, 1.2, 3, 0.4, 2], [20, 30, 40, 25, 18]),
        lambda: bm.Correlation(*predictors(2, 20)[1][["x0", "y"]].to_numpy().T),
        lambda: bm.BinomialTest(9, 12),
    ],
)
def test_each_kind_of_test_passes_on_its_own_kind_of_data(make):
    row = best_row(make())
    assert row.ok
    assert "find no misfit" in row.verdict


def test_checks_that_did_not_run_are_said_so():
    summary = best_row(bm.Regression.from_statistic(0.3, 60, 10))
    assert summary.ok
    assert "Fit was not checked: that needs the raw data" in summary.verdict
    report = bm.TTest(NORMAL).compare().diagnostics("H1", most_observations=10)
    assert "Fit was not checked: 25 observations" in report.verdict["H1"]
    assert report.filter(like="p_").isna().all(axis=None)


def test_a_failed_computation_is_flagged():
    stuck = np.random.default_rng(1).normal(size=(4, 500)) + np.arange(4)[:, None]
    groups = {
        "/": xr.Dataset(attrs={"sampler": "nuts"}),
        "posterior": xr.Dataset({"x": (("chain", "draw"), stuck)}),
        "sample_stats": xr.Dataset({"diverging": (("chain", "draw"), stuck > 5)}),
    }
    row = diagnose(
        xr.DataTree.from_dict(groups), bm.Evidence(0, 0.2, "smc"), (), None, 100, True, {}
    )
    assert not row["ok"]
    for problem in ("chains disagree", "effective sample size", "diverged", "error of 20%"):
        assert problem in row["verdict"]
