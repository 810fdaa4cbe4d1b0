"""p values under a stated sampling plan."""

import math
from collections.abc import Mapping

from scipy import special

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.numerics.special import binomial_log_pmf
from bayesmodels.numerics.tails import TIE, binomial_p_value, two_sided_p_value
from bayesmodels.records import Alternative
from bayesmodels.studies.classical.arguments import distribution, side

_OPPOSITE: dict[Alternative, Alternative] = {
    "two-sided": "two-sided",
    "greater": "less",
    "less": "greater",
}


def binomial_p(
    successes: int,
    trials: int,
    *,
    null: float = 0.5,
    alternative: Alternative = "two-sided",
    fixed: str = "trials",
) -> float:
    """The exact p value of a rate, given what the experimenter fixed in advance.

    Parameters
    ----------
    successes, trials : int
    null : float
        The rate under the null hypothesis.
    alternative : {"two-sided", "greater", "less"}
        About the rate. Two-sided sums the outcomes that are no likelier than the observed one.
    fixed : {"trials", "failures", "successes"}
        The count at which sampling stopped. The last two are negative binomial plans.

    Examples
    --------
    >>> round(bm.classical.binomial_p(9, 12), 3)
    0.146
    >>> round(bm.classical.binomial_p(9, 12, fixed="failures", alternative="greater"), 3)
    0.033

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    successes, trials = checks.outcome_counts(successes, trials)
    alternative = side(alternative)
    if checks.choice("fixed", fixed, ("trials", "failures", "successes")) == "trials":
        return binomial_p_value(successes, trials, checks.between("null", null, 0, 1), alternative)
    null, failures = checks.inside_unit("null", null), trials - successes
    if not (failures if fixed == "failures" else successes):
        raise InputError(f"fixed={fixed!r} needs data that end on one, but there are no {fixed}.")
    if fixed == "failures":
        return _negative_binomial_p(successes, failures, null, alternative)
    return _negative_binomial_p(failures, successes, 1 - null, _OPPOSITE[alternative])


def _negative_binomial_p(count: int, stops: int, rate: float, alternative: Alternative) -> float:
    """For the count of events of the given rate before the last of `stops` other outcomes."""

    def at_least(value: int) -> float:
        return float(special.betainc(value, stops, rate)) if value > 0 else 1.0

    def at_most(value: int) -> float:
        return float(special.betaincc(value + 1, stops, rate)) if value >= 0 else 0.0

    def log_probability(value: int) -> float:
        return float(binomial_log_pmf(value, value + stops, rate)) - math.log1p(value / stops)

    if alternative != "two-sided":
        return at_least(count) if alternative == "greater" else at_most(count)
    mode = math.floor((stops - 1) * rate / (1 - rate))
    return two_sided_p_value(count, mode, log_probability, at_most, at_least)


def random_size_p(
    successes: int,
    trials: int,
    sizes: Mapping[int, float],
    *,
    null: float = 0.5,
    alternative: Alternative = "two-sided",
) -> float:
    """The unconditional p value of a rate when chance, such as a coin, chose the sample size.

    An outcome is as extreme as the observed one if its proportion is as far from `null`.

    Parameters
    ----------
    successes, trials : int
    sizes : mapping of int to float
        Each number of trials that could have been chosen, with its probability.
    null : float
    alternative : {"two-sided", "greater", "less"}

    Examples
    --------
    >>> round(bm.classical.random_size_p(9, 12, {12: 0.5, 20: 0.5}), 3)
    0.094

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    successes, trials = checks.outcome_counts(successes, trials)
    null, alternative = checks.inside_unit("null", null), side(alternative)
    plan = {checks.count("A size", n, 1): p for n, p in distribution("sizes", sizes).items()}
    if not plan.get(trials):
        raise InputError(f"sizes must give the {trials} trials that were run a probability.")
    excess = successes / trials - null
    above, below = (abs(excess), -abs(excess)) if alternative == "two-sided" else (excess, excess)

    def tails(n: int) -> float:
        slack = 1e-14 * n
        upper = binomial_p_value(math.ceil(n * (null + above) - slack), n, null, "greater")
        lower = binomial_p_value(math.floor(n * (null + below) + slack), n, null, "less")
        return {"greater": upper, "less": lower, "two-sided": min(1.0, upper + lower)}[alternative]

    return min(1.0, math.fsum(probability * tails(n) for n, probability in plan.items()))


def discrete_p(
    observed: float, null: Mapping[float, float], *, alternative: Alternative = "two-sided"
) -> float:
    """The p value of a statistic whose null distribution is a table.

    Parameters
    ----------
    observed : float
    null : mapping of float to float
        Each possible value with its probability.
    alternative : {"two-sided", "greater", "less"}
        Two-sided sums the values that are no likelier than the observed one.

    Examples
    --------
    >>> null = {1: 0.04, 2: 0.3, 3: 0.31, 4: 0.31, 5: 0.03, 6: 0.01}
    >>> round(bm.classical.discrete_p(5, null, alternative="greater"), 3)
    0.04

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    table, observed = distribution("null", null), checks.finite("observed", observed)
    if observed not in table:
        raise InputError(f"observed ({observed:g}) is not among {checks.listed(table)}.")
    extreme = {
        "greater": lambda value: value >= observed,
        "less": lambda value: value <= observed,
        "two-sided": lambda value: table[value] <= table[observed] * (1 + TIE),
    }[side(alternative)]
    return min(1.0, math.fsum(p for value, p in table.items() if extreme(value)))


def z_p(z: float, *, alternative: Alternative = "two-sided") -> float:
    """The p value of a standard normal statistic.

    Examples
    --------
    >>> round(bm.classical.z_p(1.96), 3)
    0.05
    """
    z = checks.finite("z", z)
    if side(alternative) == "two-sided":
        return float(2 * special.ndtr(-abs(z)))
    return float(special.ndtr(-z if alternative == "greater" else z))
