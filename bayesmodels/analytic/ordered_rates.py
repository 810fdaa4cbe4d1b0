"""Two independent beta rates, given that the first is the larger."""

from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.errors import EvidenceError
from bayesmodels.numerics import quadrature
from bayesmodels.priors import Beta
from bayesmodels.records import Floats

_NODES, _WEIGHTS = special.roots_laguerre(16)
_FAR_TAIL = 1e-30


def _slope(rate: Beta, z: Floats) -> Floats:
    """Of the log density of the log odds."""
    return rate.a * special.expit(-z) - rate.b * special.expit(z)


def _log_cdf(rate: Beta, z: Floats) -> Floats:
    """At log odds z. In the far tail, where it would underflow, the density is near exponential."""
    mass, low = np.empty(z.shape), z < 0
    mass[low] = special.betainc(rate.a, rate.b, special.expit(z[low]))
    mass[~low] = special.betaincc(rate.b, rate.a, special.expit(-z[~low]))
    log_mass, far = np.log(np.maximum(mass, _FAR_TAIL)), mass < _FAR_TAIL
    end = z[far, None]
    slope, height = _slope(rate, end), rate.log_shape(end)
    bend = np.minimum(rate.log_shape(end - _NODES / slope) - height + _NODES, 0)
    log_mass[far] = (height - np.log(slope))[:, 0] + np.log(np.exp(bend) @ _WEIGHTS)
    return log_mass


class OrderedRates:
    """The probability of the order, and draws under it, however unlikely it is."""

    def __init__(self, higher: Beta, lower: Beta) -> None:
        self._higher, self._lower = higher, lower

    def _log_density(self, z: Floats, _rows: np.ndarray) -> Floats:
        return self._higher.log_shape(z) + _log_cdf(self._lower, z)

    @cached_property
    def integral(self) -> quadrature.Integral:
        """Its `log` is the log probability of the order."""
        higher, lower = self._higher, self._lower
        pooled = Beta(higher.a + lower.a, higher.b + lower.b)
        edges = quadrature.edges_around(
            [rate.anchor for rate in (higher, lower, pooled)], -1e4, 1e4
        )
        integral = quadrature.integrate(self._log_density, edges)
        if not integral.error[0] < 1e-6 + 1e-13 * abs(integral.log[0]):
            raise EvidenceError("The probability of this direction did not converge.")
        return integral

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """Log odds of shape (size, 2), the higher first."""
        rate = self._lower
        higher = quadrature.InverseCdf(self._log_density, self.integral)(rng.random(size))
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
            penalty = rate.log_shape(bound) - fall - rate.log_shape(lower[pending])
            pending = pending[rng.standard_exponential(len(pending)) < penalty]
        return np.column_stack([higher, lower])
