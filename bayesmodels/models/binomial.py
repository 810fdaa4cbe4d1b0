"""The binomial test of a rate."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.binomial import DEFAULT_PRIOR, BinomialLikelihood
from bayesmodels.analytic.marginal import log_marginal
from bayesmodels.design.columns import as_numbers
from bayesmodels.errors import InputError
from bayesmodels.models.one_parameter import OneParameterTest
from bayesmodels.numerics.links import RATE
from bayesmodels.numerics.special import binomial_log_pmf
from bayesmodels.numerics.tails import binomial_p_value
from bayesmodels.priors import LogOdds, Normal, Prior
from bayesmodels.records import Bic, Classical, Description, Predictive


@dataclass(frozen=True, init=False, repr=False, eq=False)
class BinomialTest(OneParameterTest):
    """A test of the rate θ behind a number of successes.

    Parameters
    ----------
    successes, trials : int
    null : float
        The rate under H0.
    prior : Prior, default Beta(1, 1)
        The rate under H1.
    alternative : {"two-sided", "greater", "less"}
        Confines H1 to one side of `null`.
    hypotheses : mapping of str to Prior, optional
        Any number of hypotheses, in place of `null`, `prior` and `alternative`.
    """

    parameter, symbol, link, default_prior = "theta", "θ", RATE, DEFAULT_PRIOR

    successes: int
    trials: int
    hypotheses: Mapping[str, Prior]
    outcomes: np.ndarray | None = None
    dropped: int = 0

    def __init__(
        self,
        successes: int,
        trials: int,
        *,
        null: float = 0.5,
        prior: Any = None,
        alternative: str | None = None,
        hypotheses: Mapping[str, Any] | None = None,
    ) -> None:
        self._assign(
            successes=checks.count("successes", successes), trials=checks.count("trials", trials, 1)
        )
        if self.successes > self.trials:
            raise InputError(f"successes ({successes}) cannot exceed trials ({trials}).")
        self._declare(checks.between("null", null, 0, 1), prior, alternative, hypotheses)
        if hypotheses is not None and null not in (0.5, self.null_value):
            raise InputError(
                f"null={null} has no effect beside hypotheses=. List bm.Point({null})."
            )

    @classmethod
    def from_outcomes(cls, outcomes: Any, **options: Any) -> Self:
        """From single trials (1 or 0, True or False) in the order of collection."""
        values = as_numbers(outcomes, "outcomes")
        kept = values[~np.isnan(values)]
        checks.every("Each outcome", kept, (kept == 0) | (kept == 1), "1 or 0")
        test = cls(int(kept.sum()), len(kept), **options)
        return test._replaced(outcomes=kept, dropped=len(values) - len(kept))

    @cached_property
    def marginal_likelihood(self) -> BinomialLikelihood:
        data = np.array([[self.successes], [self.trials], [self.null_value or 0]], dtype=float)
        return BinomialLikelihood(*data)

    @cached_property
    def log_baseline(self) -> float:
        return float(self.marginal_likelihood.log_baseline()[0])

    def build(self, hypothesis: Prior) -> None:
        import pymc as pm

        pm.modelcontext(None).add_coord("observation", [0])
        rate = self.concrete(hypothesis).to_pymc(self.parameter)
        pm.Binomial("successes", self.trials, rate, observed=[self.successes], dims="observation")

    def fit(self, value: float | None) -> Bic:
        rate = self.successes / self.trials if value is None else value
        log_likelihood = float(binomial_log_pmf(self.successes, self.trials, rate))
        return Bic.from_fit(log_likelihood, int(value is None), self.trials)

    def unit_information_prior(self) -> Prior:
        rate = self.successes / self.trials
        if rate in (0, 1):
            raise InputError("There is no unit-information prior when all trials come out alike.")
        return LogOdds(Normal(RATE.to_line(rate), 1 / math.sqrt(rate * (1 - rate))))

    def predictive(self, hypothesis: Prior) -> Predictive | None:
        if (prior := self.concrete(hypothesis)).parts is None:
            return None
        # Among many trials, a narrow prior predicts a peak that an even grid would miss.
        n, rates = self.trials, np.quantile(prior.sample(1000, 0), np.linspace(0, 1, 5))
        near = n * rates[:, None] + math.sqrt(n) * np.linspace(-2.5, 2.5, 81)
        grid = np.concatenate([np.linspace(0, n, 401), near.ravel(), [self.successes]])
        counts = np.unique(np.clip(grid.round(), 0, n))
        likelihood = BinomialLikelihood(counts, np.full_like(counts, n), np.zeros_like(counts))
        mass = np.exp(likelihood.log_baseline() + log_marginal(likelihood, prior)[0])
        return Predictive(f"Successes in {n:,} trials", self.successes, counts, mass, True)

    def classical(self) -> Mapping[str, Classical]:
        if (null := self.null_value) is None:
            return {}
        p_value = binomial_p_value(self.successes, self.trials, null, self.alternative)
        name = f"exact binomial test, {self.alternative}"
        return {name: Classical("successes", self.successes, (), p_value)}

    def describe(self) -> Description:
        share = self.successes / self.trials
        data = f"{self.successes:,} successes in {self.trials:,} trials ({share:.4g})"
        facts = {
            "Data": f"{data}; {self.dropped:,} dropped",
            "Parameter": "θ, the rate of success",
            "Direction": self.describe_direction(),
        }
        return Description("Bayesian binomial test", facts, (self.parameter,))

    def at_sample_size(self, n: int) -> Self:
        n = checks.count("n", n, 1)
        successes = round(n * self.successes / self.trials)
        return self._replaced(successes=successes, trials=n, outcomes=None, dropped=0)

    def sequence(self) -> tuple[int, str]:
        if self.outcomes is None:
            raise InputError("Totals have no order. Use BinomialTest.from_outcomes([1, 0, ...]).")
        return self.trials, "trials"

    def after_steps(self, steps: int) -> Self:
        self.sequence()
        assert self.outcomes is not None
        outcomes = self.outcomes[: checks.count("steps", steps, 1)]
        return self._replaced(
            successes=int(outcomes.sum()), trials=len(outcomes), outcomes=outcomes
        )
