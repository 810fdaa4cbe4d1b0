"""Models on which a plain SMC sampler is wrong without saying so."""

import itertools
from dataclasses import replace

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
from pymc.distributions import transforms
from scipy import special, stats
from smc_exact import assert_evidence, log_quad, normal_evidence

import bayesmodels as bm
from bayesmodels import EvidenceError, InputError, smc
from bayesmodels.smc import settings
from tests.benchmarks.smc_problems import PROBLEMS, separated_clusters


def test_initial_values_are_ignored():
    with pm.Model() as model:
        pm.Binomial("y", 100, pm.Beta("rate", 1, 1, initval=0.3), observed=30)
    assert_evidence(model, -np.log(101))


def test_an_ordered_transform_is_renormalised():
    with pm.Model() as model:
        means = pm.Normal("means", shape=3, transform=transforms.ordered, initval=[-1, 0, 1])
        pm.Normal("y", means, 1, observed=np.full(3, 0.3))
    # Equal data make every order equally likely, before and after.
    run = assert_evidence(model, 3 * stats.norm.logpdf(0.3, 0, np.sqrt(2)))
    assert run.diagnostics["log_prior_mass"] == pytest.approx(-np.log(6), abs=0.01)
    assert (np.diff(run.draws(1, 50, 0)["means"]) > 0).all()


@pytest.mark.parametrize("how", ["transform", "prior", "likelihood"])
def test_a_sign_constraint(how):
    with pm.Model() as model:
        mean = (
            pm.Normal("mean", transform=transforms.log) if how == "transform" else pm.Normal("mean")
        )
        if how != "transform":
            pm.Potential("positive", pt.log(mean > 0))
        pm.Normal("y", mean, 1, observed=1.0)
    exact = stats.norm.logpdf(1, 0, np.sqrt(2)) + stats.norm.logsf(0, 0.5, np.sqrt(0.5))
    potentials = {} if how == "transform" else {"positive": how}
    assert_evidence(model, exact + np.log(2) * (how != "likelihood"), potentials=potentials)


def test_a_custom_prior_is_normalised_and_needs_no_generator():
    with pm.Model() as model:
        mean = pm.CustomDist("mean", logp=lambda value: -((value - 50) ** 2) / 2)
        pm.Normal("y", mean, 1, observed=51.0)
    assert_evidence(model, stats.norm.logpdf(51, 50, np.sqrt(2)))


def test_a_posterior_piled_against_a_bound():
    with pm.Model() as model:
        rate = pm.CustomDist(
            "rate",
            logp=lambda value: np.log(2) + 0 * value,
            random=lambda rng, size: rng.uniform(0.5, 1, size),
            transform=transforms.Interval(0.5, 1),
        )
        pm.Binomial("y", 1000, rate, observed=100)
    assert_evidence(model, np.log(2 / 1001) + stats.beta.logsf(0.5, 101, 901))


def test_a_very_narrow_posterior():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mean", shape=2), 1e-7, observed=[0.3, -1.2])
    assert_evidence(model, stats.norm.logpdf([0.3, -1.2]).sum())


def test_an_angle_is_covered_once():
    y = np.random.default_rng(0).vonmises(3.1, 2, 10)
    with pm.Model() as model:
        pm.VonMises("y", pm.VonMises("angle", 0, 0.5), 2, observed=y)
    resultant = abs(0.5 + 2 * np.exp(1j * y).sum())
    exact = np.log(special.i0(resultant) / special.i0(0.5)) - 10 * np.log(2 * np.pi * special.i0(2))
    assert_evidence(model, exact)


@pytest.mark.parametrize(
    ("index", "probabilities"),
    [
        (lambda: pm.Categorical("index", [0.5, 0.3, 0.2]), [0.5, 0.3, 0.2]),
        (lambda: pm.Binomial("index", 2, 0.5), [0.25, 0.5, 0.25]),
    ],
)
def test_a_discrete_index(index, probabilities):
    means = np.array([0.0, 1.0, 5.0])
    with pm.Model() as model:
        pm.Normal("y", pt.as_tensor(means)[index()], 1, observed=3.5)
    run = assert_evidence(model, np.log(probabilities @ stats.norm.pdf(3.5, means)))
    assert run.draws(1, 20, 0)["index"].dtype.kind == "i"


def test_indicators_of_predictors():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3))
    y = x[:, :2].sum(axis=1) / 2 + rng.normal(size=40)
    with pm.Model() as model:
        slopes = pm.Bernoulli("included", 0.5, shape=3) * pm.Normal("slope", shape=3)
        pm.Normal("y", x @ slopes, 1, observed=y)
    subsets = itertools.product([0, 1], repeat=3)
    terms = [normal_evidence(y, np.eye(40) + (x * subset) @ x.T) for subset in subsets]
    assert_evidence(model, special.logsumexp(terms) - 3 * np.log(2))


def test_a_slab_that_prior_draws_never_hit():
    with pm.Model() as model:
        options = pt.stack([0.0, pm.Normal("slab", 0, 1000)])
        pm.Normal("y", options[pm.Categorical("part", [0.5, 0.5])], 0.001, observed=0.005)
    assert_evidence(model, np.log(stats.norm.pdf(0.005, 0, [0.001, 1000]).mean()))


def test_label_switching_modes():
    assert_evidence(*separated_clusters(3))


def test_too_many_modes_are_refused(monkeypatch):
    monkeypatch.setattr(settings, "MAX_MODES", 0)
    with pytest.raises(EvidenceError, match="ordered transform"):
        smc.integrate(PROBLEMS["bimodal"](0)[0], random_seed=0)


