"""An exploration of the whole model, turned into one of the few variables that aren't latent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.graph.failures import as_evidence_errors
from bayesmodels.graph.layout import Slot, packed
from bayesmodels.numerics.lattice import LatticeRule
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.explore import Exploration
from bayesmodels.smc.latent.conditional import Conditional
from bayesmodels.smc.latent.integral import GroupIntegral, is_separable, tuned
from bayesmodels.smc.latent.proposals import Guess
from bayesmodels.smc.latent.structure import Partition, Structure
from bayesmodels.smc.moves import jumped
from bayesmodels.smc.parallel import Report
from bayesmodels.smc.space import Space, defined
from bayesmodels.smc.start import OutOfTime


@dataclass(frozen=True)
class Collapsed(Exploration):
    """Its validation draws are still made in the whole model, so they test the integral too."""

    whole: Exploration
    integral: GroupIntegral

    @property
    def search_space(self) -> Space:
        steady = replace(self.integral, steady=True)
        return replace(self.space, target=replace(self.space.target, density=steady))

    def in_whole(self, points: Floats) -> tuple[Space, Floats]:
        raw, space = self.integral.completed(self.space.to_raw(points)), self.whole.space
        return space, space.from_forms(*space.target.forms(raw, self.integral.flags)[:2])

    def draws_from(self, starts: Floats, report: Report) -> tuple[Floats, Floats]:
        draws, _ = self.whole.draws_from(self.in_whole(starts)[1], report)
        raw = self.whole.space.in_form(draws, self.integral.flags)
        return _validation_draws(self.space, self.integral, raw, self.mover.rng, report)


def collapsed_forms(exploration: Exploration, report: Report) -> Iterator[Collapsed]:
    """One for each choice of latent variables that can be integrated out well."""
    space, rng = exploration.space, exploration.mover.rng
    report("looking for latent variables")
    for partition in Structure(space, exploration.particles, rng).partitions():
        if space.target.size - partition.size > settings.MAX_DENSE_DIMENSION:
            continue
        report("integrating latent variables out")
        try:
            with as_evidence_errors():
                found = _collapsed(exploration, partition, rng, report)
        except OutOfTime:
            raise
        except (InputError, EvidenceError):
            # PyTensor can't vectorise every graph over two axes, and the whole model remains.
            continue
        if found:
            yield found


def _collapsed(
    whole: Exploration, partition: Partition, rng: np.random.Generator, report: Report
) -> Collapsed | None:
    target, flags = whole.space.target, partition.flags
    raw = whole.space.in_form(whole.particles, flags)
    conditional = Conditional.of(target, partition, Space.around(target, flags, raw).scale)
    guess = Guess.fit(raw[:, conditional.rest], conditional.standardised(raw))
    untuned = GroupIntegral(target, flags, conditional, guess, LatticeRule(1), exact=False)
    sample = rng.permutation(raw)
    trial = max(32, min(128, int(settings.TRIAL_MICROSECONDS / untuned.cost)))
    integral = tuned(untuned, sample[:trial], rng, report)
    if not integral or not is_separable(integral, sample[trial : 3 * trial], rng):
        return None
    spare = [Slot("", "real", ())] * integral.spare
    slots = packed([*spare, *(slot for slot in target.slots if slot not in partition.local)])
    no_flags = np.zeros(sum(slot.size for slot in slots), dtype=bool)
    reduced = replace(
        target,
        slots=tuple(slots),
        density=integral,
        natural=integral.natural,
        hierarchical=no_flags,
        branches=(),
    )
    space = Space.around(reduced, no_flags, integral.reduced(raw, rng))

    def projected(points: Floats) -> Floats:
        return space.from_raw(integral.reduced(whole.space.in_form(points, flags), rng))

    return Collapsed(
        space,
        *_validation_draws(space, integral, raw, rng, report),
        projected(whole.starts),
        list(map(projected, whole.history)),
        whole.temperatures,
        whole.mover,
        whole,
        integral,
    )


def _validation_draws(
    space: Space, integral: GroupIntegral, raw: Floats, rng: np.random.Generator, report: Report
) -> tuple[Floats, Floats]:
    reduced = integral.reduced(raw, rng)
    points = space.from_raw(reduced)
    logps = defined(integral.through(reduced, raw, rng) + space.log_jacobian(points))
    return jumped(space, points, logps, rng, report)
