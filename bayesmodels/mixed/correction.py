"""Draws from the linear model that stands in for a generalised one, with the true weights."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from bayesmodels.mixed import matrices
from bayesmodels.mixed.conditional import Hyperparameters, Weighted, solved
from bayesmodels.mixed.cones import Faces, Truncated
from bayesmodels.mixed.curvature import Curvature, ScaledDesign
from bayesmodels.mixed.drift import Drift
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.mixed.levels import LevelRule, over_levels
from bayesmodels.mixed.separation import Bumps
from bayesmodels.mixed.skew import skew_gaps, skewed
from bayesmodels.numerics.importance import Noise
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats

# The fixed effects' proposal is a scale mixture, since their posterior's tails are not normal.
# The rows are the scales and their shares.
_WIDENINGS = np.array([[1.0, 1.5, 3.0], [0.85, 0.13, 0.02]])


def _choose(log_chances: Floats, uniforms: Floats) -> np.ndarray:
    """Along the first axis."""
    cumulative = np.exp(log_chances - log_chances.max(axis=0)).cumsum(axis=0)
    return (cumulative[:-1] < uniforms * cumulative[-1]).sum(axis=0)


@dataclass(frozen=True, eq=False)
class Correction:
    """Each draw of the hyperparameters gives `repeats` pairs, whose deviates are mirror images."""

    problem: Generalised
    drift: Drift
    bumps: Bumps
    rule: LevelRule
    repeats: int = 1

    @property
    def _sizes(self) -> tuple[int, int, int]:
        """The columns of the first grouping, its effects, and the crossed effects."""
        first = self.problem.codings[:1]
        sizes = sum(c.width for c in first), sum(c.size for c in first)
        return *sizes, self.problem.hyperprior.crossed_size

    @property
    def shared_cost(self) -> float:
        """Of the normal approximation for one draw of the hyperparameters, in rough nanoseconds."""
        if not (codings := self.problem.codings):
            return 0.0
        (_, first, crossed), dense = self._sizes, self.problem.matrices.dense
        width = sum(coding.width for coding in codings)
        on_rows = len(dense) * (12 + (width + 1) * (width + dense.shape[1])) / 3
        factorising = crossed * (first + crossed / 3) * (crossed / 120 + 1.5) + 8000 * (crossed > 0)
        return (on_rows + factorising + 40 * (first + crossed)) * dense.itemsize / 4

    @property
    def cost(self) -> float:
        """Of one pair, likewise."""
        (width, first, crossed), dense = self._sizes, self.problem.matrices.dense
        points = self.rule.points + self.rule.prior_points if first else 1
        each = len(dense) * (dense.itemsize * self.problem.family.cost + width / 4) + 10 * first
        once = len(dense) * sum(c.width for c in self.problem.codings) + 20 * (first + 4 * crossed)
        fixed = len(self.bumps.products) * (300 + (dense.shape[1] - 1) ** 3)
        return 2 * (points * each + once) + fixed

    @property
    def values(self) -> float:
        """Held for each draw of the hyperparameters."""
        (_, first, crossed), dense = self._sizes, self.problem.matrices.dense
        pairs = self.repeats * (2 * len(dense) + 4 * first + self.bumps.products.size)
        return 6 * pairs + dense.size + crossed * (first + crossed) / 2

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
        widenings, shares = _WIDENINGS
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
        columns: np.ndarray,
        faces: Faces | None,
        hyper: Hyperparameters,
        noise: Noise,
        effects: bool,
    ) -> Weighted:
        problem, count, copies = self.problem, noise.size, 2 * self.repeats
        rows = problem.matrices
        design = ScaledDesign(rows.codings, problem.hyperprior.factors(hyper.scores))
        quadratic = self.drift.at(hyper.scores)
        products, whitened, curvature = quadratic.marginal(design)
        noise = noise if self.repeats == 1 else Noise(noise.rng, count * self.repeats)
        precisions = np.tile(problem.prior.precisions(hyper.g, columns), self.repeats)
        products = np.tile(products, noise.size // products.shape[-1])
        own, log_weights, control = self._coefficients(products, columns, faces, precisions, noise)
        if len(self.drift.centre.thresholds) > 1:
            log_weights += skew_gaps(own, self.drift.centre)
        log_weights -= (own * matrices.times(precisions, own)).sum(axis=0) / 2
        log_weights = log_weights.reshape(copies, count) + hyper.log_weights
        log_weights -= curvature.log_determinant / 2
        sides = np.zeros((len(columns) + 1, copies * count))
        sides[:-1][columns], sides[-1] = own.reshape(len(own), -1), 1
        scores, coefficients = np.tile(hyper.scores, copies), sides[:-1]
        extra, sides = problem.extra(scores, coefficients), sides.astype(rows.dense.dtype)
        eta, drawn = rows.dense @ sides, np.empty((0, copies, count))

        def log_likelihoods(eta: Floats) -> Floats:
            return rows.sums @ problem.family.log_likelihood(eta, extra)

        if rows.codings:
            sides[:-1] *= -1
            half = np.einsum("ean,acn->ecn", whitened, sides.reshape(-1, copies, count))
            standard, fit = self._crossed(curvature, half, noise.rng)
            for k in range(1, len(rows.codings)):
                eta += design.on_rows(k, design.by_level(k, standard)).reshape(eta.shape)
            first = design.by_level(0, standard)
            logs, first[...] = over_levels(
                self.rule,
                curvature.roots[0][:, :, :, None],
                first,
                eta,
                lambda own: design.on_rows(0, own).reshape(eta.shape),
                log_likelihoods,
                noise.rng,
                effects,
            )
            fit, drawn = fit + logs.sum(axis=0, dtype=float), standard if effects else drawn
        else:
            fit = log_likelihoods(eta)
        # The thresholds are sorted normal draws.
        constant = problem.constant + math.lgamma(problem.family.thresholds + 1) - math.log(copies)
        return Weighted(
            log_weights.ravel() + fit.ravel() + constant,
            np.tile(control, 2) - math.log(copies),
            np.tile(np.arange(count), copies),
            scores,
            coefficients,
            problem.prior.squares(coefficients),
            np.ones(copies * count),
            drawn.reshape(len(drawn), copies * count).astype(float),
        )

    def _crossed(
        self, curvature: Curvature, half: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Mirrored draws of the crossed effects, below the first grouping's means given those.

        `half` is Lᵀ times the mean of all. Also gives the draws' log weights, less L's part.
        """
        design, (_, first, crossed) = curvature.design, self._sizes
        deviates = rng.standard_normal((crossed, self.repeats, half.shape[-1]), half.dtype)
        found = curvature.crossed(np.hstack([half[first:], deviates]))
        means, moves = np.split(found, [-self.repeats], axis=1)
        half[first:] = means + np.hstack([moves, -moves])
        log_weights = np.tile(matrices.squares(deviates) / 2, (2, 1)).astype(float)
        moves = np.pad(moves, ((first, 0), (0, 0), (0, 0)))
        for k, rates in self.drift.rates.items():
            shift, log_jacobians = skewed(curvature, k, rates, design.by_level(k, moves))
            design.by_level(k, half)[...] += shift
            log_weights += log_jacobians
        log_weights -= matrices.squares(half[first:]) / 2
        return curvature.given(half[first:], half[:first]), log_weights
