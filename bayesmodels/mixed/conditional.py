"""The fixed effects of a linear mixed model, given its hyperparameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from bayesmodels.mixed import matrices
from bayesmodels.mixed.cones import Faces, Truncated
from bayesmodels.mixed.fixed import FixedPrior
from bayesmodels.mixed.linear import LinearMixed, Reduced
from bayesmodels.numerics.importance import Noise, Pilot
from bayesmodels.records import Floats


class Hyperparameters(NamedTuple):
    """The weights include the normalising constant of one submodel's coefficients' prior."""

    scores: Floats
    g: Floats
    log_weights: Floats

    def at(self, draws: np.ndarray | slice) -> Hyperparameters:
        return Hyperparameters(*(values[..., draws] for values in self))


@dataclass(frozen=True, eq=False)
class Weighted:
    """Draws. The coefficients are those of all the fixed columns, in units of σ.

    Attributes
    ----------
    log_controls : ndarray
        The part of the weights' variation whose mean is known.
    sources : ndarray
        The draw of the hyperparameters that each came from.
    squares : ndarray
        Each group's sum of squared coefficients, or a stand-in with about the same distribution.
    effects : ndarray
        Every grouping's in turn, in standard units; or no rows.
    """

    log_weights: Floats
    log_controls: Floats
    sources: np.ndarray
    scores: Floats
    coefficients: Floats
    squares: Floats
    sigma: Floats
    effects: Floats

    @classmethod
    def joined(cls, parts: Sequence[Weighted]) -> Weighted:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*(np.concatenate(column, axis=-1) for column in columns))


def solved(products: Floats, columns: np.ndarray, precisions: Floats) -> tuple[Floats, Floats]:
    """L⁻¹ for the coefficients' posterior precision LLᵀ, and Lᵀ times their mean."""
    own = columns.nonzero()[0]
    roots = matrices.inverse_roots(products[own[:, None], own] + precisions)
    return roots, matrices.times(roots, products[-1, own])


def _squares(
    prior: FixedPrior, columns: np.ndarray, roots: Floats, half: Floats, rng: np.random.Generator
) -> Floats:
    """From each group's spread along its mean and across it, which no change of coding alters.

    So a proposal that is fitted to these, and with it every digit, does not depend on the order of
    a factor's levels.
    """
    squares, groups = np.zeros((len(prior.scales), half.shape[1])), prior.groups[columns]
    metric, means = prior.metric[np.ix_(columns, columns)], matrices.transposed_times(roots, half)
    for group in np.unique(groups[groups >= 0]):
        own = groups == group
        whitener = np.linalg.cholesky(metric[np.ix_(own, own)]).T
        mean, spread = whitener @ means[own], whitener @ roots[:, own]
        length, across = np.linalg.norm(mean, axis=0), len(mean) - 1
        total = np.einsum("abn,abn->n", spread, spread)
        along = (matrices.times(spread, mean) ** 2).sum(axis=0) + 1e-12 * total**2 / len(mean)
        along /= length**2 + 1e-12 * total
        squares[group] = (length + np.sqrt(along) * rng.standard_normal(len(length))) ** 2
        if across:
            squares[group] += np.abs(total - along) * rng.chisquare(across, len(length)) / across
    return squares


def normal_draws(
    linear: LinearMixed,
    reduced: Reduced,
    columns: np.ndarray,
    faces: Faces | None,
    hyper: Hyperparameters,
    noise: Noise,
) -> Weighted:
    """Without faces, σ and the coefficients are exact, and add no noise to the weights."""
    roots, half = solved(reduced.products, columns, linear.prior.precisions(hyper.g, columns))
    residuals, count = reduced.products[-1, -1] - (half**2).sum(axis=0), noise.size
    log_weights = hyper.log_weights + matrices.log_diagonal(roots) + linear.log_fit(residuals)
    log_weights -= reduced.log_determinant / 2
    truncated, sigma = faces and Truncated(faces, roots, half), np.ones(count)
    if linear.rows and truncated:
        sigma, more = truncated.sigma(residuals, (linear.rows - 1) / 2, noise)
        log_weights += more
    elif linear.rows:
        sigma = np.sqrt(residuals / noise.rng.chisquare(linear.rows - 1, count))
    if truncated:
        values, log_probabilities = truncated.inside(sigma, noise)
        deviates = truncated.conditioned(sigma * noise.normals(len(columns))[columns], values)
        log_weights += log_probabilities
    else:
        deviates = sigma * noise.normals(len(columns))[columns]
    coefficients = np.zeros((len(columns), count))
    coefficients[columns] = matrices.transposed_times(roots, half + deviates) / sigma
    about = np.zeros(count), np.arange(count), hyper.scores
    squares = (
        _squares(linear.prior, columns, roots, half / sigma, noise.rng)
        if isinstance(noise, Pilot) and not faces
        else linear.prior.squares(coefficients)
    )
    return Weighted(log_weights, *about, coefficients, squares, sigma, np.empty((0, count)))
