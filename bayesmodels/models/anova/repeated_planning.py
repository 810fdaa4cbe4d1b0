"""Simulated studies of a balanced repeated-measures or mixed design, by error stratum.

The integral is that of `analytic.factorial`, for thousands of studies at once: its grids cover
only what these studies make likely, and are spaced for an error of about 1e-3.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesmodels.analytic import factorial
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.records import Floats
from bayesmodels.studies.planning.cells import begin_cells, grow_cells
from bayesmodels.studies.planning.sampling import Sampler

_STUDIES_AT_ONCE = 250
_NEGLIGIBLE_NATS = 9.0
# The trapezoid rule's step, in standard deviations of its integrand.
_STEP = 1.3


@dataclass(frozen=True, eq=False)
class PlannedStratum:
    """The terms that share one within-subject part, which has `width` degrees of freedom.

    `variance` is its true mean square over the error's. `precision` is c·r²/2 of its random term,
    and zero for the error's own stratum.
    """

    terms: np.ndarray
    width: int
    variance: float
    precision: float


@dataclass(frozen=True, eq=False)
class RepeatedInclusion(Sampler):
    """One term's matched-models Bayes factor. The last of the `strata` is the error's.

    `precisions` are each term's c·r²/2 with one subject a group, `without` is the membership of
    the matched models that lack the term, and `effects` are the other terms' Cohen's f.
    """

    term: int
    df: np.ndarray
    precisions: Floats
    without: np.ndarray
    effects: Floats
    groups: int
    strata: Sequence[PlannedStratum]

    def _starts(self, stratum: PlannedStratum) -> np.ndarray:
        return np.append(0, self.df[stratum.terms].cumsum())

    def begin(self, effects: Floats) -> Floats:
        sizes, states = np.tile(self.effects, (len(effects), 1)), []
        sizes[:, self.term] = effects
        for stratum in self.strata:
            means = np.zeros((len(effects), self.groups * stratum.width))
            means[:, self._starts(stratum)[:-1]] = sizes[:, stratum.terms]
            states.append(begin_cells(means * math.sqrt(means.shape[1])))
        return np.hstack(states)

    def advance(self, state: Floats, before: int, after: int, rng: np.random.Generator) -> Floats:
        squares, residuals = np.zeros((len(state), len(self.df))), []
        ends = np.cumsum([2 * self.groups * stratum.width + 1 for stratum in self.strata])
        for stratum, own in zip(self.strata, np.split(state, ends[:-1], axis=1), strict=True):
            means, error = grow_cells(own, before, after, rng)
            running = np.pad((means**2).cumsum(axis=1), ((0, 0), (1, 0)))
            sums = np.diff(running[:, self._starts(stratum)])
            squares[:, stratum.terms] = stratum.variance * after * sums
            residuals.append(stratum.variance * error)
        return self.log_bf(squares, np.transpose(residuals), after)

    def log_bf(self, squares: Floats, residuals: Floats, n: int) -> Floats:
        """From each study's sums of squares, as (studies, terms) and (studies, strata)."""
        squares, residuals = squares / residuals[:, -1:], residuals / residuals[:, -1:]
        # Studies with large effects need longer grids, so like goes with like.
        order, result = np.argsort(squares[:, self.term]), np.empty(len(squares))
        for rows in np.array_split(order, math.ceil(len(order) / _STUDIES_AT_ONCE)):
            result[rows] = self._of_similar(squares[rows], residuals[rows], n)
        return result

    def _log_taus(self, squares: Floats, residuals: Floats, df: Floats) -> Floats:
        """Half the error's precision, in units of its sum of squares, wherever it is likely."""
        error, total = self.strata[-1], df.sum() + self.df.sum()
        lowest = df[-1] / (1 + squares[:, error.terms].sum(axis=1).max())
        # A stratum's variance exceeds the error's, by a share that its prior keeps above zero.
        crowding = np.array([stratum.precision for stratum in self.strata]) / df
        pulled = df / residuals.min(axis=0) * (1 + 2 * np.maximum(crowding, crowding ** (1 / 3)))
        highest, tail = min(pulled.max(), total), math.sqrt(4 * _NEGLIGIBLE_NATS / df[-1])
        first = math.log(lowest / 2) - tail - _NEGLIGIBLE_NATS / df[-1]
        step = min(_STEP * math.sqrt(2 / total), 0.6)
        return np.arange(first, math.log(highest / 2) + math.log1p(tail) + step, step)

    def _of_similar(self, squares: Floats, residuals: Floats, n: int) -> Floats:
        df = np.array([self.groups * (n - 1.0) * stratum.width for stratum in self.strata])
        log_taus = self._log_taus(squares, residuals, df)
        taus, including = np.exp(log_taus), self.without | (np.arange(len(self.df)) == self.term)
        models = np.vstack([including, self.without])
        logs = (df.sum() + self.df.sum()) / 2 * log_taus
        for stratum, residual, own_df in zip(self.strata, residuals.T, df, strict=True):
            patterns, which = np.unique(models[:, stratum.terms], axis=0, return_inverse=True)
            halves = squares.T[stratum.terms, :, None] * taus
            tables = self._stratum(stratum, patterns, halves, residual[:, None] * taus, own_df, n)
            logs = logs + tables[which]
        with_term, without = log_sum_exp(log_sum_exp(logs).reshape(2, len(including), -1), axis=1)
        return with_term - without

    def _stratum(
        self,
        stratum: PlannedStratum,
        patterns: np.ndarray,
        halves: Floats,
        residual: Floats,
        df: float,
        n: int,
    ) -> Floats:
        """Its factor for each pattern of its terms, as (patterns, studies, τ)."""
        widths, bases, log_weights = self.df[stratum.terms], np.ones(1), np.zeros(1)
        df += widths.sum()
        if stratum.precision:
            largest = (residual + halves.sum(axis=0)).max()
            bases, log_weights = _variances(residual.min(), largest, df, stratum.precision)
        present = {
            j: _log_term(halves[j], widths[j], n * self.precisions[stratum.terms[j]], bases)
            for j in patterns.any(axis=0).nonzero()[0]
        }
        tables = []
        for inside in patterns:
            logs = (residual + halves[~inside].sum(axis=0))[..., None] / -bases
            logs += log_weights - (df - widths[inside].sum()) / 2 * np.log(bases)
            for j in inside.nonzero()[0]:
                logs += present[j]
            tables.append(log_sum_exp(logs))
        return np.array(tables)


