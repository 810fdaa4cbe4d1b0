"""The likelihood of a bivariate normal correlation ρ, given the sample's r."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.analytic.broadcast import broadcast
from bayesmodels.analytic.marginal import Likelihood, analytic_prior, log_marginal
from bayesmodels.numerics.gamma import log_rising
from bayesmodels.numerics.links import CORRELATION
from bayesmodels.priors import Beta, Prior, StretchedBeta
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats

DEFAULT_PRIOR = StretchedBeta(1)

_SERIES_ERROR = 1e-12
_TERMS_AT_ONCE = 8
_MOST_TERMS = 1200
# From this n on, the likelihood's own series needs at most 30 terms on the whole range.
_SHORT_SERIES_N = 16


def log_cosh(x: Any) -> Any:
    """Without overflow, and with all its digits near zero."""
    size = np.abs(x)
    near = np.log1p(2 * np.sinh(np.minimum(size, 20) / 2) ** 2)
    return near + np.maximum(size - 20, 0)


def _slow_factor(x: Floats, n: Floats) -> Floats:
    """``2F1(1/2, 1/2; n - 1/2; x)``, one n a row. SciPy's is NaN at large n."""
    small = n[:, 0] < _SHORT_SERIES_N
    c = np.maximum(n, _SHORT_SERIES_N) - 0.5
    coefficients = [np.ones_like(c)]
    while coefficients[-1].max(initial=0) > _SERIES_ERROR / 10:
        k = len(coefficients)
        coefficients.append(coefficients[-1] * (k - 0.5) ** 2 / ((c + k - 1) * k))
    total = np.zeros_like(x)
    for coefficient in reversed(coefficients):
        total *= x
        total += coefficient
    total[small] = special.hyp2f1(0.5, 0.5, n[small] - 0.5, x[small])
    return total


def _positive_series(b: float, c: Floats, x: Floats, room: Floats) -> Floats:
    """``2F1(b, b; c; x)`` for c > b and room = 1 - x; NaN where it converges too slowly."""
    result = np.full(len(x), np.nan)
    # Small samples converge slowly. SciPy is accurate for them if c - 2b is a multiple of 1/2.
    if b <= 3.5 and 2 * b == round(2 * b):
        slow = (c < 7) & (x > 0.5) & (room > 1e-4)
        result[slow] = special.hyp2f1(b, b, c[slow], x[slow])
    rows = np.isnan(result).nonzero()[0]
    c, x, room, term, total = c[rows], x[rows], room[rows], np.ones(len(rows)), np.ones(len(rows))
    for start in range(0, _MOST_TERMS, _TERMS_AT_ONCE):
        for k in range(start, start + _TERMS_AT_ONCE):
            ratio = (b + k) ** 2 / (k + 1) * x / (c + k)
            term *= ratio
            total += term
        # No later ratio exceeds both x and the last one, so a geometric series bounds the rest.
        done = term < _SERIES_ERROR * total * np.minimum(room, 1 - ratio)
        result[rows[done]] = total[done]
        going = (~done & (total < 1e200)).nonzero()[0]
        rows = rows[going]
        term, total, c, x, room = (values[going] for values in (term, total, c, x, room))
        if not rows.size:
            break
    return result


