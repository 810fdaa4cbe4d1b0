"""Draws from a model's prior, as fully centred particles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.custom import CustomDistRV
from pymc.pytensorf import toposort_replace
from pytensor.compile import SharedVariable
from pytensor.graph import FunctionGraph, Variable, graph_replace
from pytensor.graph.traversal import graph_inputs

from bayesmodels.graph.batched import DOMAIN_ERRORS, GRAPH_LOCK
from bayesmodels.graph.densities import all_operations
from bayesmodels.graph.hierarchy import mixing_precision, scale_mixture
from bayesmodels.graph.layout import Slot, frozen, like, plain
from bayesmodels.graph.rewrites import NUMPY_MODE
from bayesmodels.records import Floats

# How far from zero a transformed value can lie before its inverse rounds.
_REACHES = {"log": 300.0, "logodds": 30.0}


@dataclass(frozen=True)
class PriorParticles:
    """Fills in the variables that can be drawn, given those that can't.

    Attributes
    ----------
    drawn
        Names of the variables that have a proper prior and a random generator.
    """

    given: Variable
    particle: Variable
    drawn: frozenset[str]

    @classmethod
    def of(
        cls,
        model: pm.Model,
        slots: Mapping[Variable, Slot],
        flat: Sequence[Variable],
        values: Mapping[Variable, Variable],
    ) -> "PriorParticles":
        """`values` is read only for the pinned variables, which have no slot."""
        given = pt.dvector("given")
        known = {variable: model.rvs_to_values[variable] for variable in model.observed_RVs}
        parts = {}
        for variable in model.free_RVs:
            placeholder, slot = model.rvs_to_values[variable], slots.get(variable)
            transform, inputs = model.rvs_to_transforms[variable], variable.owner.inputs
            if slot and slot.mixing_scale:
                parts[slot.mixing_scale] = log_scale = -pt.log(mixing_precision(variable)).sum() / 2
                normal = pm.MvNormal.dist(pt.zeros(slot.shape), inputs[-1])
                parts[slot] = known[variable] = scale_mixture(variable, log_scale).value(normal)
            elif slot and variable not in flat and can_draw(model, variable):
                value = plain(transform.forward(variable, *inputs) if transform else variable)
                if reach := _REACHES.get(getattr(transform, "name", "")):
                    # A draw that rounds to the edge of its range is no valid parameter of another.
                    twin = variable.owner.clone().outputs[variable.index]
                    value = pt.clip(plain(transform.forward(twin, *inputs)), -reach, reach)
                    known[variable] = transform.backward(like(placeholder, value), *inputs)
                parts[slot] = slot.from_value(value)
            elif placeholder in values:
                value = like(placeholder, slot.read(given)) if slot else values[placeholder]
                known[variable] = transform.backward(value, *inputs) if transform else value
        particle = given
        for slot, part in parts.items():
            particle = particle[slot.columns].set(part.ravel() - slot.lowest)
        # In place and in order, since what stands in for a variable may mention its parents.
        graph = FunctionGraph(
            outputs=[particle, *known, *known.values()], clone=True, copy_inputs=False
        )
        copies = graph.outputs[1:]
        pairs = list(zip(copies[: len(known)], copies[len(known) :], strict=True))
        toposort_replace(graph, pairs, reverse=True)
        return cls(given, frozen(graph.outputs[:1])[0], frozenset(slot.name for slot in parts))

    def __call__(self, given: Floats, rng: np.random.Generator) -> tuple[Floats, float]:
        """One draw for each row, and the share that failed.

        Those hold NaN, as do values outside the range of a transform.
        """
        with GRAPH_LOCK:
            # Fresh generators leave those of the user's model as they were.
            generators = [
                each for each in graph_inputs([self.particle]) if isinstance(each, SharedVariable)
            ]
            fresh = {each: pytensor.shared(rng.spawn(1)[0]) for each in generators}
            particle = graph_replace(self.particle, fresh, strict=False)
            draw = pm.compile([self.given], particle, random_seed=False, mode=NUMPY_MODE)
        draw.trust_input = True
        points, failures = np.full_like(given, np.nan), 0
        with np.errstate(all="ignore"):
            for index, row in enumerate(given):
                try:
                    points[index] = draw(row)
                except DOMAIN_ERRORS as error:
                    # A vague prior overflows, which is no fault of its parameters.
                    failures += not isinstance(error, ArithmeticError)
                    # A failed call leaves its generators where they were.
                    for generator in fresh.values():
                        generator.set_value(rng.spawn(1)[0])
        return points, failures / len(given)


def can_draw(model: pm.Model, variable: Variable) -> bool:
    """False if the variable involves a `pm.CustomDist` that was given no generator."""
    custom = (op for op in all_operations(model, variable) if isinstance(op, CustomDistRV))
    return all(map(_has_generator, custom))


def _has_generator(op: CustomDistRV) -> bool:
    # PyMC's stand-in for a missing generator raises whatever it is given.
    try:
        op.rng_fn(None, None)
    except Exception as error:
        return not isinstance(error, NotImplementedError)
    return True
