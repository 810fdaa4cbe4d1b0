"""NumPy forms of the operations that PyTensor would run in a Python loop over the points."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply, FunctionGraph, Op, Variable, vectorize_graph
from pytensor.graph.rewriting.basic import node_rewriter
from pytensor.scan.op import Scan
from pytensor.tensor.basic import AllocDiag, Join, Split
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.linalg.decomposition.cholesky import Cholesky
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.subtensor import AdvancedIncSubtensor, AdvancedSubtensor

from bayesmodels.graph.densities import core_operation

type Arrays = Sequence[np.ndarray]

_SMALL_MATRIX = 12  # up to this order, a loop over rows is quicker than one over matrices


class _Stacked(Op):
    """`function(core_op, batch_ndim, *inputs)`, in place of a node. It has no gradient."""

    __props__ = ("function", "core_op", "batch_ndim", "types")

    def __init__(self, function: Callable[..., Arrays], node: Apply) -> None:
        self.function, self.types = function, tuple(output.type for output in node.outputs)
        self.core_op = core_operation(node)
        self.batch_ndim = node.op.batch_ndim(node) if isinstance(node.op, Blockwise) else 0

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, list(inputs), [each() for each in self.types])

    def perform(self, node: Apply, inputs: list, outputs: list) -> None:
        values = self.function(self.core_op, self.batch_ndim, *inputs)
        for output, value, kind in zip(outputs, values, self.types, strict=True):
            output[0] = np.asarray(value, dtype=kind.dtype)


def _broadcast(batch_ndim: int, *arrays: np.ndarray) -> list[np.ndarray]:
    batch = np.broadcast_shapes(*(each.shape[:batch_ndim] for each in arrays))
    return [np.broadcast_to(each, batch + each.shape[batch_ndim:]) for each in arrays]


def _positions(op: Any, batch_ndim: int, shape: tuple[int, ...], indices: Arrays) -> tuple:
    """An index that picks from each point's own array."""
    ndim = max(index.ndim for index in indices)
    grids = np.indices(shape[:batch_ndim] + (1,) * (ndim - batch_ndim), sparse=True)
    padded = [
        np.expand_dims(index, tuple(range(batch_ndim, batch_ndim + ndim - index.ndim)))
        for index in indices
    ]
    return *grids[:batch_ndim], *(padded[e] if isinstance(e, int) else e for e in op.idx_list)


def _gather(op: Any, batch_ndim: int, x: np.ndarray, *indices: np.ndarray) -> Arrays:
    if len(indices) == 1 and not batch_ndim:
        # Indexing would leave the points adjacent in memory, which slows all that follows.
        return [x.take(indices[0], axis=op.idx_list.index(0))]
    return [x[_positions(op, batch_ndim, x.shape, indices)]]


def _scatter(op: Any, batch_ndim: int, x: np.ndarray, y: np.ndarray, *at: np.ndarray) -> Arrays:
    x, y, *_ = _broadcast(batch_ndim, x, y, *at)
    [cells] = _gather(op, batch_ndim, np.arange(x.size).reshape(x.shape), *at)
    y = np.expand_dims(y, tuple(range(batch_ndim, batch_ndim + cells.ndim - y.ndim)))
    values = np.broadcast_to(y, cells.shape).ravel()
    if not op.set_instead_of_inc:
        return [x + np.bincount(cells.ravel(), values, x.size).reshape(x.shape)]
    result = x.copy()
    result.put(cells, values)
    return [result]


def _join(op: Any, batch_ndim: int, *parts: np.ndarray) -> Arrays:
    axis = op.axis + batch_ndim * (op.axis >= 0)
    return [np.concatenate(_broadcast(batch_ndim, *parts), axis=axis)]


def _split(op: Any, batch_ndim: int, x: np.ndarray, sizes: np.ndarray) -> Arrays:
    axis = op.axis + batch_ndim * (op.axis >= 0)
    return np.split(x.copy(), sizes.ravel().cumsum()[:-1], axis=axis)


def _diagonal(op: Op, batch_ndim: int, x: np.ndarray) -> Arrays:
    result = np.zeros((*x.shape, x.shape[-1]), dtype=x.dtype)
    np.einsum("...ii->...i", result)[:] = x
    return [result]


def _cholesky(op: Op, batch_ndim: int, matrix: np.ndarray) -> Arrays:
    factor = np.zeros(matrix.shape)
    for j in range(matrix.shape[-1]):
        known = np.einsum("...ik,...k->...i", factor[..., j:, :j], factor[..., j, :j])
        column = matrix[..., j:, j] - known
        factor[..., j:, j] = column / np.sqrt(column[..., :1])
    return [np.where(np.isnan(factor[..., -1:, -1:]), np.nan, factor)]


def _substitute(op: Any, batch_ndim: int, matrix: np.ndarray, given: np.ndarray) -> Arrays:
    """Solves triangular systems, one unknown at a time."""
    if op.b_ndim == 2:
        matrix, given = matrix[..., None, :, :], given.mT
    order = slice(None, None, 1 if op.lower else -1)
    matrix, given = matrix[..., order, order], given[..., order]
    solved = np.empty(np.broadcast_shapes(matrix.shape[:-1], given.shape))
    for row in range(solved.shape[-1]):
        known = np.einsum("...i,...i", matrix[..., row, :row], solved[..., :row])
        solved[..., row] = (given[..., row] - known) / matrix[..., row, row]
    return [solved[..., order].mT if op.b_ndim == 2 else solved[..., order]]


