"""The prior on the fixed effects, and the submodels that use some of them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesmodels.mixed.matrices import diagonal
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats


@dataclass(frozen=True, eq=False)
class Target:
    """A submodel: which fixed columns it has, and any contrasts that must be positive."""

    name: str
    columns: np.ndarray
    contrasts: Floats | None = None


@dataclass(frozen=True, eq=False)
class FixedPrior:
    """Groups of coefficients, each multivariate Cauchy: normal, given an inverse gamma g.

    Attributes
    ----------
    groups : ndarray
        Each fixed column's. The first, the intercept or the thresholds, are locations and have -1.
    scales : ndarray
        Each group's.
    metric : ndarray
        The prior precision at g = 1. A submodel has its own rows and columns of that.
    """

    groups: np.ndarray
    scales: Floats
    metric: Floats
    location_sd: float = math.inf

    @classmethod
    def spherical(cls, sizes: np.ndarray, scales: Floats) -> FixedPrior:
        """A flat intercept, and then groups of these sizes whose coefficients are all alike."""
        groups = np.append(-1, np.repeat(np.arange(len(sizes)), sizes))
        return cls(groups, scales, np.diag(1.0 * (groups >= 0)))

    @cached_property
    def locations(self) -> int:
        return int((self.groups < 0).sum())

    @cached_property
    def _members(self) -> Floats:
        return 1.0 * (self.groups[:, None] == np.arange(len(self.scales)))

    def sizes(self, columns: np.ndarray) -> Floats:
        """How many of some columns, marked along the last axis, each group has."""
        return columns @ self._members

    def precisions(self, g: Floats, columns: np.ndarray) -> Floats:
        groups = self.groups[columns]
        inverses = np.vstack([1 / g, np.zeros(g.shape[1])])[groups]
        precisions = self.metric[np.ix_(columns, columns)][:, :, None] * inverses
        diagonal(precisions)[: self.locations] = self.location_sd**-2.0
        return precisions

    def log_constants(self, columns: np.ndarray) -> Floats:
        """Half the log determinant of `precisions` at g = 1, for each row of `columns`.

        A flat prior has the density 1.
        """
        sd = self.location_sd
        located = self.locations * (LOG_2PI / 2 if sd == math.inf else -math.log(sd))
        is_skew = (self.metric != np.eye(len(self.metric))).any(axis=1) & (self.groups >= 0)
        if not is_skew.any():
            return np.full(len(columns), located)
        kinds, which = np.unique(columns & is_skew, axis=0, return_inverse=True)
        logs = [np.linalg.slogdet(self.metric[np.ix_(kind, kind)])[1] for kind in kinds]
        return located + np.array(logs)[which] / 2

    def squares(self, coefficients: Floats) -> Floats:
        """Each group's sum of squares, which is all that its g depends on."""
        return self._members.T @ (coefficients * (self.metric @ coefficients))
