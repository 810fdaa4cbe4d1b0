import io
import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bayesmodels as bm
from bayesmodels.analytic import ttest_log_bf

TEETH = pd.read_csv("examples/data/toothgrowth.csv")


@dataclass(frozen=True)
class MeanTest(bm.HypothesisTest):
    """A user's own test, of one observation with unit variance."""

    value: float
    width: float = 1.0

    @property
    def hypotheses(self):
        return {"zero": bm.Point(0), "$free$": bm.Normal(0, self.width)}

    def build(self, hypothesis):
        import pymc as pm

        pm.Normal("y", hypothesis.to_pymc("mean"), 1, observed=[self.value])

    def analytic_evidence(self, hypothesis):
        return stats.norm.logpdf(self.value, 0, math.hypot(1, hypothesis.spread or 0))

    @property
    def prior_scale(self):
        return self.width

    def with_prior_scale(self, scale):
        return replace(self, width=scale)


def test_a_users_test_peaks_where_theory_says():
    study = bm.robustness(MeanTest(3.0))
    assert study["max_scale"] == pytest.approx(math.sqrt(8), rel=1e-4)
    assert study["max_log_bf"] == pytest.approx(4 - math.log(3))
    assert not study["max_at_end"]
    bm.plot_robustness(study).savefig(io.BytesIO())


def test_smc_carries_its_error():
    test, scales = MeanTest(3.0), [0.3, 3]
    sampled = bm.robustness(test, scales=scales, method="smc", random_seed=0)
    exact = bm.robustness(test, scales=scales)
    assert (sampled["se"] > 0).all()
    assert (abs(sampled["log_bf"] - exact["log_bf"]) < 5 * sampled["se"]).all()
    assert 0.3 < sampled["verdict_range"].sel(end="lower") < 1


@pytest.mark.parametrize(("t", "verdict", "bound"), [(2.9, "H1", 3), (0.5, "H0", 1 / 3)])
def test_the_verdict_ends_where_the_bayes_factor_crosses_its_bound(t, verdict, bound):
    def gap(scale):
        return ttest_log_bf(t, 40, prior=bm.Cauchy(0, scale)) - math.log(bound)

    study = bm.robustness(bm.TTest.from_statistic(t, 40))
    assert study["verdict"].sel(scale=study.attrs["own_scale"]) == verdict
    lower, upper = study["verdict_range"].values
    assert lower == pytest.approx(optimize.brentq(gap, 0.01, 0.7))
    if verdict == "H1":
        assert upper == pytest.approx(optimize.brentq(gap, 0.7, 10))
    else:
        assert upper == study["scale"][-1]
        assert study["verdict_changes"].values.tolist() == [True, False]
        assert study["max_at_end"]


@pytest.mark.parametrize(
    ("make", "own"),
    [
        (lambda s: bm.BinomialTest(20, 30, prior=bm.Beta(1 / s, 1 / s), alternative="greater"), 1),
        (lambda s: bm.Correlation.from_statistic(0.4, 30, prior=bm.StretchedBeta(s)), 1),
        (lambda s: bm.ContingencyTest([[12, 5], [7, 16]], concentration=1 / s), 1),
        (lambda s: bm.MetaTTest([2, 1], 20, prior=bm.Cauchy(0, s)), 0.7),
        (lambda s: bm.ANOVA("len ~ supp * dose", TEETH, scales={"fixed": s}), 0.5),
        (lambda s: bm.Regression.from_statistic(0.3, 40, 2, scale=s), 0.35),
    ],
)
def test_each_point_is_the_test_declared_with_that_scale(make, own):
    study = bm.robustness(make(own), scales=[0.2, 1.5])
    assert study["scale"].values.tolist() == [0.2, own, 1.5]
    for scale in study["scale"].values:
        expected = make(scale).compare().summary()["log_bf"].iloc[-1]
        assert study["log_bf"].sel(scale=scale) == pytest.approx(expected)


def test_an_anova_follows_a_term_or_a_pair_of_models():
    test = bm.ANOVA("len ~ supp * dose", TEETH)
    term, pair = bm.robustness(test, term="dose:supp"), bm.robustness(test, b="dose + supp")
    np.testing.assert_allclose(term["log_bf"], pair["log_bf"], atol=1e-9)


def test_a_result_lends_its_prior_probabilities():
    result = bm.ANOVA("len ~ supp * dose", TEETH).compare(prior_probs=[9, 1, 2, 1, 5])
    study = bm.robustness(result, term="supp", models="all", scales=[1])
    assert study["log_bf"].sel(scale=0.5) == pytest.approx(result.effects("all")["log_bf"]["supp"])


def test_scales_without_a_proper_prior_are_marked(tmp_path):
    study = bm.robustness(bm.ContingencyTest([[12, 5], [7, 16]]))
    assert (study["log_bf"].isnull() == (study["scale"] >= 2)).all()
    assert "concentration" in study["note"][-1].item()
    assert study["verdict"][-1] == "undefined"
    study.to_netcdf(tmp_path / "study.nc")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scales": [0, 1]}, "above 0"),
        ({"scales": [1]}, "other than"),
        ({"bounds": 0.5}, "bounds"),
        ({"a": "H1", "b": "H1"}, "different"),
        ({"a": "H2"}, "no hypothesis"),
        ({"term": "x"}, "space of models"),
        ({"a": "H1", "term": "x"}, "not both"),
        ({"method": "exact"}, "method"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(bm.InputError, match=message):
        bm.robustness(bm.BinomialTest(9, 12), **options)
