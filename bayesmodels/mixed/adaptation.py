"""Fitting a sampler to one submodel's posterior."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayesmodels.mixed.conditional import Hyperparameters, Weighted, normal_draws, solved
from bayesmodels.mixed.cones import Faces
from bayesmodels.mixed.correction import Correction
from bayesmodels.mixed.drift import Drift
from bayesmodels.mixed.fixed import FixedPrior, Target
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.mixed.laplace import posterior_mode
from bayesmodels.mixed.levels import LevelRule, level_rules
from bayesmodels.mixed.linear import LinearMixed
from bayesmodels.mixed.propagation import Propagation
from bayesmodels.mixed.proposals import GProposal, ScoreProposal, Tilt
from bayesmodels.mixed.replicates import residual_weights
from bayesmodels.mixed.sampler import COSTLY_DRAW, Sampler
from bayesmodels.mixed.separation import Bumps, separated_rows
from bayesmodels.mixed.shortcut import Shortcut
from bayesmodels.numerics.ascent import Differences, ascend
from bayesmodels.numerics.importance import Noise, Pilot, efficiency
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats

type Problem = LinearMixed | Generalised

_MOST_ROUNDS = 8
_STARTS = np.linspace(-3, 6, 10)
# An elimination that takes more nanoseconds than this may be worth a shortcut.
_COSTLY = 30_000
# A true weight's usual variance beside that of the levels' rule, without thinning and with it.
_OTHER_VARIANCES = 0.5, 0.1
_RULE_NANOSECONDS, _TRIAL_NANOSECONDS = 1e7, 6e7
_GOOD_VARIANCE = 0.4


def tempered(log_weights: Floats, effective: float) -> Floats:
    """Weights that are flattened until they amount to so many draws."""
    for power in 0.8 ** np.arange(90):
        if efficiency(power * log_weights) * len(log_weights) >= effective:
            break
    return normalised(power * log_weights)


def _tried(
    sampler: Sampler, target: Target, count: int, rng: np.random.Generator
) -> tuple[float, Weighted]:
    """The variance that is left in one true weight, from about so many; and those draws."""
    noise = Pilot(rng, int(count * (thinning := max(sampler.thinning, 1))))
    draws = sampler.true(target.columns, noise)
    return float(residual_weights(draws, noise.size).var()) / thinning, draws


def _tilted(sampler: Sampler, draws: Weighted) -> Sampler:
    _, first, which = np.unique(draws.sources, return_index=True, return_inverse=True)
    true, controls = (
        np.bincount(which, normalised(x)) for x in (draws.log_weights, draws.log_controls)
    )
    gaps = np.log(true / controls)
    gaps = np.nan_to_num(gaps).clip(*np.nanmedian(gaps) + np.array([-5, 5]))
    weights, scores = np.minimum(controls, np.median(controls)), draws.scores[:, first]
    gaps += sampler.tilt(scores) if sampler.tilt else 0
    tilt = Tilt.fitted(sampler.linear.hyperprior, scores, weights / weights.sum(), gaps)
    return replace(sampler, tilt=tilt)


def _g_proposal(
    prior: FixedPrior, target: Target, squares: Floats, weights: Floats, prior_share: float
) -> GProposal:
    sizes = prior.sizes(target.columns)
    return GProposal.of(prior.scales, sizes, np.nan_to_num(squares), weights, prior_share)


def _adapted(
    sampler: Sampler,
    target: Target,
    pilot: Callable[[Sampler], Weighted],
    rounds: int = _MOST_ROUNDS,
    enough: float = 0.05,
) -> tuple[Sampler, Weighted, float]:
    """Refitted to pilot runs until they are efficient `enough` and improve no more.

    Also returns the last run, and its efficiency.
    """
    # Under separation, the posterior of g has the prior's tail.
    is_separated = sampler.correction and len(sampler.correction.bumps.products) > 1
    share = 0.25 if is_separated else max(sampler.scores.prior_share, 0.04)
    share *= min(1, 5 / max(sampler.g.used.sum(), 1))
    found = 0.0
    for _ in range(rounds):
        draws, earlier = pilot(sampler), found
        found = float(efficiency(draws.log_weights))
        weights = tempered(draws.log_weights, 40 + 8 * len(draws.scores))
        g = _g_proposal(sampler.linear.prior, target, draws.squares, weights, share)
        sampler = replace(sampler, scores=sampler.scores.fitted(draws.scores, weights), g=g)
        if found > 0.55 or enough < found < 1.3 * earlier:
            break
    return sampler, draws, found


def _guided(
    sampler: Sampler, target: Target, rng: np.random.Generator, rounds: int = _MOST_ROUNDS
) -> tuple[Sampler, Weighted]:
    """Adapted to the linear model's weights, which then guide the true ones."""
    sizes = (int((512 + 48 * len(sampler.scores.root)) * 1.25**k) for k in range(rounds))
    sampler, draws, found = _adapted(
        sampler,
        target,
        lambda s: s.approximate(target.columns, Pilot(rng, next(sizes))),
        rounds,
        0.25,
    )
    thinning = min(2 / found - 1, sampler.true_cost / sampler.approximate_cost)
    return replace(sampler, thinning=max(thinning, 1) * sampler.is_approximate), draws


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
    proposal = _g_proposal(linear.prior, target, squares, np.full(128, 1 / 128), 0.1)
    scores = ScoreProposal.normal(hyperprior, centre, variances)
    return Sampler(linear, scores, proposal, faces), centre


