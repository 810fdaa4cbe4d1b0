import math
from dataclasses import replace

import mpmath
import numpy as np
import pymc as pm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

import bayesmodels as bm
from bayesmodels.analytic.heterogeneity import maximum_likelihood
from bayesmodels.analytic.marginal import Posterior, log_marginal
from bayesmodels.analytic.meta import DEFAULT_HETEROGENEITY, MetaLikelihood
from bayesmodels.analytic.noncentral import NoncentralT
from bayesmodels.analytic.studies import NormalStudies, TStudies
from bayesmodels.analytic.ttest import TLikelihood

CAUCHY, RANDOM = bm.Cauchy(0, 0.5**0.5), bm.InverseGamma(1, 0.15)
STATISTICS = TLikelihood(
    *np.array([[6.1, -1.2, 0.4, 7.3, -0.8], [40, 55, 30, 60, 35], [40, 50, 32, 60, 35]])
)
Y, SE = np.array(
    [
        [0.42, 0.11, 0.35, -0.08, 0.57, 0.26, 0.19, 0.48],
        [0.18, 0.12, 0.25, 0.2, 0.22, 0.1, 0.15, 0.3],
    ]
)
# Estimates, standard errors, prior, and log BF10. Rows: averaged, fixed and random effects.
# Columns: two-sided, greater and less.
REFERENCES = [
    (
        [0.42, 0.11, 0.35, -0.08, 0.57, 0.26, 0.19, 0.48],
        [0.18, 0.12, 0.25, 0.2, 0.22, 0.1, 0.15, 0.3],
        bm.Cauchy(0, 0.707),
        [
            [3.444043679, 4.136616737, -3.325763538],
            [6.166598443, 6.859733759, -4.482141353],
            [2.266853796, 2.958074374, -3.292959405],
        ],
    ),
    (
        [0.42, 0.11, 0.35, -0.08, 0.57, 0.26, 0.19, 0.48],
        [0.18, 0.12, 0.25, 0.2, 0.22, 0.1, 0.15, 0.3],
        bm.Normal(0.3, 0.15),
        [
            [5.189445821, 5.212409423, -0.944837203],
            [7.914956572, 7.937968066, -1.769581569],
            [4.005116338, 4.027963673, -0.917875792],
        ],
    ),
    (
        [1.2, -0.7, 0.4, 1.9, -0.3, 0.8],
        [0.1, 0.12, 0.08, 0.15, 0.1, 0.11],
        bm.Cauchy(0, 0.707),
        [
            [-0.190822756, 0.371127612, -1.593613592],
            [55.17260659, 55.865753771, -5.6523809],
            [-0.190822756, 0.371127612, -1.593613592],
        ],
    ),
    (
        [-1.0, 1.5],
        [0.05, 0.05],
        bm.Cauchy(0, 0.707),
        [
            [-0.515195902, -0.375037697, -0.678251203],
            [21.659573504, 22.352720684, -5.422353383],
            [-0.515195902, -0.375037697, -0.678251203],
        ],
    ),
    (
        [24.0, 31.0, 27.5, 22.0, 29.0],
        [2.0, 3.0, 2.5, 1.5, 4.0],
        bm.Cauchy(0, 0.707),
        [
            [8.607521288, 9.300598344, -0.264616194],
            [307.636005746, 308.329152926, -3.348503391],
            [8.024149273, 8.717170784, -0.264616194],
        ],
    ),
]


def log_bf(likelihood, prior=CAUCHY):
    return log_marginal(likelihood, prior)[0][0] - log_marginal(likelihood, bm.Point(0))[0][0]


def normal_log_likelihood(delta, tau, y=Y, se=SE):
    delta, tau = np.asarray(delta)[..., None], np.asarray(tau)[..., None]
    return stats.norm.logpdf(y, delta, np.hypot(se, tau)).sum(axis=-1)


