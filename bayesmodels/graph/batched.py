"""PyTensor graphs of one point, evaluated for many points at once by NumPy."""

import logging
import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.gradient import NullTypeGradError
from pytensor.graph import Variable, vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.scan.op import Scan

from bayesmodels.graph.rewrites import NUMPY_MODE, without_composites
from bayesmodels.records import Floats

CHUNK_ELEMENTS = 2**16  # intermediate arrays of this size stay in the processor's cache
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

    It compiles on first use, and pickles as its graph.
    """

    def __init__(
        self,
        point: Variable,
        outputs: Sequence[Variable],
        fixed: Sequence[Variable] = (),
        width: int = 1,
        differentiate: bool = False,
    ) -> None:
        self._graph = point, list(outputs), list(fixed)
        self._width, self._differentiate = width, differentiate
        self._function: Any = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple]:
        return Batched, (*self._graph, self._width, self._differentiate)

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
        with GRAPH_LOCK:
            points = pt.tensor("points", shape=(None, *point.type.shape), dtype="float64")
            opened = without_composites([point, *fixed], outputs)
            batched = vectorize_graph(opened, {point: points})
            if self._differentiate:
                batched[-1] = pytensor.grad(batched[-1].sum(), points, disconnected_inputs="ignore")
            loops = any(
                each.owner and isinstance(each.owner.op, Scan) for each in ancestors(opened)
            )
            mode = "NUMBA" if loops or self._width >= COMPILED_WIDTH else NUMPY_MODE
            self._function = pytensor.function(
                [points, *fixed], batched, mode=mode, on_unused_input="ignore"
            )
        self._ndims = [output.ndim for output in outputs]
        self._ndims[-1] += self._differentiate
        sizes = (
            math.prod(length or 1 for length in getattr(variable.type, "shape", ()))
            for variable in ancestors(batched)
            if variable.owner and getattr(variable.type, "shape", ())[:1] == (None,)
        )
        self._rows = max(4, CHUNK_ELEMENTS // max(self._width, *sizes, 1))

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
