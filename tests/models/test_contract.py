"""What every test class owes its users, whatever it tests."""

import json
import math
import pickle
from dataclasses import dataclass

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import special, stats

import bayesmodels as bm
from tests.designs import between, load, predictors, repeated

RNG = np.random.default_rng(11)
X = RNG.normal(0.6, 1, 14)
Y = 0.5 * X + RNG.normal(-0.5, 1, 14)
TABLE = pd.DataFrame({"df": [1, 2, 2, 18], "ss": [5.0, 9, 4, 20]}, ["A", "B", "A:B", "Error"])


@dataclass(frozen=True)
class RateTest(bm.HypothesisTest):
    counts: np.ndarray
    hypotheses = {"H0": bm.Point(1), "H1": pm.Gamma.dist(2, 2)}  # noqa: RUF012

    def build(self, hypothesis):
        pm.Poisson("counts", hypothesis.to_pymc("rate"), observed=self.counts)

    def analytic_evidence(self, hypothesis):
        if isinstance(hypothesis, bm.Point):
            return stats.poisson.logpmf(self.counts, hypothesis.value).sum()
        shape = 2 + self.counts.sum()
        constant = math.log(4) - special.gammaln(self.counts + 1).sum()
        return constant + math.lgamma(shape) - shape * math.log(2 + len(self.counts))


def ancova():
    _, data = between((2,), 9, missing=0.1)
    return bm.ANOVA("y ~ a * x", data.assign(x=np.cos(data.index)), covariates="x", keep="a")


TESTS = {
    "binomial": lambda: bm.BinomialTest(14, 20, alternative="greater"),
    "one sample": lambda: bm.TTest(X, mu=0.1, prior=bm.Cauchy(0, 1).outside(-0.2, 0.2)),
    "two samples": lambda: bm.TTest(1e9 + X, 1e9 + Y[:9], mu=0.2),
    "t statistic": lambda: bm.TTest.from_statistic(2.5, 12, 15, prior=bm.Normal(0.4, 0.3)),
    "anova": lambda: bm.ANOVA("len ~ supp * dose", load("toothgrowth"), keep=["supp", "dose"]),
    "ancova": ancova,
    "within": lambda: bm.ANOVA(*repeated(4, (2,), effect=1), subject="id"),
    "ordered": lambda: bm.ANOVA(*between((3,), 5), hypotheses={"h": bm.Order("a", [2, 1, 0])}),
    "table": lambda: bm.ANOVA.from_table(TABLE, keep=["A", "B"]),
    "one f": lambda: bm.ANOVA.from_statistic(4.2, 2, 18, subjects=10),
    "contrast": lambda: bm.ANOVA(*between((3,), 5)).contrast("a", {0: -1, 2: 1}).test,
    "regression": lambda: bm.Regression(*predictors(2, 20), keep="x0"),
    "glm": lambda: bm.GLM("k ~ a", {"k": [4, 6, 9], "n": [12] * 3, "a": list("ppq")}, trials="n"),
    "mixed contrast": lambda: TESTS["glm"]().pairs("a")["p", "q"],
    "r squared": lambda: bm.Regression.from_statistic(0.3, 40, 2),
    "unequal variances": lambda: bm.TTest(X, 3 * Y[:9], equal_var=False),
    "multinomial": lambda: bm.MultinomialTest({"a": 9, "b": 4, "c": 2}),
    "correlation": lambda: bm.Correlation(X, Y),
    "contingency": lambda: bm.ContingencyTest([[12, 5], [7, 16]]),
    "meta": lambda: bm.MetaTTest([2.1, 0.4], [20, 35]),
    "meta-analysis": lambda: bm.MetaAnalysis([0.5, 0.1, 0.7], [0.2, 0.15, 0.3]),
    "ranks": lambda: bm.RankTest(X, Y.round()),
    "two rates": lambda: bm.ProportionTest([12, 7], [17, 23]),
    "variances": lambda: bm.VarianceTest(X, 2 * Y, Y[:9]),
    "partial": lambda: bm.Correlation(X, Y, controls=np.cos(X)),
    "own": lambda: RateTest(np.array([3, 1, 4, 1, 2, 0, 2])),
}


@pytest.fixture(params=TESTS, scope="module")
def result(request):
    return TESTS[request.param]().compare(random_seed=1)


def test_every_built_in_class_is_covered():
    exported = {value for value in vars(bm).values() if isinstance(value, type)}
    classes = {value for value in exported if issubclass(value, bm.HypothesisTest)}
    assert classes - {bm.HypothesisTest} <= {type(make()) for make in TESTS.values()}


def test_is_immutable_and_picklable(result):
    with pytest.raises(AttributeError):
        result.test.hypotheses = {}
    copy = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(copy.test.compare().summary(), result.summary())


def test_the_tables_are_consistent(result):
    table, (first, *_, last) = result.summary(), result.names
    assert set(table.method) == {"analytic"}
    assert table.posterior_prob.sum() == pytest.approx(1)
    odds = table.posterior_prob / table.prior_prob
    assert math.log(odds[last] / odds[first]) == pytest.approx(result.log_bayes_factor(last, first))
    assert result.bayes_factor(last, first) * result.bayes_factor(first, last) == pytest.approx(1)
    assert (table.bic.isna() == (table.bic_note != "")).all()
    assert list(result.bic_check().index) == list(result.names[1:])
    stored = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert stored["hypotheses"][last]["log_bf"] == table.log_bf[last]
    assert last in str(result)


def test_a_test_and_its_result_agree_on_each_hypothesis(result):
    test, table = result.test, result.summary()
    for name in result.names:
        assert test.bic(name).value == pytest.approx(table.bic[name], nan_ok=True)
        assert test.models[name].evidence().log == pytest.approx(table.log_evidence[name], abs=0.01)
    for call in (test.bic, test.to_pymc, result.posterior):
        with pytest.raises(bm.InputError, match="typo"):
            call("typo")


def test_smc_integrates_the_same_model(result):
    test, name = result.test, result.names[-1]
    smc = test.compare(method="smc", random_seed=2)
    for hypothesis in result.names:
        exact, estimate = result.evidences[hypothesis], smc.evidences[hypothesis]
        allowed = min(0.03, 4 * math.hypot(exact.se, estimate.se)) + 1e-6
        assert estimate.log == pytest.approx(exact.log, abs=allowed)
    exact, sampled = (r.posterior(name, random_seed=3).posterior.dataset for r in (result, smc))
    assert set(exact) & set(sampled)
    for variable in set(exact) & set(sampled):
        ours, theirs = (
            d[variable].quantile([0.25, 0.75], ("chain", "draw")) for d in (exact, sampled)
        )
        assert (abs(ours - theirs) <= 0.2 * (ours[1] - ours[0]) + 1e-9).all(), variable


def test_arviz_reads_every_posterior(result):
    for name in result.names:
        tree = result.posterior(name, draws=100)
        assert tree.posterior.sizes["chain"] > 1
        assert np.isfinite(az.summary(tree, kind="stats")["mean"].astype(float)).all()
        (log_likelihood,) = tree.log_likelihood.values()
        assert np.isfinite(log_likelihood).all()
