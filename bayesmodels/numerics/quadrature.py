"""Adaptive integration, in logs, of many one-dimensional functions at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import ArrayLike

from bayesmodels.records import Floats

# Takes points of shape (panels, nodes), and the index of each panel's function.
type LogIntegrand = Callable[[Floats, np.ndarray], Floats]

_TOLERANCE = 1e-10
_NEGLIGIBLE_NATS = 90.0
_MOST_ROUNDS = 70
_MOST_PANELS_EACH = 600
_OUTWARD = np.concatenate([3.0 ** np.arange(14), 3.0**13 * 100.0 ** np.arange(1, 18)])
_OFFSETS = np.concatenate([-_OUTWARD[::-1], _OUTWARD])


def clenshaw_curtis(intervals: int) -> tuple[Floats, Floats]:
    """Nodes and weights on [0, 1]. The ends are nodes, so a spike at a bound is seen."""
    nodes = -np.cos(np.pi * np.arange(intervals + 1) / intervals)
    moments = np.zeros(intervals + 1)
    moments[::2] = 1 / (1 - np.arange(0, intervals + 1, 2) ** 2)
    vandermonde = chebvander(nodes, intervals)
    return (nodes + 1) / 2, np.linalg.solve(vandermonde.T, moments)


_NODES, _WEIGHTS = clenshaw_curtis(32)
_ERROR_WEIGHTS = _WEIGHTS.copy()
_ERROR_WEIGHTS[::2] -= clenshaw_curtis(16)[1]


@dataclass(frozen=True)
class Integral:
    """Log integrals, their relative errors, and the panels that hold the mass."""

    log: Floats
    error: Floats
    left: Floats
    right: Floats


def edges_around(
    anchors: Sequence[tuple[ArrayLike, ArrayLike]], lower: float, upper: float
) -> Floats:
    """Panel edges, one row a function, that widen away from each (location, width) anchor."""
    fans = [
        np.reshape(location, (-1, 1)) + np.reshape(width, (-1, 1)) * _OFFSETS
        for location, width in anchors
    ]
    edges = np.concatenate(np.broadcast_arrays(*fans), axis=1)
    return np.sort(np.clip(edges, lower, upper), axis=1)


def _row_totals(log_values: Floats, rows: np.ndarray, size: int) -> Floats:
    peak = np.full(size, -1e308)
    np.maximum.at(peak, rows, log_values)
    return peak + np.log(np.bincount(rows, np.exp(log_values - peak[rows]), size))


def _apply_rule(log_f: LogIntegrand, rows: np.ndarray, left: Floats, right: Floats) -> Floats:
    width = right - left
    points = np.minimum(left[:, None] + width[:, None] * _NODES, right[:, None])
    values = log_f(points, rows)
    peak = np.maximum(values.max(axis=1), -1e308)
    heights = np.exp(values - peak[:, None])
    sums = np.abs([heights @ _WEIGHTS, heights @ _ERROR_WEIGHTS])
    return np.vstack([left, right, np.log(sums * width) + peak])


@np.errstate(divide="ignore", over="ignore")
def integrate(log_f: LogIntegrand, edges: Floats) -> Integral:
    """Integrate ``exp(log_f)`` across each row of edges, halving panels until they agree."""
    size = len(edges)
    at_edges = log_f(edges, np.arange(size))
    bound = np.maximum(at_edges[:, :-1], at_edges[:, 1:]) + np.log(np.diff(edges))
    rows, columns = np.nonzero(bound > bound.max(axis=1, keepdims=True) - _NEGLIGIBLE_NATS)
    panels = _apply_rule(log_f, rows, edges[rows, columns], edges[rows, columns + 1])
    for _ in range(_MOST_ROUNDS):
        left, right, log_mass, log_error = panels
        total = _row_totals(log_mass, rows, size)
        # No rule can beat the rounding of the integrand's own log.
        tolerance = np.log(_TOLERANCE + 1e-16 * np.abs(total))
        crowded = np.bincount(rows, minlength=size) > _MOST_PANELS_EACH
        rough = (log_error - total[rows] > tolerance[rows]) & ~crowded[rows]
        if not rough.any():
            break
        middle, halved_rows = (left[rough] + right[rough]) / 2, np.tile(rows[rough], 2)
        ends = np.append(left[rough], middle), np.append(middle, right[rough])
        panels = np.hstack([panels[:, ~rough], _apply_rule(log_f, halved_rows, *ends)])
        rows = np.append(rows[~rough], halved_rows)
    left, right, log_mass, log_error = panels
    total = _row_totals(log_mass, rows, size)
    # A tail that still holds mass at the outermost edges counts as error.
    ends_of_range = edges[:, [0, -1]]
    beyond = np.where(np.abs(ends_of_range) > 1e20, np.log(np.abs(ends_of_range)), -np.inf)
    log_tail = (at_edges[:, [0, -1]] + beyond).max(axis=1) + np.log(10)
    log_error = np.logaddexp(_row_totals(log_error, rows, size), log_tail)
    found = np.isfinite(total)
    error = np.exp(log_error - np.where(found, total, 0)) + 2e-16 * np.abs(total)
    order = np.argsort(left)
    return Integral(total, np.where(found, error, np.inf), left[order], right[order])


class InverseCdf:
    """Quantiles of a density known up to a constant, on the panels that integrated it."""

    _STEPS = np.linspace(0, 1, 257)
    # On a panel that has converged, the polynomial through the rule's nodes is the density.
    _SPREAD = np.linalg.solve(chebvander(2 * _NODES - 1, 32).T, chebvander(2 * _STEPS - 1, 32).T)

    def __init__(self, log_f: LogIntegrand, integral: Integral) -> None:
        left, right = integral.left[:, None], integral.right[:, None]
        nodes, points = (
            np.minimum(left + (right - left) * x, right) for x in (_NODES, self._STEPS)
        )
        heights = np.exp(log_f(nodes, np.zeros(len(nodes), dtype=int)) - integral.log[0])
        heights = np.maximum(heights @ self._SPREAD, 0)
        self._start, self._width = points[:, :-1].ravel(), np.diff(points).ravel()
        sums = (heights[:, :-1] + heights[:, 1:]).ravel()
        self._near = heights[:, :-1].ravel() / np.maximum(sums, 1e-300)
        self._cumulative = np.append(0, np.cumsum(self._width * sums))
        self._cumulative /= self._cumulative[-1]

    def _cells(self, probabilities: Floats) -> np.ndarray:
        """Most are read from a table of equal steps, as a search of each is slow."""
        steps = probabilities.size // 4 + 1
        table = np.searchsorted(self._cumulative, np.arange(steps + 2) / steps)
        step = (probabilities * steps).astype(int)
        cells = table[step]
        beyond = (probabilities > self._cumulative[cells]).nonzero()[0]
        cells[beyond] = np.searchsorted(self._cumulative, probabilities[beyond])
        return cells - 1

    def __call__(self, probabilities: Floats) -> Floats:
        """The exact quantiles of the density's piecewise linear interpolant."""
        wanted = np.clip(probabilities, 1e-300, 1).ravel()
        cell = self._cells(wanted)
        below, near = self._cumulative[cell], self._near[cell]
        share = (wanted - below) / (self._cumulative[cell + 1] - below)
        position = share / (near + np.sqrt(near**2 + share * (1 - 2 * near)))
        return (self._start[cell] + self._width[cell] * position).reshape(np.shape(probabilities))
