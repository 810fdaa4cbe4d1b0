"""The evidence of many submodels, which share draws where their posteriors are alike."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from bayesmodels.errors import Argument, EvidenceError
from bayesmodels.mixed import quadrature
from bayesmodels.mixed.adaptation import Problem, fitted
from bayesmodels.mixed.fixed import Target
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.mixed.linear import LinearMixed
from bayesmodels.mixed.replicates import Replicates
from bayesmodels.mixed.sampler import Sampler
from bayesmodels.mixed.separation import separated_rows
from bayesmodels.numerics import importance
from bayesmodels.numerics.context import numerical_context
from bayesmodels.numerics.importance import Pilot, efficiency
from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.records import Floats

# Two of these make an error of 0.02 in a log Bayes factor.
DEFAULT_ERROR = 0.014
# While it is cheap, work goes on to the first of these errors, and later to the second.
_FINE_ERROR, _GOOD_ERROR = 6e-4, 1.8e-3


def failure(name: str, cause: str) -> EvidenceError:
    return EvidenceError(
        f"The evidence of {name!r} could not be computed: {cause}. Simplify the random terms or "
        "the constraints, merge rare levels or categories, or try ",
        Argument("method", "smc"),
        ".",
    )


@contextmanager
def _in_floating_point(target: Target) -> Iterator[None]:
    try:
        yield
    except np.linalg.LinAlgError as error:
        raise EvidenceError(
            f"The effects in {target.name!r} are too large beside the error, or its scales too "
            "extreme, to be computed accurately. Check the response for a near-perfect fit."
        ) from error


def sampler_for(problem: Problem, target: Target) -> Sampler:
    """One that is fitted to this submodel alone."""
    with _in_floating_point(target):
        return fitted(problem, target)


@dataclass(frozen=True)
class _Goal:
    """The `largest` error, and the nanoseconds that one submodel may spend on a smaller one."""

    largest: float
    budget: float

    def at(self, draws: float, cost: float) -> float:
        if 2 * draws * cost > self.budget:
            return self.largest
        return min(self.largest, _FINE_ERROR if draws < 4096 else _GOOD_ERROR)


def _linear_part(
    sampler: Sampler, columns: np.ndarray, goal: _Goal, report: Callable[[float], None]
) -> tuple[Floats, Floats]:
    """The linear model's log evidences, and their errors."""
    weigher = lru_cache(maxsize=1)(lambda active: sampler.weigher(columns[list(active)]))

    def suffices(errors: Floats, draws: int) -> np.ndarray:
        wanted = goal.at(draws, sampler.approximate_cost / len(errors) + 60)
        is_hopeless = (errors > 12 * goal.largest) & (draws >= 2**14)
        report(1 - (1 - np.minimum(wanted / errors, 1) ** 2).sum() / len(columns))
        return (errors <= wanted) | is_hopeless

    return importance.estimate(
        lambda noise, active: weigher(tuple(active.tolist()))(noise)[1], len(columns), suffices
    )


