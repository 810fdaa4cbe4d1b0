"""The A/B test of two rates."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self, Unpack

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.analytic.proportions import ProportionLikelihood
from bayesmodels.core.hypotheses import Parameter
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.core.parameter_model import DataModel, Variables
from bayesmodels.data.counts import Counts, outcomes_by_group, successes_by_group
from bayesmodels.data.factors import Level
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.errors import InputError, keyword
from bayesmodels.model import Model
from bayesmodels.models import sample_checks
from bayesmodels.numerics.links import REAL
from bayesmodels.numerics.tails import z_test
from bayesmodels.priors import Normal
from bayesmodels.records import Bic, Classical, Description, Fact, Floats, Numbers
from bayesmodels.reporting import observed
from bayesmodels.reporting.digest import Digest, Estimate, Statement
from bayesmodels.reporting.phrases import Phrase, fill, level

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable

    from bayesmodels.core.options import HypothesisOptions

_SIDES = np.array([0.5, -0.5])


@dataclass(frozen=True, eq=False)
class ProportionData(DataModel):
    """One row a group, with its successes and then its failures."""

    counts: Counts

    def observe(self, value: TensorVariable) -> None:
        import pymc as pm

        pm.modelcontext(None).add_coord("group", self.counts.levels[0])
        log_odds = pm.Normal("mean_log_odds", 0, 1) + value * _SIDES
        rates = pm.Deterministic("rates", pm.math.invlogit(log_odds), dims="group")
        pm.Deterministic("difference", rates[0] - rates[1])
        table = self.counts.values.astype(np.int64)
        pm.Binomial("successes", table.sum(1), logit_p=log_odds, observed=table[:, 0], dims="group")

    @cached_property
    def integrated_likelihood(self) -> ProportionLikelihood:
        return ProportionLikelihood(self.counts.values[:, 0], self.counts.values.sum(axis=1))

    @property
    def log_baseline(self) -> float:
        return self.integrated_likelihood.log_baseline

    def bic(self, value: float | None, model: Model) -> Bic:
        fit = self.integrated_likelihood.maximum_log_likelihood(value)
        return Bic.from_fit(fit, 1 + (value is None), self.counts.total)

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> Variables:
        mean = self.integrated_likelihood.draw_mean_log_odds(values, rng)
        rates = special.expit(mean[:, None] + values[:, None] * _SIDES)
        return {
            "mean_log_odds": ("draw", mean),
            "rates": (("draw", "group"), rates),
            "difference": ("draw", rates[:, 0] - rates[:, 1]),
            "group": ("group", list(self.counts.levels[0])),
        }


@dataclass(frozen=True, eq=False, repr=False)
class ProportionTest(OneParameterTest):
    """A test of the log odds ratio ψ of success, in the first group over the second.

    The groups' log odds are β + ψ/2 and β − ψ/2, with β ~ Normal(0, 1) under every hypothesis.

    Parameters
    ----------
    successes, trials : pair of int
        For two independent groups. A mapping or a Series keeps its labels.
    prior : Prior, default Normal(0, 1)
        ψ under H1.
    alternative : {"two-sided", "greater", "less"}
        "greater" says that the first group's rate is the higher.
    hypotheses : mapping of str to Prior, optional
        Any number of priors on ψ, in place of `prior` and `alternative`.
    equivalence : pair of float, optional
        Tests ψ inside these bounds (H0) against outside them (H1).

    Examples
    --------
    >>> round(bm.ProportionTest([38, 24], [100, 100]).compare().log_bayes_factor("H1", "H0"), 4)
    0.8868

    References
    ----------
    Kass and Vaidyanathan (1992), Approximate Bayes factors and orthogonal parameters. Gronau, Raj
    and Wagenmakers (2021), Informed Bayesian inference for the A/B test.
    """

    parameter: ClassVar = Parameter("log_odds_ratio", "ψ", REAL, Normal(0, 1))

    successes: Numbers | Mapping[str, int] | Counts
    trials: Numbers | Mapping[str, int] | None = None

    def __post_init__(self) -> None:
        counts = successes_by_group(self.successes, self.trials)
        normalise(self, successes=counts, trials=None)
        if not counts.values.any(axis=1).all():
            raise InputError("Each group needs at least one trial.")
        super().__post_init__()

    @classmethod
    def from_data(
        cls,
        data: Tabular,
        outcome: str,
        group: str,
        *,
        success: Level | None = None,
        levels: Sequence[Level] | None = None,
        **options: Unpack[HypothesisOptions],
    ) -> Self:
        """From a table with one row a trial.

        Parameters
        ----------
        outcome, group : str
            Column names.
        success : optional
            The outcome that is counted. Needed unless the outcomes are 0 and 1, or booleans.
        levels : pair, optional
            The first group and the second. Needed for a test with a direction.
        """
        counts = outcomes_by_group(DataTable.of(data), outcome, group, success, levels)
        test = cls(counts, **options)
        if levels is None and test.priors.have_direction:
            raise InputError(
                f"This test has a direction, so give the levels of {group!r} in order with ",
                keyword("levels"),
                ": 'greater' means that the first has the higher rate.",
            )
        return test

    @cached_property
    def data_model(self) -> ProportionData:
        return ProportionData(successes_by_group(self.successes, None))

    def continuing(self, earlier: Self) -> Self:
        (groups, outcomes), now = earlier.data_model.counts.levels, self.data_model.counts
        if now.levels == (groups[::-1], outcomes):
            return replace(self, successes=Counts(now.values[::-1], now.names, (groups, outcomes)))
        if now.levels != (groups, outcomes):
            raise InputError(
                f"batch must count {outcomes[0]} in {checks.listed(groups)}, as before."
            )
        return self

    def point_null_tests(self) -> Mapping[str, Classical]:
        table, null = self.data_model.counts.values, self.classical_null
        if null == 0 and table.any(axis=0).all():
            trials, pooled = table.sum(axis=1), table[:, 0].sum() / table.sum()
            error = math.sqrt(pooled * (1 - pooled) * (1 / trials).sum())
            name, z = "z-test of two proportions", table[:, 0] / trials @ [1, -1] / error
        elif null is not None and table.all():
            estimate = np.log(table) @ [1, -1] @ [1, -1]
            name, z = "Wald's z-test", (estimate - null) / math.sqrt((1 / table).sum())
        else:
            return {}
        return {self.classical_name(name): z_test(float(z), self.priors.direction)}

    @property
    def _groups(self) -> list[Phrase]:
        counts = self.data_model.counts
        return [level(counts.names[0], group) for group in counts.levels[0]]

    def shown_data(self) -> Counts:
        return self.data_model.counts

    def reported(self, estimate: Estimate) -> Estimate:
        return estimate.mapped("OR", np.exp)

    def own_digest(self) -> Digest:
        counts, groups = self.data_model.counts, self._groups
        success = observed.counted(counts)
        either = fill("a difference in the rate of {} between {} and {}", success, *groups)
        up, down = (
            fill("a greater rate of {} for {} than for {}", success, *groups[::s]) for s in (1, -1)
        )
        return Digest(
            {
                "": Statement(
                    self.sided(either, up, down), "no difference", observed.share_ranking(counts)
                )
            },
            observed.counts_section(counts),
            sample_checks.of_counts(counts),
            sample=f"{counts.total:,} trials",
            method=fill("the log of OR, the odds of {} for {} over those for {}", success, *groups),
            words=observed.count_words(counts),
        )

    def describe(self) -> Description:
        counts = self.data_model.counts
        (first, second), success = self._groups, observed.counted(counts)
        facts = [
            Fact.parameter(
                f"ψ = log OR, of the odds of {success} in {first} over those in {second}"
            ),
            self.direction_fact(f"the rate is {self.priors.direction} in {first} than in {second}"),
            Fact.model("independent binomial counts, whose mean log odds are Normal(0, 1)"),
        ]
        parameters, data = ["log_odds_ratio", "difference", "rates"], f"{counts.total:,} trials"
        return Description.of("Bayesian test of two rates", data, facts, parameters, counts.rows)

    def sequence(self) -> tuple[int, str]:
        return len(self.data_model.counts.order), "trials"

    def after_steps(self, steps: int) -> Self:
        first = self.data_model.counts.first(checks.count("steps", steps, 1))
        return replace(self, successes=first)

    def at_sample_size(self, n: int) -> Self:
        return replace(self, successes=self.data_model.counts.resized(checks.count("n", n, 2)))
