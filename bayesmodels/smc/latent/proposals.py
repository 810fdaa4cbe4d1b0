"""Where each group's values are drawn: about its mode, and a few where they usually lie."""

from dataclasses import dataclass, replace

import numpy as np

from bayesmodels.numerics.banded import BandedFactor
from bayesmodels.numerics.lattice import LatticeRule
from bayesmodels.records import Floats


@dataclass(frozen=True)
class Guess:
    """A regression of the groups' values on the other variables, with its residuals' spread."""

    median: Floats
    low: Floats
    high: Floats
    coefficients: Floats
    spread: Floats

    @classmethod
    def fit(cls, rest: Floats, values: Floats) -> "Guess":
        low, high = np.quantile(rest, [0.002, 0.998], axis=0)
        guess = cls(np.median(values, axis=0), low, high, np.empty(0), np.empty(0))
        features = guess._features(rest)
        deviations = np.clip(values - guess.median, -6, 6).reshape(len(rest), -1)
        gram = features.T @ features + 0.1 * np.eye(features.shape[1])
        guess = replace(guess, coefficients=np.linalg.solve(gram, features.T @ deviations))
        spread = (values - guess(rest)).std(axis=0)
        return replace(guess, spread=np.where(spread > 0, spread, 1))

    def _features(self, rest: Floats) -> Floats:
        places = (rest - (self.low + self.high) / 2) / (self.high - self.low + 1e-300)
        return np.column_stack([np.ones(len(rest)), np.clip(np.nan_to_num(places), -0.7, 0.7)])

    def __call__(self, rest: Floats) -> Floats:
        shifts = self._features(rest) @ self.coefficients
        return self.median + shifts.reshape(len(rest), *self.median.shape)


@dataclass(frozen=True)
class GroupProposal:
    """For each case and group, a centre, the factor of a precision, and a lattice about them.

    Where several proposals overlap, each answers for a share in proportion to the square of its
    density times its `priority`: the power heuristic of Veach and Guibas (1995).
    """

    centres: Floats
    factor: BandedFactor
    rule: LatticeRule
    priority: float = 1.0

    def values(self, shifts: Floats) -> Floats:
        """The draws along a new first axis. A row of shifts serves all its consecutive cases."""
        scores = self.rule.scores(shifts).repeat(len(self.centres) // len(shifts), axis=1)
        return self.centres + self.factor.solve(scores, transposed=True) if scores.size else scores

    def scores(self, values: Floats) -> Floats:
        return self.factor.whiten(values - self.centres)

    def log_density(self, values: Floats) -> Floats:
        return self.rule.log_density(self.scores(values)) + self.factor.log_determinant


def log_shares(proposals: list[GroupProposal], values: Floats) -> tuple[Floats, Floats]:
    """The log of each proposal's share at these values, and of its density."""
    densities = np.array([each.log_density(values) for each in proposals])
    priorities = np.log([each.priority for each in proposals])
    claims = 2 * (densities.T + priorities).T
    return claims - np.logaddexp.reduce(claims), densities
