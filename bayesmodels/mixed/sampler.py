"""Importance weights for submodels whose posteriors one proposal covers.

The weights of the linear model come cheaply, for all submodels at once. Where that model or its
elimination is an approximation, one submodel's true weights are found on fewer draws.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesmodels.mixed.conditional import Hyperparameters, Weighted, normal_draws
from bayesmodels.mixed.cones import Faces
from bayesmodels.mixed.correction import Correction
from bayesmodels.mixed.linear import VALUES_AT_ONCE, LinearMixed, Reduced
from bayesmodels.mixed.proposals import GProposal, ScoreProposal, Tilt
from bayesmodels.mixed.shortcut import Shortcut
from bayesmodels.mixed.subsets import Integrand
from bayesmodels.numerics.context import numerical_context
from bayesmodels.numerics.importance import Noise, draw_by_weight, spans
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats

# Of the draws that get true weights, this share is chosen without regard to the approximate ones.
_UNGUIDED_SHARE = 0.1
# Beyond so many nanoseconds a draw, it pays to reject fewer and to repeat more.
COSTLY_DRAW = 200_000


class Posterior(NamedTuple):
    """Draws with equal weights, which are otherwise as in `Weighted`."""

    scores: Floats
    coefficients: Floats
    sigma: Floats
    effects: Floats


def _checked(log_weights: Floats) -> Floats:
    """Rounding defeats a few draws from the prior's far tails, where the posterior is nil."""
    lost = ~(log_weights < np.inf)
    if not lost.any():
        return log_weights
    if lost.sum(axis=-1).max() > 2 + lost.shape[-1] / 100:
        raise np.linalg.LinAlgError
    return np.where(lost, -np.inf, log_weights)