def t_log_likelihood(delta, tau):
    size = STATISTICS.effective_size
    c = np.sqrt(1 + size * tau**2)
    return np.log(stats.nct.pdf(STATISTICS.t / c, STATISTICS.df, delta * size**0.5 / c) / c).sum()


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
@pytest.mark.parametrize(("y", "se", "prior", "expected"), REFERENCES)
def test_reference_values_in_any_units(y, se, prior, expected, unit):
    studies = NormalStudies(unit * np.array(y), unit * np.array(se))
    prior, random = replace(prior, loc=unit * prior.loc).widened(unit), RANDOM.widened(unit)
    sides = prior, prior.truncate(0, None), prior.truncate(None, 0)
    spreads = DEFAULT_HETEROGENEITY.widened(unit), bm.Point(0), random
    found = [
        [log_bf(MetaLikelihood(studies, spread), side) for side in sides] for spread in spreads
    ]
    np.testing.assert_allclose(found, expected, atol=2e-8, rtol=0)


def test_heterogeneity_removes_the_evidence_of_studies_that_disagree():
    studies = TStudies(STATISTICS)
    assert log_bf(MetaLikelihood(studies)) == pytest.approx(-0.2825, abs=5e-5)
    assert log_bf(MetaLikelihood(studies, bm.Point(0))) == pytest.approx(8.820, abs=5e-4)
    found = studies.log_baseline + MetaLikelihood(studies, bm.Point(0.2)).log_ratio_at(
        np.array(0.4)
    )
    assert found == pytest.approx(t_log_likelihood(0.4, 0.2), abs=1e-9)


@pytest.mark.parametrize("df", [1, 2, 3, 19, 20, 300])
def test_the_tabulated_noncentral_t_is_within_its_error(df):
    noncentral, t = NoncentralT(np.array([float(df)])), 5
    for shift in (-40, -9, -2, 0.5, 3, 5, 7, 9, 14, 40):
        with mpmath.workdps(30):
            pull = shift * t / mpmath.sqrt(df + t * t)
            ratio = mpmath.pcfd(-df - 1, -pull) / mpmath.pcfd(-df - 1, 0)
            expected = float(mpmath.log(ratio) + pull**2 / 4 - shift**2 / 2)
        found = noncentral.log_ratio(np.array([shift]), np.array([t]))
        assert abs(found - expected) < noncentral.error


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        (RANDOM, stats.invgamma(1, scale=0.15)),
        (
            RANDOM.truncate(0.05, 1),
            stats.truncate(stats.make_distribution(stats.invgamma)(a=1) * 0.15, lb=0.05, ub=1),
        ),
        (bm.Uniform(0, 1), stats.uniform()),
        (bm.Uniform(0.3, 0.5), stats.uniform(0.3, 0.2)),
        (bm.Beta(1.5, 2), stats.beta(1.5, 2)),
        (bm.Normal(0, 0.3).truncate(0, None), stats.halfnorm(0, 0.3)),
        (bm.Normal(0.3, 0.002).truncate(0, None), stats.norm(0.3, 0.002)),
        (bm.Cauchy(0, 0.5).truncate(0, None), stats.halfcauchy(0, 0.5)),
    ],
    ids=lambda value: str(value) if isinstance(value, bm.Prior) else "",
)
def test_any_prior_on_tau_against_a_multivariate_normal(prior, law):
    def integrand(tau):
        covariance = np.diag(SE**2 + tau**2) + 0.5**2
        return stats.multivariate_normal.pdf(Y, np.full(8, 0.1), covariance) * law.pdf(tau)

    cuts = [0.05, 0.28, 0.3, 0.32, 0.5, 1, 5]
    expected = math.log(integrate.quad(integrand, 0, 100, points=cuts, epsabs=0, epsrel=1e-11)[0])
    likelihood = MetaLikelihood(NormalStudies(Y, SE), prior)
    log, error = log_marginal(likelihood, bm.Normal(0.1, 0.5))
    stated = error[0] + likelihood.error
    assert abs(likelihood.studies.log_baseline + log[0] - expected) < stated < 5e-8


