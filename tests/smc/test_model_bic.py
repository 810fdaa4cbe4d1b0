"""BIC from the numerical maximum of a PyMC model's likelihood."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
from pymc.distributions import transforms
from scipy import optimize, stats

from bayesmodels import InputError
from bayesmodels.maximum_likelihood import model_bic

Y = np.random.default_rng(2).normal(size=30)


def bic_of(build, **options):
    with pm.Model() as model:
        build()
    return model_bic(model, **options)


def assert_fit(bic, log_likelihood, k, n):
    assert (bic.k, bic.n, bic.reason) == (k, n, "")
    assert bic.value == pytest.approx(k * np.log(n) - 2 * log_likelihood, abs=1e-5)


def normal_maximum(residuals):
    return stats.norm.logpdf(residuals, 0, np.sqrt(np.mean(residuals**2))).sum()


def test_the_priors_do_not_pull_the_maximum():
    design = np.vander(np.linspace(10, 12, 30), 4)
    y = 500 + Y

    def build():
        sd = pm.HalfNormal("sd", 0.01)
        pm.Normal("unused")
        pm.Normal("y", design @ pm.Normal("slopes", 0, sd, shape=4), sd, observed=y)

    assert_fit(bic_of(build), normal_maximum(y - design @ np.linalg.lstsq(design, y)[0]), 5, 30)


@pytest.mark.parametrize(("shift", "unit"), [(1e9, 1), (0, 1e150), (0, 1e-150)])
def test_flat_priors_in_any_units(shift, unit):
    y = shift + unit * Y
    bic = bic_of(lambda: pm.Normal("y", pm.Flat("mean"), pm.HalfFlat("sd"), observed=y))
    scaled = (y - shift) / unit
    assert_fit(bic, normal_maximum(scaled - scaled.mean()) - 30 * np.log(unit), 2, 30)


def test_binomial_data_count_trials():
    bic = bic_of(lambda: pm.Binomial("y", [400, 100], pm.Beta("rate", 1, 1), observed=[220, 30]))
    assert_fit(bic, stats.binom.logpmf([220, 30], [400, 100], 0.5).sum(), 1, 500)


def test_a_maximum_at_the_edge_and_no_parameter_at_all():
    assert_fit(bic_of(lambda: pm.Binomial("y", 10, pm.Beta("rate", 2, 2), observed=10)), 0, 1, 10)
    assert_fit(bic_of(lambda: pm.Binomial("y", 10, 0.5, observed=10)), -10 * np.log(2), 0, 10)


def test_multinomial_data_count_trials_and_a_simplex_its_free_dimensions():
    counts = np.array([50, 30, 20])
    bic = bic_of(lambda: pm.Multinomial("y", 100, pm.Dirichlet("p", np.ones(3)), observed=counts))
    assert_fit(bic, stats.multinomial.logpmf(counts, 100, counts / 100), 2, 100)


def test_multivariate_data_count_rows():
    rows = Y.reshape(10, 3)
    bic = bic_of(lambda: pm.MvNormal("y", pm.Normal("mean", shape=3), np.eye(3), observed=rows))
    assert_fit(bic, stats.norm.logpdf(rows, rows.mean(axis=0)).sum(), 3, 10)


def test_named_dimensions():
    with pm.Model(coords={"case": range(30)}) as model:
        data = pmd.as_xtensor(Y, dims=("case",))
        pmd.Normal("y", pmd.Normal("mean"), pmd.HalfNormal("sd"), observed=data, dims="case")
    assert_fit(model_bic(model), normal_maximum(Y - Y.mean()), 2, 30)


def test_missing_values_are_neither_data_nor_parameters():
    with pytest.warns(pm.exceptions.ImputationWarning):
        bic = bic_of(lambda: pm.Normal("y", pm.Normal("mean"), observed=[np.nan, *Y]))
    assert_fit(bic, stats.norm.logpdf(Y, Y.mean()).sum(), 1, 30)


def test_a_likelihood_with_kinks():
    bic = bic_of(lambda: pm.Laplace("y", pm.Normal("mean"), pm.HalfNormal("b"), observed=Y))
    assert_fit(bic, stats.laplace.logpdf(Y, *stats.laplace.fit(Y)).sum(), 2, 30)


def test_the_highest_of_many_optima_on_every_call():
    times = np.sort(np.random.default_rng(0).uniform(0, 30, 30))
    y = np.sin(3 * times) + Y / 2

    def build():
        pm.Normal("y", pt.sin(pm.Uniform("frequency", 0, 20) * times), observed=y)

    best = optimize.minimize_scalar(
        lambda f: -stats.norm.logpdf(y, np.sin(f * times)).sum(), bounds=(2.95, 3.05)
    )
    assert_fit(bic_of(build), -best.fun, 1, 30)
    assert bic_of(build) == bic_of(build)


def centred():
    pm.Normal(
        "y", pm.Laplace("effects", 0, pm.HalfNormal("tau"), shape=3), observed=Y.reshape(10, 3)
    )


def non_centred():
    pm.Normal("y", pm.HalfNormal("tau") * pm.Logistic("scores", shape=3), observed=Y.reshape(10, 3))


def mixture():
    means, sds = pm.Normal("means", 0, 20, shape=2), pm.HalfNormal("sds", shape=2)
    pm.NormalMixture("y", [0.5, 0.5], means, sds, observed=Y + np.repeat([-15, 15], 15))


def discrete():
    pm.Normal("y", pm.Poisson("level", 3), observed=Y + 7)


def ordered():
    pm.Normal("y", pm.Normal("means", shape=2, transform=transforms.ordered), observed=[[1, -1]])


def constrained():
    mean = pm.Normal("mean")
    pm.Potential("positive", pt.log(mean > 0))
    pm.Normal("y", mean, observed=[-1, -1])


GROUP_MEANS = stats.norm.logpdf(Y.reshape(10, 3), Y.reshape(10, 3).mean(axis=0)).sum()
TWO_CLUSTERS = sum(normal_maximum(half - half.mean()) for half in Y.reshape(2, 15)) - 30 * np.log(2)


@pytest.mark.parametrize(
    ("build", "reason", "maximum"),
    [
        (centred, "'tau' governs latent variables", GROUP_MEANS),
        (non_centred, "can't identify", GROUP_MEANS),
        (mixture, "'y' is a mixture", TWO_CLUSTERS),
        (discrete, "'level' is a discrete", stats.norm.logpdf(Y).sum()),
        (ordered, "order of 'means'", 2 * stats.norm.logpdf(1)),
        (constrained, "constraint 'positive'", 2 * stats.norm.logpdf(1)),
    ],
)
def test_bic_is_withheld_until_k_is_given(build, reason, maximum):
    potentials = {"positive": "prior"}
    withheld = bic_of(build, potentials=potentials)
    assert np.isnan(withheld.value)
    assert reason in withheld.reason
    assert_fit(bic_of(build, potentials=potentials, k=2.5, n=7), maximum, 2.5, 7)


@pytest.mark.parametrize(("is_centred", "spread"), [(True, 2), (False, 2), (False, 0)])
def test_normal_group_effects_are_integrated_out(is_centred, spread):
    y = Y.reshape(5, 6) - Y.reshape(5, 6).mean(axis=0) + spread * Y[:6]

    def build():
        mean, tau = pm.Normal("mean"), pm.HalfNormal("tau")
        effects = (
            pm.Normal("u", mean, tau, shape=6)
            if is_centred
            else mean + tau * pm.Normal("z", shape=6)
        )
        pm.Normal("y", effects, pm.HalfNormal("sd"), observed=y)

    within, between = ((y - y.mean(axis=0)) ** 2).sum() / 24, 5 * y.mean(axis=0).var()
    covariance = within * np.eye(5) + (between - within) / 5 if spread else y.var() * np.eye(5)
    maximum = stats.multivariate_normal(np.full(5, y.mean()), covariance).logpdf(y.T).sum()
    assert_fit(bic_of(build), maximum, 3, 30)


def test_crossed_effects_on_binary_data_match_lme4():
    rng = np.random.default_rng(0)
    y = rng.logistic(rng.normal(0, 1, (12, 1)) + rng.normal(0.5, 1, 9)) > 0

    def build():
        subject = pm.HalfNormal("subject_sd") * pm.Normal("subject", shape=(12, 1))
        item = pm.Normal("item", pm.Normal("mean"), pm.HalfNormal("item_sd"), shape=9)
        pm.Bernoulli("y", logit_p=subject + item, observed=y)

    # glmer(y ~ (1 | subject) + (1 | item), family = binomial)
    bic = bic_of(build)
    assert (bic.k, bic.n) == (3, 108)
    assert bic.log_likelihood == pytest.approx(-66.047477, abs=1e-3)


def test_a_likelihood_potential_needs_n():
    def build():
        pm.Potential("data", pm.logp(pm.Normal.dist(pm.Normal("mean")), Y).sum())

    options = {"potentials": {"data": "likelihood"}}
    assert "pass bic_n" in bic_of(build, **options).reason
    assert_fit(bic_of(build, n=30, **options), stats.norm.logpdf(Y, Y.mean()).sum(), 1, 30)


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_a_perfect_fit_has_no_bic(value):
    bic = bic_of(
        lambda: pm.Normal("y", pm.Normal("mean"), pm.HalfNormal("sd"), observed=[value] * 3)
    )
    assert "without limit" in bic.reason


@pytest.mark.parametrize("option", [{"n": 0}, {"k": -1}, {"n": "30"}, {"k": np.nan}])
def test_bad_counts(option):
    with pytest.raises(InputError, match=f"{next(iter(option))} must be"):
        bic_of(discrete, **option)
