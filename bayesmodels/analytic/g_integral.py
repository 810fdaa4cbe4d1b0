"""The integral over every g of any design, by quasi-Monte Carlo on the trapezoid grid.

Points are drawn from a surrogate, so only the integrand's ratio to it is left to estimate.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from bayesmodels.analytic import zellner_siow
from bayesmodels.analytic.surrogate import Grid, Integrand, Surrogate
from bayesmodels.numerics import importance
from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.records import Floats

_DEFENSIVE_SHARE = 1 / 8
_ENRICHMENTS, _CENTRES_EACH, _PILOT_POINTS = 3, 4, 4096


class _Proposal:
    """A mixture of surrogates, and of wider tables that reach what they miss."""

    def __init__(self, grid: Grid, surrogates: Sequence[Surrogate], weights: Floats) -> None:
        self.grid, self.surrogates, self.weights = grid, surrogates, weights
        self.dimensions = 1 + len(grid.axes) + grid.integrand.extra_dimensions
        wide = np.tensordot(weights, [each.marginals for each in surrogates], 1) ** 0.35
        wide /= wide.sum(axis=1, keepdims=True)
        # A fixed effect can pass for another, or for random slopes; its g then follows the prior.
        random = grid.integrand.random
        prior = normalised(grid.log_weights[random:])
        wide[random:] += (prior - wide[random:]) / max(3, len(prior))
        self._defence = wide
        shares = [weight * each.shares for weight, each in zip(weights, surrogates, strict=True)]
        self._table_edges = np.concatenate(shares).cumsum() * (1 - _DEFENSIVE_SHARE)
        cumulative = np.concatenate([*(each.tables for each in surrogates), wide[None]]).cumsum(2)
        rows = (cumulative / cumulative[:, :, -1:]).reshape(-1, wide.shape[1])
        # One sorted array holds every table, each shifted by its own number.
        self._edges = (rows + np.arange(len(rows))[:, None]).ravel()

    @classmethod
    def central(cls, integrand: Integrand) -> _Proposal:
        grid = Grid(integrand)
        return cls(grid, [grid.central_surrogate()], np.ones(1))

    def _sample(self, uniforms: Floats) -> tuple[np.ndarray, Floats, Floats]:
        """Grid positions; the integrand's and the surrogates' log weights; any further state."""
        grid, axes = self.grid, self.grid.axes
        table = np.searchsorted(self._table_edges, uniforms[:, :1]) * len(axes) + axes
        chosen = np.clip(uniforms[:, 1 : 1 + len(axes)], 1e-10, 1 - 1e-10)
        index = np.searchsorted(self._edges, table + chosen) - table * grid.nodes.shape[1]
        own = log_sum_exp(_log_probabilities(self.surrogates, index) + np.log(self.weights))
        with np.errstate(divide="ignore"):
            defence = np.log(self._defence[axes, index]).sum(axis=1)
        mixed = np.logaddexp(
            own + math.log(1 - _DEFENSIVE_SHARE), defence + math.log(_DEFENSIVE_SHARE)
        )
        value, state = grid.integrand.log_value(
            grid.nodes[axes, index], uniforms[:, 1 + len(axes) :]
        )
        value += grid.log_weights[axes, index].sum(axis=1)
        return index, np.array([value, own]) - mixed, state

    def log_weights(self, uniforms: Floats) -> Floats:
        return self._sample(uniforms)[1]

    def weighted(self, uniforms: Floats) -> tuple[Floats, Sequence[Floats]]:
        index, log_weights, state = self._sample(uniforms)
        return log_weights[0], (self.grid.nodes[self.grid.axes, index], state)

    def enriched(self, rng: np.random.Generator) -> _Proposal:
        """With more surrogates, centred where this proposal is thinnest, and weights refitted."""
        index, (log_weights, _), _ = self._sample(rng.random((_PILOT_POINTS, self.dimensions)))
        if not np.isfinite(log_weights).any():
            return self
        centres = index[rng.choice(len(index), _CENTRES_EACH, p=normalised(2 * log_weights))]
        added = [Surrogate(self.grid, centre) for centre in np.unique(centres, axis=0)]
        surrogates = [*self.surrogates, *added]
        log_probabilities = _log_probabilities(surrogates, index)
        weights, importances = np.ones(len(surrogates)), normalised(log_weights)
        for _ in range(10):
            weights = importances @ normalised(log_probabilities + np.log(weights)) + 0.01
        return _Proposal(self.grid, surrogates, weights / weights.sum())


def _log_probabilities(surrogates: Sequence[Surrogate], index: np.ndarray) -> Floats:
    return np.column_stack([surrogate.log_probability(index) for surrogate in surrogates])


def integrate(integrand: Integrand, leniency: float = 1.0) -> tuple[float, float]:
    """The log Bayes factor over the intercept alone, and its error, which `leniency` widens."""
    proposal = _Proposal.central(integrand)
    first = 256 if integrand.random or integrand.extra_dimensions else 64
    estimate = partial(
        importance.estimate, dimensions=proposal.dimensions, points=first, leniency=leniency
    )
    log_bf, error = estimate(proposal.log_weights, persist=False)
    if not error <= leniency * importance.ACCEPTED_ERROR:
        rng = np.random.default_rng(0)
        for _ in range(_ENRICHMENTS):
            proposal = proposal.enriched(rng)
        log_bf, error = estimate(proposal.log_weights)
    rules_error = (len(integrand.rules) + 1) * zellner_siow.ERROR
    return log_bf, error + rules_error + integrand.rounding_error


def posterior_g(integrand: Integrand, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Posterior draws of every g, and of the integrand's further state."""
    if not integrand.rules:
        return np.empty((size, 0)), np.empty((size, 0))
    proposal = _Proposal.central(integrand)
    for _ in range(_ENRICHMENTS):
        pilot = normalised(proposal.log_weights(rng.random((1024, proposal.dimensions)))[0])
        if 1 / (pilot @ pilot) > len(pilot) / 3:
            break
        proposal = proposal.enriched(rng)
    g, state = importance.draw_by_weight(proposal.weighted, proposal.dimensions, size, rng)
    return g, state
