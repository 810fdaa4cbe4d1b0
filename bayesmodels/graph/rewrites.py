"""Graph rewrites that make a model's density stable, and quick to evaluate with NumPy."""

import math
from collections.abc import Sequence

import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph import Apply, Constant, FunctionGraph, Variable, rewrite_graph
from pytensor.graph.rewriting.basic import (
    EquilibriumGraphRewriter,
    GraphRewriter,
    node_rewriter,
)
from pytensor.graph.traversal import toposort
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import Elemwise

from bayesmodels.graph.stacked import scan_all_points, without_loops


@node_rewriter([Elemwise])
def _choose_first(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """f(a) or f(b), as the data decide, becomes f(a or b): NumPy would work out both."""
    if not isinstance(node.op.scalar_op, ps.Switch) or not isinstance(node.inputs[0], Constant):
        return None
    condition, first, second = node.inputs[0], node.inputs[1].owner, node.inputs[2].owner
    if not (first and second and isinstance(first.op, Elemwise) and first.op == second.op):
        return None
    pairs = list(zip(first.inputs, second.inputs, strict=False))
    if len(first.inputs) != len(second.inputs) or sum(a is not b for a, b in pairs) != 1:
        return None
    result = first.op(*(a if a is b else pt.switch(condition, a, b) for a, b in pairs))
    return [result] if node.outputs[0].type.is_super(result.type) else None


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


_OPEN_COMPOSITES = EquilibriumGraphRewriter([_open_composite, _choose_first], max_use_ratio=100)
_JOIN_LOOPS = EquilibriumGraphRewriter([scan_all_points], max_use_ratio=100)

# Machine code would take longer to compile than most models take to integrate.
NUMPY_MODE = (
    Mode("py", "fast_run")
    .excluding("fusion", "inplace", "BlasOpt")
    .register(
        (EquilibriumGraphRewriter([_avoid_python_loops, without_loops], max_use_ratio=100), 100)
    )
)


def simplified(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[Variable]:
    """Stable forms of log densities, in which invalid parameters give -inf and don't raise."""
    passes = ("local_check_parameter_to_ninf_switch", "canonicalize", "stabilize")
    return _rewritten(inputs, _rewritten(inputs, outputs, ("lower_xtensor",)), passes)


def without_composites(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[Variable]:
    """The graphs in elementary operations, which vectorise without a loop over the points."""
    lowered = _rewritten(inputs, outputs, ("lower_xtensor",))
    # Otherwise a loop's length, and every sequence cut to it, may seem to vary with the point.
    shapes = ["ShapeOpt"] if any(isinstance(node.op, Scan) for node in toposort(lowered)) else []
    return _rewritten(inputs, lowered, (*shapes, "canonicalize"), _OPEN_COMPOSITES)


def with_joint_loops(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[Variable]:
    """Vectorised graphs in which each `scan` steps through all the points at once."""
    return _rewritten(inputs, outputs, (), _JOIN_LOOPS)


def _rewritten(
    inputs: Sequence[Variable],
    outputs: Sequence[Variable],
    passes: Sequence[str],
    last: GraphRewriter | None = None,
) -> list[Variable]:
    """Rewrites work in place, so they get a copy."""
    copy = FunctionGraph(list(inputs), list(outputs), clone=True, copy_inputs=False)
    return rewrite_graph(copy.outputs, include=passes, custom_rewrite=last)
