"""Bambi's models and fits, in terms of the PyMC model behind them. Bambi is never imported."""

import copy
import sys
from typing import Any

import numpy as np
import xarray as xr


def as_pymc(model: Any, draws: Any = None) -> tuple[Any, Any]:
    """The PyMC model of a Bambi model, and its draws. Anything else is returned as it is."""
    bambi = sys.modules.get("bambi")
    if bambi is None or not isinstance(model, bambi.Model):
        return model, draws
    # A copy, since the user's may be unbuilt, or built before its priors were last set.
    model = copy.copy(model)
    model.build()
    if isinstance(draws, xr.DataTree) and "posterior" in draws.children:
        posterior = draws["posterior"].to_dataset()
        if posterior.attrs.get("modeling_interface") == "bambi":
            draws = xr.DataTree.from_dict({"posterior": _as_sampled(model, posterior)})
    return model.backend.model, draws


def _as_sampled(model: Any, posterior: xr.Dataset) -> xr.Dataset:
    """Bambi's `fit` drops the standardised group effects, and uncentres each intercept."""
    restored = {}
    for variable in model.backend.model.free_RVs:
        effect = variable.name.removesuffix("_offset")
        if variable.name not in posterior and {effect, f"{effect}_sigma"} <= set(posterior):
            restored[variable.name] = posterior[effect] / posterior[f"{effect}_sigma"]
    for built in model.backend.distributional_components.values():
        part = built.component
        if not (model.center_predictors and part.intercept_term and part.common_terms):
            continue
        intercept, *slopes = (
            _name(term, posterior) for term in (part.intercept_term, *part.common_terms.values())
        )
        if intercept and all(slopes):
            chains, draws, *levels = posterior[intercept].shape
            columns = [
                posterior[name].values.reshape(chains, draws, -1, *levels) for name in slopes
            ]
            means = built.design_matrix_without_intercept.mean(axis=0)
            shift = np.tensordot(np.concatenate(columns, axis=2), means, axes=(2, 0))
            restored[intercept] = posterior[intercept] + shift
    posterior = posterior.assign(restored)
    for name, dims in model.backend.model.named_vars_to_dims.items():
        if name in posterior and set(dims) == set(posterior[name].dims[2:]):
            posterior[name] = posterior[name].transpose("chain", "draw", *dims)
    return posterior


def _name(term: Any, posterior: xr.Dataset) -> str:
    name = term.alias or term.name
    return name if name in posterior else ""
