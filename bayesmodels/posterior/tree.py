"""One hypothesis's draws, with ArviZ's other groups around them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.graph import Constant, Variable

from bayesmodels.graph.layout import evaluated
from bayesmodels.graph.prior_draws import can_draw
from bayesmodels.graph.quantities import Draws, LogLikelihood, Quantity, Simulated, parents
from bayesmodels.graph.roles import sort_potentials
from bayesmodels.posterior.lazy import on_demand
from bayesmodels.posterior.prior import PriorDraws

SAMPLE_DIMS = ("chain", "draw")


class TreeBuilder:
    """Makes the groups of a DataTree from a model and its posterior draws.

    Parameters
    ----------
    posterior : xarray.Dataset
        Over chain and draw. Its variables, free or deterministic, fix the data's distribution.
    """

    def __init__(
        self,
        model: pm.Model,
        posterior: xr.Dataset,
        potentials: Mapping[str, str],
        rng: np.random.Generator,
    ) -> None:
        self.model, self.posterior, self.rng = model, posterior, rng
        self.counts = posterior.sizes["chain"], posterior.sizes["draw"]
        size = self.counts[0] * self.counts[1]
        # Copied, so that editing the tree's posterior cannot change the groups still to come.
        self.draws = {
            name: variable.values.reshape(size, *variable.shape[2:]).copy()
            for name, variable in _variables(posterior).items()
            if name in model.named_vars
        }
        self.prior = PriorDraws(model, potentials, size, int(rng.integers(2**62)))
        # A single constant only rescales the evidence, and is no observation.
        self.data_terms = [
            term
            for term in sort_potentials(model, potentials)[1]
            if term.ndim or parents(model, term) or not model.observed_RVs
        ]
        self.coords: dict[str, Any] = {
            str(dim): posterior.variables[dim] for dim in posterior.coords
        }
        self.observed = {rv.name: self._observed(rv) for rv in model.observed_RVs}
        # A potential cannot be simulated, and predictions that left it out would mislead.
        self.predictable = [
            rv.name for rv in model.observed_RVs if can_draw(model, rv) and not self.data_terms
        ]

    def groups(self, auxiliary: Collection[str] = ()) -> dict[str, xr.Dataset]:
        """Every group that the model has. Only the posterior and the data are computed now.

        The `auxiliary` variables get an attribute that keeps them out of default summaries.
        """
        posterior = self._posterior()
        for name in set(auxiliary).intersection(posterior):
            posterior.variables[name].attrs["auxiliary"] = 1
        replicates = self._predictive(self.predictable, self.draws, lambda: self.draws)
        others = self._datasets(
            prior=self._prior(posterior),
            log_likelihood=self._log_likelihood(),
            posterior_predictive=replicates,
        )
        return {"posterior": posterior, **others, **self.before()}

    def before(self) -> dict[str, xr.Dataset]:
        """The data, and what the prior predicts for them where it is proper."""
        proper = [name for name in self.predictable if name not in self.prior.improper]
        predictions = self._predictive(proper, {}, lambda: self.prior.draws)
        return self._datasets(observed_data=self.observed, prior_predictive=predictions)

    def _datasets(self, **groups: Mapping[str, xr.Variable]) -> dict[str, xr.Dataset]:
        return {name: self._dataset(variables) for name, variables in groups.items() if variables}

    def _dataset(self, variables: Mapping[str, xr.Variable]) -> xr.Dataset:
        sizes = {str(dim): n for each in variables.values() for dim, n in each.sizes.items()}
        for dim in sizes.keys() - self.coords.keys():
            labels = self.model.coords.get(dim)
            values = np.arange(sizes[dim]) if labels is None else as_labels(labels)
            self.coords[dim] = xr.IndexVariable([dim], values)
        return xr.Dataset(variables, {dim: self.coords[dim] for dim in sizes})

    def _lazy(
        self, quantity: Quantity, source: Callable[[], Draws], sizes: Mapping[Any, int], dtype: Any
    ) -> xr.Variable:
        seed = int(self.rng.integers(2**62))

        def compute(start: int, stop: int) -> np.ndarray:
            draws = {name: source()[name][start:stop] for name in quantity.inputs}
            return quantity(draws, stop - start, np.random.default_rng([seed, start]))

        return on_demand(compute, (*SAMPLE_DIMS, *sizes), (*self.counts, *sizes.values()), dtype)

    def _derived(self, quantity: Quantity) -> xr.Variable:
        """A function of the posterior draws whose shape one draw reveals."""
        first = quantity({name: values[:1] for name, values in self.draws.items()}, 1, self.rng)
        dims = dims_of(self.model, quantity.variable.name, first.ndim - 1)
        sizes = dict(zip(dims, first.shape[1:], strict=True))
        return self._lazy(quantity, lambda: self.draws, sizes, first.dtype)

    def _posterior(self) -> xr.Dataset:
        variables = _variables(self.posterior)
        for variable in self.model.deterministics:
            if variable.name not in variables:
                quantity = Quantity(self.model, variable, self.draws)
                if self.draws.keys() >= set(quantity.inputs):
                    variables[variable.name] = self._derived(quantity)
        dataset = self._dataset(variables)
        dataset.attrs = self.posterior.attrs
        return dataset

    def _prior(self, posterior: xr.Dataset) -> dict[str, xr.Variable]:
        free = {rv.name for rv in self.model.free_RVs}
        variables = {}
        for name, array in _variables(posterior).items():
            if name not in self.model.named_vars or name in self.prior.improper:
                continue
            # A free variable is its own input.
            variable = self.model[name].copy() if name in free else self.model[name]
            sizes = {dim: array.sizes[dim] for dim in array.dims[2:]}
            quantity = Quantity(self.model, variable)
            variables[name] = self._lazy(quantity, lambda: self.prior.draws, sizes, array.dtype)
            variables[name].attrs = array.attrs
        return variables

    def _observed(self, rv: Variable) -> xr.Variable:
        values = np.array(_data_of(self.model.rvs_to_values[rv]))
        return xr.Variable(dims_of(self.model, rv.name, values.ndim), values)

    def _log_likelihood(self) -> dict[str, xr.Variable]:
        variables = {}
        for name, data in self.observed.items():
            quantity = LogLikelihood(self.model, self.model[name], self.draws)
            if getattr(self.model[name].owner.op, "ndim_supp", None) == 0:
                variables[name] = self._lazy(quantity, lambda: self.draws, data.sizes, float)
            else:
                variables[name] = self._derived(quantity)
        for term in self.data_terms:
            variables[term.name] = self._derived(LogLikelihood(self.model, term, self.draws))
        return variables

    def _predictive(
        self, names: list[str], known: Draws, source: Callable[[], Draws]
    ) -> dict[str, xr.Variable]:
        return {
            name: self._lazy(
                Simulated(self.model, self.model[name], known), source, data.sizes, data.dtype
            )
            for name, data in self.observed.items()
            if name in names
        }


def _variables(dataset: xr.Dataset) -> dict[str, xr.Variable]:
    return {str(name): dataset.variables[name] for name in dataset.data_vars}


def dims_of(model: pm.Model, name: str, ndim: int) -> list[str]:
    """The names of a variable's first dimensions, made up as ArviZ does where it has none."""
    named = [*model.named_vars_to_dims.get(name, ()), *[None] * ndim]
    return [named[axis] or f"{name}_dim_{axis}" for axis in range(ndim)]


def as_labels(labels: Any) -> np.ndarray:
    """A model's coordinate values as an array that netCDF can hold."""
    values = np.asarray(labels)
    return (
        values if values.ndim == 1 and values.dtype != object else np.array(list(map(str, labels)))
    )


def _data_of(observed: Variable) -> np.ndarray:
    """A constant is read without the cost of making a function."""
    return observed.data if isinstance(observed, Constant) else evaluated(observed)
