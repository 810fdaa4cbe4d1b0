"""Classical p values, on SciPy's special functions so as not to load `scipy.stats`."""

import bisect
import math
from collections.abc import Callable

import numpy as np
from scipy import special

from bayesmodels.numerics.special import binomial_log_pmf
from bayesmodels.records import Alternative, Classical, Floats

type OfCount = Callable[[int], float]

# Probabilities that differ by less than this share are tied.
TIE = 1e-9
# Beyond this noncentrality the numerator's own noise no longer matters, and SciPy slows down.
HUGE_SHIFT = 2e3


def sided_p_value(below: float, above: float, alternative: Alternative) -> float:
    """From a statistic's lower and upper tails."""
    sides = {"less": below, "greater": above, "two-sided": min(1.0, 2 * min(below, above))}
    return float(sides[alternative])


def z_test(z: float, alternative: Alternative) -> Classical:
    """The test of a standard normal statistic."""
    p_value = sided_p_value(special.ndtr(z), special.ndtr(-z), alternative)
    return Classical("z", float(z), (), p_value)


def f_test(f: float, df: float, df_error: float) -> Classical:
    degrees = float(df), float(df_error)
    return Classical("F", float(f), degrees, float(special.fdtrc(df, df_error, f)))


def chi_squared_test(statistic: float, df: int, symbol: str = "χ²") -> Classical:
    return Classical(symbol, float(statistic), (df,), float(special.chdtrc(df, statistic)))


def t_p_value(t: float, df: float, alternative: Alternative) -> float:
    """The p value of a t statistic."""
    return sided_p_value(special.stdtr(df, t), special.stdtr(df, -t), alternative)


def noncentral_t_cdf(df: float, shift: Floats, statistic: float) -> Floats:
    moderate = np.abs(shift) < HUGE_SHIFT
    mass = np.full(len(shift), np.nan)
    mass[moderate] = special.nctdtr(df, shift[moderate], statistic)
    # SciPy is NaN far out in a tail, where the limit of a large shift is right as well.
    beyond = special.chdtr(df, df * (shift / (statistic or 1e-100)) ** 2)
    limit = np.where(
        shift * statistic > 0, np.where(shift > 0, 1 - beyond, beyond), statistic > shift
    )
    return np.where(np.isnan(mass), limit, mass)


def binomial_p_value(successes: int, trials: int, rate: float, alternative: Alternative) -> float:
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
