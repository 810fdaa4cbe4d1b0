"""Independent replicates of a frozen sampler: their mean, its error, and posterior draws."""

import time
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.graph.failures import as_evidence_errors
from bayesmodels.records import Evidence, Floats, Seed
from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Path, Population, Stage
from bayesmodels.smc.parallel import Report, map_in_order, numerical_context
from bayesmodels.smc.particles import effective_size, log_mean, resample
from bayesmodels.smc.start import OutOfTime


@dataclass(frozen=True)
class Tail:
    """The share of validation draws whose log of integrand over proposal is above each level."""

    levels: Floats
    shares: Floats
    validation_draws: int

    def shortfall(self, found: Floats) -> float:
        """How much of the evidence is lacking, if the replicates found these shares instead."""
        chance = 3 * np.sqrt((found + 1 / self.validation_draws) / self.validation_draws)
        lacking = (self.shares - found - chance) / np.maximum(1 - self.shares, 0.1)
        return float(lacking.max(initial=0))


@dataclass(frozen=True)
class Plan:
    """Everything that determines the replicates, so that any of them can be run again."""

    path: Path
    stages: tuple[Stage, ...]
    points: int
    entropy: int
    tail: Tail

    def replicate(self, index: int) -> Population:
        rng = np.random.default_rng([self.entropy, index])
        return self.path.run(self.points, rng, self.stages)

    def summaries(self, indices: range, report: Report) -> Floats:
        """A row for each replicate: its log estimate, effective size and largest weight, and
        then its weight above each level of the tail."""
        rows = []
        for index in indices:
            report("")
            each = self.replicate(index)
            above = each.weights @ (each.log_ratio[:, None] > self.tail.levels)
            size = effective_size(each.weights)
            rows.append((each.log_evidence, size, each.weights.max(), *above))
        return np.array(rows)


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

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.log, self.se, "smc")

    @classmethod
    def of(
        cls, summaries: Floats, plan: Plan, rare_weights: Floats, aim: float
    ) -> "PooledEstimate":
        logs, sizes, largest = summaries.T[:3]
        log, count = log_mean(logs), len(logs)
        shares = np.exp(logs - log) / count
        total, weight_ess = count * plan.points, float(1 / (shares**2 / sizes).sum())
        spread, largest_weight = np.sqrt(count) * shares.std(ddof=1), (shares * largest).max()
        # A share p of the posterior at weight w adds p·w/n to the variance of n draws. If it's
        # out of their reach, it adds its square.
        unseen = np.minimum(rare_weights / total, np.mean(rare_weights > 0)).mean()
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
        shortfall = settings.SHORTFALL_FACTOR * plan.tail.shortfall(shares @ summaries[:, 3:])
        se = float(np.sqrt(spread**2 + unseen + shortfall**2))
        return cls(log, se, float(spread), shortfall, count, weight_ess, float(largest_weight))


def replicate_points(aim: float) -> int:
    """Quasi-random points gain more from longer replicates than from more of them."""
    ratio = settings.DEFAULT_TARGET_ERROR / aim
    doublings = max(0, int(np.log2(ratio)) - 1)
    return min(settings.REPLICATE_POINTS << doublings, settings.MAX_REPLICATE_POINTS)


def estimate(
    plan: Plan,
    rare_weights: Floats,
    aim: float,
    limit: float,
    executor: Executor | None,
    report: Report,
) -> PooledEstimate:
    """Add replicates until the error is at most `aim`; past the work limit, `limit` will do."""
    evaluations = 1 + sum(stage.moves for stage in plan.stages)
    most = settings.MAX_REPLICATES * (8 if aim == limit else 1) // evaluations
    most = max(most, 8 * settings.REPLICATES)
    # Where replicates cost less than the fitting did, more precision is nearly free.
    target = plan.path.space.target
    cheap = settings.CHEAP_WORK // (evaluations * (10 + target.size + target.width // 10))
    cheap = min(cheap, most) if aim <= settings.DEFAULT_TARGET_ERROR else 0
    summaries, wanted = np.empty((0, 3 + len(plan.tail.levels))), settings.REPLICATES
    while True:
        size = max(8, (wanted - len(summaries)) // 32)
        batches = [range(i, min(i + size, wanted)) for i in range(len(summaries), wanted, size)]
        began, before = time.monotonic(), len(summaries)
        try:
            with closing(map_in_order(plan.summaries, batches, executor, report)) as done:
                for rows in done:
                    summaries = np.concatenate([summaries, rows])
                    result = PooledEstimate.of(summaries, plan, rare_weights, aim)
                    pace = (time.monotonic() - began) / (len(summaries) - before)
                    left = max(wanted, min(most, len(summaries) * (result.se / aim) ** 2)) - len(
                        summaries
                    )
                    report(f"{result.log:.3f} ± {result.se:.3f}, about {left * pace:.0f} s left")
        except OutOfTime as stop:
            if len(summaries) < settings.REPLICATES:
                raise
            if result.se <= limit:
                return result
            raise OutOfTime(*stop.parts, estimate=result.evidence) from None
        if result.se <= aim and wanted < cheap and result.spread > settings.CHEAP_ERROR:
            wanted = min(cheap, int(1.4 * wanted * (result.spread / settings.CHEAP_ERROR) ** 2))
            continue
        if result.se <= aim or (wanted >= most and result.se <= limit):
            return result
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
        # The margin keeps a lucky dip in the error from being what ends the run.
        wanted = min(most, 4 * wanted, int(1.4 * wanted * (result.se / aim) ** 2))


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

    def draws(self, chains: int, draws: int, rng: Seed = None) -> dict[str, NDArray]:
        """Nearly independent posterior draws of every free variable.

        Each chain is resampled from replicates of its own, as many as its length needs, and
        then moved by Metropolis steps that part the copies.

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
            points = [_chain(self.plan, chain, chains, draws, generator) for chain in range(chains)]
            values = self.plan.path.space.natural(np.concatenate(points))
        return {name: v.reshape(chains, draws, *v.shape[1:]) for name, v in values.items()}


def _chain(plan: Plan, chain: int, chains: int, draws: int, rng: np.random.Generator) -> Floats:
    populations: list[Population] = []
    # Within a tempered replicate, particles share ancestors and count for less.
    wanted, size = 2 * draws * (1 + len(plan.stages) / 2), 0.0
    while size < wanted:
        populations.append(plan.replicate(chain + chains * len(populations)))
        size += effective_size(populations[-1].weights)
    top = max(each.log_evidence for each in populations)
    weights = np.concatenate([e.weights * np.exp(e.log_evidence - top) for e in populations])
    chosen = resample(weights, draws, rng)
    points = np.concatenate([each.points for each in populations])[chosen]
    log_ratio = np.concatenate([each.log_ratio for each in populations])[chosen]
    step = plan.stages[-1].step if plan.stages else 1.0
    copies = np.ones(draws, dtype=bool)
    copies[np.unique(chosen, return_index=True)[1]] = False
    # The number of moves depends on the chain as a whole, so no particle's own fate stops it.
    for _ in range(50):
        if copies.mean() <= 0.002:
            break
        copies &= plan.path.move(points, log_ratio, 1.0, step, rng) == 0
    return points
