"""The quadratics that suit given hyperparameters, by expectation propagation (Minka, 2001).

Each row's is moved until its x has the same mean and variance under it as under the likelihood.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesmodels.mixed import matrices
from bayesmodels.mixed.conditional import solved
from bayesmodels.mixed.curvature import ScaledDesign
from bayesmodels.mixed.generalised import Generalised
from bayesmodels.mixed.quadratic import NODES, SHARES, SMALLEST_WEIGHT, Quadratic
from bayesmodels.records import Floats

_STEPS, _RATE, _SETTLED = 16, 0.9, 0.1


class Moments(NamedTuple):
    """Of each row's x; and the coefficients' means."""

    means: Floats
    variances: Floats
    coefficients: Floats


class Matched(NamedTuple):
    """`thirds` are the third derivatives of the rows' log likelihoods, averaged likewise."""

    quadratic: Quadratic
    moments: Moments
    thirds: Floats


@dataclass(frozen=True, eq=False)
class Propagation:
    """For the submodel of some `columns`.

    Typical `coefficients` set the prior's g. All but the locations keep them if `is_held`.
    """

    problem: Generalised
    columns: np.ndarray
    coefficients: Floats
    is_held: bool = False

    def _moments(self, quadratic: Quadratic, design: ScaledDesign) -> Moments:
        prior, typical = self.problem.prior, self.coefficients[:, None]
        free = prior.groups < 0 if self.is_held else self.columns
        g = 2 * (prior.scales[:, None] ** 2 + prior.squares(typical))
        g /= prior.sizes(self.columns)[:, None] + 1
        products, whitened, curvature = quadratic.marginal(design)
        fixed = np.repeat(typical * ~free[:, None], products.shape[-1], axis=1)
        products[-1, :-1] -= matrices.times(products[:-1, :-1], fixed)
        roots, half = solved(products, free, prior.precisions(g, free))
        fixed[free] = matrices.transposed_times(roots, half)
        explained = np.zeros((len(quadratic.columns), *whitened.shape[1:]), design.kind)
        explained += design.times(curvature.unwhitened(whitened))
        left = quadratic.columns[:, :, None] - explained[:, :-1]
        # The groupings' covariances with each other nearly cancel in a row's variance.
        variances = sum(map(curvature.own_variances, range(len(design.codings))))
        spreads = np.einsum("abn,rbn->arn", roots, left[:, free])
        means = np.einsum("ran,an->rn", left, fixed) + explained[:, -1]
        return Moments(means, variances + matrices.squares(spreads), fixed)

    def _matched(self, quadratic: Quadratic, moments: Moments, extra: Floats) -> Matched:
        problem, weights, means = self.problem, quadratic.weights, moments.means
        sds = np.sqrt(np.maximum(moments.variances, 1e-10))
        eta, slopes = means + quadratic.origins(problem)[:, None], quadratic.pulls - weights * means
        logs = np.empty((len(NODES), *means.shape))
        for own, node in zip(logs, NODES, strict=True):
            step = node * sds
            own[...] = problem.counts[:, None] * problem.family.log_likelihood(eta + step, extra)
            own += step * (weights * step / 2 - slopes)
        logs -= logs.max(axis=0)
        sums = np.tensordot(SHARES * NODES ** np.arange(4)[:, None], np.exp(logs, out=logs), 1)
        mean, square, cube = sums[1:] / sums[0]
        variance = (square - mean**2).clip(0.2, 3)
        moved = weights + _RATE * (1 / variance - 1) / sds**2
        moved = np.maximum(moved, np.maximum(weights / 10, SMALLEST_WEIGHT))
        pulls = moved * means + slopes + _RATE * mean / (sds := variance * sds)
        thirds = (cube - mean * (3 * square - 2 * mean**2)) / (sds * sds * sds)
        return Matched(replace(quadratic, weights=moved, pulls=pulls), moments, thirds)

    def at(self, scores: Floats, quadratic: Quadratic) -> Matched:
        """For each draw of the scores, from a rough quadratic."""
        problem, earlier, changes = self.problem, np.full((), np.inf), np.full((), np.inf)
        design = ScaledDesign(problem.matrices.codings, problem.hyperprior.factors(scores))
        extra, draws = problem.extra(scores, quadratic.thresholds[:, None]), scores.shape[1]
        weights, pulls = (x.repeat(draws, axis=1) for x in (quadratic.weights, quadratic.pulls))
        quadratic = replace(quadratic, weights=weights, pulls=pulls)
        for _ in range(_STEPS):
            found = self._matched(quadratic, self._moments(quadratic, design), extra)
            quadratic, means = found.quadratic, found.moments.means
            before, changes = changes, (quadratic.weights * (means - earlier) ** 2).sum(axis=0)
            # Means and variances move by turns, so one small step proves little.
            if not (before + changes > _SETTLED).any():
                break
            earlier = means
        return found

    def settled(self, scores: Floats, eta: Floats) -> tuple[Quadratic, Floats]:
        """For one draw of the scores, from a rough η. Also gives each row's mean random part."""
        problem, scores, variances = self.problem, scores[:, None], np.zeros(len(eta))
        extra = problem.extra(scores, self.coefficients[:, None])[:, 0]
        count = problem.family.thresholds
        for _ in range(_STEPS):
            rough = Quadratic.around(problem, eta, variances, extra)
            quadratic, moments, _ = self.at(scores, rough)
            means, variances, fixed = (each[:, 0] for each in moments)
            if not count:
                break
            # Only a new quadratic can follow the thresholds. No gap may close on the way.
            change = np.diff(fixed[:count] - extra) / np.diff(extra)
            extra = extra + (fixed[:count] - extra) / max(1, -2 * change.min(initial=0))
            eta = means + replace(quadratic, thresholds=extra).origins(problem)
            if (np.abs(change) < 0.05).all():
                break
        return quadratic, means - quadratic.columns @ fixed
