"""The likelihood of a standardised effect size, given a t statistic."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.analytic import zellner_siow
from bayesmodels.analytic.broadcast import broadcast
from bayesmodels.analytic.marginal import Likelihood, analytic_prior, log_marginal
from bayesmodels.numerics.links import REAL
from bayesmodels.numerics.special import t_log_pdf
from bayesmodels.priors import Cauchy, Prior
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats

DEFAULT_PRIOR = Cauchy(0, math.sqrt(2) / 2)
LARGEST_T = 1e20

_STEPS = np.arange(-14, 6.01, 0.25)
_STRETCHED, _STRETCH = 3 * np.sinh(_STEPS / 3), np.cosh(_STEPS / 3)
_POINTS_AT_ONCE = 512
_SIDES = {(-math.inf, math.inf): 0, (0, math.inf): 1, (-math.inf, 0): -1}


def log_scale_integral(k: Floats, mode: Floats) -> Floats:
    """The integral over the log of the precision's root, around its mode; up to a constant."""
    result = np.empty(len(mode))
    width = 1 / np.sqrt(k + mode**2)
    for start in range(0, len(mode), _POINTS_AT_ONCE):
        some = slice(start, start + _POINTS_AT_ONCE)
        u = width[some, None] * _STRETCHED
        rise = np.expm1(u)
        exponent = k[some, None] * (u - rise) - (mode[some, None] * rise) ** 2 / 2
        result[some] = np.exp(exponent) @ _STRETCH
    return np.log(result * width)


def log_likelihood_ratio(delta: Floats, t: Floats, df: Floats, size: Floats) -> Floats:
    """The noncentral over the central t density, for an effect size and an effective size."""
    k, total = df + 1, df + t * t
    shift = delta * np.sqrt(size)
    pull = shift * t / np.sqrt(total)
    log_growth = np.arcsinh(pull / (2 * np.sqrt(k)))
    mode = np.sqrt(k) * np.exp(log_growth)
    at_mode = k * log_growth + pull * k / (2 * mode) - shift**2 * df / (2 * total)
    around = log_scale_integral(np.broadcast_to(k, mode.shape).ravel(), mode.ravel())
    central = log_scale_integral(k.ravel(), np.sqrt(k).ravel())
    return at_mode + around.reshape(mode.shape) - central.reshape(k.shape)


def _t_cdf_converging(df: Floats, z: Floats) -> Floats:
    """Student's distribution function, where each column of z converges on its last entry.

    Near that limit two terms of a Taylor series are exact to 1e-9, and far cheaper.
    """
    limit = z[-1]
    step = z - limit
    bend = (df + 1) * limit / (2 * (df + limit**2))
    values = special.stdtr(df, limit) + np.exp(t_log_pdf(limit, df)) * step * (1 - bend * step)
    far = np.abs(step) * (1 + np.abs(limit)) > 1.5e-3
    values[far] = special.stdtr(np.broadcast_to(df, z.shape)[far], z[far])
    return values


