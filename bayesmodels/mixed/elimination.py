"""The random effects of a weighted linear mixed model, eliminated at many covariances at once.

This is the costly step, and it serves every submodel: what remains is a small problem in the fixed
effects, of which the random effects' conditional means are linear functions.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from bayesmodels.mixed.curvature import random_products
from bayesmodels.mixed.problem import Problem
from bayesmodels.mixed.quadratic import Quadratic
from bayesmodels.records import Floats


def inverse_roots(matrices: Floats) -> Floats:
    """L⁻¹ for LLᵀ = each of many small matrices, which LAPACK would take one by one."""
    size = matrices.shape[-1]
    if size > 12:
        return np.linalg.inv(np.linalg.cholesky(matrices))
    rest = np.moveaxis(matrices, (-2, -1), (0, 1)).copy()
    inverse = np.zeros_like(rest)
    for k in range(size):
        inverse[k, k] = 1
        scale = rest[k, k] ** -0.5
        inverse[k, : k + 1] *= scale
        column = rest[k + 1 :, k] * scale
        rest[k + 1 :, k + 1 :] -= column[:, None] * column
        inverse[k + 1 :, : k + 1] -= column[:, None] * inverse[k, : k + 1]
    return np.ascontiguousarray(np.moveaxis(inverse, (0, 1), (-2, -1)))


def log_diagonal(triangles: Floats) -> Floats:
    return np.log(np.diagonal(triangles, axis1=-2, axis2=-1)).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Eliminated:
    """Every array starts with an axis of draws.

    Attributes
    ----------
    products : ndarray
        Of the fixed columns and the response, with the random effects integrated out.
    log_determinant : ndarray
        Half the log ratio of the random effects' prior precision to their conditional one.
    whiteners : list of ndarray
        Each grouping's Λ⁻¹.
    roots : ndarray
        (draws, levels, width, width): L⁻¹ of each level's precision, in the first grouping.
    first, crossed : ndarray
        Times (-coefficients, 1, c): the first grouping's conditional means, and the crossed effects
        with c times their noise.
    squares : ndarray
        Of the standard normals behind that noise.
    """

    products: Floats
    log_determinant: Floats
    whiteners: list[Floats]
    roots: Floats
    first: Floats
    crossed: Floats
    squares: Floats


class Eliminator:
    """Holds the cross-products, which no draw changes."""

    def __init__(self, problem: Problem, quadratic: Quadratic) -> None:
        self.problem, self.gram = problem, quadratic.gram
        if not problem.groupings:
            return
        first, crossed = problem.groupings[0], problem.crossed_matrix
        self.own, against, gram = random_products(
            first.matrix, first.columns, crossed, quadratic.weights
        )
        weighted = quadratic.weights[:, None] * quadratic.columns
        dense = (first.matrix.T @ weighted).reshape(first.levels, first.width, -1)
        self.against = np.concatenate([against, dense], axis=2)
        between = crossed.T @ weighted
        self.gram = np.block([[gram, between], [between.T, self.gram]])
        places, start = [np.empty(0, dtype=int)], 0
        for grouping in problem.groupings[1:]:
            own = start + np.arange(grouping.size).reshape(grouping.levels, -1)
            places.append((own[:, :, None] * len(self.gram) + own[:, None, :]).ravel())
            start += grouping.size
        self._diagonal_blocks = np.concatenate(places)

    def __call__(self, scores: Floats, rng: np.random.Generator) -> Eliminated:
        problem, count, size = self.problem, len(scores), self.problem.crossed_size
        fixed, zeros = len(self.gram) - size, np.zeros(len(scores))
        crossed = np.empty((count, size, fixed + 1))
        if not problem.groupings:
            products = np.broadcast_to(self.gram, (count, fixed, fixed))
            return Eliminated(
                products, zeros, [], np.empty((count, 0, 0, 0)), crossed, crossed, zeros
            )
        whiteners = [np.linalg.inv(factor) for factor in problem.factors(scores)]
        precisions = [whitener.mT @ whitener for whitener in whiteners]
        roots = inverse_roots(self.own + precisions[0][:, None])
        log_determinant = log_diagonal(roots).sum(axis=1)
        for grouping, whitener in zip(problem.groupings, whiteners, strict=True):
            log_determinant += grouping.levels * log_diagonal(whitener)
        times = np.multiply if roots.shape[-1] == 1 else np.matmul
        noise = rng.standard_normal((count, size))
        first = np.zeros((*roots.shape[:3], fixed + 1))
        if not size:
            first[..., :-1] = times(roots, self.against)
            flat = first.reshape(count, -1, fixed + 1)[..., :-1]
            products = self.gram - flat.mT @ flat
        else:
            products = np.empty((count, fixed, fixed))
            pairs = zip(problem.groupings[1:], precisions[1:], strict=True)
            priors = np.hstack([np.tile(p.reshape(count, -1), g.levels) for g, p in pairs])
        for i in range(count if size else 0):
            flat = times(roots[i], self.against).reshape(-1, len(self.gram))
            rest = self.gram - flat.T @ flat
            rest.flat[self._diagonal_blocks] += priors[i]
            root, failed = lapack.dpotrf(rest[:size, :size].T, lower=True, clean=False)
            half = lapack.dtrtrs(root, rest[:size, size:], lower=True)[0]
            products[i] = rest[size:, size:] - half.T @ half
            log_determinant[i] -= np.nan if failed else np.log(root.diagonal()).sum()
            right = np.column_stack([half, noise[i]])
            crossed[i] = lapack.dtrtrs(root, right, lower=True, trans=1)[0]
            own = -flat[:, :size] @ crossed[i]
            own[:, :-1] += flat[:, size:]
            first[i] = own.reshape(first.shape[1:])
        first = times(roots.mT, first).reshape(count, -1, fixed + 1)
        squares = (noise**2).sum(axis=1)
        return Eliminated(products, log_determinant, whiteners, roots, first, crossed, squares)
