"""A linear model reduced to cross-products, and its likelihood given every g.

The random factor with the most columns is eliminated block by block, so that the cost is
linear in its levels. Any other random factors stay among the dense columns.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.records import Floats

_VALUES_AT_ONCE = 500_000
_LARGEST_PAIR_TABLE = 20_000_000
# Keeps a matrix positive definite at values of g far beyond those that carry any weight.
_ROUNDING = 2e-15


@dataclass(frozen=True, eq=False)
class CrossProducts:
    """Of the dense columns W, whose last is the response, and of the blocks' columns Z.

    With ``Z_s = U_s R_s`` for orthonormal U, `roots` holds each distinct R, `kinds` says which
    one each block has, and `projections` holds ``U_sᵀ W_s``. `outside` is what remains of WᵀW.
    `block_terms` gives the random term of each of a block's columns.
    """

    outside: Floats
    roots: Floats
    kinds: np.ndarray
    projections: Floats
    block_terms: np.ndarray

    @classmethod
    def of(
        cls, gram: Floats, block_grams: Floats, block_products: Floats, block_terms: np.ndarray
    ) -> CrossProducts:
        """From WᵀW, each block's ZᵀZ, and each block's ZᵀW."""
        rounded = block_grams.reshape(len(block_grams), -1).round(7) + 0.0
        _, first, kinds = np.unique(rounded, axis=0, return_index=True, return_inverse=True)
        values, vectors = np.linalg.eigh(block_grams[first])
        lengths = np.sqrt(values * (values > 1e-11 * values[:, -1:]))[:, :, None]
        turned = vectors.transpose(0, 2, 1)
        projections = (turned / np.where(lengths > 0, lengths, np.inf))[kinds] @ block_products
        flat = projections.reshape(-1, len(gram))
        # Columns that the blocks span must leave exactly nothing, not rounding noise.
        sizes = np.sqrt(np.outer(np.diag(gram), np.diag(gram)))
        values, vectors = np.linalg.eigh((gram - flat.T @ flat) / sizes)
        outside = (vectors * np.where(values > 1e-13, values, 0)) @ vectors.T * sizes
        return cls(outside, lengths * turned, kinds, projections, block_terms)

    @classmethod
    def without_random_terms(cls, root: Floats) -> CrossProducts:
        """From R of W's QR decomposition."""
        none = np.empty(0, dtype=int)
        return cls(root.T @ root, np.empty((0, 0, 0)), none, np.empty((0, 0, len(root))), none)

    def transformed(self, matrix: Floats) -> CrossProducts:
        """The cross-products of ``W @ matrix``."""
        outside = matrix.T @ self.outside @ matrix
        return replace(self, outside=outside, projections=self.projections @ matrix)

    @cached_property
    def gram(self) -> Floats:
        flat = self.projections.reshape(-1, len(self.outside))
        return self.outside + flat.T @ flat

    @cached_property
    def _covariance_bases(self) -> Floats:
        masks = self.block_terms == np.arange(self.block_terms.max() + 1)[:, None]
        return np.einsum("kac,tc,kbc->abkt", self.roots, masks, self.roots)

    @cached_property
    def _pair_table(self) -> Floats | None:
        """Products of projections summed over equal blocks, so that those are handled once."""
        kinds, (_, width, columns) = len(self.roots), self.projections.shape
        size = kinds * (width * columns) ** 2
        if size > _LARGEST_PAIR_TABLE or (columns > 32 and kinds * width > 2 * len(self.kinds)):
            return None
        table = np.empty((width, width, kinds, columns, columns))
        order = np.argsort(self.kinds, kind="stable")
        flat = self.projections[order].reshape(len(order), -1)
        for kind, rows in enumerate(np.split(flat, np.cumsum(np.bincount(self.kinds))[:-1])):
            products = (rows.T @ rows).reshape(width, columns, width, columns)
            table[:, :, kind] = products.transpose(0, 2, 1, 3)
        return table.reshape(-1, columns**2)

    def block_inverses(self, g: Floats) -> tuple[Floats, Floats]:
        """``(I + R G Rᵀ)⁻¹`` as (width, width, kinds, points), and the total log determinant."""
        bases = self._covariance_bases
        matrix = (bases.reshape(-1, bases.shape[-1]) @ g[:, : bases.shape[-1]].T).reshape(
            *bases.shape[:-1], len(g)
        )
        width = len(matrix)
        matrix[np.arange(width), np.arange(width)] += 1
        log_determinants = np.zeros(matrix.shape[2:])
        # The sweep operator, across points: far quicker than LAPACK on many tiny matrices.
        for i in range(width):
            pivot, line = np.maximum(matrix[i, i], 1.0), matrix[i].copy()
            log_determinants += np.log(pivot)
            scaled = line / pivot
            for row in range(width):
                matrix[row] -= line[row] * scaled
            matrix[i] = matrix[:, i] = scaled
            matrix[i, i] = -1 / pivot
        return np.negative(matrix, out=matrix), np.bincount(self.kinds) @ log_determinants

    def without_blocks(self, g: Floats) -> tuple[Floats, Floats]:
        """``Wᵀ (I + Z G Zᵀ)⁻¹ W`` and ``log |I + Z G Zᵀ|`` at each row of g."""
        columns = len(self.outside)
        if not len(self.block_terms):
            return np.repeat(self.outside[None], len(g), axis=0), np.zeros(len(g))
        inverses, log_determinant = self.block_inverses(g)
        if self._pair_table is not None:
            inside = inverses.reshape(-1, len(g)).T @ self._pair_table
            return self.outside + inside.reshape(-1, columns, columns), log_determinant
        weighted = inverses.transpose(3, 2, 0, 1)[:, self.kinds] @ self.projections
        flat = self.projections.reshape(-1, columns)
        return self.outside + flat.T @ weighted.reshape(len(g), -1, columns), log_determinant

    def batches(self, points: int, extra: int = 0) -> Iterator[slice]:
        """Slices of the points whose work fits in the processor's cache, roughly."""
        each = self.outside.size + self.roots.size + extra
        if len(self.block_terms) and self._pair_table is None:
            each += self.projections.size
        size = max(4, _VALUES_AT_ONCE // each)
        return (slice(start, start + size) for start in range(0, points, size))

    def factorise(self, g: Floats, groups: np.ndarray) -> tuple[Floats, Floats, Floats]:
        """The Cholesky factor given g, each column's prior SD, and the blocks' log determinant.

        `groups` gives the g of each column but the response, or -1 for a flat prior. Columns
        are scaled by their prior SD, so that g may be 0.
        """
        matrix, log_determinant = self.without_blocks(g)
        with_flat = np.hstack([np.sqrt(g), np.ones((len(g), 1))])
        sds = with_flat[:, np.append(groups, -1)]
        diagonal = np.arange(len(groups) + 1)
        matrix[:, diagonal, diagonal] += _ROUNDING * np.diag(self.gram)
        matrix *= sds[:, :, None]
        matrix *= sds[:, None, :]
        matrix[:, diagonal[:-1], diagonal[:-1]] += groups >= 0
        try:
            return np.linalg.cholesky(matrix), sds[:, :-1], log_determinant
        except np.linalg.LinAlgError as error:
            raise EvidenceError(
                "The effects are too large beside the error for this design to be computed "
                "accurately. Check the response for a near-perfect fit."
            ) from error
