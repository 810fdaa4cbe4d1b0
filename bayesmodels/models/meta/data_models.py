"""How several studies' results depend on their mean effect size δ."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.analytic.heterogeneity import maximum_likelihood
from bayesmodels.analytic.meta import MetaLikelihood
from bayesmodels.analytic.studies import Studies, TStudies
from bayesmodels.core.parameter_model import DataModel, Variables
from bayesmodels.errors import NotApplicable
from bayesmodels.model import Model
from bayesmodels.models.ttest.summary import TSummary
from bayesmodels.numerics.peak import locate_peak
from bayesmodels.priors import Normal, Point, Prior
from bayesmodels.records import Bic, Floats

if TYPE_CHECKING:
    import xarray as xr
    from pytensor.tensor import TensorVariable


@dataclass(frozen=True, eq=False)
class RandomEffectsData(DataModel):
    """Each study's own effect size is normal around δ, with an SD τ under `heterogeneity`."""

    studies: Studies
    heterogeneity: Prior
    labels: tuple[str, ...]

    @cached_property
    def integrated_likelihood(self) -> MetaLikelihood:
        return MetaLikelihood(self.studies, self.heterogeneity)

    @property
    def log_baseline(self) -> float:
        return self.studies.log_baseline

    def bic(self, value: float | None, model: Model) -> Bic:
        """The studies are the units, as subjects are in a mixed model."""
        lower, upper = self.heterogeneity.support
        tau = lower if lower == upper else None
        if self.studies.size < 2:
            return Bic.withheld("one study cannot show heterogeneity")
        if tau is None and (lower, upper) != (0, math.inf):
            return Bic.withheld("the heterogeneity is confined to an interval")
        fit = maximum_likelihood(self.studies, value, tau).log_likelihood
        return Bic.from_fit(fit, (value is None) + (tau is None), self.studies.size)

    def quantiles(self, prior: Prior, levels: Floats) -> Floats:
        return self.integrated_likelihood.quantiles(prior, levels)

    def unit_information_prior(self) -> Prior:
        raise NotApplicable("UnitInformation() needs a heterogeneity of Point(0).")

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> Variables:
        return {"tau": ("draw", self.integrated_likelihood.draw_tau(values, rng))}

    def normal_estimates(self, posterior: xr.Dataset) -> tuple[Floats, Floats]:
        """Given a draw, estimates that are normal around the studies' effects; and their SDs."""
        return self.studies.estimates, self.studies.errors

    def draw_own_effects(self, posterior: xr.Dataset, rng: np.random.Generator) -> Floats:
        """One row for each draw of the other parameters, and one column a study."""
        (estimates, errors), delta = self.normal_estimates(posterior), posterior["delta"].values
        tau = posterior["tau"].values[:, None]
        trust = (tau / np.hypot(tau, errors)) ** 2
        noise = errors * np.sqrt(trust) * rng.standard_normal(trust.shape)
        return trust * estimates + (1 - trust) * delta[:, None] + noise


class EstimateData(RandomEffectsData):
    """The studies report estimates with known standard errors."""

    def observe(self, value: TensorVariable) -> None:
        import pymc as pm

        pm.modelcontext(None).add_coord("study", self.labels)
        sds = pm.math.sqrt(self.studies.errors**2 + self.heterogeneity.to_pymc("tau") ** 2)
        pm.Normal("effects", value, sds, observed=self.studies.estimates, dims="study")

    def unit_information_prior(self) -> Prior:
        if self.heterogeneity != Point(0):
            return super().unit_information_prior()
        (mean,), (error,) = self.studies.peak(np.zeros(1))
        return Normal(mean, error * math.sqrt(self.studies.size))


@dataclass(frozen=True, eq=False)
class StatisticsData(RandomEffectsData):
    """The studies report t statistics."""

    studies: TStudies

    def observe(self, value: TensorVariable) -> None:
        from bayesmodels.models.ttest.translation import observe_statistics

        observe_statistics(value, self.studies.statistics, self.heterogeneity.to_pymc("tau"))

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> Variables:
        taus = self.integrated_likelihood.draw_tau(values, rng)
        ratios = self.studies.draw_sd_ratios(values, taus, rng)
        return {"tau": ("draw", taus), "sd_ratio": (("draw", "study"), ratios)}

    def normal_estimates(self, posterior: xr.Dataset) -> tuple[Floats, Floats]:
        errors = self.studies.statistics.effective_size**-0.5
        return self.studies.statistics.t * posterior["sd_ratio"].values * errors, errors


@dataclass(frozen=True, eq=False)
class FixedEffectData(StatisticsData):
    """All the studies have the one effect size, so BIC counts all their observations."""

    summaries: list[TSummary]

    @property
    def _observations(self) -> int:
        return sum(summary.n for summary in self.summaries)

    @cached_property
    def _width(self) -> float:
        return float((self.studies.errors**-2).sum() ** -0.5)

    def _profile(self, deltas: Floats) -> Floats:
        """The log likelihood of all the raw data, at each study's best mean and σ."""
        return np.sum([summary.log_likelihood(deltas) for summary in self.summaries], axis=0)

    @cached_property
    def _estimate(self) -> float:
        peaks, reach = self.studies.estimates, 3 * self.studies.errors
        bracket = (peaks - reach).min(), (peaks + reach).max()
        return locate_peak(self._profile, *bracket, 1e-6 * self._width)

    def bic(self, value: float | None, model: Model) -> Bic:
        log_likelihood = self._profile(np.array([self._estimate if value is None else value]))[0]
        k = sum(summary.n - summary.df for summary in self.summaries) + (value is None)
        return Bic.from_fit(log_likelihood, k, self._observations)

    def unit_information_prior(self) -> Prior:
        step = self._width / 10
        heights = self._profile(self._estimate + step * np.array([-1, 0, 1]))
        information = -np.diff(heights, 2)[0] / step**2
        if not information > 0:
            raise NotApplicable("These studies are too large for UnitInformation() to be computed.")
        # The shared priors on each study's mean and σ lack a factor that BIC assumes.
        ends = np.array([0, self._estimate])
        lacking = np.diff(self.integrated_likelihood.log_ratio_at(ends) - self._profile(ends))[0]
        scale = math.sqrt(self._observations / information) * math.exp(lacking)
        return Normal(self._estimate, scale)
