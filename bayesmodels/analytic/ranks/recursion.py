"""The probability of ranks, by carrying the largest value's density from block to block.

A small block takes running integrals on Gauss panels. A large one is crossed in one step, from
the largest value before it to its own.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy import special

from bayesmodels.analytic.ranks.blocks import Blocks, log_mass, log_normal
from bayesmodels.analytic.ranks.scale import RankScale
from bayesmodels.errors import InputError
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats

_NODES, _WEIGHTS = legendre.leggauss(12)
# From values at the nodes to integrals from the panel's start up to each node.
_RUNNING = np.linalg.inv(legendre.legvander(_NODES, 11)).T @ legendre.legval(
    _NODES, legendre.legint(np.eye(12), lbnd=-1)
)
_RANKS_A_PANEL = 4
# A running integral grows by a factor of e with each rank, and must fit a float.
_TOP, _WIDEST_BAND = 1e250, 600
_LARGE_FROM = (25, 50, 100, 200)
_MOST_WORK = 1.5e8
_TERMS_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class _Maximum:
    """Quadrature points for the largest value so far, and the log of its mass at each."""

    points: Floats
    log_masses: Floats


def _bands(blocks: Blocks) -> Floats:
    """How many ranks from its likeliest place each block's largest value may lie."""
    below = blocks.sizes.cumsum()
    return 25 + 7 * np.sqrt(below * (1 - below / blocks.n))


def large_blocks(blocks: Blocks) -> np.ndarray:
    """Which blocks to cross in one step, for the least work. Refuses ranks that need too much."""
    sizes, bands, plans = blocks.sizes, _bands(blocks), []
    for least in _LARGE_FROM:
        is_large = sizes >= least
        on_panels = ~(is_large[:-1] & is_large[1:])
        narrowest = np.sqrt(np.minimum(sizes[:-1], sizes[1:]))
        points = bands[:-1] * np.where(on_panels, 6, 4 / narrowest)
        running = ((blocks.counts[1:-1] + 1).prod(axis=1) - 1) * (points[1:] + 3 * sizes[1:-1])
        work = np.where(is_large[1:-1], 10 * points[:-1] * points[1:], running).sum()
        fits = (bands[1:-1][~is_large[1:-1]] <= _WIDEST_BAND).all()
        plans.append((work if fits else math.inf, is_large))
    work, is_large = min(plans, key=lambda plan: plan[0])
    if work > _MOST_WORK:
        raise InputError(
            f"{blocks.n:,} values with {len(sizes):,} different ranks are too many for the exact "
            "rank likelihood. Round them to fewer levels, or use a t-test."
        )
    return is_large


def log_probability(blocks: Blocks, deltas: Floats, fineness: float = 1.0) -> Floats:
    """Of the ranks, at each effect size. `fineness` multiplies the number of points."""
    if len(blocks.counts) == 1:
        # Only signs are left.
        return special.log_ndtr(blocks.means(deltas)) @ blocks.counts[0]
    return _Recursion(blocks, deltas, fineness).log_probability()


