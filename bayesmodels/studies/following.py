"""The one Bayes factor that a study follows while the test around it changes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from bayesmodels import checks
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.effects import effect_rows, inclusion
from bayesmodels.core.hypothesis_test import HypothesisTest, check_analytic
from bayesmodels.core.options import CompareOptions
from bayesmodels.core.protocols import Focus
from bayesmodels.errors import Argument, EvidenceError, InputError, NotApplicable
from bayesmodels.records import INCLUSIONS, Floats, Inclusion, TermModels

# So that a Bayes factor of exactly a bound reaches it, whichever way it was rounded.
TIE = 1e-10


class Reading(NamedTuple):
    """One value of the Bayes factor, or a note on why there is none."""

    log_bf: float = math.nan
    se: float = math.nan
    bic_log_bf: float = math.nan
    note: str = ""


def underlying_test(value: object) -> HypothesisTest:
    """The test itself, or the one behind a comparison."""
    if isinstance(value, Comparison):
        value.scores.require_evidence(", but a study needs a test with data and priors.")
    test = value.test if isinstance(value, Comparison) else value
    if not isinstance(test, HypothesisTest):
        raise InputError(f"test must be a test with data and priors, not {checks.shown(test)}.")
    return test


@dataclass(frozen=True)
class Following:
    """A test, its own result, and the Bayes factor to read off it and its variants."""

    test: HypothesisTest
    result: Comparison
    focus: Focus
    models: Inclusion
    options: CompareOptions

    @classmethod
    def start(
        cls,
        given: HypothesisTest | Comparison,
        focus: Focus,
        models: Inclusion,
        options: CompareOptions,
    ) -> Self:
        test = underlying_test(given)
        if isinstance(given, Comparison):
            options = {"prior_probs": given.prior_probs, "random_seed": given.random_seed} | options
        if checks.choice("models", models, INCLUSIONS) != "matched" and not focus.term:
            raise InputError(
                Argument("models", models), " has no effect without ", Argument("term"), "."
            )
        focus = _resolved(test, focus)
        result = test.compare(**options)
        # One integer seed serves every variant, so that the unchanged test gives this very result.
        return cls(test, result, focus, models, options | {"random_seed": result.random_seed})

    def read(self, result: Comparison, with_bic: bool) -> Reading:
        scores, focus = result.scores, self.focus
        if focus.term:
            row = effect_rows(scores, self.models)[focus.term]
            return Reading(row.log_bf, row.se, row.bic_log_bf)
        by_bic = scores.bic_log_bf(focus.a, focus.b) if with_bic else math.nan
        return Reading(scores.log_bf(focus.a, focus.b), scores.error(focus.a, focus.b), by_bic)

    def _alone(self, test: HypothesisTest, with_bic: bool) -> Reading | None:
        """From only the models that the Bayes factor needs, where that saves time."""
        models, scores, focus = test.models, self.result.scores, self.focus
        if scores.runs:
            return None
        if focus.term:
            sides, log_priors = models.terms(self.models).get(focus.term), scores.log_priors
        else:
            places = (np.array([scores.names.index(name)]) for name in (focus.a, focus.b))
            sides, log_priors = TermModels(next(places), next(places), ""), np.zeros(len(models))
        if sides is None:
            return None
        needed = np.sort(np.append(sides.including, sides.excluding))
        names = [scores.names[position] for position in needed]
        if (evidences := models.some_evidences(names, self.options.get("target_error"))) is None:
            return None
        check_analytic(dict(zip(names, evidences, strict=True)), self.options.get("target_error"))
        logs, errors, by_bic = np.full((3, len(models)), math.nan)
        logs[needed], errors[needed] = np.transpose([(each.log, each.se) for each in evidences])
        if with_bic:
            by_bic[needed] = [-bic.value / 2 for bic in models.some_bics(names)]
        row = inclusion(sides, log_priors, logs, errors, by_bic)
        return Reading(row.log_bf, row.se, row.bic_log_bf)

    def attempt[T](
        self, change: Callable[[T], HypothesisTest], value: T, with_bic: bool = False
    ) -> Reading:
        """The reading for the test ``change(value)``, which may be undefined."""
        try:
            test = change(value)
            return self._alone(test, with_bic) or self.read(test.compare(**self.options), with_bic)
        except NotApplicable:
            raise
        except (InputError, EvidenceError) as error:
            return Reading(note=str(error))

    @property
    def attrs(self) -> dict[str, Any]:
        if not self.focus.term:
            return {"a": self.focus.a, "b": self.focus.b}
        return {"a": f"including {self.focus.term}", "b": "leaving it out", "models": self.models}


def _resolved(test: HypothesisTest, focus: Focus) -> Focus:
    """By default the last hypothesis over the first."""
    models = test.models
    if focus.term:
        if focus.a or focus.b:
            raise InputError("Give either two hypotheses or ", Argument("term"), ", not both.")
        return Focus(term=models.resolve_term(focus.term))
    names, b = list(models), focus.b and models.resolve(focus.b)
    a = models.resolve(focus.a) if focus.a else next(n for n in reversed(names) if n != b)
    if a == b:
        raise InputError(f"a and b must be different hypotheses, but both are {a!r}.")
    return Focus(a, b or next(name for name in names if name != a))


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
            Argument("bounds"),
            " must be a Bayes factor above 1, or a pair on either side of 1 such as "
            f"(1/6, 10), not {checks.shown(bounds)}.",
        )
    return math.log(lower) if lower else -math.inf, math.log(upper)


def verdicts(log_bf: Floats, bounds: tuple[float, float]) -> np.ndarray:
    """1 at or above the upper bound, -1 at or below the lower, and otherwise 0."""
    log_bf = np.asarray(log_bf)
    return (log_bf >= bounds[1] - TIE).astype(int) - (log_bf <= bounds[0] + TIE)


def increasing_counts(name: str, values: Any, least: int, most: int) -> np.ndarray:
    """One or more whole numbers, sorted and without repeats."""
    values = [values] if np.isscalar(values) else values
    if not 0 < (len(values) if hasattr(values, "__len__") else 0) <= most:
        raise InputError(f"{name} must be 1 to {most:,} whole numbers, not {checks.shown(values)}.")
    return np.unique([checks.count(name, value, least) for value in values])
