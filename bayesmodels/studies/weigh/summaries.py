"""Exact summaries of a prior, or of a posterior in the form of one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.numerics import quadrature
from bayesmodels.numerics.peak import locate_peak
from bayesmodels.priors import Beta, Prior, as_prior
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats


@dataclass(frozen=True)
class PriorSummary:
    """Where a distribution lies. What does not exist, or is not unique, is NaN.

    Attributes
    ----------
    mean, median : float
    mode : float
        The peak of the density, or the heaviest point mass if there are any.
    interval : pair of float
        The central credible interval, which holds `prob` of the mass.
    effective_sample_size : float
        a + b of a Beta distribution: the number of trials that it is worth.

    Examples
    --------
    >>> bm.weigh.summarise(bm.Beta(3, 7)).effective_sample_size
    10.0
    """

    mean: float
    median: float
    mode: float
    interval: tuple[float, float]
    prob: float
    effective_sample_size: float


def _quantile(prior: Prior, parts: Sequence[Part], probability: float) -> float:
    from scipy import optimize

    def shortfall(value: float) -> float:
        return prior.probability(None, value) - probability

    # The parts' own quantiles are interpolated, but enclose the answer.
    nearby = np.array([probability / 2, (1 + probability) / 2])
    ends = np.array([part.quantile(nearby) for part in parts])
    lower, upper = float(ends.min()), float(ends.max())
    if shortfall(lower) >= 0:
        return lower
    for point in sorted(part.support[0] for part in parts if part.shape is None):
        if shortfall(point) > -1e-12:
            if shortfall(np.nextafter(point, -np.inf)) < -1e-12:
                return point
            break
    return float(optimize.brentq(shortfall, lower, upper, xtol=1e-13 * (upper - lower)))


def _partial_mean(part: Part) -> float:
    """The part's share of the mean, from its positive and its negative values in turn."""
    if (shape := part.shape) is None:
        return math.exp(part.log_weight) * part.support[0]

    def log_moment(z: Floats, _: np.ndarray) -> Floats:
        return shape.log_shape(z) + np.log(np.maximum(abs(part.link.to_value(z)), 1e-300))

    total = 0.0
    for sign, half in ((1, part.clipped(0, math.inf)), (-1, part.clipped(-math.inf, 0))):
        if half:
            edges = quadrature.edges_around([shape.anchor], half.lower, half.upper)
            moment = quadrature.integrate(log_moment, edges)
            if not moment.error[0] < 1e-7:
                return math.nan
            total += sign * math.exp(part.log_weight + moment.log[0])
    return total


def _heaviest_point(points: Sequence[Part]) -> float:
    values, positions = np.unique([part.support[0] for part in points], return_inverse=True)
    masses = np.bincount(positions, [math.exp(part.log_weight) for part in points])
    heaviest = values[masses > masses.max() * (1 - 1e-9)]
    return float(heaviest[0]) if len(heaviest) == 1 else math.nan


def _has_two_poles(prior: Prior) -> bool:
    """Whether the density grows without bound at both ends, as that of Beta(0.5, 0.3) does."""
    lower, upper = prior.support
    if math.isinf(upper - lower):
        return False
    steps = (upper - lower) * np.array([1e-14, 1e-12])
    nearer, near = prior.logpdf([lower + steps, upper - steps]).T
    return bool(np.all(nearer > near + 1e-4))


def _mode(prior: Prior, parts: Sequence[Part]) -> float:
    if points := [part for part in parts if part.shape is None]:
        return _heaviest_point(points)
    levels = np.linspace(0, 1, 401)[1:-1]
    ends = [end for part in parts for end in part.support if math.isfinite(end)]
    points_between = [sum(pair) / 2 for pair in itertools.pairwise(sorted(ends))]
    grid = np.unique(np.hstack([ends, points_between, *(part.quantile(levels) for part in parts)]))
    heights = prior.logpdf(grid)
    best = np.flatnonzero(heights > heights.max() - 1e-9)
    is_flat, has_gap = len(best) > len(levels) / 2, best[-1] - best[0] >= len(best)
    if is_flat or has_gap or _has_two_poles(prior):
        return math.nan
    lower, upper = grid[max(best[0] - 1, 0)], grid[min(best[-1] + 1, len(grid) - 1)]
    tolerance = max(1e-10 * (upper - lower), 1e-15 * abs(upper))
    peak = locate_peak(prior.logpdf, lower, upper, tolerance)
    return next((end for end in ends if abs(peak - end) < 1000 * tolerance), peak)


def summarise(prior: Prior, prob: float = 0.95) -> PriorSummary:
    """The mean, median, mode, central interval and effective sample size of a distribution.

    Parameters
    ----------
    prior : Prior
        Any of ours, or what `posterior_as_prior` returns.
    prob : float
        The interval's probability.

    Examples
    --------
    >>> np.round(bm.weigh.summarise(bm.Beta(3, 7), prob=0.9).interval, 2)
    array([0.1 , 0.55])

    References
    ----------
    Etz, Goodman and Vandekerckhove (2020), Statistical inference in behavioral research.
    """
    prior, prob = as_prior(prior), checks.between("prob", prob, 0.001, 0.999999)
    if (parts := prior.parts) is None:
        raise InputError(f"{prior} has no closed form to summarise.")
    lower, median, upper = (
        _quantile(prior, parts, probability)
        for probability in ((1 - prob) / 2, 0.5, (1 + prob) / 2)
    )
    mean = math.fsum(map(_partial_mean, parts))
    size = prior.a + prior.b if isinstance(prior, Beta) else math.nan
    return PriorSummary(mean, median, _mode(prior, parts), (lower, upper), prob, size)
