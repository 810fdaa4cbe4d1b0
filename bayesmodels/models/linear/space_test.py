"""What tests over a space of linear models have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.core.hypothesis_test import BuiltInTest, HypothesisTest, Result
from bayesmodels.core.protocols import Focus, ScaleAxis
from bayesmodels.core.scores import Scores
from bayesmodels.data.factors import Factor
from bayesmodels.data.observations import Observations
from bayesmodels.data.responses import check_not_binary
from bayesmodels.data.table import DataTable
from bayesmodels.design.formula import Term
from bayesmodels.errors import Argument, InputError, keyword
from bayesmodels.model import Model
from bayesmodels.models.linear.comparison import LinearComparison
from bayesmodels.models.linear.digest import digest_of
from bayesmodels.models.linear.hypotheses import LinearHypothesis
from bayesmodels.models.linear.row_models import RowModels
from bayesmodels.models.linear.space_models import SpaceModel, SpaceModels
from bayesmodels.priors import Point
from bayesmodels.records import Floats
from bayesmodels.reporting.digest import Digest


class SpaceTest(BuiltInTest[Result]):
    """A subclass gives `models`, and says how its scales are replaced."""

    @property
    def models(self) -> SpaceModels:
        raise NotImplementedError

    def with_scales(self, scales: dict[str | Term, float]) -> Self:
        """The same test, with these scales in place of its own."""
        raise NotImplementedError

    def model_of(self, hypothesis: LinearHypothesis) -> Model:
        return SpaceModel(self.models, self.models.place_of(hypothesis))

    def _scales_that_matter(self, focus: Focus) -> Sequence[Term]:
        """Those of the terms in which two models differ, or else of all that are tested."""
        models, space = self.models, self.models.space
        if focus.term:
            return [models.scales.key_of(space.formula.term(focus.term))]
        tested = [
            term for term, kept in zip(space.formula.terms, space.kept, strict=True) if not kept
        ]
        if focus.a:
            differing = set(models.terms_in(focus.a)) ^ set(models.terms_in(focus.b))
            tested = [term for term in tested if term in differing] or tested
        return sorted(dict.fromkeys(map(models.scales.key_of, tested)), key=lambda key: not key)

    def scale_axis(self, focus: Focus, vary: str | None) -> ScaleAxis:
        scales = self.models.scales
        keys = self._scales_that_matter(focus) if vary is None else scales.keys_of(vary, "vary")
        if any(key not in scales.values for key in keys):
            raise InputError(
                Argument("vary", vary),
                " has no scale to vary: that SD is half Student-t. A number in ",
                Argument("scales"),
                " gives it Rouder's prior, which has one.",
            )
        return ScaleAxis(
            scales.name_of(keys),
            scales.values[keys[0]],
            lambda scale: self.with_scales(scales.rescaled(keys, scale)),
        )

    @property
    def prior_scale(self) -> float:
        return self.scale_axis(Focus(), None).own

    def with_prior_scale(self, scale: float) -> HypothesisTest:
        return self.scale_axis(Focus(), None).at(scale)


class RowTest(SpaceTest[LinearComparison]):
    """A linear test of raw data, which it holds as the `DataTable` in its field `data`."""

    result_type = LinearComparison
    data: object

    @property
    def models(self) -> RowModels:
        raise NotImplementedError

    def _check_model_prior(self) -> None:
        models = self.models
        if not models.is_space and models.inclusion != Point(0.5):
            raise InputError(
                Argument("model_prior"),
                " has no effect beside ",
                keyword("hypotheses"),
                ". Use ",
                Argument("prior_probs"),
                ".",
            )

    def _check_response(self) -> None:
        table, name = DataTable.of(self.data), self.models.space.formula.response
        if not table.is_selection:
            check_not_binary(repr(name), table.numbers(name)[self.models.sample.used])

    @cached_property
    def _arrival(self) -> np.ndarray:
        """The step of each row that is used: its subject's turn, or its own."""
        import pandas as pd

        sample = self.models.sample
        subject = sample.predictors.subject
        return pd.factorize(subject.codes[sample.targets])[0] if subject else sample.targets

    @property
    def _observed(self) -> Floats:
        values = self.models.sample.response.values
        # Standardising and back leaves dust, after which a 0 or a 1 would not be one.
        return np.where(
            abs(values - values.round()) < 1e-13 * np.ptp(values), values.round(), values
        )

    def shown_data(self) -> Observations:
        predictors = self.models.predictors
        covariates = {name: covariate.values for name, covariate in predictors.covariates.items()}
        factors, response = list(predictors.factors.values()), predictors.formula.response
        return Observations(response, self._observed, factors, covariates, predictors.subject)

    def digest_of(self, scores: Scores) -> Digest:
        return digest_of(self.models, self.shown_data(), scores)

    def sequence(self) -> tuple[int, str]:
        unit = "subjects" if self.models.predictors.subject else "observations"
        return int(self._arrival.max()) + 1, unit

    def _on(self, table: DataTable) -> Self:
        """The same hypotheses about other rows, which must have the same levels and terms."""
        test = replace(self, data=table)  # type: ignore[type-var]
        own, new = self.models.predictors, test.models.predictors
        same_levels = all(new.factors[n].levels == f.levels for n, f in own.factors.items())
        if not same_levels or new.random_names != own.random_names:
            raise InputError("These rows do not yet cover the whole design.")
        return test

    def after_steps(self, steps: int) -> Self:
        rows = self.models.sample.used[self._arrival < checks.count("steps", steps, 1)]
        return self._on(DataTable.of(self.data).select(rows))

    def at_sample_size(self, n: int) -> HypothesisTest:
        """The data repeated a whole number of times, with new subjects each time."""
        used, subject, own = (
            self.models.sample.used,
            self.models.predictors.subject,
            self.sequence()[0],
        )
        if (copies := round(checks.count("n", n, 1) / own)) < 1:
            raise InputError(f"This design can only grow in multiples of its own n, {own:,}.")
        limits.within(copies * len(used), limits.ROWS, "rows")
        table = DataTable.of(self.data).select(np.tile(used, copies))
        if subject:
            ids = (self._arrival + own * np.arange(copies)[:, None]).ravel()
            table = table.with_factor(Factor(subject.name, tuple(range(own * copies)), ids))
        return self._on(table)
