"""Exponential data read by a meter with an upper limit (Wagenmakers's Example 2)."""

import decimal
import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.data.columns import as_numbers
from bayesmodels.records import Alternative
from bayesmodels.studies.classical.arguments import side

_MOST_VALUES = 2_000
_DIGITS_OF_THE_SMALLEST_FLOAT = 345


def _limit(limit: float) -> float:
    return math.inf if limit == math.inf else checks.positive("limit", limit)


def censored_mean(mean: float, limit: float) -> float:
    """The expected reading, θ(1 − exp(−c/θ)), for a true `mean` θ and a `limit` c (Equation 3).

    Examples
    --------
    >>> round(bm.classical.censored_mean(1, 2), 3)
    0.865

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    mean = checks.positive("mean", mean)
    return -mean * math.expm1(-_limit(limit) / mean)


def _probability_below(total: Decimal, n: int, limit: Decimal) -> Decimal:
    """That n readings of unit exponentials sum to less than `total`, by Laplace inversion."""
    term = poisson = Decimal(1)
    for count in range(1, n):
        term = term * total / count
        poisson += term
    series = -poisson
    for censored in range(1, n + 1):
        if (rest := total - censored * limit) <= 0:
            break
        term = derivative = rest ** (n - censored) / math.factorial(n - censored)
        for step in range(1, censored):
            term = term * rest * (step - censored) / (step * (n - censored + step))
            derivative += term
        series += math.comb(n, censored) * derivative
    return 1 + series * (-total).exp()


def censored_p(
    values: Sequence[float],
    null_mean: float,
    limit: float = math.inf,
    *,
    alternative: Alternative = "two-sided",
) -> float:
    """The exact p value of the mean reading, for exponential data censored at a limit.

    It moves with `limit` even if no reading reached it. The likelihood does not.

    Parameters
    ----------
    values : sequence of float
        Up to 2,000 readings; a censored one equals `limit`.
    null_mean : float
        The exponential's mean under the null hypothesis.
    limit : float
    alternative : {"two-sided", "greater", "less"}
        Two-sided is twice the smaller tail.

    Examples
    --------
    >>> round(bm.classical.censored_p([0.4, 1.9, 1.2], 1, limit=2), 3)
    0.438

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    readings, limit = as_numbers(values, "values"), _limit(limit)
    null_mean, alternative = checks.positive("null_mean", null_mean), side(alternative)
    n = checks.count("The number of values", len(readings), 1)
    limits.within(n, _MOST_VALUES, "values")
    valid = (readings >= 0) & (readings <= limit)
    checks.every("Each value", readings, valid, f"between 0 and the limit of {limit:g}")
    # The series alternates, with terms of up to 3^n.
    with decimal.localcontext(decimal.Context(prec=n // 2 + _DIGITS_OF_THE_SMALLEST_FLOAT)):
        total = min(math.fsum(readings) / null_mean, 1e9)
        below = _probability_below(Decimal(repr(total)), n, Decimal(repr(limit / null_mean)))
        greater, less = float(1 - below), float(below)
    if np.all(readings == limit):
        greater, less = math.exp(-n * limit / null_mean), 1.0
    tails = {"greater": greater, "less": less, "two-sided": 2 * min(greater, less)}
    return min(1.0, max(0.0, tails[alternative]))
