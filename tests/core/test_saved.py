"""Saved results, the reader's choice of style, and descriptives."""

import arviz as az
import numpy as np
import pandas as pd
import pytest

import bayesmodels as bm
from tests.designs import ROOT, load, repeated

TEETH = load("toothgrowth")
TESTS = {
    "anova": lambda: bm.ANOVA("len ~ supp * dose", TEETH),
    "t": lambda: bm.TTest.from_data(TEETH, "len", group="supp"),
    "huge": lambda: bm.BinomialTest(500_040_000, 10**9),
    "meta": lambda: bm.MetaAnalysis([0.5, 0.1], [0.2, 0.3]),
    "printed": lambda: bm.bic.from_t(2.5, 20),
}


@pytest.mark.parametrize("name", TESTS)
def test_a_loaded_result_says_what_it_said(name, tmp_path):
    made = TESTS[name]()
    result = made if name == "printed" else made.compare(random_seed=1)
    result.to_datatree(draws=100).to_netcdf(tmp_path / "saved.nc")
    loaded = bm.load(tmp_path / "saved.nc")
    assert loaded.to_text(classical=name != "meta") == result.to_text(classical=name != "meta")
    pd.testing.assert_frame_equal(loaded.summary(), result.summary(), rtol=1e-12, check_dtype=False)
    if name in ("anova", "t"):
        best = result.ranked()[0]
        expected = result.posterior(best, draws=100).posterior.sigma
        np.testing.assert_array_equal(loaded.posterior(best).posterior.sigma, expected)
        assert loaded.descriptives().to_numpy() == pytest.approx(result.descriptives().to_numpy())
        assert loaded.report()[:300] == result.report()[:300]


def test_a_file_of_format_1_opens_whole():
    loaded = bm.load(ROOT / "tests" / "data" / "format_1.nc")
    assert loaded.bayes_factor("H1", "H0") == pytest.approx(4096 / 2860)
    assert np.isfinite(az.summary(loaded.posterior("H1"), kind="stats")["mean"].astype(float)).all()
    assert "9 successes in 12 trials" in loaded.to_html()
    with pytest.raises(bm.NotApplicable):
        bm.robustness(loaded)
    with pytest.raises(bm.InputError, match="saved"):
        loaded.posterior("H1", draws=7)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "text.nc").write_text("y\n1\n")
    for path in (tmp_path / "text.nc", tmp_path / "absent.nc"):
        with pytest.raises(bm.InputError, match=r"\.nc"):
            bm.load(path)


def test_large_derived_groups_are_saved_only_on_request():
    result = bm.TTest(np.arange(200.0)).compare()
    usual, complete = (result.to_datatree("H1", complete=each) for each in (False, True))
    assert "log_likelihood" in usual["hypotheses/H1"].attrs["omitted"]
    assert complete["hypotheses/H1/log_likelihood"]["y"].shape == (4, 1000, 200)


def test_jasps_words_and_no_bic_hold_in_every_output():
    test = TESTS["anova"]()
    result, style = test.compare(), {"labels": "jeffreys", "bic": False}
    follow_ups = [test.post_hoc("dose"), test.contrast("dose", {1: -1, 2: 1})]
    for text in (result.to_text(follow_ups=follow_ups, **style), result.report(**style)):
        assert "anecdotal" in text
        assert "extreme" in text
        assert not any(word in text for word in ("BIC", "Raftery", "weak", "*  "))
    (axes,) = result.plot_effects(**style).axes
    assert axes.get_legend_handles_labels()[1] == ["Full Bayes"]


def test_descriptives_are_those_of_the_cells_or_of_the_subjects_means():
    names = ["size", "mean", "std", "min", "max"]
    found = TESTS["anova"]().compare().descriptives()
    np.testing.assert_allclose(found, TEETH.groupby(["supp", "dose"], sort=False).len.agg(names))
    formula, trials = repeated(5, (2,), trials=3)
    means = trials.groupby(["a", "id"]).y.mean().groupby("a").agg(names)
    np.testing.assert_allclose(
        bm.ANOVA(formula, trials, subject="id").compare().descriptives(), means
    )
    paired = bm.TTest([3, 5, 9], [1, 2, 4], paired=True).compare().descriptives()
    assert paired["max"].to_dict() == {"x": 9, "y": 4, "x − y": 5}
