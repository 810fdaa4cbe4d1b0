"""One hypothesis of a linear test, ready to be integrated or drawn from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.core.parameter_model import Variables
from bayesmodels.design.constraints import Cone
from bayesmodels.design.formula import Term
from bayesmodels.mixed.fixed import Target
from bayesmodels.models.linear.design import Design, Effort
from bayesmodels.models.linear.naming import Names, by_level
from bayesmodels.priors import Point, Prior
from bayesmodels.records import Evidence, Floats

if TYPE_CHECKING:
    import xarray as xr

    from bayesmodels.mixed.cones import ConePrior
    from bayesmodels.mixed.sampler import Posterior, Sampler


@dataclass(frozen=True)
class Draws:
    """One a row, on the scale of the standardised response or of η.

    Attributes
    ----------
    sigma : ndarray
        The residual SD, or the latent one.
    variances : ndarray
        Of the random terms, in units of its square.
    fixed : ndarray
        The coefficients of the predictors' fixed columns. Beside `thresholds`, the intercept is 0.
    """

    raw: Posterior
    sigma: Floats
    variances: Floats
    fixed: Floats
    thresholds: Floats


@dataclass(frozen=True, eq=False)
class Submodel:
    """Some fixed terms, and perhaps a constraint on them or the prior of the design's contrast."""

    design: Design
    terms: Sequence[Term]
    name: str = ""
    cone: Cone | None = None
    delta: tuple[str, Prior] | None = None

    @cached_property
    def target(self) -> Target:
        design = self.design
        columns = design.columns(np.array([term in self.terms for term in design.predictors.spans]))
        contrasts = None if self.cone is None else design.over_columns(self.cone.contrasts)
        if self.delta:
            (lower, upper), place = self.delta[1].support, design.contrasted[0]
            columns[place] = self.delta[1] != Point(0)
            if (lower == 0) != (upper == 0):
                contrasts = np.eye(len(columns))[[place]] * (1 if lower == 0 else -1)
        return Target(self.name, columns, contrasts)

    @cached_property
    def sampler(self) -> Sampler:
        from bayesmodels.mixed.evidence import sampler_for

        return sampler_for(self.design.problem, self.target)

    @cached_property
    def cone_prior(self) -> ConePrior:
        from bayesmodels.mixed.cones import ConePrior

        assert self.sampler.faces
        return ConePrior(self.design.prior, self.sampler.faces)

    @cached_property
    def log_prior_probability(self) -> tuple[float, float]:
        """Of the target's contrasts, with its error."""
        if self.cone is None:
            return -math.log(2) * (self.target.contrasts is not None), 0.0
        known = self.cone.log_prior_probability
        return self.cone_prior.log_probability() if known is None else (known, 0.0)

    def evidence(self, effort: Effort) -> Evidence:
        (found,), (log, se) = (
            self.design.evidences([self.target], effort),
            self.log_prior_probability,
        )
        return Evidence.relative_to(found.log, found.remainder - log, math.hypot(found.se, se))

    def draw(self, size: int, rng: np.random.Generator, effects: bool = False) -> Draws:
        design, raw = self.design, self.sampler.posterior(self.target.columns, size, rng, effects)
        sds = [block.parameters(own)[0] for block, own in design.hyperprior.by_block(raw.scores)]
        located, slopes = np.split(design.basis @ raw.coefficients * raw.sigma, [design.locations])
        thresholds = located[: design.thresholds]
        fixed = np.vstack([located[:1] * (not design.thresholds), design.unit * slopes])
        variances = np.vstack([np.empty((0, size)), *sds]) ** 2
        return Draws(raw, design.unit * raw.sigma, variances.T, fixed.T, thresholds.T)

    def fixed_variables(self, names: Names, draws: Draws) -> Variables:
        """The standardised coefficients, named as in the PyMC model."""
        variables: Variables = {}
        for term, piece in self.design.matrices.pieces(self.terms).items():
            theta = draws.fixed @ np.linalg.pinv(piece).T / draws.sigma[:, None]
            dims = "draw", names.basis(term, theta.shape[1])
            variables[names.variable("theta", term)] = dims, theta
        if self.delta:
            own = draws.raw.coefficients[self.design.contrasted]
            variables[self.delta[0]] = "draw", own[0]
            if len(own) > 1:
                variables["contrasts"] = ("draw", names.basis(None, len(own) - 1)), own[1:].T
        return variables

    def dataset(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        """Draws of a normal model with independent random terms, in the data's units."""
        import xarray as xr

        matrices, draws = self.design.matrices, self.draw(size, rng, effects=True)
        predictors, response = matrices.predictors, matrices.response
        names, sigma = Names.of(predictors), response.unit * draws.sigma
        variables: Variables = {
            "mu": ("draw", response.centre + response.unit * draws.fixed[:, 0]),
            "sigma": ("draw", sigma),
        }
        for term in self.terms:
            factors, unit = predictors.factors_in(term), response.unit * predictors.slope_unit(term)
            values = by_level(draws.fixed[:, predictors.spans[term]] * unit, factors, [size])
            dims = ("draw", *map(names.dimension, factors))
            variables[names.effect(predictors, term)] = dims, values
        variables |= self.fixed_variables(names, draws)
        auxiliary = {}
        parts = zip(matrices.by_term(draws.raw.effects), draws.variances.T, strict=True)
        for (random, standard), variance in parts:
            sd = sigma * np.sqrt(variance)
            effects = by_level(sd[:, None, None] * standard, random.within, standard.shape[:2])
            dims = ("draw", *map(names.dimension, (random.grouping, *random.within)))
            variables[names.variable("sd", random.names)] = "draw", sd
            variables[names.variable("effect", random.names)] = dims, effects
            # Solving the PyMC model for these would take longer than drawing everything.
            auxiliary[names.variable("theta", random.names)] = (
                (*dims[:2], names.basis(random.names, random.width)),
                np.sqrt(variance)[:, None, None] * standard,
                {"auxiliary": 1},
            )
        return xr.Dataset({**variables, **auxiliary}, names.coords)
