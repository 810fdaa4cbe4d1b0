"""A tree holds every free variable of its model, so PyMC's own functions can read it."""

from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from pytensor.compile.mode import Mode
from scipy import stats

import bayesmodels as bm
from tests.designs import between, repeated
from tests.models.test_contract import TESTS

X, Y = np.random.default_rng(1).normal([[0.8], [0]], 1, (2, 15))
UNCOMPILED = {"mode": Mode("py", "fast_compile")}
GAP = bm.Beta(1, 1).outside(0.45, 0.55)
PRIORS = {
    "point": bm.Point(0.6),
    "beta": bm.Beta(2, 3),
    "uniform": bm.Uniform(0.2, 0.9),
    "restricted": bm.Normal(0.5, 0.2).truncate(0.3, 0.9),
    "gap": GAP,
    "points": bm.Mixture({bm.Point(0.5): 1, bm.Point(0.7): 2}),
    "slab with a gap": bm.Mixture({bm.Point(0.5): 1, GAP: 1}),
    "two densities": bm.Mixture({bm.Beta(2, 8): 1, bm.Beta(8, 2): 1}),
    "log odds": bm.LogOdds(bm.Logistic(0, 1)),
    "log odds with a gap": bm.LogOdds(bm.StudentT(df=3, loc=0, scale=1).outside(-0.2, 0.2)),
    "log odds of a mixture": bm.LogOdds(bm.Mixture({bm.Point(0.3): 1, bm.Cauchy(0, 1): 1})),
    "restricted log odds": bm.LogOdds(bm.Normal(0, 1)).outside(0.4, 0.6),
    "inverse gamma": bm.InverseGamma(2, 0.5).truncate(0, 1),
    "unit information": bm.UnitInformation(),
}
CASES = {
    **TESTS,
    **{name: lambda p=prior: bm.BinomialTest(13, 20, prior=p) for name, prior in PRIORS.items()},
    "stretched": lambda: bm.Correlation(X, Y, prior=bm.StretchedBeta(0.5).outside(-0.1, 0.1)),
    "r": lambda: bm.Correlation.from_statistic(0.4, 30),
    "slopes": lambda: bm.ANOVA(*repeated(4, (2, 3), trials=2), subject="id", keep=["a", "b"]),
    "two constrained terms": lambda: bm.ANOVA(
        *between((2, 2), 6), hypotheses={"h": bm.Constraint(lambda m: m.diff("a"))}
    ),
    "ordered rates": lambda: bm.ContingencyTest(
        [[12, 5], [7, 16]], sampling="rows", alternative="greater"
    ),
    "poisson": lambda: bm.ContingencyTest([[12, 5], [7, 16]], sampling="poisson"),
}


def assert_pymc_reads(tree, model):
    """From the free variables alone, PyMC finds the tree's deterministics and likelihood."""
    posterior = tree.posterior.to_dataset().load()
    assert {each.name for each in (*model.free_RVs, *model.deterministics)} <= set(posterior)
    if not model.free_RVs:
        return
    free = posterior[[rv.name for rv in model.free_RVs]]
    options = {"model": model, "progressbar": False, "compile_kwargs": UNCOMPILED}
    if model.deterministics:
        for name, values in pm.compute_deterministics(free, **options).items():
            np.testing.assert_allclose(values, posterior[name], 1e-9, 1e-12, err_msg=name)
    bare = xr.DataTree.from_dict({"posterior": free})
    for name, values in pm.compute_log_likelihood(bare, **options).log_likelihood.items():
        np.testing.assert_allclose(values, tree.log_likelihood[name], rtol=1e-5)


def test_every_kind_of_prior_is_covered():
    exported = {v for v in vars(bm).values() if isinstance(v, type) and issubclass(v, bm.Prior)}
    text = repr([*PRIORS.values(), bm.StretchedBeta(0.5)])
    assert [kind for kind in exported - {bm.Prior} if kind.__name__ + "(" not in text] == []


