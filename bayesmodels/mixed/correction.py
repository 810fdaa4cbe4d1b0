"""Draws from the linear model that stands in for a generalised one, with the true weights."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from bayesmodels.mixed import matrices
from bayesmodels.mixed.conditional import Hyperparameters, Weighted, solved
from bayesmodels.mixed.cones import Faces, Truncated
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.mixed.levels import LevelRule, over_levels
from bayesmodels.mixed.linear import LinearMixed
from bayesmodels.mixed.separation import Bumps
from bayesmodels.numerics.importance import Noise
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats

# The fixed effects' proposal is a scale mixture, since their posterior's tails are not normal.
# The rows are the scales and their shares.
_USUAL_WIDENINGS = np.array([[1.0, 1.5, 3.0], [0.85, 0.13, 0.02]])
_CEILING_WIDENINGS = np.array([[1.0, 2.0, 4.0], [0.5, 0.35, 0.15]])


def _choose(log_chances: Floats, uniforms: Floats) -> np.ndarray:
    """Along the first axis."""
    cumulative = np.exp(log_chances - log_chances.max(axis=0)).cumsum(axis=0)
    return (cumulative[:-1] < uniforms * cumulative[-1]).sum(axis=0)


@dataclass(frozen=True, eq=False)
class Correction:
    """Each draw of the hyperparameters gives `repeats` pairs, whose deviates are mirror images.

    Where levels `may_escape` to ceiling, the fixed effects grow with the SDs, far beyond the linear
    model's.
    """

    problem: Generalised
    bumps: Bumps
    rule: LevelRule
    may_escape: bool
    repeats: int = 1

    @property
    def cost(self) -> float:
        """Of one pair, in rough nanoseconds."""
        rows, coefficients = self.problem.matrices, len(self.problem.prior.groups)
        points = self.rule.points + self.rule.prior_points if rows.first.size else 1
        each = len(rows.dense) * rows.dense.itemsize * self.problem.family.cost + rows.first.nnz / 2
        once = rows.crossed.nnz + rows.first.nnz + 40 * rows.first.shape[1]
        fixed = len(self.bumps.products) * (300 + coefficients**3)
        return 2 * (points * (each + 20 * rows.first.shape[1]) + once) + fixed

    @property
    def values(self) -> int:
        """Held for each draw of the hyperparameters."""
        rows, bumps = self.problem.matrices, self.bumps.products
        return self.repeats * (2 * len(rows.dense) + 4 * rows.first.shape[1] + bumps.size)

    def _coefficients(
        self,
        products: Floats,
        columns: np.ndarray,
        faces: Faces | None,
        precisions: Floats,
        noise: Noise,
    ) -> tuple[Floats, Floats, Floats]:
        """Mirrored pairs (width, 2, draws), the log of 1 over their density, and a control."""
        bumps, draws = self.bumps.products.T[..., None], np.arange(noise.size)
        roots, half = solved(products[:, :, None] + bumps, columns, precisions[:, :, None])
        log_volumes = matrices.log_diagonal(roots)
        log_chances = self.bumps.log_chances(
            log_volumes + (matrices.squares(half) - bumps[-1, -1]) / 2
        )
        widenings, shares = _CEILING_WIDENINGS if self.may_escape else _USUAL_WIDENINGS
        bump = _choose(log_chances, noise.uniforms(int(len(half[0]) > 1)).sum(axis=0))
        widening = widenings[_choose(np.log(shares)[:, None], noise.uniforms(1))]
        own_roots, own_half = roots[:, :, bump, draws], half[:, bump, draws]
        free = widening * noise.normals(len(columns))[columns]

        def widened(squares: Floats) -> Floats:
            heights = np.log(shares) - len(half) * np.log(widenings)
            return log_sum_exp(heights - squares[..., None] / (2 * widenings**2))

        log_weights = control = np.zeros(noise.size)
        if faces:
            truncated = Truncated(faces, own_roots, own_half)
            values, log_weights = truncated.inside(widening, noise)
            deviates = np.stack([truncated.conditioned(x, values) for x in (free, -free)], axis=1)
            # Far from the cone, the widest scale would otherwise get all the weight.
            gap, lengths = truncated.squared_gap(), matrices.squares(deviates)
            log_weights = (
                log_weights + gap / (2 * widening**2) + widened(lengths) - widened(lengths - gap)
            )
        else:
            deviates = np.stack([free, -free], axis=1)
            control = -matrices.squares(free) / 2 - widened(matrices.squares(free))
        coefficients = matrices.transposed_times(own_roots, own_half[:, None] + deviates)
        if len(log_chances) > 1:
            whitened = np.linalg.solve(matrices.stacked(roots).mT, coefficients.transpose(2, 0, 1))
            squares = matrices.squares(whitened.transpose(2, 3, 0, 1) - half[:, None])
        else:
            squares = matrices.squares(deviates)[:, None]
        log_densities = log_sum_exp(widened(squares) + log_chances - log_volumes, 1)
        return coefficients, log_weights - log_densities, control

    def weighted(
        self,
        linear: LinearMixed,
        columns: np.ndarray,
        faces: Faces | None,
        hyper: Hyperparameters,
        noise: Noise,
        effects: bool,
    ) -> Weighted:
        problem, count, copies = self.problem, noise.size, 2 * self.repeats
        factors = problem.hyperprior.factors(hyper.scores)
        reduced, root = linear.eliminated(factors) if factors else (linear.reduced([], count), None)
        noise = noise if self.repeats == 1 else Noise(noise.rng, count * self.repeats)
        precisions = np.tile(problem.prior.precisions(hyper.g, columns), self.repeats)
        products = np.tile(reduced.products, self.repeats)
        own, log_weights, control = self._coefficients(products, columns, faces, precisions, noise)
        log_weights -= (own * matrices.times(precisions, own)).sum(axis=0) / 2
        log_weights = log_weights.reshape(copies, count) + hyper.log_weights
        log_weights -= reduced.log_determinant / 2
        sides = np.zeros((len(columns) + 1, copies, count))
        sides[:-1][columns], sides[-1] = -own.reshape(-1, copies, count), 1
        standard = crossed = np.empty((0, copies, count))
        if root is not None and root.size:
            deviates = noise.rng.standard_normal((root.shape[2], self.repeats, count))
            deviates = np.hstack([deviates, -deviates])
            standard, crossed = linear.crossed_effects(factors, root, sides, deviates)
            log_weights += (matrices.squares(deviates) - matrices.squares(standard)) / 2
        scores, coefficients = np.tile(hyper.scores, copies), -sides[:-1].reshape(len(columns), -1)
        rows, extra = problem.matrices, problem.extra(scores, coefficients)
        eta = rows.dense @ np.vstack([coefficients, sides[-1].ravel()], dtype=rows.dense.dtype)
        if len(crossed):
            eta += rows.crossed @ crossed.reshape(len(crossed), -1).astype(eta.dtype)
        if factors:
            levels = linear.first_effects(factors[0], np.concatenate([-crossed, sides]))
            fit, first = self._over_levels(eta, extra, factors[0], *levels, noise.rng, effects)
        else:
            fit, first = (rows.sums @ problem.family.log_likelihood(eta, extra))[0], crossed
        # The thresholds are sorted normal draws.
        constant = problem.constant + math.lgamma(problem.family.thresholds + 1) - math.log(copies)
        drawn = np.concatenate([first, standard])[: None if effects else 0]
        return Weighted(
            log_weights.ravel() + fit + constant,
            np.tile(control, 2) - math.log(copies),
            np.tile(np.arange(count), copies),
            scores,
            coefficients,
            problem.prior.squares(coefficients),
            np.ones(copies * count),
            drawn.reshape(len(drawn), copies * count),
        )

    def _over_levels(
        self,
        eta: Floats,
        extra: Floats,
        factor: Floats,
        roots: Floats,
        half: Floats,
        rng: np.random.Generator,
        effects: bool,
    ) -> tuple[Floats, Floats]:
        """The likelihood with the first grouping integrated out level by level, and its effects."""
        rows, family = self.problem.matrices, self.problem.family

        def on_rows(standard: Floats) -> Floats:
            scaled = np.einsum("abn,blcn->lacn", factor, standard).astype(eta.dtype, order="C")
            return rows.first @ scaled.reshape(-1, eta.shape[1])

        def log_likelihoods(eta: Floats) -> Floats:
            return rows.sums @ family.log_likelihood(eta, extra)

        centre = matrices.transposed_times(roots, half)
        logs, chosen = over_levels(
            self.rule, roots, centre, eta, on_rows, log_likelihoods, rng, effects
        )
        return logs.sum(axis=0).ravel(), chosen.swapaxes(0, 1).reshape(-1, *half.shape[2:])
