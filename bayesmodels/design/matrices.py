"""From a design's rows to the cross-products of any of its models."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels import limits
from bayesmodels.analytic.cross_products import CrossProducts
from bayesmodels.analytic.linear_model import Group, LinearModel
from bayesmodels.design import screening
from bayesmodels.design.coding import Standardised
from bayesmodels.design.formula import Term
from bayesmodels.design.predictors import Predictors
from bayesmodels.design.random_terms import RandomTerm
from bayesmodels.errors import Argument
from bayesmodels.records import Floats

if TYPE_CHECKING:
    from scipy import sparse

COVARIATES: Term = ()
_VALUES_AT_ONCE = 2_000_000
# The smallest ratio of error to total SD that differences of cross-products resolve.
_RESOLUTION = 1e-5


@dataclass(frozen=True, eq=False)
class Compiled:
    """One model. `expansion` maps its intercept and fixed coefficients to the design's columns.

    `columns` gives, for each term and for `COVARIATES` together, its place among those.
    """

    model: LinearModel
    expansion: Floats
    columns: Mapping[Term, np.ndarray]


class Matrices:
    """The work on a design's rows that all its models share."""

    def __init__(self, predictors: Predictors, response: Standardised) -> None:
        self.predictors, self.fixed = predictors, 1 + sum(map(len, predictors.spans.values()))
        self.response = response
        widths = {grouping.name: 0 for grouping in predictors.groupings}
        for term in predictors.random_terms:
            widths[term.grouping.name] += term.width * len(term.grouping.levels)
        widest = max(widths, key=widths.__getitem__, default=None)
        self.blocked = [term for term in predictors.random_terms if term.grouping.name == widest]
        self.crossed = [term for term in predictors.random_terms if term.grouping.name != widest]
        self.random_terms = [*self.blocked, *self.crossed]
        self.crossed_sizes = [term.width * len(term.grouping.levels) for term in self.crossed]
        self.block_width = sum(term.width for term in self.blocked)
        way_out = "Try ", Argument("random_slopes", False), "."
        limits.within(sum(self.crossed_sizes), limits.COLUMNS, "crossed random effects", *way_out)
        limits.within(self.block_width, limits.COLUMNS_A_SUBJECT, "effects a subject", *way_out)

    def _chunks(self, values_a_row: int) -> Iterator[tuple[slice, Floats]]:
        """Some rows, with their fixed columns and the response."""
        size = max(2 * self.fixed, _VALUES_AT_ONCE // values_a_row)
        for start in range(0, self.predictors.size, size):
            rows = slice(start, start + size)
            yield (
                rows,
                np.column_stack([self.predictors.fixed_columns(rows), self.response.z[rows]]),
            )

    @cached_property
    def root(self) -> Floats:
        """R of the QR decomposition of the fixed columns and the response."""
        root = np.empty((0, self.fixed + 1))
        for _, columns in self._chunks(self.fixed):
            root = np.linalg.qr(np.vstack([root, columns]), mode="r")
        root = np.pad(root, ((0, self.fixed + 1 - len(root)), (0, 0)))
        screening.check_rank(root[:-1, :-1], self.predictors.spans)
        return root

    @cached_property
    def products(self) -> CrossProducts:
        """Of the crossed random columns, the fixed columns and the response."""
        block_terms = np.repeat(np.arange(len(self.blocked)), [t.width for t in self.blocked])
        if not self.blocked:
            return CrossProducts.without_random_terms(self.root)
        from scipy import sparse

        width, dense = self.block_width, sum(self.crossed_sizes) + len(self.root)
        grouping = self.blocked[0].grouping
        gram, against = np.zeros((dense, dense)), np.zeros((len(grouping.levels) * width, dense))
        own = np.zeros((len(against), width))
        for rows, columns in self._chunks(self.fixed + width):
            coding = np.hstack([term.columns(rows, len(columns)) for term in self.blocked])
            blocks = _spread(coding, grouping.codes[rows], len(grouping.levels))
            own += blocks.T @ coding
            if self.crossed:
                pieces = [_indicators(term, rows, len(columns)) for term in self.crossed]
                joined = sparse.hstack([*pieces, sparse.csr_array(columns)], format="csr")
                gram += (joined.T @ joined).toarray()
                against += (blocks.T @ joined).toarray()
            else:
                gram += columns.T @ columns
                against += blocks.T @ columns
        blocks_of = own.reshape(-1, width, width), against.reshape(-1, width, dense)
        return CrossProducts.of(gram, *blocks_of, block_terms)

    @cached_property
    def unexplained(self) -> float:
        """The share of the total sum of squares that least squares on every column leaves."""
        residual = self.root[-1, -1] ** 2
        if self.blocked:
            sizes = np.sqrt(np.diag(self.products.gram))
            scaled = self.products.outside / np.outer(sizes, sizes)
            fit = np.linalg.pinv(scaled[:-1, :-1], 1e-11, hermitian=True) @ scaled[:-1, -1]
            spanned = np.abs(scaled[:-1, :-1]).max() < 1e-12
            residual = (scaled[-1, -1] - (0 if spanned else fit @ scaled[:-1, -1])) * sizes[-1] ** 2
        share = max(float(residual), 0.0) / self.predictors.size
        screening.check_residual(math.sqrt(share), _RESOLUTION)
        return share

    @cached_property
    def centred_gram(self) -> Floats:
        """Of the fixed columns less their means."""
        centred = self.root[1:, :-1]
        return centred.T @ centred

    @cached_property
    def _norms(self) -> Floats:
        """What each fixed column has that no other has: its effective squared length."""
        return np.append(0, 1 / np.diag(np.linalg.inv(self.centred_gram[1:, 1:])))

    def pieces(self, terms: Sequence[Term]) -> tuple[dict[Term, Floats], dict[Term, float]]:
        """For each group of coefficients, its map to the fixed columns and its effective norm.

        Covariates are whitened, as they share a prior.
        """
        predictors, identity = self.predictors, np.eye(self.fixed)
        pieces = {
            t: identity[:, predictors.spans[t]] for t in terms if not predictors.has_covariate(t)
        }
        norms = {term: self._norms[predictors.spans[term]].min() for term in pieces}
        if continuous := [
            predictors.spans[term] for term in terms if predictors.has_covariate(term)
        ]:
            span = np.concatenate(continuous)
            covariance = self.centred_gram[np.ix_(span, span)] / predictors.size
            pieces[COVARIATES] = identity[:, span] @ np.linalg.inv(np.linalg.cholesky(covariance)).T
            norms[COVARIATES] = (self._norms[span] / np.diag(covariance)).min()
        return pieces, norms

    def compile(self, terms: Sequence[Term], scales: Mapping[Term, float]) -> Compiled:
        """The model with these fixed terms."""
        predictors, identity = self.predictors, np.eye(self.fixed)
        random, (pieces, norms) = self.random_terms, self.pieces(terms)
        groups = [_random_group(term, predictors.size, scales.get(term.names)) for term in random]
        sizes = [piece.shape[1] for piece in pieces.values()]
        groups += [Group(size, norms[t], scales[t]) for t, size in zip(pieces, sizes, strict=True)]
        expansion = np.hstack([identity[:, :1], *pieces.values()])
        crossed = sum(self.crossed_sizes)
        matrix = np.zeros((crossed + self.fixed + 1, crossed + expansion.shape[1] + 1))
        matrix[np.arange(crossed), np.arange(crossed)] = matrix[-1, -1] = 1
        matrix[crossed:-1, crossed:-1] = expansion
        labels = [*range(len(self.blocked), len(random)), -1, *range(len(random), len(groups))]
        column_groups = np.repeat(labels, [*self.crossed_sizes, 1, *sizes])
        products = self.products.transformed(matrix)
        model = LinearModel(
            products, column_groups, groups, len(random), predictors.size, self.unexplained
        )
        ends = np.cumsum([1, *sizes])
        return Compiled(
            model, expansion, {t: np.arange(ends[i], ends[i + 1]) for i, t in enumerate(pieces)}
        )


def _random_group(term: RandomTerm, rows: int, scale: float | None) -> Group:
    levels = len(term.grouping.levels)
    df, norm = levels * term.width - (not term.term), rows / (levels * term.cells)
    return Group(df, norm, scale or 1.0, is_half_t=scale is None)


def _spread(coding: Floats, codes: np.ndarray, levels: int) -> sparse.csr_array:
    """A sparse matrix with each row's coding in the columns of its level."""
    from scipy import sparse

    size, width = coding.shape
    positions = codes[:, None] * width + np.arange(width)
    parts = coding.ravel(), positions.ravel(), np.arange(size + 1) * width
    return sparse.csr_array(parts, shape=(size, levels * width))


def _indicators(term: RandomTerm, rows: slice, size: int) -> sparse.csr_array:
    grouping = term.grouping
    return _spread(term.columns(rows, size), grouping.codes[rows], len(grouping.levels))