def test_a_narrow_mode_in_ten_dimensions():
    y = np.random.default_rng(0).normal(2, 0.3, 10)
    signs, shift = np.resize([-1, 1], 10), 0.5
    with pm.Model() as model:
        theta = pm.Normal("theta", 0, 3, shape=10)
        components = [
            pm.MvNormal.dist(theta, chol=0.1 * np.eye(10)),
            pm.MvNormal.dist(signs * theta + shift, chol=0.3 * np.eye(10)),
        ]
        pm.Mixture("y", [0.4, 0.6], components, observed=y)
    terms = [stats.norm.logpdf(y, at, np.hypot(3, sd)).sum() for at, sd in ((0, 0.1), (shift, 0.3))]
    assert_evidence(model, special.logsumexp(terms, b=[0.4, 0.6]))


def undeclared_potential():
    pm.Potential("term", pm.Normal("x") ** 2)


def minibatch():
    pm.Normal("y", pm.Normal("x"), observed=pm.Minibatch(np.zeros(50), batch_size=5), total_size=50)


def simulator():
    pm.Simulator("y", lambda rng, x, size: rng.normal(x, 1, size), pm.Normal("x"), observed=[0.0])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (undeclared_potential, "potentials={'term': 'prior'}"),
        (lambda: pm.Flat("x"), r"shared=\['x'\]"),
        (lambda: pm.HalfFlat("x"), "improper"),
        (lambda: pmd.Flat("x"), "improper"),
        (lambda: pm.GaussianRandomWalk("x", init_dist=pm.Flat.dist(), steps=3), "improper"),
        (lambda: pm.Censored("x", pm.Normal.dist(), 0, 1), "point masses"),
        (
            lambda: pm.Mixture("x", [0.5, 0.5], [pm.DiracDelta.dist(0.0), pm.Normal.dist()]),
            "point masses",
        ),
        (lambda: pm.ICAR("x", W=1 - np.eye(3, dtype=int)), "normalising"),
        (lambda: pm.Normal("x", shape=10**5), "100,000 free dimensions"),
        (minibatch, "Minibatch"),
        (simulator, "Simulator"),
    ],
)
def test_models_without_an_evidence_are_refused(build, message):
    with pm.Model() as model:
        build()
    with pytest.raises(InputError, match=message):
        smc.integrate(model)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pm.Binomial("y", 5, pm.Beta("x", 1, 1), observed=7), "data are possible"),
        (lambda: pm.Normal("x", 0, pm.Normal("scale", 1, 1)), "negative scale"),
        (lambda: pm.Normal("y", pt.sqrt(pm.Normal("x")), observed=0.0), "NaN"),
    ],
)
def test_models_that_break_down_raise(build, message):
    with pm.Model() as model:
        build()
    with pytest.raises(EvidenceError, match=message):
        smc.integrate(model, random_seed=0)


def test_a_constraint_may_guard_against_nan():
    with pm.Model() as model:
        x = pm.Normal("x")
        pm.Potential("positive", pt.log(x > 0))
        pm.Normal("y", pt.sqrt(x), observed=0.0)
    exact = log_quad(lambda x: stats.halfnorm.pdf(x) * stats.norm.pdf(np.sqrt(x)), 0, 9)
    assert_evidence(model, exact, potentials={"positive": "prior"})


def test_impossible_data_without_parameters_have_no_evidence_at_all():
    with pm.Model() as model:
        pm.Binomial("y", 5, 1.0, observed=4)
    assert smc.integrate(model).evidence.log == -np.inf


def test_a_failed_check_leads_to_more_effort_and_then_to_an_error(monkeypatch):
    monkeypatch.setattr(settings, "MAX_MISSED_MASS", -1)
    with pytest.raises(EvidenceError, match=r"after 3 attempts: the fitted density misses.*Try"):
        smc.integrate(PROBLEMS["beta_binomial"](0)[0], random_seed=0)


@pytest.mark.parametrize(
    ("name", "variable", "by_gradient"),
    [("change_point", "rate", False), ("centred_8", "theta", True)],
)
def test_tempering_from_the_proposal_gives_the_same_answer(
    name, variable, by_gradient, monkeypatch
):
    effort = replace(settings.ATTEMPTS[0], single_step_ess=1, refits=0, collapses=False)
    monkeypatch.setattr(settings, "ATTEMPTS", (effort,))
    run = assert_evidence(*PROBLEMS[name](0))
    assert run.diagnostics["temperatures"] > 1
    assert (run.diagnostics["leapfrog_steps"] > 0) == by_gradient
    assert len(np.unique(run.draws(1, 500, 0)[variable][..., 0])) > 495


def test_vague_priors_whose_draws_overflow_or_round_to_a_bound():
    y = np.array([0.8, -1.3, 0.2, 1.9, -0.6, 0.4])
    with pm.Model() as model:
        pm.Normal("y", 0, pm.math.sqrt(pm.InverseGamma("variance", 0.001, 0.001)), observed=y)
        mean = pm.Beta("mean", 0.1, 0.1)
        pm.Binomial("k", 12, pm.Beta("rate", 30 * mean, 30 * (1 - mean)), observed=3)
    means = stats.beta(0.1, 0.1).ppf(np.linspace(0.1, 0.9, 100_001))
    counts = 0.8 * stats.betabinom.pmf(3, 12, 30 * means, 30 * (1 - means)).mean()
    exact = stats.multivariate_t.logpdf(y, np.zeros(6), df=0.002) + np.log(counts)
    assert bm.evidence(model, random_seed=1, target_error=0.002).log == pytest.approx(
        exact, abs=0.01
    )
