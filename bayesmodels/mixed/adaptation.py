"""Fitting a sampler to one submodel's posterior."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayesmodels.mixed import pilots
from bayesmodels.mixed.conditional import Hyperparameters, Weighted, normal_draws, solved
from bayesmodels.mixed.cones import Faces
from bayesmodels.mixed.correction import Correction
from bayesmodels.mixed.drift import Drift
from bayesmodels.mixed.fixed import Target
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.mixed.laplace import posterior_mode
from bayesmodels.mixed.levels import LevelRule
from bayesmodels.mixed.linear import LinearMixed
from bayesmodels.mixed.propagation import Propagation
from bayesmodels.mixed.proposals import ScoreProposal
from bayesmodels.mixed.sampler import COSTLY_DRAW, Sampler
from bayesmodels.mixed.separation import Bumps, separated_rows
from bayesmodels.mixed.shortcut import Shortcut
from bayesmodels.numerics.ascent import Differences, ascend
from bayesmodels.numerics.context import numerical_context
from bayesmodels.numerics.importance import Noise, Pilot
from bayesmodels.records import Floats

type Problem = LinearMixed | Generalised

_STARTS = np.linspace(-3, 6, 10)
# An elimination that takes more nanoseconds than this may be worth a shortcut.
_COSTLY = 30_000
# With more than this left in a true weight, the linear model is no guide.
_GOOD_VARIANCE = 0.4


def _shortcut(linear: LinearMixed, scores: Floats) -> Shortcut | None:
    if linear.hyperprior.crossed_size and linear.cost > _COSTLY:
        with suppress(np.linalg.LinAlgError):
            shortcut = Shortcut(linear, scores)
            return shortcut if 3 * shortcut.cost < linear.cost else None
    return None


def _faces(linear: LinearMixed, target: Target, scores: Floats, g: Floats) -> Faces | None:
    if target.contrasts is None:
        return None
    products = linear.reduced(linear.hyperprior.factors(scores[:, None]), 1).products
    roots, half = solved(products, target.columns, linear.prior.precisions(g, target.columns))
    return Faces.of(target.contrasts[:, target.columns], roots[..., 0], half[:, 0])


def _at_mode(
    linear: LinearMixed, target: Target, shortcut: Shortcut | None, rng: np.random.Generator
) -> tuple[Sampler, Floats]:
    """A first sampler, and the scores at its centre. Correlations are left to the pilot runs."""
    hyperprior, is_spread = linear.hyperprior, linear.hyperprior.is_spread
    # Large enough for every term to take its least-squares share.
    g = (linear.prior.scales**2 + 1 / linear.unexplained)[:, None]
    centre, variances, faces = np.zeros(len(is_spread)), np.ones(len(is_spread)), None

    def draws_at(scores: Floats, noise: Noise) -> Weighted:
        reduced = (shortcut or linear).reduced(hyperprior.factors(scores), scores.shape[1])
        hyper = Hyperparameters(scores, g, hyperprior.log_prior(scores).sum(axis=0))
        if scores.shape[1] < noise.size:
            reduced = reduced._replace(products=reduced.products.repeat(noise.size, axis=2))
        return normal_draws(linear, reduced, target.columns, faces, hyper, noise)

    def height(points: Floats, _: object = None) -> Floats:
        scores, still = np.zeros((len(centre), len(points))), np.zeros((256, len(points)))
        scores[is_spread] = points.T
        return np.nan_to_num(
            draws_at(scores, Noise(rng, len(points), still)).log_weights, nan=-1e300
        )

    def search(starts: Floats) -> None:
        if is_spread.any():
            function, start = Differences(height), starts[[height(starts).argmax()]]
            peak = ascend(function.objective, start, function.scaling, 0.02)[0]
            centre[is_spread] = peak[0]
            variances[is_spread] = np.diag(function.scaling(peak, np.zeros(1))[0])

    search(np.outer(_STARTS, is_spread[is_spread]))
    if faces := _faces(linear, target, centre, g):
        search(centre[None, is_spread])
    squares = draws_at(centre[:, None], Pilot(rng, 128)).squares
    proposal = pilots.g_proposal(linear.prior, target, squares, np.full(128, 1 / 128), 0.1)
    scores = ScoreProposal.normal(hyperprior, centre, variances)
    return Sampler(linear, scores, proposal, faces), centre


def _for_linear(linear: LinearMixed, target: Target, rng: np.random.Generator) -> Sampler:
    if shortcut := _shortcut(linear, -0.6 * linear.hyperprior.is_spread):
        with suppress(np.linalg.LinAlgError):
            sampler, centre = _at_mode(linear, target, shortcut, rng)
            sampler = pilots.guided(
                replace(sampler, shortcut=Shortcut(linear, centre)), target, rng
            )[0]
            if pilots.tried(sampler, target, 32, rng)[0] < 0.5:
                return sampler
    return pilots.guided(_at_mode(linear, target, None, rng)[0], target, rng)[0]


def _stand_in(
    propagation: Propagation,
    scores: Floats,
    eta: Floats,
    proposal: ScoreProposal,
    separated: np.ndarray,
) -> tuple[LinearMixed, Correction]:
    """The linear model at some scores, from a rough η; and its correction over a proposal."""
    problem, (quadratic, random) = propagation.problem, propagation.settled(scores, eta)
    drift = Drift(propagation, quadratic, separated, proposal)
    bumps = Bumps.of(problem, quadratic, separated, random)
    return quadratic.linear(problem, separated), Correction(problem, drift, bumps, LevelRule(2))


def _for_generalised(problem: Generalised, target: Target, rng: np.random.Generator) -> Sampler:
    hyperprior, prior, columns = problem.hyperprior, problem.prior, target.columns
    separated, mode = separated_rows(problem, columns), posterior_mode(problem, columns)
    squares, share = prior.squares(mode.coefficients[:, None]), 0.15 if separated.any() else 0.02
    scores = ScoreProposal.normal(hyperprior, mode.scores, mode.variances, share)
    propagation = Propagation(problem, columns, mode.coefficients)
    linear, correction = _stand_in(propagation, mode.scores, mode.eta, scores, separated)
    sampler = Sampler(
        linear,
        scores,
        pilots.g_proposal(prior, target, squares, np.ones(1), 0.25),
        _faces(linear, target, mode.scores, prior.scales[:, None] ** 2 + squares),
        correction=correction,
    )

    def recentred(sampler: Sampler, draws: Weighted) -> Sampler:
        if not (problem.codings or sampler.faces):
            return sampler
        weights = pilots.tempered(draws.log_weights, 40)
        scores, fixed = (np.nan_to_num(x) @ weights for x in (draws.scores, draws.coefficients))
        propagation = Propagation(problem, columns, fixed, bool(sampler.faces))
        linear, correction = _stand_in(propagation, scores, mode.eta, sampler.scores, separated)
        shortcut = sampler.shortcut and Shortcut(linear, scores)
        return replace(sampler, linear=linear, shortcut=shortcut, correction=correction, tilt=None)

    # The linear model knows nothing of separation's tails, nor of a dispersion.
    if not (separated.any() or hyperprior.has_dispersion):
        sampler = replace(sampler, shortcut=_shortcut(linear, mode.scores))
        for _ in range(2 if sampler.faces else 1):
            sampler = recentred(*pilots.guided(sampler, target, rng, 2))
        sampler, variance, draws = pilots.corrected(sampler, target, rng)
        # The linear model may have led away from the posterior. Cheap draws can do without it.
        if variance > _GOOD_VARIANCE and problem.codings and sampler.true_cost > COSTLY_DRAW:
            sampler, variance, draws = pilots.corrected(recentred(sampler, draws), target, rng)
        if variance < _GOOD_VARIANCE:
            return sampler
        sampler = replace(sampler, shortcut=None, tilt=None, thinning=0)

    def pilot(sampler: Sampler) -> Weighted:
        return sampler.true(columns, Pilot(rng, 256 + 32 * hyperprior.dimensions))

    sampler = recentred(
        *pilots.adapted(pilots.with_best_rule(sampler, target), target, pilot, 2)[:2]
    )
    return pilots.adapted(pilots.with_best_rule(sampler, target), target, pilot)[0]


@numerical_context()
def fitted(problem: Problem, target: Target) -> Sampler:
    """Raises `LinAlgError` where floating point cannot hold the model."""
    rng = np.random.default_rng(0)
    if isinstance(problem, LinearMixed):
        return _for_linear(problem, target, rng)
    return _for_generalised(problem, target, rng)
