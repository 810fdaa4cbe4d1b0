"""The binomial likelihood of a rate."""

from functools import partial
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.broadcast import broadcast
from bayesmodels.analytic.marginal import Likelihood, analytic_prior, log_marginal
from bayesmodels.numerics.links import RATE
from bayesmodels.numerics.special import binomial_log_pmf, log_beta_kernel, log_rate_ratio
from bayesmodels.priors import Beta, Prior
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats

DEFAULT_PRIOR = Beta(1, 1)


class BinomialLikelihood(Likelihood):
    """Relative to the null rate, or to a rate near the estimate where the null is 0 or 1."""

    link = RATE

    def __init__(self, successes: Floats, trials: Floats, null: Floats) -> None:
        self.successes, self.failures, self.size = successes, trials - successes, len(trials)
        self.reference = np.where((null > 0) & (null < 1), null, (successes + 0.5) / (trials + 1))

    def log_baseline(self) -> Floats:
        """The log likelihood at the reference."""
        return binomial_log_pmf(self.successes, self.successes + self.failures, self.reference)

    def anchor(self) -> tuple[Floats, Floats]:
        successes, failures = self.successes + 0.5, self.failures + 0.5
        return np.log(successes / failures), np.sqrt(1 / successes + 1 / failures)

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        successes, failures = self.successes[rows, None], self.failures[rows, None]
        reference = RATE.to_line(self.reference[rows, None])
        ratio = log_rate_ratio(np.clip(z, -1e200, 1e200), reference, successes, failures)
        impossible = ((z == np.inf) & (failures > 0)) | ((z == -np.inf) & (successes > 0))
        return np.where(impossible, -np.inf, ratio)

    def shortcut(self, part: Part) -> tuple[Floats, Floats] | None:
        if not isinstance(part.shape, Beta) or (part.link, part.support) != (RATE, (0, 1)):
            return None
        # The Savage–Dickey ratio, which is exact here.
        a, b, reference = part.shape.a, part.shape.b, self.reference
        before = log_beta_kernel(a, b, reference)
        after = log_beta_kernel(a + self.successes, b + self.failures, reference)
        return before - after, np.zeros(self.size)


def _log_bf(prior: Prior, successes: Floats, trials: Floats, null: Floats) -> Floats:
    checks.counts("trials", trials, 1)
    checks.counts("successes", successes)
    checks.every("successes", successes, successes <= trials, "at most the number of trials")
    checks.every("null", null, (null >= 0) & (null <= 1), "between 0 and 1")
    likelihood = BinomialLikelihood(successes, trials, null)
    log_bf = log_marginal(likelihood, prior)[0]
    if (edge := (likelihood.reference != null).nonzero()[0]).size:
        log_bf[edge] -= likelihood.log_ratio(RATE.to_line(null[edge, None]), edge)[:, 0]
    return log_bf


def binomial_log_bf(
    successes: Any, trials: Any, null: Any = 0.5, prior: Prior = DEFAULT_PRIOR
) -> Any:
    """The log Bayes factor of a prior on the rate over the point `null`.

    Parameters
    ----------
    successes, trials, null : scalar, array or xarray object
        They broadcast together. NaN gives NaN in that cell.
    prior : Prior
        Truncate it for a one-sided test.

    Examples
    --------
    >>> bm.analytic.binomial_log_bf([6, 9, 12], 12).round(2)
    array([-1.08,  0.36,  5.75])

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    kernel = partial(_log_bf, analytic_prior(prior, RATE, "a rate"))
    return broadcast(kernel, successes=successes, trials=trials, null=null)
