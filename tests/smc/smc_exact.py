"""Exact values that the tests of SMC share, and the standard by which they are judged."""

import numpy as np
from scipy import integrate, linalg, special, stats

from bayesmodels import smc


def assert_evidence(model, exact, **options):
    # Without a target, a cheap model would go on to more precision than is checked.
    run = smc.integrate(model, random_seed=1, progress=False, **{"target_error": 0.005} | options)
    assert run.evidence.method == "smc"
    assert 0 < run.evidence.se <= 0.005
    assert abs(run.evidence.log - exact) <= 4 * run.evidence.se
    return run


def normal_evidence(y, covariance):
    return stats.multivariate_normal(np.zeros(len(y)), covariance).logpdf(y)


def log_quad(density, lower, upper):
    return np.log(integrate.quad(density, lower, upper, epsabs=0)[0])


def intercept_evidence(y):
    """Normal data under flat priors on the mean and on log σ."""
    n, deviations = len(y), y - y[0] - np.mean(y - y[0])
    unit = abs(deviations).max()
    log_squares = np.log(np.sum((deviations / unit) ** 2)) + 2 * np.log(unit)
    return (
        special.gammaln((n - 1) / 2)
        - (n - 1) / 2 * (np.log(np.pi) + log_squares)
        - np.log(2 * np.sqrt(n))
    )


def g_prior_evidence(y, design, scale):
    """The same with one term σ · design @ θ, where θ is multivariate Cauchy."""
    centred, deviations = design - design.mean(axis=0), y - y.mean()
    vectors, singular, _ = linalg.svd(centred, full_matrices=False)
    log_g = np.arange(-10, 40, 0.1)
    inflation = 1 + np.exp(log_g)[:, None] * singular**2
    explained = (1 - 1 / inflation) @ (vectors.T @ deviations) ** 2 / (deviations @ deviations)
    terms = (
        -np.log(inflation).sum(axis=1) / 2
        - (len(y) - 1) / 2 * np.log1p(-explained)
        + stats.invgamma.logpdf(np.exp(log_g), 0.5, scale=scale**2 / 2)
        + log_g
    )
    return intercept_evidence(y) + special.logsumexp(terms) + np.log(0.1)
