"""The evidence of many submodels, which share draws where their posteriors are alike."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bayesmodels.mixed import adaptation
from bayesmodels.mixed.adaptation import Proposal
from bayesmodels.mixed.problem import Problem, Target
from bayesmodels.mixed.separation import separated_rows
from bayesmodels.mixed.weights import Weighted
from bayesmodels.numerics.importance import draw_by_weight, sobol
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats

# Two of these make an error of 0.02 in a log Bayes factor.
DEFAULT_ERROR = 0.014
# Small problems go on to this error, for as long as that takes no more than so many operations.
_FINE_ERROR, _FINE_WORK = 0.003, 2e7
# Points in each scramble of Sobol's sequence.
_FEWEST_POINTS, _MOST_POINTS = 128, 2**14
_TRIAL_DRAWS, _MOST_MISFITS = 384, 6
# With Hill's index above this, the weights may have no variance, and their spread is no guide.
_HEAVIEST_TAIL = 0.55


@dataclass(frozen=True, eq=False)
class Integration:
    """A log evidence, its standard error, and the proposal that gave it."""

    log: float
    se: float
    proposal: Proposal

    @np.errstate(all="ignore")
    def draws(self, size: int, rng: np.random.Generator, effects: bool) -> Weighted:
        """From the posterior, with equal weights."""
        sampler = self.proposal.sampler

        def weighted(uniforms: Floats) -> tuple[Floats, list[Floats]]:
            fresh = adaptation.pilot(
                sampler, -(-len(uniforms) // (2 - sampler.problem.is_gaussian)), rng
            )
            found = self.proposal.weighted(fresh, effects)
            return found.log_weights, [found.scores, found.coefficients, found.sigma, found.effects]

        order = rng.permutation(size)
        kept = draw_by_weight(weighted, 32, size, rng)
        return Weighted(np.zeros(size), *(values[order] for values in kept))


def _summary(log_weights: Floats) -> tuple[float, float, bool]:
    """From (scrambles, points): the log mean, its error, and whether the tail is light."""
    log_mean = float(log_sum_exp(log_weights.ravel())) - math.log(log_weights.size)
    weights = np.exp(log_weights - log_mean)
    independent = weights.std() / math.sqrt(weights.size)
    # The spread between scrambles is itself noisy, so it is believed only with a margin.
    scrambled = 1.5 * weights.mean(axis=1).std(ddof=1) / math.sqrt(len(weights))
    tail = np.sort(log_weights.ravel())[-int(2 * math.sqrt(weights.size)) :]
    error = float(np.clip(scrambled, independent / 3, 1.1 * independent))
    return log_mean, error, bool(np.mean(tail - tail[0]) < _HEAVIEST_TAIL)


def _integrate(
    proposals: Sequence[Proposal], largest: float, report: Callable[[float], None]
) -> list[Integration]:
    """Submodels with one sampler, on the same draws until each has had enough."""
    sampler, problem = proposals[0].sampler, proposals[0].sampler.problem
    rng, done, points = np.random.default_rng(1), 0, _FEWEST_POINTS
    work = 50 * sampler.dimensions + sum(g.size for g in problem.groupings) * 10
    work += problem.crossed_size**2 + (not problem.is_gaussian) * len(problem.counts) * 5
    points *= 4 if len(sampler.bumps.products) > 1 else 1
    logs: dict[Proposal, list[Floats]] = {proposal: [] for proposal in proposals}
    found: dict[Proposal, Integration] = {}
    while active := [proposal for proposal in proposals if proposal not in found]:
        sequences = sobol(sampler.dimensions, 2 ** math.ceil(math.log2(max(points, 1024))))
        uniforms = sequences[:, done:points].swapaxes(0, 1).reshape(-1, sampler.dimensions)
        pieces: list[list[Floats]] = [[] for _ in active]
        for number, batch in enumerate(adaptation.batches(sampler, uniforms, rng)):
            for piece, proposal in zip(pieces, active, strict=True):
                piece.append(batch.weighted(proposal.target, proposal.g).log_weights)
            drawn = done + number * sampler.at_once / len(sequences)
            report(len(found) + len(active) * drawn / (1.2 * points))
        needed = []
        for piece, proposal in zip(pieces, active, strict=True):
            pairs = proposal.checked(np.concatenate(piece)).reshape(
                points - done, len(sequences), -1
            )
            logs[proposal].append(log_sum_exp(pairs).T - math.log(pairs.shape[2]))
            log, error, is_light = _summary(np.hstack(logs[proposal]))
            is_cheap = work * points * len(sequences) < _FINE_WORK
            goal = min(largest, _FINE_ERROR) if is_cheap else largest
            if error <= goal and is_light:
                found[proposal] = Integration(log, error, proposal)
            elif points >= _MOST_POINTS or (points >= 1024 and error > 8 * largest):
                cause = f"its error is still {error:.2g}, above {largest:.2g}"
                uneven = "a few draws carry too much of the weight"
                raise adaptation.failure(proposal.target, cause if error > largest else uneven)
            else:
                needed.append((error / goal) ** 2 if is_light else 2)
        growth = float(np.clip(1.1 * min(needed, default=1), 1.25, 2))
        done, points = points, min(64 * math.ceil(growth * points / 64), _MOST_POINTS)
    return [found[proposal] for proposal in proposals]


@np.errstate(all="ignore")
def integrate(
    problem: Problem, targets: Sequence[Target], largest: float, progress: Callable[[str], None]
) -> list[Integration]:
    """Each target's evidence, with an error of at most `largest`. The digits always repeat."""
    pending = sorted(targets, key=lambda target: -target.width)
    everything = np.eye(problem.fixed.shape[1])
    rows = separated_rows(problem, Target("", everything, np.empty(0, dtype=int), np.empty(0)))
    separated = {t: separated_rows(problem, t) if rows.any() else rows for t in targets}
    found: dict[Target, Integration] = {}
    began = time.monotonic()

    def report(more: float) -> None:
        share = (len(found) + more) / len(targets)
        left = f", about {(time.monotonic() - began) * (1 / share - 1):.0f} s left" if share else ""
        progress(f"Evidence: {len(found):,} of {len(targets):,} models{left}")

    while pending:
        report(0)
        rng, first, misfits = np.random.default_rng(0), pending[0], 0
        try:
            lender, own = adaptation.fitted(problem, first, separated[first], rng)
            group, trial = [lender], None
            # Without random effects there is no costly step to share.
            for target in pending[1:] if problem.groupings and not separated[first].any() else ():
                if misfits >= _MOST_MISFITS or separated[target].any():
                    continue
                size = min(_TRIAL_DRAWS, 64 * lender.sampler.at_once)
                trial = trial or list(adaptation.pilot(lender.sampler, size, rng))
                proposal, share = adaptation.borrowed(lender, target, trial)
                fits = share >= max(0.6 * own, 0.1)
                group, misfits = group + [proposal] * fits, 0 if fits else misfits + 1
            results = _integrate(group, largest, report)
        except np.linalg.LinAlgError as error:
            raise adaptation.failure(first, "its posterior is all but singular") from error
        found |= {result.proposal.target: result for result in results}
        pending = [target for target in pending if target not in found]
    return [found[target] for target in targets]
