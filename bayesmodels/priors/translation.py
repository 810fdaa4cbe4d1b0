"""PyMC variables for priors that PyMC has no accurate distribution for."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Variable
from scipy import special

from bayesmodels.numerics.links import RATE
from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.priors.base import Prior
from bayesmodels.priors.parts import Part, draw_from, log_density_of
from bayesmodels.records import Floats

# Given draws of a deterministic, draws of the variables that it's made of.
type Sources = Callable[[Floats, np.random.Generator], dict[str, np.ndarray]]


def sources_of(variable: Variable) -> Sources | None:
    """The way back from a deterministic that a prior made, where algebra can't find it."""
    return getattr(variable.tag, "bayesmodels_sources", None)


def is_auxiliary(variable: Variable) -> bool:
    """Whether a variable exists only for the samplers' sake."""
    return getattr(variable.tag, "bayesmodels_auxiliary", False)


def _with_sources(variable: Variable, sources: Sources) -> Variable:
    variable.tag.bayesmodels_sources = sources
    return variable


def rate_from_log_odds(name: str, prior: Prior) -> Variable:
    """A rate whose log odds have the prior."""
    log_odds = f"{name}_log_odds"

    def sources(rates: Floats, _: np.random.Generator) -> dict[str, np.ndarray]:
        # Rates round to 0 or 1 long before their log odds are infinite.
        inside = np.clip(rates, np.finfo(float).tiny, np.nextafter(1, 0))
        values = np.clip(special.logit(inside), *prior.support)
        for part in prior.parts or ():
            if part.shape is None:
                values[rates == RATE.to_value(part.support[0])] = part.support[0]
        return {log_odds: values}

    rate = pm.Deterministic(name, pm.math.invlogit(prior.to_pymc(log_odds)))
    return _with_sources(rate, sources)


def one_of(name: str, options: Sequence[Any], weights: Sequence[float]) -> Any:
    """A variable that takes each option with its probability."""
    if len(options) == 1:
        return pm.Deterministic(name, pt.as_tensor(options[0]))
    chosen = pm.Categorical(f"{name}_component", p=np.asarray(weights))
    return pm.Deterministic(name, pt.stack(options)[chosen])


def variable_from_parts(name: str, parts: Sequence[Part]) -> Any:
    """The variable for any mix of points and stretches of density."""
    points = [part for part in parts if part.shape is None]
    stretches = [part for part in parts if part.shape is not None]
    if not points:
        return _continuous(name, stretches)
    options: list[Any] = [np.float64(part.support[0]) for part in points]
    log_masses = [part.log_mass for part in points]
    if stretches:
        log_masses.append(float(log_sum_exp(np.array([part.log_mass for part in stretches]))))
        slab = [part.reweighted(-log_masses[-1]) for part in stretches]
        options.append(_continuous(f"{name}_slab", slab))
    weights = normalised(np.array(log_masses))
    variable = one_of(name, options, list(weights))
    if len(options) == 1:
        return variable

    def sources(values: Floats, rng: np.random.Generator) -> dict[str, np.ndarray]:
        at_point = values[:, None] == [part.support[0] for part in points]
        in_slab = ~at_point.any(axis=1, keepdims=True)
        possible = np.hstack([at_point, in_slab])[:, : len(weights)]
        # Points that coincide share their draws by weight.
        scores = np.where(possible, log_masses + rng.gumbel(size=possible.shape), -np.inf)
        found = {f"{name}_component": scores.argmax(axis=1)}
        if stretches:
            # The data say nothing of the slab while a point is chosen.
            found[f"{name}_slab"] = np.where(in_slab[:, 0], values, _draw(slab, len(values), rng))
        return found

    return _with_sources(variable, sources)


def _draw(parts: Sequence[Part], size: int | tuple[int, ...], rng: np.random.Generator) -> Floats:
    return draw_from([p.quantile for p in parts], [p.log_mass for p in parts], size, rng)


def _continuous(name: str, parts: Sequence[Part]) -> Any:
    """Gaps are closed up in the free variable, so that samplers meet no zero density."""
    supports = sorted(part.support for part in parts)
    lower, upper = supports[0]
    gaps = []
    for start, end in supports[1:]:
        if start > upper:
            gaps.append((upper, start - upper))
        upper = max(upper, end)

    def opened(value: Any) -> Any:
        for start, width in gaps:
            value = value + np.float64(width) * (value > start)
        return value

    def closed(value: Any) -> Any:
        return value - sum(width * (value > start) for start, width in gaps)

    def random(rng: np.random.Generator, size: Any) -> Any:
        return closed(_draw(parts, size, rng))

    start = np.float64(closed(max(parts, key=lambda p: p.log_mass).quantile(np.array(0.5))))
    ends = [None if math.isinf(end) else np.float64(end) for end in (lower, closed(upper))]
    free = pm.CustomDist(
        f"{name}_without_gaps" if gaps else name,
        logp=lambda value: log_density_of(parts, opened(value), pt),
        random=random,
        support_point=lambda variable, *_: pt.full_like(variable, start),
        default_transform=None
        if ends == [None, None]
        else pm.distributions.transforms.Interval(*ends),
    )
    if not gaps:
        return free
    free.tag.bayesmodels_auxiliary = True
    variable = pm.Deterministic(name, opened(free))
    return _with_sources(variable, lambda values, _: {f"{name}_without_gaps": closed(values)})
