"""Stage 3: fit a proper density to the posterior, and refit it on its own weighted draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.anneal import Path, Population
from bayesmodels.smc.explore import Exploration
from bayesmodels.smc.fitting import Sample, fit_mixture, moments, with_best_tails
from bayesmodels.smc.flow import Features, fit_flows
from bayesmodels.smc.mixture import Component, Mixture
from bayesmodels.smc.moves import Mover
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.target import Target
from bayesmodels.smc.weights import log_sum, normalised, relative_ess, resample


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
        path = Path(self.space, reference, self.effort.single_step_ess)
        larger = self.target.size > 4 or self.effort is not settings.ATTEMPTS[0] or self.modes
        doublings = bool(larger) + (len(self.modes) > 8)
        rehearsal = path.run(
            (settings.REHEARSAL_POINTS << doublings) // self.target.thrift, self.rng
        )
        return self._witnessed(fit, path, rehearsal)

    def _witnessed(self, fit: Mixture, path: Path, rehearsal: Population) -> Trial:
        log_ratio = self.witness_heights - path.reference.log_density(self.witnesses)
        weights = np.exp(log_ratio - rehearsal.log_evidence).reshape(-1, self.sample_size)
        return Trial(fit, path, rehearsal, weights)

    def _sample(self, trial: Trial) -> Sample:
        """The rehearsal's particles, with the witnesses standing in where it has too few."""
        points, weights = trial.rehearsal.points, trial.rehearsal.weights
        if trial.rehearsal.stages:
            # After tempering, particles have copies, which held-out scores can't see through.
            points = self.mover.move(self.space, points[resample(weights, len(points), self.rng)])
            weights = np.full(len(points), 1 / len(points))
        # The balance heuristic for two samples, one from the reference and one from the posterior.
        share = len(self.witnesses) / len(points) / 4
        own = weights / (1 + share * weights * len(points))
        ratio = np.minimum(trial.witness_weights.ravel(), 1e100)
        if trial.rehearsal.stages:
            ratio = np.ones_like(ratio)
        theirs = share * ratio / (1 + share * ratio) / len(ratio)
        order = self.rng.permutation(len(own) + len(theirs))
        points, weights = np.concatenate([points, self.witnesses]), np.concatenate([own, theirs])
        return Sample.of(points[order], self.target.categories, weights[order])

    def _fit(self, sample: Sample) -> Mixture:
        """The best of a plain mixture and mixtures behind flows, simplest first."""
        train, test = sample.held_out()
        heights, log_weights = self.space.log_density(test.points), np.log(test.weights)

        def score(fit: Mixture) -> float:
            # Between the log score, which ignores rare large weights, and their noisy variance.
            terms = log_weights + (heights - fit.log_density(test.points)) / 2
            return float(np.nan_to_num(-2 * log_sum(terms), nan=-np.inf))

        def is_close(fit: Mixture) -> bool:
            log_ratio = heights - fit.log_density(test.points)
            return test.weights @ (log_ratio - test.weights @ log_ratio) ** 2 < settings.CLOSE_FIT

        limit = self.effort.components if self.target.dimension <= settings.MIXTURE_DIMENSION else 1
        self.plain = fit_mixture(train, test, limit, self.plain)
        best = with_best_tails(self.plain, score)
        if len(train.points) < 200 or is_close(best):
            return best
        best_score = score(best)
        for candidate in self._with_flows(train, test):
            fit = with_best_tails(candidate, score)
            if (new_score := score(fit)) > best_score + settings.MIN_GAIN:
                best, best_score = fit, new_score
                if is_close(best):
                    break
        return best

    def _with_flows(self, train: Sample, test: Sample) -> Iterator[Mixture]:
        space, dimension = self.space, self.target.dimension
        categories = train.points[:, dimension:].astype(np.intp)
        gradients = None
        if dimension > 2 * settings.HAMILTONIAN_DIMENSION and self.target.smooth:
            gradients = space.with_gradient(train.points)[1]
        for hubs in _hub_choices(self.target):
            columns = np.r_[hubs, dimension : self.target.size]
            on_train, on_test = (replace(s, points=s.points[:, columns]) for s in (train, test))
            marginal = fit_mixture(on_train, on_test, self.effort.components)
            scale = space.scale[hubs]
            rates = np.where(~space.heavy[hubs] & (scale > 0.01) & (scale < 1.5), scale, 0)
            forms: list[tuple[Floats, Floats | None]] = [(0 * rates, None)]
            if rates.any():
                forms.append((rates, None))
            if len(hubs) and dimension - len(hubs) > 2:
                forms.append((0 * rates, space.scale))
            for tried, units in forms:
                features = Features(tried, self.target.categories)
                for flow in fit_flows(
                    train.real, categories, train.weights, hubs, features, gradients, units
                ):
                    yield Mixture(tuple(replace(each, flow=flow) for each in marginal.components))


def _hub_choices(target: Target) -> list[NDArray[np.intp]]:
    """The smallest variables, which is what locations and scales are; of a few, all but one."""
    everything = np.arange(target.dimension)
    if target.dimension <= 4:
        return [np.delete(everything, index) for index in everything if target.size > 1]
    real = sorted((s for s in target.slots if s.kind != "category"), key=lambda slot: slot.size)
    hubs: list[int] = []
    for slot in real[:-1]:
        if len(hubs) + slot.size <= settings.MAX_HUBS:
            hubs += range(slot.first, slot.first + slot.size)
    return [np.array(sorted(hubs), dtype=np.intp)]


def _early_components(exploration: Exploration) -> list[Component]:
    """Heavy-tailed fits to a few earlier temperatures, which guard what the fit leaves out."""
    history, categories = exploration.history, exploration.space.target.categories
    components = []
    for index in sorted({0, len(history) // 2, max(len(history) - 2, 0)}):
        points = history[index][(abs(history[index]) < 1e100).all(axis=1)]
        if len(points) > 2 * points.shape[1]:
            components.append(replace(moments(Sample.of(points, categories)), df=3.0))
    return components
