"""Stages 5 and 6: independent replicates of a frozen sampler, and the error of their mean."""

from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Path, Population, Stage
from bayesmodels.smc.parallel import Report, map_in_order
from bayesmodels.smc.weights import effective_size, log_mean


@dataclass(frozen=True)
class Tail:
    """The share of the witnesses whose log ratio of integrand to reference is above each level."""

    levels: Floats
    shares: Floats
    witnesses: int

    def shortfall(self, found: Floats) -> float:
        """How much of the evidence is lacking, if the replicates found these shares instead."""
        chance = 3 * np.sqrt((found + 1 / self.witnesses) / self.witnesses)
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
            report(f"replicate {index + 1}")
            each = self.replicate(index)
            above = each.weights @ (each.log_ratio[:, None] > self.tail.levels)
            size = effective_size(each.weights)
            rows.append((each.log_evidence, size, each.weights.max(), *above))
        return np.array(rows)


@dataclass(frozen=True)
class Estimate:
    """`se` is `spread`, which the replicates show, plus an allowance for what they don't."""

    log: float
    se: float
    spread: float
    shortfall: float
    replicates: int
    weight_ess: float
    largest_weight: float

    @classmethod
    def of(cls, summaries: Floats, plan: Plan, rare_weights: Floats, aim: float) -> "Estimate":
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
            # An imperfect reference may leave out as much as it takes for two witnesses to tell.
            unseen += min(settings.UNWITNESSED_MASS, aim / 2) ** 2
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
) -> Estimate:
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
        with closing(map_in_order(plan.summaries, batches, executor, report)) as results:
            for rows in results:
                summaries = np.concatenate([summaries, rows])
                report(f"replicate {len(summaries)}")
        result = Estimate.of(summaries, plan, rare_weights, aim)
        if result.se <= aim and wanted < cheap and result.spread > settings.CHEAP_ERROR:
            wanted = min(cheap, int(1.4 * wanted * (result.spread / settings.CHEAP_ERROR) ** 2))
            continue
        if result.se <= aim or (wanted >= most and result.se <= limit):
            return result
        if result.shortfall > limit and wanted >= 4 * settings.REPLICATES:
            raise EvidenceError(
                "the replicates fall short of the posterior's tails, which puts the standard "
                f"error at {result.se:.2g} however many there are"
            )
        if wanted >= most or not wanted * (result.se / limit) ** 2 <= 4 * most:
            raise EvidenceError(
                f"the standard error was {result.se:.2g} after {wanted} replicates, and "
                f"{limit:.2g} is out of reach"
            )
        # The margin keeps a lucky dip in the error from being what ends the run.
        wanted = min(most, 4 * wanted, int(1.4 * wanted * (result.se / aim) ** 2))
