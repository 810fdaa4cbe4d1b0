"""A GLM's sample as the arrays that `bayesmodels.mixed` works on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import linalg, special

from bayesmodels.design.formula import Term
from bayesmodels.design.matrices import Matrices
from bayesmodels.design.random_terms import RandomTerm
from bayesmodels.mixed import families
from bayesmodels.mixed.covariance import Block
from bayesmodels.mixed.problem import Grouping, Problem, Target
from bayesmodels.models.glm.sample import MixedSample
from bayesmodels.models.linear.scales import Scales
from bayesmodels.numerics.gamma import poisson_log_pmf
from bayesmodels.records import Floats


class TrialMatrices(Matrices):
    """Counts each row as often as it has trials."""

    def __init__(self, sample: MixedSample) -> None:
        super().__init__(sample.predictors, sample.response)
        self.trials = sample.outcome.trials

    @cached_property
    def centred_gram(self) -> Floats:
        columns = self.predictors.fixed_columns(slice(None))
        return len(columns) * np.cov(columns.T, aweights=self.trials, ddof=0)


class Arrays:
    """`unit` is s, the latent residual SD, which is 1 where σ takes its place.

    Attributes
    ----------
    blocks : list
        The random terms with their priors, in the order of the problem's.
    """

    def __init__(self, sample: MixedSample, matrices: Matrices, scales: Scales) -> None:
        self.sample, self.matrices, self.scales = sample, matrices, scales
        self.noise = families.LOGIT if sample.outcome.link == "logit" else families.PROBIT
        self.unit, predictors = self.noise.sd, sample.predictors
        self.thresholds = (len(sample.outcome.categories) - 1) * (
            sample.outcome.family == "ordinal"
        )
        self.groupings = sorted(
            predictors.groupings,
            key=lambda g: (
                -len(g.levels) * sum(t.width for t in predictors.random_terms if t.grouping is g)
            ),
        )
        self.blocks = [
            (terms, self._block(terms, correlated))
            for grouping in self.groupings
            for terms, correlated in sample.blocks
            if terms[0].grouping is grouping
        ]

    def _block(self, terms: Sequence[RandomTerm], correlated: bool) -> Block:
        scales = tuple(self.scales.values.get(term.names) for term in terms)
        return Block(tuple(term.width for term in terms), scales, correlated)

    def _rows(self) -> tuple[np.ndarray, Floats, Floats, float]:
        """Each row's source, response and count; and the likelihood's constant."""
        outcome, response = self.sample.outcome, self.sample.response
        rows, y, n = np.arange(len(outcome.values)), outcome.values, outcome.trials
        if outcome.is_normal:
            jacobian = np.log(y).sum() if outcome.family == "lognormal" else 0.0
            return rows, response.z, n, -len(y) * math.log(response.unit) - jacobian
        if outcome.family == "binomial":
            counts, signs = np.append(y, n - y), np.repeat([1.0, -1.0], len(y))
            ways = -np.log1p(n) - special.betaln(y + 1, n - y + 1)
            return np.tile(rows, 2)[counts > 0], signs[counts > 0], counts[counts > 0], ways.sum()
        return rows, y, n, poisson_log_pmf(y, y).sum() if outcome.link == "log" else 0.0

    def _family(self, y: Floats) -> families.Family:
        match self.sample.outcome.family:
            case "binomial":
                return families.Binary(y, self.noise)
            case "ordinal":
                return families.Ordinal(y, self.noise)
            case "poisson":
                return families.Poisson(y)
            case "negative_binomial":
                return families.NegativeBinomial(y)
        return families.Gaussian(y)

    @cached_property
    def problem(self) -> Problem:
        sample, predictors = self.sample, self.sample.predictors
        rows, y, counts, constant = self._rows()
        if not sample.outcome.is_normal:
            # Rows that are alike in everything are evaluated once.
            keys = [f.codes for f in (*self.groupings, *predictors.factors.values())]
            keys += [f.codes for term in predictors.random_terms for f in term.within]
            keys += [c.values for term in predictors.random_terms for c in term.covariates]
            keys += [sample.offset, *(c.values for c in predictors.covariates.values())]
            table = np.column_stack([*(key[rows] for key in keys), y])
            _, first, which = np.unique(table, return_index=True, return_inverse=True, axis=0)
            rows, y, counts = rows[first], y[first], np.bincount(which, counts)
        groupings = []
        for factor in self.groupings:
            own = [(terms, block) for terms, block in self.blocks if terms[0].grouping is factor]
            columns = np.hstack([t.columns(rows, len(rows)) for terms, _ in own for t in terms])
            blocks = tuple(block for _, block in own)
            groupings.append(
                Grouping(factor.codes[rows], len(factor.levels), self.unit * columns, blocks)
            )
        located = (
            np.zeros((len(rows), self.thresholds)) if self.thresholds else np.ones((len(rows), 1))
        )
        fixed = np.hstack([located, self.unit * predictors.fixed_columns(rows)[:, 1:]])
        offset = sample.offset[rows] * (not sample.outcome.is_normal)
        return Problem(self._family(y), counts, offset, fixed, tuple(groupings), float(constant))

    def target(self, name: str, terms: Sequence[Term]) -> Target:
        pieces = self.matrices.pieces(terms)[0]
        slopes = np.hstack([np.empty((self.matrices.fixed, 0)), *pieces.values()])[1:]
        expansion = linalg.block_diag(np.eye(self.thresholds or 1), slopes)
        sizes = np.array([piece.shape[1] for piece in pieces.values()], dtype=int)
        return Target(name, expansion, sizes, np.array([self.scales.values[t] for t in pieces]))
