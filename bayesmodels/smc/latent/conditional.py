"""Each group's log density given the other variables, and the normal density at its mode."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesmodels.graph.batched import Batched
from bayesmodels.graph.target import Target
from bayesmodels.graph.terms import side_by_side
from bayesmodels.numerics.banded import BandedFactor, Colouring, Indices
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.latent.structure import Partition, split
from bayesmodels.smc.space import defined


@dataclass(frozen=True)
class Conditional:
    """Local values have the axes (draw, case, group, coordinate), in units of `scale`.

    A case is one value of the other variables with one combination of each group's categories.
    A group that is shorter than the longest is padded with standard normal coordinates.

    Attributes
    ----------
    rest, local
        The columns of the particle that are given, and those that the groups hold.
    combinations, possible
        The values that a group's categories can take, and which of them each group has.
    sources
        Where each local column is found among the groups' reals and then their categories.
    term_order, term_starts
        The terms sorted by group, after those of no group, and where each group's terms begin.
    """

    terms: Batched
    terms_and_gradient: Batched
    rest: Indices
    local: Indices
    reals: Indices
    categories: Indices
    combinations: Indices
    possible: NDArray[np.bool_]
    sources: Indices
    term_order: Indices
    term_starts: Indices
    colouring: Colouring
    scale: Floats

    @classmethod
    def of(cls, target: Target, partition: Partition, scale: Floats) -> "Conditional":
        """`scale` is a typical spread of each real column of the particle."""
        rest, local = split(target, partition)
        others = [slot for slot in target.slots if slot not in partition.local]
        reals, categories = partition.reals, partition.categories
        counts = np.append(target.categories, 1)[np.maximum(categories - target.dimension, -1)]
        combinations = np.array(list(itertools.product(*map(range, counts.max(axis=0)))), np.intp)
        held = np.concatenate([reals.ravel(), categories.ravel()])
        order = np.argsort(partition.groups, kind="stable")
        return cls(
            *target.terms.given_the_rest(partition.local, others, partition.flags),
            rest,
            local,
            reals,
            categories,
            combinations,
            (combinations[:, None] < counts).all(axis=2),
            np.argsort(held)[-len(local) :],
            order,
            np.searchsorted(partition.groups[order], np.arange(len(reals))),
            partition.colouring,
            np.append(scale, 1)[reals],
        )

    def standardised(self, raw: Floats) -> Floats:
        """The groups' real values in whole particles."""
        return np.where(self.reals >= 0, raw[:, self.reals] / self.scale, 0)

    def cases(self, rest: Floats) -> tuple[Floats, Floats]:
        """Each row with each combination: the rows again, and the groups' categories."""
        values = np.where(self.possible[..., None], self.combinations[:, None], 0)
        return rest.repeat(len(values), axis=0), np.tile(values, (len(rest), 1, 1))

    def columns(self, values: Floats, categories: Floats) -> Floats:
        """The local columns of particles."""
        batch = values.shape[:-2]
        parts = [values * self.scale, np.broadcast_to(categories, batch + categories.shape[-2:])]
        return side_by_side(parts, batch).take(self.sources, axis=-1)

    def log_densities(self, rest: Floats, categories: Floats, values: Floats) -> Floats:
        """Of each group, and in a last place the sum of the terms of no group."""
        points = self.columns(values, categories).swapaxes(0, 1)
        return self._by_group(self.terms(points, rest), values)

    def with_gradient(
        self, rest: Floats, categories: Floats, values: Floats
    ) -> tuple[Floats, Floats]:
        """The groups' log densities at the first draw, and the gradients at all."""
        points = self.columns(values, categories).swapaxes(0, 1)
        *parts, slopes = self.terms_and_gradient(points, rest)
        places = np.searchsorted(self.local, self.reals)
        slopes = slopes.swapaxes(0, 1).take(places, axis=-1) * self.scale
        logps = self._by_group([part[:, :1] for part in parts], values[:1])
        return logps[0, :, :-1], np.where(self.reals >= 0, slopes, -values)

    def _by_group(self, parts: list[Floats], values: Floats) -> Floats:
        terms = side_by_side(parts, parts[0].shape[:2]).swapaxes(0, 1).take(self.term_order, -1)
        sums = np.add.reduceat(terms, self.term_starts, axis=-1) + np.log(self.scale).sum(axis=1)
        if (padding := self.reals < 0).any():
            sums -= (padding * (values**2 + LOG_2PI)).sum(axis=-1) / 2
        common = terms[..., : self.term_starts[0]].sum(axis=-1, keepdims=True)
        return defined(np.concatenate([sums, common], axis=-1))

    def newton_step(
        self, rest: Floats, categories: Floats, values: Floats, difference: float
    ) -> tuple[Floats, Floats, BandedFactor]:
        """The groups' log densities, their gradients when whitened, and their curvatures."""
        nudges = self.colouring.colours == np.arange(-1, self.colouring.count)[:, None]
        logps, slopes = self.with_gradient(
            rest, categories, values + difference * nudges[:, None, None]
        )
        factor = BandedFactor.of(self.colouring.bands((slopes[0] - slopes[1:]) / difference))
        return logps, factor.solve(slopes[0]), factor

    def exact_modes(
        self, rest: Floats, categories: Floats, start: Floats
    ) -> tuple[Floats, BandedFactor]:
        """`modes` for normal groups, which one step reaches."""
        _, slopes, factor = self.newton_step(rest, categories, start, 1.0)
        return start + factor.solve(slopes, transposed=True), factor

    def modes(
        self,
        rest: Floats,
        categories: Floats,
        start: Floats,
        safe: Floats,
        tolerance: float = settings.NEWTON_TOLERANCE,
        steps: int = settings.NEWTON_STEPS,
    ) -> tuple[Floats, BandedFactor]:
        """By Newton's method, until the steps are about `tolerance` standard deviations long.

        A group that goes downhill steps back, at first towards the `safe` values.
        """
        best, modes = (np.broadcast_to(safe, start.shape).copy() for _ in range(2))
        heights, trial = np.full(start.shape[:2], -np.inf), start.copy()
        bands = np.zeros((*start.shape, self.colouring.bandwidth + 1))
        bands[..., 0] = 1
        moving = np.ones(start.shape[:2], dtype=bool)
        left = np.full(moving.shape, np.inf)
        for _ in range(steps):
            if not len(rows := np.flatnonzero(moving.any(axis=1))):
                break
            logps, slopes, factor = self.newton_step(
                rest[rows], categories[rows], trial[rows], settings.NEWTON_DIFFERENCE
            )
            higher = moving[rows] & (logps > heights[rows] - 1e-9)
            step = factor.solve(slopes, transposed=True)[higher]
            distance = np.linalg.norm(slopes[higher], axis=-1)
            trial[rows] = np.where(higher[..., None], trial[rows], (trial + 3 * best)[rows] / 4)
            cases, groups = np.nonzero(higher)
            at = rows[cases], groups
            best[at], heights[at], bands[at] = trial[at], logps[higher], factor.bands[higher]
            # Where the density is nearly straight, Newton's step is far too long.
            reach = 4 + 2 * abs(best[at] - safe[groups]).max(axis=-1, keepdims=True)
            trial[at] += step / np.maximum(1, abs(step).max(axis=-1, keepdims=True) / reach)
            modes[at] = np.where((distance < 2)[:, None], trial[at], best[at])
            moving[at] = distance > tolerance / 2
            # A few groups that are not quite there aren't worth another step for all.
            left[at] = distance
            moving[
                (left.max(axis=1) < 2.5 * tolerance) & ((left**2).mean(axis=1) < tolerance**2 / 2)
            ] = False
        return modes, BandedFactor(bands)
