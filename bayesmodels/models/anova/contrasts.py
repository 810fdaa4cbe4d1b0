"""A planned contrast, as the t-test of a standardised difference."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from bayesmodels.analytic.ttest import TLikelihood
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.data.factors import Factor
from bayesmodels.design import screening
from bayesmodels.design.units import Units
from bayesmodels.errors import Argument, InputError
from bayesmodels.models.anova.unit_regression import UnitRegression
from bayesmodels.models.linear.contrasts import ALWAYS_ZERO, Weights, weight_grid, weights_in_words
from bayesmodels.models.ttest.data_models import EFFECT_SIZE, StatisticData
from bayesmodels.models.ttest.summary import TSummary
from bayesmodels.records import Classical, Description, Fact, Floats, RowCount
from bayesmodels.reporting import contrast_words
from bayesmodels.reporting.digest import Digest


@dataclass(frozen=True)
class ContrastSummary(TSummary):
    """`n1` counts the units; the rest of the model takes degrees of freedom from them."""

    error_df: int = 1
    information: float = 1.0

    @property
    def df(self) -> int:
        return self.error_df

    @property
    def effective_size(self) -> float:
        return self.information

    def likelihood(self, t: Floats) -> TLikelihood:
        likelihood = TLikelihood(t, np.full(len(t), self.df + 1.0))
        likelihood.effective_size = np.full(len(t), self.information)
        return likelihood


@dataclass(frozen=True, eq=False, repr=False)
class ContrastTest(OneParameterTest):
    """The t-test of one contrast, with flat priors on the rest of the linear model.

    `ANOVA.contrast` and `ANOVA.pairs` make it.

    Examples
    --------
    >>> pairs = bm.ANOVA("len ~ supp * dose", teeth).pairs("supp")
    >>> round(pairs["OJ", "VC"].statistics.t, 2)
    3.95
    """

    parameter: ClassVar = EFFECT_SIZE

    statistics: ContrastSummary
    contrast: str
    unit: str
    rows: RowCount
    words: Digest

    @cached_property
    def data_model(self) -> StatisticData:
        return StatisticData(self.statistics)

    def continuing(self, earlier: ContrastTest) -> ContrastTest:
        if self.contrast != earlier.contrast:
            raise InputError(f"batch must be of the contrast {earlier.contrast}, as before.")
        return self

    def point_null_tests(self) -> Mapping[str, Classical]:
        if (null := self.classical_null) is None:
            return {}
        test = self.statistics.test(null, self.priors.direction)
        return {self.classical_name("Student's t-test"): test}

    def own_digest(self) -> Digest:
        return contrast_words.sided(self.words, self.priors.direction)

    def describe(self) -> Description:
        summary = self.statistics
        estimate = f"{summary.difference:.5g}, t({summary.df:,}) = {summary.t:.4g}"
        facts = [
            Fact("Contrast", self.contrast, "The contrast was {}."),
            Fact("Estimate", estimate, "Its estimate was {}."),
            Fact.parameter("δ, that difference of averages in residual standard deviations"),
            self.direction_fact(),
        ]
        data = f"{summary.n:,} {self.unit}"
        return Description.of("Bayesian planned contrast", data, facts, ["delta"], self.rows)


def _split(grid: Floats, factors: list[Factor], within: list[Factor]) -> tuple[Floats, Floats]:
    """The weights as the product of weights on the groups and weights on the within cells."""
    between = [factor for factor in factors if factor not in within]
    matrix = grid.transpose([factors.index(factor) for factor in between + within])
    matrix = matrix.reshape(math.prod(len(factor.levels) for factor in between), -1)
    if np.linalg.matrix_rank(matrix, 1e-9) > 1:
        raise InputError(
            "These weights mix different within-subject contrasts across groups, so they have "
            "no single error term. State the question with ",
            Argument("constraint", python="bm.Constraint"),
            ".",
        )
    across = matrix[:, np.abs(matrix).sum(axis=0).argmax()]
    across = across * (2 if abs(across.sum()) < 1e-9 else 1) / np.abs(across).sum()
    return across, across @ matrix / (across @ across)


def contrast_test(
    units: Units, names: Sequence[str], weights: Weights, equal_var: bool | None
) -> ContrastTest:
    """Each unit gets a score from its within cells, and the scores a between-unit regression."""
    predictors = units.sample.predictors
    factors, grid = weight_grid(predictors, names, weights)
    within = [factor for factor in factors if factor in units.within]
    across, by_cell = _split(grid, factors, within)
    scores, (chosen, columns) = units.scores(within, by_cell), units.between_columns()
    row = across @ predictors.cell_columns([f.name for f in factors if f not in within])[:, chosen]
    if np.abs(row).max() < 1e-9:
        raise InputError(ALWAYS_ZERO)
    complete = ~np.isnan(scores)
    screening.check_error_df(count := int(complete.sum()), len(chosen))
    if not complete.all() and np.linalg.matrix_rank(columns[complete]) < len(chosen):
        raise InputError("Some group has no subject with all the cells that this contrast needs.")
    fit = UnitRegression(scores[complete, None], columns[complete], units.groups()[complete])
    screening.check_residual(sd := math.sqrt(fit.variance), 1e-13)
    text = weights_in_words(names, weights)
    if equal_var is None:
        fit.check_pooling(row[None], f"the contrast {text}")
    influence = fit.unit_weights(row[None])[:, 0]
    information = 1 / float(influence @ influence)
    t, sd = (
        float(influence @ scores[complete]) / sd * information**0.5,
        sd * units.sample.response.unit,
    )
    summary = ContrastSummary(t, count, None, sd, error_df=fit.df, information=information)
    unit = "subjects" if predictors.subject else "observations"
    words = contrast_words.digest(names, weights, predictors.formula.response, t)
    return ContrastTest(summary, text, unit, units.rows_of(complete), words)
