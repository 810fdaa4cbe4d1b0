"""Arithmetic on weighted particles: resampling, effective sizes and covariances."""

import numpy as np
from numpy.typing import NDArray

from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.records import Floats


def log_mean(log_weights: Floats) -> float:
    return float(log_sum_exp(log_weights) - np.log(len(log_weights)))


def effective_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def relative_ess(log_weights: Floats) -> float:
    if not np.isfinite(log_weights).any():
        return 0.0
    return effective_size(normalised(log_weights)) / len(log_weights)


def resample(weights: Floats, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Systematic resampling, in random order."""
    cumulative = np.cumsum(weights)
    positions = (rng.random() + np.arange(count)) * (cumulative[-1] / count)
    chosen = np.searchsorted(cumulative, positions, side="right")
    return rng.permutation(np.minimum(chosen, np.flatnonzero(weights)[-1]))


def next_temperature(log_ratio: Floats, beta: float, ess: float) -> float:
    """The highest temperature, up to 1, that keeps this relative ESS among the live particles."""
    live = log_ratio[np.isfinite(log_ratio)]
    live = live - live.max()
    if relative_ess((1 - beta) * live) >= ess:
        return 1.0
    low, high = -700.0, np.log(1 - beta)
    for _ in range(18):
        middle = (low + high) / 2
        low, high = (middle, high) if relative_ess(np.exp(middle) * live) >= ess else (low, middle)
    return float(beta + np.exp(low))


def accepted(log_ratio: Floats, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Metropolis decisions; NaN is a rejection."""
    return -rng.exponential(size=len(log_ratio)) < log_ratio


def covariance(values: Floats, weights: Floats) -> Floats:
    """With weights that sum to 1."""
    deviations = (values - weights @ values) * np.sqrt(weights)[:, None]
    return deviations.T @ deviations


def cholesky(matrix: Floats) -> Floats:
    """A Cholesky factor, with the least jitter that works, relative to the diagonal."""
    diagonal = np.diag(np.maximum(np.diag(matrix), 1e-300))
    for jitter in (1e-14, 1e-11, 1e-8, 1e-4):
        try:
            return np.linalg.cholesky(matrix + jitter * diagonal)
        except np.linalg.LinAlgError:
            continue
    return np.sqrt(diagonal)


def balanced_covariance(of_values: Floats, of_gradients: Floats) -> Floats:
    """The C for which C · Cov(gradient) · C = Cov(value): exact for any sample of a normal."""
    factor = cholesky(of_values)
    product = factor.T @ of_gradients @ factor
    if not np.isfinite(product).all():
        return of_values
    eigenvalues, vectors = np.linalg.eigh(product)
    # Where the density is flat between walls, gradients say nothing of its width.
    root = factor @ vectors * np.maximum(eigenvalues, 0.05) ** -0.25
    return root @ root.T
