"""Figures draw the right numbers, and users' text literally."""

import io

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from matplotlib.cbook import is_math_text
from matplotlib.text import Text
from scipy import stats

import bayesmodels as bm
from bayesmodels.reporting.plots.through_arviz import figure_of
from tests.designs import load

pytestmark = pytest.mark.filterwarnings("error:constrained_layout not applied")


def texts(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [text.get_text() for text in figure.findobj(Text)]


def line(figure, label):
    return next(each for each in figure.axes[0].lines if each.get_label() == label).get_data()


def test_the_savage_dickey_points_are_exact():
    figure = bm.BinomialTest(9, 12).compare().plot_prior_posterior()
    x, density = line(figure, "Posterior")
    np.testing.assert_allclose(density, stats.beta.pdf(x, 10, 4), atol=1e-6)
    np.testing.assert_allclose(line(figure, "At θ = 0.5")[1], [1, 0.69824], rtol=1e-5)


def test_a_ready_made_model_gets_curves_from_draws():
    with pm.Model() as fixed:
        pm.Normal("y", 0, 1, observed=0.5)
    with pm.Model() as free:
        pm.Normal("y", pm.Normal("mean"), 1, observed=0.5)
    result = bm.compare({"fixed": fixed, "free": free}, random_seed=1)
    x, density = line(result.plot_prior_posterior(), "Posterior")
    np.testing.assert_allclose(density, stats.norm.pdf(x, 0.25, 0.5**0.5), atol=0.04)
    x, density = line(result.plot_predictive(), "free")
    np.testing.assert_allclose(density, stats.norm.pdf(x, 0, 2**0.5), atol=0.03)


def test_two_discrete_predictions_stand_back_to_back():
    hypotheses = {"none": bm.Point(0.5), "three to one": bm.Point(0.75)}
    axes = bm.BinomialTest(20, 30, hypotheses=hypotheses).compare().plot_predictive().axes[0]
    heights = {bars.get_label(): bars.datavalues for bars in axes.containers}
    np.testing.assert_allclose(heights["none"], -stats.binom.pmf(range(31), 30, 0.5))
    np.testing.assert_allclose(heights["three to one"], stats.binom.pmf(range(31), 30, 0.75))


def test_effects_stand_at_their_place_on_the_axis():
    figure = bm.ANOVA("len ~ supp * dose", load("toothgrowth")).compare().plot_effects()
    assert {"2.73", "1.17", "supp × dose"} <= set(texts(figure))
    ticks = {tick.get_text(): tick.get_position()[0] for tick in figure.axes[0].get_xticklabels()}
    supp, _, interaction = line(figure, "Full Bayes")[0]
    assert ticks["1"] < line(figure, "BIC")[0][2] < interaction < ticks["3"]
    assert ticks["20"] < supp < ticks["150"]


@pytest.mark.parametrize(
    "test",
    [
        bm.BinomialTest(9, 10, null=1),
        bm.BinomialTest(9 * 10**8, 10**9),
        bm.TTest.from_statistic(-60, 2000),
    ],
)
def test_extreme_results_plot_within_finite_axes(test):
    result = test.compare()
    for plot in ("bic", "probabilities", "prior_posterior", "predictive"):
        figure = getattr(result, f"plot_{plot}")()
        assert not any("nan" in text or "inf" in text for text in texts(figure))
        assert np.isfinite(figure.axes[0].axis()).all()


def test_long_and_mathematical_names_are_drawn_literally():
    name = r"_$\frac$ " + "a very long name " * 5
    data = load("toothgrowth").rename(columns={"supp": "$_$", "len": "$^$"})
    data["$_$"] = data["$_$"].map({"OJ": name, "VC": "$^$"})
    result = bm.ANOVA("`$^$` ~ dose * `$_$`", data).compare()
    binomial = bm.BinomialTest(
        9, 12, hypotheses={"$^$": bm.Point(0.5), name: bm.Beta(1, 1)}
    ).compare()
    for figure in (
        result.plot_probabilities(),
        result.plot_interaction(),
        figure_of(result.plot_posterior()),
        binomial.plot_predictive(),
        binomial.plot_prior_posterior(),
    ):
        own = [text for text in texts(figure) if "$" in text]
        assert own
        assert not any(map(is_math_text, own))


def marks(axes, marker):
    return [each for each in axes.lines if each.get_marker() == marker]


def test_the_interaction_plot_keeps_each_cell_in_its_place():
    index = pd.MultiIndex.from_product([["pre", "post"], ["y", "x"], ["q", "p"], range(3)])
    data = index.to_frame(index=False, name=["a", "b", "c", "copy"])
    data["y"] = np.arange(24.0) // 3 * 10 + data["copy"]
    result = bm.ANOVA("y ~ a * b * c", data).compare()
    figure = result.plot_interaction("a", "b", "c", prob=0.8)
    assert any("80%" in text for text in texts(figure))
    panel, cells = figure.axes[1], data[data.c == "p"]
    assert panel.get_title() == "c: p"
    assert [tick.get_text() for tick in panel.get_xticklabels()] == ["pre", "post"]
    points = np.concatenate([each.get_ydata() for each in marks(panel, ".")])
    assert sorted(points) == sorted(cells.y)
    for name, observed, estimated in zip(
        "yx", panel.collections[::2], (marks(panel, m)[0] for m in "os"), strict=True
    ):
        means = cells[cells.b == name].groupby("a", sort=False).y.mean()
        assert estimated.get_label() == name
        assert [bar[0, 1] for bar in observed.get_segments()] == list(means)
        np.testing.assert_allclose(estimated.get_ydata(), means, atol=0.7)


def test_each_subject_has_a_line():
    sleep = load("sleep")
    result = bm.ANOVA("extra ~ group", sleep, subject="ID").compare()
    lines = {tuple(each.get_ydata().round(9)) for each in marks(result.plot_data().axes[0], ".")}
    assert lines == set(sleep.groupby("ID").extra.agg(tuple))


def test_each_group_has_its_own_slope():
    x = np.tile(np.linspace(0, 10, 40), 2)
    y = np.repeat([2, -1], 40) * x + np.random.default_rng(1).normal(0, 0.3, 80)
    data = {"x": x, "g": np.repeat(["up", "down"], 40), "y": y}
    figure = bm.Regression("y ~ x * g", data).compare().plot_data()
    for group, slope in (("up", 2), ("down", -1)):
        np.testing.assert_allclose(np.polyfit(*line(figure, group), 1), [slope, 0], atol=0.2)


def test_the_predictive_check_shows_each_measure_of_a_correlation_apart():
    teeth = load("toothgrowth")[::4]
    figure = figure_of(bm.Correlation(teeth.len, teeth.dose).compare().plot_ppc(num_samples=5))
    assert [len(axes.lines) for axes in figure.axes] == [6, 6]


def test_a_plot_without_meaning_is_refused():
    result = bm.BinomialTest(9, 12).compare()
    for call, message in (
        (result.plot_effects, "space of models"),
        (result.plot_ppc, "too few observations"),
        (lambda: result.plot_prior_posterior("H0"), "proper prior"),
        (lambda: result.plot_posterior("H0"), "varies"),
        (bm.ANOVA("len ~ supp", load("toothgrowth")).compare().plot_predictive, "improper"),
    ):
        with pytest.raises(bm.InputError, match=message):
            call()
