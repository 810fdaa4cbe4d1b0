"""Stage 3: fit a proper density to the posterior, and refit it on its own weighted draws."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Path, Population
from bayesmodels.smc.explore import Exploration
from bayesmodels.smc.fitting import Sample, fit_mixture, moments, with_best_tails
from bayesmodels.smc.flow import fit_flow
from bayesmodels.smc.mixture import Component, Mixture
from bayesmodels.smc.moves import Mover
from bayesmodels.smc.target import Target
from bayesmodels.smc.weights import resample


class ReferenceFitter:
    """Keeps the best reference so far, with the rehearsal that vouches for it."""

    def __init__(
        self,
        exploration: Exploration,
        effort: settings.Effort,
        rng: np.random.Generator,
        report: Callable[[str], None],
    ) -> None:
        self.space, self.effort, self.rng, self.report = exploration.space, effort, rng, report
        self.target = self.space.target
        self.hubs = _hubs(self.target)
        self.early = _early_components(exploration)
        self.modes: list[Component] = []
        self.plain: Mixture | None = None
        self.on_hubs: Mixture | None = None
        self.mover = Mover(self.target, effort.move_rounds, rng)
        self.fit = self._fit(Sample.of(exploration.particles, self.target.categories))
        self.path, self.rehearsal = self._rehearse(self.fit)

    def refine(self) -> None:
        """Refit until that stops paying."""
        latest = self.rehearsal
        for _ in range(self.effort.refits):
            self.report("fitting the reference")
            fit = self._fit(self._sample(latest))
            path, latest = self._rehearse(fit)
            gain = np.log(_efficiency(latest) / _efficiency(self.rehearsal))
            # A refit has seen more of the tails, which a lucky rehearsal may have missed.
            if gain > -0.3:
                self.fit, self.path, self.rehearsal = fit, path, latest
            if latest.first_ess > settings.GOOD_ESS or (abs(gain) < 0.1 and not latest.stages):
                return

    def add_modes(self, modes: Sequence[Component]) -> None:
        """Add components whose weights are their masses, relative to the mass found so far."""
        self.modes += modes
        found = (sum(mode.weight for mode in modes), list(modes))
        self.fit = Mixture.blend((1.0, self.fit.components), found)
        plain = self.plain or Mixture((moments(self._sample(self.rehearsal)),))
        self.plain = Mixture.blend((1.0, plain.components), found)
        self.path, self.rehearsal = self._rehearse(self.fit)

    def _rehearse(self, fit: Mixture) -> tuple[Path, Population]:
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
        larger = self.target.size > 4 or self.effort.components > 8 or self.modes
        doublings = bool(larger) + (len(self.modes) > 8)
        return path, path.run(settings.REHEARSAL_POINTS << doublings, self.rng)

    def _sample(self, population: Population) -> Sample:
        if not population.stages:
            return Sample.of(population.points, self.target.categories, population.weights)
        # After tempering, particles have copies, which held-out scores can't see through.
        points = population.points[resample(population.weights, len(population.points), self.rng)]
        return Sample.of(self.mover.move(self.space, points), self.target.categories)

    def _fit(self, sample: Sample) -> Mixture:
        """The best of a plain mixture and, where there are hubs, mixtures behind a flow."""
        train, test = sample.held_out()
        dimension, candidates = self.target.dimension, []
        limit = self.effort.components if dimension <= settings.MIXTURE_DIMENSION else 1
        self.plain = fit_mixture(train, test, limit, self.plain)
        candidates.append(self.plain)
        if 2 < dimension > len(self.hubs):
            columns = np.r_[self.hubs, dimension : self.target.size]
            parts = (replace(each, points=each.points[:, columns]) for each in (train, test))
            self.on_hubs = fit_mixture(*parts, self.effort.components, self.on_hubs)
            gradients: list = [None]
            if dimension > 2 * settings.HAMILTONIAN_DIMENSION and self.target.smooth:
                gradients.append(self.space.with_gradient(train.points)[1])
            for slopes in gradients:
                flow = fit_flow(train.real, train.weights, self.hubs, slopes)
                components = (replace(each, flow=flow) for each in self.on_hubs.components)
                candidates.append(Mixture(tuple(components)))
        fits = [with_best_tails(candidate, test) for candidate in candidates]
        return max(fits, key=lambda fit: np.nan_to_num(test.score(fit), nan=-np.inf))


def _efficiency(population: Population) -> float:
    """Larger is better: effective particles for each evaluation of the model."""
    if not population.stages:
        return population.first_ess
    evaluations = 1 + sum(stage.moves for stage in population.stages)
    return 1 / (evaluations * (1 + len(population.stages)))


def _hubs(target: Target) -> NDArray[np.intp]:
    """The coordinates of the smallest variables, which is what locations and scales are."""
    real = sorted((s for s in target.slots if s.kind != "category"), key=lambda slot: slot.size)
    hubs: list[int] = []
    for slot in real[:-1]:
        if len(hubs) + slot.size <= settings.MAX_HUBS:
            hubs += range(slot.first, slot.first + slot.size)
    return np.array(sorted(hubs), dtype=np.intp)


def _early_components(exploration: Exploration) -> list[Component]:
    """Heavy-tailed fits to a few earlier temperatures, which guard what the fit leaves out."""
    history, categories = exploration.history, exploration.space.target.categories
    components = []
    for index in sorted({0, len(history) // 2, max(len(history) - 2, 0)}):
        points = history[index][(abs(history[index]) < 1e100).all(axis=1)]
        if len(points) > 2 * points.shape[1]:
            components.append(replace(moments(Sample.of(points, categories)), df=3.0))
    return components
