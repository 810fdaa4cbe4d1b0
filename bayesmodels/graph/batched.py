"""PyTensor graphs of one point, evaluated for many points at once by NumPy."""

import logging
import math
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.gradient import NullTypeGradError
from pytensor.graph import Variable, vectorize_graph
from pytensor.graph.traversal import toposort
from pytensor.scan.op import Scan
from pytensor.tensor.blockwise import Blockwise

from bayesmodels.graph.densities import core_operation
from bayesmodels.graph.rewrites import NUMPY_MODE, with_joint_loops, without_composites
from bayesmodels.records import Floats

ELEMENTS_A_MICROSECOND = 300
CHUNK_MICROSECONDS = 4000  # a call this long hides its overhead, and its arrays stay in the cache
COMPILED_WIDTH = 50_000  # from this many observations on, compiling with Numba pays

_REWRITE_LOG = logging.getLogger("pytensor.graph.rewriting.basic")


class _GraphLock:
    """Held for work on graphs, as PyTensor's rewrites and PyMC's model context change global state.

    PyTensor skips a rewrite that fails, which is harmless, but logs a traceback each time. Those
    are dropped for the thread that holds the lock.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders: list[int] = []

    def __enter__(self) -> None:
        self._lock.acquire()
        self._holders.append(threading.get_ident())
        _REWRITE_LOG.addFilter(self)

    def __exit__(self, *_: object) -> None:
        self._holders.pop()
        if not self._holders:
            _REWRITE_LOG.removeFilter(self)
        self._lock.release()

    def filter(self, record: logging.LogRecord) -> bool:
        return threading.get_ident() not in self._holders


GRAPH_LOCK = _GraphLock()

# What an operation raises when one point is outside its domain, such as a singular matrix.
DOMAIN_ERRORS = (ValueError, ArithmeticError, AssertionError)


class Batched:
    """A function of a point and fixed arguments, applied to the rows of an array.

    It compiles on first use, and pickles as its graph. With `differentiate`, the last output is
    replaced by the gradient of its sum.

    With a `common` vector, it is called as ``f(points, commons)``: `points` has several rows for
    each row of `commons`, and what depends on that row alone is worked out once.
    """

    def __init__(
        self,
        point: Variable,
        outputs: Sequence[Variable],
        fixed: Sequence[Variable] = (),
        width: int = 1,
        differentiate: bool = False,
        common: Variable | None = None,
    ) -> None:
        self._graph = point, list(outputs), list(fixed)
        self._width, self._differentiate, self._common = width, differentiate, common
        self._function: Any = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple]:
        return Batched, (*self._graph, self._width, self._differentiate, self._common)

    def __call__(self, points: Floats, *fixed: Any) -> list[Floats]:
        """One array for each output, with a row for each point; NaN where it's undefined."""
        stacks = [points]
        if self._common is not None:
            stacks, fixed = [points, fixed[0][:, None]], fixed[1:]
        with self._lock, np.errstate(all="ignore"):
            if self._function is None:
                self._compile()
            rows = max(1, self._rows // math.prod(points.shape[1:-1]))
            chunks = [
                self._evaluate([stack[first : first + rows] for stack in stacks], fixed)
                for first in range(0, len(points), rows)
            ]
        return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]

    @cached_property
    def cost(self) -> float:
        """Roughly, microseconds a point. It's read off the graph, so that a seed repeats."""
        point, outputs, _ = self._graph
        varying, elements = {point}, 0
        for node in toposort(outputs):
            if varying.intersection(node.inputs):
                varying.update(node.outputs)
                if isinstance(node.op, Scan):
                    elements += 20 * self._width
                elif not node.op.view_map:
                    elements += _static_size(node.outputs[0])
        return 1 + max(elements, 4 * self._width) / ELEMENTS_A_MICROSECOND

    def with_blended_gradient(self) -> "Batched | None":
        """For two outputs a and b: also the gradient of (1 − β)·a + β·b, with β a last argument.

        None if some operation has no gradient.
        """
        point, (first, second), fixed = self._graph
        beta = pt.dscalar("beta")
        outputs = [first, second, (1 - beta) * first + beta * second]
        result = Batched(point, outputs, [*fixed, beta], self._width, differentiate=True)
        try:
            result._compile()
        except (NotImplementedError, NullTypeGradError):
            return None
        return result

    def _compile(self) -> None:
        point, outputs, fixed = self._graph
        batch = (None,) if self._common is None else (None, None)
        stacks = {point: pt.tensor("points", shape=(*batch, *point.type.shape), dtype="float64")}
        if self._common is not None:
            shape = (None, 1, *self._common.type.shape)
            stacks[self._common] = pt.tensor("commons", shape=shape, dtype="float64")
        inputs = [*stacks.values(), *fixed]
        with GRAPH_LOCK:
            batched = vectorize_graph(without_composites([*stacks, *fixed], outputs), stacks)
            if loops := any(isinstance(core_operation(node), Scan) for node in toposort(batched)):
                batched = with_joint_loops(inputs, batched)
            if self._differentiate:
                batched[-1] = pytensor.grad(
                    batched[-1].sum(), stacks[point], disconnected_inputs="ignore"
                )
            loops_by_point = any(
                isinstance(node.op, Blockwise) and isinstance(core_operation(node), Scan)
                for node in toposort(batched)
            )
            mode = "NUMBA" if loops_by_point or self._width >= COMPILED_WIDTH else NUMPY_MODE
            self._function = pytensor.function(inputs, batched, mode=mode, on_unused_input="ignore")
        self._ndims = [output.ndim for output in outputs]
        if self._differentiate:
            self._ndims[-1] = 1
        # Each step of a loop has the overhead of a whole call, and small arrays.
        self._rows = max(4, int(CHUNK_MICROSECONDS * (32 if loops else 1) / self.cost))

    def _evaluate(self, stacks: list[Floats], fixed: tuple) -> list[Floats]:
        try:
            return self._call(stacks, fixed)
        except DOMAIN_ERRORS as error:
            singly = zip(*(stack[:, None] for stack in stacks), strict=True)
            results = [self._call_or_none(list(row), fixed) for row in singly]
            valid = next((result for result in results if result is not None), None)
            if valid is None:
                raise error
            undefined = [np.full(value.shape, np.nan) for value in valid]
            rows = (result or undefined for result in results)
            return [np.concatenate(parts) for parts in zip(*rows, strict=True)]

    def _call_or_none(self, stacks: list[Floats], fixed: tuple) -> list[Floats] | None:
        try:
            return self._call(stacks, fixed)
        except DOMAIN_ERRORS:
            return None

    def _call(self, stacks: list[Floats], fixed: tuple) -> list[Floats]:
        # An output that doesn't depend on the point comes back without a row for each.
        return [
            np.broadcast_to(value, stacks[0].shape[:-1] + value.shape[value.ndim - ndim :])
            for value, ndim in zip(self._function(*stacks, *fixed), self._ndims, strict=True)
        ]


def _static_size(variable: Variable) -> int:
    return math.prod(length or 1 for length in getattr(variable.type, "shape", ()))
