"""A GLM's rows with their priors, as `bayesmodels.mixed` integrates and fits them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from bayesmodels.data.factors import Factor
from bayesmodels.design.formula import Term
from bayesmodels.design.matrices import Matrices
from bayesmodels.design.predictors import Predictors
from bayesmodels.mixed import families
from bayesmodels.models.glm.outcome import Outcome
from bayesmodels.models.glm.sample import MixedSample
from bayesmodels.models.linear.design import Contrast, Design, Responses
from bayesmodels.numerics.gamma import poisson_log_pmf
from bayesmodels.records import Floats

if TYPE_CHECKING:
    from bayesmodels.mixed.adaptation import Problem
    from bayesmodels.mixed.generalised import Generalised


# So many crossed effects are still quick to eliminate together.
_FEW_EFFECTS = 500


def _squared_skewness(grouping: Factor, outcome: Outcome) -> float:
    """Of the intercepts' posteriors, roughly and summed, if the rarer outcomes are Poisson."""
    events = outcome.values
    if outcome.family == "binomial":
        events = min(events, outcome.trials - events, key=np.sum)
    elif outcome.family == "ordinal":
        events = min(np.array([events > 0, events < events.max()], dtype=float), key=np.sum)
    seen, expected = (np.bincount(grouping.codes, each) for each in (events, outcome.trials))
    expected *= seen.sum() / expected.sum()
    excess = max(((seen - expected) ** 2 - seen).sum() / (expected**2).sum(), 1e-6)
    means = expected * (1 + excess * seen) / (1 + excess * expected)
    return float((means**2 / (means + 1 / math.log1p(excess)) ** 3).sum())


class TrialMatrices(Matrices):
    """Counts each row as often as it has trials."""

    def __init__(self, predictors: Predictors, sample: MixedSample) -> None:
        self._outcome = sample.outcome
        super().__init__(predictors, sample.response)
        self.observations = int(sample.outcome.trials.sum())

    def _in_order(self, sizes: Mapping[Factor, int]) -> list[Factor]:
        """Only the first grouping's levels are averaged one by one, which skewed ones need most."""
        order = super()._in_order(sizes)
        if len(order) < 2 or self._outcome.is_normal or sum(sizes.values()) > _FEW_EFFECTS:
            return order
        skews = {grouping: _squared_skewness(grouping, self._outcome) for grouping in order}
        skews[order[0]] += 0.5
        return sorted(order, key=lambda grouping: -skews[grouping])

    def covariance(self, columns: np.ndarray) -> Floats:
        values = self.predictors.fixed_columns(slice(None))[:, columns]
        return np.atleast_2d(np.cov(values.T, aweights=self._outcome.trials, ddof=0))


class MixedDesign(Design):
    """Of any family."""

    def __init__(
        self,
        sample: MixedSample,
        matrices: Matrices,
        scales: Mapping[Term, float],
        contrast: Contrast | None,
    ) -> None:
        self.sample, self.outcome, outcome = sample, sample.outcome, sample.outcome
        self.noise = families.LOGIT if outcome.link == "logit" else families.PROBIT
        self.unit, self.has_sigma = self.noise.sd, outcome.is_normal
        self.has_dispersion = outcome.family == "negative_binomial"
        self.thresholds = (len(outcome.categories) - 1) * (outcome.family == "ordinal")
        if outcome.link in ("logit", "probit"):
            self.location_sd = 2 * self.unit
        super().__init__(matrices, scales, contrast)

    @property
    def offset(self) -> Floats:
        return self.sample.offset * (not self.has_sigma)

    def responses(self) -> Responses:
        outcome = self.outcome
        rows, y, n = np.arange(len(outcome.values)), outcome.values, outcome.trials
        if outcome.is_normal:
            own = super().responses()
            return own._replace(constants=own.constants - self._logs)
        constants = poisson_log_pmf(y, y) if outcome.link == "log" else 0 * y
        if outcome.family == "binomial":
            ways = -np.log1p(n) - special.betaln(y + 1, n - y + 1)
            counts, signs = np.append(y, n - y), np.repeat([1.0, -1.0], len(y))
            rows, y, n = np.tile(rows, 2)[counts > 0], signs[counts > 0], counts[counts > 0]
            constants = ways[rows] * n / outcome.trials[rows]
        return Responses(rows, self.family(y), n, constants)

    @property
    def _logs(self) -> Floats:
        """Of the values, if the model is of those."""
        is_logged = self.outcome.family == "lognormal"
        return np.log(self.outcome.values) if is_logged else np.zeros(1)

    def family(self, y: Floats) -> families.Family:
        match self.outcome.family:
            case "binomial":
                return families.Binary(y, self.noise)
            case "ordinal":
                return families.Ordinal(y, self.noise, self.thresholds)
            case "poisson":
                return families.Poisson(y)
        return families.NegativeBinomial(y)

    @cached_property
    def generalised(self) -> Generalised:
        from bayesmodels.mixed.generalised import Generalised

        predictors, offset = self.predictors, self.offset
        rows, family, counts, constants = self.responses()
        y = family.y[:, 0].astype(float)
        # Rows that are alike in everything are evaluated once.
        keys = [f.codes for f in (*self.matrices.blocks, *predictors.factors.values())]
        keys += [f.codes for term in predictors.random_terms for f in term.within]
        keys += [c.values for term in predictors.random_terms for c in term.covariates]
        keys += [offset, *(c.values for c in predictors.covariates.values())]
        table = np.column_stack([*(key[rows] for key in keys), y])
        _, first, which = np.unique(table, return_index=True, return_inverse=True, axis=0)
        rows, y, counts = rows[first], y[first], np.bincount(which, counts)
        located = np.full((len(rows), self.locations), 1.0 * (not self.thresholds))
        fixed = np.hstack([located, self.unit * predictors.fixed_columns(rows)[:, 1:]]) @ self.basis
        data = self.family(y), counts, offset[rows], fixed
        codings = tuple(self.matrices.codings(rows, len(rows), self.unit))
        return Generalised(self.hyperprior, self.prior, *data, codings, float(constants.sum()))

    @property
    def problem(self) -> Problem:
        return self.linear if self.has_sigma else self.generalised

    @property
    def log_jacobian(self) -> float:
        return super().log_jacobian - float(self._logs.sum())

    @property
    def log_baseline(self) -> float:
        return super().log_baseline if self.has_sigma else 0.0

    def _is_separated(self, columns: np.ndarray) -> bool:
        from bayesmodels.mixed.separation import separated_rows

        return not self.has_sigma and bool(separated_rows(self.generalised, columns).any())

    def log_likelihoods(self, columns: np.ndarray) -> Floats:
        if self.has_sigma:
            return super().log_likelihoods(columns)
        from bayesmodels.mixed.laplace import maximum_log_likelihood

        may_be_separated = self._is_separated(columns.any(axis=0))
        return np.array(
            [
                math.nan
                if may_be_separated and self._is_separated(own)
                else maximum_log_likelihood(self.generalised, own)
                for own in columns
            ]
        )

    def why_no_maximum(self, columns: np.ndarray) -> str:
        if self._is_separated(columns):
            return "the data are separated, so the likelihood has no maximum"
        return super().why_no_maximum(columns)
