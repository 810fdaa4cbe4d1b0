"""A linear mixed model given its covariances: all that is left of it is a small normal problem."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesmodels.mixed import matrices
from bayesmodels.mixed.covariance import Hyperprior
from bayesmodels.mixed.cross_products import CrossProducts, Elimination
from bayesmodels.mixed.fixed import FixedPrior
from bayesmodels.numerics.importance import spans
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats

VALUES_AT_ONCE = 300_000
# Keeps a matrix positive definite at variances far beyond those that carry any weight.
_ROUNDING = 2e-15
# Beyond this, a random term's variance swamps the error's in floating point.
_LARGEST_INFLATION = 1e13


class Reduced(NamedTuple):
    """With all the random effects integrated out, which leaves the data a covariance V.

    Attributes
    ----------
    products : ndarray
        Of the fixed columns and the response, under V⁻¹.
    log_determinant : ndarray
        Of V; NaN where it is beyond floating point.
    """

    products: Floats
    log_determinant: Floats

    @classmethod
    def joined(cls, parts: Sequence[Reduced]) -> Reduced:
        return cls(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))


def chunks(factors: Sequence[Floats], values: float) -> Iterator[tuple[slice, list[Floats]]]:
    """Few enough draws for the processor's cache, if each holds so many values."""
    size = max(VALUES_AT_ONCE // values, min(64, 8 * VALUES_AT_ONCE // values), 1)
    for some in spans(factors[0].shape[-1], int(size)):
        yield some, [factor[..., some] for factor in factors]


@dataclass(frozen=True, eq=False)
class LinearMixed:
    """The dense columns of `products` are the crossed effects', the fixed ones and the response.

    Attributes
    ----------
    rows : int, optional
        Their number, which is also the response's sum of squares. σ then has Jeffreys's prior, and
        evidence is relative to the intercept alone. Without it, σ is 1.
    unexplained : float
        The share of that sum which no column can explain.
    """

    hyperprior: Hyperprior
    prior: FixedPrior
    products: CrossProducts
    rows: int | None = None
    unexplained: float = 1.0

    @cached_property
    def elimination(self) -> Elimination:
        return Elimination(self.products, self.hyperprior.groupings[0])

    @property
    def cost(self) -> float:
        """Of `reduced`, in rough nanoseconds a draw."""
        if not self.hyperprior.groupings:
            return 0.0
        dense = len(self.products.outside) * (self.hyperprior.crossed_size > 0)
        return self.elimination.cost + dense**2 * (8 + dense / 60)

    @property
    def rounding_error(self) -> float:
        """In a log Bayes factor, from forming the residual as a difference of cross-products."""
        return _ROUNDING * (self.rows or 0) / self.unexplained

    @cached_property
    def norms(self) -> list[Floats]:
        """Each grouping's squared column lengths, (levels, width)."""
        own = (self.products.roots**2).sum(axis=1)[self.products.kinds]
        return [own, *self.by_crossed(np.diag(self.products.gram))][
            : len(self.hyperprior.groupings)
        ]

    def by_crossed(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Views (levels, width, ...) of each crossed grouping's leading rows."""
        start = 0
        for grouping in self.hyperprior.groupings[1:]:
            own = values[start : (start := start + grouping.size)]
            yield own.reshape(grouping.levels, grouping.width, *values.shape[1:])

    def eliminated(self, factors: Sequence[Floats]) -> tuple[Reduced, Floats]:
        """Also the first columns of the dense ones' Cholesky factor, (draws, dense, crossed).

        There the crossed effects are standard normal a priori.
        """
        pairs = zip(self.norms, factors, strict=True)
        inflation = sum(norm.max(axis=0) @ (factor**2).sum(axis=1) for norm, factor in pairs)
        is_lost = ~(np.asarray(inflation) < _LARGEST_INFLATION)
        factors = [np.where(is_lost, 0, factor) for factor in factors]
        whole, log_determinant = self.elimination(factors[0])
        log_determinant[is_lost] = np.nan
        matrices.diagonal(whole)[...] += _ROUNDING * (1 + np.diag(self.products.gram))[:, None]
        if not (size := self.hyperprior.crossed_size):
            return Reduced(whole, log_determinant), np.empty((len(is_lost), len(whole), 0))
        whole = np.ascontiguousarray(matrices.stacked(whole))
        self._whiten_rows(whole, factors[1:])
        self._whiten_rows(whole := np.ascontiguousarray(whole.mT), factors[1:])
        matrices.diagonal(matrices.unstacked(whole))[:size] += 1
        root = np.linalg.cholesky(whole)
        log_determinant += 2 * matrices.log_diagonal(matrices.unstacked(root[:, :size, :size]))
        rest = root[:, size:, size:]
        return Reduced(matrices.unstacked(rest @ rest.mT), log_determinant), root[:, :, :size]

    def _whiten_rows(self, whole: Floats, factors: Sequence[Floats]) -> None:
        for rows, factor in zip(self.by_crossed(matrices.unstacked(whole)), factors, strict=True):
            own, turned = np.moveaxis(rows, -1, 0), matrices.stacked(factor).mT[:, None]
            own[...] = own * turned if len(factor) == 1 else turned @ own

    def reduced(self, factors: Sequence[Floats], draws: int) -> Reduced:
        if not factors:
            gram = self.products.gram[:, :, None]
            return Reduced(np.broadcast_to(gram, (len(gram), len(gram), draws)), np.zeros(draws))
        parts = chunks(factors, self.elimination.values)
        return Reduced.joined([self.eliminated(some)[0] for _, some in parts])

    def log_fit(self, residuals: Floats) -> Floats:
        """The factor of the evidence that depends on what is left of the response."""
        if self.rows is None:
            return -residuals / 2
        constant = (math.log(self.rows) - LOG_2PI) / 2
        return np.log(residuals / self.rows) * ((1 - self.rows) / 2) + constant

    def crossed_effects(
        self, factors: Sequence[Floats], root: Floats, sides: Floats, deviates: Floats
    ) -> tuple[Floats, Floats]:
        """Given the fixed effects, in standard units and in their own; both (size, copies, draws).

        `sides` is (-coefficients, 1), and `deviates` move the effects from their conditional mean.
        """
        from scipy.linalg import blas

        size = root.shape[2]
        values = deviates.transpose(2, 1, 0) + sides.transpose(2, 1, 0) @ root[:, size:]
        for own, triangle in zip(values, root[:, :size], strict=True):
            own[...] = blas.dtrsm(1.0, triangle.T, own.T).T
        standard = np.ascontiguousarray(values.transpose(2, 1, 0))
        effects = np.empty_like(standard)
        views = zip(factors[1:], self.by_crossed(standard), self.by_crossed(effects), strict=True)
        for factor, own, scaled in views:
            scaled[...] = np.einsum("abn,lbcn->lacn", factor, own)
        return standard, effects

    def first_effects(self, factor: Floats, sides: Floats) -> tuple[Floats, Floats]:
        """Given the dense columns' `sides` (dense, copies, draws), and in standard units.

        Returns L⁻¹ for each level's precision LLᵀ, (width, width, levels, 1, draws), and Lᵀ times
        its mean, (width, levels, copies, draws).
        """
        products = self.products
        scaled = np.tensordot(products.roots.transpose(1, 0, 2), factor, 1).swapaxes(1, 2)
        precisions = np.einsum("ab...,ac...->bc...", scaled, scaled)
        matrices.diagonal(precisions)[...] += 1
        roots = matrices.inverse_roots(precisions)[:, :, products.kinds, None]
        residuals = np.tensordot(products.projections.swapaxes(0, 1), sides, 1)
        pulls = matrices.transposed_times(scaled[:, :, products.kinds, None], residuals)
        return roots, matrices.times(roots, pulls)

    def standard_effects(
        self, scores: Floats, sides: Floats, rng: np.random.Generator | None
    ) -> Floats:
        """Draws of every grouping's effects in turn or, without `rng`, their conditional means."""
        if not (groupings := self.hyperprior.groupings):
            return np.empty((0, sides.shape[1]))
        noise, pieces = np.zeros if rng is None else rng.standard_normal, []
        values = self.elimination.values + groupings[0].size * groupings[0].width
        for some, factors in chunks(self.hyperprior.factors(scores), values):
            own = sides[:, None, some]
            standard = crossed = noise((self.hyperprior.crossed_size, *own.shape[1:]))
            if len(crossed):
                root = self.eliminated(factors)[1]
                standard, crossed = self.crossed_effects(factors, root, own, crossed)
            roots, half = self.first_effects(factors[0], np.concatenate([-crossed, own]))
            first = matrices.transposed_times(roots, half + noise(half.shape)).swapaxes(0, 1)
            pieces.append(np.concatenate([first.reshape(-1, *own.shape[1:]), standard])[:, 0])
        return np.hstack(pieces)

    def scaled_effects(self, scores: Floats, standard: Floats) -> list[Floats]:
        """Each grouping's, (levels, width, draws), in units of σ."""
        if not (groupings := self.hyperprior.groupings):
            return []
        first, crossed = np.split(standard, [groupings[0].size])
        parts = first.reshape(groupings[0].levels, -1, scores.shape[1]), *self.by_crossed(crossed)
        pairs = zip(self.hyperprior.factors(scores), parts, strict=True)
        return [np.einsum("abn,lbn->lan", factor, own) for factor, own in pairs]
