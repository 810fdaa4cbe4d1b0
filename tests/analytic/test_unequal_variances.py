import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import bayesmodels as bm
from bayesmodels.analytic.marginal import Posterior, log_marginal
from bayesmodels.analytic.unequal_variances import UnequalVarianceLikelihood

CAUCHY = bm.Cauchy(0, 0.5**0.5)
X = 1.5 + 3 * special.ndtri((np.arange(10) + 0.5) / 10)
Y = special.ndtri((np.arange(60) + 0.5) / 60)


def pooled_sd(sds, sizes):
    return math.sqrt(np.average(np.square(sds), weights=np.subtract(sizes, 1)))


def standardised(difference, sds, sizes):
    unit = pooled_sd(sds, sizes)
    return difference / unit, np.divide(sds, unit), sizes


SDS = X.std(ddof=1), Y.std(ddof=1)
EXAMPLE = standardised(1.5, SDS, (10, 60))
BIMODAL = standardised(9, (1, 1.1), (12, 12))


def over_both_sds(difference, sds, sizes, density, reach=9):
    """The two SDs on a grid of their logs, and the log evidence in each cell."""
    logs, steps = [], []
    for sd, n in zip(sds, sizes, strict=True):
        grid = math.log(sd) + np.linspace(-reach / 2, reach, 500) * 3 / n**0.5
        logs.append(grid)
        steps.append((grid[-1] - grid[0]) / 499)
    x, y = np.exp(np.meshgrid(*logs))
    share, sigma = x**2 / (x**2 + y**2), np.sqrt((x**2 + y**2) / 2)
    log = np.log(2 * steps[0] * steps[1] * (x * y / (x**2 + y**2)) ** 2)
    for own, sd, n in zip((x, y), sds, sizes, strict=True):
        log += (n - 1) * stats.norm.logpdf(sd, 0, own) - math.log(n) / 2
    error = np.sqrt(x**2 / sizes[0] + y**2 / sizes[1])
    return share, sigma, log + density(difference, error, sigma)


DENSITIES = {
    bm.Point(0): lambda d, error, sigma: stats.norm.logpdf(d, 0, error),
    bm.Point(-0.4): lambda d, error, sigma: stats.norm.logpdf(d, -0.4 * sigma, error),
    bm.Normal(0.5, 2): lambda d, error, sigma: stats.norm.logpdf(
        d, sigma / 2, np.hypot(error, 2 * sigma)
    ),
    CAUCHY: lambda d, error, sigma: np.log(special.voigt_profile(d, error, sigma * CAUCHY.scale)),
}


@pytest.mark.parametrize("prior", DENSITIES, ids=str)
@pytest.mark.parametrize(
    "data",
    [
        EXAMPLE,
        BIMODAL,
        standardised(1, (1, 3), (2, 2)),
        standardised(2e5, (1e6, 1), (3, 5)),
        standardised(0.01, (1e-6, 1), (40, 300)),
    ],
)
def test_evidence_against_a_grid_of_both_sds(data, prior):
    likelihood = UnequalVarianceLikelihood(*data)
    log, error = log_marginal(likelihood, prior)
    expected = special.logsumexp(over_both_sds(*data, DENSITIES[prior], reach=14)[2])
    stated = error[0] + likelihood.error
    assert abs(likelihood.log_null_evidence() + log[0] - expected) < stated < 2e-8


def test_a_small_noisy_group_gives_no_evidence():
    log = log_marginal(UnequalVarianceLikelihood(*EXAMPLE), CAUCHY)[0][0]
    assert math.exp(log) == pytest.approx(1.03, abs=0.005)


@pytest.mark.parametrize(
    "data",
    [
        standardised(9, (1, 1 + 1e-7), (10**7, 10**7)),
        standardised(4, (1e-6, 1), (10**7, 10**7)),
        standardised(1e10, (1e6, 1), (2, 10**7)),
    ],
)
def test_huge_samples_against_high_precision(data):
    d, (s1, s2), (n1, n2) = data
    d, s1, s2, half = mpmath.mpf(d), mpmath.mpf(s1), mpmath.mpf(s2), mpmath.mpf(n1 + n2 - 1) / 2

    def log_f(z):
        x, y = 2 / (1 + mpmath.exp(-z)), 2 / (1 + mpmath.exp(z))
        variance = x / n1 + y / n2
        squares = (n1 - 1) * s1**2 / x + (n2 - 1) * s2**2 / y + d**2 / variance
        scales = (
            (n1 - 3) * mpmath.log(x)
            + (n2 - 3) * mpmath.log(y)
            + mpmath.log(64 * n1 * n2 * variance)
        )
        return mpmath.loggamma(half) - half * mpmath.log(mpmath.pi * squares) - scales / 2

    with mpmath.workdps(30):
        grid = np.arange(-60, 60, 0.25)
        heights, total = np.array([float(log_f(z)) for z in grid]), 0
        for i in np.nonzero(np.diff(np.sign(np.diff(heights))) < 0)[0] + 1:
            peak = optimize.minimize_scalar(lambda z: -float(log_f(z)), grid[i - 1 : i + 2]).x
            step = float(-mpmath.diff(log_f, peak, 2)) ** -0.5 / 5
            total += step * sum(
                mpmath.exp(log_f(peak + j * mpmath.mpf(step))) for j in range(-250, 250)
            )
        expected = float(mpmath.log(total))
    likelihood = UnequalVarianceLikelihood(*data)
    assert abs(likelihood.log_null_evidence() - expected) < likelihood.error < 1e-6


