"""One hypothesis of a linear test, ready to be integrated or drawn from."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.analytic.constrained import ConstrainedModel
from bayesmodels.analytic.g_integral import integrate, posterior_g
from bayesmodels.analytic.linear_model import LinearModel
from bayesmodels.core.parameter_model import Variables
from bayesmodels.design.constraints import Cone
from bayesmodels.design.formula import Term
from bayesmodels.design.matrices import Compiled, Matrices
from bayesmodels.models.linear.naming import Names, by_level
from bayesmodels.records import Floats

if TYPE_CHECKING:
    import xarray as xr

# Small SDs trade off against each other, so the usual error would take ten times as long.
_TRIALS_LENIENCY = 6


@dataclass(frozen=True)
class Draws:
    """In units of the standardised response. `fixed` is over all the design's fixed columns."""

    g: Floats
    sigma: Floats
    dense: Floats
    fixed: Floats


class Submodel:
    """Some fixed terms, with their scales and perhaps a constraint."""

    def __init__(
        self,
        matrices: Matrices,
        terms: Sequence[Term],
        scales: Mapping[Term, float],
        cone: Cone | None = None,
    ) -> None:
        self.matrices, self.predictors = matrices, matrices.predictors
        self.terms, self.scales = terms, scales
        self.cone = cone if cone is not None and len(cone.contrasts) else None
        self.compiled: Compiled = matrices.compile(terms, scales)
        self.model = self.compiled.model

    @cached_property
    def constrained(self) -> ConstrainedModel | None:
        if self.cone is None:
            return None
        rows = self.cone.contrasts @ self.compiled.expansion
        return ConstrainedModel(self.model, np.pad(rows, ((0, 0), (self.model.intercept, 0))))

    @cached_property
    def log_prior_probability(self) -> tuple[float, float]:
        """Of the constraint, with its error."""
        if self.cone is None or self.constrained is None:
            return 0.0, 0.0
        if self.cone.log_prior_probability is not None:
            return self.cone.log_prior_probability, 0.0
        return self.constrained.log_prior_probability()

    @property
    def _integrand(self) -> LinearModel | ConstrainedModel:
        return self.constrained or self.model

    def log_bayes_factor(self) -> tuple[float, float]:
        """Over the intercept alone, with its error."""
        if not self.model.groups:
            return 0.0, 0.0
        is_by_trial = any(group.is_half_t for group in self.model.groups)
        log_bf, error = integrate(self._integrand, _TRIALS_LENIENCY if is_by_trial else 1)
        log_probability, prior_error = self.log_prior_probability
        return log_bf - log_probability, math.hypot(error, prior_error)

    def draw(self, size: int, rng: np.random.Generator) -> Draws:
        g, state = posterior_g(self._integrand, size, rng)
        sigma, dense = self._integrand.draw(g, state, rng)
        return Draws(g, sigma, dense, dense[:, self.model.intercept :] @ self.compiled.expansion.T)

    def dataset(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        """Draws named as in the PyMC model, in the data's units."""
        import xarray as xr

        draws, names, response = (
            self.draw(size, rng),
            Names.of(self.predictors),
            self.matrices.response,
        )
        variables: Variables = {
            "mu": ("draw", response.centre + response.unit * draws.fixed[:, 0]),
            "sigma": ("draw", response.unit * draws.sigma),
        }
        for term in self.terms:
            factors = self.predictors.factors_in(term)
            values = draws.fixed[:, self.predictors.spans[term]] * (
                response.unit * self.predictors.slope_unit(term)
            )
            dims = ("draw", *map(names.dimension, factors))
            variables[names.effect(self.predictors, term)] = dims, by_level(values, factors, [size])
        for term, columns in self.compiled.columns.items():
            theta = draws.dense[:, self.model.intercept + columns] / draws.sigma[:, None]
            variables[names.variable("theta", term)] = (
                ("draw", names.basis(term, len(columns))),
                theta,
            )
        for random, values in zip(
            self.matrices.random_terms, self._random_effects(draws, rng), strict=True
        ):
            # Drawn afresh given the effects, which takes g off its grid.
            if random.names in self.scales:
                df, prior = 1, np.full(size, self.scales[random.names] ** 2)
            else:
                # A half Student-t SD has an inverse gamma square, given this gamma variable.
                g = draws.g[:, self.matrices.random_terms.index(random)]
                df, prior = 3, 6 * rng.gamma(2, 1 / (3 / g + 1))
            squares = (values**2).sum(axis=(1, 2)) + prior * draws.sigma**2
            sd = np.sqrt(squares / rng.chisquare(df + values[0].size, size))
            dims = ("draw", *map(names.dimension, (random.grouping, *random.within)))
            effects = by_level(response.unit * values, random.within, values.shape[:2])
            variables[names.variable("sd", random.names)] = "draw", response.unit * sd
            variables[names.variable("effect", random.names)] = dims, effects
        return xr.Dataset(variables, names.coords)

    def _random_effects(self, draws: Draws, rng: np.random.Generator) -> list[Floats]:
        """For each random term, an array (draws, levels, width)."""
        if not (blocked := self.matrices.blocked):
            return []
        blocks = self.model.draw_blocks(draws.g, draws.sigma, draws.dense, rng)
        effects = [blocks[:, :, self.model.products.block_terms == i] for i in range(len(blocked))]
        for group, term in enumerate(self.matrices.crossed, len(blocked)):
            values = draws.dense[:, self.model.column_groups == group]
            effects.append(values.reshape(len(values), -1, term.width))
        return effects
