"""Planning a t-test."""

import math
from dataclasses import dataclass

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.marginal import analytic_prior
from bayesmodels.analytic.ttest import ttest_log_bf
from bayesmodels.models.ttest.test import TTest
from bayesmodels.numerics.links import REAL
from bayesmodels.numerics.tails import noncentral_t_cdf
from bayesmodels.priors import Prior
from bayesmodels.records import Alternative, Floats
from bayesmodels.studies.planning.cells import begin_cells, grow_cells
from bayesmodels.studies.planning.plan import Design
from bayesmodels.studies.planning.sampling import OneStatistic, facts_of, true_effect


@dataclass(frozen=True)
class TStatistic(OneStatistic):
    symbol = "t"

    prior: Prior
    groups: int

    def log_bf(self, statistic: Floats, n: Floats) -> Floats:
        return ttest_log_bf(statistic, n, n if self.groups == 2 else None, self.prior)

    def cdf(self, statistic: float, n: float, effects: Floats) -> Floats:
        df, shift = self.groups * (n - 1), effects * math.sqrt(n / self.groups)
        return noncentral_t_cdf(df, shift, statistic)

    def begin(self, effects: Floats) -> Floats:
        return begin_cells(effects[:, None] * np.eye(self.groups)[0] / math.sqrt(self.groups))

    def advance(self, state: Floats, before: int, after: int, rng: np.random.Generator) -> Floats:
        means, error = grow_cells(state, before, after, rng)
        return means[:, 0] * np.sqrt(after * self.groups * (after - 1) / error)


def ttest(
    effect: float | Prior,
    *,
    groups: int,
    prior: Prior | None = None,
    alternative: Alternative | None = None,
) -> Design:
    """The design of a `TTest`.

    Parameters
    ----------
    effect : float or Prior
        The true δ if H1 is true. For pairs, it is in standard deviations of the differences.
    groups : {1, 2}
        1 for one sample or pairs. With 2 independent groups, n is the size of each.
    prior, alternative
        As for `TTest`.

    Examples
    --------
    >>> int(bm.planning.ttest(0.5, groups=2).sample_size(0.8)["n_needed"])
    120

    References
    ----------
    Schönbrodt and Wagenmakers (2018), Bayes factor design analysis.
    """
    groups = checks.choice("groups", checks.count("groups", groups, 1), (1, 2))
    test = TTest.from_statistic(0, 2, prior=prior, alternative=alternative)
    tested = analytic_prior(test.priors["H1"], REAL, "an effect size")
    truth = true_effect("effect", effect, REAL, 0, tested)
    title = "two-sample t-test" if groups == 2 else "one-sample or paired t-test"
    unit = "observations per group" if groups == 2 else "observations or pairs"
    return Design(TStatistic(tested, groups), truth, 0, 2, unit, facts_of(title, test, truth))
