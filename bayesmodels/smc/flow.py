"""A change of coordinates that straightens how most parameters depend on a few.

Group effects shift with their mean and spread with their scale. The few coordinates in control
are the hubs. The others are regressed on them, in location and in log scale, and then whitened.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesmodels.records import Floats
from bayesmodels.smc.covariance import balanced_covariance, cholesky, covariance
from bayesmodels.smc.weights import effective_size


@dataclass(frozen=True)
class Flow:
    hubs: NDArray[np.intp]
    rest: NDArray[np.intp]
    location: Floats
    log_scale: Floats
    factor: Floats
    inverse: Floats

    def forward(self, real: Floats) -> tuple[Floats, Floats]:
        """The hubs followed by standard residuals, and the log Jacobian of that map."""
        hubs = real[:, self.hubs]
        location, log_scale = self._given(hubs)
        residuals = ((real[:, self.rest] - location) * np.exp(-log_scale)) @ self.inverse.T
        log_jacobian = -log_scale.sum(axis=1) - np.log(np.diag(self.factor)).sum()
        return np.hstack([hubs, residuals]), log_jacobian

    def backward(self, hubs: Floats, residuals: Floats) -> Floats:
        location, log_scale = self._given(hubs)
        real = np.empty((len(hubs), len(self.hubs) + len(self.rest)))
        real[:, self.hubs] = hubs
        real[:, self.rest] = location + np.exp(log_scale) * (residuals @ self.factor.T)
        return real

    def _given(self, hubs: Floats) -> tuple[Floats, Floats]:
        bounded = _bounded_features(hubs)
        log_scale = np.clip(bounded @ self.log_scale, -30, 30)
        return np.hstack([hubs, bounded]) @ self.location, log_scale


def _bounded_features(hubs: Floats) -> Floats:
    """Monomials, lowest degree first, that level off where the particles end."""
    count = hubs.shape[1]
    squashed = np.tanh(hubs.T / 4)
    columns: dict[tuple[int, ...], Floats] = {(): np.ones(len(hubs))}
    for degree in range(1, 5):
        for powers in itertools.combinations_with_replacement(range(count), degree):
            if degree <= (4 if count <= 2 else 3 if count <= 4 else 2) or len(set(powers)) == 1:
                columns[powers] = columns[powers[:-1]] * squashed[powers[-1]]
    return np.array(list(columns.values())).T


class _Regression:
    """Weighted least squares that shrinks each feature's coefficients by James and Stein's rule."""

    def __init__(self, features: Floats, weights: Floats, order: NDArray[np.intp]) -> None:
        self.features, self.weights = features, weights
        gram = (features.T * weights) @ features
        # Orthonormal features, taken in this order, have independent coefficients.
        self.basis = np.zeros_like(gram)
        self.basis[order] = np.linalg.inv(cholesky(gram[np.ix_(order, order)])).T
        self.projector = (features @ self.basis).T * weights
        self.leverage = self.projector**2

    def __call__(self, responses: Floats) -> Floats:
        coefficients = self.projector @ responses
        residuals = responses - self.features @ (self.basis @ coefficients)
        noise = self.leverage @ residuals**2 + 1e-300
        # What the responses have in common is known better than how they differ.
        common = (coefficients / noise).sum(axis=1) / (1 / noise).sum(axis=1)
        common *= common**2 * (1 / noise).sum(axis=1) > 4
        apart = coefficients - common[:, None]
        signal = apart**2 / noise
        kept = np.maximum(1 - 1 / np.maximum(signal.mean(axis=1, keepdims=True), 1), signal > 12)
        return self.basis @ (common[:, None] + kept * apart)


def fit_flow(
    real: Floats, weights: Floats, hubs: NDArray[np.intp], gradients: Floats | None
) -> Flow:
    """Fit to weighted particles. Gradients of the log density remove most of the noise."""
    rest = np.setdiff1d(np.arange(real.shape[1]), hubs)
    values, weights = real[:, rest], weights / weights.sum()
    bounded = _bounded_features(real[:, hubs])
    features = np.hstack([real[:, hubs], bounded])
    count = len(hubs)
    order = np.r_[count, :count, count + 1 : features.shape[1]]
    regress_location = _Regression(features, weights, order)
    regress_scale = _Regression(bounded, weights, np.arange(bounded.shape[1]))

    location = regress_location(values)
    residuals = values - features @ location
    log_scale = np.zeros((bounded.shape[1], len(rest)))
    log_scale[0] = np.log(weights @ residuals**2 + 1e-300) / 2
    for _ in range(4):
        squares = (residuals * np.exp(-bounded @ log_scale)) ** 2
        log_scale += regress_scale(np.minimum(squares, 25) - 1) / 2
    scale = np.exp(np.clip(bounded @ log_scale, -30, 30))

    spread = covariance(residuals / scale, weights)
    if gradients is None:
        spread = _shrunk(spread, effective_size(weights))
    else:
        slopes = gradients[:, rest] * scale
        spread = balanced_covariance(spread, covariance(slopes, weights))
        # A Newton step from each particle lands on its conditional mean.
        location = regress_location(values + scale * (slopes @ spread))
    factor = cholesky(spread)
    return Flow(hubs, rest, location, log_scale, factor, np.linalg.inv(factor))


def _shrunk(spread: Floats, count: float) -> Floats:
    """Drop correlations that are mostly sampling noise."""
    deviation = np.sqrt(np.diag(spread))
    correlation = spread / np.outer(deviation, deviation) - np.eye(len(spread))
    noise = len(spread) * (len(spread) - 1) / count
    if (correlation**2).sum() < 2 * noise:
        return np.diag(np.diag(spread))
    return spread
