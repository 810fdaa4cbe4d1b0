"""Measure whether a likelihood that someone wrote by hand integrates to 1 over the data.

A few observations are integrated, at a few plausible values of the parameters. That can't prove
the density right everywhere, but it finds a term that was left out.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.graph import Variable, graph_replace

from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.graph.batched import Batched
from bayesmodels.graph.layout import evaluated, frozen, like, plain
from bayesmodels.graph.observations import observed_values
from bayesmodels.graph.rewrites import simplified
from bayesmodels.graph.roles import direct_parameters
from bayesmodels.graph.target import Target, build_target
from bayesmodels.records import Floats
from bayesmodels.smc.optimiser import maximise
from bayesmodels.smc.sampler import sample
from bayesmodels.smc.space import Space, defined
from bayesmodels.smc.start import first_particles

type Parameters = Mapping[str, NDArray]
type Density = Callable[[Floats], Floats]

_TOLERANCE = 1e-5  # in the mass of one observation
_ROW_ERROR = 0.002  # of the log mass of a multivariate one
_LONGEST_ROW = 12
_MOST_COUNTS = 2**21
# A log density often leaves its support unsaid, and is right on one of these.
_SUPPORTS = ((-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0), (-math.pi, math.pi))
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


def check_likelihood_mass(model: pm.Model, variables: Sequence[Variable], target: Target) -> None:
    """Raise `InputError` unless each of these observed variables has a mass of 1."""
    if not variables:
        return
    rng = np.random.default_rng(0)
    for parameters in _plausible(target, rng):
        for variable in variables:
            if fault := _fault(model, variable, parameters, rng):
                raise InputError(
                    f"The likelihood of {variable.name!r} must be normalised, but {fault}. Use "
                    "one of PyMC's distributions, or a logp with every constant and one value for "
                    "each observation. If you know that it is complete, pass "
                    f"potentials={{{variable.name!r}: 'likelihood'}}."
                )


def _plausible(target: Target, rng: np.random.Generator) -> list[Parameters]:
    """The two best of some prior draws, after a few steps uphill."""
    if not target.size:
        return [{}]
    _, raw = first_particles(target, 128, rng)
    space = Space.around(target, target.hierarchical, raw)
    points = space.from_raw(raw)
    points, _ = maximise(space, points[np.argsort(-space.log_density(points))[:2]], 5, rng)
    values = space.natural(points)
    return [{name: v[row] for name, v in values.items()} for row in range(len(points))]


def _fault(
    model: pm.Model, variable: Variable, parameters: Parameters, rng: np.random.Generator
) -> str:
    """What is wrong with the variable's density at these parameters, if anything."""
    data = observed_values(model, variable)
    given = {
        each: like(each, pt.as_tensor(parameters[each.name]))
        for each in direct_parameters(model, variable)
    }
    for other in model.observed_RVs:
        if other is not variable:
            given[other] = like(other, plain(model.rvs_to_values[other]))
    [fixed] = frozen([graph_replace(variable, given, strict=False)])

    def logp(values: Variable) -> Variable:
        values = like(variable, values.reshape(data.shape))
        return plain(pm.logp(fixed, values, warn_rvs=False)).ravel()

    flat = data.ravel().astype(float)
    heights = evaluated(logp(pt.as_tensor(flat)))
    if not np.isfinite(heights).all() or not flat.size:
        # Impossible data have no evidence under any constant.
        return ""
    if len(heights) == len(flat):
        return _scalar_fault(logp, flat, heights, discrete=data.dtype.kind != "f")
    length = len(flat) // len(heights)
    if length > _LONGEST_ROW or data.dtype.kind != "f" or len(flat) % len(heights):
        return f"its logp gives {len(heights):,} for {len(flat):,} values, which can't be checked"
    return _row_fault(logp, flat, length, rng)


def _row_fault(
    logp: Callable[[Variable], Variable], data: Floats, length: int, rng: np.random.Generator
) -> str:
    with pm.Model(model=None) as model:
        row = pm.Flat("observation", shape=length)
        term = pm.Potential("term", logp(pt.as_tensor(data)[:length].set(data[:length] + row))[0])
    try:
        target = build_target(model, [row], [term], [row])
        mass = sample(target, (_ROW_ERROR, _ROW_ERROR), rng, None, lambda _: None).evidence
    except EvidenceError:
        return "it couldn't be integrated over one observation"
    return _found(math.exp(min(mass.log, 700))) if abs(mass.log) > 5 * mass.se else ""


