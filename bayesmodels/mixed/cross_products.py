"""A linear mixed model reduced to cross-products, from which its first grouping is eliminated.

That goes level by level, so the cost is linear in the levels. Any crossed groupings stay among the
dense columns.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.mixed import matrices
from bayesmodels.mixed.covariance import Grouping
from bayesmodels.records import Floats

if TYPE_CHECKING:
    from scipy import sparse

_LARGEST_PAIR_TABLE = 4_000_000


@dataclass(frozen=True, eq=False)
class Coding:
    """Each row's level of a grouping, and its columns."""

    codes: np.ndarray
    levels: int
    columns: Floats

    @property
    def width(self) -> int:
        return self.columns.shape[1]

    @property
    def size(self) -> int:
        return self.levels * self.width

    @cached_property
    def positions(self) -> np.ndarray:
        """Where each row's columns stand among the effects, which go level by level."""
        return self.codes[:, None] * self.width + np.arange(self.width)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        from scipy import sparse

        starts = np.arange(len(self.codes) + 1) * self.width
        parts = self.columns.ravel(), self.positions.ravel(), starts
        return sparse.csr_array(parts, shape=(len(self.codes), self.size))

    @cached_property
    def transposed(self) -> sparse.csc_array:
        return self.matrix.T

    @cached_property
    def pairs(self) -> Coding:
        """With the products of its columns, as the rows of a lower triangle."""
        first, second = np.tril_indices(self.width)
        return replace(self, columns=self.columns[:, first] * self.columns[:, second])

    def across(self, other: Coding) -> sparse.csc_array:
        """Sums over the rows, for each of these effects and then each level of the other."""
        from scipy import sparse

        places = self.positions * other.levels + other.codes[:, None]
        parts = self.columns.ravel(), places.ravel(), self.matrix.indptr
        return sparse.csc_array(parts, shape=(self.size * other.levels, len(self.codes)))


def row_products(codings: Sequence[Coding], columns: Floats, weights: Floats) -> list[Floats]:
    """The arguments of `CrossProducts.of`, for the crossed groupings and then these columns."""
    weighted = weights[:, None] * columns
    gram = columns.T @ weighted
    if not codings:
        return [gram, np.empty((0, 0, 0)), np.empty((0, 0, columns.shape[1]))]
    first, *crossed = codings
    scaled = [weights[:, None] * coding.columns for coding in codings]

    def with_dense(coding: Coding) -> Floats:
        pairs = zip(crossed, scaled[1:], strict=True)
        parts = [(coding.across(other) @ own).reshape(coding.size, -1) for other, own in pairs]
        return np.hstack([*parts, coding.transposed @ weighted])

    if crossed:
        top = np.vstack(list(map(with_dense, crossed)))
        gram = np.vstack([top, np.hstack([top[:, len(top) :].T, gram])])
    shape = first.levels, first.width, -1
    return [gram, (first.transposed @ scaled[0]).reshape(shape), with_dense(first).reshape(shape)]


@dataclass(frozen=True, eq=False)
class CrossProducts:
    """Of the dense columns W, whose last is the response, and of each level's own columns Z.

    With ``Z_s = U_s R_s`` for orthonormal U, `roots` holds each distinct R, `kinds` says which
    one each level has, and `projections` holds ``U_sᵀ W_s``. `outside` is what remains of WᵀW.
    """

    outside: Floats
    roots: Floats
    kinds: np.ndarray
    projections: Floats

    @classmethod
    def of(cls, gram: Floats, own: Floats, against: Floats) -> CrossProducts:
        """From WᵀW, each level's ZᵀZ, and each level's ZᵀW."""
        if not len(own):
            return cls.without_random_terms(gram)
        rounded = (own.reshape(len(own), -1) / (np.abs(own).max() or 1)).round(13) + 0.0
        _, first, kinds = np.unique(rounded, axis=0, return_index=True, return_inverse=True)
        values, vectors = np.linalg.eigh(own[first])
        lengths = np.sqrt(values * (values > 1e-11 * values[:, -1:]))[:, :, None]
        projections = (vectors.mT / np.where(lengths > 0, lengths, np.inf))[kinds] @ against
        flat = projections.reshape(-1, len(gram))
        # Columns that the levels span must leave exactly nothing, not rounding noise.
        sizes = np.sqrt(np.outer(np.diag(gram), np.diag(gram))) + 1e-300
        values, turn = np.linalg.eigh((gram - flat.T @ flat) / sizes)
        outside = (turn * np.where(values > 1e-13, values, 0)) @ turn.T * sizes
        return cls(outside, lengths * vectors.mT, kinds, projections)

    @classmethod
    def without_random_terms(cls, gram: Floats) -> CrossProducts:
        return cls(gram, np.empty((0, 0, 0)), np.empty(0, dtype=int), np.empty((0, 0, len(gram))))

    def transformed(self, matrix: Floats) -> CrossProducts:
        """The cross-products of ``W @ matrix``."""
        outside = matrix.T @ self.outside @ matrix
        return replace(self, outside=outside, projections=self.projections @ matrix)

    @cached_property
    def gram(self) -> Floats:
        flat = self.projections.reshape(-1, len(self.outside))
        return self.outside + flat.T @ flat


