"""Coefficients that are confined to a cone, where all of some contrasts are positive."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.mixed import matrices
from bayesmodels.mixed.fixed import FixedPrior
from bayesmodels.numerics.importance import Noise, draw_by_weight, estimate
from bayesmodels.numerics.orthant import Orthants
from bayesmodels.records import Floats


def _bounded_below(others: Floats) -> list[int]:
    """An order of the basis in which further contrasts end on a positive weight, if they can.

    They then set lower bounds, which any draw can meet.
    """
    order: list[int] = []
    while len(order) < others.shape[1]:
        left = [column for column in reversed(range(others.shape[1])) if column not in order]
        open_rows = others[~others[:, order].any(axis=1)]
        order.insert(0, left[(open_rows[:, left] < 0).sum(axis=0).argmin()])
    return order


@dataclass(frozen=True, eq=False)
class Faces:
    """Independent contrasts, the `basis`, and any `others` as combinations of those."""

    basis: Floats
    others: Floats

    @classmethod
    def of(cls, contrasts: Floats, root: Floats, half: Floats) -> Faces:
        """For coefficients ``rootᵀ (half + noise)``.

        Contrasts that the data press against come first, so that the rest often hold as well.
        """
        from scipy.optimize import nnls

        spread = root @ contrasts.T
        spread /= np.linalg.norm(spread, axis=0)
        basis = np.empty((0, contrasts.shape[1]))
        for row in np.lexsort((half @ spread, -nnls(spread, -half)[0])):
            wider = np.vstack([basis, contrasts[row]])
            basis = wider if np.linalg.matrix_rank(wider, 1e-9) > len(basis) else basis
        combinations = np.linalg.lstsq(basis.T, contrasts.T)[0].T
        others = combinations[combinations.min(axis=1) < -1e-9]
        others[np.abs(others) < 1e-9] = 0
        order = _bounded_below(others)
        return cls(basis[order], others[:, order])


class Truncated:
    """Coefficients ``rootsᵀ (half + deviates)``, whose deviates are spherical but for the faces."""

    def __init__(self, faces: Faces, roots: Floats, half: Floats) -> None:
        spread = matrices.stacked(roots) @ faces.basis.T
        self._means, self._count = np.vecmat(half.T, spread), len(faces.basis)
        # QR gives the Cholesky factor of the contrasts' covariance without squaring its condition.
        directions, upper = np.linalg.qr(spread)
        signs = np.sign(np.diagonal(upper, axis1=1, axis2=2))[:, None]
        self._directions, self._lower = directions * signs, upper.mT * signs
        self._orthants = Orthants(self._means, self._lower, faces.others)

    def sigma(self, residuals: Floats, half_df: float, noise: Noise) -> tuple[Floats, Floats]:
        """Draws that allow for the contrasts' pull, with log weights for σ's usual posterior."""
        widened = residuals
        for _ in range(2):
            added = self._orthants.added_squares(2 * half_df / widened)
            widened = np.maximum(residuals + added, residuals / 2)
        # A wider gamma than the precision's own, to leave room for the probability's powers of it.
        shape = max(half_df / 2, half_df - self._count / 2) * 0.95
        gamma = special.gammaincinv(shape, noise.uniforms(1)[0])
        scaled = gamma * half_df / shape * residuals / widened
        log_weights = half_df * np.log(scaled) - scaled - math.lgamma(half_df)
        log_weights -= shape * np.log(gamma) - gamma - math.lgamma(shape)
        return np.sqrt(residuals / (2 * scaled)), log_weights

    def squared_gap(self) -> Floats:
        """About that between the mean and the cone, in standard deviations."""
        return self._orthants.added_squares(np.ones(len(self._means)))

    def inside(self, sds: Floats, noise: Noise) -> tuple[Floats, Floats]:
        """Values of the contrasts, and log weights whose mean is the cone's probability."""
        return self._orthants.sample(sds**-2.0, noise.uniforms(self._count).T)

    def conditioned(self, deviates: Floats, values: Floats) -> Floats:
        """Deviates, moved as little as gives the contrasts these values."""
        along = np.linalg.solve(self._lower, (values - self._means)[:, :, None])[:, :, 0]
        missing = along - np.vecmat(deviates.T, self._directions)
        return deviates + np.matvec(self._directions, missing).T


@dataclass(frozen=True, eq=False)
class ConePrior:
    """The prior inside the faces, whose basis is over all the fixed columns.

    It holds the groups that the contrasts touch, which must be spherical.
    """

    prior: FixedPrior
    faces: Faces

    @cached_property
    def groups(self) -> np.ndarray:
        return np.unique(self.prior.groups[np.abs(self.faces.basis).max(axis=0) > 1e-12])

    @cached_property
    def columns(self) -> np.ndarray:
        return np.isin(self.prior.groups, self.groups).nonzero()[0]

    def _weighted(self, noise: Noise) -> tuple[Floats, list[Floats]]:
        normals = special.ndtri(noise.uniforms(len(self.groups)) / 2)
        sds = self.prior.scales[self.groups, None] / -normals
        sds = sds[np.searchsorted(self.groups, self.prior.groups[self.columns])]
        faces = Faces(self.faces.basis[:, self.columns], self.faces.others)
        truncated = Truncated(faces, np.eye(len(sds))[:, :, None] * sds, 0 * sds)
        values, log_weights = truncated.inside(np.ones(noise.size), noise)
        deviates = truncated.conditioned(noise.rng.standard_normal(sds.shape), values)
        return log_weights, [(sds * deviates).T]

    def log_probability(self) -> tuple[float, float]:
        """Of the cone under the unconfined prior, and its error."""
        logs, errors = estimate(
            lambda noise, _: self._weighted(noise)[0][None],
            1,
            lambda errors, draws: errors < (6e-4 if draws < 2**14 else 1.5e-3),
        )
        return float(logs[0]), float(errors[0])

    def draws(self, size: int, rng: np.random.Generator) -> Floats:
        """(size, columns)."""
        return draw_by_weight(lambda count: self._weighted(Noise(rng, count)), size, rng)[0]
