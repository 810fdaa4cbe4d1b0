"""The false-positive rate of repeated significance tests (Armitage, McPherson and Rowe, 1969)."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from bayesmodels import checks, limits
from bayesmodels.records import Floats
from bayesmodels.studies.classical.arguments import sample_sizes

_MOST_LOOKS = 5_000
_MOST_STEPS_IN_THE_SAMPLE = 20_000
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


def _rule(bound: float, resolution: float) -> tuple[Floats, Floats]:
    """Gauss–Legendre nodes and weights on ±bound, in panels at most two resolutions wide."""
    panels = math.ceil(bound / resolution)
    centres = 2 * np.arange(panels) + 1 - panels
    scale = bound / panels
    return (centres[:, None] + _NODES).ravel() * scale, np.tile(_WEIGHTS * scale, panels)


def _spread(points: Floats, mass: Floats, targets: Floats, sd: float, reach: float) -> Floats:
    """The density at the targets after a normal step, from the points within reach of each."""
    first = np.searchsorted(points, targets - reach)
    width = int((np.searchsorted(points, targets + reach) - first).max())
    near = np.minimum(first, len(points) - width)[:, None] + np.arange(width)
    kernel = np.exp(-0.5 * ((targets[:, None] - points[near]) / sd) ** 2)
    return (kernel * mass[near]).sum(axis=1) / (sd * math.sqrt(2 * math.pi))


def false_positive_rate(looks: int | Sequence[int], alpha: float = 0.05) -> float:
    """The chance that a true null is rejected at some look (Wagenmakers's Table 2).

    Each look is a two-sided test of all the normal data so far, with known variance. The rate
    comes from recursive integration, not from simulation.

    Parameters
    ----------
    looks : int or sequence of int
        The number of equally spaced looks, or the sample size at each one.
    alpha : float
        The level of each single test.

    Examples
    --------
    >>> round(bm.classical.false_positive_rate(5), 3)
    0.142

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    count = checks.count("looks", looks, 1) if np.ndim(looks) == 0 else np.size(looks)
    limits.within(count, _MOST_LOOKS, "looks")
    sizes = np.arange(1, count + 1) if np.ndim(looks) == 0 else sample_sizes("looks", looks)
    steps = np.diff(sizes, prepend=0)
    limits.within(
        (sizes[1:] / steps[1:]).max(initial=1),
        _MOST_STEPS_IN_THE_SAMPLE,
        "observations for each one added at a look",
    )
    critical = -float(special.ndtri(checks.inside_unit("alpha", alpha) / 2))
    bounds, sds = critical * np.sqrt(sizes), np.sqrt(steps)
    # The running sum's distribution among the experiments that have not stopped yet.
    points, mass, rate = np.zeros(1), np.ones(1), 0.0
    for look, (bound, sd) in enumerate(zip(bounds, sds, strict=True)):
        rate += 2 * float(mass @ special.ndtr((points - bound) / sd))
        if look + 1 < count:
            targets, weights = _rule(bound, min(sd, sds[look + 1]))
            points, mass = (
                targets,
                weights * _spread(points, mass, targets, sd, (7 + critical) * sd),
            )
    return rate
