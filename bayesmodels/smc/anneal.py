"""One SMC sampler along proposal^(1 − b) · integrand^b.

A pilot run chooses the temperatures and step sizes as it goes. A replicate follows those of a
pilot, which makes its estimate unbiased. With one temperature it is importance sampling.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from bayesmodels.errors import EvidenceError
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.hamiltonian import Metric, adapted, first_step, leaps_for
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.particles import accepted, log_mean, next_temperature, relative_ess, resample
from bayesmodels.smc.proposal.mixture import StudentMixture
from bayesmodels.smc.space import Space, defined


@dataclass(frozen=True)
class Stage:
    """An intermediate temperature, and the size and number of the moves made at it.

    A move with `leaps` is a Hamiltonian trajectory of so many steps.
    """

    beta: float
    step: float
    moves: int
    leaps: int = 0

    @property
    def evaluations(self) -> int:
        """For each particle, with a gradient counted as two."""
        return self.moves * (2 * self.leaps + 4 if self.leaps else 1)


@dataclass(frozen=True)
class Population:
    """Weighted posterior particles, and the estimate of the integral that came with them.

    `log_ratio` is the log of integrand over proposal. `first_ess` is the relative effective
    sample size that a single step would have had.
    """

    points: Floats
    log_ratio: Floats
    weights: Floats
    log_evidence: float
    stages: tuple[Stage, ...]
    first_ess: float

    @property
    def evaluations(self) -> int:
        return 1 + sum(stage.evaluations for stage in self.stages)


@dataclass(frozen=True)
class Path:
    """The way from a proposal to the posterior. With a `metric`, moves follow the gradient."""

    space: Space
    proposal: StudentMixture
    metric: Metric | None = None

    def log_ratio(self, points: Floats) -> Floats:
        return defined(self.space.log_density(points) - self.proposal.log_density(points))

    def run(
        self,
        count: int,
        rng: np.random.Generator,
        stages: tuple[Stage, ...] | None = (),
        ess: float = 0.0,
        report: Report = lambda _: None,
    ) -> Population:
        """Follow the given stages. With None, choose them so that each keeps this relative ESS."""
        # Each component gets its exact share, as one stretch of a scrambled Sobol sequence.
        choices = (np.arange(count) + 1 - rng.random()) / count
        sobol = qmc.Sobol(self.space.target.size + 1, rng=rng).random(count) + 2.0**-31
        points = rng.permutation(self.proposal.from_uniforms(np.column_stack([choices, sobol])))
        log_ratio = self.log_ratio(points)
        if not np.isfinite(log_ratio).any():
            raise EvidenceError("the posterior has no volume, or none that the sampler could fit")
        first_ess = relative_ess(log_ratio)
        done: list[Stage] = []
        step = first_step(self.space.target.dimension) if self.metric else 0.5
        beta, log_evidence = 0.0, 0.0
        while True:
            previous = beta
            if stages is not None:
                beta = stages[len(done)].beta if len(done) < len(stages) else 1.0
            elif len(done) < settings.MAX_ESTIMATE_TEMPERATURES:
                # Only moves made close to the posterior reach its tails.
                ceiling = settings.LAST_TEMPERATURE if beta < settings.LAST_TEMPERATURE else 1.0
                beta = min(next_temperature(log_ratio, beta, ess), ceiling)
            else:
                raise EvidenceError("the posterior is too far from any shape that could be fitted")
            log_evidence += log_mean((beta - previous) * log_ratio)
            weights = normalised((beta - previous) * log_ratio)
            if beta == 1:
                return Population(points, log_ratio, weights, log_evidence, tuple(done), first_ess)
            report("")
            chosen = resample(weights, count, rng)
            points, log_ratio = points[chosen], log_ratio[chosen]
            if stages is None:
                done.append(self._tune(points, log_ratio, beta, step, rng))
                step = done[-1].step
            else:
                done.append(stages[len(done)])
                for _ in range(done[-1].moves):
                    self.move(points, log_ratio, done[-1], rng)

    def move(
        self, points: Floats, log_ratio: Floats, stage: Stage, rng: np.random.Generator
    ) -> Floats:
        """One move, in place. Returns the share of each particle that was renewed."""
        if not (stage.leaps and self.metric):
            return self._autoregress(points, log_ratio, stage.beta, stage.step, rng)

        def with_gradient(points: Floats) -> tuple[Floats, Floats]:
            ends = zip(
                self.proposal.with_gradient(points), self.space.with_gradient(points), strict=True
            )
            logps, slopes = ((1 - stage.beta) * start + stage.beta * end for start, end in ends)
            return defined(logps), slopes

        start = points, *with_gradient(points)
        end, moved = self.metric.move(with_gradient, start, stage.step, stage.leaps, rng)
        points[:] = end[0]
        log_ratio[:] = self.log_ratio(points)
        # Trajectories change no category, and seldom reach another mode.
        self._autoregress(points, log_ratio, stage.beta, 0.3, rng)
        return moved * min(1, stage.step * stage.leaps / 1.5) ** 2

    def _autoregress(
        self, points: Floats, log_ratio: Floats, beta: float, step: float, rng: np.random.Generator
    ) -> Floats:
        count = len(points)
        steps = np.minimum(1.0, step * np.exp(rng.uniform(-0.7, 0.7, count)))
        proposals = self.proposal.autoregress(points, steps, rng)
        # Independent proposals carry particles between components.
        fresh = rng.random(count) < (0.2 if step < 1 else 1)
        proposals[fresh] = self.proposal.draw(int(fresh.sum()), points.shape[1], rng)
        steps[fresh] = 1.0
        proposed = self.log_ratio(proposals)
        moved = accepted(beta * (proposed - log_ratio), rng)
        points[moved], log_ratio[moved] = proposals[moved], proposed[moved]
        return moved * steps**2

    def _tune(
        self, points: Floats, log_ratio: Floats, beta: float, step: float, rng: np.random.Generator
    ) -> Stage:
        renewed, moves, leaps = 0.0, 0, 0
        while renewed < 0.6 and moves < (3 if self.metric else 12):
            leaps = leaps_for(step, 2 * settings.LEAPFROG_STEPS) if self.metric else 0
            shares = self.move(points, log_ratio, Stage(beta, step, 1, leaps), rng)
            if self.metric:
                step = adapted(step, shares > 0)
            else:
                step = min(0.99, step * np.exp(2 * (np.mean(shares > 0) - 0.3)))
            renewed, moves = renewed + shares.mean(), moves + 1
        return Stage(beta, step, moves, leaps)
