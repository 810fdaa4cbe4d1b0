"""Polynomial stand-ins for smooth functions that are costly to evaluate."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from bayesmodels.numerics.latent import ROUNDING
from bayesmodels.records import Floats

_PIECE_NODES, _TILE_NODES, _CROWD = 24, 18, 100
_TOLERANCE = 1e-10


@cache
def rule(count: int) -> tuple[Floats, Floats, Floats]:
    """Nodes in (-1, 1), and matrices from values to Chebyshev coefficients and on to powers."""
    nodes = chebyshev.chebpts1(count)
    to_powers = np.zeros((count, count))
    to_powers[0, 0] = to_powers[1, 1] = 1
    for degree in range(2, count):
        to_powers[:, degree] = 2 * np.roll(to_powers[:, degree - 1], 1) - to_powers[:, degree - 2]
    fit = np.linalg.inv(chebyshev.chebvander(nodes, count - 1))
    return nodes, fit.astype(np.float64), to_powers


def polynomial(coefficients: Floats, x: Floats) -> Floats:
    """Horner's rule in place, for coefficients in rising order along the first axis."""
    total = np.zeros(x.shape)
    for coefficient in coefficients[:0:-1]:
        total += coefficient
        total *= x
    total += coefficients[0]
    return total


def interpolated(function: Callable[[Floats], Floats], points: Floats, edges: Floats) -> Floats:
    """A smooth function at sorted, distinct points, interpolated wherever they are crowded.

    No piece spans one of the sorted `edges`, which must close in on any narrow feature.
    """
    nodes, fit, _ = rule(_PIECE_NODES)
    values, direct = np.empty(len(points)), np.ones(len(points), dtype=bool)
    pieces = np.split(np.arange(len(points)), np.unique(np.searchsorted(points, edges)))
    while crowded := [piece for piece in pieces if len(piece) > 2 * _PIECE_NODES]:
        first, last = points[np.array([piece[[0, -1]] for piece in crowded])].T
        middles, halves = (first + last) / 2, (last - first) / 2
        at_nodes = function((middles[:, None] + halves[:, None] * nodes).ravel())
        pieces = []
        for piece, middle, half, known in zip(
            crowded, middles, halves, at_nodes.reshape(len(crowded), -1), strict=True
        ):
            series = fit @ (known - known.mean())
            if np.abs(series[-3:]).max() < _TOLERANCE + ROUNDING * np.abs(known).min():
                values[piece] = known.mean() + chebyshev.chebval(
                    (points[piece] - middle) / half, series
                )
                direct[piece] = False
            else:
                pieces += np.array_split(piece, 2)
    values[direct] = function(points[direct])
    return values


class Tiled:
    """A smooth function of two variables, interpolated on the unit squares that are crowded.

    Other points, and squares on which the series has not converged, are evaluated directly.
    """

    def __init__(self, function: Callable[[Floats, Floats], Floats]) -> None:
        self._function = function
        self._tiles: dict[tuple[float, float], Floats | None] = {}

    def _coefficients(self, left: float, bottom: float) -> Floats | None:
        if (left, bottom) not in self._tiles:
            nodes, fit, _ = rule(_TILE_NODES)
            x, y = np.meshgrid(left + (nodes + 1) / 2, bottom + (nodes + 1) / 2, indexing="ij")
            values = self._function(x, y)
            # Without their level, the fit adds no rounding of its own.
            level = values.mean()
            series = fit @ (values - level) @ fit.T
            tail = max(np.abs(series[-2:]).max(), np.abs(series[:, -2:]).max())
            series[0, 0] += level
            converged = tail < _TOLERANCE + ROUNDING * np.abs(values).min()
            self._tiles[left, bottom] = series if converged else None
        return self._tiles[left, bottom]

    def __call__(self, x: Floats, y: Floats) -> Floats:
        """At points given as two flat arrays, whose values are below 10,000 in size."""
        left, bottom = np.floor(x), np.floor(y)
        keys = left * 20_000 + bottom
        order = np.argsort(keys, kind="stable")
        cuts = np.concatenate([[0], np.diff(keys[order]).nonzero()[0] + 1, [len(x)]])
        values, direct = np.empty(len(x)), np.ones(len(x), dtype=bool)
        for tile in (np.diff(cuts) > _CROWD).nonzero()[0]:
            some = order[cuts[tile] : cuts[tile + 1]]
            if (series := self._coefficients(left[some[0]], bottom[some[0]])) is not None:
                across, up = (
                    chebyshev.chebvander(2 * offset - 1, _TILE_NODES - 1).T
                    for offset in (x[some] - left[some], y[some] - bottom[some])
                )
                values[some], direct[some] = np.einsum("in,in->n", across, series @ up), False
        values[direct] = self._function(x[direct], y[direct])
        return values