def _indexes_leading_axes(node: Apply, indices: Sequence[Variable]) -> bool:
    """Whether whole numbers index the first axes, or any axes if there is no batch."""
    entries = core_operation(node).idx_list
    used = [entry for entry in entries if entry != slice(None)]
    return (
        used == list(range(len(indices)))
        and all("int" in index.dtype for index in indices)
        and (list(entries[: len(used)]) == used or not isinstance(node.op, Blockwise))
    )


@node_rewriter([Blockwise, AdvancedSubtensor, AdvancedIncSubtensor])
def without_loops(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    op, first = core_operation(node), node.inputs[0]
    batch_ndim = node.op.batch_ndim(node) if isinstance(node.op, Blockwise) else 0
    small = (first.type.shape[-1] or np.inf) <= _SMALL_MATRIX if first.ndim else False
    function: Callable[..., Arrays]
    match op:
        case AdvancedSubtensor() if _indexes_leading_axes(node, node.inputs[1:]):
            function = _gather
        case AdvancedIncSubtensor(ignore_duplicates=False) if (
            first.dtype == "float64"
            and _indexes_leading_axes(node, node.inputs[2:])
            and (batch_ndim or not op.set_instead_of_inc)
        ):
            function = _scatter
        case Join():
            function = _join
        case Split() if all(node.inputs[1].type.broadcastable[:-1]):
            function = _split
        case AllocDiag(offset=0) if first.ndim == batch_ndim + 1:
            function = _diagonal
        case Cholesky(lower=True) if small:
            function = _cholesky
        case SolveTriangular(unit_diagonal=False) if small or (
            op.b_ndim == 1 and first.type.broadcastable[-3]
        ):
            function = _substitute
        case _:
            return None
    return _Stacked(function, node).make_node(*node.inputs).outputs


@node_rewriter([Blockwise])
def scan_all_points(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """One loop whose steps work on all the points, in place of a loop for each point."""
    op = node.op.core_op
    if not isinstance(op, Scan) or op.info.n_mit_mot or op.info.as_while:
        return None
    ndim, info = node.op.batch_ndim(node), op.info
    axes, pattern = tuple(range(ndim)), node.outputs[0].type.shape[:ndim]

    def is_common(value: Variable) -> bool:
        return all(value.type.broadcastable[:ndim])

    # Every point takes as many steps, or their results couldn't be stacked.
    steps, *lengths = (count.max() for count in (node.inputs[0], *op.outer_nitsot(node.inputs)))
    batch = [
        next((each.shape[axis] for each in node.inputs if not each.type.broadcastable[axis]), 1)
        for axis in axes
    ]

    def filled(value: Variable) -> Variable:
        full = pt.broadcast_to(value, (*batch, *tuple(value.shape)[ndim:]))
        return pt.specify_shape(full, (*pattern, *value.type.shape[ndim:]))

    def by_step(value: Variable) -> Variable:
        return value.squeeze(axes) if is_common(value) else pt.moveaxis(value, ndim, 0)

    sequences, constants = op.outer_seqs(node.inputs), op.outer_non_seqs(node.inputs)
    traced = [*op.outer_mitsot(node.inputs), *op.outer_sitsot(node.inputs)]
    inner = op.fgraph.unfreeze()
    stacked = {
        part: pt.tensor(dtype=part.dtype, shape=(*pattern, *part.type.shape))
        for part in inner.inputs[info.n_seqs : len(inner.inputs) - info.n_non_seqs]
    }
    for part, value in zip(
        [*op.inner_seqs(inner.inputs), *op.inner_non_seqs(inner.inputs)],
        [*sequences, *constants],
        strict=True,
    ):
        shape = () if is_common(value) else value.type.shape[:ndim]
        stacked[part] = pt.tensor(dtype=part.dtype, shape=(*shape, *part.type.shape))
    outputs = vectorize_graph(inner.outputs, stacked)
    states = [
        *(taps[0] for taps in op.inner_mitsot_grouped(inner.inputs)),
        *op.inner_sitsot(inner.inputs),
        *[None] * info.n_nit_sot,
        *op.inner_untraced_sit_sot(inner.inputs),
    ]
    for index, state in enumerate(states):
        output = pt.atleast_Nd(outputs[index], n=ndim + inner.outputs[index].ndim)
        if state is not None and output.type.broadcastable != stacked[state].type.broadcastable:
            output = output + pt.zeros_like(stacked[state])
        outputs[index] = output
    results = Scan([stacked[part] for part in inner.inputs], outputs, info)(
        steps,
        *map(by_step, sequences),
        *(pt.moveaxis(filled(value), ndim, 0) for value in traced),
        *map(filled, op.outer_untraced_sit_sot(node.inputs)),
        *lengths,
        *(value.squeeze(axes) if is_common(value) else value for value in constants),
        return_list=True,
    )
    stepped = len(traced) + info.n_nit_sot
    return [
        filled(pt.moveaxis(value, 0, ndim) if index < stepped else value)
        for index, value in enumerate(results)
    ]
