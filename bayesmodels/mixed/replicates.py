"""What the true weights add to a submodel's log evidence, where the linear model only stands in."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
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


class _Round(NamedTuple):
    """A lender's has each borrower's approximate log weights less its own, at the `kept` draws."""

    draws: Weighted
    shares: Floats | None
    kept: np.ndarray
    log_ratios: Floats

    def for_borrower(self, which: int, has_controls: bool) -> Weighted:
        draws = self.draws
        more = self.log_ratios[which, np.searchsorted(self.kept, draws.sources)]
        controls = draws.log_controls + more if has_controls else draws.log_controls
        return replace(draws, log_weights=draws.log_weights + more, log_controls=controls)


def _summary(rounds: Sequence[Weighted], size: int) -> _Summary:
    draws = Weighted.joined(rounds)
    shares = np.bincount(draws.sources, normalised(draws.log_weights))
    tail = np.log(np.sort(shares)[-int(2 * math.sqrt(np.count_nonzero(shares))) :])
    return _Summary(
        float(log_sum_exp(draws.log_weights) - log_sum_exp(draws.log_controls)),
        residual_weights(draws, len(rounds) * size),
        bool(np.mean(tail - tail[0]) < _HEAVIEST_TAIL or shares.max() < _HARMLESS_SHARE),
    )


class Replicates:
    """Rounds of true weights. Those of a `lender` have the very same random numbers.

    Times the ratio of the two submodels' approximate weights, the lender's are nearly the
    borrower's, so that its longer run removes most of the noise. A lender chooses its draws for the
    columns of its `borrowers` too.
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
        self._rounds: list[_Round] = []
        self._borrowers = None if borrowers is None else np.vstack([columns, borrowers])
        self._weigh = None if self._borrowers is None else sampler.weigher(self._borrowers)

    def _noise(self, number: int) -> Noise:
        start = number * self._size
        return Noise.sobol(np.random.default_rng(number), start, start + self._size)

    @property
    def true_draws(self) -> float:
        return len(self._rounds) * self._size / self.thinning

    def _round(self, number: int) -> _Round:
        shares, approximate = None, np.zeros((1, self._size))
        if self.lender:
            shares = self.lender._shares(number)
        elif self._weigh:
            approximate = self._weigh(self._noise(number))[1]
            shares = normalised(approximate).mean(axis=0)
        draws = self.sampler.true(self.columns, self._noise(number), shares)
        kept, start = np.unique(draws.sources), number * self._size
        log_ratios = np.nan_to_num(approximate[:, kept] - approximate[0, kept], posinf=0)
        unused = {name: np.empty(0) for name in _UNUSED}
        draws = replace(draws, sources=draws.sources + start, **unused)
        return _Round(draws, shares, kept + start, log_ratios.astype(np.float32))

    def _shares(self, number: int) -> Floats | None:
        return self._rounds[number].shares if number < len(self._rounds) else None

    @cached_property
    def _lent(self) -> list[Weighted]:
        if not (lender := self.lender) or lender._borrowers is None:
            return []
        which = int((lender._borrowers == self.columns).all(axis=1).argmax())
        return [each.for_borrower(which, bool(self.sampler.thinning)) for each in lender._rounds]

    def _estimate(self, rounds: int) -> tuple[float, float, bool]:
        self._rounds += map(self._round, range(len(self._rounds), rounds))
        log, residuals, is_light = _summary([each.draws for each in self._rounds], self._size)
        if rounds < len(lent := self._lent):
            same, whole = _summary(lent[:rounds], self._size), _summary(lent, self._size)
            gaps = (residuals - same.residuals) * len(lent) / rounds
            log, residuals = log - same.log + whole.log, whole.residuals
            residuals[: len(gaps)] += gaps
            is_near = gaps.std() * rounds / len(lent) < same.residuals.std() / 2
            is_light |= bool(is_near and whole.is_light)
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
