"""The PyMC model of one hypothesis of a GLM."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmodels.design.random_terms import RandomTerm
from bayesmodels.mixed.covariance import Block
from bayesmodels.models.glm.design import MixedDesign
from bayesmodels.models.linear.naming import Names, by_level
from bayesmodels.models.linear.submodel import Submodel
from bayesmodels.models.linear.translation import at_rows, fixed_part, registered
from bayesmodels.models.ttest.translation import shared_mean, shared_sigma


def _random_part(
    names: Names, terms: Sequence[RandomTerm], block: Block, unit: pt.TensorVariable
) -> pt.TensorVariable:
    sds, normals, grouping = [], [], terms[0].grouping
    for term, scale in zip(terms, block.scales, strict=True):
        name = names.variable("tau", term.names)
        if scale is None:
            sds.append(pm.HalfStudentT(name, nu=3, sigma=1))
        else:
            sds.append(
                pm.CustomDist(
                    name,
                    np.float64(scale),
                    dist=_rouder_sd,
                    default_transform=pm.distributions.transforms.log,
                )
            )
        pm.Deterministic(names.variable("sd", term.names), unit * sds[-1])
        dims = registered(names, names.dimension(grouping), names.basis(term.names, term.width))
        normals.append(pm.Normal(names.variable("z", term.names), dims=dims))
    if block.correlated:
        betas = pm.Beta(names.variable("partials", terms[0].names), *block.beta_shapes)
        entries = {(row, column): value for row, column, value in block.entries(sds, betas)}
        cells = [entries.get(cell, pt.zeros(())) for cell in np.ndindex(block.width, block.width)]
        factor = pt.stack(cells).reshape((block.width, block.width))
        rows = factor / pt.sqrt((factor**2).sum(axis=1, keepdims=True))
        pairs = (rows @ rows.T)[np.tril_indices(block.width, -1)]
        pm.Deterministic(names.variable("correlation", terms[0].names), pairs)
        effects = pt.concatenate(normals, axis=1) @ factor.T
    else:
        effects = sds[0] * normals[0]
    total, start = pt.zeros(()), 0
    for term in terms:
        own = unit * effects[:, start : (start := start + term.width)]
        values = by_level(own, term.within, [len(grouping.levels)])
        at = at_rows(names, names.variable("effect", term.names), values, [grouping, *term.within])
        total = total + math.prod((covariate.z for covariate in term.covariates), start=at)
    return total


def _rouder_sd(scale: pt.TensorVariable, size: pt.TensorVariable) -> pt.TensorVariable:
    return pt.exp(pt.log(pm.InverseGamma.dist(0.5, scale**2 / 2, size=size)) / 2)


def _thresholds(design: MixedDesign) -> pt.TensorVariable:
    """Sorted normal draws."""
    count, sd = design.thresholds, 2 * design.unit
    problem = design.generalised
    pm.modelcontext(None).add_coord("threshold", range(count))

    def logp(value: pt.TensorVariable, _start: pt.TensorVariable) -> pt.TensorVariable:
        total = pm.logp(pm.Normal.dist(0, np.float64(sd)), value).sum(axis=-1) + np.float64(
            math.lgamma(count + 1)
        )
        return pt.switch(pt.all(value[..., 1:] > value[..., :-1], axis=-1), total, -np.inf)

    def random(
        _start: np.ndarray, rng: np.random.Generator, size: Sequence[int] | None
    ) -> np.ndarray:
        return np.sort(rng.normal(0, sd, (*(() if size is None else size), count)))

    return pm.CustomDist(
        "thresholds",
        problem.family.start(problem.counts, problem.offset),
        logp=logp,
        random=random,
        support_point=lambda variable, _size, start: pt.full_like(variable, start),
        signature="(n)->(n)",
        default_transform=pm.distributions.transforms.ordered,
        dims="threshold",
    )


def build(design: MixedDesign, submodel: Submodel) -> None:
    """Add the variables to the model on the context stack."""
    sample, predictors, outcome = design.sample, design.predictors, design.sample.outcome
    names, response = Names.of(predictors), sample.response
    pm.modelcontext(None).add_coord("observation", np.arange(predictors.size))
    eta = pt.as_tensor(sample.offset)
    if outcome.is_normal or outcome.link == "log":
        eta = eta + shared_mean(response.centre, response.unit)
    elif not design.thresholds:
        eta = eta + pm.Normal("mu", 0, np.float64(2 * design.unit))
    unit = shared_sigma(response.unit) if outcome.is_normal else np.float64(design.unit)
    eta = eta + fixed_part(names, submodel, unit)
    for members in itertools.chain(*design.matrices.blocks.values()):
        eta = eta + _random_part(names, members, design.block(members), unit)
    values = outcome.values if outcome.is_normal else outcome.values.astype(int)
    data = {"observed": values, "dims": "observation"}
    cdf = pm.math.sigmoid if outcome.link == "logit" else lambda x: pt.erfc(-x / np.sqrt(2)) / 2
    match outcome.family:
        case "gaussian":
            pm.Normal("y", eta, unit, **data)
        case "lognormal":
            pm.LogNormal("y", eta, unit, **data)
        case "binomial":
            pm.Binomial("y", outcome.trials.astype(int), cdf(eta), **data)
        case "ordinal":
            ordered = pm.OrderedLogistic if outcome.link == "logit" else pm.OrderedProbit
            ordered("y", eta=eta, cutpoints=_thresholds(design), compute_p=False, **data)
        case "poisson":
            pm.Poisson("y", pt.exp(eta), **data)
        case _:
            dispersion = pm.HalfStudentT("dispersion", nu=3, sigma=1)
            pm.NegativeBinomial("y", mu=pt.exp(eta), alpha=dispersion**-2, **data)
