"""A PyMC model as a density over particles. Nothing after this module knows of PyMC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray
from pymc.distributions.distribution import support_point
from pytensor.gradient import NullTypeGradError
from pytensor.graph import FunctionGraph, Variable, graph_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor.special import LogAddExp, LogSumExp

from bayesmodels.errors import InputError
from bayesmodels.smc import settings
from bayesmodels.smc.batched import GRAPH_LOCK, Batched, simplified
from bayesmodels.smc.layout import Slot, frozen, lay_out, like, plain
from bayesmodels.smc.observations import observed_values
from bayesmodels.smc.prior_draws import PriorDraws
from bayesmodels.smc.roles import direct_parameters


@dataclass(frozen=True)
class Target:
    """The integrand, as functions of particles and of flags that non-centre coordinates.

    Attributes
    ----------
    density
        Log density of the variables that `prior` draws, and log of the whole integrand.
    forms
        A particle fully centred, fully non-centred, and the log scale between the two.
    natural
        Each variable's value as the user declared it.
    watched
        Other expressions of the model that the caller asked for, joined into one vector.
    hierarchical
        Which coordinates can be non-centred.
    width
        Roughly how many numbers one evaluation touches.
    """

    slots: tuple[Slot, ...]
    prior: PriorDraws
    density: Batched
    forms: Batched
    natural: Batched
    watched: Batched
    hierarchical: NDArray[np.bool_]
    has_mixture: bool
    width: int
    graph: tuple[Variable, Variable, Variable, Variable]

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
    def smooth(self) -> bool:
        """Whether every real coordinate has a gradient."""
        return all(slot.kind != "integer" for slot in self.slots) and self.gradient is not None

    @cached_property
    def gradient(self) -> Batched | None:
        """`density` and the gradient of its blend at a temperature; None if there is none."""
        point, flags, start, total = self.graph
        with GRAPH_LOCK:
            beta = pt.dscalar("beta")
            try:
                slope = pytensor.grad(
                    (1 - beta) * start + beta * total, point, disconnected_inputs="ignore"
                )
            except (NotImplementedError, NullTypeGradError):
                return None
        return Batched(point, [start, total, slope], [flags, beta], self.width)


def build_target(
    model: pm.Model,
    variables: Sequence[Variable],
    terms: Sequence[Variable],
    flat: Sequence[Variable],
    pinned: Mapping[Variable, float] | None = None,
    maximand: Sequence[Variable] | None = None,
    watched: Sequence[Variable] = (),
) -> Target:
    """The priors of `variables` times `terms`, with other variables pinned to constants.

    With a `maximand`, those of the terms alone make the density, and the rest only limit its
    support.
    """
    pinned = pinned or {}
    slots = lay_out(model, variables)
    size = sum(slot.size for slot in slots.values())
    if size > settings.MAX_DIMENSION:
        raise InputError(
            f"The model has {size:,} free dimensions, and the limit is "
            f"{settings.MAX_DIMENSION:,}. Integrate latent variables out of it."
        )
    builder = _Builder(model, size)
    for variable, slot in lay_out(model, list(pinned)).items() if pinned else ():
        offsets = np.sin(np.arange(slot.size)).reshape(slot.shape)
        builder.assign(variable, pt.as_tensor(pinned[variable] * (1 + offsets)))
    logps = model.logp([*variables, *terms], sum=False)
    priors = {
        variable: builder.add(variable, slots[variable], plain(logp))
        for variable, logp in zip(variables, logps, strict=False)
    }
    others = builder.in_particle([plain(logp).sum() for logp in logps[len(variables) :]])
    natural = builder.in_particle(model.replace_rvs_by_values(list(variables))) if size else []
    extras = builder.in_particle(model.replace_rvs_by_values(list(watched)) if watched else [])
    prior = PriorDraws.of(model, slots, flat, builder.values)

    zero = pt.constant(0.0, dtype="float64")
    start = sum((term for each, term in priors.items() if each.name in prior.drawn), zero)
    total = sum([*priors.values(), *others], zero)
    if maximand is not None:
        own = sum(
            (logp for term, logp in zip(terms, others, strict=True) if term in maximand), zero
        )
        limits = [logp for term, logp in zip(terms, others, strict=True) if term not in maximand]
        total = pt.switch(pt.isneginf(sum([*priors.values(), *limits], zero)), -np.inf, own)
    point, flags = builder.point, builder.flags
    start, total = simplified(_copied([point, flags], frozen([start, total])))
    by_column = sorted(variables, key=lambda variable: slots[variable].first)
    forms = [
        _joined([builder.forms[variable][index] for variable in by_column]) for index in range(3)
    ]
    observed = sum(
        observed_values(model, term).size for term in terms if term in model.observed_RVs
    )
    width = max(size, observed, 1)
    return Target(
        slots=tuple(slots[variable] for variable in by_column),
        prior=prior,
        density=Batched(point, [start, total], [flags], width),
        forms=Batched(point, frozen(forms), [flags]),
        natural=Batched(
            point, frozen([plain(natural[variables.index(v)]) for v in by_column]), [flags]
        ),
        watched=Batched(point, frozen([_joined(extras)]), [flags]),
        hierarchical=builder.hierarchical,
        has_mixture=any(
            part.owner and isinstance(part.owner.op, LogSumExp | LogAddExp)
            for part in ancestors(logps[len(variables) :])
        ),
        width=width,
        graph=(point, flags, start, total),
    )


def _joined(parts: Sequence[Variable]) -> Variable:
    return pt.concatenate([pt.zeros(0), *(part.ravel() for part in parts)])


def _copied(inputs: list[Variable], outputs: list[Variable]) -> list[Variable]:
    """Rewrites work in place, and must not reach the user's model."""
    return FunctionGraph(inputs, outputs, clone=True, copy_inputs=False).outputs


