"""Independent replicates of a frozen sampler: their mean, its error, and posterior draws."""

import itertools
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.graph.failures import as_evidence_errors
from bayesmodels.graph.target import Target
from bayesmodels.numerics.context import numerical_context
from bayesmodels.records import Evidence, Floats, Seed
from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Path, Population, Stage
from bayesmodels.smc.parallel import Report, map_in_order
from bayesmodels.smc.particles import effective_size, log_mean, resample
from bayesmodels.smc.start import OutOfTime
from bayesmodels.smc.validation import Validation


@dataclass(frozen=True)
class Plan:
    """Everything that determines the replicates, so that any of them can be run again."""

    path: Path
    stages: tuple[Stage, ...]
    points: int
    entropy: int
    validation: Validation

    @property
    def cost(self) -> float:
        """Roughly, the microseconds that one replicate takes."""
        evaluations = 1 + sum(stage.evaluations for stage in self.stages)
        return self.points * evaluations * self.path.space.target.cost

    @property
    def kept(self) -> int:
        """How many replicates to keep for posterior draws. Cheap ones are just run again."""
        if self.cost < settings.KEPT_COST * self.points:
            return 0
        return settings.KEPT_NUMBERS // (self.points * (self.path.space.target.size + 2))

    def replicate(self, index: int) -> Population:
        rng = np.random.default_rng([self.entropy, index])
        return self.path.run(self.points, rng, self.stages)

    def summaries(self, indices: range, report: Report) -> tuple[Floats, list[Population]]:
        """A row for each replicate, and those of them that are to be kept.

        A row holds the log estimate, effective size, largest weight and highest log ratio, and then
        the weight above each of the validation's levels.
        """
        rows, kept = [], []
        for index in indices:
            report("")
            each = self.replicate(index)
            above = each.weights @ (each.log_ratio[:, None] > self.validation.levels)
            size = effective_size(each.weights)
            rows.append((each.log_evidence, size, each.weights.max(), each.log_ratio.max(), *above))
            if index < self.kept:
                kept.append(each)
        return np.array(rows), kept


@dataclass(frozen=True)
class PooledEstimate:
    """`se` is `spread`, which the replicates show, plus an allowance for what they don't."""

    log: float
    se: float
    spread: float
    shortfall: float
    replicates: int
    weight_ess: float
    largest_weight: float
    highest_ratio: float

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.log, self.se, "smc")

    @classmethod
    def of(cls, summaries: Floats, plan: Plan, aim: float) -> "PooledEstimate":
        logs, sizes, largest, ratios = summaries.T[:4]
        log, count = log_mean(logs), len(logs)
        shares = np.exp(logs - log) / count
        total, weight_ess = count * plan.points, float(1 / (shares**2 / sizes).sum())
        spread, largest_weight = np.sqrt(count) * shares.std(ddof=1), (shares * largest).max()
        unseen = plan.validation.unseen_variance(total, ratios.max())
        # Weights too small for that allowance, and too rare for the few draws of a costly model.
        unseen += (settings.UNMET_WEIGHT / total) ** 2
        heavy = largest_weight * total > settings.THIN_COVER
        if heavy:
            # Under such a tail, a few more weights like the largest could easily have come.
            unseen += (2 * largest_weight) ** 2
        if heavy or weight_ess < settings.FAITHFUL_ESS * total:
            # An imperfect proposal may leave out too little for the validation draws to show.
            unseen += min(settings.UNSEEN_MASS, aim / 2) ** 2
        if logs.std() > settings.SKEWED_SPREAD:
            # Likewise a few more replicates like the highest, unless the lowest balances it.
            above, below = shares.max() - 1 / count, 1 / count - shares.min()
            unseen += 4 * max(above**2 - below**2, 0)
        shortfall = settings.SHORTFALL_FACTOR * plan.validation.shortfall(shares @ summaries[:, 4:])
        se = float(np.sqrt(spread**2 + unseen + shortfall**2))
        return cls(
            log, se, float(spread), shortfall, count, weight_ess, largest_weight, ratios.max()
        )


def replicate_points(target: Target, evaluations: int, aim: float) -> int:
    """Quasi-random points gain more from longer replicates than from more of them."""
    doublings = max(0, int(np.log2(settings.DEFAULT_TARGET_ERROR / aim)) - 1)
    least = 128 if evaluations > 1 else 64
    points = target.affordable(settings.REPLICATE_POINTS, least, evaluations / 4)
    return min(points << doublings, settings.MAX_REPLICATE_POINTS)


