"""Improper priors that all the models share, as in the built-in tests."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import linalg, special, stats
from smc_exact import assert_evidence, g_prior_evidence, intercept_evidence

from bayesmodels import EvidenceError, InputError, smc

SHARED = ["mean", "log_sd"]
NOISE = np.random.default_rng(5).normal(size=40)


def mean_and_sd():
    return pm.Flat("mean"), pt.exp(pm.Flat("log_sd"))


def multivariate_cauchy(size, scale):
    return pm.MvStudentT("effects", nu=1, mu=np.zeros(size), scale=scale**2 * np.eye(size))


@pytest.mark.parametrize("y", [NOISE[:2], NOISE + 1e9, (NOISE + 3) * 1e150, NOISE * 1e-150])
def test_flat_variables_are_found_in_any_units(y):
    with pm.Model() as model:
        pm.Normal("y", *mean_and_sd(), observed=y)
    assert_evidence(model, intercept_evidence(y), shared=SHARED)


def test_jeffreys_prior_as_a_potential():
    with pm.Model() as model:
        sd = pm.HalfFlat("sd")
        pm.Potential("jeffreys", -pt.log(sd))
        pm.Normal("y", pm.Flat("mean"), sd, observed=NOISE * 1e6)
    options = {"shared": ["mean", "sd"], "potentials": {"jeffreys": "prior"}}
    assert_evidence(model, intercept_evidence(NOISE * 1e6), **options)


def test_strongly_correlated_flat_variables():
    design = np.column_stack([np.ones(40), 2000 + np.arange(40)])
    y = design @ [3, 0.5] + NOISE
    with pm.Model() as model:
        pm.Normal("y", design @ pm.Flat("mean", shape=2), pt.exp(pm.Flat("log_sd")), observed=y)
    [squares] = np.linalg.lstsq(design, y)[1]
    exact = special.gammaln(19) - 19 * np.log(np.pi * squares)
    assert_evidence(
        model, exact - np.linalg.slogdet(design.T @ design)[1] / 2 - np.log(2), shared=SHARED
    )


def test_a_term_with_a_g_prior():
    design = np.repeat(np.eye(20), 2, axis=0)
    y = design @ NOISE[::-1][:20] + NOISE
    with pm.Model() as model:
        mean, sd = mean_and_sd()
        pm.Normal(
            "y", mean + sd * (design @ multivariate_cauchy(design.shape[1], 1)), sd, observed=y
        )
    run = assert_evidence(model, g_prior_evidence(y, design, 1), shared=SHARED)
    assert set(run.draws(1, 4, 0)) == {*SHARED, "effects"}


def constrained_means(constraint):
    """Three groups with the same data, so that every order of their means is equally likely."""
    contrasts, y = linalg.helmert(3).T, np.tile(NOISE[:8], 3)
    design = np.repeat(contrasts, 8, axis=0)
    with pm.Model() as model:
        (mean, sd), effects = mean_and_sd(), multivariate_cauchy(2, 0.5)
        pm.Potential("order", pt.log(pt.all(constraint(mean + sd * (contrasts @ effects)))))
        pm.Normal("y", mean + sd * (design @ effects), sd, observed=y)
    return model, g_prior_evidence(y, design, 0.5)


def test_an_order_constraint_beside_flat_variables():
    model, unconstrained = constrained_means(lambda means: pt.diff(means) > 0)
    options = {"shared": SHARED, "potentials": {"order": "prior"}}
    assert_evidence(model, unconstrained, **options)


def test_a_constraint_on_the_location_has_no_prior_probability():
    model, _ = constrained_means(lambda means: means[0] > 0)
    with pytest.raises(InputError, match="depends on a variable with an improper prior"):
        smc.integrate(
            model, shared=SHARED, potentials={"order": "prior"}, random_seed=0, target_error=0.02
        )


@pytest.mark.parametrize(
    "build",
    [
        lambda: pm.Normal("y", 0, pm.HalfFlat("mean"), observed=1.0),
        lambda: pm.Normal("y", pm.Flat("mean"), 1 + 0 * pm.Flat("log_sd"), observed=1.0),
        lambda: pm.StudentT("y", 2, sigma=pt.exp(pm.Flat("log_sd")), observed=[0, 0, 0, 0, 1, 2]),
        lambda: pm.Normal("y", *mean_and_sd(), observed=[3.0, 3.0, 3.0]),
    ],
    ids=["too few data", "unused", "ties", "no variation"],
)
def test_infinite_evidence_raises(build):
    with pm.Model() as model:
        build()
    with pytest.raises(EvidenceError):
        smc.integrate(model, shared=SHARED, random_seed=0)


def shaped_by(log_prior):
    with pm.Model() as model:
        variance = pm.HalfFlat("variance")
        pm.Potential("shape", log_prior(variance))
        pm.Normal("y", 0, pt.sqrt(variance), observed=NOISE[:5])
    return model


def test_a_potential_can_make_a_flat_prior_proper():
    model = shaped_by(lambda variance: -4 * pt.log(variance) - 2 / variance)
    exact = stats.multivariate_t.logpdf(NOISE[:5], np.zeros(5), 2 / 3, df=6)
    assert_evidence(model, exact, potentials={"shape": "prior"})


@pytest.mark.parametrize("power", [1, 2])
def test_a_potential_that_leaves_it_improper_is_refused(power):
    with pytest.raises(InputError, match=r"shared=\['variance'\]"):
        smc.integrate(shaped_by(lambda v: -power * pt.log(v)), potentials={"shape": "prior"})
