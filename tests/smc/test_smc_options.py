"""Starting from draws, time limits, fractional evidence and prior sensitivity."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

import bayesmodels as bm

Y = np.array([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4])
VARIANCE = stats.invgamma(8, scale=2 + Y @ Y / 2)


def variance_model():
    with pm.Model() as model:
        pm.Normal("y", 0, pm.math.sqrt(pm.InverseGamma("variance", 3, 2)), observed=Y)
    return model


def tree(**draws):
    variables = {name: (("chain", "draw", "k")[: v.ndim + 1], v[None]) for name, v in draws.items()}
    return xr.DataTree.from_dict({"posterior": xr.Dataset(variables)})


def test_given_draws_give_the_exact_evidence_and_posterior():
    draws = tree(variance=VARIANCE.rvs(1000, random_state=0))
    found = bm.evidence(variance_model(), draws=draws, random_seed=1)
    exact = stats.multivariate_t.logpdf(Y, np.zeros(10), 2 / 3, df=6)
    assert found.log == pytest.approx(exact, abs=4 * found.se)
    assert found.diagnostics["exploration_temperatures"] == 1
    assert stats.kstest(found.posterior().posterior.variance.values.ravel(), VARIANCE.cdf)[1] > 1e-3


@pytest.mark.parametrize(
    ("draws", "message"),
    [
        (tree(variance=3 * VARIANCE.rvs(1000, random_state=0)), "drift"),
        (tree(variance=-VARIANCE.rvs(1000, random_state=0)), "rules out"),
        (tree(sd=np.ones(1000)), "'variance'"),
        (tree(variance=np.ones(10)), "400"),
    ],
)
def test_draws_of_another_model_are_refused(draws, message):
    with pytest.raises(bm.InputError, match=message):
        bm.evidence(variance_model(), draws=draws, random_seed=1)


def test_a_mode_that_the_given_draws_missed_is_found():
    with pm.Model() as model:
        pm.Normal("y", abs(pm.Normal("x", 0, 3)), 0.1, observed=4.0)
    one_side = stats.norm(4 * 9 / 9.01, 0.3 / 9.01**0.5).rvs(1000, random_state=0)
    found = bm.evidence(model, draws=tree(x=one_side), random_seed=1)
    assert found.log == pytest.approx(math.log(2 * stats.norm.pdf(4, 0, 9.01**0.5)), abs=0.01)


def test_given_draws_of_a_long_student_t_vector():
    with pm.Model() as model:
        pm.MvStudentT("x", nu=5, mu=np.ones(3), scale=2 * np.eye(3))
    draws = stats.multivariate_t(np.ones(3), 2, df=5).rvs(2000, random_state=0)
    assert (
        abs(bm.evidence(model, draws=tree(x=draws), random_seed=1, target_error=0.003).log) < 0.01
    )


def test_a_time_limit_stops_with_what_is_known(monkeypatch):
    with pytest.raises(bm.EvidenceError, match="time_limit") as early:
        bm.evidence(variance_model(), time_limit=1e-9)
    assert early.value.estimate is None
    # A clock that ticks once a look, so that the limit falls among the replicates.
    ticks = iter(range(10**9))
    monkeypatch.setattr("bayesmodels.smc.engine.time", type("Clock", (), {"time": ticks.__next__}))
    with pytest.raises(bm.EvidenceError, match="time_limit") as late:
        bm.evidence(variance_model(), time_limit=75, target_error=1e-5, random_seed=1)
    exact, known = stats.multivariate_t.logpdf(Y, np.zeros(10), 2 / 3, df=6), late.value.estimate
    assert known.log == pytest.approx(exact, abs=4 * known.se)


def test_the_fractional_bayes_factor_of_a_normal_mean():
    with pm.Model() as null:
        pm.Normal("y", 0, 2, observed=Y)
    with pm.Model() as free:
        pm.Normal("y", pm.Flat("mean"), 2, observed=Y)
    result = bm.compare({"H0": null, "H1": free}, fraction=0.1, random_seed=1)
    exact = math.log(0.1) / 2 + 0.9 * 10 * Y.mean() ** 2 / 8
    assert result.log_bayes_factor("H1", "H0") == pytest.approx(exact, abs=0.005)
    assert "fractional" in str(result)


def test_robustness_over_a_data_value():
    with pm.Model() as null:
        pm.Normal("y", 0, 2, observed=Y)
    with pm.Model() as free:
        pm.Normal("y", pm.Normal("mean", 0, pm.Data("width", 1.0)), 2, observed=Y)
    result = bm.compare({"H0": null, "H1": free}, random_seed=1)
    study = bm.robustness(result, vary="width", scales=[5])
    exact = stats.norm.logpdf(Y.mean(), 0, np.hypot([1, 5], 0.4**0.5))
    exact -= stats.norm.logpdf(Y.mean(), 0, 0.4**0.5)
    np.testing.assert_allclose(study.log_bf, exact, atol=0.005)


def test_robustness_over_a_function_that_builds_the_models():
    def models(sd=2.0, width=1.0):
        with pm.Model() as null:
            pm.Normal("y", 0, sd, observed=Y)
        with pm.Model() as free:
            pm.Potential("positive", pm.math.log((mean := pm.Normal("mean", 0, width)) > 0))
            pm.Normal("y", mean, sd, observed=Y)
        return {"H0": null, "H1": free}

    options = {"potentials": {"positive": "prior"}, "random_seed": 1, "target_error": 0.003}
    study = bm.robustness(models, vary="width", scales=[5], **options)
    precisions = 2.5 + 1 / np.array([1, 25])
    scores = 2.5 * Y.mean() / np.sqrt(precisions)
    exact = scores**2 / 2 + np.log(2 * stats.norm.cdf(scores) / np.sqrt(precisions) / [1, 5])
    assert (study.attrs["of"], study.attrs["own_scale"]) == ("width", 1)
    assert (abs(study.log_bf - exact) < 4 * study.se).all()


def test_a_function_may_build_a_test():
    study = bm.robustness(lambda a: bm.BinomialTest(9, 12, prior=bm.Beta(a, a)), scales=[1, 2, 3])
    exact = stats.betabinom.logpmf(9, 12, [1, 2, 3], [1, 2, 3]) - stats.binom.logpmf(9, 12, 0.5)
    np.testing.assert_allclose(study.log_bf, exact)
    assert study.attrs["own_scale"] == 2


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (variance_model, {}, "take the scale"),
        (lambda scale: {}, {}, "default value"),
        (lambda scale=1: variance_model(), {}, "two or more models"),
        (lambda scale=1: {}, {"vary": "width"}, "width"),
        (bm.BinomialTest(9, 12), {"shared": ["x"]}, "only for models"),
    ],
)
def test_functions_that_robustness_refuses(test, options, message):
    with pytest.raises(bm.InputError, match=message):
        bm.robustness(test, **options)


def test_a_bambi_model_and_its_draws_are_taken_as_they_are():
    bambi = pytest.importorskip("bambi")
    x, groups = np.arange(10.0), np.arange(10) % 5
    normal = partial(bambi.Prior, "Normal", mu=0)
    priors = {
        "Intercept": normal(sigma=2),
        "x": normal(sigma=1),
        "1|g": normal(sigma=bambi.Prior("Uniform", lower=0.5, upper=0.5001)),
        "sigma": 1.0,
    }
    model = bambi.Model("y ~ x + (1|g)", pd.DataFrame({"y": Y, "x": x, "g": groups}), priors=priors)
    # Bambi puts the intercept's prior at the mean of the predictors.
    design = np.column_stack([np.full(10, 2), x - x.mean(), np.eye(5)[groups] / 2])
    exact = stats.multivariate_normal.logpdf(Y, cov=np.eye(10) + design @ design.T)
    covariance = np.linalg.inv(np.eye(7) + design.T @ design)
    z = stats.multivariate_normal(covariance @ design.T @ Y, covariance).rvs(1000, random_state=0)
    sds = np.random.default_rng(0).uniform(0.5, 0.5001, 1000)
    fitted = {"Intercept": 2 * z[:, 0] - x.mean() * z[:, 1], "x": z[:, 1], "1|g_sigma": sds}
    draws = tree(**fitted, **{"1|g": sds[:, None] * z[:, 2:]})
    draws["posterior"].attrs["modeling_interface"] = "bambi"
    found = bm.evidence(model, draws=draws, random_seed=1)
    assert found.log == pytest.approx(exact, abs=4 * found.se)
    assert not model.built
