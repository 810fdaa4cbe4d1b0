"""Classical p values, on SciPy's special functions so as not to load `scipy.stats`."""

import bisect
import math
from collections.abc import Callable

from scipy import special

from bayesmodels.numerics.special import binomial_log_pmf

type OfCount = Callable[[int], float]

# Probabilities that differ by less than this share are tied.
TIE = 1e-9


def t_p_value(t: float, df: float, alternative: str) -> float:
    """The p value of a t statistic."""
    if alternative == "two-sided":
        return float(2 * special.stdtr(df, -abs(t)))
    return float(special.stdtr(df, -t if alternative == "greater" else t))


def binomial_p_value(successes: int, trials: int, rate: float, alternative: str) -> float:
    """The exact p value; two-sided, it sums the outcomes that are no likelier than the observed."""

    def at_least(count: int) -> float:
        if not 0 < count <= trials:
            return float(count <= 0)
        return float(special.betainc(count, trials - count + 1, rate))

    def at_most(count: int) -> float:
        if not 0 <= count < trials:
            return float(count >= trials)
        return float(special.betaincc(count + 1, trials - count, rate))

    def log_probability(count: int) -> float:
        return float(binomial_log_pmf(count, trials, rate)) if count <= trials else -math.inf

    if alternative != "two-sided":
        return at_least(successes) if alternative == "greater" else at_most(successes)
    mode = min(trials, math.floor((trials + 1) * rate))
    return two_sided_p_value(successes, mode, log_probability, at_most, at_least)


def two_sided_p_value(
    count: int, mode: int, log_probability: OfCount, at_most: OfCount, at_least: OfCount
) -> float:
    """The mass of the counts that are no likelier than this one, under a single-peaked law."""
    height = log_probability(count) + TIE
    if log_probability(mode) <= height:
        return 1.0
    first = bisect.bisect(range(mode), False, key=lambda value: log_probability(value) > height)
    reach = 1
    while log_probability(mode + reach) > height:
        reach *= 2
    past = mode + bisect.bisect(
        range(reach), False, key=lambda step: log_probability(mode + step) <= height
    )
    return min(1.0, at_most(first - 1) + at_least(past))
