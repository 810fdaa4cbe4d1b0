"""The prior on the covariance of one level's random effects, as a map from standard normals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayesmodels.records import Floats


def half_t(scores: Floats) -> Floats:
    """Half Student-t(3, 0, 1) values from their normal scores."""
    return np.maximum(-special.stdtrit(3, special.ndtr(-scores) / 2), 1e-12)


def _sd(scores: Floats, scale: float | None) -> Floats:
    if scale is None:
        return half_t(scores)
    return scale / (2**0.5 * special.erfinv(special.ndtr(-scores)))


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

    @property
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

    def parameters(self, scores: Floats) -> tuple[Floats, Floats]:
        """The SDs and the betas, each (parameters, draws), from scores (draws, size)."""
        sds = np.array([_sd(scores[:, i], scale) for i, scale in enumerate(self.scales)])
        betas = special.betaincinv(*self.beta_shapes, special.ndtr(scores[:, len(sds) :]))
        return sds, betas.T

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

    def factor(self, scores: Floats) -> Floats:
        """Cholesky factors (draws, width, width)."""
        factor = np.zeros((len(scores), self.width, self.width))
        for row, column, value in self.entries(*self.parameters(scores)):
            factor[:, row, column] = value
        return factor

    @property
    def free_entries(self) -> Floats:
        """For maximum likelihood: the matrices of which the factor is any weighted sum."""
        if not self.correlated:
            return np.eye(self.width)[None]
        cells = np.eye(self.width**2).reshape(-1, self.width, self.width)
        return cells[np.tri(self.width, dtype=bool).ravel()]
