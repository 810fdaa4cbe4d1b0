"""The first particles: prior draws, with a proper stand-in for each prior that has none."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesmodels.errors import EvidenceError
from bayesmodels.graph.target import Target
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.space import Space, defined

# Steps of every size that a float can hold, so that a flat variable is found in any units.
_DISTANCES = 10.0 ** np.concatenate(
    [np.arange(-300, -20, 4), np.arange(-20, 20, 0.5), np.arange(20, 301, 4)]
)
_OFFSETS = np.concatenate([-_DISTANCES[::-1], [0.0], _DISTANCES])


class Unrecoverable(EvidenceError):
    """A failure that more effort won't mend."""


class OutOfTime(Unrecoverable):
    """The time limit has passed."""


@dataclass(frozen=True)
class StandIn:
    """A wide proper density over the raw coordinates that can't be drawn from their prior."""

    columns: NDArray[np.intp]
    centre: Floats
    width: Floats

    def draw(self, count: int, size: int, rng: np.random.Generator) -> Floats:
        points = np.zeros((count, size))
        scores = np.sinh(settings.STAND_IN_TAIL * rng.standard_normal((count, len(self.columns))))
        points[:, self.columns] = self.centre + self.width * scores
        return points

    def with_gradient(self, raw: Floats) -> tuple[Floats, Floats]:
        """Log density up to a constant, and its gradient over `columns`."""
        scores = (raw[:, self.columns] - self.centre) / self.width
        normal, stretch = np.arcsinh(scores) / settings.STAND_IN_TAIL, np.hypot(1, scores)
        slope = -(normal / settings.STAND_IN_TAIL + scores / stretch) / (stretch * self.width)
        return -(normal**2 / 2 + np.log(stretch)).sum(axis=1), slope


def first_particles(target: Target, count: int, rng: np.random.Generator) -> tuple[StandIn, Floats]:
    """Raw non-centred particles, all of positive density, roughly from the starting density."""
    undrawn = [
        column
        for slot in target.slots
        if slot.name not in target.prior.drawn and slot.kind != "category"
        for column in range(slot.first, slot.first + slot.size)
    ]
    columns = np.array(undrawn, dtype=np.intp)
    stand_in = StandIn(columns, np.zeros(len(columns)), np.ones(len(columns)))
    if undrawn:
        stand_in = _locate(target, columns, _draw(target, stand_in, 256, rng), rng)
    return stand_in, _with_density(target, _draw(target, stand_in, count, rng), rng)


def _draw(target: Target, stand_in: StandIn, count: int, rng: np.random.Generator) -> Floats:
    points, failed = target.prior(stand_in.draw(count, target.size, rng), rng)
    if failed > settings.MAX_FAILED_DRAWS and not len(stand_in.columns):
        raise Unrecoverable(
            f"In {failed:.0%} of the draws from the prior, a distribution gets an invalid "
            "parameter, such as a negative scale. Give that parameter a prior on its valid range."
        )
    for slot in target.slots:
        if slot.kind == "integer":
            points[:, slot.columns] += rng.uniform(-0.5, 0.5, (count, slot.size))
    if target.hierarchical.any():
        centred = _mended(target, points, rng)
        non_centred = target.forms(centred, np.zeros(target.size, dtype=bool))[1]
        points = np.where(target.hierarchical, non_centred, centred)
    return _mended(target, points, rng)


def _mended(target: Target, points: Floats, rng: np.random.Generator) -> Floats:
    """Replace each undefined coordinate by another draw's. The first moves even them out."""
    for index in np.flatnonzero(~np.isfinite(points).all(axis=0)):
        column = points[:, index]
        broken = ~np.isfinite(column)
        if (~broken).sum() >= 16:
            column[broken] = rng.choice(column[~broken], broken.sum())
        else:
            column[broken] = rng.standard_normal(broken.sum()) if index < target.dimension else 0
    return points


def _log_density(target: Target, raw: Floats) -> Floats:
    return defined(target.density(raw, target.hierarchical)[1])


def _with_density(target: Target, draws: Floats, rng: np.random.Generator) -> Floats:
    """Drop the draws of zero density. If few are left, search among shuffled coordinates."""
    found = draws[np.isfinite(_log_density(target, draws))]
    space = Space.around(target, target.hierarchical, draws)
    points = space.from_raw(draws)
    for batch in range(min(settings.MAX_SEARCH_BATCHES, 1 + 200_000 // target.width)):
        if len(found) >= settings.MIN_STARTING_POINTS:
            break
        candidates = rng.permuted(points, axis=0)
        if not len(found):
            # The data may rule out all but a far tail of the prior.
            candidates[:, : target.dimension] *= 2.0 ** (batch % 8)
        candidates = space.to_raw(candidates)
        found = np.concatenate([found, candidates[np.isfinite(_log_density(target, candidates))]])
    if not len(found):
        raise Unrecoverable(
            "No value of the parameters was found at which the model has a positive, finite "
            "density. Check that the data are possible under it. Write a tight constraint as a "
            "transform or a truncated prior."
        )
    return found


def _locate(
    target: Target, columns: NDArray[np.intp], draws: Floats, rng: np.random.Generator
) -> StandIn:
    """Centre the stand-in by maximising along each of its coordinates in turn."""
    typical = np.quantile(draws, 0.5, axis=0, method="nearest")
    candidates = np.concatenate([typical[None], draws])
    candidates[:, columns] = 0.0
    # Of the draws that break no constraint, the one of highest prior density.
    start, total = target.density(candidates, target.hierarchical)
    possible = np.isfinite(total)
    point = candidates[np.argmax(defined(np.where(possible | ~possible.any(), start, np.nan)))]
    logp = -np.inf
    for _ in range(30):
        previous = logp
        for column in columns:
            logp = _line_search(target, point, column)
        if not logp > previous + 0.5:
            break
    if not np.isfinite(logp):
        point = _with_density(target, np.tile(draws, (8, 1)), rng)[0]
    widths = np.array([_width(target, point, column) for column in columns])
    return StandIn(columns, point[columns], widths)


def _along(target: Target, point: Floats, column: int, values: Floats) -> Floats:
    points = np.tile(point, (len(values), 1))
    points[:, column] = values
    return _log_density(target, points)


def _line_search(target: Target, point: Floats, column: int) -> float:
    """Move the point to the highest place along one coordinate, and return its log density."""
    values = np.unique(point[column] + _OFFSETS)
    for _ in range(14):
        logps = _along(target, point, column, values)
        # Among equals, the nearest: rounding makes plateaus.
        tied = np.flatnonzero(logps == logps.max())
        best = tied[np.argmin(abs(values[tied] - point[column]))]
        point[column] = values[best]
        around = [max(best - 1, 0), min(best + 1, len(values) - 1)]
        if not logps[best] - logps[around].min() > 0.1:
            break
        values = np.unique([*np.linspace(values[around[0]], values[around[1]], 32), values[best]])
    return float(logps[best])


def _width(target: Target, point: Floats, column: int) -> float:
    """The distance along one coordinate at which the density has fallen well below its top."""
    logps = _along(target, point, column, point[column] + _OFFSETS)
    high = logps > logps[len(_DISTANCES)] - 2
    if high[0] or high[-1]:
        name = next(slot.name for slot in reversed(target.slots) if slot.first <= column)
        raise Unrecoverable(
            f"The evidence is infinite, because the density doesn't fall off as {name!r} moves "
            "away. Give it a proper prior."
        )
    first, last = np.flatnonzero(high)[[0, -1]]
    return float(max(-_OFFSETS[first - 1], _OFFSETS[last + 1]))
