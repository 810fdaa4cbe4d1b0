"""Covariance matrices of weighted particles."""

import numpy as np

from bayesmodels.records import Floats


def covariance(values: Floats, weights: Floats) -> Floats:
    """With weights that sum to 1."""
    deviations = (values - weights @ values) * np.sqrt(weights)[:, None]
    return deviations.T @ deviations


def cholesky(matrix: Floats) -> Floats:
    """A Cholesky factor, with the least jitter that works, relative to the diagonal."""
    diagonal = np.diag(np.maximum(np.diag(matrix), 1e-300))
    for jitter in (1e-14, 1e-11, 1e-8, 1e-4):
        try:
            return np.linalg.cholesky(matrix + jitter * diagonal)
        except np.linalg.LinAlgError:
            continue
    return np.sqrt(diagonal)


def balanced_covariance(of_values: Floats, of_gradients: Floats) -> Floats:
    """The C for which C · Cov(gradient) · C = Cov(value): exact for any sample of a normal."""
    factor = cholesky(of_values)
    product = factor.T @ of_gradients @ factor
    if not np.isfinite(product).all():
        return of_values
    eigenvalues, vectors = np.linalg.eigh(product)
    # Where the density is flat between walls, gradients say nothing of its width.
    root = factor @ vectors * np.maximum(eigenvalues, 0.05) ** -0.25
    return root @ root.T