def estimate(
    plan: Plan,
    aim: float,
    limit: float,
    executor: Executor | None,
    report: Report,
) -> tuple[PooledEstimate, list[Population]]:
    """Add replicates until the error is at most `limit`, and on towards `aim` while that's cheap.

    Also returns the replicates that the plan keeps.
    """
    evaluations = plan.cost / plan.path.space.target.cost
    most = int(settings.MAX_EVALUATIONS * (8 if aim == limit else 1) / evaluations)
    most = max(most, 8 * settings.REPLICATES * (settings.REPLICATE_POINTS // plan.points or 1))
    goals = [(limit, most)]
    if aim < limit:
        affordable = int(settings.AIM_MICROSECONDS / plan.cost)
        goals += [(aim, affordable), (aim / 2.5, affordable)]
    if aim <= settings.DEFAULT_TARGET_ERROR:
        # Where replicates cost less than the fitting did, more precision is nearly free.
        goals.append((settings.CHEAP_ERROR, int(settings.CHEAP_MICROSECONDS / plan.cost)))

    def needed(result: PooledEstimate, margin: float) -> int:
        """The margin keeps a lucky dip in the error from being what ends the run."""
        return max(
            min(affordable, int(margin * result.replicates * (error / goal) ** 2) + 1)
            if (error := result.se if goal >= aim else result.spread) > goal
            else 0
            for goal, affordable in goals
        )

    summaries, wanted = np.empty((0, 4 + len(plan.validation.levels))), settings.REPLICATES
    kept: list[Population] = []
    while True:
        size = max(8, (wanted - len(summaries)) // 32)
        batches = [range(i, min(i + size, wanted)) for i in range(len(summaries), wanted, size)]
        began, before = time.monotonic(), len(summaries)
        try:
            with closing(map_in_order(plan.summaries, batches, executor, report)) as done:
                for rows, populations in done:
                    summaries, kept = np.concatenate([summaries, rows]), kept + populations
                    result = PooledEstimate.of(summaries, plan, aim)
                    pace = (time.monotonic() - began) / (len(summaries) - before)
                    left = max(wanted, needed(result, 1)) - len(summaries)
                    report(f"{result.log:.3f} ± {result.se:.3f}, about {left * pace:.0f} s left")
        except OutOfTime as stop:
            if len(summaries) < settings.REPLICATES:
                raise
            plan.validation.check_coverage(result.highest_ratio)
            if result.se <= limit:
                return result, kept
            raise OutOfTime(*stop.parts, estimate=result.evidence) from None
        plan.validation.check_coverage(result.highest_ratio)
        if result.se <= limit and needed(result, 1) <= wanted:
            return result, kept
        if result.shortfall > limit and wanted >= 4 * settings.REPLICATES:
            raise EvidenceError(
                "the replicates fall short of the posterior's tails, which puts the standard "
                f"error at {result.se:.2g} however many there are",
                estimate=result.evidence,
            )
        if wanted >= most or not wanted * (result.se / limit) ** 2 <= 4 * most:
            raise EvidenceError(
                f"the standard error was {result.se:.2g} after {wanted} replicates, and "
                f"{limit:.2g} is out of reach",
                estimate=result.evidence,
            )
        wanted = min(2 * wanted, needed(result, 1.4))


@dataclass(frozen=True)
class Run:
    """The evidence of a model, with the means to draw from its posterior.

    Attributes
    ----------
    evidence : Evidence
        The log marginal likelihood and its standard error.
    diagnostics : dict of str to float
        How the sampler fared; ``docs/smc.md`` explains each entry.
    """

    evidence: Evidence
    diagnostics: dict[str, float]
    plan: Plan | None = field(default=None, repr=False, compare=False)
    kept: Sequence[Population] = field(default=(), repr=False, compare=False)

    def draws(self, chains: int, draws: int, rng: Seed = None) -> dict[str, NDArray]:
        """Nearly independent posterior draws of every free variable.

        Each chain is resampled from replicates of its own, as many as its length needs, and
        then moved by Metropolis steps that part the copies. Any that remain are neighbours, as
        in a Markov chain, so that an effective sample size takes them into account.

        Returns
        -------
        dict of str to ndarray
            By name, on the scale that the model declares, with shape ``(chains, draws, ...)``.
        """
        for name, count in (("chains", chains), ("draws", draws)):
            if not isinstance(count, Integral) or count < 1:
                raise InputError(f"{name} must be a positive integer, but it is {count!r}.")
        if self.plan is None:
            return {}
        generator = np.random.default_rng(rng)
        with numerical_context(), as_evidence_errors():
            points = [
                _chain(self.plan, self.kept, itertools.count(chain, chains), draws, generator)
                for chain in range(chains)
            ]
            values = self.plan.path.space.natural(np.concatenate(points))
        return {name: v.reshape(chains, draws, *v.shape[1:]) for name, v in values.items()}


def _chain(
    plan: Plan,
    kept: Sequence[Population],
    indices: Iterator[int],
    draws: int,
    rng: np.random.Generator,
) -> Floats:
    populations: list[Population] = []
    wanted, size = draws * (1 if plan.kept else 2), 0.0
    while size < wanted:
        index = next(indices)
        populations.append(kept[index] if index < len(kept) else plan.replicate(index))
        # Within a tempered replicate, particles share ancestors and count for less.
        size += effective_size(populations[-1].weights) / (2 if plan.stages else 1)
    top = max(each.log_evidence for each in populations)
    weights = np.concatenate([e.weights * np.exp(e.log_evidence - top) for e in populations])
    order = rng.permutation(len(weights))
    places = np.sort(resample(weights[order], draws, rng))
    points = np.concatenate([each.points for each in populations])[order[places]]
    log_ratio = np.concatenate([each.log_ratio for each in populations])[order[places]]
    stage = replace(plan.stages[-1], beta=1.0, moves=1) if plan.stages else Stage(1.0, 1.0, 1)
    affordable = settings.PARTING_MICROSECONDS / (stage.evaluations * plan.path.space.target.cost)
    # The number of moves depends on the chain as a whole, so no particle's own fate stops it.
    for _ in range(min(50, int(affordable))):
        if (points[1:] == points[:-1]).all(axis=1).sum() <= 0.002 * draws:
            break
        plan.path.move(points, log_ratio, stage, rng)
    return points
