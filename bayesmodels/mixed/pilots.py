"""Refitting a sampler to its own pilot runs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesmodels.mixed.conditional import Weighted
from bayesmodels.mixed.correction import Correction
from bayesmodels.mixed.fixed import FixedPrior, Target
from bayesmodels.mixed.levels import level_rules
from bayesmodels.mixed.proposals import GProposal, Tilt
from bayesmodels.mixed.replicates import residual_weights
from bayesmodels.mixed.sampler import Sampler
from bayesmodels.numerics.importance import Noise, Pilot, efficiency
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats

_MOST_ROUNDS = 8
# A true weight's usual variance beside that of the levels' rule, without thinning and with it.
_OTHER_VARIANCES = 0.5, 0.1
_RULE_NANOSECONDS, _TRIAL_NANOSECONDS = 1e7, 6e7


def tempered(log_weights: Floats, effective: float) -> Floats:
    """Weights that are flattened until they amount to so many draws."""
    for power in 0.8 ** np.arange(90):
        if efficiency(power * log_weights) * len(log_weights) >= effective:
            break
    return normalised(power * log_weights)


def g_proposal(
    prior: FixedPrior, target: Target, squares: Floats, weights: Floats, prior_share: float
) -> GProposal:
    sizes = prior.sizes(target.columns)
    return GProposal.of(prior.scales, sizes, np.nan_to_num(squares), weights, prior_share)


def adapted(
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
        g = g_proposal(sampler.linear.prior, target, draws.squares, weights, share)
        sampler = replace(sampler, scores=sampler.scores.fitted(draws.scores, weights), g=g)
        if found > 0.55 or enough < found < 1.3 * earlier:
            break
    return sampler, draws, found


def guided(
    sampler: Sampler, target: Target, rng: np.random.Generator, rounds: int = _MOST_ROUNDS
) -> tuple[Sampler, Weighted]:
    """Adapted to the linear model's weights, which then guide the true ones."""
    sizes = (int((512 + 48 * len(sampler.scores.root)) * 1.25**k) for k in range(rounds))
    sampler, draws, found = adapted(
        sampler,
        target,
        lambda s: s.approximate(target.columns, Pilot(rng, next(sizes))),
        rounds,
        0.25,
    )
    thinning = min(2 / found - 1, sampler.true_cost / sampler.approximate_cost)
    return replace(sampler, thinning=max(thinning, 1) * sampler.is_approximate), draws


def tried(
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


def with_best_rule(sampler: Sampler, target: Target) -> Sampler:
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
        unseen = 1 if rule.spread or rule.prior_points else 3
        variance = unseen * math.expm1(min(20.0, float(spread)))
        if (other + variance) * cost < least:
            least, correction = (other + variance) * cost, trial
    # Where thinning has evened the weights, a costly elimination can serve several draws.
    repeats = math.sqrt(shared / correction.cost) * bool(sampler.thinning)
    return replace(sampler, correction=replace(correction, repeats=min(max(round(repeats), 1), 8)))


def corrected(
    sampler: Sampler, target: Target, rng: np.random.Generator
) -> tuple[Sampler, float, Weighted]:
    """Guided, and tilted while that helps. Also gives what `tried` last did."""
    sampler = with_best_rule(guided(sampler, target, rng)[0], target)
    count = 48 + 16 * int(sampler.linear.hyperprior.is_spread.sum())
    for enough in (0.03, 0.1):
        variance, draws = tried(sampler, target, count, rng)
        if variance < enough:
            return sampler, variance, draws
        sampler = guided(_tilted(sampler, draws), target, rng)[0]
        # The run takes about 10,000 draws for each unit of variance, and a pilot a tenth of them.
        count = int(np.clip(1000 * variance, 64, 600))
    count = int(np.clip(_TRIAL_NANOSECONDS / sampler.true_cost, 64, 1000))
    return sampler, *tried(sampler, target, count, rng)
