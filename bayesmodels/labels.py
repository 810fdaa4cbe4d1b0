"""Bayes factors in words and in print."""

from __future__ import annotations

import bisect
import math
from typing import Literal

from bayesmodels import checks
from bayesmodels.errors import InputError

type LabelScale = Literal["raftery", "jeffreys", "jeffreys1961"]

# Lower bounds of each grade, as a Bayes factor for the favoured hypothesis.
SCALES: dict[LabelScale, dict[int, str]] = {
    "raftery": {1: "weak", 3: "positive", 20: "strong", 150: "very strong"},
    # Lee and Wagenmakers (2013) renamed two of Jeffreys's grades, and JASP follows them.
    "jeffreys": {1: "anecdotal", 3: "moderate", 10: "strong", 30: "very strong", 100: "extreme"},
    "jeffreys1961": {
        1: "anecdotal",
        3: "substantial",
        10: "strong",
        30: "very strong",
        100: "decisive",
    },
}


def label_of_log(log_bf: float, scale: LabelScale = "raftery") -> str:
    """The grade of a log Bayes factor, whichever way it points. Empty for NaN."""
    grades = SCALES[checks.choice("scale", scale, SCALES)]
    if math.isnan(log_bf):
        return ""
    reached = bisect.bisect_right([math.log(bound) for bound in grades], abs(log_bf) + 1e-12)
    return list(grades.values())[reached - 1]


def label(bayes_factor: float, scale: LabelScale = "raftery") -> str:
    """The verbal grade of a Bayes factor, whichever hypothesis it favours.

    Parameters
    ----------
    bayes_factor : float
        A value and its reciprocal get the same grade.
    scale : {"raftery", "jeffreys", "jeffreys1961"}
        "jeffreys" gives JASP's words. "jeffreys1961" has substantial and decisive among them.

    Examples
    --------
    >>> bm.label(14.9), bm.label(1 / 14.9, "jeffreys")
    ('positive', 'strong')

    References
    ----------
    Raftery (1995), Bayesian model selection in social research. Jeffreys (1961), Theory of
    Probability.
    """
    if isinstance(bayes_factor, BayesFactor):
        return label_of_log(bayes_factor.log, scale)
    if bayes_factor in (0, math.inf):
        return label_of_log(math.inf, scale)
    if checks.finite("bayes_factor", bayes_factor) < 0:
        raise InputError(f"A Bayes factor cannot be negative, as {bayes_factor} is. Is it a log?")
    return label_of_log(math.log(bayes_factor), scale)


def power_of_ten(log_value: float, digits: int = 4) -> tuple[str, int]:
    """Mantissa and exponent of ``exp(log_value)``, which need not fit in a float."""
    exponent, fraction = divmod(log_value / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.{digits - 1}e}".split("e")
    return mantissa, int(exponent) + int(carry)


class BayesFactor(float):
    """A float that also keeps its natural `log`, and so prints right beyond 1e±308.

    Examples
    --------
    >>> factor = bm.BinomialTest(1900, 2000).compare().bayes_factor("H1", "H0")
    >>> factor, round(factor.log, 3)
    (5.235e+427, 984.859)
    """

    log: float

    def __new__(cls, log: float) -> BayesFactor:
        factor = super().__new__(cls, math.inf if log > 709.782 else math.exp(log))
        factor.log = log
        return factor

    def __getnewargs__(self) -> tuple[float]:
        return (self.log,)

    def __repr__(self) -> str:
        return format(self, "")

    def __format__(self, specification: str) -> str:
        if math.isfinite(self.log) and abs(self.log) > 700:
            return "{}e{:+d}".format(*power_of_ten(self.log))
        return format(float(self), specification)