class _Builder:
    """Expresses a model's variables, parents first, as functions of one particle."""

    def __init__(self, model: pm.Model, size: int) -> None:
        self.model = model
        self.point = pt.tensor("point", shape=(size,), dtype="float64")
        self.flags = pt.tensor("flags", shape=(size,), dtype="bool")
        self.values: dict[Variable, Variable] = {}
        self.forms: dict[Variable, tuple[Variable, Variable, Variable]] = {}
        self.hierarchical = np.zeros(size, dtype=bool)

    def assign(self, variable: Variable, values: Variable) -> None:
        placeholder = self.model.rvs_to_values[variable]
        self.values[placeholder] = like(placeholder, values)

    def in_particle(self, graphs: list[Variable]) -> list[Variable]:
        return graph_replace(graphs, self.values, strict=False) if graphs else []

    def add(self, variable: Variable, slot: Slot, logp: Variable) -> Variable:
        """Place the variable, and return its log prior density over its coordinates."""
        raw = slot.read(self.point)
        self.forms[variable] = raw, raw, pt.zeros(slot.shape)
        if family := self._location_scale(variable):
            return self._add_hierarchical(variable, slot, *family)
        log_jacobian = 0.0
        if slot.kind == "angle":
            # PyMC's circular transform repeats the density for ever: cover one period.
            self.assign(variable, np.pi * pt.tanh(raw / 2))
            log_jacobian = pt.sum(np.log(2 * np.pi) - pt.softplus(raw) - pt.softplus(-raw))
        elif slot.kind == "real":
            self.assign(variable, raw)
        else:
            whole = pt.floor(pt.clip(raw, -(2.0**62), 2.0**62) + 0.5) + slot.lowest
            self.assign(variable, whole)
        [term] = self.in_particle([logp.sum()])
        if slot.kind == "integer":
            # A value outside the support has no density, and must not be used as an index.
            [safe] = self.in_particle(self.model.replace_rvs_by_values([support_point(variable)]))
            self.assign(variable, pt.switch(term > -np.inf, whole, plain(safe)))
        return term + log_jacobian

    def _location_scale(self, variable: Variable) -> tuple[Variable, Variable, Variable] | None:
        """Location, scale and standard form of a prior that depends on other parameters."""
        if not direct_parameters(self.model, variable):
            return None
        op, inputs = variable.owner.op, variable.owner.inputs
        transform = getattr(self.model.rvs_to_transforms[variable], "name", None)
        symmetric = {pm.Normal, pm.Cauchy, pm.Laplace, pm.Logistic}
        family = next((each for each in symmetric if isinstance(op, each.rv_type)), None)
        if family and transform is None:
            parts = [*inputs[-2:], family.dist(0, 1)]
        elif isinstance(op, pm.LogNormal.rv_type) and transform == "log":
            parts = [*inputs[-2:], pm.Normal.dist()]
        elif isinstance(op, pm.StudentT.rv_type) and transform is None:
            parts = [*inputs[-2:], pm.StudentT.dist(inputs[-3], mu=0, sigma=1)]
        elif isinstance(op, pm.ZeroSumNormal.rv_type) and transform == "zerosum":
            parts = [pt.constant(0.0), inputs[-2], pm.Normal.dist()]
        else:
            return None
        return parts[0], parts[1], parts[2]

    def _add_hierarchical(
        self, variable: Variable, slot: Slot, loc: Variable, scale: Variable, standard: Variable
    ) -> Variable:
        placeholder = pt.tensor(shape=slot.shape, dtype="float64")
        loc, scale, logp = self.in_particle(
            self.model.replace_rvs_by_values(
                [loc, scale, pm.logp(standard, placeholder, warn_rvs=False)]
            )
        )
        raw, non_centred = slot.read(self.point), slot.read(self.flags)
        value = pt.switch(non_centred, loc + scale * raw, raw)
        score = pt.switch(non_centred, raw, (raw - loc) / scale)
        log_scale = pt.broadcast_to(pt.log(scale), slot.shape)
        self.assign(variable, value)
        self.forms[variable] = value, score, log_scale
        self.hierarchical[slot.columns] = True
        logp = graph_replace(logp, {placeholder: score}) - pt.switch(non_centred, 0, log_scale)
        return pt.switch(pt.all(scale >= 0), logp.sum(), -np.inf)
