"""The precision of the random effects, whose first grouping makes it largely block diagonal."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from bayesmodels.mixed.cross_products import random_products, side_by_side
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.records import Floats


class ScaledDesign:
    """A = ZΛ, for one Cholesky factor Λ of each grouping. Its effects are standard normal."""

    def __init__(self, problem: Generalised, factors: Sequence[Floats]) -> None:
        self.codings, rows = problem.codings, len(problem.counts)
        self.columns = [c.columns @ f[..., 0] for c, f in zip(self.codings, factors, strict=True)]
        parts = [c.spread(own) for c, own in zip(self.codings, self.columns, strict=True)]
        self.first, self.crossed = side_by_side(parts[:1], rows), side_by_side(parts[1:], rows)
        self.matrix = side_by_side(parts, rows)


class Curvature:
    """H = I + AᵀWA, factorised."""

    def __init__(self, design: ScaledDesign, weights: Floats) -> None:
        self.design, self.log_determinant = design, 0.0
        if not design.columns:
            return
        own, against, gram = random_products(
            design.first, design.columns[0], design.crossed, weights
        )
        own += np.eye(own.shape[1])
        self._own = np.linalg.inv(own)
        self._slopes = (self._own @ against).reshape(design.first.shape[1], -1)
        schur = gram + np.eye(len(gram)) - against.reshape(self._slopes.shape).T @ self._slopes
        self._root = np.linalg.cholesky(schur)
        self.log_determinant = np.linalg.slogdet(own)[1].sum()
        self.log_determinant += 2 * np.log(np.diag(self._root)).sum()

    def solve(self, right: Floats) -> Floats:
        """H⁻¹ times a vector or a matrix."""
        if not self.design.columns:
            return right
        first, crossed = np.split(right, [len(self._slopes)])
        crossed = crossed - self._slopes.T @ first
        crossed = linalg.cho_solve((self._root, True), crossed, check_finite=False)
        own = self._own @ first.reshape(*self._own.shape[:2], -1)
        return np.concatenate([own.reshape(first.shape) - self._slopes @ crossed, crossed])

    def row_solutions(self) -> list[Floats]:
        """For each grouping, H⁻¹ times each row of A, at the row's own effects."""
        if not (columns := self.design.columns):
            return []
        first, *others = self.design.codings
        crossed = linalg.cho_solve((self._root, True), np.eye(len(self._root)), check_finite=False)
        mixed = -self._slopes @ crossed
        shape = first.levels, first.width, -1
        own = self._own - mixed.reshape(shape) @ self._slopes.reshape(shape).mT
        on_first = sum(own[first.codes, k] * columns[0][:, k, None] for k in range(first.width))
        if not others:
            return [np.asarray(on_first)]
        starts = np.cumsum([0, *(other.size for other in others)])
        places = np.hstack([other.positions + starts[i] for i, other in enumerate(others)])
        values = np.hstack(columns[1:])
        on_crossed = np.zeros(values.shape)
        for k, place in enumerate(places.T):
            between = mixed[first.positions, place[:, None]]
            on_first = on_first + between * values[:, k, None]
            on_crossed[:, k] = (between * columns[0]).sum(axis=1)
            on_crossed[:, k] += (crossed[place[:, None], places] * values).sum(axis=1)
        ends = np.cumsum([other.width for other in others])
        return [np.asarray(on_first), *np.split(on_crossed, ends[:-1], axis=1)]

    def variances(self, solutions: Sequence[Floats]) -> Floats:
        """Of each row's random part, from `row_solutions`."""
        variances = np.zeros(self.design.matrix.shape[0])
        for columns, solution in zip(self.design.columns, solutions, strict=True):
            variances += (columns * solution).sum(axis=1)
        return variances
