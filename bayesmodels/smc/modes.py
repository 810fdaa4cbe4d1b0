"""Look for modes that tempering lost, by local optimisation from many starts."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesmodels.graph.target import Target
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.explore import Exploration
from bayesmodels.smc.optimiser import local_axes, maximise
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.particles import cholesky, log_mean, resample
from bayesmodels.smc.proposal.adaptation import ProposalFitter
from bayesmodels.smc.proposal.mixture import Component, StudentMixture
from bayesmodels.smc.space import Space, defined
from bayesmodels.smc.start import Unrecoverable


def find_modes(
    fitter: ProposalFitter,
    exploration: Exploration,
    rng: np.random.Generator,
    report: Report,
) -> list[Component]:
    """A component for each optimum that the proposal misses, weighted by its relative mass."""
    report("searching for modes")
    space, proposal, pilot = exploration.search_space, fitter.best.path.proposal, fitter.best.pilot
    validation = fitter.best.validation
    level = validation.uncovered_level(pilot.log_ratio.max()) - np.log(settings.THIN_COVER)
    typical = pilot.points[resample(pilot.weights, 256, rng)]
    home = np.quantile(proposal.log_density(typical), 0.25)

    def arrived(points: Floats, logps: Floats) -> NDArray[np.bool_]:
        report("")
        covering = proposal.log_density(points)
        return (covering > home) & (logps - covering < level)

    explorers = exploration.particles
    known = [typical[:2], *(_peak(mode)[None] for mode in fitter.modes)]
    count = _affordable_starts(space.target)
    images = _mirror_images(space, np.concatenate(known), rng)
    heights = space.log_density(images)
    away = np.flatnonzero(~arrived(images, heights))
    uncovered = validation.log_ratios[0] > level
    starts = [
        _from_prior(space.target, exploration, count, rng, repeat=bool(fitter.modes)),
        explorers[uncovered][: min(32, count)],
        images[away[np.argsort(-heights[away])][:count]],
    ]
    if not fitter.modes:
        starts += _branch_optima(space, exploration.starts[:16], rng)
    steps = space.target.affordable(settings.SEARCH_STEPS, 30, evaluations=0.05)
    points, logps = maximise(space, np.concatenate(starts), steps, rng, arrived)
    waiting = defined(logps - proposal.log_density(points)) > level
    for mode in fitter.modes:
        waiting &= ~_is_on(mode, points)

    if waiting.any():
        waiting[waiting] = _is_apart(space, points[waiting], logps[waiting], typical[0])

    modes: list[Component] = []
    failures, patience = 0, min(settings.MAX_FALSE_MODES, 1 + 4 * count // space.target.size)
    while waiting.any() and failures < patience:
        report("")
        index = int(np.argmax(np.where(waiting, logps, -np.inf)))
        mode = _local_fit(space, points[index], logps[index])
        waiting &= ~_is_on(mode, points)
        waiting[index] = False
        covered = StudentMixture.blend((1.0, proposal.components), (1.0, modes))
        log_masses = _masses_beyond(space, mode, covered, level, rng) - pilot.log_evidence
        thinly_covered, uncovered = np.exp(np.minimum(log_masses, 30))
        if thinly_covered > settings.THIN_MODE or uncovered > settings.NEGLIGIBLE_MODE:
            modes.append(replace(mode, weight=thinly_covered))
        else:
            failures += 1
        if len(modes) + len(fitter.modes) > settings.MAX_MODES:
            raise Unrecoverable(
                f"The posterior has more than {settings.MAX_MODES} modes, or is improper. Give "
                "exchangeable components an ordered transform, or narrow the priors."
            )
    return modes


def _is_apart(space: Space, points: Floats, logps: Floats, home: Floats) -> NDArray[np.bool_]:
    """Whether the straight way home leads downhill. If not, the search just stopped short."""
    toward = np.where(np.arange(len(home)) < space.target.dimension, home - points, 0)
    between = points + np.multiply.outer([0.02, 0.1, 0.3, 0.6], toward)
    heights = space.log_density(between.reshape(-1, len(home))).reshape(-1, len(points))
    return heights.min(axis=0) <= logps


def _affordable_starts(target: Target) -> int:
    return int(np.clip(settings.SEARCH_MICROSECONDS / target.cost, 4, settings.MAX_STARTS))


def _from_prior(
    target: Target, exploration: Exploration, most: int, rng: np.random.Generator, repeat: bool
) -> Floats:
    """More with every dimension, fewer where evaluations are costly."""
    count = min(settings.STARTS_PER_DIMENSION * target.size, most)
    if repeat:
        count //= 4
    elif target.branches:
        count *= min(settings.MIXTURE_STARTS_FACTOR, 1 + 100 // target.width)
    starts = exploration.starts
    shuffled = (rng.permuted(starts, axis=0) for _ in range(count // len(starts)))
    return np.concatenate([rng.permutation(starts), *shuffled])[:count]


def _branch_optima(space: Space, starts: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Where each component of a mixture peaks. A narrow one may have no basin to speak of."""
    for density in space.target.branches:
        branch = replace(space, target=replace(space.target, density=density))
        yield maximise(branch, starts, settings.SEARCH_STEPS, rng)[0]


