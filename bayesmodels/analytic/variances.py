"""The evidence that normal groups differ in variance (Dablander and others, 2024)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.errors import EvidenceError
from bayesmodels.numerics import quadrature
from bayesmodels.numerics.gamma import log_rising
from bayesmodels.numerics.latent import ROUNDING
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
        scaled = z[..., None] + np.log(b)
        terms = -np.logaddexp(0, -scaled) @ a - u * np.logaddexp(0, scaled).sum(axis=-1)
        return terms + (log_rising(u, a) - a * np.log(b / total)).sum() - math.lgamma(total)

    @cached_property
    def _integral(self) -> quadrature.Integral:
        a, b, u = self.shapes, self.rates, self.concentration
        if len(a) == 2:
            anchors = [
                (np.log(a[0] * b[1] / (a[1] * b[0])), np.sqrt((1 / a).sum())),
                (0.0, min(1, u**-0.5)),
            ]
        else:
            width = min(1, (len(a) * min(u, a.mean())) ** -0.5)
            anchors = [(np.log((a / b).mean() / u), width), (np.log(np.median(a / b) / u), width)]
        edges = quadrature.edges_around(anchors, *_RANGES[self.direction])
        return quadrature.integrate(self._log_integrand, edges)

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
            shares = special.expit(z * [1, -1])
            return (
                shares * (rng.gamma(self.shapes.sum(), size=size) / (shares @ self.rates))[:, None]
            )
        gammas = rng.gamma(self.shapes + self.concentration, size=(size, len(self.shapes)))
        return gammas / (np.exp(-z) + self.rates)
