"""A change of coordinates that straightens how most parameters depend on a few.

Group effects shift with their mean and spread with their scale. The few coordinates in control
are the conditioners. The others are regressed on them, in location and log scale, and whitened.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.particles import cholesky, covariance, effective_size


@dataclass(frozen=True)
class Features:
    """Functions of the conditioners and categories to regress on, simplest first.

    A conditioner with a rate is the log of a scale, which may multiply or divide the others.
    Everything else levels off where the particles end.
    """

    rates: Floats
    categories: NDArray[np.int64]

    def __call__(self, conditioners: Floats, categories: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """Features for the location, and for the log scale."""
        linear = [np.ones(len(conditioners)), *conditioners.T]
        scaled = [
            np.exp(np.clip(sign * rate * conditioners[:, index], -30, 30)) * term
            for index, rate in enumerate(self.rates)
            for sign in ((-1, 1) if rate else ())
            for position, term in enumerate(linear)
            if position != index + 1
        ]
        # With many conditioners, high powers go astray where the particles are sparse.
        count = conditioners.shape[1]
        degree, reach = (4, 4.0) if count <= 2 else (3, 4.0) if count <= 4 else (2, 2.5)
        bounded = [
            *self._indicators(categories),
            *_monomials(np.tanh(conditioners.T / reach), degree),
        ]
        for_location = [*linear, *scaled, *bounded]
        for_scale = [*linear, *bounded]
        return np.array(for_location).T, np.array(for_scale).T

    def _indicators(self, categories: NDArray[np.intp]) -> list[Floats]:
        columns: list[Floats] = []
        for values, count in zip(categories.T, self.categories, strict=True):
            if count <= 8:
                columns += [(values == value).astype(float) for value in range(1, count)]
            else:
                columns += _monomials(2 * values[None] / count - 1, 4)
        return columns if len(columns) <= settings.MAX_CATEGORY_FEATURES else []


def _monomials(values: Floats, highest: int) -> list[Floats]:
    """Products of the rows, from the first degree to the highest."""
    columns: dict[tuple[int, ...], Floats] = {(): np.ones(values.shape[1])}
    for degree in range(1, highest + 1):
        for powers in itertools.combinations_with_replacement(range(len(values)), degree):
            columns[powers] = columns[powers[:-1]] * values[powers[-1]]
    return list(columns.values())[1:]


@dataclass(frozen=True, eq=False)
class Flow:
    """`factor` is that of the residuals' covariance, once each is divided by its own scale."""

    conditioners: NDArray[np.intp]
    rest: NDArray[np.intp]
    features: Features
    location: Floats
    log_scale: Floats
    narrowest: Floats
    factor: Floats
    inverse: Floats

    def forward(self, real: Floats, categories: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """The conditioners followed by standard residuals, and the log Jacobian of that map."""
        conditioners = real[:, self.conditioners]
        location, log_scale = self._given(conditioners, categories)
        residuals = ((real[:, self.rest] - location) * np.exp(-log_scale)) @ self.inverse.T
        log_jacobian = -log_scale.sum(axis=1) - np.log(np.diag(self.factor)).sum()
        return np.hstack([conditioners, residuals]), log_jacobian

    def backward(
        self, conditioners: Floats, residuals: Floats, categories: NDArray[np.intp]
    ) -> Floats:
        location, log_scale = self._given(conditioners, categories)
        real = np.empty((len(conditioners), len(self.conditioners) + len(self.rest)))
        real[:, self.conditioners] = conditioners
        real[:, self.rest] = location + np.exp(log_scale) * (residuals @ self.factor.T)
        return real

    def _given(self, conditioners: Floats, categories: NDArray[np.intp]) -> tuple[Floats, Floats]:
        for_location, for_scale = self.features(conditioners, categories)
        return for_location @ self.location, np.maximum(
            _limited(for_scale @ self.log_scale), self.narrowest
        )


def _limited(log_scale: Floats) -> Floats:
    """Residuals narrower than this would be lost to rounding, and the map would have no inverse."""
    return np.clip(log_scale, -18, 18)


def _regression(features: Floats, weights: Floats, responses: Floats) -> Floats:
    """Weighted least squares on the features that matter, taken in order of what they explain.

    The first feature is the constant. Coefficients are shrunk by James and Stein's rule.
    """
    weighted = features * weights[:, None]
    gram, products = weighted.T @ features, weighted.T @ responses
    squares, variances = np.diag(gram).copy(), weights @ responses**2
    count, size = responses.shape[1], effective_size(weights)
    # Each row holds what is left of a feature, once those taken are projected out of it.
    left, result, best = np.eye(len(gram)), np.zeros(products.shape), 0
    for _ in gram:
        norm = np.sqrt(gram[best, best])
        direction, overlaps, found = left[best] / norm, gram[best] / norm, products[best] / norm
        variances = np.maximum(variances - found**2, 1e-12 * variances + 1e-300)
        result += np.outer(direction, _shrunk_together(found, variances / size) if best else found)
        left -= np.outer(overlaps, direction)
        gram, products = gram - np.outer(overlaps, overlaps), products - np.outer(overlaps, found)
        room = np.where(np.diag(gram) > 1e-7 * squares, np.diag(gram), np.inf)
        scores = products / np.sqrt(np.outer(room, variances / size))
        each = ((scores**2).sum(axis=1) - count) / np.sqrt(count)
        evidence = np.maximum(each, scores.sum(axis=1) ** 2 / count)
        if not evidence[best := int(evidence.argmax())] > settings.FEATURE_EVIDENCE:
            break
    return result


def _shrunk_together(coefficients: Floats, noise: Floats) -> Floats:
    """What the responses have in common is known better than how they differ."""
    common = np.average(coefficients, weights=noise.min() / noise)
    signal = (coefficients - common) ** 2 / noise
    kept = np.maximum(1 - 1 / max(signal.mean(), 1), signal > 12)
    return common + kept * (coefficients - common)


def fit_flow(
    real: Floats,
    categories: NDArray[np.intp],
    weights: Floats,
    conditioners: NDArray[np.intp],
    features: Features,
) -> Flow:
    """Fit to weighted particles."""
    rest = np.setdiff1d(np.arange(real.shape[1]), conditioners)
    values = real[:, rest]
    for_location, for_scale = features(real[:, conditioners], categories)
    location = _regression(for_location, weights, values)
    log_scale = np.zeros((for_scale.shape[1], len(rest)))
    log_scale[0] = np.log(weights @ (values - for_location @ location) ** 2 + 1e-300) / 2
    for step in range(5):
        scores = (values - for_location @ location) * np.exp(-_limited(for_scale @ log_scale))
        log_scale += _regression(for_scale, weights, np.minimum(scores**2, 25) - 1) / 2
        if step == 2:
            # Where the residuals are narrow, the location matters most.
            precision = weights * np.exp(-2 * _limited(for_scale @ log_scale.mean(axis=1)))
            location = _regression(for_location, precision / precision.sum(), values)
    # Beyond the particles, too wide a guess costs little, and too narrow a one everything.
    fitted = _limited(for_scale @ log_scale)
    narrowest = np.quantile(fitted, 0.002, axis=0, weights=weights, method="inverted_cdf") - 0.2
    scale = np.exp(np.maximum(fitted, narrowest))
    spread = covariance((values - for_location @ location) / scale, weights)
    factor = cholesky(_shrunk(spread, effective_size(weights)))
    inverse = np.linalg.inv(factor)
    return Flow(conditioners, rest, features, location, log_scale, narrowest, factor, inverse)


def _shrunk(spread: Floats, count: float) -> Floats:
    """Evens out the correlations' eigenvalues that lie within Marchenko and Pastur's bounds."""
    scales = np.sqrt(np.outer(np.diag(spread), np.diag(spread)))
    if not np.isfinite(spread / scales).all():
        # The regression overflowed at some particle, and its score will rule this flow out.
        return np.eye(len(spread))
    values, vectors = np.linalg.eigh(spread / scales)
    ratio = np.sqrt(settings.DRAWS_WORTH_ONE * len(spread) / count)
    noise = abs(np.sqrt(abs(values) / np.median(values)) - 1) < min(ratio, 0.5)
    values[noise] = values[noise].sum() / max(int(noise.sum()), 1)
    return scales * ((vectors * values) @ vectors.T)