class _Recursion:
    def __init__(self, blocks: Blocks, deltas: Floats, fineness: float) -> None:
        self.blocks, self.means, self.fineness = blocks, blocks.means(deltas), fineness
        self.scale, self.is_large = RankScale.of(blocks, deltas), large_blocks(blocks)
        scale = self.scale
        below, bands = blocks.sizes.cumsum()[:-1], _bands(blocks)[:-1] * scale.stretch
        self.windows = (
            np.maximum(scale.points_at(below - bands), scale.cuts - scale.reach),
            np.minimum(scale.points_at(below + bands), scale.cuts + scale.reach),
        )
        # Panels are narrow where ranks are dense, and at most about one SD wide elsewhere.
        slopes = 3 + abs(deltas[:, None]) * min(self.scale.stretch, 3)
        heights = self.scale.ranks + slopes * (self.scale.points - self.scale.points[:, :1])
        self.places = heights * (fineness / _RANKS_A_PANEL)
        first, last = (
            np.array(
                [np.interp(*row) for row in zip(ends, self.scale.points, self.places, strict=True)]
            )
            for ends in self.windows
        )
        self.first = np.minimum.accumulate(first.min(axis=0)[::-1])[::-1].astype(int)
        self.last = np.maximum.accumulate(np.ceil(last.max(axis=0))).astype(int)

    @np.errstate(all="ignore")
    def log_probability(self) -> Floats:
        final = len(self.is_large) - 1
        maximum = self._cross(0, None)
        for is_large, run in itertools.groupby(range(1, final), self.is_large.__getitem__):
            if is_large:
                for block in run:
                    maximum = self._cross(block, maximum)
            else:
                maximum = self._run_through(list(run), maximum)
        total = maximum.log_masses
        for mean, count in zip(self.means.T[..., None], self.blocks.counts[final], strict=True):
            total = total + count * log_mass(maximum.points - mean, np.array(np.inf))
        return log_sum_exp(total)

    def _panels(self, first: int, last: int) -> tuple[Floats, Floats]:
        """Their nodes, and their half widths."""
        rows = zip(self.places, self.scale.points, strict=True)
        edges = np.array([np.interp(np.arange(first, last + 1), *row) for row in rows])[..., None]
        halves = np.diff(edges, axis=1) / 2
        return edges[:, :-1] + halves * (1 + _NODES), halves

    def _rule(self, block: int) -> tuple[Floats, Floats]:
        """Points and weights for a block's largest value."""
        if not self.is_large[block : block + 2].all():
            nodes, halves = self._panels(self.first[block], self.last[block])
            return nodes.reshape(len(nodes), -1), (halves * _WEIGHTS).reshape(len(nodes), -1)
        lower, upper = (ends[:, block, None] for ends in self.windows)
        spacing = np.minimum(0.7 * self.scale.cut_sds[:, block, None], 0.12) / self.fineness
        count = math.ceil(((upper - lower) / spacing).max())
        step = (upper - lower) / count
        return lower + step * (np.arange(count) + 0.5), step

    def _cross(self, block: int, before: _Maximum | None) -> _Maximum:
        points, weights = self._rule(block)
        if before is None and self.blocks.zeros:
            mean, zeros = self.means[:, :1], self.blocks.zeros
            either = np.logaddexp(log_normal(points - mean), log_normal(points + mean))
            others = (zeros - 1) * log_mass(-points - mean, points - mean) if zeros > 1 else 0
            return _Maximum(points, np.log(zeros * weights) + either + others)
        if before is None:
            floor = np.full((len(points), 1), 0.0 if self.blocks.is_signed else -np.inf)
            before = _Maximum(floor, np.zeros(floor.shape))
        parts = np.array_split(
            points, math.ceil(points.size * before.points.shape[1] / _TERMS_AT_ONCE), axis=1
        )
        logs = [
            log_sum_exp(self._log_kernel(block, before.points, part) + before.log_masses[:, None])
            for part in parts
            if part.size
        ]
        return _Maximum(points, np.hstack(logs) + np.log(weights))

    def _log_kernel(self, block: int, starts: Floats, ends: Floats) -> Floats:
        """The density that a block lies above each start, with its largest value at each end."""
        log_inside, hazard = 0.0, 0.0
        for mean, count in zip(
            self.means.T[..., None, None], self.blocks.counts[block], strict=True
        ):
            if count:
                scores = ends[..., None] - mean
                mass = log_mass(starts[:, None] - mean, scores)
                log_inside += count * mass
                hazard += count * np.exp(log_normal(scores) - mass)
        return np.where(np.isfinite(hazard), log_inside + np.log(hazard), -np.inf)

    def _run_through(self, run: list[int], before: _Maximum) -> _Maximum:
        origin, size = self.first[run[0] - 1], len(self.means)
        nodes, halves = self._panels(origin, self.last[run[-1]])
        densities = np.exp(log_normal(nodes - self.means.T[..., None, None])) * halves
        log_scale = before.log_masses.max(axis=1)
        scaled = np.exp(before.log_masses - (log_scale[:, None] - math.log(_TOP)))
        state, start = scaled.reshape(size, -1, len(_NODES)) / _WEIGHTS, origin
        log_scale -= math.log(_TOP)
        for block in run:
            first, last = self.first[block - 1], self.last[block]
            here = densities[:, :, first - origin : last - origin]
            state, log_gain = _through_block(
                state[:, first - start :], here, *self.blocks.counts[block]
            )
            start, log_scale = first, log_scale + log_gain
        first = self.first[run[-1]]
        masses = np.maximum(state[:, first - start :] * _WEIGHTS, 0).reshape(size, -1)
        points = nodes[:, first - origin :].reshape(size, -1)
        return _Maximum(points, np.log(masses) + log_scale[:, None])


def _integrated(state: Floats, panels: int) -> tuple[Floats, Floats]:
    """The running integral over that many panels, scaled to end at `_TOP`; and the log scale."""
    known = state.shape[1]
    ends = np.cumsum(state @ _WEIGHTS, axis=1)
    running = np.empty((len(state), panels, len(_NODES)))
    np.matmul(state, _RUNNING, out=running[:, :known])
    running[:, 1:known] += ends[:, :-1, None]
    running[:, known:] = ends[:, -1:, None]
    scale = np.maximum(ends[:, -1] / _TOP, 1e-300)
    running /= scale[:, None, None]
    return running, np.log(scale)


def _through_block(
    state: Floats, densities: Floats, first: int, second: int
) -> tuple[Floats, Floats]:
    """Add so many values of each kind, in every order. States are densities times half widths."""
    panels = densities.shape[2]
    # By the count of the second kind, in the row of the lattice that is done.
    row = [_integrated(state, panels)]
    for i, j in itertools.product(range(first + 1), range(second + 1)):
        if not (i or j):
            continue
        if i and j:
            (above, above_log), (beside, beside_log) = row[j], row[j - 1]
            log_scale = np.maximum(above_log, beside_log)
            state = above * densities[0] * (i * np.exp(above_log - log_scale))[:, None, None]
            state += beside * densities[1] * (j * np.exp(beside_log - log_scale))[:, None, None]
        else:
            running, log_scale = row[j - 1 if j else 0]
            state, log_scale = running * densities[int(j > 0)], log_scale + math.log(i + j)
        if (i, j) != (first, second):
            running, log_gain = _integrated(state, panels)
            row[j : j + 1] = [(running, log_scale + log_gain)]
    return state, log_scale
