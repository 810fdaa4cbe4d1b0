"""A design's rows with their priors, as `bayesmodels.mixed` integrates and fits them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayesmodels.design.formula import Term
from bayesmodels.design.matrices import COVARIATES, Matrices
from bayesmodels.design.random_terms import RandomTerm
from bayesmodels.mixed.covariance import Block, Grouping, Hyperprior
from bayesmodels.mixed.families import Family, Gaussian
from bayesmodels.mixed.fixed import FixedPrior, Target
from bayesmodels.mixed.linear import LinearMixed
from bayesmodels.progress import Progress
from bayesmodels.records import Evidence, Floats

if TYPE_CHECKING:
    from bayesmodels.mixed.adaptation import Problem


# What each model may spend on a smaller error than it needs; and less, the more models there are.
_SECONDS, _BRIEF_SECONDS, _CROWDING = 3.0, 0.03, 400


@dataclass(frozen=True, eq=False)
class Contrast:
    """Weights on the fixed columns, whose sum δ is to be a coefficient with this Cauchy scale.

    The rest of the terms that it touches share one prior, with the largest of their scales.
    """

    weights: Floats
    scale: float


class Effort(NamedTuple):
    """The options of `compare`, and whether this is one of many integrals in a study."""

    target_error: float | None = None
    show: bool | None = None
    is_brief: bool = False


class Responses(NamedTuple):
    """Rows of one response each. `constants` are what the family leaves out of their likelihood."""

    sources: np.ndarray
    family: Family
    counts: Floats
    constants: Floats


class Design:
    """Of a normal response. Its columns are the `locations`, and then the terms' in turn.

    Attributes
    ----------
    unit : float
        The latent residual SD, which is 1 where σ takes its place.
    """

    thresholds, location_sd, unit = 0, math.inf, 1.0
    has_dispersion, has_sigma = False, True

    def __init__(
        self, matrices: Matrices, scales: Mapping[Term, float], contrast: Contrast | None = None
    ) -> None:
        self.matrices, self.predictors = matrices, matrices.predictors
        self.scales, self.contrast, self.locations = scales, contrast, self.thresholds or 1
        owners = [[i] * len(span) for i, span in enumerate(self.predictors.spans.values())]
        self._owners = np.concatenate([[-1] * self.locations, *owners])

    def columns(self, membership: np.ndarray) -> np.ndarray:
        """Which columns there are in models with these terms, along the last axis."""
        return membership[..., self._owners] | (self._owners < 0)

    def over_columns(self, rows: Floats) -> Floats:
        """Contrasts of the predictors' fixed columns, which begin with the intercept."""
        return np.pad(rows[:, 1:], ((0, 0), (self.locations, 0)))

    def places_among(self, columns: np.ndarray) -> dict[Term, np.ndarray]:
        """For each term that has some of these columns, where they stand among them."""
        owners, terms = self._owners[columns], self.predictors.formula.terms
        return {terms[owner]: np.flatnonzero(owners == owner) for owner in np.unique(owners)}

    @cached_property
    def contrasted(self) -> np.ndarray:
        """The columns of the terms that the contrast touches. δ takes the first one's place."""
        if self.contrast is None:
            return np.empty(0, dtype=int)
        is_weighted = np.abs(self.over_columns(self.contrast.weights[None])[0]) > 1e-9
        return np.isin(self._owners, self._owners[is_weighted]).nonzero()[0]

    @cached_property
    def basis(self) -> Floats:
        """From the coefficients that have priors to those of the columns."""
        basis, own = np.eye(len(self._owners)), self.contrasted
        if self.contrast is not None:
            weights = self.over_columns(self.contrast.weights[None])[:, own]
            others = np.linalg.svd(weights)[2][1:]
            basis[np.ix_(own, own)] = np.vstack([weights / (weights**2).sum(), others]).T
        return basis

    @cached_property
    def prior(self) -> FixedPrior:
        predictors = self.predictors
        keys = [COVARIATES if predictors.has_covariate(t) else t for t in predictors.spans]
        distinct = list(dict.fromkeys(keys))
        groups = np.array([*map(distinct.index, keys), -1])[self._owners]
        scales, metric = [self.scales[key] for key in distinct], np.diag(1.0 * (groups >= 0))
        if COVARIATES in distinct:
            own = (groups == distinct.index(COVARIATES)).nonzero()[0]
            metric[np.ix_(own, own)] = self.matrices.covariance(own - self.locations + 1)
        if self.contrast is not None:
            scales += [self.contrast.scale, max(scales[i] for i in groups[self.contrasted])]
            groups[self.contrasted] = len(distinct) + (self.contrasted > self.contrasted[0])
        return FixedPrior(groups, np.array(scales), metric, self.location_sd)

    def block(self, terms: Sequence[RandomTerm]) -> Block:
        scales = tuple(self.scales.get(term.names) for term in terms)
        is_correlated = tuple(terms) in self.predictors.correlated
        return Block(tuple(term.width for term in terms), scales, is_correlated)

    @cached_property
    def hyperprior(self) -> Hyperprior:
        groupings = (
            Grouping(len(factor.levels), tuple(map(self.block, blocks)))
            for factor, blocks in self.matrices.blocks.items()
        )
        return Hyperprior(tuple(groupings), self.has_dispersion)

    @cached_property
    def linear(self) -> LinearMixed:
        products, start = self.matrices.products, self.hyperprior.crossed_size
        if self.contrast is not None:
            turn = np.eye(len(products.outside))
            turn[start:-1, start:-1] = self.basis
            products = products.transformed(turn)
        rows = self.predictors.size
        return LinearMixed(self.hyperprior, self.prior, products, rows, self.matrices.unexplained)

    @property
    def problem(self) -> Problem:
        return self.linear

    @property
    def offset(self) -> Floats:
        """What each row adds to η, beside the standardised response."""
        return np.zeros(self.predictors.size)

    def responses(self) -> Responses:
        response, rows = self.matrices.response, np.arange(self.predictors.size)
        ones = np.ones(len(rows))
        return Responses(rows, Gaussian(response.z), ones, -math.log(response.unit) * ones)

    @property
    def log_jacobian(self) -> float:
        """From the standardised response to the data."""
        return -self.predictors.size * math.log(self.matrices.response.unit)

    @property
    def log_baseline(self) -> float:
        """The log evidence that the integrals are relative to, here the intercept's alone."""
        rows = self.predictors.size
        half_df = (rows - 1) / 2
        baseline = math.lgamma(half_df) - half_df * math.log(math.pi * rows)
        return baseline + self.log_jacobian - math.log(rows) / 2 - math.log(2)

    def evidences(self, targets: Sequence[Target], effort: Effort) -> list[Evidence]:
        """A target's contrasts only cut the prior off, and do not renormalise it."""
        from bayesmodels.mixed.evidence import integrate

        # Single trials take far longer for the same gain than means with Rouder's priors do.
        is_by_trial = any(term.names not in self.scales for term in self.predictors.random_terms)
        is_brief = effort.is_brief or is_by_trial or not self.has_sigma
        seconds = min(_BRIEF_SECONDS if is_brief else _SECONDS, _CROWDING / len(targets) ** 2)
        with Progress("Evidence", effort.show) as progress:
            found = integrate(self.problem, targets, effort.target_error, seconds, progress)
        baseline, rounding = self.log_baseline, self.has_sigma and self.linear.rounding_error
        pairs = zip(*(values.tolist() for values in found), strict=True)
        return [Evidence.relative_to(baseline, log, se + rounding) for log, se in pairs]

    def log_likelihoods(self, columns: np.ndarray) -> Floats:
        """Their maxima, without `log_jacobian`, for each row of `columns`; NaN if there is none."""
        from bayesmodels.mixed.maxima import maximum_log_likelihoods

        return maximum_log_likelihoods(self.linear, columns)

    def why_no_maximum(self, columns: np.ndarray) -> str:
        return "the likelihood's maximum was not found"

    @property
    def other_parameters(self) -> int:
        """What BIC counts beside the terms' coefficients."""
        return self.locations + self.hyperprior.free_size + self.has_sigma + self.has_dispersion
