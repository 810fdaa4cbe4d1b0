"""A map that gives normal draws of the crossed effects their posterior's skewness.

If the rows' log likelihoods have third derivatives k, a level's deviation δ should become
δ + V Σ a k (x² - v)/6, to first order. V is its covariance, a is a row of the design, x = aᵀδ, and
v is the variance of x. Here each row's term levels off to a slope above minus its weight, so the
map is one to one. A term of the third order widens the tail, which at ceiling is the prior's.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayesmodels.mixed import matrices
from bayesmodels.mixed.cross_products import Coding
from bayesmodels.mixed.curvature import Curvature
from bayesmodels.mixed.quadratic import Quadratic
from bayesmodels.records import Floats

# The first order overshoots a little where skewness matters most.
_DAMPING = 0.85
_WIDENING = 1.6


def crossed_rates(codings: Sequence[Coding], rates: Floats) -> dict[int, Floats]:
    """The rows' third derivatives over their weights, for each grouping that they can skew.

    Where the first grouping is nested in another, its effects make up for that one's.
    """
    first, found = codings[0], {}
    for which, coding in enumerate(codings[1:], 1):
        pairs = np.unique(first.codes * coding.levels + coding.codes, return_inverse=True)[1]
        shares = 1 - np.bincount(pairs)[pairs] / np.bincount(first.codes)[first.codes]
        if shares.any():
            found[which] = (_DAMPING * shares * rates).astype(rates.dtype)
    return found


def skewed(
    curvature: Curvature, which: int, rates: Floats, deviations: Floats
) -> tuple[Floats, Floats]:
    """What to add to one grouping's deviations, (width, levels, copies, draws); and log Jacobians.

    In both, those of the deviations' mirror images follow along the copies.
    """
    design, weights = curvature.design, curvature.weights[:, None]
    x, variances = design.on_rows(which, deviations), curvature.own_variances(which)[:, None]
    rates = rates[:, None, None] / 3
    length, usual = np.sqrt(1 + (rates * x) ** 2), np.sqrt(1 + rates**2 * variances)
    widening, rates = _WIDENING * weights * (length - 1) / (length + 1), weights * rates

    def mirrored(even: Floats, odd: Floats) -> Floats:
        return np.hstack([even + odd, even - odd])

    pulls = mirrored(rates * (x * x - variances) / (length + usual), widening * x)
    slopes = mirrored(widening * (1 + 2 / length), rates * x / length)
    roots = curvature.roots[which][:, :, :, None]
    half = matrices.times(roots, design.level_sums(which, pulls).swapaxes(0, 1))
    bent = curvature.blocks[which][:, :, :, None] + design.level_products(which, slopes)
    logs = matrices.log_diagonal(roots) - matrices.log_diagonal(matrices.inverse_roots(bent))
    return matrices.transposed_times(roots, half), 2 * logs.sum(axis=0)


def skew_gaps(coefficients: Floats, centre: Quadratic) -> Floats:
    """Makes normal draws of the thresholds' gaps gamma-like, in place; and gives the log Jacobians.

    A gamma variable is nearly the cube of a normal one (Wilson and Hilferty, 1931).
    """
    count, usual = len(centre.thresholds), np.diff(centre.thresholds)[:, None, None]
    gaps = np.diff(coefficients[:count], axis=0)
    roots = (gaps / usual + 2) / 3
    moves = np.pad((usual * roots**3 - gaps).cumsum(axis=0), ((1, 0), (0, 0), (0, 0)))
    # The thresholds that the rows pin down stay where they are.
    holds = centre.weights[:, 0] @ centre.columns[:, :count]
    coefficients[:count] += moves - np.tensordot(holds / holds.sum(), moves, 1)
    return np.log(roots**2).sum(axis=0)
