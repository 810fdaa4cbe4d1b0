"""The evidence that normal groups differ in variance (Dablander and others, 2024)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.analytic.marginal import Likelihood
from bayesmodels.errors import EvidenceError
from bayesmodels.numerics import quadrature
from bayesmodels.numerics.gamma import log_rising
from bayesmodels.numerics.latent import ROUNDING
from bayesmodels.numerics.links import REAL
from bayesmodels.records import Alternative, Floats

_RANGES = {"two-sided": (-np.inf, np.inf), "greater": (-np.inf, 0.0), "less": (0.0, np.inf)}


@dataclass(frozen=True, eq=False)
class PrecisionShares:
    """The groups' shares of their total precision are Dirichlet, and its log is flat.

    Two groups need one integral over the log odds of the first's share, which a direction cuts
    in half. More need one over the log of the scale that makes the precisions independent gammas.

    Attributes
    ----------
    shapes, rates
        Half of each group's degrees of freedom, and half of its sum of squares, in units of the
        pooled variance.
    """

    shapes: Floats
    rates: Floats
    concentration: float
    direction: Alternative

    def _log_integrand(self, z: Floats, _: np.ndarray) -> Floats:
        a, b, u, total = self.shapes, self.rates, self.concentration, self.shapes.sum()
        if len(a) == 2:
            logs = -np.logaddexp(0, np.stack([-z, z], axis=-1))
            mean = special.logsumexp(logs + np.log(b / total), axis=-1)
            return logs @ (a + u) - total * mean - special.betaln(u, u)
        return self.log_scale_density(z)

    def log_scale_density(self, z: Floats) -> Floats:
        """The integrand over the log of the scale, for any number of groups."""
        a, b, u, total = self.shapes, self.rates, self.concentration, self.shapes.sum()
        scaled = z[..., None] + np.log(b)
        terms = -np.logaddexp(0, -scaled) @ a - u * np.logaddexp(0, scaled).sum(axis=-1)
        return terms + (log_rising(u, a) - a * np.log(b / total)).sum() - math.lgamma(total)

    @property
    def scale_edges(self) -> Floats:
        a, b, u = self.shapes, self.rates, self.concentration
        width = min(1, (len(a) * min(u, a.mean())) ** -0.5)
        anchors = [(np.log((a / b).mean() / u), width), (np.log(np.median(a / b) / u), width)]
        return quadrature.edges_around(anchors, -np.inf, np.inf)

    @cached_property
    def _integral(self) -> quadrature.Integral:
        a, b, u = self.shapes, self.rates, self.concentration
        if len(a) > 2:
            return quadrature.integrate(self._log_integrand, self.scale_edges)
        peak = np.log(a[0] * b[1] / (a[1] * b[0])), np.sqrt((1 / a).sum())
        edges = quadrature.edges_around([peak, (0.0, min(1, u**-0.5))], *_RANGES[self.direction])
        return quadrature.integrate(self._log_integrand, edges)

    def with_total(self, shares: Floats, rng: np.random.Generator) -> Floats:
        """Posterior draws of the precisions, given their proportions in each row."""
        return (
            shares
            * (rng.gamma(self.shapes.sum(), size=len(shares)) / (shares @ self.rates))[:, None]
        )

    def log_bayes_factor(self) -> tuple[float, float]:
        """Over equal variances, and its error."""
        integral, total = self._integral, self.shapes.sum()
        error = float(integral.error[0] + ROUNDING * total * math.log(2 + total))
        if not error < 1e-3:
            raise EvidenceError("The integral over these variances did not converge.")
        return float(integral.log[0]) + math.log(2) * (self.direction != "two-sided"), error

    def draw_precisions(self, size: int, rng: np.random.Generator) -> Floats:
        """Exact posterior draws, with one column a group."""
        z = quadrature.InverseCdf(self._log_integrand, self._integral)(rng.random(size))[:, None]
        if len(self.shapes) == 2:
            return self.with_total(special.expit(z * [1, -1]), rng)
        gammas = rng.gamma(self.shapes + self.concentration, size=(size, len(self.shapes)))
        return gammas / (np.exp(-z) + self.rates)


class SdRatioLikelihood(Likelihood):
    """Of the log of the first of two groups' SD over the second's, relative to zero."""

    link, size = REAL, 1

    def __init__(self, shapes: Floats, rates: Floats) -> None:
        self.shapes, self.rates = shapes, rates

    def anchor(self) -> tuple[Floats, Floats]:
        return -np.diff(np.log(self.rates / self.shapes)) / 2, np.sqrt([(0.25 / self.shapes).sum()])

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        twice, shares = 2 * np.clip(z, -1e100, 1e100), np.log(self.rates / self.rates.sum())
        pooled = np.logaddexp(shares[0] - twice, shares[1])
        return np.where(z == 0, 0.0, -self.shapes[0] * twice - self.shapes.sum() * pooled)
