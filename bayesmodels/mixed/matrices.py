"""Many symmetric matrices at once, along the first two axes.

LAPACK takes them one by one, which pays only for large ones.
"""

import numpy as np

from bayesmodels.records import Floats

_LARGE = 20


def stacked(matrices: Floats) -> Floats:
    """With the matrices' own axes last, as NumPy's linear algebra takes them."""
    return np.moveaxis(matrices, (0, 1), (-2, -1))


def unstacked(matrices: Floats) -> Floats:
    return np.moveaxis(matrices, (-2, -1), (0, 1))


def diagonal(matrices: Floats) -> Floats:
    """A view, which can be written to."""
    return np.einsum("ii...->i...", matrices)


def log_diagonal(triangles: Floats) -> Floats:
    return np.log(diagonal(triangles)).sum(axis=0)


def squares(vectors: Floats) -> Floats:
    return np.einsum("k...,k...", vectors, vectors)


def times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("ab...,b...->a...", matrices, vectors)


def transposed_times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("ba...,b...->a...", matrices, vectors)


def transposed_solve(triangles: Floats, vectors: Floats) -> Floats:
    """Undoes `transposed_times`, for small lower triangles."""
    found = vectors / diagonal(triangles)
    for k in reversed(range(len(found) - 1)):
        found[k] -= np.einsum("a...,a...", triangles[k + 1 :, k], found[k + 1 :]) / triangles[k, k]
    return found


def inverse_roots(matrices: Floats) -> Floats:
    """L⁻¹ for each LLᵀ, of which the lower triangle is read."""
    if (size := len(matrices)) > _LARGE:
        return unstacked(np.linalg.inv(np.linalg.cholesky(stacked(matrices))))
    inverse = np.zeros(matrices.shape, matrices.dtype)
    for k in range(size):
        line = times(inverse[:k, :k], matrices[k, :k])
        inverse[k, k] = (matrices[k, k] - squares(line)) ** -0.5
        inverse[k, :k] = transposed_times(inverse[:k, :k], line) * -inverse[k, k]
    return inverse


def packed_inverses(roots: Floats) -> Floats:
    """The lower triangles of the inverses, row by row along one axis, from `inverse_roots`."""
    if (size := len(roots)) > _LARGE:
        return unstacked(stacked(roots).mT @ stacked(roots))[np.tril_indices(size)]
    rows = [transposed_times(roots[k:, : k + 1], roots[k:, k]) for k in range(size)]
    return np.concatenate(rows)


def unpacked(packed: Floats) -> Floats:
    size = int((2 * len(packed)) ** 0.5)
    low, high = np.sort(np.indices((size, size)), axis=0)
    return packed[high * (high + 1) // 2 + low]


def complement(matrices: Floats, count: int) -> tuple[Floats, Floats | float]:
    """What is left once the first columns are eliminated, and the log determinant of those."""
    if count * len(matrices) > 5 * _LARGE:
        root = np.linalg.cholesky(stacked(matrices))
        rest = root[:, count:, count:]
        left = np.ascontiguousarray(unstacked(rest @ rest.mT))
        return left, 2 * log_diagonal(unstacked(root[:, :count, :count]))
    log_determinant = 0.0
    for _ in range(count):
        pivot, column = matrices[0, 0], matrices[1:, 0]
        log_determinant = log_determinant + np.log(pivot)
        products = column[:, None] * (column / pivot)
        matrices = np.subtract(matrices[1:, 1:], products, out=products)
    return matrices, log_determinant
