"""A separable stand-in for the integrand over every g.

The integrand is tabulated along each axis through a central point. Treating those changes as
additive gives a surrogate that factorises as a balanced design does, so it can be summed and
sampled exactly.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayesmodels.analytic import precision
from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.records import Floats

_MOST_RECENTRINGS = 16
_TABULATION_STEP = 0.3


class Integrand(Protocol):
    """See `LinearModel`."""

    @property
    def half_df(self) -> float: ...
    @property
    def unexplained(self) -> float: ...
    @property
    def random(self) -> int: ...
    @property
    def extra_dimensions(self) -> int: ...
    @property
    def rules(self) -> Sequence[tuple[Floats, Floats]]: ...
    @property
    def start(self) -> Floats: ...
    @property
    def rounding_error(self) -> float: ...
    def profile(self, g: Floats) -> tuple[Floats, Floats]: ...
    def log_value(self, g: Floats, uniforms: Floats) -> tuple[Floats, Floats]: ...


class Grid:
    """Every g's trapezoid nodes, one row an axis, padded with nodes of no weight."""

    def __init__(self, integrand: Integrand) -> None:
        self.integrand, rules = integrand, integrand.rules
        self.axes = np.arange(len(rules))
        self.nodes = np.full((len(rules), max(len(nodes) for nodes, _ in rules)), np.inf)
        self.log_weights = np.full(self.nodes.shape, -np.inf)
        for axis, (nodes, log_weights) in enumerate(rules):
            self.nodes[axis, : len(nodes)] = nodes
            self.log_weights[axis, : len(nodes)] = log_weights

    def central_surrogate(self) -> Surrogate:
        """One whose centre lies in the bulk of its own distribution."""
        centre = np.abs(np.log(self.nodes / self.integrand.start[:, None])).argmin(axis=1)
        for _ in range(_MOST_RECENTRINGS):
            surrogate = Surrogate(self, centre)
            cumulative = surrogate.marginals.cumsum(axis=1)
            reached = cumulative[self.axes, centre]
            if np.all((reached > 0.2) & (reached - surrogate.marginals[self.axes, centre] < 0.8)):
                break
            centre = self._moved(centre, (cumulative < 0.5).sum(axis=1))
        return surrogate

    def _moved(self, centre: np.ndarray, medians: np.ndarray) -> np.ndarray:
        """The medians, unless moving only some axes to theirs is clearly better.

        Two terms that can each explain an effect would otherwise keep dropping it together.
        """
        is_random = self.axes < self.integrand.random
        moves = np.vstack(
            [is_random | True, is_random, ~is_random, np.eye(len(centre), dtype=bool)]
        )
        candidates = np.where(moves, medians, centre)
        candidates = candidates[(candidates != centre).any(axis=1) | moves.all(axis=1)]
        log_determinant, share = self.integrand.profile(self.nodes[self.axes, candidates])
        heights = self.log_weights[self.axes, candidates].sum(axis=1) - log_determinant / 2
        heights -= self.integrand.half_df * np.log(share)
        return candidates[0 if heights[0] > heights.max() - 2 else heights.argmax()]


class Surrogate:
    """A distribution on the grid: given τ, each g is independent.

    `tables` holds those distributions as (τ, axes, nodes), and `shares` each τ's probability.
    """

    def __init__(self, grid: Grid, centre: np.ndarray) -> None:
        self.integrand, self._axes = grid.integrand, grid.axes
        self._tabulate(grid, centre)
        half_df, unexplained = self.integrand.half_df, self.integrand.unexplained
        self._precisions = precision.integrate(self._log_kernel, half_df, unexplained)[1]
        log_weights = precision.log_weights(self._precisions, half_df)
        log_masses = self._log_kernel(self._precisions)[0] + log_weights
        self._log_precision_weights = log_weights - log_sum_exp(log_masses)
        self.tables = normalised(self._log_tables(self._precisions))
        self.shares = normalised(log_masses)
        self.marginals = np.tensordot(self.shares, self.tables, 1)

    def _tabulate(self, grid: Grid, centre: np.ndarray) -> None:
        middle, picks = grid.nodes[grid.axes, centre], []
        for axis, (nodes, _) in enumerate(self.integrand.rules):
            stride = max(1, int(_TABULATION_STEP / math.log(nodes[-1] / nodes[-2])))
            picks.append(np.arange(centre[axis] % stride, len(nodes), stride))
        axes = np.repeat(grid.axes, [len(picked) for picked in picks])
        points = np.tile(middle, (len(axes) + 1, 1))
        points[np.arange(len(axes)), axes] = grid.nodes[axes, np.concatenate(picks)]
        values = np.array(self.integrand.profile(points))
        changes = np.zeros((2, *grid.nodes.shape))
        for axis, picked in enumerate(picks):
            change = values[:, :-1][:, axes == axis] - values[:, -1:]
            size = len(self.integrand.rules[axis][0])
            if len(picked) < size:
                from scipy.interpolate import CubicSpline

                change = CubicSpline(picked, change, axis=1)(np.arange(size))
            changes[:, axis, :size] = change
        self._log_factors = grid.log_weights - changes[0] / 2
        self._share = values[1, -1]
        # Added up, the falls must not take the residual below what least squares leaves.
        falls = np.minimum(changes[1], 0)
        room = max(self._share - self.integrand.unexplained, 0)
        self._rises = changes[1] - falls * (1 - room / max(room, -falls.min(axis=1).sum(), 1e-300))

    def _log_tables(self, precisions: Floats) -> Floats:
        scaled = self.integrand.half_df * precisions
        return self._log_factors - scaled[:, None, None] * self._rises

    def _log_kernel(self, precisions: Floats) -> Floats:
        common = self.integrand.half_df * precisions * self._share
        return (log_sum_exp(self._log_tables(precisions)).sum(axis=1) - common)[None]

    def log_probability(self, index: np.ndarray) -> Floats:
        """Of points on the grid, given as (points, axes) positions."""
        share = self._share + self._rises[self._axes, index].sum(axis=1)
        exponents = np.outer(-self.integrand.half_df * share, self._precisions)
        over_precision = log_sum_exp(exponents + self._log_precision_weights)
        return over_precision + self._log_factors[self._axes, index].sum(axis=1)
