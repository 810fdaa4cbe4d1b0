"""Unbiased rules for the integral over each level's own effects, given all the others."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bayesmodels.mixed.matrices import log_diagonal, squares, transposed_solve, transposed_times
from bayesmodels.numerics.lattice import LatticeRule, korobov_points
from bayesmodels.numerics.special import LOG_2PI, log_sum_exp
from bayesmodels.records import Floats

# Nodes from the prior take over where the rule's own density falls below this share of the prior's.
_HANDOVER = 0.03


@dataclass(frozen=True)
class LevelRule:
    """A randomly shifted lattice of `points`, for an integrand that is near a standard normal.

    Mirrored pairs cancel its skewness. With one effect and `spread` given, the points are instead
    logistic quantiles of that scale: a trapezoid rule, which is all but exact and has heavy tails.

    Attributes
    ----------
    prior_points : int
        Further ones from the prior. A level at ceiling has the prior's tail, however wide that is.
    stream : int
        Rules that differ in it have independent shifts, whatever else two runs share.
    """

    points: int
    spread: float = 0.0
    prior_points: int = 0
    stream: int = 0

    @property
    def sides(self) -> int:
        """Two if each node is also used mirrored."""
        return 1 if self.spread else 2

    def _widening(self, width: int) -> float:
        return 1 + 0.15 * max(0, math.log2(self.points) - 3) / (width + 2)

    def nodes(self, like: Floats, rng: np.random.Generator) -> Iterator[Floats]:
        """Each has the shape and precision of this array, whose first axis is the effects."""
        shape, width, count = like.shape, len(like), self.points // self.sides
        shift = np.random.default_rng([self.stream, int(rng.integers(2**62))]).random(shape)
        lattice = LatticeRule(self.points, self.spread)
        scale = 1 if self.spread else self._widening(width)
        # The second half of a normal lattice is the mirror image of its first.
        for point in korobov_points(self.points, width)[:count]:
            node = lattice.shifted(point.reshape(-1, *[1] * (len(shape) - 1)), shift)
            yield scale * node.astype(like.dtype)

    def log_density(self, nodes: Floats) -> Floats:
        """Without the normal's 2π."""
        if self.spread:
            size = np.abs(nodes[0]) / self.spread
            return LOG_2PI / 2 - math.log(self.spread) - size - 2 * np.log(1 + np.exp(-size))
        widening = self._widening(len(nodes))
        return squares(nodes) / (-2 * widening**2) - len(nodes) * math.log(widening)


def level_rules(width: int) -> list[LevelRule]:
    """From the cheapest to the most exact.

    Levels that need many points are skewed, mostly towards the prior's tail.
    """
    if width == 1:
        return [LevelRule(2), LevelRule(8, 1.5), LevelRule(16, 2.0, 4), LevelRule(48, 3.0, 12)]
    guarded = (LevelRule(points, 0, max(4, points // 4)) for points in (8, 16, 32, 64, 128))
    return [LevelRule(2), LevelRule(4), *guarded]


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
    shape, centred = centre.shape[1:], eta + on_rows(centre)
    log_handover = math.log(_HANDOVER) + log_diagonal(roots) if rule.prior_points else None
    terms, chosen, best = [], centre, np.full(shape, -np.inf)

    def add(standard: Floats, eta: Floats, log_density: Floats, log_share: Floats | float) -> None:
        nonlocal chosen, best
        log_prior = -squares(standard) / 2
        if log_handover is not None:
            other = log_handover + log_prior
            # Much quicker than `logaddexp`.
            log_density = np.maximum(log_density, other) + np.log(
                1 + np.exp(-abs(log_density - other))
            )
        terms.append(log_likelihoods(eta).reshape(shape) + (log_prior - log_density + log_share))
        if draws:
            keys = terms[-1] + rng.gumbel(size=shape)
            chosen, best = np.where(keys > best, standard, chosen), np.maximum(keys, best)

    for node in rule.nodes(centre, rng):
        deviates, log_density = transposed_times(roots, node), rule.log_density(node)
        shift = on_rows(deviates)
        for move in (np.add, np.subtract)[: rule.sides]:
            add(move(centre, deviates), move(centred, shift), log_density, -math.log(rule.points))
    if rule.prior_points:
        wide = LevelRule(rule.prior_points, stream=rule.stream)
        for node in wide.nodes(centre, rng):
            log_share = (
                math.log(_HANDOVER / wide.points) - squares(node) / 2 - wide.log_density(node)
            )
            for standard in (node, -node):
                log_density = rule.log_density(transposed_solve(roots, standard - centre))
                add(standard, eta + on_rows(standard), log_density, log_share)
    return log_sum_exp(np.array(terms), 0), chosen
