"""The integral over every g of an unbalanced design, by quasi-Monte Carlo on the trapezoid grid.

The integrand is tabulated along each axis through a central point. Treating those changes as
additive gives a surrogate that factorises as a balanced design does, so it can be summed and
sampled exactly. Only the ratio of the integrand to the surrogate is left to estimate.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayesmodels.analytic import precision, zellner_siow
from bayesmodels.numerics.importance import draw_by_weight, estimate
from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.records import Floats

_DEFENSIVE_SHARE = 1 / 8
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


class Surrogate:
    """A separable stand-in for an integrand, from which importance samples are drawn."""

    def __init__(self, integrand: Integrand) -> None:
        self.integrand, rules = integrand, integrand.rules
        self.dimensions = 1 + len(rules) + integrand.extra_dimensions
        self._axes = np.arange(len(rules))
        self._nodes = np.full((len(rules), max(len(nodes) for nodes, _ in rules)), np.inf)
        self._log_weights = np.full(self._nodes.shape, -np.inf)
        for axis, (nodes, log_weights) in enumerate(rules):
            self._nodes[axis, : len(nodes)] = nodes
            self._log_weights[axis, : len(nodes)] = log_weights
        centre = np.abs(np.log(self._nodes / integrand.start[:, None])).argmin(axis=1)
        for _ in range(_MOST_RECENTRINGS):
            self._tabulate(centre)
            tables, shares = self._conditionals()
            marginals = np.tensordot(shares, tables, 1)
            cumulative = marginals.cumsum(axis=1)
            reached = cumulative[self._axes, centre]
            if np.all((reached > 0.2) & (reached - marginals[self._axes, centre] < 0.8)):
                break
            centre = self._moved(centre, (cumulative < 0.5).sum(axis=1))
        self._defence = self._defensive(marginals)
        self._component_edges = np.cumsum(shares * (1 - _DEFENSIVE_SHARE))
        cumulative = np.concatenate([tables, self._defence[None]]).cumsum(axis=2)
        cumulative /= cumulative[:, :, -1:]
        # One sorted array holds every table, each shifted by its own number.
        rows = cumulative.reshape(-1, tables.shape[2])
        self._edges = (rows + np.arange(len(rows))[:, None]).ravel()

    def _moved(self, centre: np.ndarray, medians: np.ndarray) -> np.ndarray:
        """The medians, unless moving only some axes to theirs is clearly better.

        Two terms that can each explain an effect would otherwise keep dropping it together.
        """
        is_random = self._axes < self.integrand.random
        moves = np.vstack(
            [is_random | True, is_random, ~is_random, np.eye(len(centre), dtype=bool)]
        )
        candidates = np.where(moves, medians, centre)
        candidates = candidates[(candidates != centre).any(axis=1) | moves.all(axis=1)]
        log_determinant, share = self.integrand.profile(self._nodes[self._axes, candidates])
        heights = self._log_weights[self._axes, candidates].sum(axis=1) - log_determinant / 2
        heights -= self.integrand.half_df * np.log(share)
        return candidates[0 if heights[0] > heights.max() - 2 else heights.argmax()]

    def _tabulate(self, centre: np.ndarray) -> None:
        middle, picks = self._nodes[self._axes, centre], []
        for axis, (nodes, _) in enumerate(self.integrand.rules):
            stride = max(1, int(_TABULATION_STEP / math.log(nodes[-1] / nodes[-2])))
            picks.append(np.arange(centre[axis] % stride, len(nodes), stride))
        axes = np.repeat(self._axes, [len(picked) for picked in picks])
        points = np.tile(middle, (len(axes) + 1, 1))
        points[np.arange(len(axes)), axes] = self._nodes[axes, np.concatenate(picks)]
        values = np.array(self.integrand.profile(points))
        changes = np.zeros((2, *self._nodes.shape))
        for axis, picked in enumerate(picks):
            change = values[:, :-1][:, axes == axis] - values[:, -1:]
            size = len(self.integrand.rules[axis][0])
            if len(picked) < size:
                from scipy.interpolate import CubicSpline

                change = CubicSpline(picked, change, axis=1)(np.arange(size))
            changes[:, axis, :size] = change
        self._log_factors = self._log_weights - changes[0] / 2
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

    def _conditionals(self) -> tuple[Floats, Floats]:
        """Each g's distribution given τ, as (τ, axes, nodes), and each τ's probability."""
        half_df = self.integrand.half_df
        self._precisions = precision.integrate(
            self._log_kernel, half_df, self.integrand.unexplained
        )[1]
        self._log_precision_weights = precision.log_weights(self._precisions, half_df)
        log_masses = self._log_kernel(self._precisions)[0] + self._log_precision_weights
        self._log_total = float(log_sum_exp(log_masses))
        return normalised(self._log_tables(self._precisions)), normalised(log_masses)

    def _defensive(self, marginals: Floats) -> Floats:
        """Wider tables, which reach what the surrogate misses."""
        wide = marginals**0.35
        wide /= wide.sum(axis=1, keepdims=True)
        # A fixed effect can pass for another, or for random slopes; its g then follows the prior.
        random = self.integrand.random
        share = 1 / max(3, len(wide) - random)
        wide[random:] += share * (normalised(self._log_weights[random:]) - wide[random:])
        return wide

    def sample(self, uniforms: Floats) -> tuple[Floats, Floats, Floats]:
        """g; the integrand's and the surrogate's log weights, stacked; and the further state."""
        count, length = self._nodes.shape
        table = np.searchsorted(self._component_edges, uniforms[:, :1]) * count + self._axes
        chosen = np.clip(uniforms[:, 1 : 1 + count], 1e-11, 1 - 1e-11)
        index = np.searchsorted(self._edges, table + chosen) - table * length
        g = self._nodes[self._axes, index]
        share = self._share + self._rises[self._axes, index].sum(axis=1)
        exponents = np.outer(-self.integrand.half_df * share, self._precisions)
        log_own = log_sum_exp(exponents + self._log_precision_weights) - self._log_total
        log_own += self._log_factors[self._axes, index].sum(axis=1)
        with np.errstate(divide="ignore"):
            log_defence = np.log(self._defence[self._axes, index]).sum(axis=1)
        log_proposal = np.logaddexp(
            log_own + math.log(1 - _DEFENSIVE_SHARE), log_defence + math.log(_DEFENSIVE_SHARE)
        )
        log_value, state = self.integrand.log_value(g, uniforms[:, 1 + count :])
        log_value += self._log_weights[self._axes, index].sum(axis=1)
        return g, np.array([log_value, log_own]) - log_proposal, state

    def integrate(self) -> tuple[float, float]:
        """The log Bayes factor over the intercept alone, and its standard error."""
        simple = not (self.integrand.random or self.integrand.extra_dimensions)
        log_bf, error = estimate(
            lambda u: self.sample(u)[1], self.dimensions, 64 if simple else 256
        )
        rules_error = (len(self._axes) + 1) * zellner_siow.ERROR
        return log_bf, error + rules_error + self.integrand.rounding_error

    def weighted(self, uniforms: Floats) -> tuple[Floats, Sequence[Floats]]:
        g, log_weights, state = self.sample(uniforms)
        return log_weights[0], (g, state)


def posterior_g(integrand: Integrand, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Posterior draws of every g, and of the integrand's further state."""
    if not integrand.rules:
        return np.empty((size, 0)), np.empty((size, 0))
    surrogate = Surrogate(integrand)
    g, state = draw_by_weight(surrogate.weighted, surrogate.dimensions, size, rng)
    return g, state
