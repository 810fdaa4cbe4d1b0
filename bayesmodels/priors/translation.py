"""PyMC variables for priors that PyMC has no accurate distribution for."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.priors.parts import Part, draw_from, log_density_of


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
    return one_of(name, options, list(normalised(np.array(log_masses))))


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
        quantiles, log_masses = [p.quantile for p in parts], [p.log_mass for p in parts]
        return closed(draw_from(quantiles, log_masses, size, rng))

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
    return pm.Deterministic(name, opened(free)) if gaps else free
