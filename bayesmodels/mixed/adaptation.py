"""Fitting a proposal to one submodel's posterior, and lending it to others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from bayesmodels.errors import Argument, EvidenceError
from bayesmodels.mixed.curvature import ScaledDesign
from bayesmodels.mixed.elimination import Eliminator
from bayesmodels.mixed.laplace import LARGEST_SCORE, Optimum, posterior_mode
from bayesmodels.mixed.levels import level_rules
from bayesmodels.mixed.problem import Problem, Target
from bayesmodels.mixed.proposals import GProposal, ScoreProposal
from bayesmodels.mixed.quadratic import Quadratic, restricted
from bayesmodels.mixed.separation import Bumps
from bayesmodels.mixed.weights import Batch, Sampler, Weighted
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats

_MOST_ROUNDS = 7
# The variance that the levels' rule may add to a log weight.
_RULE_VARIANCE = 0.45


def failure(target: Target, cause: str) -> EvidenceError:
    return EvidenceError(
        f"The evidence of {target.name!r} could not be computed: {cause}. Simplify the random "
        "terms, merge rare levels or categories, or try ",
        Argument("method", "smc"),
        ".",
    )


@dataclass(frozen=True, eq=False)
class Proposal:
    """All that is needed to draw from one submodel."""

    target: Target
    sampler: Sampler
    g: GProposal

    def weighted(
        self, batches: Iterator[Batch] | Sequence[Batch], effects: bool = False
    ) -> Weighted:
        parts = [batch.weighted(self.target, self.g, effects) for batch in batches]
        joined = (np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Weighted))
        draws = Weighted(*joined)
        return replace(draws, log_weights=self.checked(draws.log_weights))

    def checked(self, log_weights: Floats) -> Floats:
        """Rounding defeats a few draws from the prior's far tails, where the posterior is nil."""
        lost = ~(log_weights < np.inf)
        if lost.sum() > 1 + len(lost) / 200 or not np.isfinite(log_weights).any():
            raise failure(self.target, "its likelihood is beyond the precision of floating point")
        return np.where(lost, -np.inf, log_weights)

    def with_g_from(self, draws: Weighted) -> Proposal:
        squares = np.nan_to_num(self.target.squares(draws.coefficients))
        weights = _tempered(draws.log_weights, 30)
        return replace(self, g=GProposal.of(self.target, squares, weights, _share(self.sampler)))


def _share(sampler: Sampler) -> float:
    """Of the prior in the proposal for g. Under separation the posterior has the prior's tail."""
    return 0.25 if len(sampler.bumps.products) > 1 else 0.04


def batches(sampler: Sampler, uniforms: Floats, rng: np.random.Generator) -> Iterator[Batch]:
    for start in range(0, len(uniforms), sampler.at_once):
        yield Batch(sampler, uniforms[start : start + sampler.at_once], rng)


def pilot(sampler: Sampler, count: int, rng: np.random.Generator) -> Iterator[Batch]:
    return batches(sampler, rng.random((count, sampler.dimensions)).clip(1e-15), rng)


def efficiency(log_weights: Floats) -> float:
    """The effective sample size as a share of the draws."""
    return float(1 / (normalised(log_weights) ** 2).sum() / len(log_weights))


def _tempered(log_weights: Floats, effective: float) -> Floats:
    """Weights that are flattened until they amount to so many draws."""
    for power in 0.8 ** np.arange(60):
        if efficiency(power * log_weights) * len(log_weights) >= effective:
            break
    return normalised(power * log_weights)


def _quadratic(
    problem: Problem, target: Target, mode: Optimum, scores: Floats, coefficients: Floats
) -> Quadratic:
    """The best normal approximation at some hyperparameters, by damped fixed-point steps."""
    eta, variances = mode.eta, np.zeros(len(mode.eta))
    if problem.is_gaussian:
        return Quadratic.around(problem, 0 * eta, variances, np.ones(1))
    design = ScaledDesign(problem, [factor[0] for factor in problem.factors(scores[None])])
    g = (target.scales**2 + target.squares(coefficients)) / (target.sizes + 1)
    prior = np.diag(target.precisions(2 * g[None], problem.family.location_sd)[0])
    thresholds, dispersion = problem.family.thresholds, problem.dispersion(scores[None])[:, 0]
    extra = mode.coefficients[:thresholds] if thresholds else dispersion
    quadratic = Quadratic.around(problem, eta, variances, extra)
    for _ in range(8 if problem.groupings else 0):
        products, slopes, curvature = quadratic.marginal(design)
        precision, linear = restricted(products, target.expansion)
        fixed = target.expansion @ np.linalg.solve(precision + prior, linear)
        step = problem.offset + problem.fixed @ fixed - eta
        step += design.matrix @ (slopes @ np.append(-fixed, 1))
        rate = 0.7 / max(1, np.abs(step).max() / 2)
        if thresholds:
            moved = extra + rate * (fixed[:thresholds] - extra)
            if (np.diff(moved) <= 0).any():
                break
            extra = moved
        eta = eta + rate * step
        variances += 0.7 * (curvature.variances(curvature.row_solutions()) - variances)
        quadratic = Quadratic.around(problem, eta, variances, extra)
    return quadratic