def _found(mass: float) -> str:
    return f"its mass over one observation came to {mass:.6g}, not 1"


def _scalar_fault(
    logp: Callable[[Variable], Variable], data: Floats, heights: Floats, discrete: bool
) -> str:
    point, index = pt.tensor("value", shape=(1,), dtype="float64"), pt.lscalar("index")
    terms = logp(pt.switch(pt.eq(pt.arange(len(data)), index), point[0], data))
    own, every = (
        Batched(point, simplified([point, index], [output]), [index])
        for output in (terms[index], terms)
    )
    # Terms multiply to a joint density only if no two are conditional on each other.
    if len(data) > 1:
        first, second = (every(data[i] + np.array([[0.0], [1.0]]), i)[0][:, 1 - i] for i in (0, 1))
        if first[0] != first[1] and second[0] != second[1]:
            return "the terms of its observations depend on each other"
    rows = {0, len(data) // 2, len(data) - 1, int(heights.argmin()), int(heights.argmax())}
    for row in sorted(rows):

        def density(values: Floats, row: int = row) -> Floats:
            return np.exp(defined(own(values.reshape(-1, 1), row)[0])).reshape(values.shape)

        masses = []
        for mass in _masses(density, data[row], heights[row], discrete, data):
            if abs(mass - 1) < _TOLERANCE:
                break
            masses.append(mass)
        else:
            return _found(masses[0])
    return ""


def _masses(
    density: Density, value: float, height: float, discrete: bool, data: Floats
) -> Iterator[float]:
    """The mass on each support that the data allow."""
    if not discrete:
        for lower, upper in _SUPPORTS:
            if (lower, upper) == _SUPPORTS[0] or lower <= data.min() <= data.max() <= upper:
                yield _integral(density, value, height, lower, upper)
    if (data == np.floor(data)).all():
        for lower, upper in ((0, math.inf), (0, 1), (1, math.inf), (-math.inf, math.inf)):
            if lower <= data.min() <= data.max() <= upper:
                yield _sum(density, value, lower, upper)


def _sum(density: Density, value: float, lower: float, upper: float) -> float:
    """Outwards from the observed count, until the terms add nothing."""
    total, done, reach = float(density(np.array([value]))[0]), 0, 64
    while reach <= _MOST_COUNTS and total < 2:
        steps = np.arange(done + 1, reach + 1)
        counts = value + np.concatenate([-steps, steps])
        counts = counts[(counts >= lower) & (counts <= upper)]
        gain = float(density(counts).sum()) if len(counts) else 0.0
        total, done, reach = total + gain, reach, 2 * reach
        if gain <= total * _TOLERANCE / 100:
            break
    return total


def _integral(density: Density, value: float, height: float, lower: float, upper: float) -> float:
    """Adaptive quadrature, on panels that widen away from the observed value and from 0."""
    fan = 4.0 ** np.arange(-20, 21)
    # A density is about as wide as it is low.
    widths = {abs(value) or 1.0, math.exp(np.clip(-height, -600, 600))}
    edges = [centre + sign * w * fan for centre in (0, value) for sign in (-1, 1) for w in widths]
    ends = np.unique(np.clip(np.concatenate([[0, value], *edges]), lower, upper))
    panels, total = np.array(list(pairwise(ends[np.isfinite(ends)]))), 0.0

    def rule(panels: Floats) -> Floats:
        half = np.diff(panels) / 2
        return (half * density(panels[:, :1] + half * (1 + _NODES))) @ _WEIGHTS

    whole = rule(panels)
    for _ in range(50):
        middle = panels.mean(axis=1)
        panels = np.column_stack([panels[:, 0], middle, middle, panels[:, 1]]).reshape(-1, 2)
        halves = rule(panels)
        rough = np.repeat(abs(halves[::2] + halves[1::2] - whole) > _TOLERANCE / 1e4, 2)
        total += halves[~rough].sum()
        panels, whole = panels[rough], halves[rough]
        if not 0 < len(panels) < 2000:
            break
    return float(total + whole.sum())
