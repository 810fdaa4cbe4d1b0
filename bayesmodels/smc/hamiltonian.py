"""Hamiltonian trajectories for many particles at once, and the metric that they follow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesmodels.records import Floats
from bayesmodels.smc.particles import accepted, balanced_covariance

type WithGradient = Callable[[Floats], tuple[Floats, Floats]]
# Particles, their log densities and their gradients.
type State = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class Metric:
    """A scale for each coordinate, and a further stretch along some orthonormal axes."""

    scale: Floats
    axes: Floats
    stretch: Floats

    @classmethod
    def fit(cls, values: Floats, slopes: Floats) -> "Metric":
        """Makes the values and gradients alike in spread, even if they are fewer than the axes."""
        count, dimension = values.shape
        # A few steep particles must not set the step for all.
        steepness = np.linalg.norm(slopes, axis=1, keepdims=True)
        slopes = slopes * np.fmin(1, 3 * np.median(steepness) / steepness)
        spread = values.std(axis=0) + 1e-150
        # Where the density is flat between walls, gradients say nothing of its width.
        scale = np.sqrt(spread / np.maximum(slopes.std(axis=0), 0.25 / spread))
        both = [
            (part - part.mean(axis=0)) / count**0.5 for part in (values / scale, slopes * scale)
        ]
        basis = np.linalg.qr(np.vstack(both).T)[0] if dimension > 2 * count else np.eye(dimension)
        ridge = min(0.5, 1e-8 + (dimension / count) ** 2 / 4) * np.eye(basis.shape[1])
        projected = (part @ basis for part in both)
        variances, axes = np.linalg.eigh(balanced_covariance(*(p.T @ p + ridge for p in projected)))
        kept = abs(np.log(variances)) > min(0.7, np.sqrt(dimension / count))
        return cls(scale, basis @ axes[:, kept], np.sqrt(variances[kept]))

    def _stretched(self, vectors: Floats) -> Floats:
        return vectors + ((vectors @ self.axes) * (self.stretch - 1)) @ self.axes.T

    def move(
        self,
        with_gradient: WithGradient,
        start: State,
        step: float,
        leaps: int,
        rng: np.random.Generator,
    ) -> tuple[State, np.ndarray]:
        """The particles after a trajectory and a Metropolis decision each, and which moved."""
        points, before, slope = start
        count, dimension = len(points), len(self.scale)
        # Steps of many sizes serve narrow and wide regions at once.
        steps = step * np.exp(rng.uniform(-0.7, 0.4, (count, 1)))
        initial, ends = rng.standard_normal((count, dimension)), points.copy()
        momentum = initial + steps / 2 * self._stretched(slope * self.scale)
        for leap in range(leaps):
            ends[:, :dimension] += steps * self.scale * self._stretched(momentum)
            after, slope = with_gradient(ends)
            momentum += (
                steps * (0.5 if leap == leaps - 1 else 1) * self._stretched(slope * self.scale)
            )
        kinetic = ((initial**2).sum(axis=1) - (momentum**2).sum(axis=1)) / 2
        moved = accepted(after - before + kinetic, rng)
        ends[~moved], after[~moved], slope[~moved] = (part[~moved] for part in start)
        return (ends, after, slope), moved


def first_step(dimension: int) -> float:
    return 0.8 * max(dimension, 1) ** -0.25


def adapted(step: float, moved: np.ndarray) -> float:
    """The next step size, aiming to accept three moves in four."""
    return float(min(1.0, step * np.exp(1.5 * (moved.mean() - 0.75))))


def leaps_for(step: float, most: int) -> int:
    """About a quarter of an orbit in a standard normal density."""
    return int(np.clip(np.ceil(1.5 / step), 3, most))
