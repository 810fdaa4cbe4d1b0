"""The one-dimensional integral over g that default t-tests and regressions share."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from bayesmodels.records import Floats

# The trapezoid rule's largest error in tests against high-precision quadrature, rounded up.
ERROR = 5e-9


@lru_cache(maxsize=256)
def rule(predictors: int, reach: int) -> tuple[Floats, Floats]:
    """Nodes u = 2g/r² and log weights of a trapezoid rule in log u, under g's prior.

    Past `reach` the integrand soon falls geometrically, so the last weight sums that tail.
    """
    decay = (predictors + 1) / 2
    step = 1 / math.sqrt(4.7 + 1.6 * decay)
    first = -math.log(decay + 25 + 7 * math.sqrt(decay))
    x = np.arange(first, reach + 23 / (decay + 1) + math.log(decay), step)
    log_weights = -x / 2 - np.exp(-x) + math.log(step / math.sqrt(math.pi))
    log_weights[-1] -= math.log(-math.expm1(-decay * step))
    return np.exp(x), log_weights


def log_bayes_factor(
    odds: Floats,
    df: Floats,
    predictors: int,
    precision: Floats,
    log_factor: Callable[[Floats], Floats] | None = None,
) -> Floats:
    """The log Bayes factor of `predictors` coefficients under a multivariate Cauchy prior.

    Parameters
    ----------
    odds
        Explained over residual sum of squares.
    df
        Degrees of freedom of their total.
    precision
        N·r²/2, for an effective sample size N and a prior scale r.
    log_factor
        A further bounded factor of the integrand, as a function of 1 + N·g.
    """
    half_df = df / 2
    reach = math.ceil(math.log(max(1.0, ((1 + half_df * odds) / precision).max())))
    nodes, log_weights = rule(predictors, reach)
    inflation = nodes[:, None] * precision
    inflation += 1
    terms = np.log1p(odds / inflation)
    terms *= -half_df
    terms -= predictors / 2 * np.log(inflation)
    terms += log_weights[:, None]
    if log_factor is not None:
        terms += log_factor(inflation)
    peak = terms.max(axis=0)
    terms -= peak
    return np.log(np.exp(terms, out=terms).sum(axis=0)) + peak + half_df * np.log1p(odds)