@dataclass(frozen=True, eq=False)
class Sampler:
    """A proposal, with the model that it draws for. `faces` are over its one submodel's columns.

    Attributes
    ----------
    thinning : float
        If it is above 0, the approximate weights choose one in so many draws for the true ones.
    """

    linear: LinearMixed
    scores: ScoreProposal
    g: GProposal
    faces: Faces | None = None
    shortcut: Shortcut | None = None
    correction: Correction | None = None
    tilt: Tilt | None = None
    thinning: float = 0.0

    @property
    def is_approximate(self) -> bool:
        return bool(self.shortcut or self.correction)

    @property
    def approximate_cost(self) -> float:
        """In rough nanoseconds a draw, as is `true_cost`."""
        width, count = len(self.linear.prior.groups), len(self.scores.root) + self.g.used.sum()
        confined = 4000 + 40 * len(self.faces.basis) ** 3 if self.faces else 0
        return (self.shortcut or self.linear).cost + 120 * count + 8 * width**2 + confined

    @property
    def true_cost(self) -> float:
        if correction := self.correction:
            return correction.shared_cost + correction.cost * correction.repeats
        return self.linear.cost + 1000

    def _reduced(self, scores: Floats, exactly: bool = False) -> Reduced:
        route = self.linear if exactly else self.shortcut or self.linear
        return route.reduced(self.linear.hyperprior.factors(scores), scores.shape[1])

    def _at_once(self, values: float = 0) -> int:
        return int(max(16 * VALUES_AT_ONCE // max(len(self.linear.prior.groups) ** 2, values), 1))

    def weigher(self, columns: np.ndarray) -> Callable[[Noise], tuple[Floats, Floats]]:
        """Gives scores, and the linear model's log weights for each row of `columns`."""
        if self.faces:
            return lambda noise: (
                (draws := self.approximate(columns[0], noise)).scores,
                draws.log_weights[None],
            )
        integrand = Integrand(self.linear, columns)

        def weigh(noise: Noise) -> tuple[Floats, Floats]:
            scores, log_weights = self.scores.draw(noise)
            log_weights += self.tilt(scores) if self.tilt else 0
            values = integrand(lambda some: self._reduced(scores[:, some]), *self.g.draw(noise))
            return scores, _checked(np.add(values, log_weights, out=values))

        return weigh

    def _hyperparameters(
        self, columns: np.ndarray, scores: tuple[Floats, Floats], g: tuple[Floats, Floats]
    ) -> Hyperparameters:
        """From the two proposals' draws."""
        prior, sizes = self.linear.prior, self.linear.prior.sizes(columns)
        log_weights = (sizes > 0) @ g[1] - sizes @ g[0] / 2 + prior.log_constants(columns[None])
        return Hyperparameters(scores[0], np.exp(g[0]), scores[1] + log_weights)

    def _normal(
        self, columns: np.ndarray, hyper: Hyperparameters, noise: Noise, exactly: bool
    ) -> Weighted:
        reduced = self._reduced(hyper.scores, exactly)
        return normal_draws(self.linear, reduced, columns, self.faces, hyper, noise)

    @staticmethod
    def _in_turn(
        draw: Callable[[Hyperparameters, Noise], Weighted],
        hyper: Hyperparameters,
        noise: Noise,
        at_once: int,
    ) -> Weighted:
        parts = []
        for some in spans(noise.size, at_once):
            part = draw(hyper.at(some), noise.at(some))
            parts.append(replace(part, sources=part.sources + some.start))
        draws = Weighted.joined(parts)
        return replace(draws, log_weights=_checked(draws.log_weights))

    def approximate(self, columns: np.ndarray, noise: Noise) -> Weighted:
        """Draws of one submodel, with the linear model's weights."""
        hyper = self._hyperparameters(columns, self.scores.draw(noise), self.g.draw(noise))
        return self._approximate(columns, hyper, noise)

    def _approximate(self, columns: np.ndarray, hyper: Hyperparameters, noise: Noise) -> Weighted:
        if self.tilt:
            hyper = hyper._replace(log_weights=hyper.log_weights + self.tilt(hyper.scores))
        return self._in_turn(
            partial(self._normal, columns, exactly=False), hyper, noise, self._at_once()
        )

    def true(
        self,
        columns: np.ndarray,
        noise: Noise,
        shares: Floats | None = None,
        effects: bool = False,
    ) -> Weighted:
        """Draws whose weights sum, on average, to the evidence times the size of the noise.

        With thinning, their controls do so for the linear model's evidence. The draws are chosen
        by their `shares`, or else by this submodel's approximate weights.
        """
        drawn, correction = (self.scores.draw(noise), self.g.draw(noise)), self.correction
        hyper, kept, guides = self._hyperparameters(columns, *drawn), np.arange(noise.size), None
        if self.thinning:
            if shares is None:
                shares = normalised(guides := self._approximate(columns, hyper, noise).log_weights)
            chances = (1 - _UNGUIDED_SHARE) * noise.size * shares + _UNGUIDED_SHARE
            chances = np.minimum(chances / self.thinning, 1)
            kept = np.flatnonzero(np.diff((chances.cumsum() + noise.rng.random()) // 1, prepend=0))
            hyper = hyper._replace(log_weights=hyper.log_weights - np.log(chances)).at(kept)
            noise = noise.at(kept)
            if guides is None:
                apart = Noise(np.random.default_rng(0), len(kept))
                guides = self._approximate(columns, hyper, apart).log_weights
            else:
                guides = (guides - np.log(chances))[kept]

        def draw(hyper: Hyperparameters, noise: Noise) -> Weighted:
            if correction is None:
                return self._normal(columns, hyper, noise, True)
            return correction.weighted(columns, self.faces, hyper, noise, effects)

        at_once = self._at_once(correction.values if correction else 0)
        # With very few draws side by side, NumPy's loops cost more than the cache saves.
        draws = self._in_turn(draw, hyper, noise, max(at_once, min(2 * at_once, 8)))
        if guides is None:
            controls = np.full(len(draws.sigma), np.log(noise.size / len(draws.sigma)))
        else:
            controls = draws.log_controls + guides[draws.sources]
        return replace(draws, log_controls=controls, sources=kept[draws.sources])

    @numerical_context()
    def posterior(
        self, columns: np.ndarray, size: int, rng: np.random.Generator, effects: bool
    ) -> Posterior:

        def propose(count: int) -> tuple[Floats, list[Floats]]:
            draws = self.true(columns, Noise(rng, count), effects=effects)
            values = draws.scores, draws.coefficients, draws.sigma, draws.effects
            # Draws that share their hyperparameters stay together, where diagnostics can see that.
            order = np.argsort(draws.sources, kind="stable")
            return draws.log_weights[order], [each[..., order].T for each in values]

        repeated = 0.05 if self.true_cost > COSTLY_DRAW else 0.005
        scores, coefficients, sigma, drawn = (
            values.T for values in draw_by_weight(propose, size, rng, repeated)
        )
        if effects and self.correction is None:
            sides = np.vstack([-coefficients, 1 / sigma])
            drawn = self.linear.standard_effects(scores, sides, rng)
        return Posterior(scores, coefficients, sigma, drawn)
