"""The prose, the plot, the JSON and the classical p agree, for any null and order of hypotheses."""

import itertools
import math
import re

import numpy as np
import pytest
from scipy import stats

import bayesmodels as bm

SCORES = stats.norm.ppf((np.arange(30) + 0.5) / 30)
X = SCORES + 0.58
T = stats.ttest_1samp(X, 0).statistic


def by_tails(distribution, statistic):
    below, above = distribution.cdf(statistic), distribution.sf(statistic)
    return {"less": below, "greater": above, "two-sided": 2 * min(below, above)}


def correlation_p(null):
    if null:
        return by_tails(stats.norm(math.atanh(null), 27**-0.5), math.atanh(0.4))
    return by_tails(stats.t(28), 0.4 * math.sqrt(28 / 0.84))


def binomial_p(null):
    sides = ("less", "greater", "two-sided")
    return {side: stats.binomtest(20, 30, null, side).pvalue for side in sides}


# The test, its usual null, a prior over its range, other points, and each side's p given a null.
KINDS = {
    "t": (
        lambda **options: bm.TTest(X, **options),
        0,
        bm.Cauchy(0, 1),
        (-0.3, 0.5),
        lambda null: by_tails(stats.nct(29, null * 30**0.5), T),
    ),
    "correlation": (
        lambda **options: bm.Correlation.from_statistic(0.4, 30, **options),
        0,
        bm.StretchedBeta(1),
        (-0.3, 0.5),
        correlation_p,
    ),
    "binomial": (
        lambda **options: bm.BinomialTest(20, 30, **options),
        0.5,
        bm.Beta(1, 1),
        (0.25, 0.8),
        binomial_p,
    ),
}


def declarations(usual, prior, others):
    """A null, its rival, and the side of it that the rival is on."""
    for null in (usual, *others):
        yield null, prior, "two-sided"
        yield null, prior.truncate(null, None), "greater"
        yield null, prior.truncate(None, null), "less"
    yield usual, bm.Point(others[0]), "less"
    yield usual, bm.Point(others[1]), "greater"


@pytest.mark.parametrize("kind", KINDS)
def test_directions_agree(kind):
    make, usual, prior, others, p_values = KINDS[kind]
    for (null, rival, side), step in itertools.product(declarations(usual, prior, others), (1, -1)):
        hypotheses = dict([("nothing", bm.Point(null)), ("theory", rival)][::step])
        result = make(hypotheses=hypotheses).compare()
        values, log_bf = result.to_dict(), result.log_bayes_factor("theory", "nothing")
        claim = "two-sided" if side == "two-sided" else f"is {side} than {null:g}"
        assert values["facts"]["Direction"].endswith(claim)
        ((name, classical),) = values["classical"].items()
        assert name.endswith(side)
        assert classical["p_value"] == pytest.approx(p_values(null)[side])
        better, worse = ("theory", "nothing")[:: 1 if log_bf > 0 else -1]
        assert values["hypotheses"][result.names[1]]["log_bf"] == pytest.approx(step * log_bf)
        assert claim in " ".join(str(result).split())
        if side != "two-sided" and not isinstance(rival, bm.Point):
            assert (
                f" {'<' if side == 'less' else '>'} {null:g}".replace("-", "−") in result.report()
            )
        for text in (str(result), result.report()):
            text = " ".join(text.split())
            assert re.search(f"times as likely under {better} as under {worse}", text)
        if not isinstance(rival, bm.Point):
            densities = result.test.models["theory"].densities()
            point = np.array([null + (-1e-12 if side == "less" else 1e-12)])
            assert densities.null == null
            heights = densities.log_prior(point) - densities.log_posterior(point)
            assert heights == pytest.approx(log_bf, abs=1e-6)


@pytest.mark.parametrize("step", [1, -1])
def test_the_plot_points_the_same_way(step):
    hypotheses = dict([("theory", bm.Point(0.5)), ("nothing", bm.Point(0))][::step])
    result = bm.TTest(X, hypotheses=hypotheses).compare()
    (axes,) = result.plot_bic().axes
    assert axes.get_xlabel().endswith(f"over {result.names[0]}")
    marks = [x for line in axes.lines if line.get_marker() != "None" for x in line.get_xdata()]
    assert marks
    assert (np.sign(marks) == -step).all()


@pytest.mark.parametrize("kind", KINDS)
def test_points_without_a_null_claim_no_direction(kind):
    make, _, _, others, _ = KINDS[kind]
    for points in itertools.permutations(others):
        test = make(hypotheses={str(value): bm.Point(value) for value in points})
        assert (test.describe().facts["Direction"], test.classical()) == ("two-sided", {})
