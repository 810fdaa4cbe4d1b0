"""Stage 2: look for modes that tempering lost, with climbers that are never resampled."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.checks import uncovered_level
from bayesmodels.smc.climbing import climb, summit_axes
from bayesmodels.smc.covariance import cholesky
from bayesmodels.smc.explore import Exploration
from bayesmodels.smc.mixture import Component, Mixture
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.reference import ReferenceFitter
from bayesmodels.smc.space import Space, defined
from bayesmodels.smc.start import Hopeless
from bayesmodels.smc.target import Target
from bayesmodels.smc.weights import log_mean, resample


def find_modes(
    fitter: ReferenceFitter,
    exploration: Exploration,
    rng: np.random.Generator,
    report: Report,
) -> list[Component]:
    """A component for each summit that the reference misses, weighted by its relative mass."""
    report("scouting for modes")
    space, reference, rehearsal = fitter.space, fitter.best.path.reference, fitter.best.rehearsal
    level = uncovered_level(rehearsal) - np.log(settings.THIN_COVER)
    typical = rehearsal.points[resample(rehearsal.weights, 256, rng)]
    home = np.quantile(reference.log_density(typical), 0.25)

    def arrived(points: Floats, heights: Floats) -> NDArray[np.bool_]:
        covering = reference.log_density(points)
        return (covering > home) & (heights - covering < level)

    explorers = exploration.particles
    known = [typical[:2], *(_peak(mode)[None] for mode in fitter.modes)]
    starts = [
        _from_prior(space.target, exploration, rng, repeat=bool(fitter.modes)),
        explorers[np.log(fitter.best.witness_weights[0]) + rehearsal.log_evidence > level][:32],
        _mirror_images(space, np.concatenate(known), rng),
    ]
    if not fitter.modes:
        starts += _branch_summits(space, exploration.starts[:16], rng)
    points, heights = climb(space, np.concatenate(starts), settings.SCOUT_STEPS, rng, arrived)
    waiting = defined(heights - reference.log_density(points)) > level
    for mode in fitter.modes:
        waiting &= ~_is_on(mode, points)

    modes: list[Component] = []
    failures = 0
    while waiting.any() and failures < settings.MAX_FALSE_SUMMITS:
        index = int(np.argmax(np.where(waiting, heights, -np.inf)))
        mode = _local_fit(space, points[index], heights[index])
        waiting &= ~_is_on(mode, points)
        waiting[index] = False
        covered = Mixture.blend((1.0, reference.components), (1.0, modes))
        log_masses = _masses_beyond(space, mode, covered, level, rng) - rehearsal.log_evidence
        thinly_covered, uncovered = np.exp(np.minimum(log_masses, 30))
        if thinly_covered > settings.MAX_MISSED_MASS or uncovered > settings.NEGLIGIBLE_MODE:
            modes.append(replace(mode, weight=thinly_covered))
        else:
            failures += 1
        if len(modes) + len(fitter.modes) > settings.MAX_MODES:
            raise Hopeless(
                f"The posterior has more than {settings.MAX_MODES} modes, or is improper. Give "
                "exchangeable components an ordered transform, or narrow the priors."
            )
    return modes


def _from_prior(
    target: Target, exploration: Exploration, rng: np.random.Generator, repeat: bool
) -> Floats:
    """More with every dimension, fewer where evaluations are costly."""
    count = min(
        settings.SCOUTS_PER_DIMENSION * target.size,
        settings.MAX_SCOUTS,
        max(settings.SCOUTS_PER_DIMENSION, settings.SCOUT_WORK // target.width),
    )
    if target.branches and not repeat:
        count *= min(settings.MIXTURE_SCOUT_FACTOR, 1 + 100 // target.width)
    starts = exploration.starts
    shuffled = (rng.permuted(starts, axis=0) for _ in range(count // len(starts)))
    return np.concatenate([rng.permutation(starts), *shuffled])[:count]


def _branch_summits(space: Space, starts: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Where each component of a mixture peaks. A narrow one may have no basin to speak of."""
    for density in space.target.branches:
        branch = replace(space, target=replace(space.target, density=density))
        yield climb(branch, starts, settings.SCOUT_STEPS, rng)[0]


def _mirror_images(space: Space, points: Floats, rng: np.random.Generator) -> Floats:
    """Known places with signs flipped or labels swapped, which is how most modes arise."""
    raw = space.to_raw(points)
    images = np.concatenate([raw, *_reflections(space.target, raw), *_swaps(space.target, raw)])
    return space.from_raw(rng.permutation(images)[: settings.MAX_SCOUTS])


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
    alone = Mixture((mode,))
    return alone.log_density(points) > alone.log_density(_peak(mode)[None]) - 4


def _local_fit(space: Space, point: Floats, height: float) -> Component:
    dimension, categories = space.target.dimension, space.target.categories
    axes = summit_axes(space, point, height)
    tables = np.zeros((len(categories), categories.max(initial=0)))
    for index, count in enumerate(categories):
        others = np.tile(point, (count, 1))
        others[:, dimension + index] = np.arange(count)
        tables[index, :count] = 0.999 * normalised(space.log_density(others)) + 0.001 / count
    return Component(1.0, point[:dimension], cholesky(axes @ axes.T), 4.0 + 2 * dimension, tables)


def _masses_beyond(
    space: Space, mode: Component, covered: Mixture, level: float, rng: np.random.Generator
) -> Floats:
    """Logs of the integral near this mode, where the cover is thin and where there is none."""
    local = Mixture((mode,))
    points = local.draw(256, space.target.size, rng)
    heights = space.log_density(points)
    excess = heights - covered.log_density(points) - level
    log_weights = defined(heights - local.log_density(points))
    margins = (0, np.log(settings.THIN_COVER))
    return np.array([log_mean(np.where(excess > m, log_weights, -np.inf)) for m in margins])
