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
from bayesmodels.smc.particles import accepted, log_mean, next_temperature, relative_ess, resample
from bayesmodels.smc.proposal.mixture import StudentMixture
from bayesmodels.smc.space import Space, defined


@dataclass(frozen=True)
class Stage:
    """An intermediate temperature, and the size and number of the moves made at it."""

    beta: float
    step: float
    moves: int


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


@dataclass(frozen=True)
class Path:
    """The way from a proposal to the posterior."""

    space: Space
    proposal: StudentMixture

    def log_ratio(self, points: Floats) -> Floats:
        return defined(self.space.log_density(points) - self.proposal.log_density(points))

    def run(
        self,
        count: int,
        rng: np.random.Generator,
        stages: tuple[Stage, ...] | None = None,
        single_step_ess: float = 0.0,
    ) -> Population:
        """Follow the given stages, or choose them: in one step, if that keeps enough ESS."""
        # Each component gets its exact share, as one stretch of a scrambled Sobol sequence.
        choices = (np.arange(count) + 1 - rng.random()) / count
        sobol = qmc.Sobol(self.space.target.size + 1, rng=rng).random(count) + 2.0**-31
        points = rng.permutation(self.proposal.from_uniforms(np.column_stack([choices, sobol])))
        log_ratio = self.log_ratio(points)
        if not np.isfinite(log_ratio).any():
            raise EvidenceError("the posterior has no volume, or none that the sampler could fit")
        first_ess = relative_ess(log_ratio)
        if stages is None and first_ess >= single_step_ess:
            stages = ()
        done: list[Stage] = []
        beta, step, log_evidence = 0.0, 0.5, 0.0
        while True:
            previous = beta
            if stages is not None:
                beta = stages[len(done)].beta if len(done) < len(stages) else 1.0
            elif len(done) < settings.MAX_ESTIMATE_TEMPERATURES:
                # Only moves made close to the posterior reach its tails.
                ceiling = settings.LAST_TEMPERATURE if beta < settings.LAST_TEMPERATURE else 1.0
                beta = min(next_temperature(log_ratio, beta, settings.TEMPERING_ESS), ceiling)
            else:
                raise EvidenceError("the posterior is too far from any shape that could be fitted")
            log_evidence += log_mean((beta - previous) * log_ratio)
            weights = normalised((beta - previous) * log_ratio)
            if beta == 1:
                return Population(points, log_ratio, weights, log_evidence, tuple(done), first_ess)
            chosen = resample(weights, count, rng)
            points, log_ratio = points[chosen], log_ratio[chosen]
            if stages is None:
                done.append(self._tune(points, log_ratio, beta, step, rng))
                step = done[-1].step
            else:
                done.append(stages[len(done)])
                for _ in range(done[-1].moves):
                    self.move(points, log_ratio, beta, done[-1].step, rng)

    def move(
        self, points: Floats, log_ratio: Floats, beta: float, step: float, rng: np.random.Generator
    ) -> Floats:
        """One Metropolis move, in place. Returns the share of each particle that was renewed."""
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
        renewed, moves = 0.0, 0
        while renewed < 0.7 and moves < 12:
            shares = self.move(points, log_ratio, beta, step, rng)
            step = min(0.99, step * np.exp(2 * (np.mean(shares > 0) - 0.3)))
            renewed, moves = renewed + shares.mean(), moves + 1
        return Stage(beta, step, moves)