class _Integration:
    """Works through groups of submodels. Those that their group's sampler misfits are divided."""

    def __init__(
        self,
        problem: Problem,
        targets: Sequence[Target],
        goal: _Goal,
        progress: Callable[[str], None],
    ) -> None:
        self.problem, self.targets, self.goal, self.progress = problem, targets, goal, progress
        self.columns = np.array([target.columns for target in targets])
        self.logs, self.errors = np.full((2, len(targets)), np.nan)
        self._began = time.monotonic()
        self._fitted = lru_cache(maxsize=4)(
            lambda columns: fitted(problem, Target("", np.array(columns)))
        )

    def _report(self, more: float = 0) -> None:
        count, done = len(self.targets), int((self.errors <= self.goal.largest).sum())
        share, spent = (done + more) / count, time.monotonic() - self._began
        left = f", about {math.ceil(spent * max(1 / share - 1, 0))} s left" if share > 0.05 else ""
        self.progress(f"Evidence of {count:,} model{'s' * (count > 1)}: {min(share, 1):.0%}{left}")

    def run(self) -> None:
        is_confined = np.array([target.contrasts is not None for target in self.targets])
        is_free = ~is_confined
        if isinstance(self.problem, LinearMixed):
            if (exact := is_free & quadrature.suits(self.problem, self.columns)).any():
                found = quadrature.log_evidences(self.problem, self.columns[exact])
                self.logs[exact], self.errors[exact] = found
            is_free &= ~exact
        groups = [*np.flatnonzero(is_confined)[:, None], np.flatnonzero(is_free)]
        while groups:
            self._report()
            group = groups.pop()
            if len(group) == 1:
                target = self.targets[group[0]]
                with _in_floating_point(target):
                    is_plain = target.contrasts is None
                    sampler = (
                        self._fitted(tuple(target.columns))
                        if is_plain
                        else fitted(self.problem, target)
                    )
                    self._integrate(sampler, target.columns, group)
                # One failure is that of the whole table, so the others need not be waited for.
                if not self.errors[group[0]] < math.inf:
                    raise failure(target.name, "a few draws carry too much of the weight")
            elif len(group):
                try:
                    strengths = self._shared(group)
                except np.linalg.LinAlgError:
                    strengths = np.zeros(len(group))
                is_left = ~(self.errors[group] <= self.goal.largest)
                groups += self._divided(group[is_left], strengths[is_left])

    def _divided(self, group: np.ndarray, strengths: Floats) -> list[np.ndarray]:
        """By the column whose presence matters most to the evidence."""
        columns = self.columns[group]
        if not (differing := columns[:, columns.any(axis=0) & ~columns.all(axis=0)]).size:
            return list(group[:, None])
        gains = strengths @ (differing / differing.sum(0) - ~differing / (~differing).sum(0))
        has = differing[:, np.nan_to_num(gains).argmax()]
        return [group[~has], group[has]]

    def _shared(self, group: np.ndarray) -> Floats:
        """Integrates those that suit the sampler of their union. Gives rough log evidences."""
        columns, rng = self.columns[group], np.random.default_rng(0)
        union = columns.any(axis=0)
        if isinstance(self.problem, Generalised) and separated_rows(self.problem, union).any():
            return np.zeros(len(group))
        sampler = self._fitted(tuple(union))
        weigh = sampler.weigher(np.vstack([union, columns]))
        scores, log_weights = weigh(Pilot(rng, 256 + 32 * len(sampler.scores.root)))
        efficiencies = efficiency(log_weights)
        # Among few submodels, a sampler of one's own costs less than a poor share in another's.
        is_choosy = len(self.targets) <= 32 and sampler.correction is None
        fits = efficiencies[1:] >= efficiencies[0] * (0.6 if is_choosy else 0.3)
        if fits.sum() > 1 and sampler.correction is None:
            weights = np.sqrt((normalised(log_weights[1:][fits]) ** 2).sum(axis=0))
            sampler = replace(
                sampler, scores=sampler.scores.fitted(scores, weights / weights.sum())
            )
        if fits.any():
            self._integrate(sampler, union, group[fits])
        return log_sum_exp(log_weights[1:])

    def _integrate(self, sampler: Sampler, fitted_to: np.ndarray, group: np.ndarray) -> None:
        is_own = len(group) == 1 and (self.columns[group[0]] == fitted_to).all()
        goal, columns, count = self.goal, self.columns[group], len(group)
        if not sampler.is_approximate:
            found = _linear_part(sampler, columns, goal, lambda share: self._report(count * share))
            self.logs[group], self.errors[group] = found
            return
        # The rest of the error is left to the linear model, if that has a part.
        largest = goal.largest * (0.9 if sampler.correction else 0.8) ** bool(sampler.thinning)

        def corrected(replicates: Replicates, largest: float, done: float) -> tuple[float, float]:
            wanted = replace(goal, largest=largest).at
            return replicates.correction(wanted, largest, lambda share: self._report(done * share))

        lender = Replicates(sampler, fitted_to, borrowers=None if is_own else columns)
        lent = corrected(lender, largest * (1 if is_own else 0.8), 0.7 * count)
        if not (is_own or lent[1] <= largest):
            return
        logs, errors = np.transpose(
            [
                lent
                if (own == fitted_to).all()
                else corrected(Replicates(sampler, own, lender), largest, 0.7 * count)
                for own in columns
            ]
        )
        if not (kept := (errors <= largest) | is_own).any():
            return
        group, logs, errors = group[kept], logs[kept], errors[kept]
        if sampler.thinning:
            left = math.sqrt(goal.largest**2 - min(errors.max(), largest) ** 2)
            more, spreads = _linear_part(
                sampler,
                columns[kept],
                replace(goal, largest=left),
                lambda _: self._report(count - 0.5),
            )
            logs, errors = logs + more, np.hypot(errors, spreads)
        self.logs[group], self.errors[group] = logs, errors


@numerical_context()
def integrate(
    problem: Problem,
    targets: Sequence[Target],
    target_error: float | None,
    seconds: float,
    progress: Callable[[str], None],
) -> tuple[Floats, Floats]:
    """Each target's log evidence and its error. The digits always repeat.

    Without a `target_error`, errors are at most `DEFAULT_ERROR`, and each target may take about so
    many `seconds` to make its own smaller. With one, the caller must see that it was reached.
    """
    goal = _Goal(target_error or DEFAULT_ERROR, 0 if target_error else 1e9 * seconds)
    (integration := _Integration(problem, targets, goal, progress)).run()
    for target, error in zip(targets, integration.errors.tolist(), strict=True):
        if not error <= DEFAULT_ERROR and not target_error:
            raise failure(target.name, f"its error is still {error:.2g}, above {DEFAULT_ERROR}")
    return integration.logs, integration.errors
