"""How a t statistic, or one or two samples, depend on the effect size δ."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.analytic.marginal import Likelihood, log_marginal
from bayesmodels.analytic.ttest import DEFAULT_PRIOR, TLikelihood
from bayesmodels.analytic.unequal_variances import UnequalVarianceLikelihood
from bayesmodels.core.hypotheses import Parameter
from bayesmodels.core.parameter_model import DataModel, Variables
from bayesmodels.data.samples import Samples
from bayesmodels.errors import NotApplicable
from bayesmodels.model import Model
from bayesmodels.models.ttest.summary import TSummary
from bayesmodels.numerics.links import REAL
from bayesmodels.priors import Normal, Prior
from bayesmodels.records import Bic, Floats, Predictive

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable

EFFECT_SIZE = Parameter("delta", "δ", REAL, DEFAULT_PRIOR)
MEAN_AND_SIGMA = ("mu_standardised", "log_sigma_standardised")


@dataclass(frozen=True, eq=False)
class StatisticData(DataModel):
    """Student's t alone, whose distribution is noncentral t."""

    summary: TSummary

    def observe(self, value: TensorVariable) -> None:
        from bayesmodels.models.ttest.translation import observe_statistics

        observe_statistics(value, self.integrated_likelihood)

    @cached_property
    def integrated_likelihood(self) -> TLikelihood:
        return self.summary.likelihood(np.array([self.summary.t]))

    @cached_property
    def log_baseline(self) -> float:
        return float(self.integrated_likelihood.log_baseline()[0])

    def bic(self, value: float | None, model: Model) -> Bic:
        summary = self.summary
        k = summary.n - summary.df + (value is None)
        return Bic.from_fit(float(summary.log_likelihood(value)), k, summary.n)

    def unit_information_prior(self) -> Prior:
        summary = self.summary
        ratio = summary.n / summary.effective_size
        estimate = summary.t * math.sqrt(ratio / summary.df)
        # Each other mean has a flat prior, which lacks the factor σ₁/σ₀ that BIC assumes.
        other_means = summary.n - summary.df - 1
        return Normal(estimate, math.sqrt(ratio * (1 + estimate**2 / ratio) ** -other_means))

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> Variables:
        sd_ratio = self.integrated_likelihood.draw_sd_ratio(values, rng)
        return {"sd_ratio": (("draw", "study"), sd_ratio[:, None])}

    def predictive(self, prior: Prior) -> Predictive:
        reach = max(6, 1.3 * abs(self.summary.t))
        t = np.union1d(np.linspace(-reach, reach, 201), np.linspace(-6, 6, 201))
        likelihood = self.summary.likelihood(t)
        density = np.exp(likelihood.log_baseline() + log_marginal(likelihood, prior)[0])
        return Predictive(f"t statistic, {self.summary.df:,} df", self.summary.t, t, density, False)


@dataclass(frozen=True, eq=False)
class SampleData(DataModel):
    """Raw values, with normal errors or Student-t errors of `tail_df`. As it is, it needs SMC."""

    shared = MEAN_AND_SIGMA

    summary: TSummary
    samples: Samples
    mu: float
    equal_var: bool = True
    tail_df: float | None = None

    def observe(self, value: TensorVariable) -> None:
        from bayesmodels.models.ttest.translation import observe_samples

        observe_samples(value, self.samples, self.summary, self.mu, self.equal_var, self.tail_df)

    @property
    def integrated_likelihood(self) -> Likelihood:
        raise NotApplicable("This needs the analytic route, and so a normal likelihood.")

    @property
    def fit_can_be_checked(self) -> bool:
        return self.samples.rows is not None

    def parameters(self, value: float | None) -> int:
        return len(self.samples.groups) + (not self.equal_var) + (value is None)

    def bic(self, value: float | None, model: Model) -> Bic:
        return model.numerical_bic(self.summary.n, self.parameters(value))

    def unit_information_prior(self) -> Prior:
        raise NotApplicable("UnitInformation() needs equal variances and a normal likelihood.")

    def observation_groups(self) -> np.ndarray:
        if not self.summary.n2:
            return super().observation_groups()
        return np.repeat(self.samples.names, [self.summary.n1, self.summary.n2])


class PooledData(SampleData):
    """Normal errors of one variance, for which t is sufficient."""

    @cached_property
    def statistic(self) -> StatisticData:
        return StatisticData(self.summary)

    @property
    def integrated_likelihood(self) -> TLikelihood:
        return self.statistic.integrated_likelihood

    @cached_property
    def log_baseline(self) -> float:
        return self.summary.log_null_evidence()

    def bic(self, value: float | None, model: Model) -> Bic:
        return self.statistic.bic(value, model)

    def unit_information_prior(self) -> Prior:
        return self.statistic.unit_information_prior()

    def predictive(self, prior: Prior) -> Predictive:
        return self.statistic.predictive(prior)

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> Variables:
        summary = self.summary
        sigma = summary.sd / self.integrated_likelihood.draw_sd_ratio(values, rng)
        draws = {"difference": self.mu + sigma * values, "sigma": sigma}
        if summary.n2:
            noise = rng.standard_normal(len(values)) / math.sqrt(summary.n)
            draws["mu"] = summary.mean + sigma * noise
        return {name: ("draw", draw) for name, draw in draws.items()}


class UnequalVarianceData(SampleData):
    """Normal errors with a variance for each of two groups."""

    @cached_property
    def integrated_likelihood(self) -> UnequalVarianceLikelihood:
        return UnequalVarianceLikelihood.of(self.samples.moments, self.mu)

    @property
    def _log_jacobian(self) -> float:
        return -self.summary.n * math.log(self.summary.sd)

    @cached_property
    def log_baseline(self) -> float:
        return self.integrated_likelihood.log_null_evidence() + self._log_jacobian

    def bic(self, value: float | None, model: Model) -> Bic:
        fit = self.integrated_likelihood.maximum_log_likelihood(value) + self._log_jacobian
        return Bic.from_fit(fit, self.parameters(value), self.summary.n)

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> Variables:
        share, sigma, mean = self.integrated_likelihood.draw_nuisance(values, rng)
        unit = self.summary.sd
        draws = {
            "difference": self.mu + unit * sigma * values,
            "sigma": unit * sigma,
            "mu": self.summary.mean + unit * mean,
            "variance_share": share,
        }
        return {name: ("draw", draw) for name, draw in draws.items()}