def _for_linear(linear: LinearMixed, target: Target, rng: np.random.Generator) -> Sampler:
    if shortcut := _shortcut(linear, -0.6 * linear.hyperprior.is_spread):
        with suppress(np.linalg.LinAlgError):
            sampler, centre = _at_mode(linear, target, shortcut, rng)
            sampler = _guided(replace(sampler, shortcut=Shortcut(linear, centre)), target, rng)[0]
            if _tried(sampler, target, 32, rng)[0] < 0.5:
                return sampler
    return _guided(_at_mode(linear, target, None, rng)[0], target, rng)[0]


def _with_best_rule(sampler: Sampler, target: Target) -> Sampler:
    """The rule for the levels that gives the least variance for the time."""
    if sampler.correction is None or not (groupings := sampler.linear.hyperprior.groupings):
        return sampler
    correction, thinning = replace(sampler.correction, repeats=1), max(sampler.thinning, 1)
    other = _OTHER_VARIANCES[bool(sampler.thinning)]

    def run(trial: Correction, stream: int) -> Floats:
        size = np.clip(_RULE_NANOSECONDS / (trial.shared_cost + trial.cost), 24, 128)
        trial = replace(trial, rule=replace(trial.rule, stream=stream))
        noise = Noise(np.random.default_rng(0), int(size * thinning))
        return replace(sampler, correction=trial).true(target.columns, noise).log_weights

    shared = correction.shared_cost + sampler.thinning * sampler.approximate_cost
    least = math.inf
    for rule in level_rules(groupings[0].width):
        trial = replace(correction, rule=rule)
        if other * (cost := shared + trial.cost) > least:
            break
        first, second = run(trial, 0), run(trial, 1)
        weights = tempered(np.logaddexp(first, second), len(first) / 2)
        spread = weights @ np.nan_to_num(first - second, posinf=0, neginf=0) ** 2 / 2
        # Without heavy tails of its own, a rule's noise has some that so few draws do not show.
        variance = math.expm1(min(20.0, float(spread))) * (
            1 if rule.spread or rule.prior_points else 3
        )
        if (other + variance) * cost < least:
            least, correction = (other + variance) * cost, trial
    # Where thinning has evened the weights, a costly elimination can serve several draws.
    repeats = math.sqrt(shared / correction.cost) * bool(sampler.thinning)
    return replace(sampler, correction=replace(correction, repeats=min(max(round(repeats), 1), 8)))


