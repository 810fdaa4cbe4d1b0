import math
import runpy
import tracemalloc

import numpy as np
import pytest
import xarray as xr

import bayesmodels as bm
from bayesmodels.analytic import correlation_along, ttest_along


def recordings(seed, subjects=9):
    values = np.random.default_rng(seed).normal(0.4, 1, (2, subjects, 3))
    coords = {"channel": ["Cz", "Pz"], "subject": np.arange(subjects), "time": [0.0, 0.1, 0.2]}
    return xr.DataArray(values, coords, attrs={"units": "µV"})


X, Y = recordings(0), recordings(1)
X[0, 2, 1] = Y[0, 4, 1] = Y[1, 0, 0] = np.nan
SCORE = Y.isel(channel=1, time=0, drop=True)


def assert_cells_match(found, make, *arrays):
    assert found["log_bf"].dims == ("channel", "time")
    assert not found["log_bf"].attrs
    for channel in X["channel"].values:
        for time in X["time"].values:
            cell = {"channel": channel, "time": time}
            result = make(*(array.sel(cell).values for array in arrays)).compare()
            assert found["log_bf"].sel(cell) == pytest.approx(result.log_bayes_factor("H1", "H0"))
            sizes = sum(found[name].sel(cell) for name in found if name.startswith("n"))
            assert sizes == result.bics["H0"].n


@pytest.mark.parametrize(
    ("arrays", "options"),
    [
        ([X], {"mu": 0.2}),
        ([X, Y], {"paired": True, "prior": bm.Normal(0.3, 0.2)}),
        ([X, recordings(2, 5)], {"mu": -1, "prior": bm.Cauchy(0, 1).truncate(0, None)}),
    ],
)
def test_each_cell_is_a_t_test_of_its_complete_values(arrays, options):
    found = ttest_along(*arrays, dim="subject", **options)
    assert_cells_match(found, lambda *samples: bm.TTest(*samples, **options), *arrays)


def test_each_cell_is_a_correlation_with_the_score():
    found = correlation_along(X, SCORE, dim="subject")
    assert_cells_match(found, lambda x: bm.Correlation(x, SCORE.values), X)
    xr.testing.assert_allclose(found["r"], xr.corr(X, SCORE, "subject"))


def test_pairs_are_matched_by_label():
    shuffled = Y.roll(subject=3, roll_coords=True)
    xr.testing.assert_equal(
        ttest_along(X, shuffled, dim="subject", paired=True),
        ttest_along(X, Y, dim="subject", paired=True),
    )


@pytest.mark.parametrize(("shift", "unit"), [(1e9, 1), (0, 1e200), (0, 1e-200)])
@pytest.mark.parametrize("along", [ttest_along, correlation_along])
def test_units_do_not_matter(along, shift, unit):
    x, y = np.round(8 * X), np.round(8 * Y)
    found = along(x * unit + shift, y * unit + shift, dim="subject")
    xr.testing.assert_allclose(found, along(x, y, dim="subject"), atol=1e-11, rtol=0)


@pytest.mark.parametrize("along", [ttest_along, correlation_along])
def test_a_cell_with_too_few_values_is_nan_alone(along):
    missing = along(X.where(X["channel"] == "Cz"), Y, dim="subject")["log_bf"].isnull()
    assert missing.values.tolist() == [[False] * 3, [True] * 3]
    assert math.isnan(along(X[0, :, 0] * np.nan, SCORE, dim="subject")["log_bf"])


def test_single_precision_data_are_never_copied_whole():
    values = np.random.default_rng(0).standard_normal((100, 100_000), dtype=np.float32)
    tracemalloc.start()
    ttest_along(xr.DataArray(values, dims=["subject", "voxel"]), dim="subject")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 2


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: ttest_along(X, dim="subjects"), "Did you mean 'subject'"),
        (lambda: ttest_along(X.values, dim="subject"), "DataArray"),
        (lambda: ttest_along(X, dim="subject", paired=True), "y must be"),
        (lambda: ttest_along(X.where(X["time"] > 0, 0.1), dim="subject"), "no variation"),
        (lambda: ttest_along(X + 0.1, X, dim="subject", paired=True), "no variation"),
        (lambda: ttest_along(X.fillna(np.inf), dim="subject"), "finite"),
        (lambda: ttest_along(X, Y[::-1], dim="subject"), "labels"),
        (lambda: correlation_along(X, SCORE[1:], dim="subject"), "same length"),
        (lambda: correlation_along(Y, SCORE, dim="subject"), "perfectly"),
    ],
)
def test_bad_input_is_refused(run, message):
    with pytest.raises(bm.InputError, match=message):
        run()


def test_the_eeg_example_finds_its_wave(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["eeg.py", str(tmp_path)])
    runpy.run_path("examples/eeg.py", run_name="__main__")
    assert "rare exceeds frequent: strongest at Pz, 348 ms" in capsys.readouterr().out
    assert (tmp_path / "eeg.png").exists()
