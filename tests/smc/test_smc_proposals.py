"""The estimate is unbiased only if the reference draws from exactly the density that it states."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bayesmodels.smc.particles import (
    balanced_covariance,
    covariance,
    next_temperature,
    relative_ess,
    resample,
)
from bayesmodels.smc.proposal.flow import Features, fit_flow
from bayesmodels.smc.proposal.marginals import Marginals
from bayesmodels.smc.proposal.mixture import Component, StudentMixture

quick = settings(derandomize=True, max_examples=15, deadline=None)
seeds = st.integers(0, 2**32)


def funnel_flow(rng, marginal):
    conditioner, category = rng.normal(size=(500, 1)), rng.integers(2, size=(500, 1))
    real = np.hstack([conditioner, category + np.exp(conditioner / 3) * rng.normal(size=(500, 3))])
    weights = np.full(500, 1 / 500)
    if marginal:
        return Marginals.fit(real, weights)
    return fit_flow(
        real, category, weights, np.array([0]), Features(np.array([0.3]), np.array([2]))
    )


def mixture_with_a_flow(rng):
    plain = Component(0.4, np.ones(4), 1.5 * np.eye(4), 4.0, np.array([[0.3, 0.7]]))
    bent = Component(
        0.6, np.zeros(1), np.eye(1), 9.0, np.array([[0.6, 0.4]]), funnel_flow(rng, False)
    )
    return StudentMixture((plain, bent))


@quick
@given(seeds, st.floats(3, 100))
def test_a_component_is_a_multivariate_t(seed, df):
    rng = np.random.default_rng(seed)
    mean, factor = rng.normal(size=3), np.tril(rng.uniform(0.5, 2, (3, 3)))
    mixture, points = (
        StudentMixture((Component(1.0, mean, factor, df, np.empty((0, 0))),)),
        rng.normal(size=(5, 3)),
    )
    expected = stats.multivariate_t(mean, factor @ factor.T, df).logpdf(points)
    np.testing.assert_allclose(mixture.log_density(points), expected)


@quick
@given(seeds, st.booleans())
def test_a_flow_has_an_inverse_and_states_its_jacobian(seed, marginal):
    rng = np.random.default_rng(seed)
    flow, point, category = (
        funnel_flow(rng, marginal),
        rng.normal(size=(1, 4)),
        np.ones((4, 1), int),
    )
    image, log_jacobian = flow.forward(point, category[:1])
    np.testing.assert_allclose(
        flow.backward(*np.hsplit(image, [len(flow.conditioners)]), category[:1]), point, atol=1e-8
    )
    above, below = (flow.forward(point + step * np.eye(4), category)[0] for step in (1e-7, -1e-7))
    assert np.linalg.slogdet((above - below) / 2e-7)[1] == pytest.approx(log_jacobian[0], abs=1e-5)


@quick
@given(seeds)
def test_a_mixture_states_its_gradient(seed):
    rng, nothing = np.random.default_rng(seed), np.empty((0, 0))
    parts = [Component(0.5, rng.normal(size=3), np.tri(3), df, nothing) for df in (3.0, 30.0)]
    mixture, point = StudentMixture(tuple(parts)), rng.normal(size=(1, 3))
    above, below = (mixture.log_density(point + step * np.eye(3)) for step in (1e-5, -1e-5))
    np.testing.assert_allclose(
        mixture.with_gradient(point)[1][0], (above - below) / 2e-5, atol=1e-7
    )


def test_draws_follow_the_density_and_nudges_keep_it():
    rng = np.random.default_rng(0)
    mixture = mixture_with_a_flow(rng)
    points = mixture.draw(40_000, 5, rng)
    for _ in range(3):
        other = stats.norm.logpdf(points[:, :4], 0.5, 0.8).sum(axis=1) - np.log(2)
        weights = np.exp(other - mixture.log_density(points))
        assert abs(weights.mean() - 1) < 4 * stats.sem(weights) < 0.05
        points = mixture.autoregress(points, np.full(len(points), 0.6), rng)


@quick
@given(seeds)
def test_gradients_recover_a_normal_covariance_from_a_small_sample(seed):
    rng = np.random.default_rng(seed)
    factor = np.tril(rng.uniform(0.5, 2, (4, 4)))
    truth, weights = factor @ factor.T, np.full(60, 1 / 60)
    points = rng.normal(size=(60, 4)) @ factor.T
    spreads = (covariance(each, weights) for each in (points, -points @ np.linalg.inv(truth)))
    np.testing.assert_allclose(balanced_covariance(*spreads), truth, rtol=1e-6)


@quick
@given(seeds, st.floats(1, 200))
def test_the_next_temperature_keeps_the_ess_at_any_scale(seed, exponent):
    log_ratio = np.random.default_rng(seed).normal(size=200) * 10**exponent
    beta = next_temperature(log_ratio, 0.0, 0.5)
    assert relative_ess(beta * log_ratio) == pytest.approx(0.5, abs=0.01)


@quick
@given(seeds)
def test_resampling_gives_each_particle_its_share_to_within_one(seed):
    rng = np.random.default_rng(seed)
    weights = np.append(rng.dirichlet(np.full(20, 0.3)), 0)
    counts = np.bincount(resample(weights, 100, rng), minlength=21)
    assert (abs(counts - 100 * weights) < 1).all()