def _corrected(
    sampler: Sampler, target: Target, rng: np.random.Generator
) -> tuple[Sampler, float, Weighted]:
    """Guided, and tilted while that helps. Also gives what `_tried` last did."""
    sampler = _with_best_rule(_guided(sampler, target, rng)[0], target)
    count = 48 + 16 * int(sampler.linear.hyperprior.is_spread.sum())
    for enough in (0.03, 0.1):
        variance, draws = _tried(sampler, target, count, rng)
        if variance < enough:
            return sampler, variance, draws
        sampler = _guided(_tilted(sampler, draws), target, rng)[0]
        # The run takes about 10,000 draws for each unit of variance, and a pilot a tenth of them.
        count = int(np.clip(1000 * variance, 64, 600))
    count = int(np.clip(_TRIAL_NANOSECONDS / sampler.true_cost, 64, 1000))
    return sampler, *_tried(sampler, target, count, rng)


def _for_generalised(problem: Generalised, target: Target, rng: np.random.Generator) -> Sampler:
    hyperprior, prior, columns = problem.hyperprior, problem.prior, target.columns
    separated, mode = separated_rows(problem, columns), posterior_mode(problem, columns)
    propagation = Propagation(problem, columns, mode.coefficients)
    quadratic, random = propagation.settled(mode.scores, mode.eta)
    linear = quadratic.linear(problem, separated)
    squares = prior.squares(mode.coefficients[:, None])
    bumps, is_wild = Bumps.of(problem, quadratic, separated, random), separated.any()
    scores = ScoreProposal.normal(
        hyperprior, mode.scores, mode.variances, 0.15 if is_wild else 0.02
    )
    drift = Drift(propagation, quadratic, separated, scores)
    correction = Correction(problem, drift, bumps, LevelRule(2))
    sampler = Sampler(
        linear,
        scores,
        _g_proposal(prior, target, squares, np.ones(1), 0.25),
        _faces(linear, target, mode.scores, prior.scales[:, None] ** 2 + squares),
        correction=correction,
    )

    def recentred(sampler: Sampler, draws: Weighted) -> Sampler:
        if not (problem.codings or sampler.faces):
            return sampler
        weights = tempered(draws.log_weights, 40)
        scores, fixed = (np.nan_to_num(x) @ weights for x in (draws.scores, draws.coefficients))
        propagation = Propagation(problem, columns, fixed, bool(sampler.faces))
        moved, random = propagation.settled(scores, mode.eta)
        linear = moved.linear(problem, separated)
        return replace(
            sampler,
            linear=linear,
            tilt=None,
            shortcut=sampler.shortcut and Shortcut(linear, scores),
            correction=replace(
                correction,
                drift=Drift(propagation, moved, separated, sampler.scores),
                bumps=Bumps.of(problem, moved, separated, random),
            ),
        )

    # The linear model knows nothing of such tails, nor of a dispersion.
    if not (is_wild or hyperprior.has_dispersion):
        sampler = replace(sampler, shortcut=_shortcut(linear, mode.scores))
        for _ in range(2 if sampler.faces else 1):
            sampler = recentred(*_guided(sampler, target, rng, 2))
        sampler, variance, draws = _corrected(sampler, target, rng)
        # The linear model may have led away from the posterior. Cheap draws can do without it.
        if variance > _GOOD_VARIANCE and problem.codings and sampler.true_cost > COSTLY_DRAW:
            sampler, variance, draws = _corrected(recentred(sampler, draws), target, rng)
        if variance < _GOOD_VARIANCE:
            return sampler
        sampler = replace(sampler, shortcut=None, tilt=None, thinning=0)

    def pilot(sampler: Sampler) -> Weighted:
        return sampler.true(columns, Pilot(rng, 256 + 32 * hyperprior.dimensions))

    sampler = recentred(*_adapted(_with_best_rule(sampler, target), target, pilot, 2)[:2])
    return _adapted(_with_best_rule(sampler, target), target, pilot)[0]


@np.errstate(all="ignore")
def fitted(problem: Problem, target: Target) -> Sampler:
    """Raises `LinAlgError` where floating point cannot hold the model."""
    rng = np.random.default_rng(0)
    if isinstance(problem, LinearMixed):
        return _for_linear(problem, target, rng)
    return _for_generalised(problem, target, rng)
