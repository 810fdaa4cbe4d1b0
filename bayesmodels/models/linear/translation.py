"""The PyMC model of one linear hypothesis."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import linalg

from bayesmodels.data.factors import Factor, grid_codes
from bayesmodels.design.formula import Term
from bayesmodels.models.linear.design import Design
from bayesmodels.models.linear.naming import Names, by_level
from bayesmodels.models.linear.submodel import Submodel
from bayesmodels.models.ttest.translation import shared_mean, shared_sigma
from bayesmodels.priors import Prior


class _LeadingLogs(pm.distributions.transforms.Transform):
    """Keeps the first entries of a vector positive."""

    name, ndim_supp = "log", 1

    def __init__(self, count: int) -> None:
        self.count = count

    def _mapped(self, function: pt.TensorVariable, value: pt.TensorVariable) -> pt.TensorVariable:
        return pt.set_subtensor(value[..., : self.count], function(value[..., : self.count]))

    def forward(self, value: pt.TensorVariable, *_: pt.TensorVariable) -> pt.TensorVariable:
        return self._mapped(pt.log, value)

    def backward(self, value: pt.TensorVariable, *_: pt.TensorVariable) -> pt.TensorVariable:
        return self._mapped(pt.exp, value)

    def log_jac_det(self, value: pt.TensorVariable, *_: pt.TensorVariable) -> pt.TensorVariable:
        return value[..., : self.count].sum(axis=-1)


def registered(names: Names, *dimensions: str) -> tuple[str, ...]:
    model = pm.modelcontext(None)
    for dimension in dimensions:
        if dimension not in model.coords:
            model.add_coord(dimension, names.coords[dimension])
    return dimensions


def _cauchy(size: int, scale: float) -> dict[str, Any]:
    """With g integrated out, which samplers handle far better than g itself."""
    return {"nu": 1, "mu": np.zeros(size), "chol": scale * np.eye(size)}


def cauchy_vector(names: Names, term: Term, size: int, scale: float) -> pt.TensorVariable:
    """A term's standardised coefficients."""
    dims = registered(names, names.basis(term, size))
    return pm.MvStudentT(names.variable("theta", term), **_cauchy(size, scale), dims=dims)


def _constrained_vectors(submodel: Submodel, names: Names) -> dict[Term, pt.TensorVariable]:
    """The constrained terms' coefficients, from a free vector that starts with the contrasts."""
    constrained, design = submodel.cone_prior, submodel.design
    basis, columns = constrained.faces.basis[:, constrained.columns], constrained.columns
    forward = np.vstack([basis, linalg.null_space(basis).T])
    backward, count = np.linalg.inv(forward), len(basis)
    places = design.places_among(columns)
    log_constant = np.linalg.slogdet(backward)[1] - submodel.log_prior_probability[0]

    def logp(value: pt.TensorVariable) -> pt.TensorVariable:
        theta, total = value @ backward.T, np.float64(log_constant)
        for term, place in places.items():
            prior = pm.MvStudentT.dist(**_cauchy(len(place), design.scales[term]))
            total = total + pm.logp(prior, theta[..., place])
        bounded = value[..., :count] @ np.vstack([np.eye(count), constrained.faces.others]).T
        return pt.switch(pt.all(bounded > 0, axis=-1), total, -np.inf)

    def random(
        _shape: pt.TensorVariable, rng: np.random.Generator, size: pt.TensorVariable
    ) -> np.ndarray:
        shape = () if size is None else tuple(size)
        return (constrained.draws(math.prod(shape), rng) @ forward.T).reshape(*shape, -1)

    # The posterior mean lies inside the cone, since that is convex.
    start = forward @ submodel.draw(64, np.random.default_rng(0)).raw.coefficients[columns].mean(1)
    free = pm.CustomDist(
        "contrasts",
        start,
        logp=lambda value, _start: logp(value),
        random=random,
        support_point=lambda variable, _size, start: pt.full_like(variable, start),
        signature="(n)->(n)",
        default_transform=_LeadingLogs(count),
        dims=registered(names, names.basis(None, len(columns))),
    )
    return _term_vectors(names, places, backward, free)


def _term_vectors(
    names: Names, places: Mapping[Term, np.ndarray], matrix: np.ndarray, free: pt.TensorVariable
) -> dict[Term, pt.TensorVariable]:
    return {
        term: pm.Deterministic(
            names.variable("theta", term),
            # PyTensor loses the shape of a vectorised product with a 1 × 1 matrix.
            (matrix[place] * free).sum(axis=1),
            dims=registered(names, names.basis(term, len(place))),
        )
        for term, place in places.items()
    }


