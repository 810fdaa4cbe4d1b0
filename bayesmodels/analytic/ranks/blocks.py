"""Ranks as blocks of tied values, and the normal variables that lie behind them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats

# No latent value lies further than this beyond the outermost mean.
_REACH = 8.5


@dataclass(frozen=True, eq=False)
class Blocks:
    """For each distinct value in rising order, how many observations are of each of two kinds.

    In two samples the kinds are x and y, with latent means of ±δ/2. In signed ranks they are the
    positive and the negative values, whose latent magnitudes have the densities φ(t ∓ δ). There,
    `zeros` values of unknown sign make up the first block.
    """

    counts: np.ndarray
    is_signed: bool
    zeros: int = 0

    @classmethod
    def of_samples(cls, x: Floats, y: Floats, noise: float = 0.0) -> Blocks:
        """Values that differ by no more than rounding `noise` are tied."""
        return cls(
            _tally(np.concatenate([x, y]), np.arange(len(x) + len(y)) >= len(x), noise), False
        )

    @classmethod
    def of_differences(cls, differences: Floats, noise: float = 0.0) -> Blocks:
        nonzero = differences[abs(differences) > noise]
        counts, zeros = _tally(abs(nonzero), nonzero < 0, noise), len(differences) - len(nonzero)
        return cls(np.vstack([[[zeros, 0]], counts]) if zeros else counts, True, zeros)

    @property
    def sizes(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def log_null(self) -> float:
        """The log probability of the ranks at δ = 0."""
        signs = (self.n - self.zeros) * math.log(2) * self.is_signed
        return float(special.gammaln(self.sizes + 1).sum() - math.lgamma(self.n + 1) - signs)

    def means(self, deltas: Floats) -> Floats:
        """One row a δ, and one column a kind."""
        return np.outer(deltas, [1, -1]) * (1 if self.is_signed else 0.5)

    def range(self, deltas: Floats) -> tuple[Floats, Floats]:
        top = abs(self.means(deltas)[:, 0]) + _REACH
        return (0 * top if self.is_signed else -top), top


def _tally(values: Floats, is_second: np.ndarray, noise: float) -> np.ndarray:
    order = np.argsort(values)
    block = np.cumsum(np.diff(values[order], prepend=-np.inf) > noise) - 1
    size = 2 * (block.max(initial=-1) + 1)
    return np.bincount(2 * block + is_second[order], minlength=size).reshape(-1, 2)


def log_normal(scores: Floats) -> Floats:
    return -(scores * scores + LOG_2PI) / 2


def log_mass(lower: Floats, upper: Floats) -> Floats:
    """Of a standard normal between two scores, in either tail; -inf if they are out of order."""
    below, above = special.log_ndtr(lower), special.log_ndtr(upper)
    # log Φ keeps its digits in the upper tail too, where it is minus the mass that is left.
    with np.errstate(divide="ignore"):
        return above + np.log(-np.expm1(np.minimum(below - above, 0)))