@given(st.floats(-1, 5), st.floats(-6, 6), st.integers(2, 10**7), st.integers(2, 10**7))
def test_the_shortcut_agrees_with_quadrature_on_the_swapped_groups(log_t, log_ratio, n1, n2):
    ratio = 10**log_ratio
    d, sds, sizes = standardised(
        10**log_t * math.sqrt(ratio**2 / n1 + 1 / n2), (ratio, 1), (n1, n2)
    )
    likelihood = UnequalVarianceLikelihood(d, sds, sizes)
    log, error = log_marginal(likelihood, CAUCHY.truncate(0, None))
    # Student's t with one degree of freedom is the Cauchy, but has no shortcut.
    mirrored = bm.StudentT(1, 0, CAUCHY.scale).truncate(None, 0)
    other, other_error = log_marginal(
        UnequalVarianceLikelihood(-d, sds[::-1], sizes[::-1]), mirrored
    )
    assert abs(log - other) < error + other_error + likelihood.error


@pytest.mark.parametrize("delta", [None, 0, 0.7, -3])
@pytest.mark.parametrize("data", [EXAMPLE, BIMODAL, standardised(9, (1.1, 1), (12, 12))])
def test_the_maximum_is_global(data, delta):
    difference, sds, sizes = data[0], data[1], np.array(data[2])

    def loss(free):
        own = np.exp(free[:2])
        effect = difference if delta is None else delta * math.sqrt(own @ own / 2)
        squares = (sizes - 1) * sds**2 + sizes * (np.array([difference - effect, 0]) - free[2]) ** 2
        return sizes @ np.log(own * math.sqrt(2 * math.pi)) + (squares / own**2).sum() / 2

    best = -min(
        optimize.minimize(loss, start).fun for start in ([0, 2, 0], [2, 0, 0], [0, 2, difference])
    )
    assert UnequalVarianceLikelihood(*data).maximum_log_likelihood(delta) == pytest.approx(
        best, abs=1e-7
    )


@pytest.mark.parametrize(("data", "delta"), [(BIMODAL, 0), (EXAMPLE, -0.4)])
def test_nuisance_draws_have_the_exact_moments(data, delta):
    share, sigma, log = over_both_sds(*data, DENSITIES[bm.Point(delta)])
    draws = UnequalVarianceLikelihood(*data).draw_nuisance(
        np.full(8000, delta), np.random.default_rng(0)
    )
    for found, values in zip(draws, (share, sigma), strict=False):
        for power in (1, 2):
            expected = (special.softmax(log) * values**power).sum()
            assert abs(np.mean(found**power) - expected) < 4 * stats.sem(found**power)


def test_smc_finds_the_same_evidence_and_posterior():
    result = bm.TTest(X, Y, equal_var=False).compare(method="smc", random_seed=0)
    likelihood, unit = UnequalVarianceLikelihood(*EXAMPLE), pooled_sd(SDS, (10, 60))
    for name, prior in {"H0": bm.Point(0), "H1": CAUCHY}.items():
        log = (
            likelihood.log_null_evidence()
            - 70 * math.log(unit)
            + log_marginal(likelihood, prior)[0][0]
        )
        assert abs(result.evidences[name].log - log) < 5 * result.evidences[name].se < 0.05
    rng, sampled = np.random.default_rng(0), result.posterior("H1").posterior
    deltas = Posterior(likelihood, CAUCHY).sample(4000, rng)
    share, sigma, mean = likelihood.draw_nuisance(deltas, rng)
    exact = {
        "delta": deltas,
        "variance_share": share,
        "sigma": sigma * unit,
        "mu": np.append(X, Y).mean() + mean * unit,
    }
    for name, draws in exact.items():
        assert stats.ks_2samp(draws, sampled[name].values.ravel()).statistic < 0.06, name


@pytest.mark.parametrize(
    "arguments",
    [(math.nan, (1, 1), (5, 5)), (1, (0, 1), (5, 5)), (1, (1e-40, 1), (5, 5)), (1, (1, 1), (1, 5))],
)
def test_bad_input_is_refused(arguments):
    with pytest.raises(bm.InputError):
        UnequalVarianceLikelihood(*arguments)
