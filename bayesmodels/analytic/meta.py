"""The likelihood of one effect size, given the t statistics of several studies."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bayesmodels.analytic.marginal import Likelihood
from bayesmodels.analytic.ttest import TLikelihood
from bayesmodels.numerics.links import REAL
from bayesmodels.numerics.peak import locate_peak
from bayesmodels.records import Floats

_STUDIES_AT_ONCE = 256


class MetaLikelihood(Likelihood):
    """The product of the studies' likelihoods, as one row, relative to an effect size of zero."""

    link, size = REAL, 1

    def __init__(self, studies: TLikelihood) -> None:
        self.studies = studies
        self.width = float((studies.anchor()[1] ** -2).sum() ** -0.5)

    def peak_of(self, log_likelihood: Callable[[Floats], Floats], precision: float) -> float:
        """Where a concave function of the common effect is largest, to a share of `width`."""
        peaks, widths = self.studies.anchor()
        bracket = (peaks - 3 * widths).min(), (peaks + 3 * widths).max()
        return locate_peak(log_likelihood, *bracket, precision * self.width)

    @cached_property
    def _mode(self) -> float:
        # A weighted mean of the studies' peaks is far from it when they disagree.
        return self.peak_of(self.log_ratio_at, 0.5)

    def anchor(self) -> tuple[Floats, Floats]:
        return np.array([self._mode]), np.array([self.width])

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        total, points = np.zeros(z.size), z.reshape(1, -1)
        for start in range(0, self.studies.size, _STUDIES_AT_ONCE):
            some = np.arange(start, min(start + _STUDIES_AT_ONCE, self.studies.size))
            total += self.studies.log_ratio(points, some).sum(axis=0)
        return total.reshape(z.shape)
