"""Proposals for the hyperparameters, which map uniforms to draws with their log weights."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesmodels.mixed.laplace import LARGEST_SCORE
from bayesmodels.mixed.problem import Target
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats

_COARSE, _FINE = np.linspace(-LARGEST_SCORE, LARGEST_SCORE, 121), np.linspace(-6, 6, 97)
# Shares of each margin that go to the prior, and to a heavy tail around the fit.
_PRIOR_SHARE, _TAIL_SHARE = 0.02, 0.06
_INDEPENDENT_SHARE = 0.08
_LARGEST_LOG_G = 28.0


@dataclass(frozen=True, eq=False)
class Histogram:
    """A density that is constant between edges, and so is drawn from and evaluated exactly."""

    edges: Floats
    cumulative: Floats

    @classmethod
    def of(cls, edges: Floats, density: Callable[[Floats], Floats]) -> Histogram:
        masses = density((edges[1:] + edges[:-1]) / 2) * np.diff(edges)
        cumulative = np.append(0, np.cumsum(masses / masses.sum() + 1e-10))
        return cls(edges, cumulative / cumulative[-1])

    def draw(self, uniforms: Floats) -> tuple[Floats, Floats]:
        """Values, and their log densities."""
        cell = np.searchsorted(self.cumulative[1:-1], uniforms, side="right")
        density = (np.diff(self.cumulative) / np.diff(self.edges))[cell]
        return self.edges[cell] + (uniforms - self.cumulative[cell]) / density, np.log(density)


def _normal(x: Floats) -> Floats:
    return np.exp(-(x * x + LOG_2PI) / 2)


def _margin(centres: Floats, weights: Floats, bandwidth: float, sd: float) -> Histogram:
    mean = weights @ centres

    def density(x: Floats) -> Floats:
        fit = _normal((x[:, None] - centres) / bandwidth) @ weights / bandwidth
        tail = (1 + ((x - mean) / sd) ** 2 / 6) ** -2 / (3.85 * sd)
        share = 1 - _PRIOR_SHARE - _TAIL_SHARE
        return share * fit + _PRIOR_SHARE * _normal(x) + _TAIL_SHARE * tail

    edges = np.append(_COARSE, mean + sd * _FINE).clip(-LARGEST_SCORE, LARGEST_SCORE)
    return Histogram.of(np.unique(edges.round(7)), density)


@dataclass(frozen=True, eq=False)
class ScoreProposal:
    """For hyperparameters that are standard normal a priori: margins, and a Gaussian copula."""

    margins: Sequence[Histogram]
    root: Floats

    @classmethod
    def normal(cls, mean: Floats, precision: Floats) -> ScoreProposal:
        values, vectors = np.linalg.eigh(precision)
        covariance = 1.2 * vectors / np.maximum(values, 1.2) @ vectors.T
        sds = np.sqrt(np.diag(covariance))
        margins = [_margin(mean[i : i + 1], np.ones(1), sd, sd) for i, sd in enumerate(sds)]
        return cls(margins, np.linalg.cholesky(covariance / np.outer(sds, sds)))

    @classmethod
    def fitted(cls, scores: Floats, weights: Floats) -> ScoreProposal:
        """From weighted draws: smoothed margins, and the correlations that stand out of noise."""
        effective, mean = 1 / float(weights @ weights), weights @ scores
        sds = np.sqrt(weights @ (scores - mean) ** 2) + 1e-4
        smooth = min(0.8, 1.7 * effective**-0.2)
        centres = mean + (scores - mean) * (1.04 - smooth**2) ** 0.5
        margins = [_margin(centres[:, i], weights, smooth * sd, sd) for i, sd in enumerate(sds)]
        normals = np.empty_like(scores)
        for i, margin in enumerate(margins):
            shares = np.interp(scores[:, i], margin.edges, margin.cumulative)
            normals[:, i] = special.ndtri(shares.clip(1e-9, 1 - 1e-9))
        normals -= weights @ normals
        normals /= np.sqrt(weights @ normals**2) + 1e-12
        found = normals.T @ (weights[:, None] * normals)
        found *= 0.97 * np.maximum(1 - 4 / (effective * found**2 + 1e-12), 0)
        np.fill_diagonal(found, 1)
        lack = max(0, 0.03 - np.linalg.eigvalsh(found).min(initial=1))
        return cls(margins, np.linalg.cholesky((found + lack * np.eye(len(found))) / (1 + lack)))

    def draw(self, uniforms: Floats) -> tuple[Floats, Floats]:
        """Scores and their log prior over proposal. The last uniform chooses a component."""
        normals, independent = special.ndtri(uniforms[:, :-1]), uniforms[:, -1:]
        normals = np.where(independent < _INDEPENDENT_SHARE, normals, normals @ self.root.T)
        whitened = normals @ np.linalg.inv(self.root).T
        copula = (normals**2 - whitened**2).sum(axis=1) / 2 - np.log(np.diag(self.root)).sum()
        log_weights = -np.logaddexp(
            copula + np.log1p(-_INDEPENDENT_SHARE), np.log(_INDEPENDENT_SHARE)
        )
        scores = np.empty_like(normals)
        for i, margin in enumerate(self.margins):
            scores[:, i], log_density = margin.draw(special.ndtr(normals[:, i]))
            log_weights -= (scores[:, i] ** 2 + LOG_2PI) / 2 + log_density
        return scores, log_weights


def _log_density_of_log_g(log_g: Floats, shape: float, rate: Floats | float) -> Floats:
    """Of an inverse gamma g."""
    return shape * (np.log(rate) - log_g) - rate * np.exp(-log_g) - special.gammaln(shape)


@dataclass(frozen=True, eq=False)
class GProposal:
    """For each group's g: its conditional posterior, averaged over values of the coefficients."""

    margins: Sequence[Histogram]
    scales: Floats

    @classmethod
    def of(cls, target: Target, squares: Floats, weights: Floats, prior_share: float) -> GProposal:
        """From weighted draws of each group's sum of squares."""

        def margin(size: int, scale: float, own: Floats) -> Histogram:
            levels = (np.arange(16) + 0.5) / 16
            typical = np.quantile(own, levels, weights=weights, method="inverted_cdf")

            def density(x: Floats) -> Floats:
                fit = _log_density_of_log_g(x[:, None], (size + 1) / 2, (scale**2 + typical) / 2)
                prior = np.exp(_log_density_of_log_g(x, 0.5, scale**2 / 2))
                return (1 - prior_share) * np.exp(fit).mean(axis=1) + prior_share * prior

            lowest = np.log(scale**2 / (size + 1)) - 5
            return Histogram.of(np.linspace(lowest, _LARGEST_LOG_G + max(lowest, 0), 500), density)

        groups = zip(target.sizes, target.scales, squares.T, strict=True)
        return cls([margin(*group) for group in groups], target.scales)

    def draw(self, uniforms: Floats) -> tuple[Floats, Floats]:
        """g, and its log prior over proposal."""
        log_g, log_weights = np.empty((len(uniforms), len(self.margins))), np.zeros(len(uniforms))
        for i, (margin, scale) in enumerate(zip(self.margins, self.scales, strict=True)):
            log_g[:, i], log_density = margin.draw(uniforms[:, i])
            log_weights += _log_density_of_log_g(log_g[:, i], 0.5, scale**2 / 2) - log_density
        return np.exp(log_g), log_weights
