"""From a design's rows to the cross-products of any of its models."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from bayesmodels import limits
from bayesmodels.data.factors import Factor
from bayesmodels.design import screening
from bayesmodels.design.coding import Standardised
from bayesmodels.design.formula import Term
from bayesmodels.design.predictors import Predictors
from bayesmodels.design.random_terms import RandomTerm
from bayesmodels.errors import Argument
from bayesmodels.mixed.cross_products import Coding, CrossProducts, row_products
from bayesmodels.records import Floats

COVARIATES: Term = ()
_VALUES_AT_ONCE = 2_000_000
# The smallest ratio of error to total SD that differences of cross-products resolve.
_RESOLUTION = 1e-5


class Matrices:
    """The work on a design's rows that all its models share.

    Attributes
    ----------
    blocks : dict
        Each grouping's random terms, in sets that share a covariance matrix. The first grouping,
        which is eliminated level by level, is as a rule the one with the most effects.
    """

    def __init__(self, predictors: Predictors, response: Standardised) -> None:
        self.predictors, self.fixed = predictors, 1 + sum(map(len, predictors.spans.values()))
        self.response, self.observations = response, predictors.size
        blocks: dict[Factor, list[tuple[RandomTerm, ...]]] = defaultdict(list)
        for term in predictors.random_terms:
            own = next((terms for terms in predictors.correlated if term in terms), (term,))
            blocks[term.grouping] += [own] * (term is own[0])
        self._widths = {g: sum(t.width for own in blocks[g] for t in own) for g in blocks}
        self._sizes = {g: width * len(g.levels) for g, width in self._widths.items()}
        self.blocks = {g: blocks[g] for g in self._in_order(self._sizes)}
        self.random_terms = [t for own in self.blocks.values() for terms in own for t in terms]

    def _in_order(self, sizes: Mapping[Factor, int]) -> list[Factor]:
        return sorted(sizes, key=lambda grouping: -sizes[grouping])

    def codings(self, rows: slice | np.ndarray, size: int, unit: float = 1.0) -> Iterator[Coding]:
        """Of each grouping, at `size` rows."""
        for grouping, blocks in self.blocks.items():
            columns = np.hstack([term.columns(rows, size) for terms in blocks for term in terms])
            yield Coding(grouping.codes[rows], len(grouping.levels), unit * columns)

    def by_term(self, effects: Floats) -> Iterator[tuple[RandomTerm, Floats]]:
        """Each random term with its (draws, levels, width), from all the effects' draws."""
        for grouping, blocks in self.blocks.items():
            own, effects = np.split(effects, [self._sizes[grouping]])
            own = own.T.reshape(own.shape[1], len(grouping.levels), -1)
            for term in itertools.chain(*blocks):
                values, own = np.split(own, [term.width], axis=2)
                yield term, values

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
        if not self.blocks:
            return CrossProducts.without_random_terms(self.root.T @ self.root)
        (first, *crossed), way_out = self.blocks, ("Try ", Argument("random_slopes", False), ".")
        size = sum(self._sizes[grouping] for grouping in crossed)
        limits.within(size, limits.COLUMNS, "crossed random effects", *way_out)
        limits.within(self._widths[first], limits.COLUMNS_A_SUBJECT, "effects a subject", *way_out)
        totals = [np.zeros(())] * 3
        for rows, columns in self._chunks(self.fixed + sum(self._widths.values())):
            parts = row_products(
                [*self.codings(rows, len(columns))], columns, np.ones(len(columns))
            )
            totals = [total + part for total, part in zip(totals, parts, strict=True)]
        return CrossProducts.of(*totals)

    @cached_property
    def unexplained(self) -> float:
        """The share of the total sum of squares that least squares on every column leaves."""
        residual = self.root[-1, -1] ** 2
        if self.blocks:
            sizes = np.sqrt(np.diag(self.products.gram))
            scaled = self.products.outside / np.outer(sizes, sizes)
            fit = np.linalg.pinv(scaled[:-1, :-1], 1e-11, hermitian=True) @ scaled[:-1, -1]
            spanned = np.abs(scaled[:-1, :-1]).max() < 1e-12
            residual = (scaled[-1, -1] - (0 if spanned else fit @ scaled[:-1, -1])) * sizes[-1] ** 2
        share = max(float(residual), 0.0) / self.predictors.size
        screening.check_residual(math.sqrt(share), _RESOLUTION)
        return share

    def covariance(self, columns: np.ndarray) -> Floats:
        """Of some fixed columns, over the observations."""
        centred = self.root[1:, columns]
        return centred.T @ centred / self.observations

    def pieces(self, terms: Sequence[Term]) -> dict[Term, Floats]:
        """For each group of coefficients with a spherical prior, its map to the fixed columns.

        Covariates share a prior, and are whitened for it.
        """
        predictors, identity = self.predictors, np.eye(self.fixed)
        spans = {term: predictors.spans[term] for term in terms}
        pieces = {
            t: identity[:, own] for t, own in spans.items() if not predictors.has_covariate(t)
        }
        if continuous := [own for term, own in spans.items() if term not in pieces]:
            root = np.linalg.cholesky(self.covariance(span := np.concatenate(continuous)))
            pieces[COVARIATES] = identity[:, span] @ np.linalg.inv(root).T
        return pieces
