"""High-precision reference values, many of them at extreme inputs."""

import json
import math
from functools import partial

import pytest

import bayesmodels as bm
from tests.designs import ROOT, load

STATISTICS = json.loads((ROOT / "tests/data/statistics.json").read_text())
LINEAR = json.loads((ROOT / "tests/data/linear.json").read_text())


def declare(kind, arguments):
    arguments = dict(arguments)
    interval = arguments.pop("interval", None)
    if kind == "regression":
        return bm.Regression.from_statistic(**arguments)
    if kind == "contingency":
        return bm.ContingencyTest(**arguments)
    if kind == "correlation":
        make, prior = bm.Correlation.from_statistic, bm.StretchedBeta(arguments.pop("kappa"))
    elif kind == "meta_ttest":
        make = partial(bm.MetaTTest, heterogeneity=bm.Point(0))
        prior = bm.Cauchy(0, arguments.pop("scale"))
    else:
        make = bm.BinomialTest if kind == "binomial" else bm.TTest.from_statistic
        given = {key: value for key, value in arguments.pop("prior").items() if value is not None}
        if (family := given.pop("family")) == "logistic":
            null = arguments["null"]
            prior = bm.LogOdds(bm.Logistic(math.log(null / (1 - null)), **given))
        else:
            prior = getattr(bm, family.title().replace("_", ""))(**given)
    return make(**arguments, prior=prior.truncate(*interval) if interval else prior)


@pytest.mark.parametrize("case", STATISTICS, ids=lambda case: case["kind"])
def test_statistics(case):
    result = declare(case["kind"], case["args"]).compare(method="analytic")
    expected = pytest.approx(case["log_bf10"], rel=1e-10, abs=1e-7)
    assert result.log_bayes_factor("H1", "H0") == expected


@pytest.mark.parametrize("case", LINEAR, ids=lambda case: case["id"])
def test_linear_models(case):
    # The reference has Rouder's prior, and on single trials too.
    repeated = {"subject": case["subject"], "average": False, "scales": {"random": 1}}
    options = repeated if case["subject"] else {}
    result = getattr(bm, case["class"])(case["formula"], load(case["id"]), **options).compare()
    assert result.summary()["se"].max() <= 2e-3
    for model in case["models"]:
        error = math.hypot(model["se"], result.log_bayes_factor_error(model["model"], "null"))
        expected = pytest.approx(model["log_bf"], abs=5 * error)
        assert result.log_bayes_factor(model["model"], "null") == expected
