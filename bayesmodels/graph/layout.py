"""Where each free variable of a model sits in a particle.

A particle is one row of numbers: first the real coordinates, then the categories, counted from 0.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pymc.distributions.transforms import CholeskyCovPacked
from pymc.logprob.transforms import CircularTransform
from pytensor.compile import SharedVariable
from pytensor.graph import Variable, graph_replace
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor.random.type import RandomType
from pytensor.xtensor.type import XTensorType, as_xtensor

from bayesmodels.graph.densities import core_operation, is_gaussian
from bayesmodels.graph.roles import direct_parameters

MAX_CATEGORIES = 128  # integers with a wider range are rounded from continuous values


@dataclass(frozen=True)
class Slot:
    """The columns of one variable, on the scale of PyMC's transform.

    A long multivariate Student-t also gets a slot for the scale that it mixes over, given which
    it is normal and far easier to fit. `gaussian` and `walk` say whether the prior is normal, and
    whether it is a random walk.
    """

    name: str
    kind: Literal["real", "angle", "cholesky", "integer", "category"]
    shape: tuple[int, ...]
    first: int = 0
    lowest: int = 0
    categories: int = 0
    transformed: bool = False
    gaussian: bool = False
    walk: bool = False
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

    def to_value(self, raw: Variable) -> tuple[Variable, list[Variable]]:
        """Real coordinates on the scale of PyMC's transform, and the terms of the log Jacobian."""
        if self.kind == "angle":
            # PyMC's circular transform repeats the density for ever: cover one period.
            log_jacobian = np.log(2 * np.pi) - pt.softplus(raw) - pt.softplus(-raw)
            return np.pi * pt.tanh(raw / 2), [log_jacobian]
        if self.kind != "cholesky":
            return raw, []
        # PyMC's entries shrink with their row's SD, which is a funnel. These are the log of that
        # SD, and the arcsinh of each entry over the diagonal one.
        diagonal, same_row = self._triangle()
        ratios = pt.sinh(raw * ~diagonal)
        log_diagonal = same_row @ (raw * diagonal) - pt.log1p(same_row @ ratios**2) / 2
        value = diagonal * log_diagonal + pt.exp(log_diagonal) * ratios
        return value, [~diagonal * log_diagonal + pt.log1p(ratios**2) / 2]

    def from_value(self, value: Variable) -> Variable:
        """The inverse of `to_value`."""
        if self.kind == "angle":
            return 2 * pt.arctanh(value / np.pi)
        if self.kind != "cholesky":
            return value
        diagonal, same_row = self._triangle()
        ratios = ~diagonal * value * pt.exp(-same_row @ (value * diagonal))
        return diagonal * (value + pt.log1p(same_row @ ratios**2) / 2) + pt.arcsinh(ratios)

    def _triangle(self) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
        """Of a packed lower triangle: which entries are diagonal, and which share a row."""
        rows, columns = np.tril_indices(math.isqrt(2 * self.size))
        return rows == columns, np.equal.outer(rows, rows).astype(float)


def packed(slots: Iterable[Slot], first: int = 0) -> list[Slot]:
    """The same slots side by side, in a particle of their own."""
    moved = []
    for slot in slots:
        moved.append(replace(slot, first=first))
        first += slot.size
    return moved


def columns_of(slots: Iterable[Slot]) -> NDArray[np.intp]:
    return np.concatenate([np.empty(0, np.intp), *(np.r_[slot.columns] for slot in slots)])


def joined(parts: Iterable[Variable]) -> Variable:
    return pt.concatenate([pt.zeros(0), *(part.ravel() for part in parts)])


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
                _real_kind(transform, shape),
                shape,
                transformed=transform is not None,
                gaussian=is_gaussian(model, variable),
                walk=isinstance(variable.owner.op, pm.RandomWalk.rv_type),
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
        slots[variable] = replace(
            slot, first=first, gaussian=slot.gaussian or bool(scale), mixing_scale=scale
        )
        first += slot.size
    return slots


def _real_kind(transform: object, shape: tuple[int, ...]) -> Literal["real", "angle", "cholesky"]:
    if isinstance(transform, CholeskyCovPacked) and len(shape) == 1:
        return "cholesky"
    return "angle" if isinstance(transform, CircularTransform) else "real"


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
