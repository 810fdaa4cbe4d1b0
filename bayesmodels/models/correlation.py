"""The test of a Pearson correlation."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.correlation import DEFAULT_PRIOR, CorrelationLikelihood, from_r, log_cosh
from bayesmodels.design.columns import as_frame, as_numbers, column
from bayesmodels.design.pairs import PairSummary, summarise_pairs
from bayesmodels.design.samples import Samples, paired_samples
from bayesmodels.models.one_parameter import OneParameterTest
from bayesmodels.numerics.links import CORRELATION
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.numerics.tails import t_p_value
from bayesmodels.priors import Normal, Prior
from bayesmodels.priors.parts import Part
from bayesmodels.records import Bic, Classical, Description, Floats


@dataclass(frozen=True, repr=False)
class FisherNormal(Prior):
    """A prior on a correlation whose Fisher z is normal."""

    loc: float
    scale: float

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return (Part(Normal(2 * self.loc, 2 * self.scale), link=CORRELATION),)


@dataclass(frozen=True, init=False, repr=False, eq=False)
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
    """

    parameter, symbol, link, default_prior = "rho", "ρ", CORRELATION, DEFAULT_PRIOR
    shared = ("mu_standardised", "log_sigma_standardised")

    statistics: PairSummary
    hypotheses: Mapping[str, Prior]
    samples: Samples | None = None

    def __init__(
        self,
        x: Any,
        y: Any,
        *,
        prior: Any = None,
        alternative: str | None = None,
        hypotheses: Mapping[str, Any] | None = None,
    ) -> None:
        samples = paired_samples(x, y)
        self._assign(samples=samples, statistics=summarise_pairs(samples))
        self._declare(0.0, prior, alternative, hypotheses)

    @classmethod
    def from_statistic(
        cls,
        r: float,
        n: int,
        *,
        prior: Any = None,
        alternative: str | None = None,
        hypotheses: Mapping[str, Any] | None = None,
    ) -> Self:
        """From Pearson's r and the number of pairs."""
        n = checks.count("n", n, 3)
        likelihood = from_r(np.array([checks.finite("r", r)]), np.array([float(n)]))
        test = object.__new__(cls)
        test._assign(statistics=PairSummary(float(likelihood.fisher_z[0]), n))
        test._declare(0.0, prior, alternative, hypotheses)
        return test

    @classmethod
    def from_data(cls, data: Any, x: str, y: str, **options: Any) -> Self:
        """From two named columns of a table. Options are as for `Correlation`."""
        frame = as_frame(data)
        first, second = (as_numbers(column(frame, name), f"Column {name!r}") for name in (x, y))
        test = cls(first, second, **options)
        assert test.samples
        return test._replaced(
            samples=replace(test.samples, names=(str(x), str(y)), pairing="by row")
        )

    @property
    def r(self) -> float:
        """The sample's correlation."""
        return math.tanh(self.statistics.fisher_z)

    @property
    def _t(self) -> float:
        return math.sinh(self.statistics.fisher_z) * math.sqrt(self.statistics.n - 2)

    @cached_property
    def marginal_likelihood(self) -> CorrelationLikelihood:
        return CorrelationLikelihood(*np.array([[self.statistics.fisher_z], [self.statistics.n]]))

    @cached_property
    def log_baseline(self) -> float:
        if self.samples is None:
            return float(self.marginal_likelihood.log_baseline()[0])
        n = self.statistics.n
        one_variable = math.lgamma((n - 1) / 2) - (n - 1) / 2 * math.log(math.pi * n)
        return 2 * one_variable - math.log(4 * n) - n * sum(map(math.log, self.statistics.sds))

    def build(self, hypothesis: Prior) -> None:
        from bayesmodels.models import correlation_pymc

        rho = self.concrete(hypothesis).to_pymc(self.parameter)
        if self.samples is None:
            correlation_pymc.observe_statistic(rho, self._t, self.statistics.n)
        else:
            correlation_pymc.observe_pairs(rho, self.samples, self.statistics)

    def fit(self, value: float | None) -> Bic:
        summary = self.statistics
        tested = summary.fisher_z if value is None else CORRELATION.to_line(value) / 2
        gain = log_cosh(summary.fisher_z) - log_cosh(summary.fisher_z - tested)
        each = gain - LOG_2PI - 1 - sum(map(math.log, summary.sds))
        return Bic.from_fit(summary.n * each, 4 + (value is None), summary.n)

    def unit_information_prior(self) -> Prior:
        # Jeffreys's priors on the SDs lack the factor 1 - r² that BIC assumes of their priors.
        fisher_z = self.statistics.fisher_z
        return FisherNormal(fisher_z, math.cosh(fisher_z) ** -2)

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> dict[str, Any]:
        summary, room = self.statistics, (1 - values) * (1 + values)
        n, spreads = summary.n, self.marginal_likelihood.draw_spreads(values, rng)
        if self.samples is None:
            residual = spreads[:, 1] / math.cosh(summary.fisher_z)
            return {
                "variance_ratio_x": ("draw", spreads[:, 0] ** 2 * room / (n - 1)),
                "variance_ratio_residual": ("draw", residual**2 / (n - 2)),
            }
        sigma = np.sqrt(n / room)[:, None] / spreads * summary.sds
        first, second = rng.standard_normal((2, len(values)))
        noise = np.column_stack([first, values * first + np.sqrt(room) * second]) / math.sqrt(n)
        dims = "draw", "measure"
        return {
            "mu": (dims, noise * sigma + summary.means),
            "sigma": (dims, sigma),
            "measure": ("measure", ["x", "y"]),
        }

    def classical(self) -> Mapping[str, Classical]:
        df = self.statistics.n - 2
        p_value = t_p_value(self._t, df, self.alternative)
        return {f"Pearson's test, {self.alternative}": Classical("r", self.r, (df,), p_value)}

    def describe(self) -> Description:
        data, (x, y) = f"r = {self.r:.6g} in {self.statistics.n:,} pairs", ("x", "y")
        if (samples := self.samples) is not None:
            data += f", matched {samples.pairing}; {samples.dropped:,} dropped as incomplete"
            x, y = samples.names
        facts = {
            "Data": data,
            "Parameter": f"ρ, the correlation of {x} and {y}",
            "Direction": self.describe_direction(),
            "Model": "bivariate normal; flat priors on the means, Jeffreys's on the SDs",
        }
        return Description("Bayesian correlation test", facts, (self.parameter,))

    def sequence(self) -> tuple[int, str]:
        return super().sequence() if self.samples is None else (self.statistics.n, "pairs")

    def after_steps(self, steps: int) -> Self:
        if self.samples is None:
            return super().after_steps(steps)
        samples = self.samples.first(checks.count("steps", steps, 1))
        return self._replaced(samples=samples, statistics=summarise_pairs(samples))

    def at_sample_size(self, n: int) -> Self:
        summary = PairSummary(self.statistics.fisher_z, checks.count("n", n, 3))
        return self._replaced(samples=None, statistics=summary)
