"""What the true weights add to a submodel's log evidence, where the linear model only stands in."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from bayesmodels.mixed.conditional import Weighted
from bayesmodels.mixed.sampler import Sampler
from bayesmodels.numerics.importance import MOST_DRAWS, SCRAMBLES, Noise, stated_error
from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.records import Floats

# With Hill's index above this, the weights may have no variance, and their spread is no guide;
# unless the largest has so small a share that it could not matter.
_HEAVIEST_TAIL, _HARMLESS_SHARE = 0.55, 0.003
_NANOSECONDS_A_ROUND, _PATIENCE = 1e7, 2e10
_UNUSED = ("scores", "coefficients", "squares", "sigma", "effects")


def residual_weights(draws: Weighted, size: int) -> Floats:
    """What the controls leave of the weights of so many draws of the hyperparameters."""
    sums = (normalised(each) for each in (draws.log_weights, draws.log_controls))
    weights, controls = (np.bincount(draws.sources, each, size) for each in sums)
    return size * (weights - controls)


class _Summary(NamedTuple):
    log: float
    residuals: Floats
    is_light: bool


class Replicates:
    """Rounds of true weights. Those of a `lender` have the very same random numbers.

    Most of the noise is then common to the two, so that the lender's longer run removes it. A
    lender chooses its draws for the columns of its `borrowers` too.
    """

    def __init__(
        self,
        sampler: Sampler,
        columns: np.ndarray,
        lender: Replicates | None = None,
        borrowers: np.ndarray | None = None,
    ) -> None:
        self.sampler, self.columns, self.lender = sampler, columns, lender
        self.thinning = max(sampler.thinning, 1)
        kept = np.clip(
            _NANOSECONDS_A_ROUND / sampler.true_cost, 128 if sampler.thinning else 512, 2048
        )
        self._size = SCRAMBLES * math.ceil(kept * self.thinning / SCRAMBLES)
        self._rounds: list[Weighted] = []
        self._shares: Callable[[int], Floats | None] = lender._shares if lender else lambda _: None
        if borrowers is not None and sampler.thinning:
            weigh = sampler.weigher(np.unique(np.vstack([columns, borrowers]), axis=0))
            self._shares = cache(lambda number: normalised(weigh(self._noise(number))[1]).mean(0))

    def _noise(self, number: int) -> Noise:
        start = number * self._size
        return Noise.sobol(np.random.default_rng(number), start, start + self._size)

    @property
    def true_draws(self) -> float:
        return len(self._rounds) * self._size / self.thinning

    def _summary(self, rounds: int) -> _Summary:
        for number in range(len(self._rounds), rounds):
            draws = self.sampler.true(self.columns, self._noise(number), self._shares(number))
            start = number * self._size
            unused = {name: np.empty(0) for name in _UNUSED}
            self._rounds.append(replace(draws, sources=draws.sources + start, **unused))
        draws = Weighted.joined(self._rounds[:rounds])
        shares = np.bincount(draws.sources, normalised(draws.log_weights))
        tail = np.log(np.sort(shares)[-int(2 * math.sqrt(np.count_nonzero(shares))) :])
        return _Summary(
            float(log_sum_exp(draws.log_weights) - log_sum_exp(draws.log_controls)),
            residual_weights(draws, rounds * self._size),
            bool(np.mean(tail - tail[0]) < _HEAVIEST_TAIL or shares.max() < _HARMLESS_SHARE),
        )

    def _estimate(self, rounds: int) -> tuple[float, float, bool]:
        log, residuals, is_light = self._summary(rounds)
        if (lender := self.lender) and rounds < len(lender._rounds):
            same, whole = lender._summary(rounds), lender._summary(len(lender._rounds))
            gaps = (residuals - same.residuals) * len(lender._rounds) / rounds
            log, residuals = log - same.log + whole.log, whole.residuals
            residuals[: len(gaps)] += gaps
            is_light |= bool(gaps.std() * rounds / len(lender._rounds) < same.residuals.std() / 2)
        independent = residuals.std() / math.sqrt(len(residuals))
        error = stated_error(
            residuals.reshape(-1, SCRAMBLES).sum(axis=0) / len(residuals), independent
        )
        # Most of this noise is not Sobol's, so the scrambles can gain only so much.
        return log, max(float(error), independent / 2), is_light

    def correction(
        self,
        wanted: Callable[[float, float], float],
        largest: float,
        report: Callable[[float], None],
    ) -> tuple[float, float]:
        """The log ratio of the weights to their controls, and its error: infinite if unknown.

        `wanted` gives the error to aim at, from the true draws so far and the cost of one. A
        borrower gives up where a sampler and a run of its own would be quicker.
        """
        sampler, rounds, most = self.sampler, 1, MOST_DRAWS // self._size
        afresh = math.inf
        if self.lender:
            afresh = len(self.lender._rounds) + math.ceil(800 * self.thinning / self._size)
            most = min(most, 2 * afresh)
        while True:
            log, error, is_light = self._estimate(rounds)
            cost = sampler.true_cost + sampler.approximate_cost * self.thinning
            if (growth := (error / wanted(self.true_draws, cost)) ** 2) <= 1 and is_light:
                return log, error
            needed = rounds * (error / largest) ** 2
            # One large weight can make a short run look hopeless.
            is_long = 8 * rounds >= most or self.true_draws * cost > _PATIENCE
            if rounds >= most or (is_long and not needed <= min(2 * most, rounds + afresh)):
                return log, error if is_light else math.inf
            report(min(rounds / needed, 1))
            rounds = min(math.ceil(rounds * np.clip(growth if is_light else 2, 1.1, 2)), most)
