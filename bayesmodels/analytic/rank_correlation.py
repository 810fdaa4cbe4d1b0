"""The likelihoods of Kendall's τ and Spearman's ρ."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from bayesmodels.analytic.correlation import DEFAULT_PRIOR, CorrelationLikelihood
from bayesmodels.analytic.marginal import Likelihood, over_part
from bayesmodels.analytic.tied_ranks import MOST_CELLS, RankTable, TiedRankLikelihood
from bayesmodels.errors import Argument, EvidenceError
from bayesmodels.numerics.links import Link
from bayesmodels.numerics.special import LOG_2PI, log_sum_exp, normalised
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats

_MOST_DRAWS, _FEWEST_DRAWS, _VALUES_DRAWN = 2**15, 2**10, 2**24
_VALUES_AT_ONCE = 2**18
_BINS = 256
# The second is that of 25 effective draws.
_GOOD_ENOUGH, _LARGEST_ERROR = 0.02, 0.2
# Skewed weights flatter their own spread.
_CAUTION = 1.5


@dataclass(frozen=True)
class RankLink(Link):
    """A rank correlation c of normal pairs, on the line of their correlation.

    That correlation is ``sin(angle·c) / sin(angle)``.
    """

    lower: float = -1.0
    upper: float = 1.0
    angle: float = math.pi / 2

    def _gaps(self, value: Any, xp: ModuleType) -> tuple[Any, Any]:
        """1 + ρ and 1 - ρ, up to a factor, as products that keep their digits at both ends."""
        up, down = self.angle * (1 + value) / 2, self.angle * (1 - value) / 2
        return xp.sin(up) * xp.cos(down), xp.sin(down) * xp.cos(up)

    def to_line(self, value: Any, xp: ModuleType = np) -> Any:
        above, below = self._gaps(xp.clip(value, -1.0, 1.0), xp)
        with np.errstate(divide="ignore"):
            return xp.log(above) - xp.log(below)

    def to_value(self, z: Any) -> Any:
        return np.clip(np.arcsin(np.tanh(z / 2) * math.sin(self.angle)) / self.angle, -1, 1).round(
            15
        )

    def log_stretch(self, value: Any, xp: ModuleType = np) -> Any:
        above, below = self._gaps(value, xp)
        constant = self.angle * math.sin(self.angle) / 2
        return xp.log(constant * xp.cos(self.angle * value) / (above * below))


KENDALL, SPEARMAN = RankLink(), RankLink(angle=math.pi / 6)


class KendallLikelihood(Likelihood):
    """The standardised τ is asymptotically normal around 1.5τ√n (van Doorn and others, 2018)."""

    link, size = KENDALL, 1

    def __init__(self, tau: float, n: int) -> None:
        self.statistic = tau * math.sqrt(9 * n * (n - 1) / (2 * (2 * n + 5)))
        self.slope = 1.5 * math.sqrt(n)
        self.log_baseline = -(self.statistic**2 + LOG_2PI) / 2

    def anchor(self) -> tuple[Floats, Floats]:
        peak = self.statistic / self.slope
        nearer = peak - math.copysign(min(1 / self.slope, 0.5), peak)
        line = self.link.to_line(np.array([peak, nearer]))
        return line[:1], abs(np.diff(line))

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        shift = self.slope * self.link.to_value(z)
        return shift * (self.statistic - shift / 2)


class _LatentPearson(CorrelationLikelihood):
    link = SPEARMAN


class SpearmanLikelihood(Likelihood):
    """By whichever of two simulations has the smaller error under the default prior."""

    link, size = SPEARMAN, 1

    def __init__(self, x: Floats, y: Floats) -> None:
        x_ranks, y_ranks = (np.unique(values, return_inverse=True)[1] for values in (x, y))
        self._route: _SortedSamples | TiedRankLikelihood = _SortedSamples(x_ranks, y_ranks)
        usual = (DEFAULT_PRIOR.parts or ())[0]
        error, table = self._route.sampling_error(usual), RankTable(x_ranks, y_ranks)
        if error > _GOOD_ENOUGH and len(table.counts) <= MOST_CELLS:
            other = TiedRankLikelihood(table, SPEARMAN)
            # The first route's weights are the more skewed, so its error is the less sure.
            self._route = other if other.sampling_error(usual) < 2 * error else self._route

    def anchor(self) -> tuple[Floats, Floats]:
        return self._route.anchor()

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        return self._route.log_ratio(z, rows)

    def prepare(self, part: Part) -> float:
        if (error := self._route.sampling_error(part)) > _LARGEST_ERROR:
            raise EvidenceError(
                "Spearman's likelihood cannot be simulated well enough for a correlation so near "
                "to perfect, or so far from this hypothesis. Use ",
                Argument("method", "kendall"),
                ".",
            )
        return _CAUTION * error


class _SortedSamples(Likelihood):
    """Pearson's likelihood, averaged over independent normal samples put in the observed orders.

    Ties are broken at random. The draws have a fixed seed, and are gathered in narrow bins of r.
    """

    link, size = SPEARMAN, 1

    def __init__(self, *ranks: np.ndarray) -> None:
        self.n, rng = len(ranks[0]), np.random.default_rng(0)
        self.draws = int(np.clip(_VALUES_DRAWN // self.n, _FEWEST_DRAWS, _MOST_DRAWS))
        # Sorted, so that the order of the rows changes nothing.
        order, step = np.lexsort(ranks), max(1, _VALUES_AT_ONCE // self.n)
        r = np.concatenate([
            np.vecdot(*(_scores(each[order], min(step, self.draws - start), rng) for each in ranks))
            for start in range(0, self.draws, step)
        ])  # fmt: skip
        z = np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15))
        bins = np.unique(((z - z.min()) * (_BINS / np.ptp(z))).astype(int), return_inverse=True)[1]
        self._counts = np.bincount(bins)
        centres = np.bincount(bins, z) / self._counts
        self._pearson = _LatentPearson(centres, np.full(len(centres), float(self.n)))

    @cached_property
    def _log_shares(self) -> Floats:
        return np.log(self._counts / self.draws)

    def anchor(self) -> tuple[Floats, Floats]:
        peaks, widths = self._pearson.anchor()
        return np.array([np.average(peaks, weights=self._counts)]), widths[:1]

    def log_ratio(self, z: Floats, rows: np.ndarray) -> Floats:
        def average(points: Floats) -> Floats:
            each = np.broadcast_to(points, (self._pearson.size, len(points)))
            logs = self._pearson.log_ratio(each, np.arange(len(each)))
            return log_sum_exp(logs + self._log_shares[:, None], axis=0)

        parts = np.array_split(z.ravel(), 1 + z.size // 256)
        return np.concatenate([average(part) for part in parts]).reshape(z.shape)

    def sampling_error(self, part: Part) -> float:
        logs = over_part(self._pearson, part)[0] + self._log_shares
        if not np.isfinite(logs).any():
            return 0.0
        return math.sqrt(max((normalised(logs) ** 2 / self._counts).sum() - 1 / self.draws, 0))


def _scores(ranks: np.ndarray, draws: int, rng: np.random.Generator) -> Floats:
    """Normal samples in the order of the ranks, each centred and of length 1."""
    values = np.sort(rng.standard_normal((draws, len(ranks))), axis=1)
    values -= values.mean(axis=1, keepdims=True)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    has_ties = ranks.max() + 1 < len(ranks)
    places = np.argsort(ranks + rng.random(values.shape if has_ties else (1, 1)) / 2, axis=1)
    scores = np.empty_like(values)
    np.put_along_axis(scores, places, values, axis=1)
    return scores
