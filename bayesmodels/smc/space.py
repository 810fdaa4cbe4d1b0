"""The coordinates in which particles move: standardised, with heavy tails pulled in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesmodels.graph.target import Target
from bayesmodels.records import Floats
from bayesmodels.smc import settings

type Flags = NDArray[np.bool_]


def defined(log_density: Floats) -> Floats:
    """Zero density wherever the model gives NaN or infinity."""
    return np.where(np.isfinite(log_density), log_density, -np.inf)


@dataclass(frozen=True)
class Space:
    """Coordinate u stands for centre + scale · u, or centre + scale · sinh(u) if it's heavy."""

    target: Target
    non_centred: Flags
    centre: Floats
    scale: Floats
    heavy: Flags

    @classmethod
    def around(cls, target: Target, non_centred: Flags, raw: Floats) -> "Space":
        """The space in which these raw particles are about standard."""
        real = raw[:, : target.dimension]
        low, lower, centre, upper, high = np.quantile(real, [0.005, 0.25, 0.5, 0.75, 0.995], axis=0)
        scale = (upper - lower) / 1.349
        scale = np.where(scale > 0, scale, high - low)
        scale = np.where(scale > 0, scale, 1e-8 * np.where(centre == 0, 1, abs(centre)))
        heavy = np.maximum(high - centre, centre - low) > settings.HEAVY_TAIL_RATIO * scale
        return cls(target, non_centred, centre, np.where(heavy, 1.5 * scale, scale), heavy)

    def to_raw(self, points: Floats) -> Floats:
        raw = points.copy()
        real = raw[:, : len(self.centre)]
        with np.errstate(over="ignore"):
            real[:, self.heavy] = np.sinh(real[:, self.heavy])
            real *= self.scale
        real += self.centre
        return raw

    def from_raw(self, raw: Floats) -> Floats:
        points = raw.copy()
        real = points[:, : len(self.centre)]
        real -= self.centre
        real /= self.scale
        real[:, self.heavy] = np.arcsinh(real[:, self.heavy])
        return points

    def log_jacobian(self, points: Floats) -> Floats:
        heavy = points[:, : len(self.centre)][:, self.heavy]
        return np.log(self.scale).sum() + (np.logaddexp(heavy, -heavy) - np.log(2)).sum(axis=1)

    def pull_back(self, points: Floats, raw_gradient: Floats) -> Floats:
        """The gradient of a log density in this space, from its gradient over raw coordinates."""
        heavy = points[:, : len(self.centre)][:, self.heavy]
        gradient = raw_gradient[:, : len(self.centre)] * self.scale
        gradient[:, self.heavy] = gradient[:, self.heavy] * np.cosh(heavy) + np.tanh(heavy)
        return np.where(np.isfinite(gradient), gradient, 0.0)

    def unchecked_log_density(self, points: Floats) -> Floats:
        _, total = self.target.density(self.to_raw(points), self.non_centred)
        return total + self.log_jacobian(points)

    def log_density(self, points: Floats) -> Floats:
        """Log of the integrand."""
        return defined(self.unchecked_log_density(points))

    def with_gradient(self, points: Floats) -> tuple[Floats, Floats]:
        """Log of the integrand, and its gradient."""
        assert self.target.gradient is not None
        _, total, slope = self.target.gradient(self.to_raw(points), self.non_centred, 1.0)
        return defined(total + self.log_jacobian(points)), self.pull_back(points, slope)

    def terms(self, points: Floats, beta: float = 1.0) -> Floats:
        return self.target.terms(self.to_raw(points), self.non_centred, beta)

    def forms(self, points: Floats) -> list[Floats]:
        """The raw particles centred, the same non-centred, and the log scales between them."""
        return self.target.forms(self.to_raw(points), self.non_centred)

    def in_form(self, points: Floats, non_centred: Flags) -> Floats:
        """The raw particles, with just these coordinates non-centred."""
        if (non_centred == self.non_centred).all():
            return self.to_raw(points)
        forms = self.forms(points)
        return np.where(non_centred, forms[1], forms[0])

    def from_forms(self, centred: Floats, non_centred: Floats) -> Floats:
        return self.from_raw(np.where(self.non_centred, non_centred, centred))

    def natural(self, points: Floats) -> dict[str, NDArray]:
        values = self.target.natural(self.to_raw(points), self.non_centred)
        return dict(zip(self.target.names, values, strict=True))
