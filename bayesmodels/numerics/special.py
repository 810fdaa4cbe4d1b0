"""Special functions that keep their digits at counts in the billions."""

import math
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayesmodels.records import Floats

LOG_2PI = math.log(2 * math.pi)


def log_sum_exp(values: Floats, axis: int | tuple[int, ...] = -1) -> Floats:
    """SciPy's `logsumexp` without its overhead, which would dominate a small test."""
    peak = values.max(axis=axis, keepdims=True)
    peak = np.where(np.isfinite(peak), peak, 0.0)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - peak).sum(axis=axis)) + peak.squeeze(axis)


def normalised(log_weights: Floats) -> Floats:
    """Weights along the last axis, scaled to sum to one."""
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def stirling_remainder(x: ArrayLike) -> Floats:
    """``lgamma(x)`` less Stirling's approximation ``(x - 1/2) log x - x + log(2π)/2``."""
    x = np.asarray(x, dtype=float)
    inverse = 1 / np.maximum(x, 1)
    square = inverse * inverse
    series = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))
    remainder, small = np.array(series), x < 20
    low = x[small]
    remainder[small] = special.gammaln(low) - (low - 0.5) * np.log(low) + low - LOG_2PI / 2
    return remainder


def deviance(observed: ArrayLike, expected: ArrayLike) -> Floats:
    """``o log(o/e) + e - o`` for positive o, without cancellation when o is close to e."""
    observed, expected = np.asarray(observed, dtype=float), np.asarray(expected, dtype=float)
    excess = (expected - observed) / observed
    with np.errstate(divide="ignore"):
        log_ratio = np.where(excess > -0.5, np.log1p(excess), np.log(expected / observed))
    return observed * (excess - log_ratio)


def log_beta_kernel(a: ArrayLike, b: ArrayLike, x: ArrayLike) -> Floats:
    """``log(x^a (1 - x)^b / B(a, b))``: the log density of logit(x) under Beta(a, b)."""
    a, b, x = (np.asarray(value, dtype=float) for value in (a, b, x))
    total = a + b
    remainders = stirling_remainder(total) - stirling_remainder(a) - stirling_remainder(b)
    misfit = deviance(a, total * x) + deviance(b, total * (1 - x))
    return (np.log(a * b / total) - LOG_2PI) / 2 + remainders - misfit


def binomial_log_pmf(successes: ArrayLike, trials: ArrayLike, rate: ArrayLike) -> Floats:
    """The binomial log probability, rates of 0 and 1 included."""
    successes, trials, rate = (np.asarray(v, dtype=float) for v in (successes, trials, rate))
    interior = (rate > 0) & (rate < 1)
    safe = np.where(interior, rate, 0.5)
    kernel = log_beta_kernel(successes + 1, trials - successes + 1, safe)
    certain = np.where(successes == rate * trials, 0.0, -np.inf)
    return np.where(interior, kernel - np.log(safe * (1 - safe) * (trials + 1)), certain)


def t_log_pdf(t: Any, df: Any, xp: ModuleType = np) -> Any:
    """The log density of Student's t, with t in NumPy or PyTensor."""
    constant = np.log(special.poch(df / 2, 0.5) / np.sqrt(np.pi * df))
    return constant - (df + 1) / 2 * xp.log1p(t * t / df)


def log_rate_ratio(
    z: Any, reference: Any, successes: Any, failures: Any, xp: ModuleType = np
) -> Any:
    """The log ratio of ``θ^successes (1 - θ)^failures`` at two log odds, free of cancellation."""

    def softplus_rise(end: Any, start: Any) -> Any:
        step = end - start
        near = xp.log1p(xp.expm1(xp.clip(step, -1, 1)) / (1 + xp.exp(-start)))
        return xp.where(abs(step) < 1, near, xp.logaddexp(0.0, end) - xp.logaddexp(0.0, start))

    return -successes * softplus_rise(-z, -reference) - failures * softplus_rise(z, reference)
