"""The one Bayes factor that a study follows while the test around it changes."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayesmodels import checks
from bayesmodels.comparison import Comparison
from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.models.base import HypothesisTest

# So that a Bayes factor of exactly a bound reaches it, whichever way it was rounded.
TIE = 1e-10


class Reading(NamedTuple):
    """One value of the Bayes factor, or a note on why there is none."""

    log_bf: float = math.nan
    se: float = math.nan
    bic_log_bf: float = math.nan
    note: str = ""


@dataclass(frozen=True)
class Contrast:
    """Hypothesis a over b or, given `models`, the inclusion of the term a."""

    a: str
    b: str
    models: str | None
    options: dict[str, Any]

    def read(self, result: Comparison, with_bic: bool) -> Reading:
        if self.models is not None:
            row = result.effects(self.models).loc[self.a]
            return Reading(float(row["log_bf"]), float(row["se"]), float(row["bic_log_bf"]))
        return Reading(
            result.log_bayes_factor(self.a, self.b),
            result.log_bayes_factor_error(self.a, self.b),
            result.bic_log_bayes_factor(self.a, self.b) if with_bic else math.nan,
        )

    def attempt(self, change: Any, value: float, with_bic: bool = False) -> Reading:
        """The reading for the test ``change(value)``, which may be undefined."""
        try:
            return self.read(change(value).compare(**self.options), with_bic)
        except (InputError, EvidenceError) as error:
            return Reading(note=str(error))

    @property
    def attrs(self) -> dict[str, str]:
        if self.models is None:
            return {"a": self.a, "b": self.b}
        return {"a": f"including {self.a}", "b": "leaving it out", "models": self.models}


def start(
    test: Any, a: str | None, b: str | None, term: str | None, models: str, options: dict[str, Any]
) -> tuple[Any, Contrast, Comparison]:
    """The test, the contrast that the arguments name, and the test's own result."""
    if isinstance(test, Comparison):
        inherited = {"prior_probs": test.prior_probs, "random_seed": test.random_seed}
        test, options = test.test, inherited | options
    if not isinstance(test, HypothesisTest):
        raise InputError(f"test must be a test with data and priors, not {checks.shown(test)}.")
    checks.choice("models", models, ("matched", "all"))
    if term is None:
        names = list(test.declared)
        b = None if b is None else test.resolve(b)
        a = next(n for n in reversed(names) if n != b) if a is None else test.resolve(a)
        b = next(n for n in names if n != a) if b is None else b
        if a == b:
            raise InputError(f"a and b must be different hypotheses, but both are {a!r}.")
        contrast = Contrast(a, b, None, options)
    elif a is not None or b is not None:
        raise InputError("Give either two hypotheses or term=, not both.")
    else:
        contrast = Contrast(_term(test, term, models), "", models, options)
    result = test.compare(**options)
    # One integer seed serves every variant, so that the unchanged test gives this very result.
    return test, replace(contrast, options=options | {"random_seed": result.random_seed}), result


def _term(test: HypothesisTest, term: str, models: str) -> str:
    """The term's name in `effects`, whatever the order of its factors."""

    def factors(name: object) -> list[str]:
        return sorted(part.strip(" `") for part in str(name).split(":"))

    terms = list(test.term_comparisons(models).index)
    found = [term] if term in terms else [name for name in terms if factors(name) == factors(term)]
    if len(found) != 1:
        raise checks.unknown("term", term, terms)
    return found[0]


def log_bounds(bounds: Any) -> tuple[float, float]:
    """The logs of the lower and upper bound, from k (1/k and k) or a pair."""
    if np.ndim(bounds) == 0:
        upper = checks.positive("bounds", bounds)
        lower = 1 / upper
    elif np.shape(bounds) == (2,):
        lower = checks.between("The lower bound", bounds[0], 0, 1e300)
        upper = math.inf if bounds[1] == math.inf else checks.finite("The upper bound", bounds[1])
    else:
        lower = upper = math.nan
    if not lower < 1 - 1e-6 < 1 + 1e-6 < upper:
        raise InputError(
            "bounds must be a Bayes factor above 1, or a pair on either side of 1 such as "
            f"(1/6, 10), not {checks.shown(bounds)}."
        )
    return math.log(lower) if lower else -math.inf, math.log(upper)


def verdicts(log_bf: Any, bounds: tuple[float, float]) -> Any:
    """1 at or above the upper bound, -1 at or below the lower, and otherwise 0."""
    log_bf = np.asarray(log_bf)
    return (log_bf >= bounds[1] - TIE).astype(int) - (log_bf <= bounds[0] + TIE)


def increasing_counts(name: str, values: Any, least: int, most: int) -> np.ndarray:
    """One or more whole numbers, sorted and without repeats."""
    values = [values] if np.isscalar(values) else values
    if not 0 < (len(values) if hasattr(values, "__len__") else 0) <= most:
        raise InputError(f"{name} must be 1 to {most:,} whole numbers, not {checks.shown(values)}.")
    return np.unique([checks.count(name, value, least) for value in values])
