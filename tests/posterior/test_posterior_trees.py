"""Each group of a posterior's DataTree, against SciPy's closed forms."""

import pickle
import tracemalloc
from dataclasses import dataclass

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
import xarray as xr
from scipy import stats

import bayesmodels as bm
from tests.designs import load

X, Y = np.random.default_rng(1).normal([[0.8], [0]], 1, (2, 15))


@dataclass(frozen=True)
class Given(bm.HypothesisTest):
    """Any model, with made-up evidence and posterior, so that no sampler has to run."""

    model: object
    draws: dict
    potentials: dict
    hypotheses = {"H0": 0, "H1": 1}  # noqa: RUF012

    def build(self, hypothesis):
        self.model()

    def analytic_evidence(self, hypothesis):
        return 0.0

    def exact_draws(self, hypothesis, size, rng):
        drawn = {name: np.broadcast_to(v, (size, *np.shape(v))) for name, v in self.draws.items()}
        return xr.Dataset({name: (("draw", "k")[: v.ndim], v) for name, v in drawn.items()})


def tree_of(model, draws, **potentials):
    return Given(model, draws, potentials).compare().posterior("H1", draws=500, random_seed=1)


def follows(draws, distribution):
    return stats.kstest(np.ravel(draws), distribution.cdf).pvalue > 0.001


def test_binomial_groups_follow_their_closed_forms():
    tree = bm.BinomialTest(9, 12, prior=bm.Beta(2, 3)).compare().posterior("H1", random_seed=1)
    theta = tree.posterior.theta.values
    assert theta.shape == (4, 1000)
    assert follows(theta, stats.beta(11, 6))
    assert follows(tree.prior.theta, stats.beta(2, 3))
    exact = stats.binom.logpmf(9, 12, theta)
    np.testing.assert_allclose(tree.log_likelihood.successes[..., 0], exact, rtol=1e-12)
    for group, shapes in (("posterior_predictive", (11, 6)), ("prior_predictive", (2, 3))):
        shares = np.bincount(tree[group].successes.values.ravel(), minlength=13) / 4000
        np.testing.assert_allclose(shares, stats.betabinom.pmf(range(13), 12, *shapes), atol=0.02)


def test_exact_draws_of_deterministics_give_the_likelihood_and_predictions():
    tree = bm.TTest(X, Y).compare().posterior("H1", draws=200, random_seed=1)
    mu, difference, sigma = (
        tree.posterior[n].values[..., None] for n in ("mu", "difference", "sigma")
    )
    means = mu + difference * np.repeat([0.5, -0.5], 15)
    exact = stats.norm.logpdf(np.concatenate([X, Y]), means, sigma)
    np.testing.assert_allclose(tree.log_likelihood.y, exact, rtol=1e-10)
    assert follows((tree.posterior_predictive.y - means) / sigma, stats.norm())
    assert list(tree.prior) == ["delta"]
    assert "prior_predictive" not in tree.children


def test_every_route_shows_the_same_variables_and_posterior():
    test = bm.TTest(X, Y)
    exact = test.compare().posterior("H1", random_seed=1).posterior
    nuts = test.compare().posterior("H1", sampler="nuts", chains=2, tune=300, random_seed=1)
    robust = bm.TTest(X, Y, likelihood="student_t", df=1e6).compare(random_seed=1).posterior("H1")
    assert (nuts.sampler, robust.sampler) == ("nuts", "smc")
    assert "diverging" in nuts.sample_stats
    for other in (nuts.posterior, robust.posterior):
        standardised = {"mu_standardised", "log_sigma_standardised"}
        assert set(other) == set(exact) == {"delta", "difference", "mu", "sigma", *standardised}
        for name in exact:
            assert abs(other[name].mean() - exact[name].mean()) < 0.12 * exact[name].std()


@pytest.mark.filterwarnings(
    "ignore:Estimated shape", "ignore:The point-wise", "ignore::RuntimeWarning"
)
def test_arviz_compares_a_point_hypothesis():
    result = bm.BinomialTest(9, 12).compare(random_seed=1)
    trees = {name: result.posterior(name) for name in result.names}
    assert (trees["H0"].posterior.theta == 0.5).all()
    assert az.loo(trees["H0"]).elpd == pytest.approx(stats.binom.logpmf(9, 12, 0.5), abs=1e-9)
    assert set(az.compare(trees).index) == {"H0", "H1"}