def _variances(least: float, most: float, df: float, precision: float) -> tuple[Floats, Floats]:
    """A stratum's variance over the error's, and log weights, for a range of half squares."""
    step = 0.25 / math.sqrt(1 + df / 2)
    top = math.log(1 + 2 * most / df + precision) + 2 + 4 * _NEGLIGIBLE_NATS / df
    x = np.arange(-math.log(df + 40), top - math.log(precision), step)
    bases, log_priors = 1 + precision * np.exp(x), -x / 2 - np.exp(-x)
    logs = log_priors - df / 2 * np.log(bases) - np.array([[least], [most]]) / bases
    likely = (logs > logs.max(axis=1, keepdims=True) - _NEGLIGIBLE_NATS).any(axis=0).nonzero()[0]
    sharpest = max(-np.diff(row, 2)[row.argmax() - 1] for row in logs)
    kept = slice(likely[0], likely[-1] + 1, max(int(min(_STEP / sharpest**0.5, 0.7 / step)), 1))
    return bases[kept], log_priors[kept]


def _log_term(halves: Floats, df: int, precision: float, bases: Floats) -> Floats:
    """A term's factor when it is in the model, with one more axis for the stratum's variance."""
    from scipy.interpolate import CubicSpline

    places = np.log1p(halves / bases[0])
    knots = np.arange(places.min(), places.max() + 0.8, 0.2)
    table = factorial.log_term(np.expm1(knots) * bases[0], df, 2 * precision, 1.0, bases)
    return CubicSpline(knots, table)(places)
