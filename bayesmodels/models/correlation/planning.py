"""Planning a test of a correlation."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesmodels.analytic.correlation import CorrelationLikelihood, correlation_log_bf
from bayesmodels.analytic.marginal import analytic_prior
from bayesmodels.errors import InputError
from bayesmodels.models.correlation.test import Correlation
from bayesmodels.numerics.links import CORRELATION
from bayesmodels.priors import Prior
from bayesmodels.records import Alternative, Floats
from bayesmodels.studies.planning.boundaries import SCORES
from bayesmodels.studies.planning.plan import Design
from bayesmodels.studies.planning.sampling import OneStatistic, facts_of, true_effect

_NODES, _WEIGHTS = special.roots_sh_legendre(36)
_TAIL_NATS = 28
_NEARLY_ONE = 1 - 1e-15


@dataclass(frozen=True)
class PearsonR(OneStatistic):
    symbol = "r"

    prior: Prior

    def log_bf(self, statistic: Floats, n: Floats) -> Floats:
        return correlation_log_bf(statistic, n, self.prior)

    def grid(self, n: Floats) -> Floats:
        t = np.clip(SCORES, -1e7, 1e7)
        return t / np.sqrt(t * t + n[:, None] - 2)

    def cdf(self, statistic: float, n: float, effects: Floats) -> Floats:
        """The exact density of Fisher's z, integrated over the tail away from the truth."""
        edge, truth = math.atanh(statistic), np.arctanh(np.clip(effects, -_NEARLY_ONE, _NEARLY_ONE))
        reach = math.acosh(math.exp(_TAIL_NATS / (n - 2)))
        mass = (edge > truth).astype(float)
        for side in (-1, 1):
            near = ((edge > truth) == (side > 0)) & (np.abs(edge - truth) < reach)
            points = edge + side * reach * _NODES
            likelihood = CorrelationLikelihood(points, np.full(len(points), n))
            at_null = likelihood.log_baseline() + np.log(np.cosh(points) * math.sqrt(n - 2))
            z = np.tile(2 * truth[near], (len(points), 1))
            densities = np.exp(likelihood.log_ratio(z, np.arange(len(points))) + at_null[:, None])
            mass[near] -= side * reach * (_WEIGHTS @ densities)
        return mass

    def begin(self, effects: Floats) -> Floats:
        """The slope of y on x, then the centred sums of squares and products of x and the noise."""
        rho = np.clip(effects, -_NEARLY_ONE, _NEARLY_ONE)
        return np.column_stack([rho / np.sqrt(1 - rho * rho), np.zeros((len(rho), 3))])

    def advance(self, state: Floats, before: int, after: int, rng: np.random.Generator) -> Floats:
        # Each pair after the first adds an independent Wishart term, drawn by Bartlett's method.
        added, (slope, xx, xe, ee) = after - max(before, 1), state.T
        noise, squares = rng.standard_normal(len(state)), rng.chisquare(added, len(state))
        xx += squares
        xe += np.sqrt(squares) * noise
        ee += noise**2 + 2 * rng.standard_gamma((added - 1) / 2, len(state))
        explained = (slope * xx + xe) / np.sqrt(xx)
        return explained / np.sqrt(explained**2 + np.maximum(ee - xe**2 / xx, 0))


def correlation(
    rho: float | Prior, *, prior: Prior | None = None, alternative: Alternative | None = None
) -> Design:
    """The design of a `Correlation` test, whose n counts pairs.

    Parameters
    ----------
    rho : float or Prior
        The true correlation if H1 is true.
    prior, alternative
        As for `Correlation`.

    Examples
    --------
    >>> int(bm.planning.correlation(0.3).sample_size(0.8)["n_needed"])
    162

    References
    ----------
    Schönbrodt and Wagenmakers (2018), Bayes factor design analysis.
    """
    test = Correlation.from_statistic(0, 3, prior=prior, alternative=alternative)
    tested = analytic_prior(test.priors["H1"], CORRELATION, "a correlation")
    truth = true_effect("rho", rho, CORRELATION, 0, tested)
    if truth.support in ((1, 1), (-1, -1)):
        raise InputError(f"rho must be above -1 and below 1, not {rho}.")
    return Design(PearsonR(tested), truth, 0, 3, "pairs", facts_of("correlation test", test, truth))