class CorrelationLikelihood(Likelihood):
    """Relative to ρ = 0. It takes Fisher's z of r, which keeps its digits as |r| nears 1."""

    link = CORRELATION

    def __init__(self, fisher_z: Floats, n: Floats) -> None:
        self.fisher_z, self.r, self.n, self.size = fisher_z, np.tanh(fisher_z), n, len(n)

    def log_baseline(self) -> Floats:
        """The log density under the null of ``t = r √((n - 2) / (1 - r²))``."""
        df = self.n - 2
        constant = log_rising(df / 2, 0.5) - np.log(np.pi * df) / 2
        return constant - (df + 1) * log_cosh(self.fisher_z)

    def anchor(self) -> tuple[Floats, Floats]:
        return 2 * self.fisher_z, 2 / np.sqrt(self.n - 1)

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        observed, r, n = (values[rows, None] for values in (self.fisher_z, self.r, self.n))
        zeta = np.clip(z, -1e200, 1e200) / 2
        # Two forms of log(cosh ζ - r sinh ζ), of which the first does not cancel near the null.
        small = np.clip(zeta, -0.5, 0.5)
        near = np.log1p(2 * np.sinh(small / 2) ** 2 - r * np.sinh(small))
        misfit = np.where(zeta == small, near, log_cosh(zeta - observed) - log_cosh(observed))
        slow = _slow_factor((1 + r * np.tanh(zeta)) / 2, n) / _slow_factor(np.full_like(n, 0.5), n)
        ratio = np.log(slow) - log_cosh(zeta) / 2 - (n - 1.5) * misfit
        return np.where(np.isinf(z), -np.inf, ratio)

    def shortcut(self, part: Part) -> tuple[Floats, Floats] | None:
        prior = part.shape
        whole = (part.link, part.lower, part.upper) == (CORRELATION, -math.inf, math.inf)
        if not (whole and isinstance(prior, Beta) and prior.a == prior.b <= 1e4):
            return None
        # Euler's transformation of the closed form leaves a series of positive terms.
        c, log_room = self.n / 2 + prior.a, -2 * log_cosh(self.fisher_z)
        series = _positive_series(prior.a + 0.5, c, self.r**2, np.exp(log_room))
        log_bf = log_rising(prior.a, 0.5) - log_rising(c - 0.5, 0.5) + np.log(series)
        log_bf += (prior.a + 1 - self.n / 2) * log_room
        return log_bf, 10 * _SERIES_ERROR + 4e-16 * (np.abs(log_bf) - prior.a * log_room)

    def draw_spreads(self, rho: Floats, rng: np.random.Generator) -> Floats:
        """Exact draws, given ρ, of each variable's root sum of squares over ``σ √(1 - ρ²)``.

        Their density is ``(ab)^(n-2) exp(ρr·ab - (a² + b²)/2)``. The product ab is gamma
        given ``m = sinh(log(a/b) / 2)``, and m is a Student-t variable thinned by rejection.
        """
        n, gap = self.n[0], 1 - rho * self.r[0]
        m, pending = np.empty(len(rho)), np.arange(len(rho))
        while pending.size:
            m[pending] = rng.standard_t(2 * n - 3, len(pending))
            m[pending] *= np.sqrt(gap[pending] / (4 * n - 6))
            pending = pending[rng.random(len(pending)) * np.hypot(1, m[pending]) > 1]
        product = rng.standard_gamma(n - 1, len(rho)) / (gap + 2 * m * m)
        return np.sqrt(product)[:, None] * np.exp(np.arcsinh(m)[:, None] * [1, -1])


def from_r(r: Floats, n: Floats) -> CorrelationLikelihood:
    """The likelihood of sample correlations, checked."""
    checks.every("r", r, np.abs(r) < 1, "above -1 and below 1 (±1 is a perfect fit)")
    checks.counts("n", n, 3)
    return CorrelationLikelihood(np.arctanh(r), n)


def _log_bf(prior: Prior, r: Floats, n: Floats) -> Floats:
    return log_marginal(from_r(r, n), prior)[0]


def correlation_log_bf(r: Any, n: Any, prior: Prior = DEFAULT_PRIOR) -> Any:
    """The log Bayes factor of a prior on the correlation over a correlation of zero.

    Parameters
    ----------
    r, n : scalar, array or xarray object
        Pearson's r and the number of pairs. They broadcast together. NaN gives NaN in that cell.
    prior : Prior
        Truncate it for a one-sided or interval test.

    Examples
    --------
    >>> bm.analytic.correlation_log_bf([0, 0.39], 46).round(2)
    array([-1.69,  1.79])

    References
    ----------
    Ly, Verhagen and Wagenmakers (2016), Harold Jeffreys's default Bayes factor hypothesis tests.
    """
    kernel = partial(_log_bf, analytic_prior(prior, CORRELATION, "a correlation"))
    return broadcast(kernel, r=r, n=n)
