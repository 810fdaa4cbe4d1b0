"""The likelihood of an effect size, given two groups that each have their own variance.

The variances are 2σ²·share and 2σ²·(1 - share), with a uniform share. Given the share, this is
Student's test with another t and effective size. What remains is one integral, over the share's
log odds, which is the log of the ratio of the variances.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.analytic import zellner_siow
from bayesmodels.analytic.marginal import Likelihood
from bayesmodels.analytic.noncentral import NoncentralT
from bayesmodels.analytic.sample_statistics import Moments
from bayesmodels.analytic.ttest import LARGEST_T, TLikelihood, draw_sd_ratio
from bayesmodels.errors import InputError
from bayesmodels.numerics import chebyshev, latent, quadrature
from bayesmodels.numerics.latent import Latent
from bayesmodels.numerics.links import REAL
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats

_LARGEST_EFFECT, _SMALLEST_SD = 1e50, 1e-30
_TAILS = 2.0 ** np.arange(8)


class _GivenShare(TLikelihood):
    """Student's test at each of some log odds of the share."""

    def __init__(self, log_odds: Floats, difference: float, squares: Floats, sizes: Floats) -> None:
        (n1, n2), self.size = sizes, log_odds.size
        x, y = 2 * special.expit(log_odds), 2 * special.expit(-log_odds)
        self.df = n1 + n2 - 2
        self.effective_size = 1 / (x / n1 + y / n2)
        self.sd = np.sqrt((squares[0] / x + squares[1] / y) / self.df)
        self.t = difference * np.sqrt(self.effective_size) / self.sd
        self.precisions = n1 / x, n2 / y
        self.log_prior = np.log(x * y / 4)
        # The log of the product of all the observations' SDs, at σ = `sd`.
        self.log_scale = (n1 * np.log(x * self.sd**2) + n2 * np.log(y * self.sd**2)) / 2

    def log_null_weight(self) -> Floats:
        """The prior density times the evidence at δ = 0, up to a constant."""
        log_mean_sd = np.log(self.sd) - np.log(self.precisions[0] + self.precisions[1]) / 2
        log_misfit = (self.df + 1) / 2 * np.log1p(self.t**2 / self.df)
        return self.log_prior + log_mean_sd - self.log_scale - log_misfit

    def log_maximum(self, delta: float) -> Floats:
        """The log likelihood at the best σ and grand mean."""
        n, total = self.df + 2, self.df + self.t**2
        shift = delta * np.sqrt(self.effective_size)
        sd_ratio = np.sqrt(n / total) * np.exp(np.arcsinh(shift * self.t / np.sqrt(4 * n * total)))
        misfit = self.df * sd_ratio**2 + (self.t * sd_ratio - shift) ** 2
        return n * (np.log(sd_ratio) - LOG_2PI / 2) - self.log_scale - misfit / 2


class _NoShortcutError(Exception):
    """Student's test has no quick route for this prior, at some share."""


