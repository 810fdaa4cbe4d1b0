"""The probability that independent gamma variables rise in order, however small it is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.numerics.latent import ROUNDING
from bayesmodels.records import Floats

_FAN = np.sinh(np.linspace(-11, 11, 2201))


@dataclass(frozen=True, eq=False)
class OrderedGammas:
    """By running integrals over their logs, on a grid around the best values that are in order."""

    shapes: Floats
    rates: Floats

    @cached_property
    def _grid(self) -> Floats:
        from scipy.optimize import isotonic_regression

        best = isotonic_regression(self.shapes / self.rates, weights=self.rates)
        starts = best.blocks[:-1]
        widths = np.minimum(np.add.reduceat(self.shapes, starts) ** -0.5, 1)
        points = np.log(best.x[starts])[:, None] + widths[:, None] * _FAN
        top = np.log((2 * self.shapes.sum() + 100) / self.rates.min())
        return np.unique(np.minimum(points, top))

    def _log_cumulatives(self, z: Floats) -> Floats:
        """Row k is the log probability that the first k + 1 are in order, and below each point."""
        rows, below = [], np.zeros(len(z))
        for shape, rate in zip(self.shapes, self.rates, strict=True):
            logs = below + shape * (z + np.log(rate)) - rate * np.exp(z) - special.gammaln(shape)
            # Exact where the log is straight, as it is in the steep tails.
            cells = np.diff(z) * special.exprel(-abs(np.diff(logs)))
            cells = np.log(cells) + np.maximum(logs[1:], logs[:-1])
            first = logs[0] - np.log((logs[1] - logs[0]) / (z[1] - z[0]))
            rows.append(below := np.logaddexp.accumulate(np.append(first, cells)))
        return np.array(rows)

    def log_probability(self) -> tuple[float, float]:
        """And its error. Two spacings are combined by Richardson's rule."""
        z = self._grid
        halved = np.interp(np.arange(2 * len(z) - 1) / 2, np.arange(len(z)), z)
        coarse, fine = (self._log_cumulatives(points)[-1, -1] for points in (z, halved))
        rounding = ROUNDING * special.gammaln(self.shapes + 2).sum()
        return float(fine + (fine - coarse) / 3), float(abs(fine - coarse) / 3 + rounding)

    def draws(self, size: int, rng: np.random.Generator) -> Floats:
        """Given the order, from the largest down. One column a variable."""
        z, columns = self._grid, []
        ceiling = np.full(size, z[-1])
        for row in self._log_cumulatives(z)[::-1]:
            level = np.interp(ceiling, z, row) - rng.standard_exponential(size)
            columns.append(ceiling := np.interp(level, row, z))
        return np.exp(columns[::-1]).T
