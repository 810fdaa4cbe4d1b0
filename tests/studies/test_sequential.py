import io
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesmodels as bm

RNG = np.random.default_rng(1)
X, Y = RNG.normal(0.7, 1, (2, 24))
TEETH = pd.read_csv("examples/data/toothgrowth.csv").sample(frac=1, random_state=0)
SLOPES = pd.read_csv("tests/data/rm_slopes.csv")
SIGNS = pd.DataFrame({"x": X > 0.7, "y": Y > 0.7})

# Each test on its first n steps, with the number of steps and how many are too few.
TESTS = {
    "binomial": (lambda n: bm.BinomialTest.from_outcomes(X[:n] > 0), 24, 0),
    "paired": (lambda n: bm.TTest(X[:n], Y[:n], paired=True), 24, 1),
    "correlation": (lambda n: bm.Correlation(X[:n], Y[:n]), 24, 2),
    "table": (lambda n: bm.ContingencyTest.from_data(SIGNS[:n], "x", "y"), 24, 0),
    "meta": (lambda n: bm.MetaTTest(X[:n], 20), 6, 0),
    "regression": (lambda n: bm.Regression("y ~ x", {"x": X[:n], "y": Y[:n]}), 24, 2),
    "anova": (lambda n: bm.ANOVA("len ~ supp * dose", TEETH[:n]), 20, 8),
    "repeated": (
        lambda n: bm.ANOVA("y ~ A * B", SLOPES[SLOPES["id"].factorize()[0] < n], subject="id"),
        4,
        0,
    ),
}


@pytest.mark.parametrize(("make", "steps", "too_few"), TESTS.values(), ids=TESTS)
def test_each_look_is_the_test_of_the_data_so_far(make, steps, too_few):
    study = bm.sequential(make(steps))
    assert study["n"].values.tolist() == list(range(1, steps + 1))
    for n in (steps - 2, steps):
        expected = make(n).compare().summary().iloc[-1]
        for name in ("log_bf", "bic_log_bf"):
            assert study[name].sel(n=n) == pytest.approx(expected[name], abs=1e-9)
    early = study.isel(n=slice(too_few))
    assert early["log_bf"].isnull().all()
    assert not early["defined"].any()
    assert all(early["note"].values)


def test_it_stops_at_the_first_look_that_reaches_a_bound(tmp_path):
    # n successes in a row give 2ⁿ / (n + 1), which is exactly 16 at n = 7; BIC gives 2ⁿ / √n.
    test = bm.BinomialTest.from_outcomes([1] * 8 + [0] * 8)
    study = bm.sequential(test, bounds=16)
    assert (study["stop"], study["decision"], study["bic_stop"]) == (7, "H1", 6)
    assert bm.sequential(test, bounds=16, looks=[4, 8, 12])["stop"] == 8
    assert bm.sequential(test, "H0", bounds=(0, 3))["decision"] == "H0"
    assert math.isnan(bm.sequential(test, bounds=100)["stop"])
    study.to_netcdf(tmp_path / "study.nc")


def test_a_terms_path_ends_at_its_inclusion_bayes_factor():
    test = bm.ANOVA("len ~ supp * dose", TEETH)
    study = bm.sequential(test, term="supp", looks=[2, 30, 60])
    assert study["log_bf"][-1] == test.compare().effects().loc["supp", "log_bf"]
    labels = [text.get_text() for text in bm.plot_sequential(study).legends[0].get_texts()]
    assert {"full Bayes", "BIC", "undefined"} <= set(labels)


def test_smc_ends_at_the_full_result_of_the_same_seed():
    test, options = bm.BinomialTest.from_outcomes(X > 0), {"method": "smc", "random_seed": 3}
    study = bm.sequential(test, looks=[10, 24], **options)
    assert study["log_bf"][-1] == test.compare(**options).log_bayes_factor("H1", "H0")
    assert abs(study["log_bf"][0] - bm.sequential(test)["log_bf"].sel(n=10)) < 5 * study["se"][0]


@dataclass(frozen=True)
class RateTest(bm.HypothesisTest):
    """A user's own test of two Poisson rates."""

    counts: tuple

    @property
    def hypotheses(self):
        return {"one": bm.Point(1), "two": bm.Point(2)}

    def build(self, hypothesis):
        import pymc as pm

        pm.Poisson("counts", hypothesis.to_pymc("rate"), observed=self.counts)

    def analytic_evidence(self, hypothesis):
        return stats.poisson.logpmf(self.counts, hypothesis.value).sum()

    def sequence(self):
        return len(self.counts), "days"

    def after_steps(self, steps):
        return RateTest(self.counts[:steps])


def test_a_users_test_needs_only_the_hooks():
    study = bm.sequential(RateTest((3, 1, 4)))
    expected = np.array([3, 4, 8]) * math.log(2) - [1, 2, 3]
    np.testing.assert_allclose([study["log_bf"], study["bic_log_bf"]], [expected] * 2)
    assert "After 3 days" in study.attrs["summary"]


def test_long_data_get_spaced_looks_that_end_with_all_of_it():
    study = bm.sequential(bm.TTest(np.resize(X, 20_000)))
    assert study.sizes["n"] <= 500
    assert study["n"][-1] == 20_000
    bm.plot_sequential(study).savefig(io.BytesIO())


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (bm.BinomialTest(9, 12), {}, "no order"),
        (bm.ContingencyTest([[1, 2], [3, 4]]), {}, "no order"),
        (bm.Correlation.from_statistic(0.3, 20), {}, "no raw data"),
        (bm.TTest(X), {"looks": [10, 25]}, "only 24"),
        (bm.TTest(X), {"looks": []}, "whole numbers"),
        (bm.TTest(X), {"bounds": (3, 10)}, "either side of 1"),
        (X, {}, "must be a test"),
    ],
)
def test_bad_input_is_refused(test, options, message):
    with pytest.raises(bm.InputError, match=message):
        bm.sequential(test, **options)
