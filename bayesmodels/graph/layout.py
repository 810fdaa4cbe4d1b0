"""Where each free variable of a model sits in a particle.

A particle is one row of numbers: first the real coordinates, then the categories, counted from 0.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pymc.logprob.transforms import CircularTransform
from pytensor.compile import SharedVariable
from pytensor.graph import Variable, graph_replace
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor.random.type import RandomType
from pytensor.xtensor.type import XTensorType, as_xtensor

from bayesmodels.graph.densities import core_operation
from bayesmodels.graph.roles import direct_parameters

MAX_CATEGORIES = 128  # integers with a wider range are rounded from continuous values


@dataclass(frozen=True)
class Slot:
    """The columns of one variable, on the scale of PyMC's transform.

    A long multivariate Student-t also gets a slot for the scale that it mixes over, given which
    it is normal and far easier to fit.
    """

    name: str
    kind: Literal["real", "angle", "integer", "category"]
    shape: tuple[int, ...]
    first: int = 0
    lowest: int = 0
    categories: int = 0
    transformed: bool = False
    mixing_scale: "Slot | None" = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def columns(self) -> slice:
        return slice(self.first, self.first + self.size)

    def read(self, point: Variable) -> Variable:
        """This variable's part of a particle, in its own shape."""
        if not self.shape:
            return point[self.first]
        part = pt.specify_shape(point[self.columns], self.size)
        return part.reshape(self.shape)


def plain(variable: Variable) -> Variable:
    """A tensor without named dimensions."""
    return pt.as_tensor(variable, allow_xtensor_conversion=True)


def evaluated(variable: Variable, given: Mapping[Variable, NDArray] | None = None) -> NDArray:
    """The value of an expression, found without compiling."""
    return plain(variable).eval(given or {}, mode="FAST_COMPILE", on_unused_input="ignore")


def like(template: Variable, values: Variable) -> Variable:
    """Values that can stand in for the template in a graph."""
    values = values.astype(template.dtype)
    if isinstance(template.type, XTensorType):
        return as_xtensor(values, dims=template.type.dims)
    return values


def frozen(outputs: Sequence[Variable]) -> list[Variable]:
    """Graphs that hold today's value of each `pm.Data`, whatever is set later."""
    constants = {
        shared: shared.type.make_constant(shared.get_value(), name=shared.name)
        for shared in graph_inputs(outputs)
        if isinstance(shared, SharedVariable) and not isinstance(shared.type, RandomType)
    }
    return graph_replace(list(outputs), constants, strict=False) if constants else list(outputs)


def lay_out(
    model: pm.Model, variables: Sequence[Variable], mixed_from: float = math.inf
) -> dict[Variable, Slot]:
    """A slot for each variable. Student-t vectors of `mixed_from` values get a mixing scale."""
    shapes = model.eval_rv_shapes()
    slots = {}
    for variable in variables:
        shape = tuple(map(int, shapes[model.rvs_to_values[variable].name]))
        if variable.dtype.startswith("float"):
            transform = model.rvs_to_transforms[variable]
            slots[variable] = Slot(
                variable.name,
                "angle" if isinstance(transform, CircularTransform) else "real",
                shape,
                transformed=transform is not None,
            )
        else:
            lowest, count = _categories(model, variable)
            kind: Literal["category", "integer"] = "category" if count else "integer"
            slots[variable] = Slot(variable.name, kind, shape, lowest=lowest, categories=count)
    first = 0
    for variable in sorted(variables, key=lambda each: slots[each].kind == "category"):
        slot, scale = slots[variable], None
        if slot.size >= mixed_from and _is_student_t_vector(model, variable, slot):
            scale, first = Slot(slot.name, "real", (), first), first + 1
        slots[variable] = replace(slot, first=first, mixing_scale=scale)
        first += slot.size
    return slots


def _is_student_t_vector(model: pm.Model, variable: Variable, slot: Slot) -> bool:
    return (
        isinstance(variable.owner.op, pm.MvStudentT.rv_type)
        and model.rvs_to_transforms[variable] is None
        and len(slot.shape) == 1
    )


def _categories(model: pm.Model, variable: Variable) -> tuple[int, int]:
    """The lowest value and number of values of an unordered or short range; else no values."""
    op = core_operation(variable.owner)
    if isinstance(op, pm.Bernoulli.rv_type):
        return 0, 2
    if isinstance(op, pm.Categorical.rv_type):
        weights = variable.owner.inputs[-1]
        if isinstance(weights.type, XTensorType):
            [axis] = set(weights.type.dims) - set(variable.type.dims)
            return 0, int(evaluated(weights.sizes[axis]))
        return 0, int(evaluated(weights.shape[-1]))
    if isinstance(op, pm.DiscreteUniform.rv_type) and not direct_parameters(model, variable):
        lower, upper = map(evaluated, variable.owner.inputs[-2:])
        if (count := int(np.max(upper) - np.min(lower)) + 1) <= MAX_CATEGORIES:
            return int(np.min(lower)), count
    return 0, 0
