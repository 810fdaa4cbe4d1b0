"""Each row's log likelihood as a function of its linear predictor η.

Arrays are (rows, draws). `extra` is (parameters, draws): σ, the dispersion, or the thresholds.
Terms that depend on the data alone are left out.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesmodels.numerics.gamma import log_rising
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats

# Stands for an infinite threshold, and can still be squared.
_FAR = 1e30


@dataclass(frozen=True)
class Residual:
    """The latent residual behind a link. `score` is the derivative of its log density."""

    sd: float
    log_cdf: Callable[[Floats], Floats]
    log_pdf: Callable[[Floats], Floats]
    score: Callable[[Floats], Floats]
    quantile: Callable[[Floats], Floats]


def _log_expit(x: Floats) -> Floats:
    """Twice as quick as SciPy's. Its error is small absolutely, which is all that sums need."""
    tail = np.abs(x)
    np.exp(np.negative(tail, out=tail), out=tail)
    tail += 1
    return np.subtract(np.minimum(x, 0), np.log(tail, out=tail), out=tail)


def _logistic_log_pdf(x: Floats) -> Floats:
    return 2 * _log_expit(np.abs(x)) - np.abs(x)


def _logistic_score(x: Floats) -> Floats:
    return -np.tanh(x / 2)


def _normal_log_pdf(x: Floats) -> Floats:
    return -(x * x + LOG_2PI) / 2


LOGIT = Residual(math.pi / 3**0.5, _log_expit, _logistic_log_pdf, _logistic_score, special.logit)
PROBIT = Residual(1.0, special.log_ndtr, _normal_log_pdf, np.negative, special.ndtri)


class Family:
    """The responses `y`, with their distribution."""

    # Whether `extra` is the dispersion; and how many thresholds it holds otherwise.
    has_dispersion, thresholds = False, 0
    # Rough nanoseconds for each byte of η.
    cost, suits_single_precision = 0.5, False

    def __init__(self, y: Floats) -> None:
        self.y = y[:, None]

    def log_likelihood(self, eta: Floats, extra: Floats) -> Floats:
        raise NotImplementedError

    def derivatives(self, eta: Floats, extra: Floats) -> tuple[Floats, Floats]:
        """The slope in η, and the curvature with its sign changed."""
        raise NotImplementedError

    def information(self, eta: Floats, extra: Floats) -> Floats | None:
        """The expected curvature, which lme4's Laplace uses, if it is not the observed one."""
        return None

    def start(self, counts: Floats, offset: Floats) -> Floats:
        """A rough intercept, or rough thresholds."""
        raise NotImplementedError

    def escapes(self) -> Floats:
        """1 or -1 for a row that fits ever better as η rises or falls without end; else 0."""
        return np.zeros(len(self.y))


class Gaussian(Family):
    """`extra` is σ."""

    def log_likelihood(self, eta: Floats, extra: Floats) -> Floats:
        return _normal_log_pdf((self.y - eta) / extra) - np.log(extra)

    def derivatives(self, eta: Floats, extra: Floats) -> tuple[Floats, Floats]:
        return (self.y - eta) / extra**2, np.ones_like(eta) / extra**2


class Binary(Family):
    """`y` is 1 for a success and -1 for a failure."""

    def __init__(self, y: Floats, noise: Residual) -> None:
        super().__init__(y.astype(np.float32))
        self.noise = noise
        self.suits_single_precision = noise == LOGIT
        self.cost = 0.5 if noise == LOGIT else 1.5

    def log_likelihood(self, eta: Floats, extra: Floats) -> Floats:
        return self.noise.log_cdf(self.y * eta)

    def _hazard(self, x: Floats) -> Floats:
        return np.exp(self.noise.log_pdf(x) - self.noise.log_cdf(x))

    def derivatives(self, eta: Floats, extra: Floats) -> tuple[Floats, Floats]:
        hazard = self._hazard(x := self.y * eta)
        return self.y * hazard, np.maximum(hazard * (hazard - self.noise.score(x)), 0)

    def information(self, eta: Floats, extra: Floats) -> Floats | None:
        return None if self.noise == LOGIT else self._hazard(eta) * self._hazard(-eta)

    def start(self, counts: Floats, offset: Floats) -> Floats:
        share = (counts @ (self.y > 0) + 0.5) / (counts.sum() + 1)
        return self.noise.quantile(share) - np.average(offset, weights=counts)

    def escapes(self) -> Floats:
        return self.y[:, 0].astype(float)


