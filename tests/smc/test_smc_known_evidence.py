"""Models of many kinds, against closed forms and quadrature."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import special, stats
from smc_exact import assert_evidence, log_quad, normal_evidence

from bayesmodels import smc
from tests.benchmarks.smc_problems import PROBLEMS, hierarchical

Y = np.random.default_rng(3).normal(size=12)


@pytest.mark.parametrize(
    "name",
    [
        "centred_30_precise",
        "stevens",
        "dirichlet_multinomial",
    ],
)
def test_standard_problems(name):
    assert_evidence(*PROBLEMS[name](7), target_error=None)


def test_non_centred_model_of_precise_data():
    assert_evidence(*hierarchical(7, groups=8, centred=False, noise=0.2))


def test_a_model_without_parameters_is_exact():
    with pm.Model() as model:
        pm.Binomial("y", 5, 0.3, observed=2)
    run = smc.integrate(model)
    assert run.evidence.log == pytest.approx(stats.binom.logpmf(2, 5, 0.3), abs=1e-12)
    assert run.evidence.se == 0
    assert run.draws(2, 10, np.random.default_rng(0)) == {}


def test_data_containers_coordinates_and_zero_sums():
    with pm.Model(coords={"group": range(6)}) as model:
        effect = pm.ZeroSumNormal("effect", pm.HalfNormal("tau", 2), dims="group")
        pm.Normal("y", effect, 1, observed=pm.Data("data", Y[:6], dims="group"), dims="group")

    def density(tau):
        covariance = np.eye(6) + tau**2 * (np.eye(6) - 1 / 6)
        return np.exp(normal_evidence(Y[:6], covariance)) * stats.halfnorm.pdf(tau, scale=2)

    assert_evidence(model, log_quad(density, 0, 30))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_named_dimensions():
    with pm.Model(coords={"group": range(3)}) as model:
        mean = pmd.Normal("mean", pmd.Normal("grand"), dims="group")
        pmd.Normal("y", mean, 1, observed=pmd.as_xtensor(Y[:3], dims=("group",)), dims="group")
    assert_evidence(model, normal_evidence(Y[:3], 2 * np.eye(3) + 1))


def test_missing_values_in_a_nested_model():
    with pm.Model("study") as model, pytest.warns(pm.exceptions.ImputationWarning):
        pm.Normal("y", pm.Normal("mean"), 1, observed=[np.nan, *Y[:6]])
    run = assert_evidence(model, normal_evidence(Y[:6], np.eye(6) + 1))
    assert set(run.draws(1, 5, 0)) == {"study::mean", "study::y_unobserved"}


def test_censored_data_and_a_truncated_prior():
    y = np.minimum(Y, 0.5)
    with pm.Model() as model:
        mean = pm.Truncated("mean", pm.Cauchy.dist(0, 1), lower=0)
        pm.Censored("y", pm.Normal.dist(mean, 1), lower=None, upper=0.5, observed=y)

    def density(mean):
        terms = np.where(y < 0.5, stats.norm.pdf(y, mean), stats.norm.sf(0.5, mean))
        return terms.prod() * stats.halfcauchy.pdf(mean)

    assert_evidence(model, log_quad(density, 0, 6))


def test_a_bound_that_is_a_parameter():
    with pm.Model() as model:
        pm.Binomial("y", 10, pm.Uniform("rate", 0, pm.Uniform("ceiling")), observed=3)
    assert_evidence(model, log_quad(lambda p: -np.log(p) * stats.binom.pmf(3, 10, p), 0, 1))


def test_a_likelihood_with_a_wall():
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("limit", 2, 1), observed=[0.5, 2.5, 1.0])
    assert_evidence(model, np.log(2 / 5) - 5 * np.log(2.5))


def test_heavy_tails_that_the_data_leave_alone():
    with pm.Model() as model:
        pm.Cauchy("y", pm.Cauchy("x", 0, 1, shape=3)[:2], 1, observed=[0, 30])
    assert_evidence(model, stats.cauchy.logpdf([0, 30], 0, 2).sum())


def test_a_prior_whose_draws_underflow():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 0.001, 0.001), observed=[0, 0, 0])
    assert_evidence(model, 0.001 * np.log(0.001 / 3.001))


def test_data_far_from_the_prior():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mean"), 1, observed=60.0)
    assert_evidence(model, stats.norm.logpdf(60, 0, np.sqrt(2)))


def test_a_thin_curved_ridge():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a") * pm.Normal("b"), 0.01, observed=0.5)
    exact = log_quad(
        lambda a: 2 * stats.norm.pdf(a) * stats.norm.pdf(0.5, 0, np.hypot(a, 0.01)), 0, 9
    )
    assert_evidence(model, exact)


def test_an_lkj_prior():
    pairs = Y.reshape(6, 2)
    with pm.Model() as model:
        factor, _, _ = pm.LKJCholeskyCov("factor", n=2, eta=2, sd_dist=pm.Gamma.dist(4, 4))
        pm.MvNormal("y", np.zeros(2), chol=factor, observed=pairs)
    sd = (np.arange(120) + 0.5) / 30
    a, b, r = np.meshgrid(sd, sd, (np.arange(100) + 0.5) / 50 - 1, sparse=True)
    (xx, xy), (_, yy) = pairs.T @ pairs
    terms = (
        -(xx / a**2 + yy / b**2 - 2 * r * xy / (a * b)) / (2 * (1 - r**2))
        - 6 * np.log(2 * np.pi * a * b * np.sqrt(1 - r**2))
        + np.log(0.75 * (1 - r**2))
        + stats.gamma.logpdf(a, 4, scale=0.25)
        + stats.gamma.logpdf(b, 4, scale=0.25)
    )
    assert_evidence(model, special.logsumexp(terms) - np.log(30 * 30 * 50))


@pytest.mark.parametrize("kind", ["multivariate", "random walk"])
def test_funnels_in_vectors(kind):
    steps = np.minimum.outer(np.arange(6), np.arange(6))
    fixed, scaled = (0, np.eye(6) + 0.5) if kind == "multivariate" else (1, steps)
    with pm.Model() as model:
        tau = pm.HalfNormal("tau")
        if kind == "multivariate":
            latent = pm.MvNormal("latent", np.zeros(6), tau**2 * scaled)
        else:
            latent = pm.GaussianRandomWalk("latent", 0, tau, init_dist=pm.Normal.dist(), steps=5)
        pm.Normal("y", latent, 1, observed=Y[:6])

    def density(tau):
        covariance = np.eye(6) + fixed + tau**2 * scaled
        return np.exp(normal_evidence(Y[:6], covariance)) * stats.halfnorm.pdf(tau)

    assert assert_evidence(model, log_quad(density, 0, 8)).diagnostics["non_centred"] == 6


def test_unbounded_integers():
    with pm.Model() as model:
        pm.Binomial("y", pm.Poisson("present", 10, shape=2), 0.4, observed=[3, 8])
    assert_evidence(model, stats.poisson.logpmf([3, 8], 4).sum())


def test_a_likelihood_written_in_python_without_a_gradient():
    @pytensor.wrap_py(itypes=[pt.dvector], otypes=[pt.dscalar])
    def log_likelihood(mean):
        return np.asarray(-0.5 * (mean - 1) @ (mean - 1) - np.log(2 * np.pi))

    with pm.Model() as model:
        pm.Potential("data", log_likelihood(pm.Normal("mean", shape=2)))
    exact = 2 * stats.norm.logpdf(1, 0, np.sqrt(2))
    assert_evidence(model, exact, potentials={"data": "likelihood"})


def test_more_terms_than_a_numpy_function_takes():
    y = np.tile(Y, 3)
    with pm.Model() as model:
        mean = pm.Normal("mean")
        for index, value in enumerate(y):
            pm.Normal(f"y{index}", mean, 1, observed=value)
    assert_evidence(model, normal_evidence(y, np.eye(36) + 1))
