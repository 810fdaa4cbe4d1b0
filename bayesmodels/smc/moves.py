"""Metropolis moves that tune themselves to the particles they are given."""

from typing import Protocol

import numpy as np

from bayesmodels.graph.target import Target
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.particles import accepted, balanced_covariance, cholesky, covariance
from bayesmodels.smc.proposal.fitting import WeightedSample, fit_mixture, with_best_tails
from bayesmodels.smc.proposal.mixture import StudentMixture


class Density(Protocol):
    def log_density(self, points: Floats) -> Floats: ...

    def with_gradient(self, points: Floats) -> tuple[Floats, Floats]: ...


def flip_categories(target: Target, points: Floats, rng: np.random.Generator) -> Floats:
    """A symmetric proposal that changes one category of each particle."""
    rows, chosen = np.arange(len(points)), rng.integers(len(target.categories), size=len(points))
    counts, proposals = target.categories[chosen], points.copy()
    shifted = points[rows, target.dimension + chosen] + rng.integers(1, np.maximum(counts, 2))
    proposals[rows, target.dimension + chosen] = shifted % counts
    return proposals


class Mover:
    """Remembers step sizes, and which kernels work, from one temperature to the next."""

    def __init__(self, target: Target, rounds: int, rng: np.random.Generator) -> None:
        self.target, self.rounds, self.rng = target, rounds, rng
        self.walk_step = 1.5 / np.sqrt(max(target.dimension, 1))
        self.leap_step = 0.8 * max(target.dimension, 1) ** -0.25
        self.acceptance = 1.0

    def move(self, density: Density, points: Floats) -> Floats:
        """Move the particles until most have left their copies behind, or the rounds run out."""
        target = self.target
        self._take(density, points)
        proposal = self._proposal()
        stale = np.ones(len(points))
        for _ in range(self.rounds):
            if proposal is not None:
                stale[self._independent(proposal)] = 0
            if self._needs_gradients(proposal):
                stale[self._hamiltonian()] *= 0.15
            elif target.dimension:
                for _ in range(1 if self.acceptance > settings.INDEPENDENT_ACCEPTANCE else 4):
                    self._walk()
            self._flip()
            if stale.mean() < 1 / self.rounds:
                break
        return self.points

    def move_locally(self, density: Density, points: Floats) -> Floats:
        """Local moves alone. They're slow, but lead into tails that no fitted proposal has."""
        self._take(density, points)
        for _ in range(settings.LOCAL_ROUNDS):
            if self.target.dimension and self.target.smooth:
                self._hamiltonian()
            for _ in range(6 if 0 < self.target.dimension <= settings.MIXTURE_DIMENSION else 0):
                self._walk()
            self._flip()
        return self.points

    def _take(self, density: Density, points: Floats) -> None:
        self.density, self.points = density, points.copy()
        self.logps = density.log_density(points)

    def _flip(self) -> None:
        for _ in range(min(len(self.target.categories), 8)):
            self._decide(flip_categories(self.target, self.points, self.rng))

    def _proposal(self) -> StudentMixture | None:
        if self.target.dimension > settings.MIXTURE_DIMENSION and self.target.smooth:
            return None
        train, test = WeightedSample.of(self.points[:1536], self.target.categories).held_out()
        limit = 1 if self.acceptance > 0.6 else 4 if self.rounds < 5 else 16
        return with_best_tails(fit_mixture(train, test, limit, iterations=5), test.score)

    def _needs_gradients(self, proposal: StudentMixture | None) -> bool:
        return proposal is None or (
            self.acceptance < settings.INDEPENDENT_ACCEPTANCE
            and self.target.dimension > settings.HAMILTONIAN_DIMENSION
            and self.target.smooth
        )

    def _decide(
        self, proposals: Floats, correction: Floats | float = 0.0, logps: Floats | None = None
    ) -> np.ndarray:
        logps = self.density.log_density(proposals) if logps is None else logps
        moved = accepted(logps - self.logps + correction, self.rng)
        self.points[moved], self.logps[moved] = proposals[moved], logps[moved]
        return moved

    def _independent(self, proposal: StudentMixture) -> np.ndarray:
        fresh = proposal.draw(len(self.points), self.target.size, self.rng)
        moved = self._decide(fresh, proposal.log_density(self.points) - proposal.log_density(fresh))
        self.acceptance = moved.mean()
        return moved

    def _spread(self, values: Floats) -> Floats:
        return covariance(values[:, : self.target.dimension], np.full(len(values), 1 / len(values)))

    def _walk(self) -> None:
        count, dimension = len(self.points), self.target.dimension
        # Steps of many sizes serve narrow and wide regions at once.
        steps = self.walk_step * np.exp(self.rng.normal(0, 0.7, (count, 1)))
        noise = self.rng.standard_normal((count, dimension)) @ cholesky(self._spread(self.points)).T
        proposals = self.points.copy()
        proposals[:, :dimension] += steps * noise
        self.walk_step *= np.exp(2 * (self._decide(proposals).mean() - 0.3))

    def _hamiltonian(self) -> np.ndarray:
        count, dimension = len(self.points), self.target.dimension
        _, slope = self.density.with_gradient(self.points)
        # A few steep particles must not set the step for all.
        steepness = np.linalg.norm(slope, axis=1, keepdims=True)
        tamed = slope * np.fmin(1, 3 * np.median(steepness) / steepness)
        factor = cholesky(balanced_covariance(self._spread(self.points), self._spread(tamed)))
        steps = self.leap_step * np.exp(self.rng.uniform(-0.7, 0.4, (count, 1)))
        leaps = int(np.clip(np.ceil(1.5 / self.leap_step), 3, 2 * settings.LEAPFROG_STEPS))
        initial = self.rng.standard_normal((count, dimension))
        proposals, momentum = self.points.copy(), initial + steps / 2 * (slope @ factor)
        for leap in range(leaps):
            proposals[:, :dimension] += steps * (momentum @ factor.T)
            logps, slope = self.density.with_gradient(proposals)
            momentum += steps * (0.5 if leap == leaps - 1 else 1) * (slope @ factor)
        kinetic = ((initial**2).sum(axis=1) - (momentum**2).sum(axis=1)) / 2
        moved = self._decide(proposals, kinetic, logps)
        self.leap_step = min(1.0, self.leap_step * np.exp(1.5 * (moved.mean() - 0.75)))
        return moved
