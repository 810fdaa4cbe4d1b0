"""Draws from the proper part of a model's prior."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Variable

from bayesmodels.graph.batched import GRAPH_LOCK
from bayesmodels.graph.layout import evaluated, plain
from bayesmodels.graph.prior_draws import can_draw
from bayesmodels.graph.quantities import Draws, Quantity, Simulated, parents
from bayesmodels.graph.roles import (
    constraints_among,
    flat_variables,
    has_own_transform,
    sort_potentials,
)
from bayesmodels.graph.target import build_target
from bayesmodels.numerics.context import numerical_context
from bayesmodels.smc.sampler import sample

# Constraints that keep a smaller share of the prior than this are left to SMC.
_RAREST = 0.005
# Only draws are wanted of that run, so its evidence may be rough.
_SMC_ERRORS = (0.05, 0.2)


class PriorDraws:
    """The free variables' prior, with its potentials. Nothing is drawn until `draws` is read.

    Attributes
    ----------
    improper : set of str
        The variables that have an improper prior, or depend on one that has.
    """

    def __init__(
        self, model: pm.Model, potentials: Mapping[str, str], size: int, seed: int
    ) -> None:
        self.model, self.size, self.seed = model, size, seed
        self.flat = flat_variables(model)
        self.proper = [rv for rv in model.free_RVs if rv not in self.flat]
        self.improper = {rv.name for rv in self.flat}
        self.constraints = constraints_among(model, sort_potentials(model, potentials)[0])
        for variable in (*self.proper, *model.deterministics, *model.observed_RVs):
            if self.improper.intersection(parents(model, variable)):
                self.improper.add(variable.name)

    @cached_property
    def draws(self) -> Draws:
        """Every free variable. Those in `improper` hold stand-ins, and must not be shown."""
        rng = np.random.default_rng(self.seed)
        direct = all(can_draw(self.model, rv) for rv in self.proper)
        draws = self._by_rejection(rng) if direct else None
        return self._by_smc(rng) if draws is None else draws

    @cached_property
    def _held(self) -> Draws:
        """Any value will do: a constraint's probability can't depend on an improper variable."""
        return {rv.name: np.ones((self.size, *evaluated(rv.shape))) for rv in self.flat}

    def _reach(self, rv: Variable) -> Variable:
        """A transform, such as an ordering, confines the prior to the values that it can make."""
        transform, inputs = self.model.rvs_to_transforms[rv], rv.owner.inputs
        again = transform.backward(transform.forward(rv, *inputs), *inputs)
        return pt.switch(pt.isclose(plain(again), plain(rv)), 0.0, -np.inf)

    def _by_rejection(self, rng: np.random.Generator) -> Draws | None:
        simulations = {rv.name: Simulated(self.model, rv) for rv in self.proper}
        reach = [self._reach(rv) for rv in self.proper if has_own_transform(self.model, rv)]
        terms = [Quantity(self.model, term) for term in (*self.constraints, *reach)]
        kept, found, tried = [], 0, 0
        while found < self.size:
            draws = dict(self._held)
            for name, simulation in simulations.items():
                draws[name] = simulation(draws, self.size, rng)
            logs = np.zeros(self.size)
            for term in terms:
                logs += term(draws, self.size, rng).reshape(self.size, -1).sum(axis=1)
            allowed = logs > -np.inf
            found, tried = found + int(allowed.sum()), tried + self.size
            is_soft = allowed.any() and np.ptp(logs[allowed]) > 0
            if is_soft or found + 3 < _RAREST * tried:
                return None
            kept.append({name: values[allowed] for name, values in draws.items()})
        return {name: np.concatenate([k[name] for k in kept])[: self.size] for name in kept[0]}

    def _by_smc(self, rng: np.random.Generator) -> Draws:
        with GRAPH_LOCK:
            pinned = dict.fromkeys(self.flat, 0.3)
            target = build_target(self.model, self.proper, self.constraints, (), pinned)
        with numerical_context():
            run = sample(target, _SMC_ERRORS, rng, None, lambda _: None)
        draws = {name: values[0] for name, values in run.draws(1, self.size, rng).items()}
        return {**self._held, **draws}
