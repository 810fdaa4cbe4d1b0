"""A mixed model's rows as arrays, and the submodels that are to be integrated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from bayesmodels.mixed.covariance import Block, half_t
from bayesmodels.mixed.families import Family, Gaussian
from bayesmodels.records import Floats


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's level and columns. The blocks divide the columns, in order."""

    codes: np.ndarray
    levels: int
    columns: Floats
    blocks: tuple[Block, ...]

    @property
    def width(self) -> int:
        return self.columns.shape[1]

    @property
    def size(self) -> int:
        return self.levels * self.width

    @cached_property
    def positions(self) -> np.ndarray:
        """Where each row's columns stand among the effects, which go level by level."""
        return self.codes[:, None] * self.width + np.arange(self.width)

    def spread(self, columns: Floats) -> sparse.csr_array:
        """The design matrix that has these values in place of the columns."""
        parts = columns.ravel(), self.positions.ravel(), np.arange(len(columns) + 1) * self.width
        return sparse.csr_array(parts, shape=(len(columns), self.size))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        return self.spread(self.columns)


@dataclass(frozen=True, eq=False)
class Problem:
    """η = offset + fixed · coefficients + random effects, on rows that each occur `counts` times.

    Attributes
    ----------
    fixed : ndarray
        Starts with the intercept's column, or with a column of zeros for each threshold.
    groupings : tuple
        The one with the most effects first. The others are called crossed.
    constant : float
        The part of the log likelihood that the family leaves out.
    """

    family: Family
    counts: Floats
    offset: Floats
    fixed: Floats
    groupings: tuple[Grouping, ...]
    constant: float

    @property
    def is_gaussian(self) -> bool:
        return isinstance(self.family, Gaussian)

    @property
    def locations(self) -> int:
        return self.family.thresholds or 1

    @property
    def has_dispersion(self) -> bool:
        """σ is integrated exactly, so only the negative binomial's is a hyperparameter."""
        return self.family.has_spread and not self.is_gaussian

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for grouping in self.groupings for block in grouping.blocks]

    @cached_property
    def dimensions(self) -> int:
        """The hyperparameters that all submodels have: the blocks', and then any dispersion."""
        return sum(block.size for block in self.blocks) + self.has_dispersion

    @cached_property
    def crossed_size(self) -> int:
        return sum(grouping.size for grouping in self.groupings[1:])

    @cached_property
    def crossed_matrix(self) -> sparse.csr_array:
        return self.side_by_side([grouping.matrix for grouping in self.groupings[1:]])

    def side_by_side(self, matrices: Sequence[sparse.csr_array]) -> sparse.csr_array:
        empty = sparse.csr_array((len(self.counts), 0))
        return sparse.hstack(matrices, format="csr") if matrices else empty

    @cached_property
    def level_sums(self) -> sparse.csr_array:
        """Sums the rows of each level of the first grouping, each as often as it occurs."""
        first, rows = self.groupings[0], np.arange(len(self.counts))
        return sparse.csr_array((self.counts, (first.codes, rows)), (first.levels, len(rows)))

    def by_block(self, values: Floats, size: Callable[[Block], int]) -> list[Floats]:
        """The leading columns of `values`, divided among the blocks."""
        return np.split(values, np.cumsum(list(map(size, self.blocks)), dtype=int), axis=1)[:-1]

    def assembled(self, pieces: Sequence[Floats]) -> list[Floats]:
        """Each grouping's block-diagonal matrices, from each block's (draws, width, width)."""
        matrices, remaining = [], iter(pieces)
        for grouping in self.groupings:
            matrix, start = np.zeros((len(pieces[0]), grouping.width, grouping.width)), 0
            for block in grouping.blocks:
                span = slice(start, start := start + block.width)
                matrix[:, span, span] = next(remaining)
            matrices.append(matrix)
        return matrices

    def factors(self, scores: Floats) -> list[Floats]:
        """The Cholesky factors of each grouping's covariance, from scores (draws, dimensions)."""
        pairs = zip(self.blocks, self.by_block(scores, lambda block: block.size), strict=True)
        return self.assembled([block.factor(own) for block, own in pairs])

    def dispersion(self, scores: Floats) -> Floats:
        """(1, draws), or (0, draws) if there is none."""
        return half_t(scores[:, self.dimensions - self.has_dispersion :].T)


@dataclass(frozen=True, eq=False)
class Target:
    """A submodel, whose coefficients are the locations and then groups that each share a g.

    Attributes
    ----------
    expansion : ndarray
        Maps them to the problem's fixed columns.
    sizes, scales : ndarray
        Of each group's Cauchy prior.
    """

    name: str
    expansion: Floats
    sizes: np.ndarray
    scales: Floats

    @property
    def width(self) -> int:
        return self.expansion.shape[1]

    def squares(self, coefficients: Floats) -> Floats:
        """Each group's sum of squares along the last axis."""
        members = np.repeat(np.eye(len(self.sizes)), self.sizes, axis=0)
        return coefficients[..., self.width - len(members) :] ** 2 @ members

    def precisions(self, g: Floats, location_sd: float) -> Floats:
        """Of each coefficient's prior, from g (draws, groups)."""
        locations = np.full((len(g), self.width - self.sizes.sum()), location_sd**-2.0)
        return np.hstack([locations, np.repeat(1 / g, self.sizes, axis=1)])
