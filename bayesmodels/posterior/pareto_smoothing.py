"""PSIS-LOO (Vehtari, Simpson, Gelman, Yao and Gabry, 2024) for all observations at once.

``az.loo`` gives the same numbers, but loops over observations, which is slow for single trials.
"""

import math

import numpy as np
from scipy import special

from bayesmodels.records import Floats

_VALUES_AT_ONCE = 200_000


def leave_one_out(log_likelihoods: Floats) -> tuple[Floats, Floats, Floats]:
    """From (draws, observations): each one's elpd, its effective parameters and its Pareto k."""
    draws, size = log_likelihoods.shape
    step = max(_VALUES_AT_ONCE // draws, 1)
    blocks = [_block(log_likelihoods[:, i : i + step].T.copy()) for i in range(0, size, step)]
    elpd, fitted, shape = np.hstack(blocks)
    return elpd, fitted - elpd, shape


def largest_reliable_k(draws: int) -> float:
    return min(1 - 1 / math.log10(draws), 0.7)


@np.errstate(all="ignore")
def _block(logs: Floats) -> Floats:
    """The weights are one over the likelihood, so the least likely draws make their tail."""
    draws = logs.shape[1]
    length = int(3 * math.sqrt(draws)) if draws > 225 else draws // 5
    logs.partition(length)
    least, most = logs[:, :length].min(axis=1), logs.max(axis=1)
    fitted = most + np.log(np.exp(logs - most[:, None]).mean(axis=1))
    weights = np.exp(least[:, None] - logs)
    tail_logs = -np.sort(-logs[:, :length])
    tail, cutoff = np.exp(least[:, None] - tail_logs), weights[:, length, None]
    shape, scale = _pareto_fit(tail - cutoff)
    beyond = np.log1p(-(np.arange(length) + 0.5) / length)
    smoothed = np.minimum(cutoff - scale * beyond * special.exprel(-shape * beyond), 1)
    smoothed = np.where(np.isfinite(shape), np.log(smoothed), least[:, None] - tail_logs)
    # Outside the tail, each weight times its likelihood is the same.
    in_tail = special.logsumexp(smoothed + tail_logs, axis=1)
    total = np.logaddexp(least + math.log(draws - length), in_tail)
    elpd = total - np.log(weights[:, length:].sum(axis=1) + np.exp(smoothed).sum(axis=1))
    return np.array([elpd, fitted, shape[:, 0]])


def _pareto_fit(excess: Floats) -> tuple[Floats, Floats]:
    """Zhang and Stephens's (2009) shape and scale of each sorted row, as columns."""
    n = excess.shape[1]
    count, quartile = 30 + math.isqrt(n), excess[:, [int(n / 4 - 0.5)]]
    steps = 1 - np.sqrt(count / (np.arange(count) + 0.5))
    rates = 1 / excess[:, -1:] + steps / (3 * quartile)
    shapes = np.log1p(-rates[:, :, None] * excess[:, None]).mean(axis=2)
    profile = n * (np.log(-rates / shapes) - shapes - 1)
    rate = (rates * special.softmax(profile, axis=1)).sum(axis=1, keepdims=True)
    shape = np.log1p(-rate * excess).mean(axis=1, keepdims=True)
    shape = np.where(quartile > excess[:, :1], shape, np.nan)
    # Ten imagined draws pull the shape towards one half.
    return (n * shape + 5) / (n + 10), -shape / rate