class TLikelihood(Likelihood):
    """Relative to an effect size of zero. `n2` is None for one sample or pairs."""

    link = REAL

    def __init__(self, t: Floats, n1: Floats, n2: Floats | None = None) -> None:
        checks.every("t", t, np.abs(t) < LARGEST_T, "a finite number below 1e20 in size")
        checks.counts("n1", n1, 2 if n2 is None else 1)
        if n2 is None:
            self.df, self.effective_size = n1 - 1, n1
        else:
            checks.counts("n2", n2, 1)
            total = n1 + n2
            checks.every("n1 + n2", total, total > 2, "at least 3")
            self.df, self.effective_size = total - 2, n1 * n2 / total
        self.t, self.size = t, len(t)

    def log_baseline(self) -> Floats:
        """The log density of t under the null."""
        return t_log_pdf(self.t, self.df)

    def anchor(self) -> tuple[Floats, Floats]:
        root = np.sqrt(self.effective_size)
        return self.t / root, np.sqrt(1 + self.t**2 / (2 * self.df)) / root

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        if not z.any():
            return np.zeros(z.shape)
        data = (values[rows, None] for values in (self.t, self.df, self.effective_size))
        return log_likelihood_ratio(np.clip(z, -1e100, 1e100), *data)

    def shortcut(self, part: Part) -> tuple[Floats, Floats] | None:
        prior, side = part.shape, _SIDES.get((part.lower, part.upper))
        if not isinstance(prior, Cauchy) or prior.loc or part.link != REAL or side is None:
            return None
        odds, k = self.t**2 / self.df, self.df + 1
        precision = self.effective_size * (prior.scale**2 / 2)
        error = np.full(self.size, zellner_siow.ERROR)
        if not side:
            return zellner_siow.log_bayes_factor(odds, k, 1, precision), error

        def log_side_probability(inflation: Floats) -> Floats:
            z = np.sqrt(k * odds * (inflation - 1) / (inflation + odds))
            probability = _t_cdf_converging(k, side * np.sign(self.t) * z)
            # Where the tail underflows, NaN sends the row to the general rule.
            return np.log(np.where(probability > 1e-290, probability, np.nan))

        return zellner_siow.log_bayes_factor(odds, k, 1, precision, log_side_probability), error

    def draw_sd_ratio(self, delta: Floats, rng: np.random.Generator) -> Floats:
        """For the first row, given each draw of the effect size."""
        return draw_sd_ratio(delta * math.sqrt(self.effective_size[0]), self.t[0], self.df[0], rng)


def draw_sd_ratio(shift: Floats, t: Floats, df: float, rng: np.random.Generator) -> Floats:
    """Exact draws of the sample SD over σ, one for each pair of a noncentrality and a t."""
    root_total = np.sqrt(df + t * t)
    return _draw_tilted_chi(df, shift * t / root_total, rng) / root_total


def _draw_tilted_chi(df: float, pull: Floats, rng: np.random.Generator) -> Floats:
    """Draws from ``w^df exp(pull·w - w²/2)``, by rejection; at least 65% are accepted."""
    modes = math.sqrt(df) * np.exp(np.arcsinh(pull / (2 * math.sqrt(df))))
    draws = np.empty(len(pull))
    for by_normal in (True, False):
        pending = ((pull > 0) == by_normal).nonzero()[0]
        while pending.size:
            mode = modes[pending]
            if by_normal:
                proposal = np.maximum(mode + rng.standard_normal(len(mode)), 1e-300)
                ratio = proposal / mode
                penalty = df * (ratio - 1 - np.log(ratio))
            else:
                proposal = rng.standard_gamma(df + 1, len(mode)) * mode / df
                penalty = (proposal - mode) ** 2 / 2
            draws[pending] = proposal
            pending = pending[rng.standard_exponential(len(mode)) < penalty]
    return draws


def _log_bf(prior: Prior, *statistics: Floats) -> Floats:
    return log_marginal(TLikelihood(*statistics), prior)[0]


def ttest_log_bf(t: Any, n1: Any, n2: Any = None, prior: Prior = DEFAULT_PRIOR) -> Any:
    """The log Bayes factor of a prior on the effect size over an effect size of zero.

    Parameters
    ----------
    t, n1, n2 : scalar, array or xarray object
        They broadcast together; leave `n2` out for one sample or pairs. NaN gives NaN in that cell.
    prior : Prior
        Truncate it for a one-sided or interval test.

    Examples
    --------
    >>> bm.analytic.ttest_log_bf([0, 2, 4], 30).round(2)
    array([-1.64,  0.1 ,  4.31])

    References
    ----------
    Rouder, Speckman, Sun, Morey and Iverson (2009), Bayesian t tests.
    """
    if prior is not DEFAULT_PRIOR:
        prior = analytic_prior(prior, REAL, "an effect size")
    sizes = {"n1": n1} if n2 is None else {"n1": n1, "n2": n2}
    return broadcast(partial(_log_bf, prior), t=t, **sizes)
