"""How a planned study's data arise, and the chances of its outcomes."""

from __future__ import annotations

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from bayesmodels.analytic.marginal import analytic_prior
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.errors import InputError
from bayesmodels.numerics.links import Link
from bayesmodels.priors import Point, Prior
from bayesmodels.records import Floats
from bayesmodels.studies.following import verdicts
from bayesmodels.studies.planning.boundaries import SCORES, decisions, find_boundaries

type Bounds = tuple[float, float]

# Blocks have their own seeds, so the result does not depend on where they run.
_STUDIES_A_BLOCK = 2_500
_QUANTILES = (np.arange(1_000) + 0.5) / 1_000


class Sampler:
    """Simulated studies, one a row of a state that grows from look to look."""

    def begin(self, effects: Floats) -> Floats:
        """The state before any data, given each study's true effect."""
        raise NotImplementedError

    def advance(self, state: Floats, before: int, after: int, rng: np.random.Generator) -> Floats:
        """Add data to the state in place, and return each study's statistic."""
        raise NotImplementedError

    def boundaries(self, sizes: np.ndarray, bounds: Bounds) -> Floats | None:
        """The statistic's `EDGES` at each size. None says that the statistic is the log BF."""
        return None

    def exact_stops(self, truth: Prior, looks: np.ndarray, edges: Floats) -> Floats | None:
        """The chances of stopping at each look, for H1 and for H0; None means simulation."""
        return None

    def ripple(self, n: int) -> int:
        """How far below n a smaller study may still have the better chance."""
        return 0


class OneStatistic(Sampler):
    """A Bayes factor that depends on one statistic, whose sampling distribution is known."""

    symbol: ClassVar[str]
    spacing: ClassVar[int] = 0

    def log_bf(self, statistic: Floats, n: Floats) -> Floats:
        raise NotImplementedError

    def cdf(self, statistic: float, n: float, effects: Floats) -> Floats:
        raise NotImplementedError

    def grid(self, n: Floats) -> Floats:
        """For each n, ascending values that span the statistic's range."""
        return np.tile(SCORES, (len(n), 1))

    def boundaries(self, sizes: np.ndarray, bounds: Bounds) -> Floats:
        n = sizes.astype(float)
        return find_boundaries(self.log_bf, self.grid(n), n, bounds)

    def exact_chances(
        self, truth: Prior, sizes: np.ndarray, edges: Floats
    ) -> tuple[Floats, Floats]:
        """The chances of evidence for H1 and for H0 at each fixed size, and their errors."""
        assert truth.parts is not None
        chances, errors = np.zeros((2, 2, len(sizes)))
        starts = edges - np.array([0, 1, 0, 1]) * self.spacing
        for part in truth.parts:
            effects = part.quantile(_QUANTILES[: 1 if part.shape is None else None])
            weight = math.exp(part.log_mass) / len(effects)
            for row, n in enumerate(sizes):
                below = [self._mass_below(edge, float(n), effects) for edge in starts[row]]
                each = np.clip([below[0] + (1 - below[3]), below[2] - below[1]], 0, 1)
                chances[:, row] += weight * each.sum(axis=1)
                # Bounds the midpoint rule's error at a jump, and overstates it elsewhere.
                errors[:, row] += weight * np.abs(np.diff(each, 2)).sum(axis=1) / 4
        return chances, errors

    def _mass_below(self, edge: float, n: float, effects: Floats) -> Floats:
        if math.isfinite(edge):
            return self.cdf(edge, n, effects)
        return np.full(len(effects), float(edge > 0))


def true_effect(
    name: str, value: float | Prior, link: Link, null: float, prior: Prior | None
) -> Prior:
    """The effect that a plan assumes under H1: a number, or a prior for one not known exactly."""
    truth = analytic_prior(value if isinstance(value, Prior) else Point(value), link, name)
    lower, upper = truth.support
    least, most = (null, math.inf) if prior is None else prior.support
    if lower == upper == null or upper <= null <= least or most <= null <= lower:
        raise InputError(
            f"{name} is the truth under H1, so it must differ from {null:g} in a direction that H1 "
            f"allows, but it is {value}. Every plan also covers the case that H0 is true."
        )
    return truth


def facts_of(title: str, test: OneParameterTest, truth: Prior) -> dict[str, str]:
    """What a plan's attributes say of the test and of the truth."""
    null, tested = map(test.parameter.describe, test.priors.values())
    effect = f"truly {test.parameter.describe(truth)} under H1"
    return {"test": title, "hypotheses": f"{tested} against {null}", "effect": effect}


def _block(
    sampler: Sampler,
    truth: Prior,
    bounds: Bounds,
    task: tuple[np.ndarray, Floats | None, int, np.random.SeedSequence],
) -> Floats:
    looks, edges, studies, seed = task
    rng, stops = np.random.default_rng(seed), np.zeros((2, len(looks)))
    state, before = sampler.begin(truth.sample(studies, rng)), 0
    for look, n in enumerate(looks.tolist()):
        statistics = sampler.advance(state, before, n, rng)
        found = (
            verdicts(statistics, bounds) if edges is None else decisions(statistics, edges[look])
        )
        stops[:, look] = (found > 0).sum(), (found < 0).sum()
        state, before = state[found == 0], n
        if not len(state):
            break
    return stops


@dataclass(frozen=True)
class Simulation:
    """How many studies to simulate, from which seed, and where."""

    studies: int
    seed: int
    executor: Executor | None

    def stops(
        self,
        sampler: Sampler,
        truth: Prior,
        bounds: Bounds,
        plans: Iterable[tuple[np.ndarray, Floats | None]],
    ) -> Floats:
        """For plans of equally many looks: the shares that stop, as (plan, H1 or H0, look)."""
        sizes = np.diff([*range(0, self.studies, _STUDIES_A_BLOCK), self.studies]).tolist()
        # Plans share their random numbers, which keeps a curve over sample sizes smooth.
        blocks = list(zip(sizes, np.random.SeedSequence(self.seed).spawn(len(sizes)), strict=True))
        tasks = [(*plan, *block) for plan in plans for block in blocks]
        run = map if self.executor is None else self.executor.map
        counts = np.zeros((len(tasks) // len(blocks), 2, len(tasks[0][0])))
        for index, stops in enumerate(run(partial(_block, sampler, truth, bounds), tasks)):
            counts[index // len(blocks)] += stops
        return counts / self.studies

    def error(self, shares: Floats) -> Floats:
        """The standard error, which stays above zero for an outcome that never occurred."""
        shrunk = (shares * self.studies + 1) / (self.studies + 2)
        return np.sqrt(shrunk * (1 - shrunk) / self.studies)
