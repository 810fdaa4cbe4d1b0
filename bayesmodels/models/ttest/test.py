"""The t-test of a standardised effect size."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self, Unpack

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.equal_variances import check_pooling
from bayesmodels.analytic.sample_statistics import Moments
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.core.parameter_model import DataModel
from bayesmodels.data import samples as sampling
from bayesmodels.data.factors import Level
from bayesmodels.data.responses import check_not_binary
from bayesmodels.data.samples import Samples
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.errors import Argument, InputError, NotApplicable, keyword
from bayesmodels.models import sample_checks
from bayesmodels.models.location import LocationTest
from bayesmodels.models.ttest import summary as summaries
from bayesmodels.models.ttest.data_models import (
    PooledData,
    SampleData,
    StatisticData,
    UnequalVarianceData,
)
from bayesmodels.models.ttest.summary import TSummary
from bayesmodels.priors import Point, Prior
from bayesmodels.records import Classical, Description, Fact, Numbers
from bayesmodels.reporting import assumptions, observed
from bayesmodels.reporting.digest import Check, Digest, Statement
from bayesmodels.reporting.phrases import joined, level

if TYPE_CHECKING:
    from bayesmodels.core.options import HypothesisOptions

type Units = Literal["standardised", "raw"]
type Errors = Literal["normal", "student_t"]


@dataclass(frozen=True, eq=False, repr=False)
class TTest(LocationTest):
    """A one-sample, paired or two-sample test of the effect size δ = (x - y - mu) / σ.

    Parameters
    ----------
    x, y : sequence of numbers
        Missing values are dropped and counted. Paired Series are matched by their index.
    paired : bool
    mu : float
        The mean, or difference of means, at which δ is zero.
    prior : Prior, default Cauchy(0, √2/2)
        δ under H1.
    alternative : {"two-sided", "greater", "less"}
        "greater" says that x exceeds y, or mu.
    hypotheses : mapping of str to Prior, optional
        Any number of priors on δ, in place of `prior` and `alternative`.
    equivalence : pair of float, optional
        Tests δ inside these bounds (H0) against outside them (H1).
    equivalence_units : {"standardised", "raw"}
        Raw bounds are on x - y - mu, and are divided by the sample's SD.
    equal_var : bool, optional
        If False, each group has its own variance, and σ² is their mean. By default the variances
        are pooled, but the test stops if they clearly differ and that changes the verdict.
    likelihood : {"normal", "student_t"}
        Student-t errors with `df` degrees of freedom resist outliers. Needs SMC.
    df : float, default 4
        Above 2, so that σ stays the standard deviation.

    Examples
    --------
    >>> test = bm.TTest([4, 5, 7, 5], [1, 2, 3, 2], alternative="greater")
    >>> round(test.compare().bayes_factor("H1", "H0"), 2)
    16.48

    References
    ----------
    Rouder, Speckman, Sun, Morey and Iverson (2009), Bayesian t tests for accepting and rejecting
    the null hypothesis. Gronau, Ly and Wagenmakers (2020), Informed Bayesian t-tests.
    """

    x: Numbers | Samples | TSummary
    y: Numbers | None = None
    _: KW_ONLY
    equal_var: bool | None = None
    likelihood: Errors = "normal"
    df: float | None = None
    equivalence_units: Units = "standardised"

    def __post_init__(self) -> None:
        normalise(self, paired=checks.flag("paired", self.paired), mu=checks.finite("mu", self.mu))
        if self.equal_var is not None:
            normalise(self, equal_var=checks.flag("equal_var", self.equal_var))
        units = checks.choice("equivalence_units", self.equivalence_units, ("standardised", "raw"))
        if units == "raw" and (self.equivalence is None or self.samples is None):
            raise InputError(
                Argument("equivalence_units", "raw"),
                " needs ",
                keyword("equivalence"),
                ", and data or their means.",
            )
        data = self.data_model
        if not isinstance(self.x, Samples | TSummary):
            normalise(self, x=copy.copy(self.x), y=copy.copy(self.y))
        super().__post_init__()
        if isinstance(data, SampleData):
            self._check_samples(data)

    def _bounds(self, given: tuple[float, float]) -> tuple[float, float]:
        lower, upper = super()._bounds(given)
        if self.equivalence_units == "standardised" or self.samples is None:
            return lower, upper
        sd = self.statistics.sd
        if self.equal_var is False:
            sd = math.hypot(*self.samples.moments.sds) / math.sqrt(2)
        return lower / sd, upper / sd

    @classmethod
    def from_summary(
        cls,
        mean: float,
        sd: float,
        n: int,
        mean2: float | None = None,
        sd2: float | None = None,
        n2: int | None = None,
        *,
        mu: float = 0,
        equal_var: bool | None = None,
        equivalence_units: Units = "standardised",
        **options: Unpack[HypothesisOptions],
    ) -> Self:
        """From the mean, SD and size of one group, or of two. For pairs, give their differences'.

        Examples
        --------
        >>> test = bm.TTest.from_summary(20.7, 6.6, 30, 17.0, 8.3, 30)
        >>> round(test.compare().bayes_factor("H1", "H0"), 2)
        1.19
        """
        second = (mean2, sd2, n2)
        if second.count(None) in (1, 2):
            raise InputError("A second group needs all of mean2, sd2 and n2.")
        groups = [(mean, sd, n)] if n2 is None else [(mean, sd, n), second]
        samples = sampling.samples_from_summaries(groups)
        return cls(
            samples, mu=mu, equal_var=equal_var, equivalence_units=equivalence_units, **options
        )

    @classmethod
    def from_statistic(
        cls, t: float, n1: int, n2: int | None = None, **options: Unpack[HypothesisOptions]
    ) -> Self:
        """From Student's (not Welch's) t. Leave `n2` out for one sample, or for `n1` pairs."""
        sizes = checks.count("n1", n1, 1), None if n2 is None else checks.count("n2", n2, 1)
        return cls(TSummary(checks.finite("t", t), *sizes), **options)

    @classmethod
    def from_data(
        cls,
        data: Tabular,
        outcome: str,
        *,
        group: str | None = None,
        levels: Sequence[Level] | None = None,
        subject: str | None = None,
        paired: bool | None = None,
        mu: float = 0,
        equal_var: bool | None = None,
        likelihood: Errors = "normal",
        df: float | None = None,
        equivalence_units: Units = "standardised",
        **options: Unpack[HypothesisOptions],
    ) -> Self:
        """From a long table. The arguments that are not listed here are as for `TTest`.

        Parameters
        ----------
        outcome, group, subject : str
            Column names. Subjects who have both levels of `group` make the test paired, and
            several rows of one subject in one group are averaged.
        levels : pair, optional
            The groups that are x and y. Needed unless every hypothesis is symmetric about zero.
        paired : bool, optional
            False where the groups reuse ids, and True where many subjects dropped out.
        """
        table = DataTable.of(data)
        samples = sampling.samples_from_table(table, outcome, group, levels, subject, paired)
        return cls(
            samples,
            paired=samples.paired,
            mu=mu,
            equal_var=equal_var,
            likelihood=likelihood,
            df=df,
            equivalence_units=equivalence_units,
            **options,
        )

    @cached_property
    def _source(self) -> Samples | TSummary:
        if not isinstance(self.x, TSummary):
            return sampling.as_samples(self.x, self.y, self.paired)
        if self.y is not None or self.paired:
            raise InputError("y and paired cannot be changed here. Make the test afresh.")
        return self.x

    @cached_property
    def statistics(self) -> TSummary:
        """Student's t, with the sample sizes."""
        source = self._source
        return source if isinstance(source, TSummary) else summaries.summarise(source, self.mu)

    @property
    def samples(self) -> Samples | None:
        """The values that are used, unless the test is of a statistic."""
        return self._source if isinstance(self._source, Samples) else None

    @cached_property
    def data_model(self) -> DataModel:
        tail_df, is_pooled = None, self.equal_var is not False
        if checks.choice("likelihood", self.likelihood, ("normal", "student_t")) == "student_t":
            tail_df = 4.0 if self.df is None else checks.between("df", self.df, 2.1, 1e6)
        elif self.df is not None:
            raise InputError(
                Argument("df"), " belongs to ", Argument("likelihood", "student_t"), "."
            )
        if (samples := self.samples) is None:
            if self.mu or tail_df or not is_pooled:
                raise InputError("mu, equal_var and likelihood need raw data, not a t statistic.")
            data = StatisticData(self.statistics)
            assert data.integrated_likelihood  # Making it checks t and the sizes.
            return data
        if not is_pooled and len(samples.groups) < 2:
            raise InputError(Argument("equal_var", False), " needs two independent groups.")
        kind = SampleData if tail_df else PooledData if is_pooled else UnequalVarianceData
        return kind(self.statistics, samples, self.mu, is_pooled, tail_df)

    def _check_samples(self, data: SampleData) -> None:
        samples = data.samples
        if not samples.is_selection:
            check_not_binary("The response", np.concatenate(samples.given))
        if self.equal_var is False and (constant := summaries.constant_groups(samples)):
            raise InputError(
                f"There is no variation in {constant[0]}: ",
                Argument("equal_var", False),
                " needs two or more different values in each group.",
            )
        if data.tail_df:
            summaries.check_ties(samples, data.tail_df, pooled=data.equal_var)
        if self.equal_var is None and len(samples.groups) == 2:
            check_pooling(samples.moments, self.mu, self._exact_priors())

    def _exact_priors(self) -> list[Prior]:
        """The hypotheses or, if some has no analytic route, the default pair in their place."""
        priors = [self.model_of(hypothesis).prior for hypothesis in self.priors.values()]
        if all(prior.parts is not None for prior in priors):
            return priors
        return [Point(0), self.parameter.default_prior]

    def with_hypotheses(self, hypotheses: Mapping[str, Prior]) -> Self:
        # Whether to pool is a matter of the data, which the test's own priors have settled.
        data = replace(self.samples, is_sorted=False) if self.samples else self.statistics
        return replace(
            self,
            x=data,
            y=None,
            equal_var=self.equal_var is not False,
            equivalence_units="standardised",
            **self.only(hypotheses),
        )

    @property
    def design(self) -> str:
        return "two-sample" if self.statistics.n2 else super().design

    def point_null_tests(self) -> Mapping[str, Classical]:
        null, direction = self.classical_null, self.priors.direction
        if self.samples and self.equal_var is False:
            test = summaries.welch_test(self.samples.moments, self.statistics, direction)
            return {self.classical_name("Welch's t-test"): test} if null == 0 else {}
        if null is None:
            return {}
        return {self.classical_name("Student's t-test"): self.statistics.test(null, direction)}

    def describe(self) -> Description:
        summary, samples = self.statistics, self.samples
        facts = [
            *self.effect_facts(samples.names if samples else ("x", "y" * bool(summary.n2)), "mean"),
            Fact.model(self._errors_in_words()),
            self._raw_bounds_fact(),
        ]
        title = f"Bayesian {self.design} t-test"
        if samples is None:
            sizes = f"{summary.n1:,} and {summary.n2:,}" if summary.n2 else f"{summary.n1:,}"
            data = f"t({summary.df:,}) = {summary.t:.5g}, n = {sizes}"
            return Description.of(title, data, facts, ["delta"])
        parameters = ["delta", "difference"]
        return Description.of(title, samples.in_words(), facts, parameters, samples.rows)

    def summaries(self, samples: Samples) -> tuple[float, list[str]]:
        each = [Moments.of([values]) for values in samples.given]
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.statistics.t, observed.moments(
                [m.means[0] for m in each], [m.sds[0] for m in each]
            )

    def quick_checks(self, samples: Samples) -> list[Check]:
        groups, found = samples.groups, list[Check]()
        sides = np.repeat(range(len(groups)), list(map(len, groups)))
        residuals = sample_checks.residuals(values := np.concatenate(groups), sides)
        if len(groups) == 2 and self.equal_var is not False:
            (group,), advice = (
                samples.observations().factors,
                "Give equal_var=False (--unequal-variances).",
            )
            found.append(
                assumptions.variances(
                    residuals, sides, lambda i: level(group.name, group.levels[i]), advice
                )
            )
        if self.likelihood == "normal":
            is_apart = self.equal_var is False or any(check.finding for check in found)
            parts = [sides == 0, sides == 1] if is_apart else [sides >= 0]
            advice = 'Use RankTest (ranks), or likelihood="student_t".'
            kind = "the difference" if self.paired else "the value"
            found.append(
                assumptions.outliers([(residuals[p], values[p]) for p in parts], advice, kind)
            )
        return [*found, sample_checks.dependence(samples, groups)]

    def own_digest(self) -> Digest:
        summary, departures = self.statistics, list[str]()
        if self.samples:
            own = super().own_digest()
        else:
            found = "positive" if summary.t > 0 else "negative" if summary.t else "zero"
            topic = self.sided("an effect", "a positive effect", "a negative effect")
            own = Digest(
                {"": Statement(topic, "no effect", f"the effect was {found}", is_signed=True)},
                sample=f"a reported t({summary.df}) = {summary.t:.5g}",
                method="the effect in standard deviations",
            )
        departures += ["unequal variances"] * (self.equal_var is False)
        departures += [f"Student-t errors (df = {self.df or 4:g})"] * (self.likelihood != "normal")
        departures += [f"bounds of {fact.text}" for fact in [self._raw_bounds_fact()] if fact.text]
        return replace(own, method=joined(", with ", [own.method, *departures]))

    def _raw_bounds_fact(self) -> Fact:
        text = ""
        if self.equivalence and self.equivalence_units == "raw":
            text = "{:g} and {:g} in the data's units, over the sample SD".format(*self.equivalence)
        return Fact("Bounds", text, "The bounds were {}.")

    def _errors_in_words(self) -> str:
        tail_df = getattr(self.data_model, "tail_df", None)
        errors = f"Student-t errors (df = {tail_df:g})" if tail_df else "normal errors"
        variances = "; equal variances" if self.statistics.n2 else ""
        if self.equal_var is False:
            variances = "; unequal variances, with a uniform prior on x's share of their sum"
        return f"{errors}{variances}; Jeffreys's prior on σ"

    def at_sample_size(self, n: int) -> Self:
        if not isinstance(self.data_model, StatisticData | PooledData):
            raise NotApplicable("Resizing needs equal variances and a normal likelihood.")
        test = (
            self.with_hypotheses(self.priors.changed(lambda _, p: p)) if self.equivalence else self
        )
        return replace(test, x=self.statistics.resized(n), y=None, paired=False, mu=0)
