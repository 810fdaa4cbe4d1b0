"""Unbiased rules for the integral over each level's own effects, given all the others."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesmodels.mixed.matrices import squares, transposed_times
from bayesmodels.numerics.special import LOG_2PI, log_sum_exp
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
                yield widening * normals, squares(normals) / 2 + constant


def level_rules(width: int) -> list[LevelRule]:
    """From the cheapest to the most exact."""
    if width == 1:
        return [LevelRule(2), LevelRule(8, 1.5), LevelRule(16, 2.0), LevelRule(48, 3.0)]
    return [LevelRule(2**power) for power in range(1, 8)]


def over_levels(
    rule: LevelRule,
    roots: Floats,
    centre: Floats,
    eta: Floats,
    on_rows: Callable[[Floats], Floats],
    log_likelihoods: Callable[[Floats], Floats],
    rng: np.random.Generator,
    draws: bool = False,
) -> tuple[Floats, Floats]:
    """Each level's log integral over its standard effects, less its `roots`' log determinant.

    The integrand is near a normal at `centre`, with `roots` for L⁻¹ of its precision. `on_rows`
    gives what effects add to η, and `log_likelihoods` each level's from η. With `draws`, one point
    of each level is also returned, chosen by its weight.
    """
    shape, eta = centre.shape[1:], eta + on_rows(centre)
    terms, chosen, best = [], centre, np.full(shape, -np.inf)
    for node, log_weights in rule.nodes(centre.shape, rng):
        shift = on_rows(deviates := transposed_times(roots, node))
        for sign in rule.signs:
            move = np.add if sign > 0 else np.subtract
            fits, standard = log_likelihoods(move(eta, shift)), move(centre, deviates)
            terms.append(log_weights + fits.reshape(shape) - squares(standard) / 2)
            if draws:
                keys = terms[-1] + rng.gumbel(size=shape)
                chosen, best = np.where(keys > best, standard, chosen), np.maximum(keys, best)
    return log_sum_exp(np.array(terms), 0), chosen
