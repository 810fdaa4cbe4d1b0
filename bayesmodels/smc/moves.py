"""Metropolis moves that tune themselves to the particles they are given."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy import sparse

from bayesmodels.graph.target import Target
from bayesmodels.numerics.banded import Indices
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.hamiltonian import Metric, adapted, first_step, leaps_for
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.particles import accepted, cholesky, covariance
from bayesmodels.smc.proposal.fitting import WeightedSample, fit_mixture, with_best_tails
from bayesmodels.smc.space import Space


class Density(Protocol):
    def log_density(self, points: Floats) -> Floats: ...

    def with_gradient(self, points: Floats) -> tuple[Floats, Floats]: ...

    def terms(self, points: Floats) -> Floats: ...


def flip_categories(target: Target, points: Floats, rng: np.random.Generator) -> Floats:
    """A symmetric proposal that changes one category of each particle."""
    rows, chosen = np.arange(len(points)), rng.integers(len(target.categories), size=len(points))
    counts, proposals = target.categories[chosen], points.copy()
    shifted = points[rows, target.dimension + chosen] + rng.integers(1, np.maximum(counts, 2))
    proposals[rows, target.dimension + chosen] = shifted % counts
    return proposals


def jumped(
    space: Space, points: Floats, logps: Floats, rng: np.random.Generator, report: Report
) -> tuple[Floats, Floats]:
    """The particles and their log densities after long jumps of one coordinate at a time.

    With latent variables integrated out, these reach the tails that were the necks of funnels.
    """
    target, points, logps = space.target, points.copy(), logps.copy()
    slots = [slot for slot in target.slots if slot.size and not slot.categories]
    firsts, sizes = np.array([[slot.first, slot.size] for slot in slots]).reshape(-1, 2).T
    affordable = settings.JUMP_MICROSECONDS / (len(points) * target.cost)
    for _ in range(int(np.clip(affordable, 1, 12)) if slots else 0):
        report("")
        chosen, proposals = rng.integers(len(slots), size=len(points)), points.copy()
        columns = firsts[chosen] + rng.integers(sizes[chosen])
        proposals[np.arange(len(points)), columns] += 2 * rng.standard_t(2, len(points))
        proposed = space.log_density(proposals)
        moved = accepted(proposed - logps, rng)
        points[moved], logps[moved] = proposals[moved], proposed[moved]
    return points, logps


class Mover:
    """Remembers step sizes, and which kernels work, from one temperature to the next.

    Draws from a fitted mixture move the particles while enough of them are accepted. After that
    the moves are `local`, which costs more for each particle but needs few particles.

    Parameters
    ----------
    category_sets
        Categories that can change at once, as `Structure.independent_categories` gives them.
    """

    def __init__(
        self,
        target: Target,
        effort: settings.Effort,
        rng: np.random.Generator,
        category_sets: Sequence[tuple[Indices, sparse.csr_array]] = (),
    ) -> None:
        self.target, self.effort, self.rng, self.category_sets = target, effort, rng, category_sets
        self.walk_step = 1.5 / np.sqrt(max(target.dimension, 1))
        self.leap_step, self.leaps = first_step(target.dimension), 0
        self.metric: Metric | None = None
        self.slopes: Floats | None = None
        self.acceptance = 1.0
        self.local = target.size > settings.MIXTURE_DIMENSION and self._has_local_moves()

    def _has_local_moves(self) -> bool:
        target = self.target
        return target.size > settings.HAMILTONIAN_DIMENSION and bool(
            target.dimension and target.smooth
        )

    @property
    def particles(self) -> int:
        """How many particles these moves need, and the model's cost allows."""
        most = self.effort.particles
        if self.local:
            return self.target.affordable(most // 8, most // 32, evaluations=2)
        return self.target.affordable(most, most // 8)

    def move(self, density: Density, points: Floats) -> Floats:
        """Move the particles until most have left their copies behind, or the rounds run out."""
        rounds = self.effort.move_rounds
        self._take(density, points)
        if self.local:
            self.slopes = density.with_gradient(points)[1]
            self.metric = Metric.fit(points[:, : self.target.dimension], self.slopes)
            for _ in range(self.target.affordable(rounds - 1, rounds - 2, evaluations=0.25)):
                self._hamiltonian(leaps_for(self.leap_step, settings.LEAPFROG_STEPS))
                self._flip()
            return self.points
        train, test = WeightedSample.of(self.points[:1536], self.target.categories).held_out()
        limit = 1 if self.acceptance > 0.6 else self.effort.components // 4
        proposal = with_best_tails(fit_mixture(train, test, limit, iterations=5), test.score)
        stale = np.ones(len(points), dtype=bool)
        for _ in range(rounds):
            fresh = proposal.draw(len(points), self.target.size, self.rng)
            correction = proposal.log_density(self.points) - proposal.log_density(fresh)
            moved = self._decide(fresh, correction)
            stale, self.acceptance = stale & ~moved, moved.mean()
            stuck = self.acceptance < settings.INDEPENDENT_ACCEPTANCE
            if stuck and self._has_local_moves():
                self.local = True
                break
            self._walk(4 if stuck else int(self.acceptance < 0.5))
            self._flip()
            if stale.mean() < 1 / rounds:
                break
        return self.points

    def settle(self, density: Density, points: Floats, report: Report) -> Floats:
        """Run chains until they stop drifting, with trajectories long enough to forget."""
        self._take(density, points)
        self.metric = self.metric or self._fitted_metric(points)
        self.leaps = leaps_for(self.leap_step, settings.LEAPFROG_STEPS)
        slots = [slot for slot in self.target.slots if slot.size and not slot.categories]
        for block in range(settings.SETTLING_BLOCKS):
            before, logps = self.points.copy(), self.logps.copy()
            self.metric = self._fitted_metric(self._visited(3, report))
            first, last = ((x - x.mean(axis=0)) / x.std(axis=0) for x in (before, self.points))
            memory = max((first * last)[:, slot.columns].mean() for slot in slots)
            drift = abs(np.median(self.logps) - np.median(logps)) / self.logps.std()
            if block and memory > 0.5 and self.leaps < self.effort.leaps:
                self.leaps *= 2
            elif block and drift < 0.5:
                break
        return self.points

    def draws_from(
        self,
        density: Density,
        starts: Floats,
        report: Report,
        burn_in: int = settings.BURN_IN_ROUNDS,
    ) -> Floats:
        """By local moves alone. They're slow, but lead into tails that no fitted proposal has."""
        self._take(density, starts)
        if self.metric is None and self.target.dimension and self.target.smooth:
            self.metric = self._fitted_metric(starts)
        draws = self.effort.particles // 2 if self.local else len(starts)
        return self._visited(draws // len(starts), report, burn_in)

    def _visited(self, rounds: int, report: Report, burn_in: int = 0) -> Floats:
        """The particles after each round of local moves, chain by chain."""
        visited = []
        for _ in range(burn_in + rounds):
            report("")
            if self.metric:
                self._hamiltonian(self.leaps or leaps_for(self.leap_step, settings.LEAPFROG_STEPS))
            self._walk(0 if self.local else 6)
            self._flip()
            visited.append(self.points.copy())
        return np.stack(visited[burn_in:], axis=1).reshape(-1, self.target.size)

    def _take(self, density: Density, points: Floats) -> None:
        self.density, self.points = density, points.copy()
        self.logps = density.log_density(points)
        self.slopes = None

    def _decide(self, proposals: Floats, correction: Floats | float = 0.0) -> np.ndarray:
        logps = self.density.log_density(proposals)
        moved = accepted(logps - self.logps + correction, self.rng)
        self.points[moved], self.logps[moved], self.slopes = proposals[moved], logps[moved], None
        return moved

    def _flip(self) -> None:
        target, rng = self.target, self.rng
        if not self.category_sets:
            for _ in range(min(len(target.categories), settings.FLIPS)):
                self._decide(flip_categories(target, self.points, rng))
            return
        points, terms = self.points.copy(), self.density.terms(self.points)
        for index in rng.permutation(len(self.category_sets))[: 2 * settings.FLIPS]:
            columns, incidence = self.category_sets[index]
            counts, old = target.categories[columns - target.dimension], points[:, columns]
            # Some stay as they are, or a free binary category would alternate.
            points[:, columns] = rng.integers(counts, size=old.shape)
            proposed = self.density.terms(points)
            gains = (incidence @ (proposed - terms).T).T
            moved = accepted(gains.ravel(), rng).reshape(old.shape)
            points[:, columns] = np.where(moved, points[:, columns], old)
            terms = np.where((incidence.T @ moved.T).T > 0, proposed, terms)
        logps = self.density.log_density(points)
        possible = np.isfinite(logps)
        self.points[possible], self.logps[possible] = points[possible], logps[possible]
        self.slopes = None

    def _walk(self, times: int) -> None:
        count, dimension = len(self.points), self.target.dimension
        for _ in range(times if dimension else 0):
            spread = covariance(self.points[:, :dimension], np.full(count, 1 / count))
            # Steps of many sizes serve narrow and wide regions at once.
            steps = self.walk_step * np.exp(self.rng.normal(0, 0.7, (count, 1)))
            noise = self.rng.standard_normal((count, dimension)) @ cholesky(spread).T
            proposals = self.points.copy()
            proposals[:, :dimension] += steps * noise
            self.walk_step *= np.exp(2 * (self._decide(proposals).mean() - 0.3))

    def _fitted_metric(self, points: Floats) -> Metric:
        _, slopes = self.density.with_gradient(points)
        return Metric.fit(points[:, : self.target.dimension], slopes)

    def _hamiltonian(self, leaps: int) -> None:
        assert self.metric is not None
        if self.slopes is None:
            self.slopes = self.density.with_gradient(self.points)[1]
        start = self.points, self.logps, self.slopes
        (self.points, self.logps, self.slopes), moved = self.metric.move(
            self.density.with_gradient, start, self.leap_step, leaps, self.rng
        )
        self.leap_step = adapted(self.leap_step, moved)
