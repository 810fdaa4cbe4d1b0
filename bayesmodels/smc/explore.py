"""Tempered SMC from the prior, to learn roughly where the posterior lies.

The kernels adapt to the particles that they move, so this stage gives no estimate.
"""

from dataclasses import dataclass, field

import numpy as np

from bayesmodels.errors import Argument, EvidenceError, InputError
from bayesmodels.graph.target import Target
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.moves import Mover
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.particles import cholesky, covariance, next_temperature, resample
from bayesmodels.smc.space import Flags, Space, defined
from bayesmodels.smc.start import StandIn, first_particles


@dataclass(frozen=True)
class Exploration:
    """Equally weighted particles: at the end, and a few at each earlier temperature."""

    space: Space
    particles: Floats
    starts: Floats
    history: list[Floats] = field(repr=False)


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

    def _blend(self, points: Floats, start: Floats, total: Floats) -> Floats:
        blend = (1 - self.beta) * start + self.beta * total
        return defined(blend + self.space.log_jacobian(points))


def explore(
    target: Target, effort: settings.Effort, rng: np.random.Generator, report: Report
) -> Exploration:
    count = effort.particles // target.thinning
    stand_in, raw = first_particles(target, count, rng)
    space = Space.around(target, target.hierarchical, raw)
    points = space.from_raw(raw)
    mover = Mover(target, effort.move_rounds, rng)
    if len(points) < count:
        points = points[resample(np.ones(len(points)), count, rng)]
        for _ in range(3):
            points = mover.move(Tempered(space, stand_in, 0.0), points)
    starts = space.forms(points)[:2]
    history: list[list[Floats]] = []
    beta = 0.0
    for _ in range(settings.MAX_TEMPERATURES):
        report(f"exploring, at temperature {beta:.2g}")
        history.append(space.forms(points[: max(256, 4 * target.size)])[:2])
        log_ratio = Tempered(space, stand_in, beta).log_ratio(points)
        if not np.isfinite(log_ratio).any():
            break
        previous, beta = beta, next_temperature(log_ratio, beta, settings.EXPLORATION_ESS)
        weights = normalised(defined((beta - previous) * (log_ratio - log_ratio.max())))
        space, points = _respaced(space, points[resample(weights, len(points), rng)], effort)
        points = mover.move(Tempered(space, stand_in, beta), points)
        if beta == 1:
            points = mover.move(Tempered(space, stand_in, beta), points)
            space, points = _respaced(space, points, effort)
            earlier = [space.from_forms(*forms) for forms in history]
            return Exploration(space, points, space.from_forms(*starts), earlier)
    raise EvidenceError(
        "the particles didn't get from the prior to the posterior, which may be improper"
    )


def resume(
    target: Target, centred: Floats, effort: settings.Effort, rng: np.random.Generator
) -> Exploration:
    """From posterior particles that the user has. Moves must leave their distribution as it is."""
    count = effort.particles // target.thinning
    stand_in, raw = first_particles(target, count, rng)
    prior_space = Space.around(target, target.hierarchical, raw)
    starts = prior_space.forms(prior_space.from_raw(raw))[:2]
    space = Space.around(target, np.zeros(target.size, dtype=bool), centred)
    points = space.from_raw(centred[resample(np.ones(len(centred)), count, rng)])
    space, points = _respaced(space, points, effort)
    mover, before = Mover(target, effort.move_rounds, rng), space.log_density(points)
    for _ in range(3):
        points = mover.move(Tempered(space, stand_in, 1.0), points)
    after = space.log_density(points)
    if abs(np.median(after) - np.median(before)) > max(0.5 * after.std(), 0.5):
        raise InputError(
            Argument("draws"),
            " are not from this model's posterior: they drift under its moves. Were they drawn "
            "with other data or priors, or by chains that had not converged?",
        )
    space, points = _respaced(space, points, effort)
    from_prior = space.from_forms(*starts)
    return Exploration(space, points, from_prior, [from_prior[: max(256, 4 * target.size)]])


def _respaced(space: Space, points: Floats, effort: settings.Effort) -> tuple[Space, Floats]:
    """The same particles, in the coordinates that now suit them."""
    target, raw, flags = space.target, space.to_raw(points), space.non_centred
    if target.hierarchical.any() and effort.centring != "non-centred":
        centred, non_centred, log_scale = space.forms(points)
        flags = _non_centring(space, centred, non_centred, log_scale, effort)
        raw = np.where(flags, non_centred, centred)
    space = Space.around(target, flags, raw)
    return space, space.from_raw(raw)


def _non_centring(
    space: Space, centred: Floats, non_centred: Floats, log_scale: Floats, effort: settings.Effort
) -> Flags:
    """Centre each variable that has no funnel and is closer to normal that way."""
    target = space.target
    if effort.centring == "centred":
        return np.zeros(target.size, dtype=bool)
    weights = np.full(len(centred), 1 / len(centred))

    def normal_entropy(flags: Flags) -> float:
        raw = np.where(flags, non_centred, centred)
        candidate = Space.around(target, flags, raw)
        points = candidate.from_raw(raw)
        factor = cholesky(covariance(points[:, : target.dimension], weights))
        log_jacobian = candidate.log_jacobian(points) + log_scale[:, flags].sum(axis=1)
        return float(np.log(np.diag(factor)).sum() + log_jacobian.mean())

    depth = np.median(log_scale, axis=0) - log_scale.min(axis=0)
    flags, slots = space.non_centred.copy(), []
    for slot in target.slots:
        if not (depth[slot.columns] <= settings.FUNNEL_DEPTH).all():
            flags[slot.columns] = True
        elif target.hierarchical[slot.columns].any():
            slots.append(slot)
    entropy = normal_entropy(flags) if slots else 0.0
    for slot in slots:
        other = flags.copy()
        other[slot.columns] = ~flags[slot.columns]
        if (other_entropy := normal_entropy(other)) < entropy:
            flags, entropy = other, other_entropy
    return flags
