"""The integral over the error precision τ, which every linear model ends with."""

import math
from collections.abc import Callable

import numpy as np

from bayesmodels.numerics.special import LOG_2PI, log_sum_exp, stirling_remainder
from bayesmodels.records import Floats

_NEGLIGIBLE_NATS = 28.0
_FIRST_INTERVALS = 48
_NODES_AT_ONCE = 64


def log_weights(precisions: Floats, half_df: float) -> Floats:
    """Trapezoid weights in log τ, scaled so that the intercept-only model integrates to one."""
    log_norm = (LOG_2PI - math.log(half_df)) / 2 + float(stirling_remainder(half_df))
    return half_df * (np.log(precisions) + 1) + math.log(_step(half_df)) - log_norm


def _step(half_df: float) -> float:
    return 1 / math.sqrt(4.7 + 1.6 * half_df)


def integrate(
    log_kernel: Callable[[Floats], Floats], half_df: float, unexplained: float
) -> tuple[Floats, Floats]:
    """Each model's log Bayes factor over the intercept alone, and the values of τ that it used.

    τ is in units of the reciprocal total variance. `log_kernel` maps values of τ to an array
    (models, values) of ``log E[exp(-half_df·τ·Q)]``, where Q is at least `unexplained`. That is
    convex in τ, which bounds what can hide between two nodes: so a coarse grid is refined only
    where some model has mass, however narrow and far apart the peaks are.
    """
    step, tail = _step(half_df), 25 / half_df + math.sqrt(50 / half_df)
    span = math.ceil((tail + math.log((1 + tail) / unexplained)) / step)
    stride = 2 ** max(0, math.ceil(math.log2(span / _FIRST_INTERVALS)))
    fresh = np.arange(0, span + stride, stride)
    nodes, shortfall = np.empty(0, dtype=int), np.empty(0)
    total = best = np.full(1, -np.inf)
    while True:
        for start in range(0, len(fresh), _NODES_AT_ONCE):
            some = fresh[start : start + _NODES_AT_ONCE]
            precisions = np.exp(some * step - tail)
            values = log_kernel(precisions) + log_weights(precisions, half_df)
            total = np.logaddexp(total, log_sum_exp(values))
            best = np.maximum(best, values.max(axis=1, keepdims=True))
            nodes, shortfall = np.append(nodes, some), np.append(shortfall, (best - values).min(0))
        order = np.argsort(nodes)
        nodes, shortfall = nodes[order], shortfall[order]
        if stride == 1:
            return total, np.exp(nodes[shortfall < _NEGLIGIBLE_NATS] * step - tail)
        slack = _NEGLIGIBLE_NATS + half_df * (stride * step) ** 2 / 8
        promising = (np.minimum(shortfall[:-1], shortfall[1:]) < slack) & (np.diff(nodes) == stride)
        stride //= 2
        fresh = nodes[:-1][promising] + stride
