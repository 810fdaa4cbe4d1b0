"""A GLM's posterior draws, named as in its PyMC model."""

from __future__ import annotations

import numpy as np
import xarray as xr

from bayesmodels.models.linear.naming import Names
from bayesmodels.models.linear.submodel import Submodel


def free_variables(submodel: Submodel, size: int, rng: np.random.Generator) -> xr.Dataset:
    """The PyMC model derives the rest from these."""
    design, draws = submodel.design, submodel.draw(size, rng, effects=True)
    names, response, scores = (
        Names.of(design.predictors),
        design.matrices.response,
        draws.raw.scores,
    )
    variables = submodel.fixed_variables(names, draws)
    if design.thresholds:
        variables["thresholds"] = ("draw", "threshold"), draws.thresholds
    else:
        variables["mu"] = "draw", response.centre + response.unit * draws.fixed[:, 0]
    if design.has_sigma:
        variables["sigma"] = "draw", response.unit * draws.sigma
    if design.has_dispersion:
        variables["dispersion"] = "draw", design.hyperprior.dispersion(scores)[0]
    parts = zip(design.matrices.by_term(draws.raw.effects), draws.variances.T, strict=True)
    for (term, standard), variance in parts:
        dims = "draw", names.dimension(term.grouping), names.basis(term.names, term.width)
        variables[names.variable("tau", term.names)] = "draw", np.sqrt(variance)
        variables[names.variable("z", term.names)] = dims, standard
    blocks = (terms for own in design.matrices.blocks.values() for terms in own)
    for terms, (block, own) in zip(blocks, design.hyperprior.by_block(scores), strict=True):
        if block.correlated:
            name = names.variable("partials", terms[0].names)
            variables[name] = ("draw", f"{name}_dim_0"), block.parameters(own)[1].T
    return xr.Dataset(variables, names.coords)