def _with_best_rule(proposal: Proposal, rng: np.random.Generator) -> Proposal:
    """The cheapest rule for the levels under which two runs on the same draws nearly agree."""
    problem = proposal.sampler.problem
    if problem.is_gaussian or not problem.groupings:
        return proposal
    uniforms = rng.random((48, proposal.sampler.dimensions)).clip(1e-15)
    for rule in level_rules(problem.groupings[0].width):
        sampler = replace(proposal.sampler, rule=rule)
        runs = []
        for _ in range(2):
            again = list(batches(sampler, uniforms, np.random.default_rng(0)))
            for batch in again:
                batch.rng = rng
            runs.append(proposal.weighted(again).log_weights)
        weights = _tempered(np.logaddexp(*runs), 40)
        gaps = np.nan_to_num(runs[0] - runs[1], posinf=0, neginf=0)
        # The rule's noise has a heavy tail, and in one dimension it is cheap to remove.
        if weights @ gaps**2 / 2 < _RULE_VARIANCE / (8 if problem.groupings[0].width == 1 else 1):
            break
    return replace(proposal, sampler=sampler)


def fitted(
    problem: Problem, target: Target, separated: np.ndarray, rng: np.random.Generator
) -> tuple[Proposal, float]:
    """A proposal for one submodel, and its efficiency."""
    mode, count = posterior_mode(problem, target), problem.dimensions
    if not np.isfinite(mode.value):
        raise failure(target, "its posterior has no mode that could be found")
    centre = mode.hyperparameters[:count].clip(1 - LARGEST_SCORE, LARGEST_SCORE - 1)
    coefficients = mode.coefficients / np.exp(mode.hyperparameters[count:].sum())
    quadratic = _quadratic(problem, target, mode, centre, coefficients)
    random = mode.eta - problem.offset - problem.fixed @ target.expansion @ mode.coefficients
    sampler = Sampler(
        problem,
        ScoreProposal.normal(centre, mode.curvature()[:count, :count]),
        Eliminator(problem, quadratic.without(separated)),
        Bumps.of(problem, quadratic, separated, random),
        level_rules(problem.groupings[0].width if problem.groupings else 1)[0],
    )
    g = GProposal.of(target, target.squares(coefficients[None]), np.ones(1), 0.25)
    proposal, size = _with_best_rule(Proposal(target, sampler, g), rng), 256 + 32 * count
    found: list[float] = []
    while len(found) < _MOST_ROUNDS:
        draws = proposal.weighted(pilot(proposal.sampler, size, rng))
        found.append(efficiency(draws.log_weights))
        weights = _tempered(draws.log_weights, 40 + 8 * count)
        sampler = replace(proposal.sampler, scores=ScoreProposal.fitted(draws.scores, weights))
        if refit := len(found) in (1, 3) and problem.groupings and not problem.is_gaussian:
            means = (weights @ np.nan_to_num(x) for x in (draws.scores, draws.coefficients))
            quadratic = _quadratic(problem, target, mode, *means).without(separated)
            sampler = replace(sampler, eliminator=Eliminator(problem, quadratic))
        proposal = replace(proposal, sampler=sampler).with_g_from(draws)
        proposal = _with_best_rule(proposal, rng) if refit else proposal
        if len(found) > 1 and found[-1] > (0.1 if found[-1] < 1.5 * found[-2] else 0.3):
            break
    return proposal, found[-1]


def borrowed(lender: Proposal, target: Target, trial: Sequence[Batch]) -> tuple[Proposal, float]:
    """The same sampler for another submodel, and its efficiency on some draws."""
    wide = np.ones((1, len(target.sizes)))
    proposal = Proposal(target, lender.sampler, GProposal.of(target, wide, np.ones(1), 0.5))
    proposal = proposal.with_g_from(proposal.weighted(trial[: 1 + len(trial) // 4]))
    draws = proposal.weighted(trial)
    return proposal.with_g_from(draws), efficiency(draws.log_weights)