def _mirror_images(space: Space, points: Floats, rng: np.random.Generator) -> Floats:
    """Known places with signs flipped or labels swapped, which is how most modes arise."""
    raw = space.to_raw(points)
    images = np.concatenate([raw, *_reflections(space.target, raw), *_swaps(space.target, raw)])
    return space.from_raw(rng.permutation(images)[: settings.MAX_STARTS])


def _reflections(target: Target, raw: Floats) -> Iterator[Floats]:
    real = [np.r_[slot.columns] for slot in target.slots if slot.kind != "category"]
    groups = [*real, *map(np.concatenate, itertools.combinations(real[:12], 2))]
    groups.append(np.arange(target.dimension))
    if target.dimension <= settings.MIXTURE_DIMENSION:
        groups += list(np.arange(target.dimension)[:, None])
    for columns in groups:
        image = raw.copy()
        image[:, columns] *= -1
        yield image


def _swaps(target: Target, raw: Floats) -> Iterator[Floats]:
    real = [slot for slot in target.slots if slot.kind != "category"]
    for labels in sorted({n for slot in real for n in slot.shape if 2 <= n <= 8}):
        for pair in map(list, itertools.combinations(range(labels), 2)):
            order = np.arange(labels)
            order[pair] = pair[::-1]
            image = raw.copy()
            for slot in target.slots:
                if slot.categories == labels:
                    image[:, slot.columns] = order[raw[:, slot.columns].astype(np.intp)]
                elif labels in slot.shape:
                    columns = np.r_[slot.columns].reshape(slot.shape)
                    swapped = columns.take(order, axis=slot.shape.index(labels))
                    image[:, slot.columns] = raw[:, swapped.ravel()]
            yield image


def _peak(mode: Component) -> Floats:
    return np.concatenate([mode.mean, [table.argmax() for table in mode.tables]])


def _is_on(mode: Component, points: Floats) -> NDArray[np.bool_]:
    alone = StudentMixture((mode,))
    return alone.log_density(points) > alone.log_density(_peak(mode)[None]) - 4


def _local_fit(space: Space, point: Floats, logp: float) -> Component:
    dimension, categories = space.target.dimension, space.target.categories
    axes = local_axes(space, point, logp)
    tables = np.zeros((len(categories), categories.max(initial=0)))
    for index, count in enumerate(categories):
        others = np.tile(point, (count, 1))
        others[:, dimension + index] = np.arange(count)
        tables[index, :count] = 0.999 * normalised(space.log_density(others)) + 0.001 / count
    return Component(1.0, point[:dimension], cholesky(axes @ axes.T), 4.0 + 2 * dimension, tables)


def _masses_beyond(
    space: Space, mode: Component, covered: StudentMixture, level: float, rng: np.random.Generator
) -> Floats:
    """Logs of the integral near this mode, where the cover is thin and where there is none."""
    local = StudentMixture((mode,))
    points = local.draw(256, space.target.size, rng)
    logps = space.log_density(points)
    excess = logps - covered.log_density(points) - level
    log_weights = defined(logps - local.log_density(points))
    margins = (0, np.log(settings.THIN_COVER))
    return np.array([log_mean(np.where(excess > m, log_weights, -np.inf)) for m in margins])
