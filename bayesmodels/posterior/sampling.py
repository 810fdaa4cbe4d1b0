"""Posterior draws of one hypothesis: exact, by SMC or by NUTS."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pymc as pm
import xarray as xr

from bayesmodels import smc
from bayesmodels.errors import if_applicable
from bayesmodels.model import Model
from bayesmodels.posterior.completion import completed
from bayesmodels.posterior.tree import SAMPLE_DIMS, TreeBuilder, dims_of
from bayesmodels.priors.translation import is_auxiliary

# The built-in tests' flat variables, which their `mu` and `sigma` give in the data's units.
_STANDARDISED = {"mu_standardised", "log_sigma_standardised"}


def posterior_tree(
    hypothesis: Model,
    name: str,
    parameters: Sequence[str],
    chains: int,
    draws: int,
    rng: np.random.Generator,
    *,
    nuts: Mapping[str, object] | None = None,
    run: smc.Run | None = None,
) -> xr.DataTree:
    """A hypothesis's DataTree.

    `parameters` are those that the test names as its main ones. `nuts` holds options for
    ``pm.sample``, and `run` is the hypothesis's SMC run.
    """
    model, extra = hypothesis.to_pymc(), {}
    derived: set[str] = set()
    if nuts is not None and model.free_RVs:
        sampler = "nuts"
        posterior, extra["sample_stats"] = _nuts(model, chains, draws, rng, nuts)
    elif exact := _exact(hypothesis, model, chains, draws, rng):
        sampler, (posterior, derived) = "exact", exact
    elif not model.free_RVs:
        # ArviZ cannot read a posterior that has no variable at all.
        nothing = {} if model.deterministics else {"free_parameters": np.zeros((chains, draws))}
        sampler, posterior = "exact", _labelled(model, nothing)
    else:
        if run is None:
            seed = int(rng.integers(2**62))
            run = smc.integrate(
                model, random_seed=seed, potentials=hypothesis.potentials, shared=hypothesis.shared
            )
        sampler, posterior = "smc", _labelled(model, run.draws(chains, draws, rng))
        posterior.attrs.update({f"smc_{key}": value for key, value in run.diagnostics.items()})
    posterior = posterior.assign_coords(chain=np.arange(chains), draw=np.arange(draws))
    attrs = {"hypothesis": name, "sampler": sampler, "inference_library": "bayesmodels"}
    auxiliary = {rv.name for rv in model.free_RVs if is_auxiliary(rv)}
    # Only a test that names its parameters has said which variables matter less.
    if parameters:
        auxiliary |= derived | _STANDARDISED.intersection(hypothesis.shared)
        auxiliary -= set(parameters)
    builder = TreeBuilder(model, posterior.assign_attrs(attrs), hypothesis.potentials, rng)
    groups = builder.groups(auxiliary)
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **groups, **extra})


def prior_tree(hypothesis: Model, name: str, seed: int) -> xr.DataTree:
    """The data, and many draws of what a hypothesis predicted. It needs no posterior."""
    model = hypothesis.to_pymc()
    # Compound distributions are simulated one draw at a time.
    is_slow = any(isinstance(rv.owner.op, pm.SymbolicRandomVariable) for rv in model.observed_RVs)
    empty = xr.Dataset(coords={"chain": [0], "draw": np.arange(2_000 if is_slow else 20_000)})
    builder = TreeBuilder(model, empty, hypothesis.potentials, np.random.default_rng(seed))
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs={"hypothesis": name}), **builder.before()})


def _exact(
    hypothesis: Model, model: pm.Model, chains: int, draws: int, rng: np.random.Generator
) -> tuple[xr.Dataset, set[str]] | None:
    """The exact draws with every free variable, and the names of those that were added."""
    size = chains * draws
    if (exact := if_applicable(hypothesis.draws, size, rng)) is None:
        return None
    given = {
        str(key): exact.variables[key].transpose("draw", ...).values for key in exact.data_vars
    }
    if (added := completed(model, given, size, rng.spawn(1)[0])) is None:
        return None
    shaped = {
        key: values.reshape(chains, draws, *values.shape[1:]) for key, values in added.items()
    }
    return _in_chains(exact, chains, draws).assign(_labelled(model, shaped)), set(added)


def _in_chains(exact: xr.Dataset, chains: int, draws: int) -> xr.Dataset:
    drawn = {name: exact.variables[name].transpose("draw", ...) for name in exact.data_vars}
    variables = {
        name: (
            (*SAMPLE_DIMS, *array.dims[1:]),
            array.values.reshape(chains, draws, *array.shape[1:]),
            array.attrs,
        )
        for name, array in drawn.items()
    }
    return xr.Dataset(
        variables, {dim: exact.variables[dim] for dim in exact.coords if dim != "draw"}
    )


def _labelled(model: pm.Model, draws: Mapping[str, np.ndarray]) -> xr.Dataset:
    return xr.Dataset(
        {
            name: ((*SAMPLE_DIMS, *dims_of(model, name, values.ndim - 2)), values)
            for name, values in draws.items()
        }
    )


def _nuts(
    model: pm.Model,
    chains: int,
    draws: int,
    rng: np.random.Generator,
    options: Mapping[str, object],
) -> tuple[xr.Dataset, xr.Dataset]:
    free = [rv.name for rv in model.free_RVs]
    defaults = {"cores": 1, "quiet": True, "compute_convergence_checks": False}
    fit = pm.sample(
        draws,
        chains=chains,
        model=model,
        var_names=free,
        random_seed=int(rng.integers(2**31)),
        **{**defaults, **options},
    )
    posterior = _labelled(model, {name: fit.posterior[name].values for name in free})
    return posterior, fit.sample_stats.to_dataset().drop_attrs()