def test_ready_made_models_with_and_without_free_variables():
    with pm.Model() as fixed:
        pm.Normal("y", 0, 1, observed=X)
    with pm.Model(coords={"side": ["left", "right"]}) as free:
        mean = pm.Normal("mean", 0, 1)
        pm.Deterministic("both", pt.stack([-mean, mean]), dims="side")
        pm.Normal("y", mean, 1, observed=X)
    result = bm.compare({"fixed": fixed, "free": free}, random_seed=1)
    posterior = result.posterior("free").posterior
    assert follows(posterior["mean"], stats.norm(X.sum() / 16, 1 / 4))
    np.testing.assert_array_equal(posterior.both.sel(side="left"), -posterior["mean"])
    assert follows(result.posterior("fixed", draws=100).posterior_predictive.y, stats.norm())
    left_out = stats.norm.logpdf(X, (X.sum() - X) / 15, np.sqrt(1 + 1 / 15)).sum()
    criteria = result.criteria(["fixed", "free"])
    assert criteria.elpd_loo["fixed"] == pytest.approx(stats.norm.logpdf(X).sum())
    assert criteria.elpd_loo["free"] == pytest.approx(left_out, abs=0.05)
    assert criteria.elpd_diff["free"] == pytest.approx(criteria.elpd_loo.diff()["free"])
    assert criteria.log_bf["free"] == result.log_bayes_factor("free", "fixed")
    assert criteria.bic_log_bf["free"] == result.bic_log_bayes_factor("free", "fixed")


@pytest.mark.parametrize(
    ("log_weight", "prior"),
    [
        (lambda x: pt.switch(x > 1, 0, -np.inf), stats.truncnorm(1, np.inf)),
        (lambda x: -(x**2) * 1.5, stats.norm(0, 0.5)),
    ],
    ids=["hard", "soft"],
)
def test_prior_draws_respect_potentials(log_weight, prior):
    def model():
        x = pm.Normal("x")
        pm.Potential("limit", log_weight(x))
        pm.Normal("y", x, observed=[1.0])

    assert follows(tree_of(model, {"x": 1.5}, limit="prior").prior.x, prior)


def test_prior_draws_respect_an_ordered_transform():
    def model():
        x = pm.Normal("x", shape=2, transform=pm.distributions.transforms.ordered, initval=[0, 1])
        pm.Normal("y", x, observed=[1.0, 2.0])

    gaps = np.diff(tree_of(model, {"x": [0.0, 1.0]}).prior.x)
    assert follows(gaps, stats.halfnorm(scale=np.sqrt(2)))


def test_a_prior_with_a_gap_is_drawn_outside_it():
    tree = bm.TTest(X, prior=bm.Cauchy(0, 1).outside(-1, 1)).compare().posterior("H1", draws=100)
    assert list(tree.prior) == ["delta", "delta_without_gaps"]
    assert (abs(tree.prior.delta) >= 1).all()


def test_a_compound_distribution_gets_new_noise_in_every_draw():
    def shifted(x, size):
        return x + pm.Normal.dist(size=size)

    def model():
        pm.CustomDist("y", pm.Normal("x"), dist=shifted, observed=[1.0])

    assert follows(tree_of(model, {"x": 3.0}).posterior_predictive.y, stats.norm(3))


def test_a_likelihood_in_a_potential_is_pointwise_but_not_simulated():
    def model():
        x = pm.Normal("x")
        pm.Normal("y", x, observed=[1.0])
        pm.Potential("censored", pm.logcdf(pm.Normal.dist(x), np.array([0.0, 1.0])))

    tree = tree_of(model, {"x": 0.5}, censored="likelihood")
    np.testing.assert_allclose(tree.log_likelihood.censored[0, 0], stats.norm.logcdf([-0.5, 0.5]))
    assert "posterior_predictive" not in tree.children


def test_draws_are_the_same_however_they_are_read():
    result = bm.TTest(np.random.default_rng(1).normal(size=3000)).compare(random_seed=4)
    first, second, third = (result.posterior("H1", draws=200) for _ in range(3))
    whole = first.posterior_predictive.y.values
    part = second.posterior_predictive.y.isel(chain=[3, 1], draw=slice(130, 140), observation=7)
    np.testing.assert_array_equal(part, whole[[3, 1], 130:140, 7])
    xr.testing.assert_identical(pickle.loads(pickle.dumps(third)), first.copy(deep=True))


