import math
import pickle

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, special, stats

import bayesmodels as bm

FAMILIES = [
    (bm.Beta(0.5, 3), stats.beta(0.5, 3)),
    (bm.Uniform(-1, 3), stats.uniform(-1, 4)),
    (bm.Normal(1, 2), stats.norm(1, 2)),
    (bm.Cauchy(0.2, 0.7), stats.cauchy(0.2, 0.7)),
    (bm.StudentT(3, 0.35, 0.1), stats.t(3, 0.35, 0.1)),
    (bm.Logistic(-1, 0.5), stats.logistic(-1, 0.5)),
    (bm.InverseGamma(1, 0.15), stats.invgamma(1, scale=0.15)),
    (bm.InverseGamma(0.05, 2), stats.invgamma(0.05, scale=2)),
    (bm.InverseGamma(400, 3), stats.invgamma(400, scale=3)),
    (bm.StretchedBeta(0.25), stats.beta(4, 4, -1, 2)),
    (bm.LogOdds(bm.Logistic(0, 1)), stats.uniform()),
    (bm.Normal(0, 1).truncate(40, None), stats.truncnorm(40, np.inf)),
    (bm.Normal(0, 1).truncate(-2, None).truncate(None, 1), stats.truncnorm(-2, 1)),
]
COMPOSITE = [
    bm.Cauchy(0, 1).outside(-0.1, 0.3),
    bm.Beta(2, 60).truncate(0.5, 1),
    bm.LogOdds(bm.Normal(0, 1)).truncate(0.6, None),
    bm.Mixture({bm.Beta(2, 5): 1, bm.Normal(2, 1): 3}),
    bm.InverseGamma(2, 0.5).truncate(0.1, None),
    bm.Mixture({bm.InverseGamma(3, 1): 1, bm.Normal(2, 1): 3}),
]


@pytest.mark.parametrize(("prior", "expected"), FAMILIES, ids=[str(p) for p, _ in FAMILIES])
def test_density_mass_and_draws_match_scipy(prior, expected):
    points = expected.ppf([0.01, 0.3, 0.8, 0.999])
    assert prior.logpdf(points) == pytest.approx(expected.logpdf(points), abs=1e-9)
    assert prior.probability(points[1], points[2]) == pytest.approx(0.5, abs=1e-9)
    assert stats.kstest(prior.sample(5000, 0), expected.cdf).pvalue > 0.01


@pytest.mark.parametrize("prior", [prior for prior, _ in FAMILIES] + COMPOSITE, ids=str)
def test_is_a_value(prior):
    assert pickle.loads(pickle.dumps(prior)) == prior
    assert eval(repr(prior), vars(bm)) in {prior}
    with pytest.raises(AttributeError):
        setattr(prior, next(iter(prior.__dataclass_fields__)), 1)


@pytest.mark.parametrize("prior", COMPOSITE, ids=str)
def test_pymc_density_is_normalised(prior):
    with pm.Model() as model:
        prior.to_pymc("x")
    logp, name = model.compile_logp(mode="FAST_COMPILE"), model.value_vars[0].name

    def density(z):
        with np.errstate(all="ignore"):
            return math.exp(logp({name: np.array(z)}))

    pieces = [(-np.inf, -0.1), (-0.1, 0), (0, 1), (1, np.inf)]
    total = sum(integrate.quad(density, *piece, epsabs=1e-7)[0] for piece in pieces)
    assert total == pytest.approx(1, abs=1e-6)


def test_truncation_holds_where_the_mass_underflows():
    prior = bm.Beta(9000, 1000).truncate(None, 0.5)
    expected = stats.beta.logpdf(0.4999, 9000, 1000) + 3686.454
    assert prior.logpdf(0.4999) == pytest.approx(expected, abs=1e-3)


