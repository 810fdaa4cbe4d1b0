"""No density is taken to integrate to 1 unless it does."""

import math

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
from scipy import special, stats
from smc_distributions import ABSTRACT, CASES, COVARIANCE, PATH
from smc_exact import assert_evidence, log_quad, normal_evidence

import bayesmodels as bm
from bayesmodels.maximum_likelihood import model_bic
from bayesmodels.smc.engine import Problem

Y = np.array([0.4, 1.3, 2.1])
CAR_COVARIANCE = np.linalg.inv(2 * (np.diag(PATH.sum(axis=1)) - 0.5 * PATH))


def test_every_exported_distribution_has_a_case():
    with_dims = {
        f"dims.{name}"
        for name, value in vars(pmd).items()
        if isinstance(value, type) and issubclass(value, pmd.DimDistribution)
    }
    bases = {f"dims.{kind}DimDistribution" for kind in ("", "Positive", "Unit", "Vector")}
    exported = {*pm.distributions.__all__, *with_dims} - ABSTRACT - bases
    assert exported == {case.family for case in CASES}


def log_mass(target):
    """By importance sampling from an adapted Student-t, which is far cheaper than SMC."""

    def log_density(points):
        logs = target.density(points, np.zeros(target.size, dtype=bool))[1]
        return np.where(np.isfinite(logs), logs, -np.inf)

    if len(target.categories):
        return special.logsumexp(log_density(np.arange(target.categories[0], dtype=float)[:, None]))
    mean, shape = np.zeros(target.size), np.eye(target.size) / min(target.size, 4)
    for count in (2**10, 2**12) if target.size == 1 else (2**12, 2**12, 2**13, 2**15):
        uniform = stats.qmc.Sobol(target.size + 1, rng=count).random(count) + 2.0**-31
        scores = special.ndtri(uniform[:, 1:]) / np.sqrt(special.chdtri(2, uniform[:, :1]) / 2)
        points = mean + scores @ np.linalg.cholesky(shape).T
        logs = log_density(points) - stats.multivariate_t(mean, shape, df=2).logpdf(points)
        weights = special.softmax(logs)
        mean = weights @ points
        shape = (weights * (points - mean).T) @ (points - mean)
    return special.logsumexp(logs) - np.log(count)


@pytest.mark.parametrize(
    "case", [c for c in CASES if c.family != "GARCH11"], ids=lambda c: c.family
)
def test_a_prior_has_unit_mass_or_is_measured_or_refused(case):
    if case.refused:
        with pytest.raises(bm.InputError, match=case.refused):
            bm.evidence(case.model())
        return
    problem = Problem.of(case.model(), None, (), None, 0)
    if problem.masses:
        assert problem.masses[0].names == problem.joint.names
    else:
        assert abs(log_mass(problem.joint)) < 0.03


def test_garch_is_a_product_of_normal_densities():
    """Integrating its loop would take a compilation."""
    [case] = [each for each in CASES if each.family == "GARCH11"]
    variances = [1.5**2]
    for value in Y[:-1]:
        variances.append(1 + 0.3 * value**2 + 0.2 * variances[-1])
    found = pm.logp(case.model()["x"], Y).eval(mode="FAST_COMPILE")
    assert found == pytest.approx(stats.norm.logpdf(Y, 0, np.sqrt(variances)).sum())


def test_a_car_prior_is_its_multivariate_normal():
    with pm.Model() as model:
        pm.Normal("y", pm.CAR("x", np.zeros(3), PATH, 0.5, 2), 1, observed=Y)
    assert_evidence(model, normal_evidence(Y, CAR_COVARIANCE + np.eye(3)))


@pytest.mark.parametrize("rows", [Y, np.stack([Y, -Y[::-1]])], ids=["one", "two"])
def test_an_observed_car_has_its_constant_in_evidence_bic_and_log_likelihood(rows):
    models = {}
    with pm.Model() as models["car"]:
        pm.CAR("y", np.zeros(3), PATH, 0.5, 2, observed=rows)
    with pm.Model() as models["normal"]:
        pm.MvNormal("y", np.zeros(3), CAR_COVARIANCE, observed=rows)
    exact = np.sum(normal_evidence(Y, CAR_COVARIANCE) * np.ones(rows.ndim))
    result = bm.compare(models, bic_n=3)
    assert result.evidences["car"].log == pytest.approx(exact)
    assert result.bics["car"].value == pytest.approx(-2 * exact)
    assert result.posterior("car", draws=2).log_likelihood.y[0, 0].sum() == pytest.approx(exact)


