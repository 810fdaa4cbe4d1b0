"""The common form of every prior: weighted points, and weighted stretches of a density."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from bayesmodels.errors import InputError
from bayesmodels.numerics import quadrature
from bayesmodels.numerics.links import REAL, Link
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats


class Shape(Hashable, Protocol):
    """A normalised density on the line of a link."""

    @property
    def anchor(self) -> tuple[float, float]:
        """Where its mass is, and how wide."""

    def log_shape(self, z: Any, xp: ModuleType = np) -> Any: ...


@dataclass(frozen=True)
class Part:
    """``exp(log_weight) * shape(z)`` for z in [lower, upper]; without a shape, a point mass."""

    shape: Shape | None
    lower: float = -math.inf
    upper: float = math.inf
    link: Link = REAL
    log_weight: float = 0.0

    @property
    def support(self) -> tuple[float, float]:
        return float(self.link.to_value(self.lower)), float(self.link.to_value(self.upper))

    @property
    def log_mass(self) -> float:
        if self.shape is None or (self.lower, self.upper) == (-math.inf, math.inf):
            return self.log_weight
        return self.log_weight + float(_stretch(self.shape, self.lower, self.upper).log[0])

    def reweighted(self, log_factor: float) -> Part:
        return replace(self, log_weight=self.log_weight + log_factor)

    def clipped(self, lower: float, upper: float) -> Part | None:
        """What lies between two values of the parameter, if anything."""
        low = max(self.lower, float(self.link.to_line(lower)))
        high = min(self.upper, float(self.link.to_line(upper)))
        if low < high or (low == high and self.shape is None):
            return replace(self, lower=low, upper=high)
        return None

    def log_density(self, value: Any, xp: ModuleType = np) -> Any:
        """The weighted log density at values of the parameter, in NumPy or PyTensor."""
        assert self.shape is not None
        lower, upper = self.support
        inside = (value >= lower) & (value <= upper)
        inside &= (value > self.link.lower) & (value < self.link.upper)
        # A harmless stand-in keeps NaN out of gradients.
        value = xp.where(inside, value, self.link.to_value(0.0))
        log_density = self.shape.log_shape(self.link.to_line(value, xp), xp)
        return xp.where(
            inside, self.log_weight + log_density + self.link.log_stretch(value, xp), -np.inf
        )

    def quantile(self, probabilities: Floats) -> Floats:
        if self.shape is None:
            return np.full(probabilities.shape, self.support[0])
        return self.link.to_value(_inverse_cdf(self.shape, self.lower, self.upper)(probabilities))


@lru_cache(maxsize=1024)
def _stretch(shape: Shape, lower: float, upper: float) -> quadrature.Integral:
    # Quadrature in logs holds in far tails and on tiny intervals, where CDFs underflow or cancel.
    edges = quadrature.edges_around([shape.anchor], lower, upper)
    integral = quadrature.integrate(lambda z, _: shape.log_shape(z), edges)
    if not integral.error[0] < 1e-7:
        raise InputError(
            f"The mass of {shape} between {lower:g} and {upper:g} cannot be computed accurately: "
            "the bounds are too far out, or the tails too heavy."
        )
    return integral


@lru_cache(maxsize=32)
def _inverse_cdf(shape: Shape, lower: float, upper: float) -> quadrature.InverseCdf:
    return quadrature.InverseCdf(lambda z, _: shape.log_shape(z), _stretch(shape, lower, upper))


def log_density_of(parts: Sequence[Part], value: Any, xp: ModuleType = np) -> Any:
    """The log density of the continuous parts together."""
    total = None
    for part in parts:
        if part.shape is not None:
            density = part.log_density(value, xp)
            total = density if total is None else xp.logaddexp(total, density)
    return np.full(np.shape(value), -np.inf) if total is None else total


def draw_from(
    quantiles: Sequence[Any], log_masses: Sequence[float], size: Any, rng: np.random.Generator
) -> Floats:
    """Independent draws from a mixture, given each component's quantile function."""
    uniform = np.asarray(rng.random(size))
    if len(quantiles) == 1:
        return quantiles[0](uniform)
    chosen = rng.choice(len(quantiles), size=uniform.shape, p=normalised(np.array(log_masses)))
    draws = np.empty(uniform.shape)
    for index in np.unique(chosen):
        draws[chosen == index] = quantiles[index](uniform[chosen == index])
    return draws
