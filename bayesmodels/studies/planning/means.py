"""Planning a t-test, and the growth of equal groups of normal data."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.analytic.marginal import analytic_prior
from bayesmodels.analytic.ttest import ttest_log_bf
from bayesmodels.models.ttest import TTest
from bayesmodels.numerics.links import REAL
from bayesmodels.priors import Prior
from bayesmodels.records import Floats
from bayesmodels.studies.planning.design import Design
from bayesmodels.studies.planning.sampling import OneStatistic, facts_of, true_effect

# Beyond this noncentrality the numerator's own noise no longer matters, and SciPy slows down.
HUGE_SHIFT = 2e3


def begin_cells(true_means: Floats) -> Floats:
    """A state of true means, sample means and the error sum of squares.

    The means are those of the cells in any orthonormal basis, in units of σ.
    """
    return np.hstack([true_means, np.zeros((len(true_means), true_means.shape[1] + 1))])


def grow_cells(
    state: Floats, before: int, after: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Add a batch to every cell through its sufficient statistics; the means and the error SS."""
    cells, added = state.shape[1] // 2, after - before
    means, error = state[:, cells:-1], state[:, -1]
    surprise = state[:, :cells] + rng.standard_normal(means.shape) / math.sqrt(added) - means
    error += 2 * rng.standard_gamma(cells * (added - 1) / 2, len(state))
    error += before * added / after * (surprise**2).sum(axis=1)
    means += added / after * surprise
    return means, error


@dataclass(frozen=True)
class TStatistic(OneStatistic):
    symbol = "t"

    prior: Prior
    groups: int

    def log_bf(self, statistic: Floats, n: Floats) -> Floats:
        return ttest_log_bf(statistic, n, n if self.groups == 2 else None, self.prior)

    def cdf(self, statistic: float, n: float, effects: Floats) -> Floats:
        df, shift = self.groups * (n - 1), effects * math.sqrt(n / self.groups)
        moderate = np.abs(shift) < HUGE_SHIFT
        mass = np.full(len(effects), np.nan)
        mass[moderate] = special.nctdtr(df, shift[moderate], statistic)
        # SciPy is NaN far out in a tail, where the limit of a large shift is right as well.
        beyond = special.chdtr(df, df * (shift / (statistic or 1e-100)) ** 2)
        limit = np.where(
            shift * statistic > 0, np.where(shift > 0, 1 - beyond, beyond), statistic > shift
        )
        return np.where(np.isnan(mass), limit, mass)

    def begin(self, effects: Floats) -> Floats:
        return begin_cells(effects[:, None] * np.eye(self.groups)[0] / math.sqrt(self.groups))

    def advance(self, state: Floats, before: int, after: int, rng: np.random.Generator) -> Floats:
        means, error = grow_cells(state, before, after, rng)
        return means[:, 0] * np.sqrt(after * self.groups * (after - 1) / error)


def ttest(effect: Any, *, groups: int, prior: Any = None, alternative: str | None = None) -> Design:
    """The design of a `TTest`.

    Parameters
    ----------
    effect : float or Prior
        The true δ if H1 is true. For pairs, it is in standard deviations of the differences.
    groups : {1, 2}
        1 for one sample or pairs. With 2 independent groups, n is the size of each.
    prior, alternative
        As for `TTest`.
    """
    groups = checks.choice("groups", checks.count("groups", groups, 1), (1, 2))
    test = TTest.from_statistic(0, 2, prior=prior, alternative=alternative)
    tested = analytic_prior(test.hypotheses["H1"], REAL, "an effect size")
    truth = true_effect("effect", effect, REAL, 0, tested)
    title = "two-sample t-test" if groups == 2 else "one-sample or paired t-test"
    unit = "observations per group" if groups == 2 else "observations or pairs"
    return Design(TStatistic(tested, groups), truth, 0, 2, unit, facts_of(title, test, truth))
