"""Many submodels from one matrix. Each extends another, and repeats none of its work."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from bayesmodels.mixed.linear import VALUES_AT_ONCE, LinearMixed, Reduced
from bayesmodels.mixed.matrices import complement
from bayesmodels.numerics.importance import spans
from bayesmodels.records import Floats


class _Step(NamedTuple):
    """Takes some columns of its parent's matrix, and eliminates the first `width` of them."""

    taken: tuple[np.ndarray, np.ndarray]
    width: int
    finished: list[int]
    further: list[_Step]


def _step(models: Sequence[tuple[int, int]], columns: Sequence[int]) -> _Step:
    """Each model is its number, and its remaining columns as the bits of an integer."""
    wanted = [bits for _, bits in models]
    shared, used = reduce(operator.and_, wanted), reduce(operator.or_, wanted)
    first = [at for at, column in enumerate(columns) if shared >> column & 1]
    rest = [at for at, column in enumerate(columns) if (used ^ shared) >> column & 1]
    by_next = defaultdict(list)
    for number, bits in models:
        left = bits ^ shared
        by_next[left & -left].append((number, left))
    finished, left_columns = (
        [number for number, _ in by_next.pop(0, ())],
        [columns[i] for i in rest],
    )
    taken = np.array([*first, *rest, -1])
    further = [_step(branch, left_columns) for branch in by_next.values()]
    return _Step((taken[:, None], taken), len(first), finished, further)


class Subsets:
    """Sets of columns, each marked in a row of `columns`."""

    def __init__(self, columns: np.ndarray) -> None:
        self.columns = columns
        rows = np.packbits(columns, axis=1, bitorder="little")
        bits = (int.from_bytes(row.tobytes(), "little") for row in rows)
        self._first = _step(list(enumerate(bits)), range(columns.shape[1]))

    def __call__(self, matrices: Floats) -> tuple[Floats, Floats]:
        """Each set's log determinant, and what it leaves of the response, the last column."""
        log_determinants, residuals = np.empty((2, len(self.columns), matrices.shape[-1]))

        def follow(step: _Step, parent: Floats, so_far: Floats | float) -> None:
            left, more = complement(parent[step.taken], step.width)
            so_far = so_far + more
            for number in step.finished:
                log_determinants[number], residuals[number] = so_far, left[-1, -1]
            for further in step.further:
                follow(further, left, so_far)

        follow(self._first, matrices, 0.0)
        return log_determinants, residuals


class Integrand:
    """The evidence of the submodels in the rows of `columns`, given the hyperparameters."""

    def __init__(self, linear: LinearMixed, columns: np.ndarray) -> None:
        self.linear, self._used, sizes = linear, columns.any(axis=0), linear.prior.sizes(columns)
        self._subsets, self._taken = Subsets(columns[:, self._used]), np.append(self._used, True)
        self._by_group = np.hstack([sizes > 0, -sizes / 2])
        self._constants = linear.prior.log_constants(columns)[:, None]

    def __call__(
        self, reduced: Callable[[slice], Reduced], log_g: Floats, log_weights: Floats
    ) -> Floats:
        """Times the weights of each one's own g. `reduced` gives the model at some of the draws."""
        values = self._by_group @ np.vstack([log_weights, log_g]) + self._constants
        for some in spans(log_g.shape[1], max(16 * VALUES_AT_ONCE // len(self._used) ** 2, 1)):
            products, log_determinant = reduced(some)
            products = products[np.ix_(self._taken, self._taken)]
            products[:-1, :-1] += self.linear.prior.precisions(np.exp(log_g[:, some]), self._used)
            determinants, residuals = self._subsets(products)
            values[:, some] += self.linear.log_fit(residuals) - (determinants + log_determinant) / 2
        return values
