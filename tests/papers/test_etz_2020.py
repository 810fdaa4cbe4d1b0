"""Every number of Etz, Goodman and Vandekerckhove (2020), to the last digit given."""

import math

import numpy as np
import pytest
from scipy import stats

import bayesmodels as bm
from bayesmodels import classical, weigh
from tests.papers.digits import printed


def test_figure_1():
    hypotheses = {"half": bm.Point(0.5), "three quarters": bm.Point(0.75)}
    result = bm.BinomialTest(20, 30, hypotheses=hypotheses).compare()
    predicted = [math.exp(evidence.log) for evidence in result.evidences.values()]
    assert predicted == [printed(".02798"), printed(".09087")]
    assert result.bayes_factor("three quarters", "half") == printed("3.2473")
    assert result.posterior_probs[1] == printed(".7646")


@pytest.mark.parametrize(
    ("shape", "mode", "above_half", "worth"), [(0.5, ".6724", ".9670", 1), (2, ".6563", ".9599", 4)]
)
def test_figure_2(shape, mode, above_half, worth):
    prior = bm.Beta(shape, shape)
    posterior = weigh.posterior_as_prior(bm.BinomialTest(20, 30, prior=prior))
    assert weigh.summarise(posterior).mode == printed(mode)
    assert posterior.probability(0.5, None) == printed(above_half)
    assert weigh.summarise(prior).effective_sample_size == worth


def test_figure_3():
    posterior = weigh.posterior_as_prior(bm.BinomialTest(20, 30, prior=bm.Beta(2, 2)))
    assert weigh.summarise(posterior).interval == (printed(".482"), printed(".796"))


def test_testing_shades_into_estimation():
    rates = np.linspace(0, 1, 101)
    result = bm.BinomialTest(20, 30, hypotheses={f"{r:.2f}": bm.Point(r) for r in rates}).compare()
    np.testing.assert_allclose(result.posterior_probs, stats.beta.pdf(rates, 21, 11) / 100, 1e-9)


@pytest.mark.parametrize("z", [1.65, 1.8, 1.95])
def test_p_values_contradict_each_other_and_probabilities_cannot(z):
    assert classical.z_p(z, alternative="greater") < 0.05 < classical.z_p(z)
    prior = bm.Cauchy(0, 1)
    sides = {"zero": bm.Point(0), "up": prior.truncate(0, None), "down": prior.truncate(None, 0)}
    split = bm.TTest.from_statistic(z, 1000, hypotheses=sides).compare(prior_probs=[2, 1, 1])
    whole = bm.TTest.from_statistic(z, 1000, prior=prior).compare()
    assert split.posterior_probs[1] < whole.posterior_probs[1]
    assert split.posterior_probs[1:].sum() == pytest.approx(whole.posterior_probs[1])
