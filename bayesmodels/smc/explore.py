"""Tempered SMC from the prior, to learn roughly where the posterior lies.

The kernels adapt to the particles that they move, so this stage gives no estimate.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from bayesmodels.errors import Argument, EvidenceError, InputError
from bayesmodels.graph.target import Target
from bayesmodels.numerics.banded import Indices
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.latent.structure import Structure
from bayesmodels.smc.moves import Mover
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.particles import next_temperature, resample
from bayesmodels.smc.space import Space, defined
from bayesmodels.smc.start import StandIn, first_particles


@dataclass(frozen=True)
class Exploration:
    """Posterior particles with their log densities, and a few from the prior and from between."""

    space: Space
    particles: Floats
    logps: Floats
    starts: Floats
    history: list[Floats] = field(repr=False)
    temperatures: int
    mover: Mover

    @property
    def search_space(self) -> Space:
        """The same coordinates, with a density that can be optimised."""
        return self.space

    def in_whole(self, points: Floats) -> tuple[Space, Floats]:
        """Posterior points as particles of the whole model."""
        return self.space, points

    def draws_from(self, starts: Floats, report: Report) -> tuple[Floats, Floats]:
        """As many particles again with their log densities, from chains with these starts."""
        draws = self.mover.draws_from(self.space, starts, report)
        return draws, self.space.log_density(draws)


@dataclass(frozen=True)
class Tempered:
    """The density start^(1 − beta) · integrand^beta."""

    space: Space
    stand_in: StandIn
    beta: float

    def log_ratio(self, points: Floats) -> Floats:
        raw = self.space.to_raw(points)
        start, total = self.space.target.density(raw, self.space.non_centred)
        return defined(total - start - self.stand_in.with_gradient(raw)[0])

    def log_density(self, points: Floats) -> Floats:
        raw = self.space.to_raw(points)
        start, total = self.space.target.density(raw, self.space.non_centred)
        return self._blend(points, start + self.stand_in.with_gradient(raw)[0], total)

    def with_gradient(self, points: Floats) -> tuple[Floats, Floats]:
        raw, gradient = self.space.to_raw(points), self.space.target.gradient
        assert gradient is not None
        start, total, slope = gradient(raw, self.space.non_centred, self.beta)
        stand_in, stand_in_slope = self.stand_in.with_gradient(raw)
        slope[:, self.stand_in.columns] += (1 - self.beta) * stand_in_slope
        return self._blend(points, start + stand_in, total), self.space.pull_back(points, slope)

    def terms(self, points: Floats) -> Floats:
        return self.space.terms(points, self.beta)

    def _blend(self, points: Floats, start: Floats, total: Floats) -> Floats:
        blend = (1 - self.beta) * start + self.beta * total
        return defined(blend + self.space.log_jacobian(points))


def explore(
    target: Target,
    effort: settings.Effort,
    rng: np.random.Generator,
    report: Report,
    given: Floats | None = None,
) -> Exploration:
    """From the prior, or from `given` posterior particles, which are fully centred."""
    # Prior draws are made one by one, and a large model's are slow.
    most = effort.particles >> 2 * (target.size > settings.HAMILTONIAN_DIMENSION)
    count = target.affordable(most, effort.particles // 8, evaluations=2)
    stand_in, raw = first_particles(target, count, rng)
    space = Space.around(target, target.hierarchical, raw)
    points = space.from_raw(raw)
    mover = Mover(target, effort, rng, _category_sets(space, points, rng))
    history = [space.forms(points)[:2]]
    if given is None:
        space, points = _tempered(Tempered(space, stand_in, 0.0), points, mover, history, report)
    else:
        space, points = _resumed(given, mover, report)
    if mover.local:
        report("exploring the posterior")
        points = mover.settle(space, points[: mover.particles], report)
        points = mover.draws_from(space, points, report, burn_in=0)
    stages = sorted({0, len(history) // 2, max(len(history) - 2, 0)})
    earlier = [space.from_forms(*history[stage]) for stage in stages]
    logps = space.log_density(points)
    return Exploration(space, points, logps, earlier[0], earlier, len(history), mover)


def deepened(known: Exploration, effort: settings.Effort, report: Report) -> Exploration:
    """More particles for a harder attempt, from longer chains that start where the last ended."""
    space, mover = known.space, known.mover
    report("exploring the posterior again")
    mover.effort = effort
    starts = known.particles[resample(np.ones(len(known.particles)), mover.particles, mover.rng)]
    if mover.local:
        starts = mover.settle(space, starts, report)
    points = mover.draws_from(space, starts, report)
    return replace(known, particles=points, logps=space.log_density(points))


def _category_sets(
    space: Space, points: Floats, rng: np.random.Generator
) -> list[tuple[Indices, sparse.csr_array]]:
    """Also refuses a model that is too large, before the work starts."""
    target, largest = space.target, settings.MAX_DENSE_DIMENSION
    if target.size <= largest and len(target.categories) <= settings.FLIPS:
        return []
    # The most probable draws: at wild ones, rounding hides what a term depends on.
    structure = Structure(space, points[np.argsort(-space.log_density(points))[:8]], rng)
    if target.size > largest and all(
        target.size - partition.size > largest for partition in structure.partitions()
    ):
        raise InputError(
            f"The model has {target.size:,} free dimensions, and the limit is {largest:,} unless "
            "most of them fall into independent groups or form a series. Integrate latent "
            "variables out of it."
        )
    return structure.independent_categories() if len(target.categories) > settings.FLIPS else []


def _tempered(
    density: Tempered, points: Floats, mover: Mover, history: list[list[Floats]], report: Report
) -> tuple[Space, Floats]:
    """Adds a few particles of each temperature to the history."""
    rng, scarce = mover.rng, len(points) < mover.particles / 8
    points = points[resample(np.ones(len(points)), mover.particles, rng)]
    for _ in range(3 * scarce):
        points = mover.move(density, points)
    for _ in range(settings.MAX_TEMPERATURES):
        report(f"exploring, at temperature {density.beta:.2g}")
        log_ratio = density.log_ratio(points)
        if not np.isfinite(log_ratio).any():
            break
        beta = next_temperature(log_ratio, density.beta, settings.EXPLORATION_ESS)
        weights = normalised(defined((beta - density.beta) * (log_ratio - log_ratio.max())))
        space, points = _respaced(density.space, points[resample(weights, mover.particles, rng)])
        density = Tempered(space, density.stand_in, beta)
        points = mover.move(density, points)
        if beta == 1:
            return _respaced(space, mover.move(density, points[: mover.particles]))
        history.append(space.forms(points[:256])[:2])
    raise EvidenceError(
        "the particles didn't get from the prior to the posterior, which may be improper"
    )


def _resumed(centred: Floats, mover: Mover, report: Report) -> tuple[Space, Floats]:
    """From posterior particles that the user has. Moves must leave their distribution as it is."""
    target, rng = mover.target, mover.rng
    space = Space.around(target, np.zeros(target.size, dtype=bool), centred)
    space, points = _respaced(space, space.from_raw(centred))
    before = space.log_density(points)
    for _ in range(3):
        report("checking the draws")
        points = mover.move(space, points[resample(np.ones(len(points)), mover.particles, rng)])
    after = space.log_density(points)
    chance = 4 * after.std() / np.sqrt(len(after))
    if abs(np.median(after) - np.median(before)) > max(0.5 * after.std(), 0.5) + chance:
        raise InputError(
            Argument("draws"),
            " are not from this model's posterior: they drift under its moves. Were they drawn "
            "with other data or priors, or by chains that had not converged?",
        )
    return _respaced(space, points)


def _respaced(space: Space, points: Floats) -> tuple[Space, Floats]:
    """The same particles, in the coordinates that now suit them.

    A variable is centred if it has no funnel, and is closer to independent normals that way.
    """
    target, raw, flags = space.target, space.to_raw(points), space.target.hierarchical.copy()
    if flags.any():
        centred, non_centred, log_scale = space.forms(points)
        depth = np.median(log_scale, axis=0) - log_scale.min(axis=0)
        spreads = [Space.around(target, flags, form).scale for form in (centred, non_centred)]
        entropy_gain = np.log(spreads[0] / spreads[1]) - log_scale.mean(axis=0)[: target.dimension]
        for columns in (slot.columns for slot in target.slots if flags[slot.columns].any()):
            if (depth[columns] <= settings.FUNNEL_DEPTH).all() and entropy_gain[columns].sum() < 0:
                flags[columns] = False
        raw = np.where(flags, non_centred, centred)
    space = Space.around(target, flags, raw)
    return space, space.from_raw(raw)
