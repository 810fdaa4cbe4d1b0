"""Proposals for the hyperparameters, which map standard normals to draws with their log weights."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayesmodels.mixed.covariance import Hyperprior
from bayesmodels.numerics.importance import Noise
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats

LARGEST_SCORE = 7.5
_KNOTS = np.linspace(-6.4, 6.4, 513)
_COARSE, _FINE = np.linspace(0, 1, 61), 3 * np.sinh(np.linspace(-3, 3, 121))
# The share of each margin that goes to a heavy tail around the fit.
_TAIL_SHARE = 0.25
# A power of two, so that Sobol's points divide evenly between the components.
_INDEPENDENT_SHARE = 1 / 8
_LOG_G_RANGE = 28.0
_DRAWS_A_TERM = 4


@dataclass(frozen=True, eq=False)
class Margins:
    """Rising maps from a standard normal, each linear between its `values` at fixed knots.

    Such a map's density is known exactly, however roughly it was fitted.
    """

    values: Floats

    @classmethod
    def of(
        cls, ends: Floats, means: Floats, sds: Floats, density: Callable[[Floats], Floats]
    ) -> Margins:
        """From densities, one a row, that are tabulated finely near their `means`."""
        lower, upper = ends[:, :, None]
        near = (means[:, None] + sds[:, None] * _FINE).clip(lower, upper)
        nodes = np.sort(np.hstack([lower + (upper - lower) * _COARSE, near]))
        masses = density((nodes[:, 1:] + nodes[:, :-1]) / 2) * np.diff(nodes)
        masses = masses / masses.sum(axis=1, keepdims=True) + 1e-12
        shares = np.pad(masses.cumsum(axis=1), ((0, 0), (1, 0))) / masses.sum(axis=1)[:, None]
        normals = special.ndtri(shares.clip(1e-13, 1 - 1e-13))
        rows = [np.interp(_KNOTS, *pair) for pair in zip(normals, nodes, strict=True)]
        return cls(np.reshape(rows, (-1, len(_KNOTS))) + 1e-6 * sds[:, None] * _KNOTS)

    def __call__(self, normals: Floats) -> tuple[Floats, Floats]:
        """Values, and their log densities."""
        step = _KNOTS[1] - _KNOTS[0]
        place = (normals - _KNOTS[0]) / step
        knot = place.astype(int).clip(0, len(_KNOTS) - 2)
        index = knot + len(_KNOTS) * np.arange(len(normals))[:, None]
        low = self.values.take(index)
        rise = self.values.take(index + 1) - low
        return low + rise * (place - knot), -(normals**2 + LOG_2PI) / 2 - np.log(rise / step)

    def normals(self, values: Floats) -> Floats:
        rows = [
            np.interp(own, known, _KNOTS) for own, known in zip(values, self.values, strict=True)
        ]
        return np.reshape(rows, values.shape)


def _quantiles(values: Floats, weights: Floats, count: int) -> Floats:
    """So many values of each row, which stand for equal shares of the weight."""
    order, levels = np.argsort(values), (np.arange(count) + 0.5) / count
    rows = [
        np.interp(levels, weights[own].cumsum() - weights[own] / 2, row[own])
        for row, own in zip(values, order, strict=True)
    ]
    return np.reshape(rows, (len(values), count))


@dataclass(frozen=True, eq=False)
class ScoreProposal:
    """For the scores of a `Hyperprior`: margins, and the root of a Gaussian copula."""

    hyperprior: Hyperprior
    prior_share: float
    margins: Margins
    root: Floats

    @staticmethod
    def _margins(
        hyperprior: Hyperprior, prior_share: float, centres: Floats, widths: Floats, sds: Floats
    ) -> Margins:
        # Among many dimensions, a draw would seldom miss all the tails. The SDs need them most.
        means, is_spread = centres.mean(axis=1), hyperprior.is_spread
        crowding = np.where(is_spread, is_spread.sum(), len(sds))[:, None]
        shares = np.multiply.outer([prior_share, _TAIL_SHARE], np.minimum(1, 4 / crowding))

        def density(x: Floats) -> Floats:
            gaps = (x[:, :, None] - centres[:, None]) / widths[:, None, None]
            fit = np.exp(-(gaps**2 + LOG_2PI) / 2).mean(axis=2) / widths[:, None]
            tail = (1 + ((x - means[:, None]) / sds[:, None]) ** 2 / 6) ** -2 / (
                3.85 * sds[:, None]
            )
            prior = np.exp(log_prior := hyperprior.log_prior(x))
            # Where the prior falls away, so must the posterior.
            tail *= np.exp(np.minimum(log_prior - hyperprior.log_prior(means[:, None]), 0) / 6)
            return (1 - shares.sum(axis=0)) * fit + shares[0] * prior + shares[1] * tail

        ends = (
            np.minimum(means - 12 * sds, -LARGEST_SCORE),
            np.maximum(means + 8 * sds, LARGEST_SCORE),
        )
        return Margins.of(np.array(ends), means, sds, density)

    @classmethod
    def normal(
        cls, hyperprior: Hyperprior, means: Floats, variances: Floats, prior_share: float = 0.01
    ) -> ScoreProposal:
        """Somewhat wider than these, and with no correlations."""
        sds = np.sqrt(np.minimum(1.5 * variances, 1))
        margins = cls._margins(hyperprior, prior_share, means[:, None], sds, sds)
        return cls(hyperprior, prior_share, margins, np.eye(len(sds)))

    def fitted(self, scores: Floats, weights: Floats) -> ScoreProposal:
        """To weighted draws: smoothed margins, and the correlations that stand out of noise."""
        effective, means = 1 / float(weights @ weights), (scores @ weights)[:, None]
        sds = np.sqrt((scores - means) ** 2 @ weights) + 1e-4
        smooth = min(0.8, 1.3 * effective**-0.2)
        centres = means + (_quantiles(scores, weights, 32) - means) * (1.1 - smooth**2) ** 0.5
        margins = self._margins(self.hyperprior, self.prior_share, centres, smooth * sds, sds)
        normals = margins.normals(scores)
        normals -= (normals @ weights)[:, None]
        normals /= np.sqrt(normals**2 @ weights)[:, None] + 1e-12
        found = (normals * weights) @ normals.T
        found *= 0.97 * np.maximum(1 - 3 / (effective * found**2 + 1e-12), 0)
        np.fill_diagonal(found, 1)
        lack = max(0, 0.03 - np.linalg.eigvalsh(found).min(initial=1))
        root = np.linalg.cholesky((found + lack * np.eye(len(found))) / (1 + lack))
        return replace(self, margins=margins, root=root)

    def draw(self, noise: Noise) -> tuple[Floats, Floats]:
        """Scores, and their log prior over proposal."""
        normals, log_weights = noise.normals(len(self.root)), np.zeros(noise.size)
        if np.tril(self.root, -1).any():
            is_independent = noise.normals(1) < special.ndtri(_INDEPENDENT_SHARE)
            normals = np.where(is_independent, normals, self.root @ normals)
            whitened = np.linalg.inv(self.root) @ normals
            copula = (normals**2 - whitened**2).sum(axis=0) / 2 - np.log(np.diag(self.root)).sum()
            copula += math.log1p(-_INDEPENDENT_SHARE)
            log_weights -= np.logaddexp(copula, math.log(_INDEPENDENT_SHARE))
        scores, log_densities = self.margins(normals)
        return scores, log_weights + (self.hyperprior.log_prior(scores) - log_densities).sum(axis=0)


@dataclass(frozen=True, eq=False)
class Tilt:
    """How the true log weights depart from the linear model's: a quadratic in the scores' outline.

    `form` acts on the standardised outline and a 1. Beyond the draws that it was fitted to, the
    outline keeps within `bounds` and the value below `highest`, lest it raise a peak of its own.
    """

    hyperprior: Hyperprior
    means: Floats
    sds: Floats
    bounds: Floats
    form: Floats
    highest: float = math.inf

    def _standard(self, scores: Floats) -> Floats:
        outline = np.vstack(self.hyperprior.outline(scores))
        standard = ((outline - self.means) / self.sds).clip(*self.bounds)
        return np.vstack([standard, np.ones(scores.shape[1])])

    def __call__(self, scores: Floats) -> Floats:
        standard = self._standard(scores)
        return np.minimum(np.einsum("kn,kn->n", standard, self.form @ standard), self.highest)

    @classmethod
    def fitted(cls, hyperprior: Hyperprior, scores: Floats, weights: Floats, gaps: Floats) -> Tilt:
        """By weighted least squares, with a ridge that is higher where a coefficient may be noise.

        It has the SDs' parabolas and, as the draws allow, their products, the covariances'
        parabolas, and all products.
        """
        most, matters = 1 / float(weights @ weights) / _DRAWS_A_TERM, weights > weights.max() / 30
        logs, covariances = hyperprior.outline(scores)
        outline = np.vstack([logs, covariances])
        means, size = (outline @ weights)[:, None], len(outline)
        sds = np.sqrt((outline - means) ** 2 @ weights)[:, None] + 1e-9
        seen = ((outline - means) / sds)[:, matters]
        bounds = 1.3 * np.array([seen.min(axis=1), seen.max(axis=1)])[..., None]
        tilt = cls(hyperprior, means, sds, bounds, np.zeros((size + 1,) * 2))
        a, b = np.triu_indices(size + 1)
        is_alone, of_sds = (a == b) | (b == size), (a < len(logs)) | (a == size)
        ranks = np.select([is_alone & of_sds, b < len(logs), is_alone], [0, 1, 2], 3)
        is_used = (ranks == 0) | (np.bincount(ranks).cumsum()[ranks] <= most)
        a, b, standard = a[is_used], b[is_used], tilt._standard(scores)
        terms = standard[a] * standard[b]
        products, pulls = (terms * weights) @ terms.T, terms @ (weights * gaps)
        share, is_constant = weights @ weights, a == size
        found = np.linalg.solve(products + np.diag(2 * share * ~is_constant), pulls)
        noise = share * (weights @ (gaps - found @ terms) ** 2) / max(1 - share * len(a), 0.2)
        penalties = (2 * share + noise / (found**2 + 1e-12)) * ~is_constant
        tilt.form[a[:-1], b[:-1]] = np.linalg.solve(products + np.diag(penalties), pulls)[:-1]
        return replace(tilt, highest=tilt(scores)[matters].max() + 1)


def _log_density_of_log_g(log_g: Floats, shape: Floats | float, rate: Floats) -> Floats:
    """Of an inverse gamma g."""
    return shape * (np.log(rate) - log_g) - rate * np.exp(-log_g) - special.gammaln(shape)


@dataclass(frozen=True, eq=False)
class GProposal:
    """For each `used` group's g: its posterior given the coefficients, averaged over those."""

    scales: Floats
    used: np.ndarray
    margins: Margins

    @classmethod
    def of(
        cls, scales: Floats, sizes: Floats, squares: Floats, weights: Floats, prior_share: float
    ) -> GProposal:
        """From weighted draws of each group's sum of squares."""
        used = sizes > 0
        shapes, rates = (sizes[used] + 1) / 2, scales[used] ** 2 / 2
        typical = rates[:, None] + _quantiles(squares[used], weights, 16) / 2

        def density(x: Floats) -> Floats:
            fit = _log_density_of_log_g(x[..., None], shapes[:, None, None], typical[:, None])
            prior = np.exp(_log_density_of_log_g(x, 0.5, rates[:, None]))
            return (1 - prior_share) * np.exp(fit).mean(axis=2) + prior_share * prior

        logs = np.log(typical / shapes[:, None])
        ends = np.log(rates / shapes) - 4, np.maximum(logs[:, -1], 0) + _LOG_G_RANGE
        sds = np.sqrt(logs.var(axis=1) + 1 / shapes)
        return cls(scales, used, Margins.of(np.array(ends), logs.mean(axis=1), sds, density))

    def draw(self, noise: Noise) -> tuple[Floats, Floats]:
        """Every group's log g, and its log prior over proposal."""
        log_g, log_weights = np.zeros((2, len(self.used), noise.size))
        own, log_densities = self.margins(noise.normals(int(self.used.sum())))
        priors = _log_density_of_log_g(own, 0.5, self.scales[self.used, None] ** 2 / 2)
        log_g[self.used], log_weights[self.used] = own, priors - log_densities
        return log_g, log_weights
