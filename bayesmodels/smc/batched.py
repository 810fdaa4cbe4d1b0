"""PyTensor graphs of one point, evaluated for many points at once by NumPy."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph import Apply, FunctionGraph, Variable, rewrite_graph, vectorize_graph
from pytensor.graph.rewriting.basic import dfs_rewriter, node_rewriter
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import Elemwise

from bayesmodels.records import Floats
from bayesmodels.smc import settings

# PyTensor's rewrites and PyMC's model context change global state.
GRAPH_LOCK = threading.RLock()

# What an operation raises when one point is outside its domain, such as a singular matrix.
DOMAIN_ERRORS = (ValueError, ArithmeticError, AssertionError)


@node_rewriter([Elemwise])
def _avoid_python_loops(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """Spell out the common operations for which PyTensor knows no NumPy function."""
    x, *others = node.inputs
    match node.op.scalar_op:
        case ps.Softplus():
            result = pt.maximum(x, 0) + pt.log1p(pt.exp(-abs(x)))
        case ps.Log1mexp():
            result = pt.switch(x < -math.log(2), pt.log1p(-pt.exp(x)), pt.log(-pt.expm1(x)))
        case ps.Clip():
            result = pt.minimum(pt.maximum(x, others[0]), others[1])
        case ps.Second():
            result = pt.switch(pt.eq(x, x), others[0], others[0])
        case _:
            return None
    return [result.astype(node.outputs[0].dtype)]


# Machine code would take longer to compile than most models take to integrate.
NUMPY_MODE = (
    Mode("py", "fast_run")
    .excluding("fusion", "inplace", "BlasOpt")
    .register((dfs_rewriter(_avoid_python_loops), 100))
)


def simplified(outputs: Sequence[Variable]) -> list[Variable]:
    """Stable forms of log densities, in which invalid parameters give -inf and don't raise."""
    passes = ("local_check_parameter_to_ninf_switch", "canonicalize", "stabilize")
    lowered = rewrite_graph(list(outputs), include=("lower_xtensor",), clone=False)
    return rewrite_graph(lowered, include=passes, clone=False)


class Batched:
    """A function of a point and fixed arguments, applied to the rows of an array.

    It compiles on first use, and pickles as its graph.
    """

    def __init__(
        self,
        point: Variable,
        outputs: Sequence[Variable],
        fixed: Sequence[Variable] = (),
        width: int = 1,
    ) -> None:
        self._graph = point, list(outputs), list(fixed)
        self._width = width
        self._function: Any = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple]:
        return Batched, (*self._graph, self._width)

    def __call__(self, points: Floats, *fixed: Any) -> list[Floats]:
        """One array for each output, with a row for each point; NaN where it's undefined."""
        with self._lock, np.errstate(all="ignore"):
            if self._function is None:
                self._compile()
            chunks = [
                self._evaluate(points[first : first + self._rows], fixed)
                for first in range(0, len(points), self._rows)
            ]
        return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]

    def _compile(self) -> None:
        point, outputs, fixed = self._graph
        with GRAPH_LOCK:
            points = pt.tensor("points", shape=(None, *point.type.shape), dtype="float64")
            # A copy is rewritten, so that the graph is the same wherever it is compiled.
            copy = FunctionGraph([point, *fixed], outputs, clone=True, copy_inputs=False)
            # Composite operations must be opened first, or they would loop over the points.
            opened = rewrite_graph(
                copy.outputs, include=("canonicalize", "inline_ofg", "inline_symbolic_for_fusion")
            )
            batched = vectorize_graph(opened, {point: points})
            self._function = pytensor.function(
                [points, *fixed], batched, mode=NUMPY_MODE, on_unused_input="ignore"
            )
        self._ndims = [output.ndim for output in outputs]
        sizes = (
            math.prod(length or 1 for length in getattr(variable.type, "shape", ()))
            for variable in ancestors(batched)
            if variable.owner and getattr(variable.type, "shape", ())[:1] == (None,)
        )
        self._rows = max(4, settings.CHUNK_ELEMENTS // max(self._width, *sizes, 1))

    def _evaluate(self, points: Floats, fixed: tuple) -> list[Floats]:
        try:
            return self._call(points, fixed)
        except DOMAIN_ERRORS as error:
            results = [self._call_or_none(row[None], fixed) for row in points]
            valid = next((result for result in results if result is not None), None)
            if valid is None:
                raise error
            undefined = [np.full(value.shape, np.nan) for value in valid]
            rows = (result or undefined for result in results)
            return [np.concatenate(parts) for parts in zip(*rows, strict=True)]

    def _call_or_none(self, points: Floats, fixed: tuple) -> list[Floats] | None:
        try:
            return self._call(points, fixed)
        except DOMAIN_ERRORS:
            return None

    def _call(self, points: Floats, fixed: tuple) -> list[Floats]:
        # An output that doesn't depend on the point comes back without a row for each.
        return [
            np.broadcast_to(value, (len(points), *value.shape[value.ndim - ndim :]))
            for value, ndim in zip(self._function(points, *fixed), self._ndims, strict=True)
        ]
