"""Importance sampling: repeatable estimates with an honest error, and unweighted draws."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.records import Floats

if TYPE_CHECKING:
    from scipy.stats.qmc import Sobol

SCRAMBLES, MOST_DRAWS = 16, 2**19
_DIMENSIONS, _BLOCK = 64, 4096
# Skewed weights and stopping on a small spread both flatter the standard error, and fixed
# scrambles repeat their luck on every data set; so the stated error is this much wider.
_CAUTION = 1.5
_VALUES_AT_ONCE = 2**22


@cache
def _engines() -> list[Sobol]:
    from scipy.stats import qmc

    return [qmc.Sobol(_DIMENSIONS, rng=scramble) for scramble in range(SCRAMBLES)]


@lru_cache(maxsize=32)
def _block(number: int) -> Floats:
    """Sobol's points as standard normals, (dimensions, draws). The scrambles take turns."""
    points, engines = _BLOCK // SCRAMBLES, copy.deepcopy(_engines())
    for engine in engines if number else ():
        engine.fast_forward(number * points)
    uniforms = np.stack([engine.random(points).T for engine in engines], axis=2)
    return special.ndtri(uniforms.reshape(_DIMENSIONS, -1) + 2.0**-31)


class Noise:
    """Standard normals for `size` draws: some given rows while they last, then random ones."""

    def __init__(self, rng: np.random.Generator, size: int, rows: Floats | None = None) -> None:
        self.rng, self.size = rng, size
        self._rows = np.empty((0, size)) if rows is None else rows

    @classmethod
    def sobol(cls, rng: np.random.Generator, start: int, stop: int) -> Noise:
        """Some draws of the fixed sequence, so that every run sees the same numbers."""
        pieces = [
            _block(number)[:, max(start - number * _BLOCK, 0) : stop - number * _BLOCK]
            for number in range(start // _BLOCK, math.ceil(stop / _BLOCK))
        ]
        return cls(rng, stop - start, pieces[0] if len(pieces) == 1 else np.hstack(pieces))

    def normals(self, count: int) -> Floats:
        taken, self._rows = self._rows[:count], self._rows[count:]
        if len(taken) == count:
            return taken
        return np.vstack([taken, self._fresh(count - len(taken))])

    def _fresh(self, count: int) -> Floats:
        return self.rng.standard_normal((count, self.size))

    def uniforms(self, count: int) -> Floats:
        return special.ndtr(self.normals(count))

    def at(self, draws: np.ndarray | slice) -> Noise:
        """What is left of some of the draws."""
        rows = self._rows[:, draws]
        return type(self)(self.rng, rows.shape[1], rows)


class Pilot(Noise):
    """A Latin hypercube: evenly spread, and independent of the estimate that it prepares."""

    def _fresh(self, count: int) -> Floats:
        strata = self.rng.permuted(np.tile(np.arange(self.size), (count, 1)), axis=1)
        return special.ndtri((strata + self.rng.random(strata.shape)).clip(1e-9) / self.size)


def spans(total: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, total)) for start in range(0, total, size))


def efficiency(log_weights: Floats) -> Floats:
    """The effective sample size as a share of the draws, along the last axis."""
    return 1 / (normalised(log_weights) ** 2).sum(axis=-1) / log_weights.shape[-1]


def stated_error(shares: Floats, independent: Floats | float) -> Floats:
    """The relative error of a sum, from each scramble's share of it along the last axis.

    That spread is itself noisy, so it is believed only up to the error of `independent` draws.
    """
    return np.minimum(
        _CAUTION * math.sqrt(SCRAMBLES) * shares.std(axis=-1, ddof=1), 1.15 * independent
    )


def estimate(
    log_weights: Callable[[Noise, np.ndarray], Floats],
    count: int,
    suffices: Callable[[Floats, int], np.ndarray],
) -> tuple[Floats, Floats]:
    """The log means of `count` kinds of weight on the same draws, and their standard errors.

    `log_weights` gives (kinds, draws) for the kinds that it is asked for. Each kind's draws grow
    until its error `suffices` at their number, or until there are `MOST_DRAWS`.
    """
    rng, sums = np.random.default_rng(1), np.full((count, SCRAMBLES + 1), -np.inf)
    logs, errors, active = np.empty(count), np.empty(count), np.arange(count)
    done, draws = 0, 1024
    while len(active):
        step = min(_BLOCK, 2 ** max(8, int(math.log2(_VALUES_AT_ONCE / len(active)))))
        for start in range(done, draws, step):
            values = log_weights(Noise.sobol(rng, start, min(start + step, draws)), active)
            sums[active] = np.logaddexp(sums[active], _log_sums(values))
        by_scramble, squares = sums[active, :-1], sums[active, -1]
        logs[active] = (totals := log_sum_exp(by_scramble)) - math.log(draws)
        independent = np.sqrt(np.maximum(np.exp(squares - 2 * totals) - 1 / draws, 0))
        errors[active] = np.nan_to_num(stated_error(normalised(by_scramble), independent), nan=9)
        active = active[~suffices(errors[active], draws) & (draws < MOST_DRAWS)]
        done, draws = draws, draws + min(draws, max(2 ** int(math.log2(draws) - 1), 2 * _BLOCK))
    return logs, errors


def _log_sums(log_weights: Floats) -> Floats:
    """For each row: of each scramble's weights, and then of all their squares."""
    peaks = log_weights.max(axis=1, keepdims=True).clip(-1e300)
    weights = np.exp(log_weights - peaks)
    with np.errstate(divide="ignore"):
        sums = np.log(weights.reshape(len(weights), -1, SCRAMBLES).sum(axis=1)) + peaks
        return np.hstack([sums, np.log(np.vecdot(weights, weights))[:, None] + 2 * peaks])


def draw_by_weight(
    propose: Callable[[int], tuple[Floats, Sequence[Floats]]],
    size: int,
    rng: np.random.Generator,
    repeated: float = 0.005,
) -> list[Floats]:
    """Rejection sampling from about so many proposals at a time, which come with log weights.

    The share of them that lies above the bound is `repeated` in proportion, side by side. That
    keeps the distribution exact without knowing the largest weight.
    """
    kept, found, asked, count, log_bound = [], 0, 0, 1024, None
    while found < size:
        log_weights, values = propose(count)
        if log_bound is None:
            log_bound = np.quantile(log_weights[np.isfinite(log_weights)], 1 - repeated)
        expected = np.minimum(np.exp(log_weights - log_bound), size)
        copies = (expected + rng.random(len(log_weights))).astype(int)
        kept.append([np.repeat(value, copies, axis=0) for value in values])
        found, asked = found + copies.sum(), asked + count
        count = min(2**14, 32 + int(1.05 * (size - found) * asked / found))
    return [np.concatenate(pieces)[:size] for pieces in zip(*kept, strict=True)]
