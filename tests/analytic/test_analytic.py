import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesmodels as bm
from bayesmodels.analytic import binomial_log_bf, regression_log_bf, ttest_log_bf


@pytest.mark.parametrize(
    "prior", [bm.Cauchy(0, 1), bm.Cauchy(0, 1).truncate(0, None), bm.Normal(0.3, 1)]
)
def test_arrays_equal_the_class(prior):
    t, n = np.array([[-60.0], [0.3], [np.nan], [4]]), np.array([2, 30, 5000], dtype=np.int32)
    got = ttest_log_bf(t, n, 7, prior=prior)
    assert np.isnan(got).tolist() == [[row == 2] * 3 for row in range(4)]
    for row, column in [(0, 2), (1, 0), (3, 1)]:
        result = bm.TTest.from_statistic(t[row, 0], n[column], 7, prior=prior).compare()
        assert got[row, column] == pytest.approx(result.log_bayes_factor("H1", "H0"), abs=1e-8)


def test_binomial_nulls_at_the_ends():
    got = binomial_log_bf([10, 9, 0, 9], [10, 10, 10, 12], [1, 1, 0, 0.5])
    assert np.exp(-got) == pytest.approx([11, 0, 11, 0.69824], abs=1e-5)


def test_labels_are_kept_and_must_agree():
    t = xr.DataArray([1.0, 2.0], {"channel": ["Cz", "Pz"]})
    got = ttest_log_bf(t, xr.DataArray([10, 20, 30], dims="n"))
    assert float(got.sel(channel="Pz")[1]) == pytest.approx(ttest_log_bf(2, 20))
    with pytest.raises(bm.InputError, match="labels"):
        ttest_log_bf(t, t[::-1] * 10)
    series = pd.Series([0.1, 0.5], ["a", "b"])
    assert regression_log_bf(series, 30, 2)["b"] == pytest.approx(regression_log_bf(0.5, 30, 2))
    with pytest.raises(bm.InputError, match="labels"):
        regression_log_bf(series, pd.Series([30, 40], ["b", "a"]), 2)


def test_memory_does_not_grow_with_the_input():
    t = np.random.default_rng(0).normal(size=1_000_000).astype(np.float32)
    tracemalloc.start()
    result = ttest_log_bf(t, 30)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes + 10_000_000


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ttest_log_bf([1, np.inf], 10), "finite"),
        (lambda: ttest_log_bf(1, [10, 1]), "n1"),
        (lambda: ttest_log_bf(1, 10.5), "whole number"),
        (lambda: ttest_log_bf([1, 2], [10, 20, 30]), "broadcast"),
        (lambda: ttest_log_bf("2", 10), "numbers"),
        (lambda: binomial_log_bf([1, 5], 4), "at most"),
        (lambda: binomial_log_bf(1, 4, prior=bm.Normal(0, 1)), "range"),
        (lambda: regression_log_bf(1, 10, 2), "perfect fit"),
        (lambda: regression_log_bf(0.5, 3, 2), "predictors plus 2"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(bm.InputError, match=cause):
        call()