class UnequalVarianceLikelihood(Likelihood):
    """One row, relative to an effect size of zero, with σ, the mean and the share integrated out.

    Parameters
    ----------
    difference
        mean(x) - mean(y) - mu, in units of the pooled SD.
    sds
        The two sample SDs (ddof=1), in the same units.
    sizes
        The two group sizes.
    """

    link, size = REAL, 1

    def __init__(self, difference: float, sds: tuple[float, float], sizes: tuple[int, int]) -> None:
        self._difference = checks.between("The difference", difference, -LARGEST_T, LARGEST_T)
        self._sizes = np.array([checks.count("A group's size", n, 2) for n in sizes], dtype=float)
        self._variances = np.array([checks.positive("A group's SD", sd) for sd in sds]) ** 2
        if self._variances.min() < _SMALLEST_SD**2:
            raise InputError("One group's SD is too small beside the other's to be compared.")
        self._squares = (self._sizes - 1) * self._variances
        self._n = float(self._sizes.sum())
        self._log_odds = math.log(self._variances[0] / self._variances[1])
        # At δ = 0, either group's variance may take up the difference: there can be two peaks.
        room = np.log1p(self._difference**2 / self._variances)
        ends = self._log_odds - room[1], self._log_odds + room[0], self._log_odds / 2
        margin = 2 + abs(math.log(self._sizes[0] / self._sizes[1]))
        core = np.arange(min(ends) - margin, max(ends) + margin, 0.4)
        self._grid = np.concatenate([core[0] - _TAILS[::-1], core, core[-1] + _TAILS])
        largest_term = self._n * (1 + abs(self._log_odds) / 2 + room.min())
        self.error = 3 * latent.ERROR + latent.ROUNDING * float(largest_term)

    @classmethod
    def of(cls, moments: Moments, mu: float) -> "UnequalVarianceLikelihood":
        """For the difference of two groups' means, less mu."""
        unit = float(moments.pooled_spread / math.sqrt(moments.df))
        (sd_x, sd_y), (n_x, n_y) = moments.sds / unit, moments.sizes
        difference = float(moments.offsets[0] - moments.offsets[1] - mu) / unit
        return cls(difference, (sd_x, sd_y), (n_x, n_y))

    def _given(self, log_odds: Floats) -> _GivenShare:
        return _GivenShare(log_odds, self._difference, self._squares, self._sizes)

    def _over_share(self, function: Callable[[_GivenShare], Floats]) -> Latent:
        return Latent(lambda z, _: function(self._given(z.ravel())).reshape(z.shape), self._grid)

    @cached_property
    def _noncentral(self) -> NoncentralT:
        return NoncentralT(np.array([self._n - 2]))

    def _share_given(self, deltas: Floats) -> Latent:
        deltas = np.clip(deltas, -_LARGEST_EFFECT, _LARGEST_EFFECT)

        def log_f(log_odds: Floats, rows: np.ndarray) -> Floats:
            given = self._given(log_odds)
            shift = deltas[rows, None] * np.sqrt(given.effective_size)
            return given.log_null_weight() + self._noncentral.log_ratio(shift, given.t)

        return Latent(log_f, self._grid, len(deltas))

    @cached_property
    def _log_null(self) -> float:
        return float(self._over_share(_GivenShare.log_null_weight).integral(self.error)[0][0])

    def log_null_evidence(self) -> float:
        """Under flat priors on log σ and the grand mean, for data in units of the pooled SD."""
        half = (self._n - 1) / 2
        return (
            self._log_null
            + math.lgamma(half)
            - half * math.log(math.pi * (self._n - 2))
            - math.log(2)
        )

    def anchor(self) -> tuple[Floats, Floats]:
        variance = self._variances.mean()
        peak, shares = self._difference / math.sqrt(variance), self._variances / (2 * variance)
        spread = 2 * shares / self._sizes + (peak * shares) ** 2 / (2 * (self._sizes - 1))
        return np.array([peak]), np.array([math.sqrt(spread.sum())])

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        def log_evidence(deltas: Floats) -> Floats:
            return self._share_given(deltas).integral(self.error)[0]

        result, moved = np.zeros(z.shape), z != 0
        if moved.any():
            deltas, which = np.unique(
                np.clip(z[moved], -_LARGEST_EFFECT, _LARGEST_EFFECT), return_inverse=True
            )
            edges = quadrature.edges_around([self.anchor()], -np.inf, np.inf)[0]
            result[moved] = (
                chebyshev.interpolated(log_evidence, deltas, edges)[which] - self._log_null
            )
        return result

    def shortcut(self, part: Part) -> tuple[Floats, Floats] | None:
        def log_weight(given: _GivenShare) -> Floats:
            found = given.shortcut(part)
            if found is None or np.isnan(found[0]).any():
                raise _NoShortcutError
            return given.log_null_weight() + found[0]

        try:
            log, error = self._over_share(log_weight).integral(self.error + zellner_siow.ERROR)
        except _NoShortcutError:
            return None
        return log - self._log_null, error + zellner_siow.ERROR

    def maximum_log_likelihood(self, delta: float | None) -> float:
        """The global maximum with δ fixed or free, for data in units of the pooled SD."""
        if delta is None:
            return float(-self._sizes @ (np.log(self._squares / self._sizes) + LOG_2PI + 1) / 2)
        fixed = float(np.clip(delta, -_LARGEST_EFFECT, _LARGEST_EFFECT))
        return self._over_share(lambda given: given.log_maximum(fixed)).maximum()[1]

    def draw_nuisance(
        self, deltas: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """Exact draws of the share, σ, and the grand mean less the observed one, given each δ."""
        log_odds = self._share_given(deltas).draws(rng)
        given = self._given(log_odds)
        shift = deltas * np.sqrt(given.effective_size)
        sigma = given.sd / draw_sd_ratio(shift, given.t, self._n - 2, rng)
        (n1, n2), (x, y) = self._sizes, given.precisions
        # Each group's mean estimates the grand mean; they disagree by the unexplained difference.
        centre = (self._difference - sigma * deltas) * (x * n2 - y * n1) / (self._n * (x + y))
        return special.expit(log_odds), sigma, rng.normal(centre, sigma / np.sqrt(x + y))
