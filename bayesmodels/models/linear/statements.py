"""Each term's size and direction in the data's words, from draws of the full model."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bayesmodels.data.factors import Factor
from bayesmodels.data.observations import Descriptives, Observations
from bayesmodels.design.formula import Term, label
from bayesmodels.models.linear.estimates import noise_of, variance_of
from bayesmodels.models.linear.row_models import RowModels
from bayesmodels.records import Floats
from bayesmodels.reporting import formats, observed
from bayesmodels.reporting.digest import Estimate, Statement
from bayesmodels.reporting.phrases import Phrase, fill, level, name, series
from bayesmodels.reporting.sections import worded

_MOST_DRAWS, _FEWEST_DRAWS, _VALUES_DRAWN = 4_000, 2_000, 100_000
_MOST_NAMED = 6
ETA = worded("partial η²", "η²p")
# What a difference on the scale of each link is reported as, and whether as its exponential.
_DIFFERENCES = {
    "identity": ("difference", False),
    "logit": ("OR", True),
    "log": ("ratio", True),
    "probit": ("probit difference", False),
}


class Terms:
    """`scale` is the link on which the terms are linear, and `subject` the response in words."""

    def __init__(
        self,
        models: RowModels,
        data: Observations,
        scale: str,
        subject: str,
        rng: np.random.Generator,
    ) -> None:
        self.predictors, self.data, self.scale, self.subject = (
            models.predictors,
            data,
            scale,
            subject,
        )
        self._response, full = models.sample.response, len(models.space.names) - 1
        width = sum(map(len, self.predictors.spans.values()))
        size = int(np.clip(_VALUES_DRAWN // width, _FEWEST_DRAWS, _MOST_DRAWS))
        self._submodel = models.submodel(full)
        self._draws = self._submodel.draw(min(size, models.usual_draws // 2), rng)
        self._fixed = self._draws.fixed

    @cached_property
    def _centre(self) -> Floats:
        return self._response.unit * self._fixed.mean(axis=0)

    def statements(self) -> dict[str, Statement]:
        return {
            label(term): Statement(
                found=self._found(term),
                size=self._size(term),
                is_signed=not self.predictors.factors_in(term),
            )
            for term in self.predictors.formula.terms
        }

    def _on_scale(self, draws: Floats) -> Estimate:
        word, is_ratio = _DIFFERENCES[self.scale]
        estimate = Estimate.from_draws(word, self._response.unit * draws)
        return estimate.mapped(word, np.exp) if is_ratio else estimate

    def _size(self, term: Term) -> Estimate | None:
        predictors, span = self.predictors, self.predictors.spans[term]
        factors, correction = predictors.factors_in(term), predictors.size / (predictors.size - 1)
        if not factors and self.scale == "identity":
            return Estimate.from_draws(
                "β", self._fixed[:, span[0]] * correction ** ((len(term) - 1) / 2)
            )
        if self.scale == "identity":
            ratio = variance_of(term, self._submodel, self._draws) / noise_of(
                term, self._submodel, self._draws
            )
            return Estimate.from_draws(ETA, ratio / (1 + ratio), is_fraction=True)
        if len(term) > 1 or len(span) > 1:
            return None
        if not factors:
            size = self._on_scale(self._fixed[:, span[0]] * correction**0.5)
            return Estimate(f"{size.label} per SD", size.median, size.lower, size.upper)
        # Of the higher level over the lower, as the sentence has them.
        draws = self._fixed @ np.diff(predictors.cell_columns(term), axis=0)[0]
        return self._on_scale(draws if draws.mean() > 0 else -draws)

    def _found(self, term: Term) -> str:
        factors = self.predictors.factors_in(term)
        covariates = [each for each in term if each in self.predictors.covariates]
        if len(term) == 1:
            return self._levels(factors[0]) if factors else self._slope(term)
        if len(term) > 2 or any(len(factor.levels) > _MOST_NAMED for factor in factors):
            return ""
        if len(factors) == 2:
            return self._differences(*sorted(factors, key=lambda factor: len(factor.levels)))
        if factors:
            return self._slopes(covariates[0], factors[0])
        is_up, (first, second) = self._centre[self.predictors.spans[term][0]] > 0, map(name, term)
        if first == second:
            return fill("the curve over {} bent {}", first, "upward" if is_up else "downward")
        return fill("the slope of {} {} with {}", first, "rose" if is_up else "fell", second)

    def _observed(self, factors: list[Factor]) -> Descriptives:
        """In the order of the levels' numbers."""
        data = self.data.over([factor.name for factor in factors])
        return Descriptives.by_cell(
            data.values, [Factor(f.name, f.levels, f.codes) for f in data.factors]
        )

    def _levels(self, factor: Factor) -> Phrase:
        """By the observed means, unless the other terms change their order."""
        fitted = self.predictors.cell_columns([factor.name]) @ self._centre
        groups, (_, means, sds, *_) = (
            [level(factor.name, x) for x in factor.levels],
            self._observed([factor]).values.T,
        )
        is_alone = len(self.predictors.formula.terms) == 1 and self.scale == "identity"
        named = slice(None) if len(means) <= 4 else slice(None, None, len(means) - 1)
        if is_alone or _same_ends(means, fitted, named):
            has_spread = (
                self.data.subject is not None or not np.isin(self.data.values, (0, 1)).all()
            )
            numbers = observed.moments(means, sds if has_spread else sds * np.nan)
            return Phrase(
                "before adjusting for covariates, " * bool(self.predictors.covariates),
                observed.ranking(self.subject, groups, list(means), numbers),
            )
        numbers = [""] * len(groups)
        if self.scale == "identity":
            centre, unit = self._response.centre, self._response.unit
            numbers = [f"adjusted M = {formats.estimate(centre + m, unit / 4)}" for m in fitted]
        return fill(
            "adjusted for the other terms, {}",
            observed.ranking(self.subject, groups, list(fitted), numbers),
        )

    def _slope(self, term: Term) -> Phrase:
        (covariate,), slope = term, self._centre[self.predictors.spans[term][0]]
        is_moderated = sum(covariate in other for other in self.predictors.formula.terms) > 1
        where = (
            " around its mean"
            if term * 2 in self.predictors.spans
            else " on average" * is_moderated
        )
        raw = f"b = {slope * self.predictors.slope_unit(term):.3g}" * (self.scale == "identity")
        change = "rose" if slope > 0 else "fell"
        others = ", other predictors held constant" * (len(self.predictors.formula.variables) > 1)
        return fill(
            "{} {} with {}{}",
            self.subject,
            change,
            name(covariate),
            Phrase(where, others, observed.aside(raw)),
        )

    def _each(self, by: Factor, text: Callable[[int], str]) -> Phrase:
        return series(
            fill("{} for {}", text(i), level(by.name, by.levels[i])) for i in by.shown_order
        )

    def _differences(self, pair: Factor, by: Factor) -> str:
        if len(pair.levels) > 2:
            return ""
        (word, is_ratio), names = _DIFFERENCES[self.scale], [pair.name, by.name]
        means = self.predictors.cell_columns(names) @ self._centre
        if is_plain := self.scale == "identity" and len(self.predictors.formula.variables) == 2:
            means = self._observed([pair, by]).values[:, 1]
        gaps = -np.diff(means.reshape(2, -1), axis=0)[0]
        step = 1 if gaps.sum() >= 0 else -1
        values = np.exp(step * gaps) if is_ratio else step * gaps
        sides = [level(pair.name, x) for x in pair.levels[::step]]
        each = self._each(
            by,
            lambda i: formats.estimate(
                values[i], (values.min() if is_ratio else abs(values).max()) / 5
            ),
        )
        kind = f"the {'estimated ' * (not is_plain)}{word}"
        return fill(
            "{} of {} {} {} was {}", kind, sides[0], "over" if is_ratio else "minus", sides[1], each
        )

    def _slopes(self, covariate: str, by: Factor) -> Phrase:
        columns = self.predictors.slope_columns(covariate, [by.name])
        slopes = columns @ self._centre * self.predictors.slope_unit((covariate,))
        each = self._each(by, lambda i: formats.estimate(slopes[i], abs(slopes).max() / 10))
        scale = f" on the {self.scale} scale" * (self.scale != "identity")
        return fill("the estimated slope of {}{} was {}", name(covariate), scale, each)


def _same_ends(means: Floats, fitted: Floats, named: slice) -> bool:
    """Whether the levels that a sentence names stand in the same order by both."""
    return bool((np.argsort(means)[named] == np.argsort(fitted)[named]).all())
