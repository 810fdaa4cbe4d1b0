"""Stages 5 and 6: independent replicates of a frozen sampler, and the error of their mean."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Path, Population, Stage
from bayesmodels.smc.parallel import map_in_order
from bayesmodels.smc.weights import effective_size, log_mean


@dataclass(frozen=True)
class Plan:
    """Everything that determines the replicates, so that any of them can be run again."""

    path: Path
    stages: tuple[Stage, ...]
    points: int
    entropy: int

    def replicate(self, index: int) -> Population:
        rng = np.random.default_rng([self.entropy, index])
        return self.path.run(self.points, rng, self.stages)

    def summaries(self, indices: range) -> Floats:
        """A row for each replicate: its log estimate, effective size and largest weight."""
        populations = (self.replicate(index) for index in indices)
        return np.array(
            [(p.log_evidence, effective_size(p.weights), p.weights.max()) for p in populations]
        )


@dataclass(frozen=True)
class Estimate:
    log: float
    se: float
    replicates: int
    weight_ess: float
    largest_weight: float

    @classmethod
    def of(cls, summaries: Floats) -> "Estimate":
        logs, sizes, largest = summaries.T
        log, count = log_mean(logs), len(logs)
        shares = np.exp(logs - log) / count
        return cls(
            log=log,
            se=float(shares.std(ddof=1) * np.sqrt(count)),
            replicates=count,
            weight_ess=float(1 / (shares**2 / sizes).sum()),
            largest_weight=float((shares * largest).max()),
        )


def replicate_points(target_error: float | None) -> int:
    """Quasi-random points gain more from longer replicates than from more of them."""
    ratio = settings.DEFAULT_TARGET_ERROR / (target_error or settings.DEFAULT_TARGET_ERROR)
    doublings = max(0, int(np.log2(ratio)) - 1)
    return min(settings.REPLICATE_POINTS << doublings, settings.MAX_REPLICATE_POINTS)


def estimate(
    plan: Plan, aim: float, limit: float, executor: Executor | None, report: Callable[[str], None]
) -> Estimate:
    """Add replicates until the error is at most `aim`; past the work limit, `limit` will do."""
    evaluations = 1 + sum(stage.moves for stage in plan.stages)
    most = settings.MAX_REPLICATES * (8 if aim == limit else 1) // evaluations
    most = max(most, 4 * settings.REPLICATES)
    summaries, wanted = np.empty((0, 3)), settings.REPLICATES
    while True:
        batches = [range(i, min(i + 8, wanted)) for i in range(len(summaries), wanted, 8)]
        for rows in map_in_order(plan.summaries, batches, executor):
            summaries = np.concatenate([summaries, rows])
            report(f"replicate {len(summaries)} of {wanted}")
        result = Estimate.of(summaries)
        if result.se <= aim or (wanted >= most and result.se <= limit):
            return result
        if wanted >= most or not wanted * (result.se / limit) ** 2 <= 4 * most:
            raise EvidenceError(
                f"the standard error was {result.se:.2g} after {wanted} replicates, and "
                f"{limit:.2g} is out of reach; a larger target_error accepts less"
            )
        # The margin keeps a lucky dip in the error from being what ends the run.
        wanted = min(most, 4 * wanted, int(1.4 * wanted * (result.se / aim) ** 2))
