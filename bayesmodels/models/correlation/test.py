"""The test of a Pearson correlation."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self, Unpack

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.correlation import DEFAULT_PRIOR, from_r
from bayesmodels.core.hypotheses import Parameter
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.data.samples import Samples, in_order, paired_samples
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.errors import InputError
from bayesmodels.models.correlation.data_model import CorrelationData
from bayesmodels.models.correlation.summary import PairSummary, summarise_pairs
from bayesmodels.numerics.links import CORRELATION
from bayesmodels.numerics.tails import t_p_value, z_test
from bayesmodels.priors import Prior
from bayesmodels.records import Classical, Description, Fact, Numbers

if TYPE_CHECKING:
    from bayesmodels.core.options import HypothesisOptions


@dataclass(frozen=True, eq=False, repr=False)
class Correlation(OneParameterTest):
    """A test of the correlation ρ of two jointly normal variables.

    Parameters
    ----------
    x, y : sequence of numbers
        Incomplete pairs are dropped and counted. Series are matched by their index.
    prior : Prior, default StretchedBeta(1)
        ρ under H1. The default is uniform from -1 to 1.
    alternative : {"two-sided", "greater", "less"}
        "greater" says that ρ is positive.
    hypotheses : mapping of str to Prior, optional
        Any number of priors on ρ, in place of `prior` and `alternative`.

    Examples
    --------
    >>> round(bm.Correlation.from_statistic(0.39, 46).compare().bayes_factor("H1", "H0"), 3)
    5.961

    References
    ----------
    Ly, Verhagen and Wagenmakers (2016), Harold Jeffreys's default Bayes factor hypothesis tests.
    """

    parameter: ClassVar = Parameter("rho", "ρ", CORRELATION, DEFAULT_PRIOR)

    x: Numbers | Samples | PairSummary
    y: Numbers | None = None

    def __post_init__(self) -> None:
        if self.data_model.samples is not self.x:
            normalise(self, x=copy.copy(self.x), y=copy.copy(self.y))
        super().__post_init__()

    @classmethod
    def from_statistic(cls, r: float, n: int, **options: Unpack[HypothesisOptions]) -> Self:
        """From Pearson's r and the number of pairs."""
        n = checks.count("n", n, 3)
        likelihood = from_r(np.array([checks.finite("r", r)]), np.array([float(n)]))
        return cls(PairSummary(float(likelihood.fisher_z[0]), n), **options)

    @classmethod
    def from_data(cls, data: Tabular, x: str, y: str, **options: Unpack[HypothesisOptions]) -> Self:
        """From two named columns of a table."""
        pairs = paired_samples(*map(DataTable.of(data).numbers, (x, y)))
        return cls(replace(pairs, names=(str(x), str(y)), matching="by row"), **options)

    @cached_property
    def data_model(self) -> CorrelationData:
        x, y = self.x, self.y
        if isinstance(x, PairSummary) and y is None:
            return CorrelationData(x, None)
        if isinstance(x, Samples) and y is None:
            return CorrelationData(summarise_pairs(x), x)
        if isinstance(x, Samples | PairSummary) or y is None:
            raise InputError("A correlation needs the values of both x and y.")
        samples = paired_samples(x, y)
        return CorrelationData(summarise_pairs(samples), samples)

    @property
    def r(self) -> float:
        """The sample's correlation."""
        return math.tanh(self.data_model.summary.fisher_z)

    def with_hypotheses(self, hypotheses: Mapping[str, Prior]) -> Self:
        data = self.data_model.samples or self.data_model.summary
        return replace(self, x=data, y=None, prior=None, alternative=None, hypotheses=hypotheses)

    def classical(self) -> Mapping[str, Classical]:
        summary, null, side = self.data_model.summary, self.classical_null, self.priors.direction
        if null == 0:
            test = Classical(
                "r", self.r, (summary.n - 2,), t_p_value(summary.t, summary.n - 2, side)
            )
            return {self.classical_name("Pearson's test"): test}
        if null is None or abs(null) == 1 or summary.n < 4:
            return {}
        z = (summary.fisher_z - math.atanh(null)) * math.sqrt(summary.n - 3)
        return {self.classical_name("Fisher's z-test"): z_test(z, side)}

    def describe(self) -> Description:
        samples = self.data_model.samples
        data = f"r = {self.r:.6g} in {self.data_model.summary.n:,} pairs"
        data += f", matched {samples.matching}" if samples else ""
        x, y = samples.names if samples else ("x", "y")
        facts = [
            Fact.parameter(f"ρ, the correlation of {x} and {y}"),
            self.direction_fact(),
            Fact.model("bivariate normal; flat priors on the means, Jeffreys's on the SDs"),
        ]
        rows = samples.rows if samples else None
        return Description.of("Bayesian correlation test", data, facts, ["rho"], rows)

    def sequence(self) -> tuple[int, str]:
        return in_order(self.data_model.samples).steps, "pairs"

    def after_steps(self, steps: int) -> Self:
        first = in_order(self.data_model.samples).first(checks.count("steps", steps, 1))
        return replace(self, x=first, y=None)

    def at_sample_size(self, n: int) -> Self:
        summary = PairSummary(self.data_model.summary.fisher_z, checks.count("n", n, 3))
        return replace(self, x=summary, y=None)
