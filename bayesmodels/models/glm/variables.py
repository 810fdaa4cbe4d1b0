"""A GLM's posterior draws, named as in its PyMC model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import xarray as xr

from bayesmodels.core.parameter_model import Variables
from bayesmodels.design.formula import Term
from bayesmodels.mixed.weights import Weighted
from bayesmodels.models.glm.arrays import Arrays
from bayesmodels.models.linear.naming import Names


def free_variables(arrays: Arrays, terms: Sequence[Term], draws: Weighted) -> xr.Dataset:
    """The PyMC model derives the rest from these."""
    problem, names, response = (
        arrays.problem,
        Names.of(arrays.sample.predictors),
        arrays.sample.response,
    )
    located, rest = np.split(draws.coefficients, [problem.locations], axis=1)
    variables: Variables = {}
    if arrays.thresholds:
        variables["thresholds"] = ("draw", "threshold"), located
    else:
        variables["mu"] = "draw", response.centre + response.unit * draws.sigma * located[:, 0]
    if problem.is_gaussian:
        variables["sigma"] = "draw", response.unit * draws.sigma
    if problem.has_dispersion:
        variables["dispersion"] = "draw", problem.dispersion(draws.scores)[0]
    for term, piece in arrays.matrices.pieces(terms)[0].items():
        theta, rest = np.split(rest, [piece.shape[1]], axis=1)
        variables[names.variable("theta", term)] = (
            ("draw", names.basis(term, theta.shape[1])),
            theta,
        )
    scores, rest = problem.by_block(draws.scores, lambda block: block.size), draws.effects
    standard: list[np.ndarray] = []
    for grouping, factor in zip(problem.groupings, problem.factors(draws.scores), strict=True):
        own, rest = np.split(rest, [grouping.size], axis=1)
        whitened = own.reshape(len(own), grouping.levels, -1) @ np.linalg.inv(factor).mT
        ends = np.cumsum([width for block in grouping.blocks for width in block.widths])
        standard += np.split(whitened, ends[:-1], axis=2)
    for (members, block), own in zip(arrays.blocks, scores, strict=True):
        sds, betas = block.parameters(own)
        for member, sd in zip(members, sds, strict=True):
            variables[names.variable("tau", member.names)] = "draw", sd
            dims = "draw", names.dimension(member.grouping), names.basis(member.names, member.width)
            variables[names.variable("z", member.names)] = dims, standard.pop(0)
        if block.correlated:
            name = names.variable("partials", members[0].names)
            variables[name] = ("draw", f"{name}_dim_0"), betas.T
    return xr.Dataset(variables, names.coords)
