"""Stage 3: fit a proper density to the posterior, and refit it on its own weighted draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Path, Population
from bayesmodels.smc.candidates import best_fit
from bayesmodels.smc.explore import Exploration
from bayesmodels.smc.fitting import Sample, moments
from bayesmodels.smc.mixture import Component, Mixture
from bayesmodels.smc.moves import Mover
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.weights import relative_ess, resample


@dataclass(frozen=True)
class Trial:
    """A fit, the reference made of it, and what is known of how well that works.

    Witnesses are posterior particles that the reference didn't draw. Their importance weights,
    a row for each sample of them, show what is too rare for the rehearsal to have met.
    """

    fit: Mixture
    path: Path
    rehearsal: Population
    witness_weights: Floats

    @property
    def efficiency(self) -> float:
        """Roughly, effective particles for each evaluation of the model."""
        stages = self.rehearsal.stages
        if stages:
            return 1 / ((1 + sum(stage.moves for stage in stages)) * (1 + len(stages)))
        second_moment = np.minimum(self.witness_weights, settings.UNCOVERED_RATIO).mean()
        return min(self.rehearsal.first_ess, 1 / second_moment)


class ReferenceFitter:
    """Keeps the best trial so far."""

    def __init__(
        self,
        exploration: Exploration,
        effort: settings.Effort,
        rng: np.random.Generator,
        report: Report,
    ) -> None:
        self.space, self.effort, self.rng, self.report = exploration.space, effort, rng, report
        self.target, self.witnesses = self.space.target, exploration.particles
        self.witness_heights = self.space.log_density(self.witnesses)
        self.sample_size = len(self.witnesses)
        self.early = _early_components(exploration)
        self.modes: list[Component] = []
        self.plain: Mixture | None = None
        self.mover = Mover(self.target, effort.move_rounds, rng)
        self.best = self._try(self._fit(Sample.of(self.witnesses, self.target.categories)))

    def refine(self) -> None:
        """Refit until that stops paying."""
        latest = self.best
        for _ in range(self.effort.refits):
            self.report("fitting the reference")
            latest = self._try(self._fit(self._sample(latest)))
            gain = np.log(latest.efficiency / self.best.efficiency)
            # A refit has seen more of the tails, which a lucky rehearsal may have missed.
            if gain > -0.1:
                self.best = latest
            efficiency = self.best.efficiency
            if efficiency > settings.GOOD_ESS or (
                abs(gain) < 0.1 and efficiency > settings.FAIR_ESS
            ):
                return

    def cross_examine(self) -> None:
        """Call more witnesses, and refit if they show the reference to be worse than it seemed.

        Explorers tend to leave far tails and the ends of ridges, as their proposals are fitted too.
        """
        best, target = self.best, self.target
        self.report("checking the reference")
        simple = len(best.fit.components) <= 2 and best.efficiency > settings.GOOD_ESS
        if not simple and target.dimension <= settings.PROBED_DIMENSION:
            self._call(self._probe())
        if self.best.efficiency < 0.8 * best.efficiency:
            self.refine()
        # A refit may cover just the witnesses that it saw, so the last of them are called afresh.
        for last in (False, True):
            best = self.best
            if best.efficiency > settings.FAIR_ESS:
                return
            rehearsal = best.rehearsal
            points = rehearsal.points[resample(rehearsal.weights, self.sample_size, self.rng)]
            self._call(self.mover.wander(self.space, points))
            if last or self.best.efficiency > 0.8 * best.efficiency:
                return
            self.refine()

    def temper(self) -> None:
        """Make the replicates temper, which takes them further into the reference's tails."""
        best = self.best
        rehearsal = best.path.run(len(best.rehearsal.points), self.rng, single_step_ess=np.inf)
        self.best = self._witnessed(best.fit, best.path, rehearsal)

    def _probe(self) -> Floats:
        """Posterior particles from a large and much wider importance sample, if that works."""
        fit, target = self.best.fit, self.target
        widened = (
            (1.0, [replace(each, factor=times * each.factor, df=3.0) for each in fit.components])
            for times in (1, 2.5)
        )
        wide = Mixture.blend(*widened, (1.0, self.early))
        points = wide.draw(settings.PROBE_POINTS // target.thrift**2, target.size, self.rng)
        log_weights = Path(self.space, wide).log_ratio(points)
        if relative_ess(log_weights) * len(points) < self.sample_size / 4:
            return points[:0]
        return points[resample(normalised(log_weights), self.sample_size, self.rng)]

    def _call(self, witnesses: Floats) -> None:
        self.witnesses = np.concatenate([self.witnesses, witnesses])
        self.witness_heights = self.space.log_density(self.witnesses)
        self.best = self._witnessed(self.best.fit, self.best.path, self.best.rehearsal)

    def add_modes(self, modes: Sequence[Component]) -> None:
        """Add components whose weights are their masses, relative to the mass found so far."""
        assert self.plain is not None
        self.modes += modes
        found = (sum(mode.weight for mode in modes), list(modes))
        self.plain = Mixture.blend((1.0, self.plain.components), found)
        self.best = self._try(Mixture.blend((1.0, self.best.fit.components), found))

    def _try(self, fit: Mixture) -> Trial:
        wide = [replace(each, factor=2 * each.factor, df=3.0) for each in fit.components]
        # With many residuals, only components that leave them alone get any weight.
        wide += [replace(each, factor=2.5 * each.factor) for each in fit.components if each.flow]
        reference = Mixture.blend(
            (settings.FIT_SHARE, fit.components),
            (settings.WIDE_SHARE, wide),
            (settings.EARLY_SHARE, self.early),
            # However light a mode is, it keeps enough points to be measured.
            (settings.EARLY_SHARE, [replace(mode, weight=1.0) for mode in self.modes]),
        )
        path = Path(self.space, reference)
        larger = self.target.size > 4 or self.effort is not settings.ATTEMPTS[0] or self.modes
        doublings = bool(larger) + (len(self.modes) > 8)
        count = (settings.REHEARSAL_POINTS << doublings) // self.target.thrift
        rehearsal = path.run(count, self.rng, single_step_ess=self.effort.single_step_ess)
        return self._witnessed(fit, path, rehearsal)

    def _witnessed(self, fit: Mixture, path: Path, rehearsal: Population) -> Trial:
        log_ratio = self.witness_heights - path.reference.log_density(self.witnesses)
        weights = np.exp(log_ratio - rehearsal.log_evidence).reshape(-1, self.sample_size)
        return Trial(fit, path, rehearsal, weights)

    def _sample(self, trial: Trial) -> Sample:
        """The rehearsal's particles, with the witnesses standing in where it has too few."""
        points, weights = trial.rehearsal.points, trial.rehearsal.weights
        uneven = (
            trial.efficiency < settings.FAIR_ESS / 2
            and self.target.dimension > settings.HAMILTONIAN_DIMENSION
        )
        if moved := bool(trial.rehearsal.stages) or uneven:
            # Copies and very uneven weights would leave few particles to fit to.
            points = self.mover.move(self.space, points[resample(weights, len(points), self.rng)])
            weights = np.full(len(points), 1 / len(points))
        # The balance heuristic for two samples, one from the reference and one from the posterior.
        share = len(self.witnesses) / len(points) / 4
        own = weights / (1 + share * weights * len(points))
        ratio = np.minimum(trial.witness_weights.ravel(), 1e100)
        if moved:
            ratio = np.ones_like(ratio)
        theirs = share * ratio / (1 + share * ratio) / len(ratio)
        order = self.rng.permutation(len(own) + len(theirs))
        points, weights = np.concatenate([points, self.witnesses]), np.concatenate([own, theirs])
        return Sample.of(points[order], self.target.categories, weights[order])

    def _fit(self, sample: Sample) -> Mixture:
        fit, self.plain = best_fit(self.space, sample, self.effort.components, self.plain)
        return fit


def _early_components(exploration: Exploration) -> list[Component]:
    """Heavy-tailed fits to a few earlier temperatures, which guard what the fit leaves out."""
    history, categories = exploration.history, exploration.space.target.categories
    components = []
    for index in sorted({0, len(history) // 2, max(len(history) - 2, 0)}):
        points = history[index][(abs(history[index]) < 1e100).all(axis=1)]
        if len(points) > 2 * points.shape[1]:
            components.append(replace(moments(Sample.of(points, categories)), df=3.0))
    return components
