"""Priors and orders of variances."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import bayesmodels as bm
from tests.designs import load
from tests.routes import assert_routes_agree

SDS, NS = np.array([1.0, 1.6, 1.4, 2.5]), np.array([9, 12, 7, 10])


def test_a_prior_on_the_ratio_against_the_f_distribution():
    def density(log_ratio):
        shrink = math.exp(-2 * log_ratio)
        return stats.f.pdf((2.1 / 1.3) ** 2 * shrink, 29, 34) * shrink

    average = integrate.quad(lambda x: density(x) * 2 * stats.norm.pdf(x, 0, 0.4), 0, 4)[0]
    options = {"prior": bm.Normal(0, 0.4), "alternative": "greater"}
    test = bm.VarianceTest.from_statistic([2.1, 1.3], [30, 35], **options)
    assert test.compare().bayes_factor("H1", "H0") == pytest.approx(average / density(0))
    # A uniform share of the precision makes twice the log ratio logistic.
    same = ({"prior": bm.Logistic(0, 0.5)}, {"concentration": 1})
    first, second = (bm.VarianceTest.from_statistic([2, 1], [9, 7], **o).compare() for o in same)
    np.testing.assert_allclose(*(r.summary()[["log_evidence", "bic"]] for r in (first, second)))
    assert bm.robustness(test, scales=[0.8]).sizes["scale"] == 2


def test_smc_integrates_the_same_ratio():
    assert_routes_agree(bm.VarianceTest.from_statistic([2, 1], [9, 7], prior=bm.Normal(0.3, 0.4)))


@pytest.mark.parametrize("concentration", [0.5, 30])
def test_the_orders_of_all_groups_average_to_the_free_model(concentration):
    orders = {str(p): bm.Order("group", p) for p in itertools.permutations([1, 2, 3])}
    options = {"hypotheses": orders, "concentration": concentration}
    result = bm.VarianceTest.from_statistic(SDS, NS, **options).compare()
    gains = [result.bayes_factor(name, "H1") for name in orders]
    assert np.mean(gains) == pytest.approx(1, abs=1e-5)


def test_an_order_with_a_tie_against_draws_from_its_prior():
    rng, shapes = np.random.default_rng(0), (NS - 1) / 2
    precisions = -np.sort(-rng.gamma(0.5, size=(400_000, 3)))[:, [0, 1, 1, 2]]

    def log_likelihood(values):
        return np.log(values) @ shapes - shapes.sum() * np.log(values @ (shapes * SDS**2))

    logs = log_likelihood(precisions) - log_likelihood(np.ones(4))
    order = {"h": bm.Order("group", [1, (2, 3), 4])}
    result = bm.VarianceTest.from_statistic(SDS, NS, hypotheses=order).compare(random_seed=1)
    assert result.bayes_factor("h", "H0") == pytest.approx(np.exp(logs).mean(), rel=0.01)
    sigma = result.posterior("h").posterior.sigma.values.reshape(-1, 4)
    expected = special.softmax(logs) @ np.log(precisions[:, 0] / precisions[:, 3]) / 2
    assert np.log(sigma[:, 3] / sigma[:, 0]).mean() == pytest.approx(expected, abs=0.02)
    assert (np.diff(sigma) >= 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alternative": "less", "levels": [0.5, 1, 2]}, "bm.Order"),
        ({"prior": bm.Normal(0, 1)}, "two groups"),
        ({"prior": bm.Beta(4, 4), "levels": [1, 2]}, "concentration"),
        ({"hypotheses": {"h": bm.Order("supp", [1, 2])}}, "no factor 'supp'"),
        ({"hypotheses": {"h": bm.Order("dose", [(0.5, 1, 2)])}}, "Tying"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bm.InputError, match=message):
        bm.VarianceTest.from_data(load("toothgrowth"), "len", "dose", **options)