@pytest.mark.parametrize("case", CASES)
def test_exact_draws(case):
    test = CASES[case]()
    result = test.compare(random_seed=1)
    for name in (result.names[0], result.names[-1]):
        tree = result.posterior(name, draws=10, chains=2)
        assert tree.sampler == "exact" or case == "own"
        assert_pymc_reads(tree, test.to_pymc(name))


@pytest.mark.parametrize(
    "prior",
    [PRIORS["slab with a gap"], bm.LogOdds(bm.Mixture({bm.Point(0): 1, pm.Normal.dist(): 1}))],
    ids=["own", "pymc"],
)
def test_smc_draws(prior):
    test = bm.BinomialTest(13, 20, prior=prior)
    tree = test.compare(method="smc", random_seed=1).posterior("H1", draws=10)
    if tree.sampler == "smc":
        assert "smc_replicates" in tree.posterior.attrs
    assert_pymc_reads(tree, test.to_pymc("H1"))


def test_nuts_draws():
    test = CASES["one sample"]()
    tree = test.compare(random_seed=1).posterior("H1", sampler="nuts", draws=10, tune=20, chains=1)
    assert_pymc_reads(tree, test.to_pymc("H1"))


def test_pymc_predicts_from_the_posterior_of_a_prior_with_a_gap():
    test = bm.BinomialTest(90, 100, prior=GAP)
    tree = test.compare(random_seed=1).posterior("H1", draws=250)
    found = pm.sample_posterior_predictive(
        tree, test.to_pymc("H1"), random_seed=1, progressbar=False, compile_kwargs=UNCOMPILED
    )
    assert found.posterior_predictive.successes.mean() == pytest.approx(100 * 91 / 102, abs=0.5)


def test_a_slab_follows_its_prior_while_the_point_is_chosen():
    test = bm.BinomialTest(13, 20, prior=bm.Mixture({bm.Point(0.5): 1, bm.Beta(2, 3): 1}))
    posterior = test.compare(random_seed=1).posterior("H1").posterior
    at_point = posterior.theta_component.values == 0
    masses = stats.binom.pmf(13, 20, 0.5), stats.betabinom.pmf(13, 20, 2, 3)
    assert at_point.mean() == pytest.approx(masses[0] / sum(masses), abs=0.03)
    for rows, exact in ((at_point, stats.beta(2, 3)), (~at_point, stats.beta(15, 10))):
        assert stats.kstest(posterior.theta_slab.values[rows], exact.cdf).pvalue > 0.001


def test_summaries_leave_out_only_what_the_library_added():
    table = CASES["one sample"]().compare(random_seed=1).posterior_summary("H1", draws=50)
    assert set(table.loc["H1"].index) == {"delta", "difference", "sigma"}
    names = ["beta_standardised", "mu_standardised", "x_without_gaps"]
    models = {}
    with pm.Model() as models["fixed"]:
        pm.Normal("y", observed=1.0)
    with pm.Model() as models["free"]:
        pm.Normal("y", pm.Deterministic("mu", sum(pm.Normal(n) for n in names)), observed=1.0)
    table = bm.compare(models, random_seed=1).posterior_summary("free", draws=50)
    assert set(table.loc["free"].index) == {*names, "mu"}


@dataclass(frozen=True)
class Squared(bm.HypothesisTest):
    """Its exact draws lose the sign of the free variable."""

    hypotheses = {"H0": 1, "H1": 2}  # noqa: RUF012

    def build(self, hypothesis):
        pm.Normal("y", pm.Deterministic("square", pm.Normal("x") ** 2), hypothesis, observed=1.0)

    def analytic_evidence(self, hypothesis):
        return 0.0

    def exact_draws(self, hypothesis, size, rng):
        return xr.Dataset({"square": ("draw", rng.chisquare(1, size))})


def test_exact_draws_that_leave_a_variable_open_give_way_to_smc():
    tree = Squared().compare(random_seed=1).posterior("H1", draws=100)
    assert tree.sampler == "smc"
    assert_pymc_reads(tree, Squared().to_pymc("H1"))
