"""A linear model whose coefficients are confined to a cone: all of some contrasts are positive."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.analytic.linear_model import LinearModel
from bayesmodels.numerics.importance import draw_by_weight, estimate
from bayesmodels.numerics.orthant import Orthants
from bayesmodels.records import Floats


def _lower_root(spread: Floats) -> Floats:
    """The Cholesky factor of ``spreadᵀ spread``, without squaring its condition number."""
    upper = np.linalg.qr(spread, mode="r")
    return (upper * np.sign(np.diagonal(upper, axis1=1, axis2=2))[:, :, None]).transpose(0, 2, 1)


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


class ConstrainedModel:
    """The integrand of a `LinearModel` times the posterior probability of ``contrasts @ θ > 0``.

    The constraint can move g and σ far from their unconstrained posterior, so all are integrated
    together. `basis` holds independent contrasts, which are sampled as positive; `others` holds
    any further ones as combinations of those.
    """

    def __init__(self, model: LinearModel, contrasts: Floats) -> None:
        self.model = model
        self.half_df, self.random, self.rules = model.half_df, model.random, model.rules
        self.start, self.rounding_error = model.start, model.rounding_error
        self.unexplained = model.unexplained / 2
        basis = self._tightest_basis(contrasts)
        combinations = np.linalg.lstsq(basis.T, contrasts.T)[0].T
        others = combinations[combinations.min(axis=1) < -1e-9]
        others[np.abs(others) < 1e-9] = 0
        order = _bounded_below(others)
        self.basis, self.others = basis[order], others[:, order]
        self.extra_dimensions = len(self.basis) + 1

    def _tightest_basis(self, contrasts: Floats) -> Floats:
        """Those that the data press against come first, so that the rest often hold as well."""
        from scipy.optimize import nnls

        factor, sds, _ = self.model.factorise(self.start[None])
        mean, spread = (values[0] for values in self._moments(contrasts, factor, sds))
        lengths = np.linalg.norm(spread, axis=0)
        pressure = nnls(spread / lengths, -factor[0, -1, :-1])[0]
        basis = np.empty((0, contrasts.shape[1]))
        for row in np.lexsort((mean / lengths, -pressure)):
            if np.linalg.matrix_rank(wider := np.vstack([basis, contrasts[row]]), 1e-9) > len(
                basis
            ):
                basis = wider
        return basis

    @staticmethod
    def _moments(contrasts: Floats, factor: Floats, sds: Floats) -> tuple[Floats, Floats]:
        """The contrasts' means, and S such that their covariance is ``σ² SᵀS``."""
        spread = np.linalg.solve(factor[:, :-1, :-1], sds[:, :, None] * contrasts.T)
        return np.einsum("np,npr->nr", factor[:, -1, :-1], spread), spread

    def _given(self, g: Floats) -> tuple[Floats, Floats, Orthants]:
        summaries, means, roots = [], [], []
        for some in self.model.products.batches(len(g)):
            factor, sds, blocks = self.model.factorise(g[some])
            mean, spread = self._moments(self.basis, factor, sds)
            summaries.append(self.model.summarise(factor, sds, blocks))
            means.append(mean)
            roots.append(_lower_root(spread))
        log_determinant, share = np.hstack(summaries)
        return log_determinant, share, Orthants(np.vstack(means), np.vstack(roots), self.others)

    def _linearised(self, share: Floats, orthants: Orthants) -> tuple[Floats, Floats]:
        """The probability as a constant factor and an addition to the residual's share."""
        rows, widened = self.model.rows, share
        for _ in range(2):
            precision = 2 * self.half_df / (rows * widened)
            log_bound, squares = orthants.log_bound(precision)
            widened = np.maximum(share + squares / rows, share / 2)
        return log_bound + precision * rows * (widened - share) / 2, widened

    def profile(self, g: Floats) -> tuple[Floats, Floats]:
        log_determinant, share, orthants = self._given(g)
        log_factor, widened = self._linearised(share, orthants)
        return log_determinant - 2 * log_factor, widened

    def log_value(self, g: Floats, uniforms: Floats) -> tuple[Floats, Floats]:
        """An unbiased estimate given g; and the σ and contrasts that it was made at."""
        log_determinant, share, orthants = self._given(g)
        widened, half_df = self._linearised(share, orthants)[1], self.half_df
        # A wider gamma than τ's own, to leave room for the probability's powers of τ.
        shape = max(half_df / 2, half_df - len(self.basis) / 2) * 0.95
        gamma = special.gammaincinv(shape, uniforms[:, 0])
        scaled = gamma * half_df / (shape * widened)
        log_weights = half_df * np.log(scaled) - scaled * share - math.lgamma(half_df)
        log_weights -= shape * np.log(gamma) - gamma - math.lgamma(shape) + log_determinant / 2
        precision = 2 * scaled / self.model.rows
        values, log_probability = orthants.sample(precision, uniforms[:, 1:])
        return log_weights + log_probability, np.column_stack([precision**-0.5, values])

    def draw(self, g: Floats, state: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """σ, and coefficients drawn freely and then conditioned on the contrasts in `state`."""
        sigma, values = state[:, 0], np.empty((len(g), self.basis.shape[1]))
        for some in self.model.products.batches(len(g)):
            factor, sds, _ = self.model.factorise(g[some])
            mean, spread = self._moments(self.basis, factor, sds)
            noise = rng.standard_normal(sds.shape) * sigma[some, None]
            noise = _conditioned(noise, spread, state[some, 1:] - mean)
            values[some] = self.model.coefficients(factor, sds, noise)
        return sigma, values

    @cached_property
    def involved(self) -> np.ndarray:
        """The groups that the contrasts touch."""
        return np.unique(self.model.column_groups[np.abs(self.basis).max(axis=0) > 1e-12])

    @cached_property
    def columns(self) -> np.ndarray:
        """All of those groups' columns."""
        return np.isin(self.model.column_groups, self.involved).nonzero()[0]

    def _from_prior(self, uniforms: Floats) -> tuple[Floats, Sequence[Floats]]:
        count = len(self.involved)
        scales = np.array([self.model.groups[group].scale for group in self.involved])
        sds = scales / -special.ndtri(uniforms[:, :count] / 2)
        sds = sds[:, np.searchsorted(self.involved, self.model.column_groups[self.columns])]
        spread = sds[:, :, None] * self.basis.T[self.columns]
        orthants = Orthants(np.zeros((len(sds), len(self.basis))), _lower_root(spread), self.others)
        values, log_weights = orthants.sample(np.ones(len(sds)), uniforms[:, count:])
        return log_weights, (sds, spread, values)

    def log_prior_probability(self) -> tuple[float, float]:
        """The constraint's log probability under the unconstrained prior, and its error."""

        def log_weights(uniforms: Floats) -> Floats:
            return np.array([self._from_prior(uniforms)[0], np.zeros(len(uniforms))])

        return estimate(log_weights, len(self.involved) + len(self.basis), 256)

    def draw_prior(self, size: int, rng: np.random.Generator) -> Floats:
        """Standardised coefficients of `columns`, from the constrained prior."""
        dimensions = len(self.involved) + len(self.basis)
        sds, spread, values = draw_by_weight(self._from_prior, dimensions, size, rng)
        return sds * _conditioned(rng.standard_normal(sds.shape), spread, values)


def _conditioned(noise: Floats, spread: Floats, targets: Floats) -> Floats:
    """Spherical noise, moved as little as makes ``spreadᵀ noise`` equal the targets."""
    directions, upper = np.linalg.qr(spread)
    missing = targets - np.einsum("np,npr->nr", noise, spread)
    steps = np.linalg.solve(upper.transpose(0, 2, 1), missing[:, :, None])
    return noise + (directions @ steps)[:, :, 0]