@pytest.mark.parametrize("tau", [0.2, None])
def test_a_spike_far_from_a_second_peak(tau):
    """Precise studies hold the spike at 0; with heterogeneity, the vague ones outvote them."""
    y, se = np.repeat([0, 0.3], [50, 500]), np.repeat([1e-5, 0.2], [50, 500])
    studies, prior = NormalStudies(y, se), bm.Normal(0, 1)
    wide = bm.Point(tau) if tau else bm.Uniform(0.2, 0.21)
    logs = [log_marginal(MetaLikelihood(studies, h), prior)[0][0] for h in (bm.Point(0), wide)]
    weight = math.exp(logs[0] - logs[1])
    likelihood = MetaLikelihood(studies, bm.Mixture({bm.Point(0): 1, wide: weight}))
    posterior = Posterior(likelihood, prior)
    spike, base = (
        stats.norm(np.average(y, weights=w), w.sum() ** -0.5) for w in (se**-2, 1 / (se**2 + 0.04))
    )
    low, high = posterior.quantile(np.array([0.1, 0.9]))
    assert spike.cdf(low) == pytest.approx(0.2, abs=1e-3)
    assert base.cdf(high) == pytest.approx(0.8, abs=1e-3 if tau else 0.05)
    rng = np.random.default_rng(0)
    deltas = posterior.sample(300, rng)
    assert np.array_equal(likelihood.draw_tau(deltas, rng) == 0, deltas < 0.01)


def test_the_posterior_of_a_spike_on_a_wide_base():
    y, se = np.array([[0.2, 0.2002], [1e-4, 1e-4]])
    likelihood = MetaLikelihood(NormalStudies(y, se), bm.Mixture({bm.Point(0): 1, RANDOM: 999}))
    taus = np.exp(np.arange(-7, 12, 0.05))
    weights = np.append(1, 999 * 0.05 * taus * stats.invgamma.pdf(taus, 1, scale=0.15))
    variances = 1e-8 + np.append(0, taus) ** 2
    weights *= stats.norm.pdf(2e-4, 0, np.sqrt(2 * variances)) * stats.norm.pdf(
        y.mean(), 0, np.sqrt(1 + variances / 2)
    )
    precisions = 1 + 2 / variances
    levels = np.array([0.025, 0.2, 0.5, 0.8, 0.975])
    found = Posterior(likelihood, bm.Normal(0, 1)).quantile(levels)
    below = stats.norm.cdf(found[:, None], y.sum() / variances / precisions, precisions**-0.5)
    assert below @ weights / weights.sum() == pytest.approx(levels, abs=1e-5)


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.floats(-300, 300), st.integers(2, 10**7)), min_size=1, max_size=9),
    st.sampled_from(
        [DEFAULT_HETEROGENEITY, bm.Uniform(0, 1), bm.Mixture({bm.Point(0): 1, bm.Point(0.2): 1})]
    ),
)
def test_the_order_of_integration_does_not_matter(rows, heterogeneity):
    likelihood = MetaLikelihood(
        TStudies(TLikelihood(*np.array(rows, dtype=float).T)), heterogeneity
    )
    log, error = log_marginal(likelihood, CAUCHY.truncate(0, None))
    likelihood.shortcut = lambda part: None
    other, other_error = log_marginal(likelihood, CAUCHY.truncate(0, None))
    assert abs(log - other) < error + other_error + likelihood.error


def test_ten_thousand_estimates_against_a_grid():
    rng = np.random.default_rng(0)
    se = rng.uniform(0.1, 0.4, 10_000)
    y, taus = rng.normal(0.01, np.hypot(se, 0.2)), np.linspace(0.17, 0.23, 61)
    logs = normal_log_likelihood(0.01, taus, y, se) + stats.invgamma.logpdf(taus, 1, scale=0.15)
    likelihood = MetaLikelihood(NormalStudies(y, se))
    found = (
        likelihood.studies.log_baseline + likelihood.log_ratio_at(np.linspace(0, 0.02, 1001))[500]
    )
    assert abs(found - special.logsumexp(logs) - math.log(0.001 / 2)) < likelihood.error < 1e-8


