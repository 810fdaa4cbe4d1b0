"""Ratios of gamma functions that keep their digits at counts in the billions."""

import numpy as np
from numpy.typing import ArrayLike

from bayesmodels.numerics.special import LOG_2PI, deviance, stirling_remainder
from bayesmodels.records import Floats


def log_rising(x: ArrayLike, step: ArrayLike) -> Floats:
    """``lgamma(x + step) - lgamma(x)``."""
    x, step = np.asarray(x, dtype=float), np.asarray(step, dtype=float)
    end = x + step
    log_growth = np.where(step > -x / 2, np.log1p(step / x), np.log(end / x))
    stirling = (x - 0.5) * log_growth + step * (np.log(end) - 1)
    return stirling + stirling_remainder(end) - stirling_remainder(x)


def log_dirichlet_kernel(alpha: Floats, shares: Floats) -> Floats:
    """``log(∏ shares^alpha / B(alpha))`` along the last axis, for shares that sum to one."""

    def height(shape: Floats) -> Floats:
        return (np.log(shape) - LOG_2PI) / 2 - stirling_remainder(shape)

    total = alpha.sum(axis=-1)
    terms = height(alpha) - deviance(alpha, total[..., None] * shares)
    return terms.sum(axis=-1) - height(total)


def draw_dirichlet(concentration: Floats, size: int, rng: np.random.Generator) -> Floats:
    gammas = rng.standard_gamma(concentration, (size, *concentration.shape))
    return gammas / gammas.sum(axis=-1, keepdims=True)


def poisson_log_pmf(counts: ArrayLike, means: ArrayLike) -> Floats:
    """The Poisson log probability, a mean of 0 included."""
    counts, means = np.asarray(counts, dtype=float), np.asarray(means, dtype=float)
    some = np.maximum(counts, 1)
    at_own_mean = -(np.log(some) + LOG_2PI) / 2 - stirling_remainder(some)
    return np.where(counts > 0, at_own_mean - deviance(some, means), -means)
