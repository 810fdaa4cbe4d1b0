"""A 2 × 2 table in which the first row has the higher rate of the first column."""

import math
from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.analytic.contingency import reference_shares
from bayesmodels.errors import EvidenceError
from bayesmodels.numerics import quadrature
from bayesmodels.numerics.special import log_rate_ratio
from bayesmodels.priors import Beta
from bayesmodels.records import Floats

_NODES, _WEIGHTS = special.roots_laguerre(16)
_FAR_TAIL = 1e-30


def _slope(rate: Beta, z: Floats) -> Floats:
    """Of the log density of the log odds."""
    return rate.a * special.expit(-z) - rate.b * special.expit(z)


def _log_cdf(rate: Beta, z: Floats, reference: float) -> Floats:
    """At log odds z, over the density at the reference.

    In the far tail, where it would underflow, the density is nearly exponential.
    """
    mass, low = np.empty(z.shape), z < 0
    # SciPy loses digits when two huge shapes are exactly equal.
    a, b = rate.a, np.nextafter(rate.b, np.inf) if rate.a == rate.b else rate.b
    mass[low] = special.betainc(a, b, special.expit(z[low]))
    mass[~low] = special.betaincc(b, a, special.expit(-z[~low]))
    log_mass, far = (
        np.log(np.maximum(mass, _FAR_TAIL)) - rate.log_shape(reference),
        mass < _FAR_TAIL,
    )
    end = z[far, None]
    slope, height = _slope(rate, end), log_rate_ratio(end, reference, rate.a, rate.b)
    bend = np.minimum(log_rate_ratio(end - _NODES / slope, end, rate.a, rate.b) + _NODES, 0)
    log_mass[far] = (height - np.log(slope))[:, 0] + np.log(np.exp(bend) @ _WEIGHTS)
    return log_mass


class OrderedRates:
    """The evidence for the order, and draws under it, however unlikely it is.

    Densities are relative to the pooled rate, so that against the order two huge logs, the
    two-sided Bayes factor and the order's probability, never have to cancel.
    """

    def __init__(self, table: Floats, concentration: float) -> None:
        self._prior = Beta(concentration, concentration)
        self._higher, self._lower = (Beta(*row) for row in table + concentration)
        first, second = reference_shares(table.sum(axis=0))
        self._reference = math.log(first / second)

    def _log_density(self, z: Floats, _rows: np.ndarray) -> Floats:
        own = log_rate_ratio(z, self._reference, self._higher.a, self._higher.b)
        return own + _log_cdf(self._lower, z, self._reference)

    @cached_property
    def _integral(self) -> quadrature.Integral:
        higher, lower = self._higher, self._lower
        rates = higher, lower, Beta(higher.a + lower.a, higher.b + lower.b)
        edges = quadrature.edges_around([rate.anchor for rate in rates], -1e4, 1e4)
        integral = quadrature.integrate(self._log_density, edges)
        if not integral.error[0] < 1e-6 + 1e-13 * abs(integral.log[0]):
            raise EvidenceError("The evidence for this direction did not converge.")
        return integral

    def log_rates_ratio(self) -> tuple[float, float]:
        """What `contingency.log_rates_ratio` is for unordered rates, and its error."""
        log_prior = math.log(2) + 2 * self._prior.log_shape(self._reference)
        return float(log_prior + self._integral.log[0]), float(self._integral.error[0])

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """Log odds of shape (size, 2), the higher first."""
        rate = self._lower
        higher = quadrature.InverseCdf(self._log_density, self._integral)(rng.random(size))
        mode, width = rate.anchor
        lower, in_tail = np.empty(size), higher < mode - width / 2
        pending = (~in_tail).nonzero()[0]
        while pending.size:
            odds = rng.standard_gamma(rate.a, len(pending)) / rng.standard_gamma(
                rate.b, len(pending)
            )
            lower[pending] = np.log(odds)
            pending = pending[lower[pending] > higher[pending]]
        # The log density is concave, so its tangent at the bound is an envelope.
        pending = in_tail.nonzero()[0]
        while pending.size:
            bound, fall = higher[pending], rng.standard_exponential(len(pending))
            lower[pending] = bound - fall / _slope(rate, bound)
            penalty = -log_rate_ratio(lower[pending], bound, rate.a, rate.b) - fall
            pending = pending[rng.standard_exponential(len(pending)) < penalty]
        return np.column_stack([higher, lower])
