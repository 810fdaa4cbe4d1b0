"""Planning a binomial test."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.analytic.binomial import BinomialLikelihood
from bayesmodels.analytic.marginal import analytic_prior, log_marginal
from bayesmodels.errors import InputError
from bayesmodels.models.binomial.test import BinomialTest
from bayesmodels.numerics.links import RATE
from bayesmodels.priors import Prior
from bayesmodels.records import Alternative, Floats
from bayesmodels.studies.planning.boundaries import SCORES, decisions
from bayesmodels.studies.planning.plan import Design
from bayesmodels.studies.planning.sampling import Bounds, OneStatistic, facts_of, true_effect

_LONGEST_RECURSION = 20_000


@dataclass(frozen=True)
class Successes(OneStatistic):
    """The Bayes factor is smooth between whole counts, so the same search finds its boundaries."""

    symbol, spacing = "successes", 1

    prior: Prior
    null: float

    def _likelihood(self, successes: Floats, n: Floats) -> BinomialLikelihood:
        return BinomialLikelihood(successes, n, np.full(len(n), self.null))

    def log_bf(self, statistic: Floats, n: Floats) -> Floats:
        return log_marginal(self._likelihood(statistic, n), self.prior)[0]

    def grid(self, n: Floats) -> Floats:
        room = np.where(SCORES < 0, self.null, 1 - self.null) * n[:, None]
        shift = SCORES * np.sqrt(n * self.null * (1 - self.null))[:, None]
        grid = self.null * n[:, None] + shift * room / (room + np.abs(shift))
        grid[:, 0], grid[:, -1] = 0, n
        return grid

    def boundaries(self, sizes: np.ndarray, bounds: Bounds) -> Floats:
        edges = super().boundaries(sizes, bounds)
        edges = np.where([True, False, True, False], np.floor(edges), np.ceil(edges))
        edges[edges[:, 1] > edges[:, 2], 1:3] = np.nan
        return edges

    def cdf(self, statistic: float, n: float, effects: Floats) -> Floats:
        if not 0 <= statistic < n:
            return np.full(len(effects), float(statistic >= n))
        return special.betaincc(statistic + 1, n - statistic, effects)

    def begin(self, effects: Floats) -> Floats:
        return np.column_stack([effects, np.zeros(len(effects))])

    def advance(self, state: Floats, before: int, after: int, rng: np.random.Generator) -> Floats:
        state[:, 1] += rng.binomial(after - before, state[:, 0])
        return state[:, 1]

    def exact_stops(self, truth: Prior, looks: np.ndarray, edges: Floats) -> Floats | None:
        """Given a count, all its orders are equally likely whatever the rate.

        So the share of them that has not yet stopped is carried forward once, and multiplied by
        the count's marginal probability where they stop.
        """
        if looks[-1] > _LONGEST_RECURSION:
            return None
        n, stops = int(looks[0]), np.zeros((2, len(looks)))
        counts, going = np.arange(n + 1.0), np.ones(n + 1)
        for look, size in enumerate(looks.tolist()):
            while n < size:
                n += 1
                going = np.append(going * (1 - counts / n), 0) + np.append(
                    0, going * (counts + 1) / n
                )
                counts = np.append(counts, counts[-1] + 1)
            found = decisions(counts, edges[look])
            if (ending := (found != 0) & (going > 0)).any():
                likelihood = self._likelihood(counts[ending], np.full(ending.sum(), float(n)))
                chances = np.exp(log_marginal(likelihood, truth)[0] + likelihood.log_baseline())
                stops[:, look] = np.bincount(found[ending] < 0, chances * going[ending], 2)
                going[ending] = 0
            if not (alive := going.nonzero()[0]).size:
                break
            counts, going = (values[alive[0] : alive[-1] + 1] for values in (counts, going))
        return stops

    def ripple(self, n: int) -> int:
        return math.ceil(2 * math.sqrt(n / (self.null * (1 - self.null))))


def binomial(
    rate: float | Prior,
    *,
    null: float = 0.5,
    prior: Prior | None = None,
    alternative: Alternative | None = None,
) -> Design:
    """The design of a `BinomialTest`, whose n counts trials.

    Parameters
    ----------
    rate : float or Prior
        The true rate if H1 is true.
    null, prior, alternative
        As for `BinomialTest`.

    Examples
    --------
    >>> int(bm.planning.binomial(0.7).sample_size(0.8)["n_needed"])
    83

    References
    ----------
    Schönbrodt and Wagenmakers (2018), Bayes factor design analysis.
    """
    if not 0 < checks.finite("null", null) < 1:
        raise InputError(f"null must be above 0 and below 1 in a plan, not {null}.")
    test = BinomialTest(1, 2, null=null, prior=prior, alternative=alternative)
    tested = analytic_prior(test.priors["H1"], RATE, "a rate")
    truth = true_effect("rate", rate, RATE, null, tested)
    return Design(
        Successes(tested, null), truth, null, 1, "trials", facts_of("binomial test", test, truth)
    )
