"""Importance sampling: repeatable estimates with an honest error, and unweighted draws."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats

_SCRAMBLES = 16
# Skewed weights and stopping on a small spread both flatter the standard error, and fixed
# scrambles repeat their luck on every data set; so the stated error is this much wider.
_CAUTION = 1.5
_TARGET_ERROR = 6e-4
# Once each scramble has `_PATIENT_POINTS`, this looser error is accepted.
_PATIENT_POINTS, ACCEPTED_ERROR = 2**10, 1.5e-3
_MOST_POINTS, _LARGEST_ERROR = 2**15, 2e-2
_PILOT_DRAWS = 2048


@lru_cache(maxsize=6)
def sobol(dimensions: int, points: int) -> Floats:
    """Fixed scrambles, so that every run sees the same numbers; none of them is 0."""
    from scipy.stats import qmc

    engines = (qmc.Sobol(dimensions, rng=scramble) for scramble in range(_SCRAMBLES))
    return np.array([engine.random(points) for engine in engines]) + 2.0**-31


def _at_once(dimensions: int) -> int:
    """Points in one call, each of which may hold a matrix of the dimensions' size."""
    return max(64, min(2**14, 2**21 // dimensions**2))


def estimate(
    log_weights: Callable[[Floats], Floats],
    dimensions: int,
    points: int,
    persist: bool = True,
    leniency: float = 1.0,
) -> tuple[float, float]:
    """The log ratio of two sums of weights, and its standard error between Sobol scrambles.

    `log_weights` maps uniforms (n, dimensions) to (2, n): the target's weights, and those of a
    control whose mean is one. Each scramble starts with `points`, doubled until that suffices.
    Unless it is to `persist`, it gives up early and returns whatever error it has reached.
    `leniency` multiplies the errors that suffice.
    """
    sums, done = np.full((2, _SCRAMBLES), -np.inf), 0
    while True:
        sequences = sobol(8 * math.ceil(dimensions / 8), max(points, 1024))
        step = _at_once(dimensions) // _SCRAMBLES
        for start in range(done, points, step):
            stop = min(points, start + step)
            values = log_weights(sequences[:, start:stop, :dimensions].reshape(-1, dimensions))
            sums = np.logaddexp(sums, log_sum_exp(values.reshape(2, _SCRAMBLES, -1)))
        totals = log_sum_exp(sums)
        with np.errstate(invalid="ignore"):
            target, control = np.exp(sums - totals[:, None])
        error = _CAUTION * float(np.std(target - control, ddof=1) * math.sqrt(_SCRAMBLES))
        enough = leniency * (_TARGET_ERROR if points < _PATIENT_POINTS else ACCEPTED_ERROR)
        settled = error <= (enough if points < _MOST_POINTS else _LARGEST_ERROR)
        if settled or (points >= _PATIENT_POINTS and not persist):
            return float(totals[0] - totals[1]), error
        if points >= _MOST_POINTS:
            raise EvidenceError(
                f"The integral did not converge: its error is still {error:.2g}. Try a simpler "
                "model, fewer constraints, or method='smc'."
            )
        done, points = points, 2 * points


def draw_by_weight(
    weighted: Callable[[Floats], tuple[Floats, Sequence[Floats]]],
    dimensions: int,
    size: int,
    rng: np.random.Generator,
) -> list[Floats]:
    """Rejection sampling from proposals, which `weighted` makes from uniforms with log weights.

    The few proposals above the bound are repeated in proportion, which keeps the distribution
    exact without knowing the largest weight.
    """

    def propose(count: int) -> tuple[Floats, Sequence[Floats]]:
        return weighted(np.maximum(rng.random((count, dimensions)), 1e-300))

    pilot = propose(_PILOT_DRAWS)[0]
    log_bound = np.quantile(pilot[np.isfinite(pilot)], 0.995)
    rate = np.exp(np.minimum(pilot - log_bound, 0)).mean()
    kept, found = [], 0
    while found < size:
        log_weights, values = propose(
            min(_at_once(dimensions), 32 + int(1.05 * (size - found) / rate))
        )
        copies = (np.exp(log_weights - log_bound) + rng.random(len(log_weights))).astype(int)
        kept.append([np.repeat(value, copies, axis=0) for value in values])
        found += copies.sum()
    return [np.concatenate(pieces)[:size] for pieces in zip(*kept, strict=True)]
