"""Graph rewrites that make a model's density stable, and quick to evaluate with NumPy."""

import math
from collections.abc import Sequence

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph import Apply, FunctionGraph, Op, Variable, rewrite_graph
from pytensor.graph.rewriting.basic import (
    EquilibriumGraphRewriter,
    GraphRewriter,
    node_rewriter,
)
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular


class _Substitution(Op):
    """Solves lower triangular systems for a stack of vectors, one unknown at a time."""

    __props__ = ()

    def make_node(self, matrix: Variable, vector: Variable) -> Apply:
        return Apply(self, [matrix, vector], [(matrix[..., 0] * vector).type()])

    def perform(self, node: Apply, inputs: list, outputs: list) -> None:
        matrix, vector = inputs
        solved = np.empty(np.broadcast_shapes(matrix.shape[:-1], vector.shape))
        for row in range(solved.shape[-1]):
            known = np.einsum("...i,...i", matrix[..., row, :row], solved[..., :row])
            solved[..., row] = (vector[..., row] - known) / matrix[..., row, row]
        outputs[0][0] = solved


@node_rewriter([Blockwise])
def _solve_all_rows(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """A multivariate likelihood would otherwise call LAPACK for each row of each particle."""
    op = node.op.core_op
    if not isinstance(op, SolveTriangular) or op.b_ndim != 1 or op.unit_diagonal:
        return None
    matrix, vector = node.inputs
    if matrix.type.broadcastable[:-2][-1:] != (True,):
        return None
    if op.lower:
        solved = _Substitution()(matrix, vector)
    else:
        solved = _Substitution()(matrix[..., ::-1, ::-1], vector[..., ::-1])[..., ::-1]
    return [solved] if solved.dtype == node.outputs[0].dtype == "float64" else None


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
        case ps.Add() | ps.Mul() if len(others) > 30:
            # A NumPy function takes at most 32 operands.
            result = node.op(node.op(x, *others[:29]), *others[29:])
        case _:
            return None
    return [result.astype(node.outputs[0].dtype)]


@node_rewriter([OpFromGraph])
def _open_composite(fgraph: FunctionGraph, node: Apply) -> list[Variable]:
    inner = node.op.fgraph
    return inner.bind(dict(zip(inner.inputs, node.inputs, strict=True)))


_OPEN_COMPOSITES = EquilibriumGraphRewriter([_open_composite], max_use_ratio=100)

# Machine code would take longer to compile than most models take to integrate.
NUMPY_MODE = (
    Mode("py", "fast_run")
    .excluding("fusion", "inplace", "BlasOpt")
    .register(
        (EquilibriumGraphRewriter([_avoid_python_loops, _solve_all_rows], max_use_ratio=100), 100)
    )
)


def simplified(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[Variable]:
    """Stable forms of log densities, in which invalid parameters give -inf and don't raise."""
    passes = ("local_check_parameter_to_ninf_switch", "canonicalize", "stabilize")
    return _rewritten(inputs, _rewritten(inputs, outputs, ("lower_xtensor",)), passes)


def without_composites(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[Variable]:
    """The graphs in elementary operations, which vectorise without a loop over the points."""
    lowered = _rewritten(inputs, outputs, ("lower_xtensor",))
    return _rewritten(inputs, lowered, ("canonicalize",), _OPEN_COMPOSITES)


def _rewritten(
    inputs: Sequence[Variable],
    outputs: Sequence[Variable],
    passes: Sequence[str],
    last: GraphRewriter | None = None,
) -> list[Variable]:
    """Rewrites work in place, so they get a copy."""
    copy = FunctionGraph(list(inputs), list(outputs), clone=True, copy_inputs=False)
    return rewrite_graph(copy.outputs, include=passes, custom_rewrite=last)
