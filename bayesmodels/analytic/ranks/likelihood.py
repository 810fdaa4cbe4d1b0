"""The rank likelihood of the effect size δ, tabulated outward from zero as far as it matters."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Chebyshev

from bayesmodels.analytic.marginal import Likelihood
from bayesmodels.analytic.ranks.blocks import Blocks
from bayesmodels.analytic.ranks.recursion import log_probability
from bayesmodels.errors import EvidenceError
from bayesmodels.numerics import chebyshev
from bayesmodels.numerics.links import REAL
from bayesmodels.numerics.peak import locate_peak
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats

_NODES, _FIT, _ = chebyshev.rule(26)
_FIRST_WIDTHS, _LEAST_WIDTH = (1.5, 2.8), 0.1
# With latent means this far from zero, the two kinds no longer overlap.
_LARGEST_MEAN = 8.0
_NEGLIGIBLE_NATS = 30.0
_TOLERANCE, _ROUNDING = 1e-8, 1e-10


@dataclass(frozen=True)
class _Piece:
    series: Chebyshev
    error: float


class RankLikelihood(Likelihood):
    """One row, relative to δ = 0. Its log is concave, so a tangent bounds it beyond the table."""

    link, size = REAL, 1

    def __init__(self, blocks: Blocks) -> None:
        self.blocks, self.largest = blocks, _LARGEST_MEAN / blocks.means(np.ones(1))[0, 0]
        # In a small sample, one wide piece often covers all that matters.
        width = float(np.clip(22 / math.sqrt(blocks.n), *_FIRST_WIDTHS))
        self._pieces = [self._piece(0, width, centred=True)]
        self._covered: set[float] = set()
        self._cover(0.0)
        self._peak = locate_peak(self.log_ratio_at, *self._ends, 0.01 / math.sqrt(blocks.n))

    @property
    def _ends(self) -> tuple[float, float]:
        return self._pieces[0].series.domain[0], self._pieces[-1].series.domain[1]

    def _piece(self, start: float, width: float, centred: bool = False) -> _Piece:
        """The widest piece from `start`, or around it, that a polynomial fits."""
        while abs(width) >= _LEAST_WIDTH:
            domain = sorted([start - width * centred, start + width])
            deltas = np.mean(domain) + _NODES * np.ptp(domain) / 2
            values = log_probability(self.blocks, deltas) - self.blocks.log_null
            series = _FIT @ values
            error = float(np.abs(series[-3:]).sum())
            if error < _TOLERANCE + _ROUNDING * np.abs(values).max():
                return _Piece(Chebyshev(series, domain), error + 1e-11 * self.blocks.n)
            width /= 2
        raise EvidenceError(
            f"The likelihood of these ranks cannot be found accurately near δ = {start:.3g}, "
            "which is too far from what they show."
        )

    def _cover(self, value: float) -> None:
        """Extend the table both ways from a value, until the likelihood has fallen to nothing."""
        if value in self._covered:
            return
        # The value's side comes first, so that the table reaches the value.
        for side, sign in sorted(((0, -1), (1, 1)), key=lambda pair: -pair[1] * value):
            while sign * (end := self._ends[side]) < self.largest:
                logs = self.log_ratio_at(np.linspace(np.clip(value, *self._ends), end, 9))
                if logs[-1] < logs.max() - _NEGLIGIBLE_NATS:
                    break
                width = min(1.5 * abs(end), self.largest - abs(end))
                width = self.largest - abs(end) if self.largest - abs(end) < width + 1 else width
                piece = self._piece(end, sign * width)
                self._pieces.insert(side * len(self._pieces), piece)
        self._covered.add(value)

    def prepare(self, part: Part) -> float:
        place = part.lower if part.shape is None else part.shape.anchor[0]
        value = float(part.link.to_value(np.clip(place, part.lower, part.upper)))
        self._cover(value)
        if abs(value) > self.largest and self._slope(value > 0):
            raise EvidenceError(f"Ranks cannot weigh an effect size beyond ±{self.largest:g}.")
        lower, upper = sorted([self._peak, float(np.clip(value, *self._ends))])
        between = (p for p in self._pieces if p.series.domain[0] <= upper)
        return max(p.error for p in between if p.series.domain[1] >= lower) * bool(
            value or part.shape
        )

    def _slope(self, is_upper: bool) -> float:
        """At one end of the table; 0 where the likelihood has levelled off."""
        slope = float(self._pieces[-is_upper].series.deriv()(self._ends[is_upper]))
        return slope if abs(slope) > 1e-4 else 0.0

    def anchor(self) -> tuple[Floats, Floats]:
        return np.array([self._peak]), np.array([1 / math.sqrt(self.blocks.n)])

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        inside = np.clip(z, *self._ends)
        beyond = np.clip(z, -1e100, 1e100) - inside
        which = np.searchsorted([p.series.domain[1] for p in self._pieces[:-1]], inside)
        values = np.zeros(z.shape)
        for index in np.unique(which):
            values[which == index] = self._pieces[index].series(inside[which == index])
        if beyond.any():
            values -= abs(beyond * np.where(beyond > 0, self._slope(True), self._slope(False)))
        return np.where(z == 0, 0.0, values)
