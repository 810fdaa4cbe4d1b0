"""How bivariate normal pairs, or their r alone, depend on the correlation ρ."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.analytic.correlation import CorrelationLikelihood, log_cosh
from bayesmodels.core.parameter_model import DataModel, Variables
from bayesmodels.data.samples import Samples
from bayesmodels.model import Model
from bayesmodels.models.correlation.summary import PairSummary
from bayesmodels.numerics.links import CORRELATION
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.numerics.tails import t_p_value, z_test
from bayesmodels.priors import Normal, Prior
from bayesmodels.priors.parts import Part
from bayesmodels.records import Alternative, Bic, Classical, Floats

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable


@dataclass(frozen=True, repr=False)
class FisherNormal(Prior):
    """A prior on a correlation whose Fisher z is normal."""

    loc: float
    scale: float

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return (Part(Normal(2 * self.loc, 2 * self.scale), link=CORRELATION),)


@dataclass(frozen=True, eq=False)
class CorrelationData(DataModel):
    """Without `samples`, or with controls, the data are r alone."""

    shared = ("mu_standardised", "log_sigma_standardised")

    summary: PairSummary
    samples: Samples | None

    @property
    def n(self) -> int:
        return self.summary.n

    @property
    def r(self) -> float:
        return math.tanh(self.summary.fisher_z)

    def test(self, null: float, side: Alternative) -> tuple[str, Classical] | None:
        """The classical test, and its name."""
        summary, df = self.summary, self.summary.free - 2
        if null == 0:
            return "Pearson's test", Classical("r", self.r, (df,), t_p_value(summary.t, df, side))
        if abs(null) == 1 or df < 2:
            return None
        z = (summary.fisher_z - math.atanh(null)) * math.sqrt(df - 1)
        return "Fisher's z-test", z_test(z, side)

    def observe(self, value: TensorVariable) -> None:
        from bayesmodels.models.correlation import translation

        if self.samples is None or self.summary.controls:
            translation.observe_statistic(value, self.summary.t, self.summary.free)
        else:
            translation.observe_pairs(value, self.samples, self.summary)

    @cached_property
    def integrated_likelihood(self) -> CorrelationLikelihood:
        return CorrelationLikelihood(*np.array([[self.summary.fisher_z], [self.summary.free]]))

    @cached_property
    def log_baseline(self) -> float:
        if self.samples is None or self.summary.controls:
            return float(self.integrated_likelihood.log_baseline()[0])
        n = self.summary.n
        one_variable = math.lgamma((n - 1) / 2) - (n - 1) / 2 * math.log(math.pi * n)
        return 2 * one_variable - math.log(4 * n) - n * sum(map(math.log, self.summary.sds))

    def bic(self, value: float | None, model: Model) -> Bic:
        summary = self.summary
        tested = summary.fisher_z if value is None else CORRELATION.to_line(value) / 2
        gain = log_cosh(summary.fisher_z) - log_cosh(summary.fisher_z - tested)
        each = gain - LOG_2PI - 1 - sum(map(math.log, summary.sds))
        return Bic.from_fit(summary.n * each, 4 + 2 * summary.controls + (value is None), summary.n)

    def unit_information_prior(self) -> Prior:
        # Jeffreys's priors on the SDs lack the factor 1 - r² that BIC assumes of their priors.
        fisher_z = self.summary.fisher_z
        return FisherNormal(fisher_z, math.cosh(fisher_z) ** -2)

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> Variables:
        summary, room = self.summary, (1 - values) * (1 + values)
        n, spreads = summary.free, self.integrated_likelihood.draw_spreads(values, rng)
        if self.samples is None or self.summary.controls:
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
