"""A prior on one parameter, bound to data whose likelihood is a function of that parameter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.analytic.marginal import Likelihood, Posterior, log_marginal
from bayesmodels.core.hypotheses import Parameter
from bayesmodels.errors import NotApplicable
from bayesmodels.model import Model
from bayesmodels.priors import Point, Prior, Restricted, UnitInformation
from bayesmodels.records import Bic, Densities, Evidence, Floats, Potentials, Predictive

if TYPE_CHECKING:
    import xarray as xr
    from pytensor.tensor import TensorVariable

# Draws of variables by name, each with its dimensions.
type Variables = dict[str, tuple[str | tuple[str, ...], Floats | Sequence[str]]]

ONE_SIDED = "the hypothesis is one-sided or an interval"


class DataModel:
    """How the data depend on the tested parameter, whatever its prior.

    A subclass must give `observe`. With `integrated_likelihood`, `log_baseline` and
    `nuisance_draws` it has the analytic route and exact draws under every prior.
    """

    shared: Sequence[str] = ()

    @property
    def potentials(self) -> Potentials:
        return {}

    @property
    def fit_can_be_checked(self) -> bool:
        return True

    def build(self, prior: Prior, name: str) -> None:
        self.observe(prior.to_pymc(name))

    def observe(self, value: TensorVariable) -> None:
        """Add the other parameters and the data to the PyMC model on the context stack."""
        raise NotImplementedError

    @property
    def integrated_likelihood(self) -> Likelihood:
        """With the other parameters integrated out; one row, relative to `log_baseline`."""
        raise NotApplicable("This model has no analytic route.")

    @property
    def log_baseline(self) -> float:
        """The log evidence at the likelihood's reference value."""
        raise NotImplementedError

    def bic(self, value: float | None, model: Model) -> Bic:
        """With the parameter fixed at a value, or free, as it is in `model`."""
        return model.numerical_bic(None, None)

    def unit_information_prior(self) -> Prior:
        """What ``UnitInformation()`` stands for, given these data."""
        raise NotApplicable("This test has no unit-information prior.")

    def nuisance_draws(self, values: Floats, rng: np.random.Generator) -> Variables:
        """Draws of the other variables, given the parameter's."""
        return {}

    def quantiles(self, prior: Prior, levels: Floats) -> Floats:
        """Of the parameter's posterior."""
        return Posterior(self.integrated_likelihood, prior).quantile(levels)

    def predictive(self, prior: Prior) -> Predictive:
        raise NotApplicable("This test has no exact predictions.")

    def observation_groups(self) -> np.ndarray:
        raise NotApplicable("These observations have no groups.")


@dataclass(frozen=True, eq=False)
class ParameterModel(Model):
    """Evidence, BIC, exact draws and densities, from the prior and a `DataModel`."""

    data: DataModel
    parameter: Parameter
    hypothesis: Prior
    null: float | None

    @cached_property
    def prior(self) -> Prior:
        """The hypothesis itself, or what ``UnitInformation()`` stands for."""
        is_unit = isinstance(self.hypothesis, UnitInformation)
        return self.data.unit_information_prior() if is_unit else self.hypothesis

    @property
    def exact_prior(self) -> Prior:
        if self.prior.parts is None:
            raise NotApplicable(f"{self.prior} has no analytic route. Use one of our own priors.")
        return self.prior

    @property
    def meaning(self) -> str:
        return self.parameter.describe(self.hypothesis)

    @property
    def shared(self) -> Sequence[str]:
        return self.data.shared

    @property
    def potentials(self) -> Potentials:
        return self.data.potentials

    @property
    def fit_can_be_checked(self) -> bool:
        return self.data.fit_can_be_checked

    @property
    def has_estimate(self) -> bool:
        return self.prior.support[0] < self.prior.support[1]

    def build(self) -> None:
        self.data.build(self.prior, self.parameter.name)

    def _evidence_under(self, prior: Prior) -> Evidence:
        log_ratio, error = log_marginal(self.data.integrated_likelihood, prior)
        return Evidence.relative_to(self.data.log_baseline, log_ratio[0], error[0])

    def evidence(self) -> Evidence:
        return self._evidence_under(self.exact_prior)

    def bic(self) -> Bic:
        prior, link = self.prior, self.parameter.link
        lower, upper = prior.support
        if lower == upper:
            return self.data.bic(lower, self)
        is_whole = (lower, upper) == (link.lower, link.upper)
        # Truncation to the parameter's own range restricts nothing.
        while is_whole and isinstance(prior, Restricted) and len(prior.intervals) == 1:
            prior = prior.prior
        if prior.bic_obstacle or not is_whole:
            return Bic.withheld(prior.bic_obstacle or ONE_SIDED)
        return self.data.bic(None, self)

    def unit_information_evidence(self) -> float:
        unit = self.data.unit_information_prior()
        return self._evidence_under(self.prior if isinstance(self.prior, Point) else unit).log

    def posterior(self) -> Posterior:
        return Posterior(self.data.integrated_likelihood, self.exact_prior)

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        import xarray as xr

        values = self.posterior().sample(size, rng)
        others = self.data.nuisance_draws(values, rng)
        return xr.Dataset({self.parameter.name: ("draw", values), **others})

    def densities(self) -> Densities:
        prior, parameter = self.exact_prior, self.parameter
        if all(part.shape is None for part in prior.parts or ()):
            raise NotApplicable(f"{prior} has no density.")
        posterior = self.posterior()
        curves = prior.logpdf, posterior.logpdf, posterior.quantile
        return Densities(parameter.name, parameter.symbol, prior.support, *curves, self.null)

    def predictive(self) -> Predictive:
        return self.data.predictive(self.exact_prior)

    def observation_groups(self) -> np.ndarray:
        return self.data.observation_groups()
