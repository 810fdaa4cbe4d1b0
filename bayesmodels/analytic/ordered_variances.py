"""The evidence that normal groups' variances rise in a given order."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Chebyshev

from bayesmodels.analytic.ordered_gammas import OrderedGammas
from bayesmodels.analytic.variances import PrecisionShares
from bayesmodels.numerics import quadrature
from bayesmodels.records import Floats

_NEGLIGIBLE_NATS = 30.0
_DEGREES, _TOLERANCE = (11, 23, 47), 1e-6
_STRATA = 32


@dataclass(frozen=True, eq=False)
class OrderedShares:
    """The prior of `shares`, given that the first `count` groups' precisions fall in order.

    Given the log scale z, the precisions are independent gammas, whose chance of being in order
    is smooth in z.
    """

    shares: PrecisionShares
    count: int

    def _gammas(self, z: float) -> tuple[OrderedGammas, Floats, Floats]:
        """The ordered precisions from the lowest up, and all the groups' shapes and rates."""
        shapes = self.shares.shapes + self.shares.concentration
        rates, ordered = math.exp(-z) + self.shares.rates, slice(self.count - 1, None, -1)
        return OrderedGammas(shapes[ordered], rates[ordered]), shapes, rates

    @cached_property
    def _log_chance(self) -> tuple[Chebyshev, float]:
        """As a series in the log of the least rate, and its error."""
        grid = np.unique(np.clip(self.shares.scale_edges, -300, 300))
        heights = self.shares.log_scale_density(grid)
        floor = heights.max() + self._gammas(grid[heights.argmax()])[0].log_probability()[0]
        lowest = grid[max(int((heights > floor - _NEGLIGIBLE_NATS).argmax()) - 1, 0)]
        least, errors = self.shares.rates.min(), []

        def log_chances(places: Floats) -> Floats:
            scales = -np.log(least * np.expm1(places))
            logs, own = np.transpose([self._gammas(z)[0].log_probability() for z in scales])
            errors.append(own.max())
            return logs

        for degree in _DEGREES:
            series = Chebyshev.interpolate(log_chances, degree, [0, self._place(lowest)])
            if (error := float(np.abs(series.coef[-2:]).sum())) < max(_TOLERANCE, errors[-1]):
                break
        return series, float(error + errors[-1])

    def _place(self, z: Floats) -> Floats:
        return np.logaddexp(0, -z - math.log(self.shares.rates.min()))

    def _log_integrand(self, z: Floats, _: np.ndarray) -> Floats:
        series = self._log_chance[0]
        chance = series(np.minimum(self._place(z), series.domain[1]))
        return self.shares.log_scale_density(z) + chance

    @cached_property
    def _integral(self) -> quadrature.Integral:
        return quadrature.integrate(self._log_integrand, self.shares.scale_edges)

    def log_bayes_factor(self) -> tuple[float, float]:
        """Over equal variances, and its error. The prior makes all orders equally likely."""
        error = float(self._integral.error[0]) + self._log_chance[1]
        return float(self._integral.log[0]) + math.lgamma(self.count + 1), error

    def draw_precisions(self, size: int, rng: np.random.Generator) -> Floats:
        """The shares hardly depend on z, so that is drawn in strata. Their total is exact."""
        quantile = quadrature.InverseCdf(self._log_integrand, self._integral)
        strata, precisions = (
            rng.integers(_STRATA, size=size),
            np.empty((size, len(self.shares.rates))),
        )
        for stratum, z in enumerate(quantile((np.arange(_STRATA) + rng.random()) / _STRATA)):
            (ordered, shapes, rates), count = self._gammas(z), int((strata == stratum).sum())
            values = rng.gamma(shapes, 1 / rates, (count, len(shapes)))
            values[:, : self.count] = ordered.draws(count, rng)[:, ::-1]
            precisions[strata == stratum] = values
        return self.shares.with_total(precisions, rng)
