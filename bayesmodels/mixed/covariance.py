"""The prior on the random effects' covariances, in scores that are about standard normal."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats

# Well below this, an SD hardly changes the likelihood's shape.
SMALL_SD = 0.5


def half_t(scores: Floats) -> Floats:
    """Half Student-t(3, 0, 1) values from their normal scores."""
    return np.maximum(-special.stdtrit(3, special.ndtr(-scores) / 2), 1e-12)


def _log_normal(scores: Floats) -> Floats:
    return -(scores * scores + LOG_2PI) / 2


def _sd(scores: Floats, scale: float | None) -> Floats:
    if scale is None:
        return half_t(scores)
    return scale / np.maximum(-special.ndtri_exp(special.log_ndtr(scores) - math.log(2)), 1e-15)


@dataclass(frozen=True)
class Block:
    """Random terms whose columns are all correlated, or else one term with independent columns.

    A Wishart(q + 3, I) matrix is D R D, with R ~ LKJ(2) and independent chi-squared D². Rescaling
    each term leaves R, and Dirichlet shares of the term's variance. Both are made of independent
    betas: R of its partial correlations (Lewandowski, Kurowicka and Joe, 2009), and the shares
    by breaking a stick.

    Attributes
    ----------
    widths : tuple of int
        Each term's number of columns.
    scales : tuple
        For each term, None for a half Student-t SD, or the scale of Rouder's prior.
    """

    widths: tuple[int, ...]
    scales: tuple[float | None, ...]
    correlated: bool

    @property
    def width(self) -> int:
        return sum(self.widths)

    @cached_property
    def beta_shapes(self) -> Floats:
        """Two rows: the partial correlations row by row, and then the breaks term by term."""
        if not self.correlated:
            return np.empty((2, 0))
        q, half_df = self.width, (self.width + 3) / 2
        shapes = [(1 + (q - k) / 2,) * 2 for row in range(q) for k in range(row)]
        shapes += [(half_df, half_df * left) for w in self.widths for left in range(w - 1, 0, -1)]
        return np.array(shapes, dtype=float).reshape(-1, 2).T

    @property
    def size(self) -> int:
        return len(self.widths) + self.beta_shapes.shape[1]

    def _log_odds(self, scores: Floats) -> tuple[Floats, Floats]:
        """Of the betas, whose scores are these standardised; and their SDs."""
        a, b = self.beta_shapes[:, :, None]
        sds = np.sqrt(special.zeta(2, a) + special.zeta(2, b))
        return special.psi(a) - special.psi(b) + sds * scores[len(self.widths) :], sds

    def log_prior(self, scores: Floats) -> Floats:
        """The density of each score."""
        normal = _log_normal(scores[: len(self.widths)])
        if not self.correlated:
            return normal
        (a, b), (log_odds, sds) = self.beta_shapes[:, :, None], self._log_odds(scores)
        betas = a * log_odds - (a + b) * np.logaddexp(0, log_odds) - special.betaln(a, b)
        return np.vstack([normal, betas + np.log(sds)])

    def parameters(self, scores: Floats) -> tuple[Floats, Floats]:
        """The terms' SDs, and the betas."""
        sds = np.array([_sd(own, scale) for own, scale in zip(scores, self.scales, strict=False)])
        return sds, special.expit(self._log_odds(scores)[0]) if self.correlated else sds[:0]

    def factor(self, sds: Floats, betas: Floats) -> Floats:
        """The Cholesky factor, from the `parameters`."""
        factor = np.zeros((self.width, self.width, sds.shape[1]))
        for row, column, value in self.entries(sds, betas):
            factor[row, column] = value
        return factor

    def outline(self, scores: Floats) -> tuple[Floats, Floats]:
        """The terms' SDs, and the covariances that those leave open, each relative to its SDs."""
        sds, betas = self.parameters(scores)
        if not len(betas):
            return sds, betas
        factor = (
            self.factor(sds, betas) / np.hypot(sds, SMALL_SD).repeat(self.widths, axis=0)[:, None]
        )
        is_open = np.tri(self.width, k=-1) + np.diag(np.repeat(self.widths, self.widths) > 1) > 0
        return sds, np.einsum("abn,cbn->acn", factor, factor)[is_open]

    def entries(self, sds: Sequence[Any] | Floats, betas: Any) -> Iterator[tuple[int, int, Any]]:
        """The rows, columns and values of the Cholesky factor, in NumPy or PyTensor."""
        if not self.correlated:
            yield from ((row, row, sds[0]) for row in range(self.width))
            return
        spreads, place = [], self.width * (self.width - 1) // 2
        for term, width in enumerate(self.widths):
            stick = width * sds[term] ** 2
            for _ in range(width - 1):
                spreads.append((stick * betas[place]) ** 0.5)
                stick, place = stick * (1 - betas[place]), place + 1
            spreads.append(stick**0.5)
        for row, left in enumerate(spreads):
            for column in range(row):
                beta = betas[row * (row - 1) // 2 + column]
                yield row, column, left * (2 * beta - 1)
                left = left * 2 * (beta * (1 - beta)) ** 0.5
            yield row, row, left

    @property
    def free_entries(self) -> Floats:
        """The matrices of which the Cholesky factor is any weighted sum."""
        if not self.correlated:
            return np.eye(self.width)[None]
        cells = np.eye(self.width**2).reshape(-1, self.width, self.width)
        return cells[np.tri(self.width, dtype=bool).ravel()]


@dataclass(frozen=True, eq=False)
class Grouping:
    """A random factor. The blocks divide each level's effects, in order."""

    levels: int
    blocks: tuple[Block, ...]

    @cached_property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @property
    def size(self) -> int:
        return self.levels * self.width

    @cached_property
    def free_entries(self) -> Floats:
        """Its blocks', each in its place."""
        pieces, start = [], 0
        for block in self.blocks:
            sides = start, self.width - (start := start + block.width)
            pieces.append(np.pad(block.free_entries, ((0, 0), sides, sides)))
        return np.concatenate(pieces)


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """The scores are those of the blocks in turn, and then any dispersion's.

    Attributes
    ----------
    groupings : tuple
        The first is eliminated level by level. The others are called crossed.
    """

    groupings: tuple[Grouping, ...] = ()
    has_dispersion: bool = False

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for grouping in self.groupings for block in grouping.blocks]

    @cached_property
    def is_spread(self) -> np.ndarray:
        """Which scores are those of an SD or of the dispersion."""
        own = (np.arange(block.size) < len(block.widths) for block in self.blocks)
        return np.concatenate([*own, np.ones(int(self.has_dispersion), dtype=bool)])

    @property
    def dimensions(self) -> int:
        return len(self.is_spread)

    @cached_property
    def crossed_size(self) -> int:
        return sum(grouping.size for grouping in self.groupings[1:])

    def by_block(self, scores: Floats) -> Iterator[tuple[Block, Floats]]:
        start = 0
        for block in self.blocks:
            yield block, scores[start : (start := start + block.size)]

    def log_prior(self, scores: Floats) -> Floats:
        """The density of each score."""
        own = (block.log_prior(some) for block, some in self.by_block(scores))
        return np.vstack([*own, _log_normal(scores[self.dimensions - self.has_dispersion :])])

    def factors(self, scores: Floats) -> list[Floats]:
        """The Cholesky factor Λ of each grouping's covariance."""
        factors, remaining = [], self.by_block(scores)
        for grouping in self.groupings:
            factor, start = np.zeros((grouping.width, grouping.width, scores.shape[1])), 0
            for _, (block, own) in zip(grouping.blocks, remaining, strict=False):
                span = slice(start, start := start + block.width)
                factor[span, span] = block.factor(*block.parameters(own))
            factors.append(factor)
        return factors

    def outline(self, scores: Floats) -> tuple[Floats, Floats]:
        """What the likelihood's shape depends on smoothly, for regressions on the scores.

        First the log of each SD and the dispersion, after adding a small one; then the covariances.
        """
        parts = [block.outline(own) for block, own in self.by_block(scores)]
        sds, covariances = map(
            np.vstack, zip(*parts, (self.dispersion(scores), scores[:0]), strict=True)
        )
        return np.log(np.hypot(sds, SMALL_SD)), covariances

    @cached_property
    def free_size(self) -> int:
        """How many parameters the factors have without a prior."""
        return sum(math.comb(b.width + 1, 2) if b.correlated else 1 for b in self.blocks)

    def free_factors(self, values: Floats) -> list[Floats]:
        """The factors, from the weights of their `free_entries`."""
        entries = [grouping.free_entries for grouping in self.groupings]
        parts = np.split(values, np.cumsum(list(map(len, entries)), dtype=int))
        return [np.tensordot(e, own, (0, 0)) for e, own in zip(entries, parts, strict=False)]

    @property
    def is_free_diagonal(self) -> np.ndarray:
        own = (np.trace(g.free_entries, axis1=1, axis2=2) > 0 for g in self.groupings)
        return np.concatenate([*own, np.empty(0, dtype=bool)])

    def dispersion(self, scores: Floats) -> Floats:
        """(1, draws), or (0, draws) if there is none."""
        return half_t(scores[self.dimensions - self.has_dispersion :])