def test_large_data_allocate_only_what_is_read():
    result = bm.TTest(np.random.default_rng(1).normal(size=200_000)).compare()
    bm.TTest(X).compare().posterior("H1").load()
    tracemalloc.start()
    tree = result.posterior("H1")
    assert tree.log_likelihood.y[0, :2].values.shape == (2, 200_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # All draws would take 6.4 GB.
    with pytest.raises(bm.InputError, match="fewer draws"):
        tree.log_likelihood.load()
    assert "exceed the limit" in result.criteria("H1").loo_note["H1"]
    assert "log_likelihood" in result.to_datatree("H1")["hypotheses/H1"].omitted


@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_the_summary_names_its_intervals_at_any_scale(scale):
    table = bm.TTest(X * scale).compare().posterior_summary()
    # With δ = 0, the sum of squares over σ² is chi-squared.
    exact = scale * np.sqrt(X @ X / stats.chi2.ppf([0.975, 0.025], len(X)))
    sigma = table.loc["H0", "sigma"]
    np.testing.assert_allclose(sigma[["eti95_lb", "eti95_ub"]], exact, rtol=0.04)
    assert 0 < sigma.mcse_sd < sigma.sd / 20
    assert table.loc["H0", "delta"].sd == 0
    assert np.isnan(table.loc["H0", "delta"].r_hat)


def test_the_summary_is_that_of_arviz():
    result = bm.ANOVA("len ~ supp", load("toothgrowth")).compare(random_seed=1)
    ours = result.posterior_summary("supp", prob=0.8, kind="hdi").loc["supp"]
    theirs = az.summary(result.posterior("supp"), ci_prob=0.8, ci_kind="hdi", round_to="none")
    np.testing.assert_allclose(ours, theirs.loc[ours.index, ours.columns], rtol=1e-3)


def test_a_comparison_round_trips_through_netcdf_whatever_its_names(tmp_path):
    names = ["a/b", "..", "hypothesis_0", "größe\0 ", "H1"]
    priors = {name: bm.Beta(1 + index, 2) for index, name in enumerate(names)}
    result = bm.BinomialTest(9, 12, hypotheses=priors).compare()
    teeth = load("toothgrowth").rename(columns={"supp": "a/b"})
    teeth["a/b"] = teeth["a/b"].map({"OJ": "NA", "VC": "x/y"})
    anova = bm.ANOVA("len ~ `a/b`", teeth).compare()
    for each in (anova, result):
        tree = each.to_datatree(draws=20)
        tree.to_netcdf(tmp_path / "result.nc")
        with xr.open_datatree(tmp_path / "result.nc") as read:
            xr.testing.assert_identical(read.load(), tree)
    assert tree.attrs["format_version"] == 1
    stored = tree[tree["summary"]["group"].sel(hypothesis="a/b").item()]
    assert stored.attrs["hypothesis"] == "a/b"
    assert len(tree["hypotheses"].children) == 5
    np.testing.assert_array_equal(tree["summary"]["log_bf"], result.summary().log_bf)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.posterior("H2"), "no hypothesis 'H2'"),
        (lambda r: r.posterior("H0"), "impossible under 'H0'"),
        (lambda r: r.posterior("H1", draws=0), "draws must be"),
        (lambda r: r.posterior("H1", draws=10**9), "exceed the limit"),
        (lambda r: r.posterior("H1", sampler="gibbs"), "sampler must be"),
        (lambda r: r.posterior("H1", tune=10), "Only sampler='nuts' takes 'tune'"),
        (lambda r: r.posterior("H1", random_seed=-1), "random_seed"),
        (lambda r: r.posterior_summary(prob=95), "prob must lie"),
        (lambda r: r.posterior_summary(var_names="thta"), "Did you mean 'theta'"),
        (lambda r: r.posterior_summary([]), "at least one"),
        (lambda r: r.diagnostics(draws=10), "400 draws"),
        (lambda r: bm.bic.from_values([1, 2]).posterior("H1"), "BIC alone"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(bm.InputError, match=message):
        call(bm.BinomialTest(9, 10, null=1).compare())
