"""Parts of a PyMC model, evaluated for many draws at once and without compiling to machine code."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size, rv_size_is_none
from pymc.logprob.abstract import MeasurableOp
from pytensor.compile.mode import Mode
from pytensor.graph import Variable, ancestors, graph_replace
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.utils import compute_batch_shape

from bayesmodels.graph.batched import GRAPH_LOCK, Batched
from bayesmodels.graph.densities import restored
from bayesmodels.graph.layout import Slot, frozen, like, plain
from bayesmodels.graph.rewrites import simplified

type Draws = Mapping[str, np.ndarray]

_DITHER = 1e-12


def parents(model: pm.Model, variable: Variable, known: Collection[str] = ()) -> list[str]:
    """The nearest `known` variables and free variables that a variable is computed from."""
    stops = {model[name]: name for name in known} | {rv: rv.name for rv in model.free_RVs}
    sources = variable.owner.inputs if variable.owner else []
    blockers = [*stops, *model.observed_RVs]
    return [stops[found] for found in ancestors(sources, blockers) if found in stops]


class Quantity:
    """A variable of a model as a function of named ones, along a leading axis of draws.

    The named ones may be deterministic in the model: the graph is cut where they stand.
    """

    def __init__(self, model: pm.Model, variable: Variable, known: Collection[str] = ()) -> None:
        self.model, self.variable = model, variable
        self.inputs = parents(model, variable, known)
        self._function: Any = None

    def __call__(self, draws: Draws, size: int, rng: np.random.Generator) -> np.ndarray:
        """The quantity at each of `size` draws."""
        columns = [np.reshape(draws[name], (size, -1)) for name in self.inputs]
        with GRAPH_LOCK:
            if self._function is None:
                self._function = self._compiled(*self._cut(draws))
        return self._evaluated(np.concatenate([np.empty((size, 0)), *columns], axis=1), rng)

    def _cut(self, draws: Draws) -> tuple[Variable, Variable]:
        """A vector that holds one draw of the inputs, and the variable in terms of it."""
        slots, first = [], 0
        for name in self.inputs:
            slots.append(Slot(name, "real", draws[name].shape[1:], first))
            first += slots[-1].size
        point = pt.tensor("point", shape=(first,), dtype="float64")
        stand_ins = {self.model[s.name]: like(self.model[s.name], s.read(point)) for s in slots}
        # A model may use one observed variable to predict another.
        for rv in self.model.observed_RVs:
            if rv is not self.variable:
                stand_ins[rv] = like(rv, plain(self.model.rvs_to_values[rv]))
        return point, graph_replace(self.variable, stand_ins, strict=False)

    def _compiled(self, point: Variable, cut: Variable) -> Any:
        return Batched(point, frozen([plain(cut)]))

    def _evaluated(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._function(points)[0]


class LogLikelihood(Quantity):
    """The log density of each observation of an observed variable, or of a potential."""

    def _compiled(self, point: Variable, cut: Variable) -> Any:
        data = self.model.rvs_to_values.get(self.variable)
        log_density = cut if data is None else restored(cut, pm.logp(cut, data, warn_rvs=False))
        return Batched(point, simplified([point], frozen([plain(log_density)])))

    def _evaluated(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        values = super()._evaluated(points, rng)
        if len(np.unique(points.sum(axis=1))) > 0.99 * len(points):
            return values
        # Draws tie under a point hypothesis, and az.loo refuses a tail of equal values.
        noise = rng.uniform(-_DITHER, _DITHER, len(points)).reshape(-1, *[1] * (values.ndim - 1))
        return values + noise * np.where(np.isfinite(values), np.maximum(abs(values), 1), 0)


class Simulated(Quantity):
    """New values of a random variable, given its parents."""

    def _compiled(self, point: Variable, cut: Variable) -> Any:
        random = [v for v in ancestors([cut]) if v.owner and isinstance(v.owner.op, MeasurableOp)]
        op = cut.owner.op
        if random == [cut] and isinstance(op, RandomVariable):
            parameters, size = op.dist_params(cut.owner), op.size_param(cut.owner)
            if rv_size_is_none(size):
                size = compute_batch_shape(parameters, op.ndims_params) if parameters else ()
            return Batched(point, frozen([*parameters, pt.as_tensor(size, ndim=1, dtype="int64")]))
        return point, plain(cut)

    @np.errstate(all="ignore")
    def _evaluated(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if isinstance(self._function, Batched):
            *parameters, shapes = self._function(points)
            size = (len(points), *map(int, shapes[0]))
            values = self.variable.owner.op.rng_fn(rng, *parameters, size)
            return np.asarray(values, self.variable.dtype)
        point, variable = self._function
        mode, seed = Mode("py", "fast_compile"), int(rng.integers(2**62))
        with GRAPH_LOCK:
            if not self.inputs and isinstance(variable.owner.op, pm.SymbolicRandomVariable):
                many = change_dist_size(variable, (len(points),), expand=True)
                return pm.compile([], many, seed, mode=mode)()
            # Vectorising a compound distribution would reuse its inner noise for every draw.
            draw = pm.compile([point], variable, seed, mode=mode, on_unused_input="ignore")
            return np.stack([draw(row) for row in points])
