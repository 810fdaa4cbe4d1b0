"""Maxima, integrals and exact draws of a latent variable whose density may have several peaks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.numerics import quadrature
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats

# The relative error that `quadrature.integrate` allows each panel, over ten panels.
ERROR = 1e-9
# Logs are sums of many rounded terms: their error, as a share of the largest term.
ROUNDING = 2e-15

_MOST_PEAKS, _MOST_ZOOMS, _MOST_REJECTIONS = 6, 40, 2000
_ROWS_AT_ONCE = 512
_ZOOM = np.linspace(0, 1, 9)
_OUTWARD = 1.5 ** np.arange(1, 21) - 1
_AROUND_PEAK = np.concatenate([-_OUTWARD[::-1], [0], _OUTWARD])
_ENVELOPE_SLACK = 0.1


def _best(points: Floats, values: Floats, rows: np.ndarray, index: np.ndarray) -> Floats:
    """A point, its two neighbours, its height, and its larger drop to a neighbour."""
    before, after = np.maximum(index - 1, 0), np.minimum(index + 1, points.shape[1] - 1)
    height = values[rows, index]
    drop = height - np.minimum(values[rows, before], values[rows, after])
    return np.array([points[rows, index], points[rows, before], points[rows, after], height, drop])


@dataclass(frozen=True)
class Latent:
    """`size` unnormalised log densities of one variable, one a row.

    The sorted `grid` spans the variable's range. It must part the peaks, but need not resolve them.
    """

    log_f: quadrature.LogIntegrand
    grid: Floats
    size: int = 1

    def _chunks(self) -> Iterator[Latent]:
        for start in range(0, self.size, _ROWS_AT_ONCE):

            def log_f(points: Floats, rows: np.ndarray, start: int = start) -> Floats:
                return self.log_f(points, rows + start)

            yield Latent(log_f, self.grid, min(_ROWS_AT_ONCE, self.size - start))

    def peaks(self, drop: float) -> Floats:
        """Locations, widths and heights of the local maxima, each of shape (size, peaks).

        Within its width, the log density falls by at most `drop`. A row with fewer peaks than
        another repeats one.
        """
        points = np.broadcast_to(self.grid, (self.size, len(self.grid)))
        values = self.log_f(points, np.arange(self.size))
        heights = values.copy()
        heights[:, 1:][values[:, 1:] <= values[:, :-1]] = -np.inf
        heights[:, :-1][values[:, :-1] < values[:, 1:]] = -np.inf
        counts = np.clip((heights > -np.inf).sum(axis=1), 1, _MOST_PEAKS)
        rows, ranks = np.nonzero(np.arange(_MOST_PEAKS) < counts[:, None])
        found = _best(points, values, rows, np.argsort(-heights, axis=1)[rows, ranks])
        location, left, right, height, fall = found
        for _ in range(_MOST_ZOOMS):
            steep = (fall > drop + ROUNDING * np.abs(height)).nonzero()[0]
            if not steep.size:
                break
            points = left[steep, None] + (right - left)[steep, None] * _ZOOM
            values = self.log_f(points, rows[steep])
            found[:, steep] = _best(points, values, np.arange(len(steep)), values.argmax(axis=1))
        width = np.maximum((right - left) / 2, 1e-15 * np.abs(location))
        slots = (np.cumsum(counts) - counts)[:, None] + np.arange(counts.max()) % counts[:, None]
        return np.array([location, width, height])[:, slots]

    def maximum(self) -> tuple[float, float]:
        """Where the first row is largest, and its value there."""
        locations, _, heights = self.peaks(1e-11)[:, 0]
        return float(locations[heights.argmax()]), float(heights.max())

    def on_panels(self) -> quadrature.Integral:
        """The integral of all the rows at once, with the panels that it used."""
        locations, widths, _ = self.peaks(4.0)
        anchors = list(zip(locations.T, 3 * widths.T, strict=True))
        edges = quadrature.edges_around(anchors, self.grid[0], self.grid[-1])
        # Most of each fan lies beyond the range, and was clipped to its ends.
        edges = edges[:, np.append(True, np.diff(edges).any(axis=0))]
        return quadrature.integrate(self.log_f, edges)

    def integral(self, largest_error: float) -> tuple[Floats, Floats]:
        """Each row's log integral and its error, refused if above `largest_error` and rounding."""
        parts = (part.on_panels() for part in self._chunks())
        log, error = np.hstack([np.empty((2, 0)), *([part.log, part.error] for part in parts)])
        if not np.all(error <= largest_error + 5 * ROUNDING * np.abs(log)):
            raise EvidenceError(
                "The integral over a nuisance parameter did not converge. The prior or the data "
                "are too extreme."
            )
        return log, error

    @np.errstate(divide="ignore")
    def _draws(self, rng: np.random.Generator) -> Floats:
        locations, widths, _ = self.peaks(_ENVELOPE_SLACK)
        around = (locations[..., None] + widths[..., None] * _AROUND_PEAK).reshape(self.size, -1)
        points = np.hstack([around, np.tile(self.grid, (self.size, 1))])
        points = np.sort(np.clip(points, self.grid[0], self.grid[-1]))
        pending = np.arange(self.size)
        values, gaps = self.log_f(points, pending), np.diff(points)
        # With every peak among the points, a cell's higher end bounds the density in it.
        envelope = np.maximum(values[:, :-1], values[:, 1:]) + _ENVELOPE_SLACK
        cumulative = np.cumsum(normalised(envelope + np.log(gaps)), axis=1)[:, :-1]
        draws = np.empty(self.size)
        for _ in range(_MOST_REJECTIONS):
            which, where = rng.random((2, len(pending)))
            cells = pending, (cumulative[pending] <= which[:, None]).sum(axis=1)
            draws[pending] = points[cells] + gaps[cells] * where
            shortfall = envelope[cells] - self.log_f(draws[pending, None], pending)[:, 0]
            pending = pending[~(rng.standard_exponential(len(pending)) > shortfall)]
            if not pending.size:
                return draws
        raise EvidenceError("A nuisance parameter cannot be drawn at such an extreme effect.")

    def draws(self, rng: np.random.Generator) -> Floats:
        """One exact draw from each row, by rejection under a step function."""
        return np.concatenate([np.empty(0), *(part._draws(rng) for part in self._chunks())])
