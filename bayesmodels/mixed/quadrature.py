"""Submodels without random terms and with one or two g, whose integral needs no sampling."""

from __future__ import annotations

import math

import numpy as np

from bayesmodels.analytic import zellner_siow
from bayesmodels.mixed.linear import VALUES_AT_ONCE, LinearMixed
from bayesmodels.mixed.subsets import Integrand
from bayesmodels.numerics.importance import spans
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats

# With two g, wider submodels take longer on the grid than by sampling.
_WIDEST = 100


def suits(linear: LinearMixed, columns: np.ndarray) -> np.ndarray:
    """For each row of `columns`."""
    counts = (linear.prior.sizes(columns) > 0).sum(axis=1)
    is_small = (counts < 2) | ((counts == 2) & (columns.sum(axis=1) <= _WIDEST))
    return is_small & (not linear.hyperprior.groupings)


def _largest_g(linear: LinearMixed) -> float:
    """Past this, the prior is wider than any coefficient's estimate and its standard error."""
    gram, metric = linear.products.gram[:-1, :-1], linear.prior.metric
    return (1 + (linear.rows or 0) / linear.unexplained) * np.trace(np.linalg.solve(gram, metric))


def log_evidences(linear: LinearMixed, columns: np.ndarray) -> tuple[Floats, Floats]:
    """By the trapezoid rule in each log g, with bounds on the errors."""
    prior, largest, logs = linear.prior, _largest_g(linear), np.empty(len(columns))
    patterns, which = np.unique(prior.sizes(columns).astype(int), axis=0, return_inverse=True)
    for number, sizes in enumerate(patterns):
        log_g, log_weights = np.zeros((2, len(sizes), 1))
        for group in sizes.nonzero()[0]:
            unit = prior.scales[group] ** 2 / 2
            nodes, own = zellner_siow.rule(
                sizes[group], math.ceil(math.log(max(largest / unit, 1)))
            )
            count = log_g.shape[1]
            log_g, log_weights = (np.tile(values, len(nodes)) for values in (log_g, log_weights))
            log_g[group], log_weights[group] = np.log(unit * nodes).repeat(count), own.repeat(count)
        members, points = np.flatnonzero(which == number), log_g.shape[1]
        for some in spans(len(members), 8 * VALUES_AT_ONCE // points + 1):
            integrand = Integrand(linear, columns[members[some]])
            values = integrand(
                lambda part: linear.reduced([], part.stop - part.start), log_g, log_weights
            )
            logs[members[some]] = log_sum_exp(values)
    return logs, np.multiply((patterns[which] > 0).sum(axis=1), 2 * zellner_siow.ERROR)
