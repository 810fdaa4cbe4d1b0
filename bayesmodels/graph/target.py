"""A PyMC model as a density over particles. The sampler knows nothing else of PyMC."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Protocol

import cloudpickle
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pymc.distributions.distribution import support_point
from pymc.distributions.mixture import MixtureRV
from pytensor.graph import Variable, graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor.special import LogAddExp, LogSumExp

from bayesmodels.errors import InputError
from bayesmodels.graph.batched import GRAPH_LOCK, Batched
from bayesmodels.graph.densities import restored
from bayesmodels.graph.hierarchy import Hierarchy, hierarchy_of, mixing_precision, scale_mixture
from bayesmodels.graph.layout import Slot, frozen, joined, lay_out, like, plain
from bayesmodels.graph.observations import observed_values
from bayesmodels.graph.prior_draws import PriorParticles
from bayesmodels.graph.rewrites import simplified
from bayesmodels.graph.terms import Terms
from bayesmodels.records import Floats

MAX_DIMENSION = 5000
MAX_BRANCHES = 8
CHEAP_COST = 20.0  # microseconds a point, above which fewer points are used
LONG_VECTOR = 8


class Integrand(Protocol):
    """What `Target.density` can do. `Batched` describes it."""

    @property
    def cost(self) -> float: ...

    def __call__(self, points: Floats, flags: NDArray[np.bool_], /) -> list[Floats]: ...

    def with_blended_gradient(self) -> Callable[..., list[Floats]] | None: ...


@dataclass(frozen=True)
class Target:
    """The integrand, as functions of particles and of flags that non-centre coordinates.

    Attributes
    ----------
    density
        Log density of the variables that `prior` draws, and log of the whole integrand.
    terms
        The terms that add up to the log of the integrand.
    forms
        A particle fully centred, fully non-centred, and the log scale between the two.
    natural
        The value of each variable in `names`, as the user declared it.
    watched
        Other expressions of the model that the caller asked for, joined into one vector.
    hierarchical
        Which coordinates can be non-centred.
    branches
        `density` with every mixture in the model cut down to its first component, its second...
    width
        Roughly how many numbers one evaluation touches.
    """

    slots: tuple[Slot, ...]
    names: tuple[str, ...]
    prior: PriorParticles
    density: Integrand
    terms: Terms
    forms: Batched
    natural: Callable[[Floats, NDArray[np.bool_]], list[Floats]]
    watched: Batched
    hierarchical: NDArray[np.bool_]
    branches: tuple[Batched, ...]
    width: int

    def __reduce__(self) -> tuple:
        # Graphs may hold a user's closures, which plain pickle refuses.
        values = [getattr(self, each.name) for each in fields(self)]
        return _unpickle, (cloudpickle.dumps(values),)

    @property
    def size(self) -> int:
        return len(self.hierarchical)

    @property
    def dimension(self) -> int:
        """The number of real coordinates."""
        return self.size - len(self.categories)

    @cached_property
    def categories(self) -> NDArray[np.int64]:
        """The number of values of each categorical coordinate."""
        counts = [[slot.categories] * slot.size for slot in self.slots if slot.categories]
        return np.array([count for group in counts for count in group], dtype=np.int64)

    @property
    def cost(self) -> float:
        """Roughly, the microseconds that the sampler spends on one point."""
        return self.density.cost + 1 + self.size / 10

    def affordable(self, most: int, least: int, evaluations: float = 1) -> int:
        """A number of points: `most` for a cheap model, and halved as the cost doubles."""
        halvings = max(0, int(np.ceil(np.log2(evaluations * self.cost / CHEAP_COST))))
        return max(most >> halvings, min(least, most))

    @property
    def smooth(self) -> bool:
        """Whether every real coordinate has a gradient."""
        return all(slot.kind != "integer" for slot in self.slots) and self.gradient is not None

    @cached_property
    def gradient(self) -> Callable[..., list[Floats]] | None:
        """`density` and the gradient of its blend at a temperature; None if there is none."""
        return self.density.with_blended_gradient()


def _unpickle(pickled: bytes) -> Target:
    with GRAPH_LOCK:
        return Target(*cloudpickle.loads(pickled))


def build_target(
    model: pm.Model,
    variables: Sequence[Variable],
    terms: Sequence[Variable],
    flat: Sequence[Variable],
    pinned: Mapping[Variable, float] | None = None,
    maximand: Sequence[Variable] | None = None,
    watched: Sequence[Variable] = (),
    powers: Mapping[Variable, float] | None = None,
) -> Target:
    """The priors of `variables` times `terms`, with other variables pinned to constants.

    With a `maximand`, its variables and terms alone make the density, and the rest only limit its
    support. `powers` raises some of the terms to a power.
    """
    pinned = pinned or {}
    observed = [term for term in terms if term in model.observed_RVs]
    # Data tame the tails of a short Student-t vector, and a maximum has no use for its scale.
    mixed_from = np.inf if maximand is not None else LONG_VECTOR if observed else 2
    slots = lay_out(model, variables, mixed_from)
    ordered = sorted(
        (each for slot in slots.values() for each in (slot, slot.mixing_scale) if each),
        key=lambda slot: slot.first,
    )
    size = sum(slot.size for slot in ordered)
    if size > MAX_DIMENSION:
        raise InputError(
            f"The model has {size:,} free dimensions, and the limit is "
            f"{MAX_DIMENSION:,}. Integrate latent variables out of it."
        )
    builder = _Builder(model, size)
    for variable, slot in lay_out(model, list(pinned)).items() if pinned else ():
        offsets = np.sin(np.arange(slot.size)).reshape(slot.shape)
        builder.assign(variable, pt.as_tensor(pinned[variable] * (1 + offsets)))
    parts = [*variables, *terms]
    terms_of = {
        part: [restored(part, plain(logp))]
        for part, logp in zip(parts, model.logp(parts, sum=False) if parts else [], strict=True)
    }
    for variable in variables:
        terms_of[variable] = builder.add(variable, slots[variable], *terms_of[variable])
    in_particle = builder.in_particle([terms_of[term][0] for term in terms])
    for term, logp in zip(terms, in_particle, strict=True):
        terms_of[term] = [powers[term] * logp if powers and term in powers else logp]
    logps = {part: pt.add(*(term.sum() for term in terms_of[part])) for part in parts}
    prior = PriorParticles.of(model, slots, flat, builder.values)

    def product(factors: Iterable[Variable]) -> Variable:
        return sum((logps[factor] for factor in factors), pt.constant(0.0, dtype="float64"))

    drawn = [variable for variable in variables if variable.name in prior.drawn]
    start = product(drawn)
    total = product(parts)
    for potential in (term for term in terms if term not in observed):
        # What a constraint rules out has no density, even if another term is NaN there.
        total = pt.switch(pt.isneginf(logps[potential]), -np.inf, total)
    of_start = [term for part in drawn for term in terms_of[part]]
    others = [term for part in parts if part not in drawn for term in terms_of[part]]
    if maximand is not None:
        limits = product(part for part in parts if part not in maximand)
        total = pt.switch(pt.isneginf(limits), -np.inf, product(maximand))
        of_start = [pt.switch(pt.isneginf(limits), -np.inf, 0.0)]
        others = [term for part in maximand for term in terms_of[part]]
    mixtures = [logps[p] for p in parts if p in terms or isinstance(p.owner.op, MixtureRV)]
    width = max(size, sum(observed_values(model, term).size for term in observed), 1)

    def stable(*outputs: Variable) -> list[Variable]:
        return simplified([builder.point, builder.flags], builder.of_point(outputs))

    def batched(outputs: Sequence[Variable], width: int = 1) -> Batched:
        return Batched(builder.point, builder.of_point(outputs), [builder.flags], width)

    return Target(
        slots=tuple(ordered),
        names=tuple(variable.name for variable in variables),
        prior=prior,
        density=batched(stable(start, total), width),
        terms=Terms(builder.flags, builder.inputs, frozen(of_start), frozen(others), width),
        forms=batched([joined([builder.forms[slot][i] for slot in ordered]) for i in range(3)]),
        natural=batched([plain(value) for value in builder.from_variables(list(variables))]),
        watched=batched([joined(builder.from_variables(list(watched)))]),
        hierarchical=builder.hierarchical,
        branches=tuple(
            batched(stable(start, branch), width) for branch in _branches(total, mixtures)
        ),
        width=width,
    )


def _branches(total: Variable, terms: Sequence[Variable]) -> Iterator[Variable]:
    stacks = {}
    for part in ancestors(terms):
        node = part.owner
        if node and isinstance(node.op, LogAddExp):
            stacks[part] = pt.stack(pt.broadcast_arrays(*node.inputs))
        elif node and isinstance(node.op, LogSumExp) and len(node.op.axis) == 1:
            stacks[part] = pt.moveaxis(node.inputs[0], node.op.axis[0], 0)
    count = max((stack.type.shape[0] or 3 for stack in stacks.values()), default=0)
    for index in range(min(count, MAX_BRANCHES)):
        chosen = {part: stack[index % stack.shape[0]] for part, stack in stacks.items()}
        yield graph_replace(total, chosen, strict=False)


class _Builder:
    """Expresses a model's variables, parents first, as functions of one particle."""

    def __init__(self, model: pm.Model, size: int) -> None:
        self.model = model
        self.point = pt.tensor("point", shape=(size,), dtype="float64")
        self.flags = pt.tensor("flags", shape=(size,), dtype="bool")
        self.values: dict[Variable, Variable] = {}
        self.inputs: dict[Slot, Variable] = {}
        self.forms: dict[Slot, tuple[Variable, Variable, Variable]] = {}
        self.hierarchical = np.zeros(size, dtype=bool)

    def assign(self, variable: Variable, values: Variable) -> None:
        placeholder = self.model.rvs_to_values[variable]
        self.values[placeholder] = like(placeholder, values)

    def _coordinates(self, slot: Slot) -> Variable:
        return self.inputs.setdefault(slot, pt.tensor(shape=slot.shape, dtype="float64"))

    def of_point(self, graphs: Sequence[Variable]) -> list[Variable]:
        """Finished graphs, in which each slot's coordinates are read from the point."""
        reads = {given: slot.read(self.point) for slot, given in self.inputs.items()}
        return frozen(graph_replace(list(graphs), reads, strict=False)) if graphs else []

    def in_particle(self, graphs: list[Variable]) -> list[Variable]:
        return graph_replace(graphs, self.values, strict=False) if graphs else []

    def from_variables(self, graphs: list[Variable]) -> list[Variable]:
        """`in_particle` for expressions of random variables, and not of their values."""
        return self.in_particle(self.model.replace_rvs_by_values(graphs)) if graphs else []

    def add(self, variable: Variable, slot: Slot, logp: Variable) -> list[Variable]:
        """Place the variable, and return the terms of its log prior over its coordinates."""
        raw = self._coordinates(slot)
        self.forms[slot] = raw, raw, pt.zeros(slot.shape)
        if slot.mixing_scale:
            return self._add_scale_mixture(variable, slot, slot.mixing_scale)
        if slot.size and (hierarchy := hierarchy_of(self.model, variable, slot.shape)):
            return self._add_hierarchical(variable, slot, hierarchy)
        value, log_jacobians = slot.to_value(raw)
        if slot.kind not in ("integer", "category"):
            self.assign(variable, value)
        else:
            whole = pt.floor(pt.clip(raw, -(2.0**62), 2.0**62) + 0.5) + slot.lowest
            self.assign(variable, whole)
        [term] = self.in_particle([logp])
        if slot.kind == "integer":
            # A value outside the support has no density, and must not be used as an index.
            safe = pt.zeros(slot.shape)
            if isinstance(variable, pt.TensorVariable):  # pymc.dims has no support points
                [safe] = self.from_variables([support_point(variable)])
            self.assign(variable, pt.switch(term.sum() > -np.inf, whole, plain(safe)))
        return [term, *log_jacobians]

    def _add_scale_mixture(
        self, variable: Variable, slot: Slot, scale_slot: Slot
    ) -> list[Variable]:
        log_scale = self._coordinates(scale_slot)
        self.forms[scale_slot] = log_scale, log_scale, pt.zeros(())
        logp = pm.logp(mixing_precision(variable), pt.exp(-2 * log_scale), warn_rvs=False)
        [term] = self.from_variables([logp.sum() + np.log(2) - 2 * log_scale])
        return [term, *self._add_hierarchical(variable, slot, scale_mixture(variable, log_scale))]

    def _add_hierarchical(
        self, variable: Variable, slot: Slot, hierarchy: Hierarchy
    ) -> list[Variable]:
        raw, non_centred = self.inputs[slot], self.flags[slot.first]
        value = pt.switch(non_centred, hierarchy.value(raw), raw)
        score = pt.switch(non_centred, raw, hierarchy.score(raw))
        log_scale = pt.broadcast_to(hierarchy.log_scale, slot.shape)
        terms = [hierarchy.logp(score), pt.switch(non_centred, 0, -log_scale)]
        value, score, log_scale, *terms = self.from_variables([value, score, log_scale, *terms])
        self.assign(variable, pt.specify_shape(value, slot.shape))
        self.forms[slot] = value, score, log_scale
        self.hierarchical[slot.columns] = True
        return terms
