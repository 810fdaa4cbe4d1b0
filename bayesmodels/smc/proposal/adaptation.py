"""Fit a proper density to the posterior, and refit it on its own weighted draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Path, Population
from bayesmodels.smc.explore import Exploration
from bayesmodels.smc.hamiltonian import Metric
from bayesmodels.smc.moves import jumped
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.particles import effective_size, resample
from bayesmodels.smc.proposal.fitting import WeightedSample, best_fit, moments
from bayesmodels.smc.proposal.mixture import Component, StudentMixture
from bayesmodels.smc.validation import Validation


@dataclass(frozen=True)
class Candidate:
    """A fit, the proposal made of it, and what is known of how well that works.

    Validation draws are posterior particles that the proposal didn't draw. Their importance
    weights show what is too rare for the pilot run to have met.
    """

    fit: StudentMixture
    path: Path
    pilot: Population
    validation: Validation

    @property
    def efficiency(self) -> float:
        """Roughly, effective particles for each evaluation of the model."""
        if self.pilot.stages:
            return 1 / (self.pilot.evaluations * (1 + len(self.pilot.stages)))
        second_moment = np.minimum(self.validation.weights, settings.UNCOVERED_RATIO).mean()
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
        self.exploration, self.effort, self.rng, self.report = exploration, effort, rng, report
        self.space, self.target = exploration.space, exploration.space.target
        self.validation_draws, self.validation_logps = exploration.particles, exploration.logps
        self.sample_size = len(self.validation_draws)
        self.early = _early_components(exploration)
        self.modes: list[Component] = []
        self.plain: StudentMixture | None = None
        self.pilots: list[tuple[Floats, Floats, Floats]] = []
        self.tempering = False
        self.metric: Metric | None = None
        report("fitting the proposal")
        sample = WeightedSample.of(
            self.validation_draws, self.target.categories, logps=self.validation_logps
        )
        self.best = self._try(self._fit(sample))

    def refine(self) -> None:
        """Refit until that stops paying. If importance sampling is still poor, temper."""
        latest = self.best
        for _ in range(0 if self.tempering else self.effort.refits):
            self.report("fitting the proposal")
            latest = self._try(self._fit(self._sample(latest)))
            gain = np.log(latest.efficiency / self.best.efficiency)
            # A refit has seen more of the tails, which a lucky pilot run may have missed.
            if gain > -0.1:
                self.best = latest
            efficiency = self.best.efficiency
            # Fitting takes longer with many coordinates, so a fair proposal will do for those.
            enough = (
                settings.GOOD_ESS if self.target.size <= settings.SMALL_FIT else settings.FAIR_ESS
            )
            if efficiency > enough or (abs(gain) < 0.2 and efficiency > settings.FAIR_ESS):
                break
        if self.best.efficiency < self.effort.single_step_ess and not self.best.pilot.stages:
            self.temper()

    def validate(self) -> None:
        """Make more validation draws, and refit if the proposal proves worse than it seemed.

        The exploration tends to leave out far tails and the ends of ridges.
        """
        self.report("checking the proposal")
        # A refit may cover just the validation draws that it saw, so the last of them are new.
        for last in (False, False, True):
            best = self.best
            draws, logps = self._fresh_draws()
            self.validation_draws = np.concatenate([self.validation_draws, draws])
            self.validation_logps = np.concatenate([self.validation_logps, logps])
            self.best = self._validated(best.fit, best.path, best.pilot)
            if last or self.best.efficiency > 0.6 * best.efficiency:
                return
            self.refine()

    def _fresh_draws(self) -> tuple[Floats, Floats]:
        """From the pilot run's particles: by chains, unless the proposal already seems fair."""
        pilot, proposal = self.best.pilot, self.best.path.proposal
        if self.best.efficiency <= settings.FAIR_ESS:
            chosen = resample(pilot.weights, self.exploration.mover.particles, self.rng)
            return self.exploration.draws_from(pilot.points[chosen], self.report)
        chosen = resample(pilot.weights, self.sample_size, self.rng)
        logps = pilot.log_ratio[chosen] + proposal.log_density(pilot.points[chosen])
        return jumped(self.space, pilot.points[chosen], logps, self.rng, self.report)

    def temper(self) -> None:
        """Make the replicates temper, which takes them further into the proposal's tails."""
        self.report("choosing the temperatures")
        self.tempering, target = True, self.target
        if target.dimension > settings.HAMILTONIAN_DIMENSION and target.smooth:
            draws = self.validation_draws[-self.sample_size :]
            self.metric = Metric.fit(
                draws[:, : target.dimension], self.space.with_gradient(draws)[1]
            )
            self.plain = self.plain if self.modes else None
        self.best = self._try(self._fit(self._sample(self.best)))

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
        path, target = Path(self.space, proposal, self.metric), self.target
        most = self.effort.particles * 2 << (target.size > 4) + (len(self.modes) > 8)
        if not self.tempering:
            least = min(most, 512 << (target.size > 4) + (target.size > 12))
            pilot = path.run(target.affordable(most, least, 0.5), self.rng)
            # With few coordinates tempering is cheap, and shows the next fit what this one lacks.
            if pilot.first_ess > settings.POOR_ESS or target.size > settings.HAMILTONIAN_DIMENSION:
                return self._validated(fit, path, pilot)
        count = target.affordable(most // (16 if self.metric else 2), 512)
        ess = self.effort.tempering_ess ** (0.5 if self.metric else 1)
        return self._validated(fit, path, path.run(count, self.rng, None, ess, self.report))

    def _validated(self, fit: StudentMixture, path: Path, pilot: Population) -> Candidate:
        log_ratio = self.validation_logps - path.proposal.log_density(self.validation_draws)
        by_sample = log_ratio.reshape(-1, self.sample_size)
        validation = Validation(by_sample, pilot.log_evidence, bool(pilot.stages))
        return Candidate(fit, path, pilot, validation)

    def _sample(self, candidate: Candidate) -> WeightedSample:
        """The pilot run's particles, with the validation draws standing in where it has too few."""
        pilot, size = candidate.pilot, len(candidate.pilot.points)
        # The balance heuristic for two samples, one from the proposal and one from the posterior.
        share = len(self.validation_draws) / size / 4
        own = pilot.weights / (1 + share * pilot.weights * size)
        ratio = np.minimum(candidate.validation.weights.ravel(), 1e100)
        if pilot.stages:
            ratio = np.ones_like(ratio)
        theirs = share * ratio / (1 + share * ratio) / len(ratio)
        own_logps = pilot.log_ratio + candidate.path.proposal.log_density(pilot.points)
        worth = effective_size(own) / own.sum()
        # The short pilot runs of a costly model are pooled, each by its effective size.
        self.pilots = [] if size >= self.effort.particles * 2 else self.pilots[-2:]
        self.pilots.append((pilot.points, worth * own, own_logps))
        parts = [*self.pilots, (self.validation_draws, worth * theirs, self.validation_logps)]
        order = self.rng.permutation(sum(len(part[0]) for part in parts))
        points, weights, logps = (np.concatenate(each)[order] for each in zip(*parts, strict=True))
        return WeightedSample.of(points, self.target.categories, weights, logps)

    def _fit(self, sample: WeightedSample) -> StudentMixture:
        # Trajectories need the proposal's gradient at every step, so they get a simple one.
        limit = 2 if self.metric else self.effort.components
        fit, self.plain = best_fit(self.space, sample, limit, self.plain, flows=not self.metric)
        return fit


def _early_components(exploration: Exploration) -> list[Component]:
    """Heavy-tailed fits to a few earlier temperatures, which guard what the fit leaves out."""
    categories, components = exploration.space.target.categories, []
    for points in exploration.history:
        points = points[(abs(points) < 1e100).all(axis=1)]
        if len(points) > 2 * points.shape[1]:
            components.append(replace(moments(WeightedSample.of(points, categories)), df=3.0))
    return components
