"""A PyMC model's graph, evaluated for many draws at once and without compiling to machine code."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.logprob.abstract import MeasurableOp
from pymc.logprob.utils import local_remove_check_parameter
from pymc.pytensorf import collect_default_updates, reseed_rngs
from pytensor import function
from pytensor.compile.mode import Mode
from pytensor.graph import ancestors, graph_replace, vectorize_graph
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import in2out
from pytensor.tensor.random.op import RandomVariable

type Draws = Mapping[str, np.ndarray]

# Compiling takes seconds, while NumPy does a whole batch of draws in milliseconds.
_UNCOMPILED = Mode(linker="py", optimizer=None)


def parents(model: pm.Model, variable: Any, known: Collection[str] = ()) -> list[str]:
    """The nearest `known` variables and free variables that a variable is computed from."""
    stops = {model[name]: name for name in known} | {rv: rv.name for rv in model.free_RVs}
    sources = variable.owner.inputs if variable.owner else []
    return [stops[found] for found in ancestors(sources, blockers=list(stops)) if found in stops]


class Quantity:
    """A function of some named variables of a model, applied along a leading axis of draws."""

    def __init__(self, model: pm.Model, variable: Any, known: Collection[str]) -> None:
        self.model, self.variable = model, variable
        self.inputs = parents(model, variable, known)

    @cached_property
    def _cut(self) -> tuple[list[Any], Any]:
        """Placeholders for one draw of the inputs, and the variable in terms of them."""
        placeholders = {self.model[name]: self.model[name].type() for name in self.inputs}
        # A model may use one observed variable to predict another.
        data = {
            rv: pt.as_tensor(self.model.rvs_to_values[rv]).astype(rv.dtype)
            for rv in self.model.observed_RVs
            if rv is not self.variable
        }
        cut = graph_replace(self.variable, placeholders | data, strict=False)
        return list(placeholders.values()), cut

    def _expression(self, cut: Any) -> Any:
        return cut

    @cached_property
    def _batched(self) -> Callable[..., np.ndarray]:
        placeholders, cut = self._cut
        batches = [pt.tensor(dtype=p.dtype, shape=(None, *p.type.shape)) for p in placeholders]
        single = self._expression(cut)
        batched = vectorize_graph(single, dict(zip(placeholders, batches, strict=True)))
        if batched.ndim == single.ndim:
            batched = batched[None]
        return function(batches, batched, mode=_UNCOMPILED, on_unused_input="ignore")

    def _arguments(self, draws: Draws) -> list[np.ndarray]:
        return [np.asarray(draws[name], dtype=self.model[name].dtype) for name in self.inputs]

    def __call__(self, draws: Draws, size: int, rng: np.random.Generator) -> np.ndarray:
        """The quantity at each of `size` draws."""
        with np.errstate(all="ignore"):
            values = self._batched(*self._arguments(draws))
        return np.broadcast_to(values, (size, *values.shape[1:]))


class LogLikelihood(Quantity):
    """The log density of each observation of an observed variable."""

    def _expression(self, cut: Any) -> Any:
        log_density = pm.logp(cut, self.model.rvs_to_values[self.variable], warn_rvs=False)
        # Posterior draws are valid parameters, and the checks would run one draw at a time.
        graph = FunctionGraph(outputs=[log_density], clone=True, copy_inputs=False)
        in2out(local_remove_check_parameter).rewrite(graph)
        return graph.outputs[0]


class Simulation(Quantity):
    """New values of a random variable, given its parents."""

    @cached_property
    def _sampler(self) -> tuple[Callable[..., np.ndarray], list[Any], bool]:
        """A function, its generators, and whether it takes all the draws at once."""
        placeholders, cut = self._cut
        random = [v for v in ancestors([cut]) if v.owner and isinstance(v.owner.op, MeasurableOp)]
        inputs, at_once = placeholders, True
        if not placeholders:
            inputs = [pt.lscalar()]
            cut = change_dist_size(cut, inputs, expand=True)
        elif random == [cut] and isinstance(cut.owner.op, RandomVariable):
            inputs = [pt.tensor(dtype=p.dtype, shape=(None, *p.type.shape)) for p in placeholders]
            cut = vectorize_graph(cut, dict(zip(placeholders, inputs, strict=True)))
        else:
            # Vectorising a compound distribution would reuse its inner noise for every draw.
            at_once = False
        updates = collect_default_updates([cut], inputs=inputs)
        sampler = function(inputs, cut, updates=updates, mode=_UNCOMPILED, on_unused_input="ignore")
        return sampler, list(updates), at_once

    def __call__(self, draws: Draws, size: int, rng: np.random.Generator) -> np.ndarray:
        sampler, generators, at_once = self._sampler
        reseed_rngs(generators, int(rng.integers(2**62)))
        arguments = self._arguments(draws)
        with np.errstate(all="ignore"):
            if at_once:
                return sampler(*arguments or [size])
            return np.stack([sampler(*draw) for draw in zip(*arguments, strict=True)])
