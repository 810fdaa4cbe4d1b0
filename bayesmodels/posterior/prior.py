"""Draws from the proper part of a model's prior."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pymc as pm

from bayesmodels.errors import InputError
from bayesmodels.posterior.graph import Draws, Quantity, Simulation, parents

# Where an improper variable is held while the others are drawn.
_PLACEHOLDERS = {pm.Flat: 0.0, pm.HalfFlat: 1.0}
_BATCH_VALUES = 2_000_000
_MOST_VALUES = 200_000_000


class PriorDraws:
    """The free variables' prior, with its potentials. Nothing is drawn until `draws` is read."""

    def __init__(
        self, model: pm.Model, potentials: Mapping[str, str], size: int, seed: int
    ) -> None:
        self.model, self.size, self.seed = model, size, seed
        self.constraints = [p for p in model.potentials if potentials.get(p.name) == "prior"]
        self.held = {
            rv.name: value
            for rv in model.free_RVs
            for family, value in _PLACEHOLDERS.items()
            if isinstance(rv.owner.op, family)
        }
        self.improper = set(self.held)
        for variable in (*model.free_RVs, *model.deterministics, *model.observed_RVs):
            if self.improper.intersection(parents(model, variable)):
                self.improper.add(variable.name)

    @cached_property
    def _simulations(self) -> dict[str, Simulation]:
        free = (rv for rv in self.model.free_RVs if rv.name not in self.held)
        return {rv.name: Simulation(self.model, rv, ()) for rv in free}

    def _unconstrained(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        draws = {
            name: np.full((size, *self.model[name].shape.eval(mode="FAST_COMPILE")), value)
            for name, value in self.held.items()
        }
        for name, simulation in self._simulations.items():
            draws[name] = simulation(draws, size, rng)
        return draws

    @cached_property
    def draws(self) -> Draws:
        """Every free variable. Those in `improper` hold stand-ins, and must not be shown."""
        rng = np.random.default_rng(self.seed)
        draws = self._unconstrained(self.size, rng)
        if not self.constraints:
            return draws
        terms = [Quantity(self.model, potential, ()) for potential in self.constraints]
        width = max(1, sum(values[0].size for values in draws.values()))
        batch, kept, log_weights = self.size, [], np.empty(0)
        for _ in range(_MOST_VALUES // _BATCH_VALUES):
            logs = sum(term(draws, batch, rng).reshape(batch, -1).sum(1) for term in terms)
            allowed = np.asarray(logs) > -np.inf
            kept.append({name: values[allowed] for name, values in draws.items()})
            log_weights = np.append(log_weights, np.asarray(logs)[allowed])
            weights = np.exp(log_weights - log_weights.max(initial=-np.inf))
            if weights.sum() >= self.size:
                # Systematic resampling, which repeats no draw while no weight exceeds a step.
                steps = (rng.random() + np.arange(self.size)) * weights.sum() / self.size
                chosen = rng.permutation(np.searchsorted(np.cumsum(weights), steps))
                return {name: np.concatenate([k[name] for k in kept])[chosen] for name in draws}
            batch = min(10 * batch, max(1, _BATCH_VALUES // width))
            draws = self._unconstrained(batch, rng)
        raise InputError("The constraints leave too little of the prior to draw from.")
