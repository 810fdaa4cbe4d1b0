"""Classical p values, on SciPy's special functions so as not to load `scipy.stats`."""

import bisect
import math

from scipy import special

from bayesmodels.numerics.special import binomial_log_pmf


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

    if alternative != "two-sided":
        return at_least(successes) if alternative == "greater" else at_most(successes)
    height = binomial_log_pmf(successes, trials, rate) + 1e-9
    mode = min(trials, math.floor((trials + 1) * rate))

    def likelier(count: int) -> bool:
        return bool(binomial_log_pmf(count, trials, rate) > height)

    if not likelier(mode):
        return 1.0
    first = bisect.bisect(range(mode), False, key=likelier)
    past = mode + bisect.bisect(range(mode, trials + 1), False, key=lambda c: not likelier(c))
    return min(1.0, at_most(first - 1) + at_least(past))