class Elimination:
    """Of a grouping from its cross-products, with the tables that no covariance changes."""

    def __init__(self, products: CrossProducts, grouping: Grouping) -> None:
        self.products, self._counts = products, np.bincount(products.kinds)
        entries, roots = grouping.free_entries, products.roots
        self._cells = np.divmod(entries.reshape(len(entries), -1).argmax(axis=1), grouping.width)
        # I + RΣRᵀ is linear in the free entries of Σ.
        bases = roots @ np.maximum(entries, entries.mT)[:, None] @ roots.mT
        self._bases = bases.transpose(2, 3, 1, 0).reshape(-1, len(entries))
        levels, width, columns = products.projections.shape
        table = len(roots) * (width + 1) * width * (columns + 1) * columns / 4
        direct = levels * width * columns * (columns / 2 + width + 16)
        self._is_tabulated = table < min(_LARGEST_PAIR_TABLE, 2 * direct)
        # Rough nanoseconds, and values held, for each draw.
        self.cost = len(roots) * (12 + width**2 * (3 + width / 2)) + 2 * columns**2
        self.cost += (table if self._is_tabulated else direct) / 14
        self.values = roots.size + columns**2 + (not self._is_tabulated) * levels * width * columns

    @cached_property
    def _pair_table(self) -> Floats:
        """Products of projections, summed over the levels of each kind. Both sides are packed."""
        products, (_, width, columns) = self.products, self.products.projections.shape
        order = np.argsort(products.kinds, kind="stable")
        flat = products.projections[order].reshape(len(order), -1)
        if len(self._counts) == len(order):
            sums = flat[:, :, None] * flat[:, None, :]
        else:
            sums = np.array([own.T @ own for own in np.split(flat, self._counts.cumsum()[:-1])])
        (a, b), (c, d) = np.tril_indices(width), np.tril_indices(columns)
        sums, a, b = sums.reshape(-1, width, columns, width, columns), a[:, None], b[:, None]
        table = sums[:, a, c, b, d] + (a != b) * sums[:, b, c, a, d]
        return np.ascontiguousarray(table.transpose(2, 1, 0)).reshape(len(c), -1)

    def __call__(self, factor: Floats) -> tuple[Floats, Floats]:
        """``Wᵀ (I + ZΣZᵀ)⁻¹ W`` and ``log |I + ZΣZᵀ|``, from the Cholesky factor of Σ."""
        products, (width, _, draws) = self.products, factor.shape
        entries = np.einsum("kan,kan->kn", factor[self._cells[0]], factor[self._cells[1]])
        inflated = (self._bases @ entries).reshape(width, width, -1, draws)
        matrices.diagonal(inflated)[...] += 1
        roots = matrices.inverse_roots(inflated)
        log_determinant = -2 * self._counts @ matrices.log_diagonal(roots)
        if self._is_tabulated:
            inside = self._pair_table @ matrices.packed_inverses(roots).reshape(-1, draws)
            inside += products.outside[np.tril_indices(len(products.outside))][:, None]
            return matrices.unpacked(inside), log_determinant
        times = np.multiply if width == 1 else np.matmul
        own = np.ascontiguousarray(roots.transpose(3, 2, 0, 1)[:, products.kinds])
        half = times(own, products.projections).reshape(draws, -1, len(products.outside))
        whole = half.mT @ half
        whole += products.outside
        return matrices.unstacked(whole), log_determinant
