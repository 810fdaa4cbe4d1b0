"""The binomial test of a rate."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self, Unpack

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.binomial import DEFAULT_PRIOR, BinomialLikelihood
from bayesmodels.analytic.marginal import log_marginal
from bayesmodels.core.hypotheses import Parameter
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.core.parameter_model import DataModel
from bayesmodels.data.counts import Counts, successes_among
from bayesmodels.data.factors import Level
from bayesmodels.data.reading.request import text_of
from bayesmodels.data.samples import Samples, one_sample
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.errors import Argument, InputError, NotApplicable, keyword
from bayesmodels.model import Model
from bayesmodels.models import sample_checks
from bayesmodels.numerics.links import RATE
from bayesmodels.numerics.special import binomial_log_pmf
from bayesmodels.numerics.tails import binomial_p_value
from bayesmodels.priors import LogOdds, Normal, Prior
from bayesmodels.records import Bic, Classical, Description, Fact, Numbers, Predictive
from bayesmodels.reporting import observed
from bayesmodels.reporting.digest import Digest, Statement
from bayesmodels.reporting.phrases import fill, formal
from bayesmodels.reporting.style import Style

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pytensor.tensor import TensorVariable

    from bayesmodels.core.options import HypothesisOptions


@dataclass(frozen=True)
class BinomialData(DataModel):
    """The likelihood is taken relative to its value at the `reference` rate."""

    successes: int
    trials: int
    reference: float

    def observe(self, value: TensorVariable) -> None:
        import pymc as pm

        pm.modelcontext(None).add_coord("observation", [0])
        pm.Binomial("successes", self.trials, value, observed=[self.successes], dims="observation")

    @cached_property
    def integrated_likelihood(self) -> BinomialLikelihood:
        data = np.array([[self.successes], [self.trials], [self.reference]], dtype=float)
        return BinomialLikelihood(*data)

    @cached_property
    def log_baseline(self) -> float:
        return float(self.integrated_likelihood.log_baseline()[0])

    def bic(self, value: float | None, model: Model) -> Bic:
        rate = self.successes / self.trials if value is None else value
        log_likelihood = float(binomial_log_pmf(self.successes, self.trials, rate))
        return Bic.from_fit(log_likelihood, int(value is None), self.trials)

    def unit_information_prior(self) -> Prior:
        if (rate := self.successes / self.trials) in (0, 1):
            raise NotApplicable("There is no unit-information prior when all trials are alike.")
        return LogOdds(Normal(RATE.to_line(rate), 1 / math.sqrt(rate * (1 - rate))))

    def predictive(self, prior: Prior) -> Predictive:
        # Among many trials, a narrow prior predicts a peak that an even grid would miss.
        n, rates = self.trials, np.quantile(prior.sample(1000, 0), np.linspace(0, 1, 5))
        near = n * rates[:, None] + math.sqrt(n) * np.linspace(-2.5, 2.5, 81)
        grid = np.concatenate([np.linspace(0, n, 401), near.ravel(), [self.successes]])
        counts = np.unique(np.clip(grid.round(), 0, n))
        likelihood = BinomialLikelihood(counts, np.full_like(counts, n), np.zeros_like(counts))
        mass = np.exp(likelihood.log_baseline() + log_marginal(likelihood, prior)[0])
        return Predictive(f"Successes in {n:,} trials", self.successes, counts, mass, True)


@dataclass(frozen=True, eq=False, repr=False)
class BinomialTest(OneParameterTest):
    """A test of the rate θ behind a number of successes in independent trials.

    Parameters
    ----------
    successes, trials : int
    null : float
        The rate under H0. Among several point `hypotheses`, it says which is the null.
    prior : Prior, default Beta(1, 1)
        The rate under H1.
    alternative : {"two-sided", "greater", "less"}
        Confines H1 to one side of `null`.
    hypotheses : mapping of str to Prior, optional
        Any number of hypotheses, in place of `prior` and `alternative`.
    equivalence : pair of float, optional
        Tests θ inside these bounds (H0) against outside them (H1).

    Examples
    --------
    >>> round(bm.BinomialTest(9, 12).compare().bayes_factor("H0", "H1"), 3)
    0.698

    References
    ----------
    Jeffreys (1961), Theory of Probability. Wagenmakers (2007), A practical solution to the
    pervasive problems of p values.
    """

    parameter: ClassVar = Parameter("theta", "θ", RATE, DEFAULT_PRIOR)

    successes: int
    trials: int
    _: KW_ONLY
    null: float = 0.5
    _outcomes: Samples | None = None
    # The column, and its words for a success and for a failure.
    _words: tuple[str, str, str] = ("outcome", "success", "failure")

    def __post_init__(self) -> None:
        successes, trials = checks.outcome_counts(self.successes, self.trials)
        null = checks.between("null", self.null, 0, 1)
        # After `replace`, single trials may belong to other counts.
        outcomes = self._outcomes
        if outcomes and (outcomes.x.sum(), len(outcomes.x)) != (successes, trials):
            outcomes = None
        normalise(self, successes=successes, trials=trials, null=null, _outcomes=outcomes)
        super().__post_init__()
        if null not in (0.5, self.priors.null):
            raise InputError(
                Argument("null", null),
                " has no effect beside ",
                keyword("hypotheses"),
                f". List Point({null}) among them.",
            )

    @classmethod
    def from_outcomes(
        cls, outcomes: Numbers, *, null: float = 0.5, **options: Unpack[HypothesisOptions]
    ) -> Self:
        """From single trials (1 or 0, True or False) in the order of collection."""
        kept = one_sample(outcomes, "outcomes")
        checks.every("Each outcome", kept.x, (kept.x == 0) | (kept.x == 1), "1 or 0")
        return cls(int(kept.x.sum()), len(kept.x), null=null, _outcomes=kept, **options)

    @classmethod
    def from_data(
        cls,
        data: Tabular,
        outcome: str,
        *,
        success: Level | Sequence[Level] | None = None,
        null: float = 0.5,
        **options: Unpack[HypothesisOptions],
    ) -> Self:
        """From a table with one row a trial, in the order of collection.

        `success` is the outcome, or outcomes, to count. It is needed unless they are 0 and 1, or
        booleans.
        """
        column = DataTable.of(data).factor(outcome)
        trials = successes_among(column, success)
        hit, miss = (
            " or ".join(text_of(column.levels[i]) for i in np.unique(column.codes[trials == kind]))
            for kind in (1, 0)
        )
        test = cls.from_outcomes(trials, null=null, **options)
        return replace(test, _words=(column.name, hit or f"not {miss}", miss or f"not {hit}"))

    @property
    def usual_null(self) -> float:
        return self.null

    @cached_property
    def data_model(self) -> BinomialData:
        return BinomialData(self.successes, self.trials, self.priors.null or 0)

    def with_hypotheses(self, hypotheses: Mapping[str, Prior]) -> Self:
        null = getattr(hypotheses, "null", None)
        null = 0.5 if null is None else null
        return replace(self, null=null, **self.only(hypotheses))

    def point_null_tests(self) -> Mapping[str, Classical]:
        if (null := self.priors.null) is None:
            return {}
        p_value = binomial_p_value(self.successes, self.trials, null, self.priors.direction)
        name = self.classical_name("exact binomial test")
        return {name: Classical("successes", self.successes, (), p_value)}

    def describe(self) -> Description:
        share, rows = self.successes / self.trials, self._outcomes.rows if self._outcomes else None
        data = f"{self.successes:,} successes in {self.trials:,} trials ({share:.4g})"
        rate = formal(fill("θ, the rate of {}", observed.counted(self.shown_data())))
        facts = [Fact.parameter(rate), self.direction_fact()]
        return Description.of("Bayesian binomial test", data, facts, [self.parameter.name], rows)

    def shown_data(self) -> Counts:
        values = np.array([self.successes, self.trials - self.successes], dtype=float)
        arrival = None if self._outcomes is None else (self._outcomes.x == 0).astype(int)
        return Counts(values, self._words[:1], (self._words[1:],), None, arrival)

    def plot_of(self, style: Style, title: str) -> Figure:
        from bayesmodels.reporting.plots.shares import plot_shares

        null = self.priors.null
        expected = None if null is None else np.array([null, 1 - null])
        return plot_shares(self.shown_data(), style, title, expected)

    def own_digest(self) -> Digest:
        counts, share = self.shown_data(), self.successes / self.trials
        topic = f"a rate {self.sided('other than', 'above', 'below')} {self.null:g}"
        tally = f"{self.successes:,} of {self.trials:,} trials ({observed.percent(share)})"
        found = fill("{} ended in {}", tally, counted := observed.counted(counts))
        return Digest(
            {"": Statement(topic, f"a rate of {self.null:g}", found)},
            checks=sample_checks.of_counts(counts),
            sample=f"{self.trials:,} trials",
            method=fill("the rate of {}", counted),
            words=observed.count_words(counts),
        )

    def at_sample_size(self, n: int) -> Self:
        n = checks.count("n", n, 1)
        return replace(self, successes=round(n * self.successes / self.trials), trials=n)

    @property
    def _in_order(self) -> Samples:
        if self._outcomes is None:
            raise NotApplicable(
                "Totals have no order. Give ",
                Argument("file", python="BinomialTest.from_outcomes a list"),
                " with one row a trial.",
            )
        return self._outcomes

    def sequence(self) -> tuple[int, str]:
        return self._in_order.steps, "trials"

    def after_steps(self, steps: int) -> Self:
        first = self._in_order.first(checks.count("steps", steps, 1))
        return replace(self, successes=int(first.x.sum()), trials=len(first.x), _outcomes=first)