@pytest.mark.parametrize("delta", [0.25, -0.1])
def test_draws_of_tau_follow_its_conditional_law(delta):
    prior = bm.Mixture({bm.Point(0): 1, RANDOM: 1, bm.Uniform(0, 0.1): 1})
    taus = np.linspace(0, 5, 100_001)
    density = stats.invgamma.pdf(taus, 1, scale=0.15) + stats.uniform.pdf(taus, 0, 0.1)
    heights = np.exp(normal_log_likelihood(delta, taus))
    below = integrate.cumulative_trapezoid(heights * density, taus, initial=0)
    draws = MetaLikelihood(NormalStudies(Y, SE), prior).draw_tau(
        np.full(4000, delta), np.random.default_rng(0)
    )
    assert (
        stats.binomtest(int((draws == 0).sum()), 4000, heights[0] / (heights[0] + below[-1])).pvalue
        > 0.001
    )
    assert (
        stats.kstest(draws[draws > 0], lambda x: np.interp(x, taus, below / below[-1])).pvalue
        > 0.001
    )


@pytest.mark.parametrize("delta", [None, 0])
@pytest.mark.parametrize("tau", [None, 0, 0.2])
@pytest.mark.parametrize("kind", ["t", "estimates"])
def test_maxima(kind, delta, tau):
    studies, function = (
        (TStudies(STATISTICS), t_log_likelihood)
        if kind == "t"
        else (NormalStudies(Y, SE), normal_log_likelihood)
    )

    def loss(free):
        return -function(free[0] if delta is None else delta, free[1] if tau is None else tau)

    best = optimize.minimize(
        loss, [0.3, 0.3], method="Powell", bounds=[(0, 0.7), (0, 2)], tol=1e-10
    )
    found = maximum_likelihood(studies, delta, tau)
    assert found.log_likelihood == pytest.approx(-best.fun, abs=1e-7)
    assert function(found.delta, found.tau) == pytest.approx(-best.fun, abs=1e-7)


def test_the_maximum_over_tau_is_global():
    y, se = np.array([[0, 0, 4, -4], [1e-3, 1e-3, 1, 1]])
    for scale in (1, 1.5):
        heights = normal_log_likelihood(0, np.linspace(0, 6, 60_001), scale * y, se)
        found = maximum_likelihood(NormalStudies(scale * y, se), None, None)
        assert found.log_likelihood == pytest.approx(heights.max(), abs=1e-7)
        assert (found.tau > 1) == (scale > 1)


def test_smc_finds_the_same_evidence():
    df, size = STATISTICS.df, STATISTICS.effective_size
    with pm.Model() as model:
        delta, tau = CAUCHY.to_pymc("delta"), RANDOM.to_pymc("tau")
        ratio = pm.math.sqrt(pm.Gamma("variance_ratio", df / 2, df / 2))
        spread = pm.math.sqrt(1 + size * tau**2)
        pm.Normal("t", delta * size**0.5 / ratio, spread / ratio, observed=STATISTICS.t)
    studies = TStudies(STATISTICS)
    likelihood = MetaLikelihood(studies, RANDOM)
    sampled = bm.evidence(model, random_seed=0)
    log = studies.log_baseline + log_marginal(likelihood, CAUCHY)[0][0]
    assert abs(sampled.log - log) < 5 * sampled.se < 0.1


def test_draws_of_the_sd_ratio_follow_their_conditional_law():
    studies, ratios = (
        TStudies(TLikelihood(np.array([9.0, -3]), np.array([4.0, 9]))),
        np.linspace(1e-6, 5, 5000),
    )
    draws = studies.draw_sd_ratios(np.full(4000, 0.8), np.full(4000, 0.5), np.random.default_rng(0))
    for found, t, n in zip(draws.T, (9, -3), (4, 9), strict=True):
        density = stats.chi.pdf(ratios, n - 1, scale=(n - 1) ** -0.5)
        density *= stats.norm.pdf(t, 0.8 * n**0.5 / ratios, (1 + n / 4) ** 0.5 / ratios)
        below = integrate.cumulative_trapezoid(density, ratios, initial=0)
        assert stats.kstest(np.interp(found, ratios, below / below[-1]), "uniform").pvalue > 0.001


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: MetaLikelihood(NormalStudies(Y, SE), bm.Normal(0, 1)), "below 0"),
        (lambda: NormalStudies(Y, 0 * SE), "standard_errors"),
        (lambda: NormalStudies(np.nan * Y, SE), "finite"),
        (lambda: NormalStudies(Y[:0], SE[:0]), "at least one"),
    ],
)
def test_bad_input_is_refused(make, cause):
    with pytest.raises(bm.InputError, match=cause):
        make()
