"""A quick stand-in for the elimination of crossed groupings.

Crossed groupings meet mainly in a few directions Q: the fixed columns, and whatever else both can
explain, such as the lists of a Latin square. Each grouping is eliminated alone, from the response
less the other groupings' estimates. That gives its own estimate of Q's coefficients, with a
covariance. The groupings' errors are nearly independent, so estimates and covariances add up.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from bayesmodels.mixed import matrices
from bayesmodels.mixed.cross_products import CrossProducts, Elimination
from bayesmodels.mixed.linear import LinearMixed, Reduced, chunks
from bayesmodels.records import Floats

# Directions are kept if their squared canonical correlation between groupings is above this.
_SHARED, _MOST_SHARED = 0.08, 12


def _swept(products: Floats) -> tuple[Floats, Floats]:
    """[[-C, a], [a, residual]] for the response's regression a on the others; and log |C⁻¹|."""
    roots, swept = matrices.inverse_roots(products[:-1, :-1]), np.empty(products.shape)
    half = matrices.times(roots, products[-1, :-1])
    swept[:-1, :-1] = -matrices.unpacked(matrices.packed_inverses(roots))
    swept[-1, :-1] = swept[:-1, -1] = matrices.transposed_times(roots, half)
    swept[-1, -1] = products[-1, -1] - (half**2).sum(axis=0)
    return swept, -2 * matrices.log_diagonal(roots)


def _shared_directions(linear: LinearMixed, factors: Sequence[Floats]) -> Floats:
    """Combinations of the crossed columns that the first grouping explains best."""
    size, gram = linear.hyperprior.crossed_size, linear.products.gram[:-1, :-1]
    pairs = zip(linear.hyperprior.groupings[1:], factors[1:], strict=True)
    scaling = linalg.block_diag(*(np.kron(np.eye(g.levels), f[..., 0]) for g, f in pairs))

    def beyond_fixed(products: Floats) -> tuple[Floats, Floats]:
        fits = np.linalg.solve(products[size:, size:], products[size:, :size] @ scaling)
        directions = np.vstack([scaling, -fits])
        return directions, directions.T @ products @ directions

    directions, whole = beyond_fixed(gram)
    explained = whole - beyond_fixed(linear.elimination(factors[0])[0][:-1, :-1, 0])[1]
    strongest = max(size - _MOST_SHARED, 0), size - 1
    shares, turn = linalg.eigh(explained, whole + np.eye(size), subset_by_index=strongest)
    return directions @ turn[:, shares > _SHARED]


class Shortcut:
    """It is exact at the `scores` that it is made for, up to the spread of Q's coefficients."""

    def __init__(self, linear: LinearMixed, scores: Floats) -> None:
        hyperprior, dense = linear.hyperprior, np.eye(len(linear.products.outside))
        factors, size = hyperprior.factors(scores[:, None]), hyperprior.crossed_size
        shared = np.pad(_shared_directions(linear, factors), ((0, 1), (0, 0)))
        basis = np.hstack([dense[:, size:-1], shared, dense[:, -1:]])
        self._kept = np.append(np.arange(len(dense) - size - 1), -1)
        products = linear.products.transformed(np.hstack([dense[:, :size], basis]))
        wide = replace(linear, products=products)
        exact = wide.reduced(factors, 1)
        swept, log_determinant = _swept(exact.products)
        sides = np.vstack([-swept[:-1, -1], [1.0]])
        standard = wide.standard_effects(scores[:, None], sides, None)
        effects = [own[..., 0] for own in wide.scaled_effects(scores[:, None], standard)]
        self._parts = list(map(Elimination, _alone(wide, effects), hyperprior.groupings))
        self.cost = sum(part.cost for part in self._parts) + 2 * len(swept) ** 3
        own, own_determinant = self._summed(factors)
        self._rest = swept - own
        # Each part counts the residual error's share of the covariance.
        once = np.linalg.inv(products.gram[size:-1, size:-1])
        self._rest[:-1, :-1, 0] = (len(effects) - 1) * once
        self._constant = exact.log_determinant + log_determinant - own_determinant

    def _summed(self, factors: Sequence[Floats]) -> tuple[Floats, Floats]:
        total, log_total = np.zeros(()), np.zeros(())
        for part, factor in zip(self._parts, factors, strict=True):
            products, log_determinant = part(factor)
            swept, more = _swept(products)
            total, log_total = total + swept, log_total + log_determinant + more
        return total, log_total

    def reduced(self, factors: Sequence[Floats], _draws: int) -> Reduced:
        parts = []
        for _, some in chunks(factors, max(part.values for part in self._parts)):
            total, log_determinant = self._summed(some)
            negated, more = _swept(-(total + self._rest))
            products = -negated[self._kept[:, None], self._kept]
            parts.append(Reduced(products, log_determinant + more + self._constant))
        return Reduced.joined(parts)


def _alone(linear: LinearMixed, effects: Sequence[Floats]) -> list[CrossProducts]:
    """For each grouping, with the others' effects taken off the response."""
    products, size = linear.products, linear.hyperprior.crossed_size
    columns = np.eye(len(products.outside))[:, size:]
    columns[:size, -1] = -np.concatenate([own.ravel() for own in effects[1:]])
    parts, projections = [products.transformed(columns)], products.projections.copy()
    projections[..., -1] -= np.matvec(products.roots[products.kinds], effects[0])
    gram = replace(products, projections=projections).gram
    for rows in linear.by_crossed(np.arange(size)):
        own = columns.copy()
        own[rows.ravel(), -1] = 0
        within = gram[rows[:, :, None], rows[:, None]]
        parts.append(CrossProducts.of(own.T @ gram @ own, within, gram[rows] @ own))
    return parts
