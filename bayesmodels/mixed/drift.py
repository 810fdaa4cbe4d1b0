"""How the rows' quadratics change with the hyperparameters.

Near ceiling, a larger SD moves whole levels to where the likelihood is flat. No one quadratic then
serves all draws, so each has its own, from a regression on a few anchors that are fitted in full.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesmodels.mixed.covariance import Hyperprior
from bayesmodels.mixed.linear import VALUES_AT_ONCE
from bayesmodels.mixed.propagation import Propagation
from bayesmodels.mixed.proposals import ScoreProposal
from bayesmodels.mixed.quadratic import Quadratic
from bayesmodels.mixed.skew import crossed_rates
from bayesmodels.numerics.importance import Pilot, spans
from bayesmodels.records import Floats

_MOST_ANCHORS, _RIDGE = 64, 0.1
# The anchors are more spread out than the draws, whose tails need the regression most.
_SPREAD = 1.4


def _features(hyperprior: Hyperprior, scores: Floats) -> Floats:
    logs, covariances = hyperprior.outline(scores)
    return np.vstack([logs, np.exp(logs), covariances])


class _Regression(NamedTuple):
    """`forms` give each row's log weight, x and slope from a 1 and the features within `bounds`."""

    bounds: Floats
    forms: Floats
    rates: dict[int, Floats]


@dataclass(frozen=True, eq=False)
class Drift:
    """Away from the quadratic at the `centre`, over the draws of a `proposal`.

    The rows that are `left_out` get no weight.
    """

    propagation: Propagation
    centre: Quadratic
    left_out: np.ndarray
    proposal: ScoreProposal

    def _anchors(self) -> Floats:
        proposal, rng = self.proposal, np.random.default_rng(0)
        count = 2 * len(_features(proposal.hyperprior, np.zeros((len(proposal.root), 1)))) + 6
        normals = Pilot(rng, min(count, _MOST_ANCHORS)).normals(len(proposal.root))
        middle, low, high = proposal.margins(np.tile([0.0, -1, 1], (len(normals), 1)))[0].T[
            ..., None
        ]
        return middle + _SPREAD * (high - low) / 2 * (proposal.root @ normals).clip(-2.2, 2.2)

    def _matched(self, anchors: Floats) -> Floats:
        """Each row's weight, mean x, slope there and third derivative, at each anchor."""
        problem = self.propagation.problem
        found = np.empty((4, len(problem.counts), anchors.shape[1]))
        width = sum(coding.width for coding in problem.codings)
        values = len(problem.counts) * (width + 4 * len(self.centre.gaps) + 16)
        values += 2 * problem.hyperprior.crossed_size**2
        for some in spans(anchors.shape[1], max(4 * VALUES_AT_ONCE // values, 1)):
            quadratic, (means, _, _), thirds = self.propagation.at(anchors[:, some], self.centre)
            weights = quadratic.weights
            found[..., some] = weights, means, quadratic.pulls - weights * means, thirds
        return found

    @cached_property
    def _regression(self) -> _Regression:
        problem, anchors = self.propagation.problem, self._anchors()
        found = self._matched(anchors)
        if not (is_sound := np.isfinite(found).all(axis=(0, 1))).any():
            raise np.linalg.LinAlgError
        weights, means, slopes, thirds = found if is_sound.all() else found.compress(is_sound, 2)
        features = _features(problem.hyperprior, anchors[:, is_sound])
        mean, sd = features.mean(axis=1, keepdims=True), features.std(axis=1, keepdims=True) + 1e-9
        standard = (features - mean) / sd
        hat = np.linalg.solve(standard @ standard.T + _RIDGE * np.eye(len(sd)), standard) / sd
        hat = np.vstack([1 / is_sound.sum() - mean.T @ hat, hat])
        # In a tail the slope follows the weight, which is far from linear; that part goes with x.
        gaps = weights - weights.mean(axis=1, keepdims=True)
        ties = (np.vecdot(gaps, slopes) / (np.vecdot(gaps, gaps) + 1e-30)).clip(-1, 1)[:, None]
        forms = np.array(
            [np.log(weights) @ hat.T, (means + ties) @ hat.T, (slopes - ties * weights) @ hat.T]
        )
        forms[:, self.left_out] = 0
        forms[0, self.left_out, 0] = -np.inf
        rates = (thirds.sum(axis=1) / weights.sum(axis=1)).clip(-2, 2)
        kind, bounds = problem.matrices.dense.dtype, mean + np.multiply.outer([-6, 6], sd)
        return _Regression(
            bounds, forms.astype(kind), crossed_rates(problem.codings, rates.astype(kind))
        )

    @property
    def rates(self) -> dict[int, Floats]:
        """For `skewed`, by grouping."""
        return self._regression.rates

    def at(self, scores: Floats) -> Quadratic:
        """Without random effects, one quadratic serves all the draws."""
        problem, centre = self.propagation.problem, self.centre
        if not problem.codings:
            is_kept = ~self.left_out[:, None]
            return replace(centre, weights=centre.weights * is_kept, pulls=centre.pulls * is_kept)
        bounds, forms, _ = self._regression
        features = np.ones((forms.shape[-1], scores.shape[1]), forms.dtype)
        features[1:] = _features(problem.hyperprior, scores).clip(*bounds)
        weights, pulls, slopes = forms @ features
        pulls *= np.exp(weights, out=weights)
        return replace(centre, weights=weights, pulls=np.add(pulls, slopes, out=pulls))
