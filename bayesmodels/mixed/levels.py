"""Unbiased rules for the integral over each level's own effects, given all the others."""

from __future__ import annotations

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
    """

    points: int
    spread: float = 0.0

    def nodes(self, shape: tuple[int, ...], rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Nodes (points, *shape), whose last axis is the effects; and their log weights."""
        width = shape[-1]
        if self.spread:
            steps = np.arange(self.points).reshape(-1, *[1] * len(shape))
            shares = ((steps + rng.random(shape)) / self.points).clip(1e-15, 1 - 1e-15)
            log_weights = np.log(self.spread / (shares * (1 - shares))) - LOG_2PI / 2
            return self.spread * special.logit(shares), log_weights[..., 0]
        pairs = self.points // 2
        # The generalised golden ratio spreads any number of points evenly.
        ratio = np.roots([1, *[0] * (width - 2), -1, -1]).real.max() if width > 1 else 1.0
        generator = np.append(1 / pairs, ratio ** -np.arange(1.0, width))
        steps = np.arange(pairs).reshape(-1, *[1] * len(shape)) * generator
        half = special.ndtri(((steps + rng.random(shape)) % 1).clip(1e-15))
        widening = 1 + 0.12 * max(0, np.log2(self.points) - 3) / (width + 2)
        log_weights = np.einsum("...k,...k", half, half) / 2 + width * np.log(widening)
        return widening * np.concatenate([half, -half]), np.concatenate([log_weights] * 2)


def level_rules(width: int) -> list[LevelRule]:
    """From the cheapest to the most exact."""
    if width == 1:
        return [LevelRule(2), LevelRule(8, 1.5), LevelRule(16, 2.0), LevelRule(48, 3.0)]
    return [LevelRule(2**power) for power in range(1, 8)]
