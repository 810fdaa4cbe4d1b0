"""Randomly shifted lattice rules, which average a few evenly spread draws without bias.

Groups that are independent can each be averaged in this way, and the averages multiplied. The
variance of the log then grows with their number, where that of one joint draw would explode.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats

_EDGE = 2.0**-53
_SEARCHED_DIMENSIONS = 12


@dataclass(frozen=True)
class LatticeRule:
    """`count` draws, a power of two, for an integrand that is near a standard normal density.

    With a `logistic_scale` they are logistic, whose tails cover those of any log-concave density.
    Without, they are normal and in opposite pairs, which suits many dimensions.
    """

    count: int
    logistic_scale: float = 0.0

    @classmethod
    def logistic(cls, count: int, dimensions: int) -> "LatticeRule":
        """At about the scale of least variance: wide, so the points span the whole density."""
        return cls(count, min(1.3, 0.1 + 0.39 * count ** (1 / dimensions)))

    def scores(self, shifts: Floats) -> Floats:
        """The draws along a new first axis, from uniforms whose last axis is the dimension."""
        offsets = korobov_points(self.count, shifts.shape[-1])
        return self.shifted(np.expand_dims(offsets, tuple(range(1, shifts.ndim))), shifts)

    def shifted(self, points: Floats, shifts: Floats) -> Floats:
        """The draws that some of the lattice's points stand for."""
        uniforms = shifts + points
        uniforms -= uniforms >= 1
        if not self.logistic_scale:
            return special.ndtri(np.clip(1 - abs(2 * uniforms - 1), _EDGE, 1 - _EDGE))
        uniforms = np.clip(uniforms, _EDGE, 1 - _EDGE)
        return self.logistic_scale * np.log(uniforms / (1 - uniforms))

    def shifts(self, scores: Floats, flips: Floats) -> Floats:
        """Shifts that make these scores the first draw. Uniform `flips` choose among them."""
        if self.logistic_scale:
            return special.expit(scores / self.logistic_scale)
        half = special.ndtr(scores) / 2
        return np.where(flips < 0.5, half, 1 - half)

    def log_density(self, scores: Floats) -> Floats:
        if not (scale := self.logistic_scale):
            return -(np.einsum("...i,...i", scores, scores) + scores.shape[-1] * LOG_2PI) / 2
        return -np.einsum("...i->...", np.log(2 * scale * (1 + np.cosh(scores / scale))))


@cache
def korobov_points(count: int, dimensions: int) -> Floats:
    """Korobov's points, with the multiplier of least worst-case error for smooth integrands."""

    def points(multiplier: int, dimensions: int) -> Floats:
        powers = [pow(multiplier, power, count) for power in range(dimensions)]
        return np.outer(np.arange(count), powers) % count / count

    def error(multiplier: int) -> float:
        x = points(multiplier, min(dimensions, _SEARCHED_DIMENSIONS))
        return float(np.prod(1 + 3 * (x**2 - x + 1 / 6), axis=1).mean())

    return points(min(range(1, count + 1, 2), key=error), dimensions)


def hashed_uniforms(keys: Floats, count: int) -> Floats:
    """Uniforms that the bits of each row of keys determine, by the SplitMix64 generator."""
    golden = np.uint64(0x9E3779B97F4A7C15)

    def mixed(state: np.ndarray) -> np.ndarray:
        state = (state ^ (state >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> 27)) * np.uint64(0x94D049BB133111EB)
        return state ^ (state >> 31)

    def steps(count: int) -> np.ndarray:
        return np.arange(1, count + 1, dtype=np.uint64) * golden

    bits = np.ascontiguousarray(keys, dtype=float).view(np.uint64)
    seeds = mixed(bits + steps(bits.shape[1])).sum(axis=1, keepdims=True)
    return (mixed(seeds + steps(count)) >> 11) * _EDGE
