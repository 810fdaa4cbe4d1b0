"""A likelihood as a curve that PyMC can evaluate too."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from bayesmodels.analytic.marginal import Likelihood
from bayesmodels.numerics.links import Link
from bayesmodels.records import Floats

_FIRST_ROW = np.zeros(1, dtype=int)
# Knots in asinh(widths from the peak): a cubic between them is right to nine digits.
_KNOT_STEP, _LAST_KNOT = 0.005, 25.0


@dataclass(frozen=True, eq=False)
class LikelihoodCurve:
    """One data set's log likelihood on the line of its link, in NumPy or PyTensor."""

    likelihood: Likelihood

    @cached_property
    def anchor(self) -> tuple[float, float]:
        peak, width = self.likelihood.anchor()
        return float(peak[0]), float(width[0])

    def log_ratio(self, z: Any, link: Link, xp: ModuleType = np) -> Any:
        """At points on the line of another link."""
        own = self.likelihood.link
        if xp is np:
            moved = np.reshape(own.from_line_of(link, z), (1, -1))
            return self.likelihood.log_ratio(moved, _FIRST_ROW).reshape(np.shape(z))
        if link != own:
            bounded = math.isfinite(link.lower)
            value = link.lower + (link.upper - link.lower) * xp.sigmoid(z) if bounded else z
            z = own.to_line(value, xp)
        peak, width = np.array(self.anchor)
        position = xp.clip(xp.arcsinh((z - peak) / width), -_LAST_KNOT, _LAST_KNOT) + _LAST_KNOT
        knot = xp.clip(xp.floor(position / _KNOT_STEP), 0, self._cubics.shape[1] - 1)
        offset, index = position - knot * _KNOT_STEP, knot.astype("int64")
        a, b, c, d = (xp.as_tensor(row)[index] for row in self._cubics)
        return ((a * offset + b) * offset + c) * offset + d

    @cached_property
    def _cubics(self) -> Floats:
        """The likelihoods are written for NumPy, so PyMC gets a spline through their values."""
        from scipy.interpolate import CubicSpline

        knots = np.linspace(-_LAST_KNOT, _LAST_KNOT, round(2 * _LAST_KNOT / _KNOT_STEP) + 1)
        z = self.anchor[0] + self.anchor[1] * np.sinh(knots)
        return CubicSpline(knots, self.log_ratio(z, self.likelihood.link)).c

    def anchor_on(self, link: Link) -> tuple[float, float]:
        peak, width = self.anchor
        sides = link.from_line_of(self.likelihood.link, np.array([peak - width, peak + width]))
        low, high = np.clip(sides, -1e9, 1e9)
        return (low + high) / 2, float(np.clip(high - low, 1e-15, None)) / 2