def _contrasted_vectors(
    design: Design, names: Names, name: str, prior: Prior
) -> dict[Term, pt.TensorVariable]:
    """The coefficients of the terms that a contrast touches, from δ and the rest of them."""
    columns, free = design.contrasted, [prior.to_pymc(name)[None]]
    if size := len(columns) - 1:
        dims = registered(names, names.basis(None, size))
        free.append(pm.MvStudentT("contrasts", **_cauchy(size, design.prior.scales[-1]), dims=dims))
    matrix = design.basis[np.ix_(columns, columns)]
    return _term_vectors(names, design.places_among(columns), matrix, pt.concatenate(free))


def at_rows(
    names: Names, name: str, effects: pt.TensorVariable, factors: list[Factor]
) -> pt.TensorVariable:
    dims = registered(names, *map(names.dimension, factors))
    variable = pm.Deterministic(name, effects, dims=dims)
    if not factors:
        return variable
    # One index is several times as quick to gather by as one for each factor.
    return variable.ravel()[pt.as_tensor(grid_codes(factors, len(factors[0].codes))[0])]


def observe_table(
    mean: pt.TensorVariable,
    sigma: pt.TensorVariable,
    projections: np.ndarray,
    ss_error: float,
    df_error: int,
) -> None:
    """Normal projections, and then the error's sum of squares.

    They make one variable, since ArviZ's LOO needs to be told which to take among several.
    """
    is_error = np.arange(len(projections) + 1) == len(projections)

    def logp(
        value: pt.TensorVariable, mean: pt.TensorVariable, sigma: pt.TensorVariable
    ) -> pt.TensorVariable:
        squares = pm.Gamma.dist(df_error / 2, 0.5 / sigma**2)
        return pt.switch(
            is_error,
            pm.logp(squares, pt.switch(is_error, value, 1.0)),
            pm.logp(pm.Normal.dist(mean, sigma), value),
        )

    def random(
        mean: pt.TensorVariable,
        sigma: pt.TensorVariable,
        rng: np.random.Generator,
        size: pt.TensorVariable,
    ) -> np.ndarray:
        normal = rng.normal(mean, sigma, size)
        return np.where(is_error, sigma**2 * rng.chisquare(df_error, normal.shape), normal)

    pm.modelcontext(None).add_coord("observation", range(len(is_error)))
    observed, means = np.append(projections, ss_error), pt.concatenate([mean, [0.0]])
    pm.CustomDist(
        "table", means, sigma, logp=logp, random=random, observed=observed, dims="observation"
    )


def fixed_part(names: Names, submodel: Submodel, unit: pt.TensorVariable) -> pt.TensorVariable:
    """What the fixed terms add to each row."""
    design, terms, vectors = submodel.design, submodel.terms, {}
    predictors, pieces = design.predictors, design.matrices.pieces(terms)
    if submodel.cone:
        vectors = _constrained_vectors(submodel, names)
    elif submodel.delta:
        vectors = _contrasted_vectors(design, names, *submodel.delta)
    for term, piece in pieces.items():
        if term not in vectors:
            vectors[term] = cauchy_vector(names, term, piece.shape[1], design.scales[term])
    total = 0.0
    for term in terms:
        group = () if predictors.has_covariate(term) else term
        unwhiten = pieces[group][predictors.spans[term]]
        coefficients = unit * ((unwhiten * predictors.slope_unit(term)) @ vectors[group])
        factors, name = predictors.factors_in(term), names.effect(predictors, term)
        contribution = at_rows(names, name, by_level(coefficients, factors), factors)
        for covariate in predictors.covariates_in(term):
            contribution = contribution * (covariate.z * covariate.unit)
        total = total + contribution
    return total


def build(submodel: Submodel) -> None:
    """Add the variables to the model on the context stack."""
    predictors, scales = submodel.design.predictors, submodel.design.scales
    names, response = Names.of(predictors), submodel.design.matrices.response
    pm.modelcontext(None).add_coord("observation", np.arange(predictors.size))
    mean, sigma = shared_mean(response.centre, response.unit), shared_sigma(response.unit)
    mean = mean + fixed_part(names, submodel, sigma)
    for random in predictors.random_terms:
        levels, term = len(random.grouping.levels), random.names
        if term in scales:
            g = pm.InverseGamma(names.variable("g", term), 0.5, scales[term] ** 2 / 2)
            sd = pt.sqrt(g)
        else:
            sd = pm.HalfStudentT(names.variable("tau", term), nu=3, sigma=1)
        pm.Deterministic(names.variable("sd", term), sigma * sd)
        dims = registered(names, names.dimension(random.grouping), names.basis(term, random.width))
        theta = pm.Normal(names.variable("theta", term), 0, sd, dims=dims)
        effects = by_level(sigma * theta, random.within, [levels])
        factors = [random.grouping, *random.within]
        contribution = at_rows(names, names.variable("effect", term), effects, factors)
        mean = mean + math.prod(
            (covariate.z for covariate in random.covariates), start=contribution
        )
    pm.Normal("y", mean, sigma, observed=response.values, dims="observation")
