"""Importance weights: the true joint density over the proposal's, for any submodel."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.mixed.elimination import Eliminator, inverse_roots, log_diagonal
from bayesmodels.mixed.levels import LevelRule
from bayesmodels.mixed.problem import Problem, Target
from bayesmodels.mixed.proposals import GProposal, ScoreProposal
from bayesmodels.mixed.quadratic import restricted
from bayesmodels.mixed.separation import Bumps
from bayesmodels.numerics.special import LOG_2PI, log_sum_exp, normalised
from bayesmodels.records import Floats

# The fixed effects' proposal is a scale mixture, since their posterior's tails are not normal.
_WIDENINGS, _WIDENING_SHARES = np.array([1.0, 1.5, 3.0]), np.array([0.85, 0.13, 0.02])


@dataclass(frozen=True, eq=False)
class Sampler:
    """The part of a proposal that several submodels can share."""

    problem: Problem
    scores: ScoreProposal
    eliminator: Eliminator
    bumps: Bumps
    rule: LevelRule

    @property
    def dimensions(self) -> int:
        """Uniforms for one draw: the scores', two choices, and a g and a normal a fixed column."""
        return self.problem.dimensions + 3 + 2 * self.problem.fixed.shape[1]

    @property
    def at_once(self) -> int:
        """Draws in a batch, whose arrays should fit the processor's cache."""
        problem, columns = self.problem, self.problem.fixed.shape[1] + 2
        effects = sum(g.size * max(g.width, columns) for g in problem.groupings)
        rows = 0 if problem.is_gaussian else len(problem.counts) * max(2, self.rule.points // 4)
        largest = max(effects // 2, rows, len(self.bumps.products) * columns**2)
        return int(np.clip(150_000 // largest, min(16, 2 + 2_000_000 // largest), 1024))


@dataclass(frozen=True, eq=False)
class Weighted:
    """Draws, one a row. Coefficients and effects are in units of σ where there is one.

    Attributes
    ----------
    effects : ndarray
        Of all the groupings in turn; without columns unless they were asked for.
    """

    log_weights: Floats
    scores: Floats
    coefficients: Floats
    sigma: Floats
    effects: Floats


def _choose(chances: Floats, uniforms: Floats) -> np.ndarray:
    """Along the last axis."""
    return (chances.cumsum(axis=-1)[..., :-1] < uniforms[..., None]).sum(axis=-1)


class Batch:
    """Draws of the shared hyperparameters, with the random effects eliminated at each.

    Except in a Gaussian model, each gives two draws, whose normal deviates are mirror images.
    """

    def __init__(self, sampler: Sampler, uniforms: Floats, rng: np.random.Generator) -> None:
        self.sampler, self.problem, self.rng = sampler, sampler.problem, rng
        shared, self._choices, rest = np.split(
            uniforms, self.problem.dimensions + np.array([1, 3]), axis=1
        )
        self._for_g, self._normals = rest[:, ::2], special.ndtri(rest[:, 1::2])
        self.scores, self._log_weights = sampler.scores.draw(shared)
        self.eliminated = sampler.eliminator(self.scores, rng)
        self._log_weights += self.eliminated.log_determinant + self.problem.constant

    def weighted(self, target: Target, proposal: GProposal, effects: bool = False) -> Weighted:
        g, log_weights = proposal.draw(self._for_g)
        precisions = target.precisions(g, self.problem.family.location_sd)
        # A flat prior has the density 1.
        log_weights += np.log(np.where(precisions > 0, precisions, 2 * np.pi)).sum(axis=1) / 2
        weigh = self._gaussian if self.problem.is_gaussian else self._general
        return weigh(target, precisions, log_weights + self._log_weights, effects)

    def _conditional(self, products: Floats, target: Target, prior: Floats) -> list[Floats]:
        """The coefficients' L⁻¹, and L⁻¹ times their linear term."""
        precision, linear = restricted(products, target.expansion)
        diagonal = np.arange(target.width)
        if not self.problem.is_gaussian:
            precision[..., diagonal, diagonal] *= 1 + 1e-11
        precision[..., diagonal, diagonal] += prior
        roots = inverse_roots(precision)
        return [roots, np.matvec(roots, linear)]

    def _gaussian(
        self, target: Target, precisions: Floats, log_weights: Floats, effects: bool
    ) -> Weighted:
        """Everything but the hyperparameters is integrated exactly."""
        eliminated, half_df = self.eliminated, (len(self.problem.counts) - 1) / 2
        roots, half = self._conditional(eliminated.products, target, precisions)
        residual = eliminated.products[:, -1, -1] - (half**2).sum(axis=1)
        log_weights = log_weights + log_diagonal(roots) - half_df * np.log(np.pi * residual)
        log_weights += math.lgamma(half_df) - math.log(2) - LOG_2PI / 2
        sigma = np.sqrt(residual / self.rng.chisquare(2 * half_df, len(half)))[:, None]
        coefficients = np.vecmat(half / sigma + self._normals[:, : target.width], roots)
        drawn = np.empty((len(half), 0))
        if effects and self.problem.groupings:
            sides = np.hstack([-coefficients @ target.expansion.T, 1 / sigma, np.ones_like(sigma)])
            noise = np.vecmat(
                self.rng.standard_normal(eliminated.roots.shape[:3]), eliminated.roots
            )
            first = np.matvec(eliminated.first, sides) + noise.reshape(len(half), -1)
            drawn = np.hstack([first, np.matvec(eliminated.crossed, sides)])
        return Weighted(log_weights, self.scores, coefficients, sigma[:, 0], drawn)

    def _coefficients(self, target: Target, precisions: Floats) -> tuple[Floats, Floats]:
        """Mirrored pairs (draws, 2, width), and their log proposal density without its 2π."""
        bumps, draws = self.sampler.bumps.products, np.arange(len(precisions))
        products = self.eliminated.products[:, None] + bumps
        roots, half = self._conditional(products, target, precisions[:, None])
        log_volumes = log_diagonal(roots)
        log_masses = log_volumes + ((half**2).sum(axis=2) - bumps[:, -1, -1]) / 2
        chances = 0.9 * normalised(log_masses) + 0.1 / len(bumps)
        bump = _choose(chances, self._choices[:, 0])
        widening = _WIDENINGS[_choose(_WIDENING_SHARES, self._choices[:, 1])]
        normals = widening[:, None] * self._normals[:, : target.width]
        deviates = np.stack([normals, -normals], axis=1)
        coefficients = (half[draws, bump, None] + deviates) @ roots[draws, bump]
        if len(bumps) > 1:
            whitened = np.linalg.solve(roots.mT, coefficients.mT[:, None]) - half[..., None]
            squares = (whitened**2).sum(axis=2).mT
        else:
            squares = (deviates**2).sum(axis=2)[..., None]
        log_densities = (
            (np.log(chances) - log_volumes)[:, None, :, None]
            + np.log(_WIDENING_SHARES)
            - target.width * np.log(_WIDENINGS)
            - squares[..., None] / (2 * _WIDENINGS**2)
        )
        return coefficients, log_sum_exp(log_densities, (2, 3))

    def _general(
        self, target: Target, precisions: Floats, log_weights: Floats, effects: bool
    ) -> Weighted:
        problem, eliminated, count = self.problem, self.eliminated, 2 * len(log_weights)
        coefficients, log_densities = self._coefficients(target, precisions)
        log_weights = log_weights[:, None] + eliminated.squares[:, None] / 2 - log_densities
        log_weights -= np.matvec(coefficients**2, precisions) / 2
        fixed = coefficients @ target.expansion.T
        signs = np.broadcast_to([[1.0, 1.0], [1.0, -1.0]], (len(fixed), 2, 2))
        sides = np.concatenate([-fixed, signs], axis=2)
        crossed, start = sides @ eliminated.crossed.mT, 0
        for grouping, whitener in zip(problem.groupings[1:], eliminated.whiteners[1:], strict=True):
            own = crossed[..., start : (start := start + grouping.size)]
            whitened = own.reshape(len(own), -1, grouping.width) @ whitener.mT
            log_weights -= (whitened**2).reshape(own.shape).sum(axis=2) / 2
        fixed, crossed = fixed.reshape(count, -1), crossed.reshape(count, -1)
        scores, thresholds = self.scores.repeat(2, axis=0), problem.family.thresholds
        extra = fixed[:, :thresholds].T if thresholds else problem.dispersion(scores)
        eta = problem.fixed @ fixed.T + problem.offset[:, None]
        if problem.crossed_size:
            eta += problem.crossed_matrix @ np.ascontiguousarray(crossed.T)
        if problem.groupings:
            fit, first = self._over_levels(eta, extra, sides @ eliminated.first.mT, effects)
        else:
            fit, first = problem.counts @ problem.family.log_likelihood(eta, extra), crossed
        # The thresholds are sorted normal draws.
        log_weights = log_weights.ravel() + fit + math.lgamma(thresholds + 1)
        drawn = np.hstack([first, crossed]) if effects else np.empty((count, 0))
        return Weighted(log_weights, scores, coefficients.reshape(count, -1), np.ones(count), drawn)

    @cached_property
    def _nodes(self) -> tuple[Floats, Floats, Floats, list[Floats]]:
        """Each level's deviations from its conditional mean, (points, draws, 2, levels, width);
        those whitened by the prior; their log weights; and what they add to η."""
        roots, grouping = self.eliminated.roots, self.problem.groupings[0]
        rule, shape = self.sampler.rule, (len(roots), 2, grouping.levels, grouping.width)
        nodes, log_weights = rule.nodes(shape, self.rng)
        deviations = sum(nodes[..., k, None] * roots[:, None, :, k] for k in range(grouping.width))
        deviations = np.asarray(deviations)
        whitened = self._whitened(deviations)
        log_weights = log_weights - np.einsum("...k,...k", whitened, whitened) / 2
        flat = np.ascontiguousarray(deviations.reshape(rule.points, -1, grouping.size).mT)
        shifts = [grouping.matrix @ each for each in flat]
        return deviations, whitened, log_weights - math.log(rule.points), shifts

    def _whitened(self, effects: Floats) -> Floats:
        whitener = self.eliminated.whiteners[0][:, None]
        return effects * whitener if whitener.shape[-1] == 1 else effects @ whitener.mT

    def _over_levels(
        self, eta: Floats, extra: Floats, means: Floats, effects: bool
    ) -> tuple[Floats, Floats]:
        """The likelihood with the first grouping integrated out level by level, and its effects."""
        problem, grouping, count = self.problem, self.problem.groupings[0], eta.shape[1]
        deviations, whitened, log_weights, shifts = self._nodes
        eta += grouping.matrix @ np.ascontiguousarray(means.reshape(count, -1).T)
        means = means.reshape(deviations.shape[1:])
        centre = self._whitened(means)
        terms = log_weights - np.einsum("...k,...k", whitened, centre)
        terms = terms.reshape(len(shifts), count, grouping.levels)
        for term, shift in zip(terms, shifts, strict=True):
            term += (problem.level_sums @ problem.family.log_likelihood(eta + shift, extra)).T
        fit = log_sum_exp(terms, 0).sum(axis=1) - (centre**2).reshape(count, -1).sum(axis=1) / 2
        if not effects:
            return fit, means
        chosen = _choose(normalised(np.moveaxis(terms, 0, -1)), self.rng.random(terms.shape[1:]))
        picked = np.take_along_axis(deviations, chosen.reshape(1, *means.shape[:3], 1), axis=0)
        return fit, (means + picked[0]).reshape(count, -1)
