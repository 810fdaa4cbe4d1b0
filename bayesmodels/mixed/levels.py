"""Unbiased rules for the integral over each level's own effects, given all the others."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats


@dataclass(frozen=True)
class LevelRule:
    """A randomly shifted lattice of `points`, for an integrand that is near a standard normal.

    Mirrored pairs cancel its skewness. With one effect and `spread` given, the points are instead
    logistic quantiles of that scale: a trapezoid rule, which is all but exact and has heavy tails.
    Rules of different `stream` have independent shifts, whatever else two runs share.
    """

    points: int
    spread: float = 0.0
    stream: int = 0

    @property
    def signs(self) -> tuple[int, ...]:
        """With which each node is used."""
        return (1,) if self.spread else (1, -1)

    def nodes(
        self, shape: tuple[int, ...], rng: np.random.Generator
    ) -> Iterator[tuple[Floats, Floats]]:
        """Each has this shape, whose first axis is the effects, and comes with its log weights."""
        width, count = shape[0], self.points // len(self.signs)
        shift = np.random.default_rng([self.stream, int(rng.integers(2**62))]).random(shape)
        # The generalised golden ratio spreads any number of points evenly.
        ratio = np.roots([1, *[0] * (width - 2), -1, -1]).real.max() if width > 1 else 1.0
        stride = np.append(1 / count, ratio ** -np.arange(1.0, width))
        widening = 1 + 0.12 * max(0, np.log2(self.points) - 3) / (width + 2)
        for step in range(count):
            shares = shift + (step * stride).reshape(-1, *[1] * (len(shape) - 1))
            shares = (shares - np.floor(shares)).clip(1e-15, 1 - 1e-15)
            if self.spread:
                below, above = np.log(shares), np.log(1 - shares)
                constant = math.log(self.spread / self.points) - LOG_2PI / 2
                yield self.spread * (below - above), constant - below[0] - above[0]
            else:
                normals = special.ndtri(shares)
                constant = width * math.log(widening) - math.log(self.points)
                yield widening * normals, np.einsum("k...,k...", normals, normals) / 2 + constant


def level_rules(width: int) -> list[LevelRule]:
    """From the cheapest to the most exact."""
    if width == 1:
        return [LevelRule(2), LevelRule(8, 1.5), LevelRule(16, 2.0), LevelRule(48, 3.0)]
    return [LevelRule(2**power) for power in range(1, 8)]
