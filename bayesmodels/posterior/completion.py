"""A model's free variables, worked back from draws of its deterministics.

PyMC ignores the deterministics in a trace, and draws any free variable that it lacks from the
prior. So a tree must hold them all.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from functools import reduce

import numpy as np
import pymc as pm
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.graph import Variable, graph_replace
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import Reshape

from bayesmodels.graph.batched import GRAPH_LOCK, Batched
from bayesmodels.graph.layout import evaluated, frozen
from bayesmodels.graph.quantities import Draws, Quantity, parents
from bayesmodels.priors.translation import sources_of

# An expression of unknown variables, and what it equals in terms of known ones.
type Equation = tuple[Variable, Variable]

_INVERSES = {
    ps.Identity: lambda value: value,
    ps.Neg: pt.neg,
    ps.Exp: pt.log,
    ps.Log: pt.exp,
    ps.Sqrt: pt.square,
    ps.Sigmoid: pm.math.logit,
}


def completed(
    model: pm.Model, draws: Draws, size: int, rng: np.random.Generator
) -> dict[str, np.ndarray] | None:
    """The variables that `draws` lacks; None if it doesn't determine every free one."""
    known = {name: values for name, values in draws.items() if name in model.named_vars}
    while missing := [rv for rv in model.free_RVs if rv.name not in known]:
        count = len(known)
        for variable in model.deterministics:
            if variable.name in known and (sources := sources_of(variable)):
                known = sources(known[variable.name], rng) | known
        for variable in missing:
            if variable.name not in known:
                with GRAPH_LOCK:
                    values = _solved(model, variable, known, size, rng)
                known |= {} if values is None else {variable.name: values}
        if len(known) == count:
            return None
    return {name: values for name, values in known.items() if name not in draws}


def _solved(
    model: pm.Model, free: Variable, known: Draws, size: int, rng: np.random.Generator
) -> np.ndarray | None:
    """A free variable, from the deterministics in which it's the only unknown."""
    equations = [
        _isolated(model, each, known)
        for each in model.deterministics
        if each.name in known
        and isinstance(each, pt.TensorVariable)
        and set(parents(model, each, known)) - set(known) == {free.name}
    ]
    if not equations or not free.dtype.startswith("float"):
        return None

    def at_draws(value: Variable) -> np.ndarray:
        if (direct := _arithmetic(value, known)) is not None:
            return direct
        return np.array(Quantity(model, value.copy(), known)(known, size, rng))

    for expression, value in equations:
        if expression is free:
            return at_draws(value)
    if any(set(parents(model, left.copy(), known)) != {free.name} for left, _ in equations):
        return None
    left, right = (
        pt.concatenate([each.ravel() for each in side]) for side in zip(*equations, strict=True)
    )
    return _linear_solution(free, left, at_draws(right))


def _arithmetic(value: Variable, known: Draws) -> np.ndarray | None:
    """A scalar expression of ufuncs at each draw, which is quicker than compiling it."""
    if value.ndim:
        return None
    if value.name in known:
        return known[value.name]
    if isinstance(value, pt.TensorConstant):
        return value.data
    name, count, _ = getattr(value.owner and value.owner.op, "nfunc_spec", None) or ("", 0, 0)
    if not (operation := getattr(np, name, None)) or len(value.owner.inputs) != count:
        return None
    operands = [_arithmetic(each, known) for each in value.owner.inputs]
    return None if any(each is None for each in operands) else operation(*operands)


def _isolated(model: pm.Model, deterministic: Variable, known: Collection[str]) -> Equation:
    """Undo a deterministic's operations, from the outside in, as far as they can be undone."""

    def is_unknown(variable: Variable) -> bool:
        return not set(parents(model, variable.copy(), known)) <= set(known)

    expression, value = deterministic, deterministic
    while expression not in model.free_RVs:
        inputs = expression.owner.inputs
        # The shape that a reshape is given may mention the unknown, but says nothing of it.
        inputs = inputs[:1] if isinstance(expression.owner.op, Reshape) else inputs
        if not all(isinstance(each, pt.TensorVariable) for each in inputs):
            break
        places = [index for index, each in enumerate(inputs) if is_unknown(each)]
        if len(places) != 1 or (inverse := _undone(expression, places[0], value)) is None:
            break
        expression, value = inputs[places[0]], inverse
    return expression, value


def _undone(expression: Variable, place: int, value: Variable) -> Variable | None:
    """The input at `place` for which the expression has this value."""
    op, inputs = expression.owner.op, expression.owner.inputs
    unknown, others = inputs[place], [*inputs[:place], *inputs[place + 1 :]]
    if isinstance(op, ViewOp):
        return value
    if isinstance(op, Reshape) or (isinstance(op, DimShuffle) and op.shuffle == sorted(op.shuffle)):
        return value.reshape(tuple(evaluated(unknown.shape)))
    if isinstance(getattr(op, "core_op", op), Dot) and place == 0 and unknown.ndim == 2:
        return _without_factor(value, others[0])
    if not isinstance(op, Elemwise) or unknown.broadcastable != expression.broadcastable:
        return None
    match op.scalar_op:
        case ps.Add():
            return value - reduce(pt.add, others)
        case ps.Mul():
            return value / reduce(pt.mul, others)
        case ps.Sub():
            return others[0] - value if place else value + others[0]
        case ps.TrueDiv():
            return others[0] / value if place else value * others[0]
    inverse = _INVERSES.get(type(op.scalar_op))
    return inverse and inverse(value)


def _without_factor(product: Variable, factor: Variable) -> Variable | None:
    """The x of ``x @ factor``, if the factor is a constant that loses nothing."""
    if not isinstance(factor, pt.TensorConstant) or factor.ndim != 2:
        return None
    if np.linalg.matrix_rank(factor.data) < len(factor.data):
        return None
    return product @ np.linalg.pinv(factor.data)


def _linear_solution(free: Variable, expression: Variable, values: np.ndarray) -> np.ndarray | None:
    """Solve as though the expression were linear, and keep the answer if it fits."""
    shape = tuple(evaluated(free.shape))
    point = pt.tensor("point", shape=(math.prod(shape),), dtype="float64")
    function = Batched(point, frozen([graph_replace(expression, {free: point.reshape(shape)})]))
    [corners] = function(np.eye(math.prod(shape) + 1)[:, 1:])
    origin, slopes = corners[0], corners[1:] - corners[0]
    if not np.isfinite(slopes).all() or np.linalg.matrix_rank(slopes) < len(slopes):
        return None
    solution = (values - origin) @ np.linalg.pinv(slopes)
    misfit = abs(function(solution)[0] - values).max(axis=1)
    fits = (misfit <= 1e-8 * abs(values).max(axis=1)).all()
    return solution.reshape(-1, *shape) if fits else None