def test_cholesky_scales_with_negative_support_are_renormalised():
    with pm.Model() as model:
        _, _, sds = pm.LKJCholeskyCov("x", n=2, eta=2, sd_dist=pm.Normal.dist())
        pm.Normal("y", sds[0], 1, observed=1.0)
    exact = log_quad(lambda sd: stats.halfnorm.pdf(sd) * stats.norm.pdf(1, sd), 0, 12)
    run = assert_evidence(model, exact)
    assert run.diagnostics["log_prior_mass"] == pytest.approx(-math.log(4), abs=0.01)


class Unscaled(pm.Normal.rv_type):
    """As another package might define: a subclass, with a density of its own."""


class UnscaledNormal(pm.Continuous):
    rv_op = Unscaled()

    def logp(value, mu, sigma):
        return -(((value - mu) / sigma) ** 2) / 2


def test_a_prior_from_another_package_is_normalised():
    with pm.Model() as model:
        pm.Normal("y", UnscaledNormal("x", [0, 2]), 1, observed=1.0)
    assert_evidence(model, stats.norm.logpdf(1, 0, math.sqrt(5)))


def custom(logp, data=Y, **options):
    return lambda scale: pm.CustomDist("y", scale, logp=logp, observed=data, **options)


def normal(value, scale):
    return pm.logp(pm.Normal.dist(0, scale), value)


UNNORMALISED = {
    "ICAR": lambda s: pm.ICAR("y", PATH, s, observed=Y - Y.mean()),
    "flat": lambda s: pm.Flat("y", observed=Y),
    "flat start": lambda s: pm.AR("y", [0.5], s, init_dist=pm.Flat.dist(), observed=Y),
    "no constant": custom(lambda y, s: -((y / s) ** 2) / 2 - pt.log(s)),
    "no scale": custom(lambda y, s: normal(y / s, 1)),
    "no factorial": custom(lambda y, s: y * pt.log(s) - s, [0, 3, 1], dtype="int64"),
    "summed": custom(lambda y, s: normal(y, s).sum(), np.linspace(-1, 1, 20)),
    "rows": custom(lambda y, s: -(y**2).sum(-1) / s, COVARIANCE, signature="()->(2)"),
    "pseudo": custom(lambda y, s: normal(y - (y.sum() - y) / 4, s)),
    "half a count": lambda s: pm.Truncated("y", pm.Poisson.dist(s), lower=1.5, observed=[2, 3]),
    "other package": lambda s: UnscaledNormal("y", [0, s], observed=Y),
}  # fmt: skip


def with_scale(observe):
    with pm.Model() as model:
        observe(pm.Gamma("scale", 3, 2))
    return model


@pytest.mark.parametrize("name", UNNORMALISED)
def test_an_unnormalised_likelihood_is_refused(name):
    with pytest.raises(bm.InputError, match="normalis"):
        bm.evidence(with_scale(UNNORMALISED[name]))


@pytest.mark.parametrize("name", ["ICAR", "no constant"])
def test_bic_refuses_it_too(name):
    with pytest.raises(bm.InputError, match="normalis"):
        model_bic(with_scale(UNNORMALISED[name]), n=3, k=1)


@pytest.mark.parametrize(
    ("observe", "density", "options"),
    [
        (
            custom(lambda y, s: normal(y, 1e-9 * s), 1e-9 * Y),
            lambda s: 1e9 * stats.norm.pdf(Y, 0, s),
            {},
        ),
        (custom(lambda y, s: pt.log(s) - s * y), lambda s: stats.expon.pdf(Y, 0, 1 / s), {}),
        (
            custom(lambda y, s: y * pt.log(s) - s - pt.gammaln(y + 1), [0, 3, 1]),
            lambda s: stats.poisson.pmf([0, 3, 1], s),
            {},
        ),
        (
            UNNORMALISED["no scale"],
            lambda s: stats.norm.pdf(Y / s),
            {"potentials": {"y": "likelihood"}},
        ),
    ],
    ids=["small units", "support unsaid", "counts", "vouched for"],
)
def test_a_likelihood_written_by_hand(observe, density, options):
    exact = log_quad(lambda s: stats.gamma.pdf(s, 3, 0, 0.5) * density(s).prod(), 0, 30)
    found = bm.evidence(with_scale(observe), random_seed=1, **options)
    assert abs(found.log - exact) < 4 * found.se < 0.02