class Ordinal(Family):
    """`y` numbers the categories from 0."""

    def __init__(self, y: Floats, noise: Residual, thresholds: int) -> None:
        super().__init__(y)
        self.noise = noise
        self.category, self.cost = y.astype(int), 3.0
        self.thresholds = thresholds

    def _bounds(self, eta: Floats, extra: Floats) -> tuple[Floats, Floats]:
        edges = np.pad(extra, ((1, 1), (0, 0)), constant_values=((-_FAR, _FAR), (0, 0)))
        return edges[self.category + 1] - eta, edges[self.category] - eta

    def log_likelihood(self, eta: Floats, extra: Floats) -> Floats:
        upper, lower = self._bounds(eta, extra)
        # The noise is symmetric, and its lower tail keeps more digits.
        high = self.noise.log_cdf(np.minimum(upper, -lower))
        low = self.noise.log_cdf(np.minimum(lower, -upper))
        with np.errstate(divide="ignore"):
            return high + np.log(-np.expm1(np.minimum(low - high, 0)))

    def sides(self, eta: Floats, extra: Floats) -> Floats:
        """Slopes in the upper and lower bounds, and curvatures in these and in their gap."""
        upper, lower = self._bounds(eta, extra)
        log_chance = self.log_likelihood(eta, extra)
        above, below = (np.exp(self.noise.log_pdf(x) - log_chance) for x in (upper, lower))
        on_upper = np.maximum(above * (above - below - self.noise.score(upper)), 0)
        on_lower = np.maximum(below * (below - above + self.noise.score(lower)), 0)
        return np.array([above, -below, on_upper, on_lower, above * below])

    def derivatives(self, eta: Floats, extra: Floats) -> tuple[Floats, Floats]:
        upper, lower, on_upper, on_lower, _ = self.sides(eta, extra)
        return -upper - lower, on_upper + on_lower

    def start(self, counts: Floats, offset: Floats) -> Floats:
        shares = np.bincount(self.category, counts).cumsum()[:-1] / counts.sum()
        return self.noise.quantile(shares) + np.average(offset, weights=counts)

    def escapes(self) -> Floats:
        return 1.0 * (self.category == self.thresholds) - (self.category == 0)


class Poisson(Family):
    """Relative to the likelihood at η = log y, which keeps the digits of large counts."""

    def __init__(self, y: Floats) -> None:
        super().__init__(y)
        self.log_y = np.log(np.maximum(self.y, 1))

    def log_likelihood(self, eta: Floats, extra: Floats) -> Floats:
        return self.y * (eta - self.log_y + 1) - np.exp(eta)

    def derivatives(self, eta: Floats, extra: Floats) -> tuple[Floats, Floats]:
        mean = np.exp(eta)
        return self.y - mean, mean

    def start(self, counts: Floats, offset: Floats) -> Floats:
        return np.log(counts @ self.y) - special.logsumexp(offset, b=counts)

    def escapes(self) -> Floats:
        return -1.0 * (self.y[:, 0] == 0)


class NegativeBinomial(Poisson):
    """`extra` is the dispersion, 1/√shape. The terms left out are the Poisson's."""

    has_dispersion, cost = True, 1.2

    def __init__(self, y: Floats) -> None:
        super().__init__(y)
        self._values, self._which = np.unique(y, return_inverse=True)

    def log_likelihood(self, eta: Floats, extra: Floats) -> Floats:
        shape, values = np.maximum(extra, 1e-7) ** -2.0, self._values[:, None]
        rising = log_rising(shape, values) - values * np.log(shape)
        spread = (self.y + shape) * np.log1p(np.exp(eta) / shape)
        return rising[self._which] + self.y * (eta - self.log_y + 1) - spread

    def derivatives(self, eta: Floats, extra: Floats) -> tuple[Floats, Floats]:
        mean = np.exp(eta)
        excess = 1 + mean * extra**2
        return (self.y - mean) / excess, mean / excess * (1 + self.y * extra**2) / excess

    def information(self, eta: Floats, extra: Floats) -> Floats | None:
        return 1 / (np.exp(-eta) + extra**2)