def test_the_inverse_gamma_is_one_distribution_on_every_route():
    prior, expected = bm.InverseGamma(3, 0.25).widened(2), stats.invgamma(3, scale=0.5)
    assert (prior.spread, prior.support) == (0.5, (0, math.inf))
    assert list(prior.logpdf([-1, 0, math.inf])) == [-math.inf] * 3
    with pm.Model():
        log_density = pm.logp(prior.to_pymc("x"), 0.3).eval(mode="FAST_COMPILE")
    assert log_density == pytest.approx(expected.logpdf(0.3))
    marginal = integrate.quad(lambda d: stats.nct.pdf(2, 24, 5 * d) * expected.pdf(d), 0, 3)[0]
    log_bf = bm.analytic.ttest_log_bf(2, 25, prior=prior)
    assert log_bf == pytest.approx(math.log(marginal / stats.t.pdf(2, 24)))


def test_a_mixture_averages_evidence():
    hypotheses = {
        "point": bm.Point(0.5),
        "slab": bm.Beta(2, 3),
        "both": bm.Mixture({bm.Point(0.5): 1, bm.Beta(2, 3): 3}),
    }
    evidence = bm.BinomialTest(14, 20, hypotheses=hypotheses).compare().evidences["both"].log
    expected = stats.binom.pmf(14, 20, 0.5) / 4 + stats.betabinom.pmf(14, 20, 2, 3) * 3 / 4
    assert evidence == pytest.approx(math.log(expected))


@pytest.mark.parametrize(
    ("prior", "alternative", "mass"),
    [
        (lambda: pm.Beta.dist(2, 3), None, 1),
        (
            lambda: pm.Beta.dist(2, 3),
            "greater",
            stats.beta.sf(0.5, 16, 9) / stats.beta.sf(0.5, 2, 3),
        ),
    ],
)
def test_a_pymc_prior_goes_to_smc(prior, alternative, mass):
    test = bm.BinomialTest(14, 20, prior=prior(), alternative=alternative)
    evidence = test.compare(random_seed=0).evidences["H1"]
    assert evidence.method == "smc"
    expected = stats.betabinom.logpmf(14, 20, 2, 3) + math.log(mass)
    assert evidence.log == pytest.approx(expected, abs=4 * evidence.se)
    with pytest.raises(bm.InputError, match="no analytic route"):
        test.compare(method="analytic")


def test_log_odds_of_a_point():
    assert bm.LogOdds(bm.Point(1)).support == (special.expit(1), special.expit(1))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bm.Normal(0, -1), "scale"),
        (lambda: bm.Beta(0, 1), "Beta's a"),
        (lambda: bm.InverseGamma(0, 1), "InverseGamma's shape"),
        (lambda: bm.InverseGamma(1, 1).truncate(None, 0), "no mass"),
        (lambda: bm.Point(math.nan), "finite"),
        (lambda: bm.Cauchy("0", 1), "finite"),
        (lambda: bm.Uniform(1, 1), "lower"),
        (lambda: bm.Beta(1, 1).truncate(2, 3), "no mass"),
        (lambda: bm.Normal(0, 1).truncate(1, 0), "lower"),
        (lambda: bm.Normal(0, 1).outside(None, None), "no mass"),
        (lambda: bm.Mixture({bm.Point(0): -1}), "weight"),
        (lambda: bm.LogOdds(bm.Beta(1, 1)), "LogOdds"),
        (lambda: bm.UnitInformation().truncate(0, None), "depends on the data"),
        (lambda: bm.BinomialTest(1, 2, prior=bm.Normal(0.5, 0.1)), "outside the range"),
        (lambda: bm.BinomialTest(1, 2, prior=pm.Gamma.dist(2, 2)), "outside the range"),
        (lambda: bm.BinomialTest(1, 2, prior=0.7), "must be a prior"),
        (lambda: bm.TTest([1, 2, 4], prior=pm.Flat.dist()), "flat"),
        (lambda: bm.TTest([1, 2, 4], prior=pm.Normal.dist(shape=2)), "scalar"),
        (lambda: bm.TTest([1, 2, 4], prior=pm.Normal.dist(-9, 1), alternative="greater"), "mass"),
    ],
)
def test_bad_priors_are_refused(make, cause):
    with pytest.raises(bm.InputError, match=cause):
        make()
