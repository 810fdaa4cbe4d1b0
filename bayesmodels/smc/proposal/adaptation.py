"""Fit a proper density to the posterior, and refit it on its own weighted draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Path, Population
from bayesmodels.smc.explore import Exploration
from bayesmodels.smc.moves import Mover
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.particles import relative_ess, resample
from bayesmodels.smc.proposal.fitting import WeightedSample, best_fit, moments
from bayesmodels.smc.proposal.mixture import Component, StudentMixture


@dataclass(frozen=True)
class Candidate:
    """A fit, the proposal made of it, and what is known of how well that works.

    Validation draws are posterior particles that the proposal didn't draw. Their importance
    weights, a row for each sample of them, show what is too rare for the pilot run to have met.
    """

    fit: StudentMixture
    path: Path
    pilot: Population
    validation_weights: Floats

    @property
    def efficiency(self) -> float:
        """Roughly, effective particles for each evaluation of the model."""
        stages = self.pilot.stages
        if stages:
            return 1 / ((1 + sum(stage.moves for stage in stages)) * (1 + len(stages)))
        second_moment = np.minimum(self.validation_weights, settings.UNCOVERED_RATIO).mean()
        return min(self.pilot.first_ess, 1 / second_moment)


class ProposalFitter:
    """Keeps the best candidate so far."""

    def __init__(
        self,
        exploration: Exploration,
        effort: settings.Effort,
        rng: np.random.Generator,
        report: Report,
    ) -> None:
        self.space, self.effort, self.rng, self.report = exploration.space, effort, rng, report
        self.target, self.validation_draws = self.space.target, exploration.particles
        self.validation_logps = self.space.log_density(self.validation_draws)
        self.sample_size = len(self.validation_draws)
        self.early = _early_components(exploration)
        self.modes: list[Component] = []
        self.plain: StudentMixture | None = None
        self.mover = Mover(self.target, effort.move_rounds, rng)
        self.best = self._try(
            self._fit(WeightedSample.of(self.validation_draws, self.target.categories))
        )

    def refine(self) -> None:
        """Refit until that stops paying."""
        latest = self.best
        for _ in range(self.effort.refits):
            self.report("fitting the proposal")
            latest = self._try(self._fit(self._sample(latest)))
            gain = np.log(latest.efficiency / self.best.efficiency)
            # A refit has seen more of the tails, which a lucky pilot run may have missed.
            if gain > -0.1:
                self.best = latest
            efficiency = self.best.efficiency
            if efficiency > settings.GOOD_ESS or (
                abs(gain) < 0.1 and efficiency > settings.FAIR_ESS
            ):
                return

    def validate(self) -> None:
        """Make more validation draws, and refit if the proposal proves worse than it seemed.

        The exploration tends to leave out far tails and the ends of ridges.
        """
        best, target = self.best, self.target
        self.report("checking the proposal")
        simple = len(best.fit.components) <= 2 and best.efficiency > settings.GOOD_ESS
        if not simple and target.dimension <= settings.PROBED_DIMENSION:
            self._add_validation_draws(self._probe())
        if self.best.efficiency < 0.8 * best.efficiency:
            self.refine()
        # A refit may cover just the validation draws that it saw, so the last of them are new.
        for last in (False, True):
            best = self.best
            if best.efficiency > settings.FAIR_ESS:
                return
            pilot = best.pilot
            points = pilot.points[resample(pilot.weights, self.sample_size, self.rng)]
            self._add_validation_draws(self.mover.move_locally(self.space, points))
            if last or self.best.efficiency > 0.8 * best.efficiency:
                return
            self.refine()

    def temper(self) -> None:
        """Make the replicates temper, which takes them further into the proposal's tails."""
        best = self.best
        pilot = best.path.run(len(best.pilot.points), self.rng, single_step_ess=np.inf)
        self.best = self._validated(best.fit, best.path, pilot)

    def _probe(self) -> Floats:
        """Posterior particles from a large and much wider importance sample, if that works."""
        fit, target = self.best.fit, self.target
        widened = (
            (1.0, [replace(each, factor=times * each.factor, df=3.0) for each in fit.components])
            for times in (1, 2.5)
        )
        wide = StudentMixture.blend(*widened, (1.0, self.early))
        points = wide.draw(settings.PROBE_POINTS // target.thinning**2, target.size, self.rng)
        log_weights = Path(self.space, wide).log_ratio(points)
        if relative_ess(log_weights) * len(points) < self.sample_size / 4:
            return points[:0]
        return points[resample(normalised(log_weights), self.sample_size, self.rng)]

    def _add_validation_draws(self, validation_draws: Floats) -> None:
        self.validation_draws = np.concatenate([self.validation_draws, validation_draws])
        self.validation_logps = self.space.log_density(self.validation_draws)
        self.best = self._validated(self.best.fit, self.best.path, self.best.pilot)

    def add_modes(self, modes: Sequence[Component]) -> None:
        """Add components whose weights are their masses, relative to the mass found so far."""
        assert self.plain is not None
        self.modes += modes
        found = (sum(mode.weight for mode in modes), list(modes))
        self.plain = StudentMixture.blend((1.0, self.plain.components), found)
        self.best = self._try(StudentMixture.blend((1.0, self.best.fit.components), found))

    def _try(self, fit: StudentMixture) -> Candidate:
        wide = [replace(each, factor=2 * each.factor, df=3.0) for each in fit.components]
        # With many residuals, only components that leave them alone get any weight.
        wide += [replace(each, factor=2.5 * each.factor) for each in fit.components if each.flow]
        proposal = StudentMixture.blend(
            (settings.FIT_SHARE, fit.components),
            (settings.WIDE_SHARE, wide),
            (settings.EARLY_SHARE, self.early),
            # However light a mode is, it keeps enough points to be measured.
            (settings.EARLY_SHARE, [replace(mode, weight=1.0) for mode in self.modes]),
        )
        path = Path(self.space, proposal)
        larger = self.target.size > 4 or self.effort is not settings.ATTEMPTS[0] or self.modes
        doublings = bool(larger) + (len(self.modes) > 8)
        count = (settings.PILOT_POINTS << doublings) // self.target.thinning
        pilot = path.run(count, self.rng, single_step_ess=self.effort.single_step_ess)
        return self._validated(fit, path, pilot)

    def _validated(self, fit: StudentMixture, path: Path, pilot: Population) -> Candidate:
        log_ratio = self.validation_logps - path.proposal.log_density(self.validation_draws)
        weights = np.exp(log_ratio - pilot.log_evidence).reshape(-1, self.sample_size)
        return Candidate(fit, path, pilot, weights)

    def _sample(self, candidate: Candidate) -> WeightedSample:
        """The pilot run's particles, with the validation draws standing in where it has too few."""
        points, weights = candidate.pilot.points, candidate.pilot.weights
        uneven = (
            candidate.efficiency < settings.FAIR_ESS / 2
            and self.target.dimension > settings.HAMILTONIAN_DIMENSION
        )
        if moved := bool(candidate.pilot.stages) or uneven:
            # Copies and very uneven weights would leave few particles to fit to.
            points = self.mover.move(self.space, points[resample(weights, len(points), self.rng)])
            weights = np.full(len(points), 1 / len(points))
        # The balance heuristic for two samples, one from the proposal and one from the posterior.
        share = len(self.validation_draws) / len(points) / 4
        own = weights / (1 + share * weights * len(points))
        ratio = np.minimum(candidate.validation_weights.ravel(), 1e100)
        if moved:
            ratio = np.ones_like(ratio)
        theirs = share * ratio / (1 + share * ratio) / len(ratio)
        order = self.rng.permutation(len(own) + len(theirs))
        points, weights = (
            np.concatenate([points, self.validation_draws]),
            np.concatenate([own, theirs]),
        )
        return WeightedSample.of(points[order], self.target.categories, weights[order])

    def _fit(self, sample: WeightedSample) -> StudentMixture:
        fit, self.plain = best_fit(self.space, sample, self.effort.components, self.plain)
        return fit


def _early_components(exploration: Exploration) -> list[Component]:
    """Heavy-tailed fits to a few earlier temperatures, which guard what the fit leaves out."""
    history, categories = exploration.history, exploration.space.target.categories
    components = []
    for index in sorted({0, len(history) // 2, max(len(history) - 2, 0)}):
        points = history[index][(abs(history[index]) < 1e100).all(axis=1)]
        if len(points) > 2 * points.shape[1]:
            components.append(replace(moments(WeightedSample.of(points, categories)), df=3.0))
    return components
