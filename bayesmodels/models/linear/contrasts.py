"""A planned contrast, as the t-test of a standardised difference."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.ttest import TLikelihood
from bayesmodels.design import screening
from bayesmodels.design.columns import Factor
from bayesmodels.design.linear import Design
from bayesmodels.design.units import Units
from bayesmodels.errors import InputError
from bayesmodels.models.ttest import TTest
from bayesmodels.models.ttest_summary import TSummary
from bayesmodels.records import Description, Floats


@dataclass(frozen=True)
class _ContrastSummary(TSummary):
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


@dataclass(frozen=True, init=False, repr=False, eq=False)
class ContrastTest(TTest):
    """The t-test of one contrast, with flat priors on the rest of the linear model."""

    facts: Mapping[str, str] | None = None

    def describe(self) -> Description:
        facts = {**(self.facts or {}), "Direction": self.describe_direction()}
        return Description("Bayesian planned contrast", facts, (self.parameter,))

    def at_sample_size(self, n: int) -> Any:
        raise InputError("A contrast cannot be resized. Sweep the ANOVA instead.")


def _weight_grid(factors: Sequence[Factor], weights: Mapping[Any, float]) -> Floats:
    if not isinstance(weights, Mapping):
        raise InputError("weights must map levels to numbers, such as {'a': -1, 'b': 1}.")
    grid = np.zeros([len(factor.levels) for factor in factors])
    for key, weight in weights.items():
        cell = key if isinstance(key, tuple) else (key,)
        if len(cell) != len(factors):
            raise InputError(f"{checks.shown(key)} must name one level of each of the factors.")
        index = tuple(factor.position(level) for factor, level in zip(factors, cell, strict=True))
        grid[index] += checks.finite(f"The weight of {checks.shown(key)}", weight)
    if not grid.any() or abs(grid.sum()) > 1e-9 * np.abs(grid).sum():
        raise InputError(
            f"A contrast's weights must sum to zero and not all be zero: {dict(weights)}."
        )
    # A difference between two averages, whatever the size of the weights.
    return grid * 2 / np.abs(grid).sum()


def _between_columns(design: Design, units: Units) -> tuple[np.ndarray, Floats]:
    """Which fixed columns describe whole units, and their values."""
    for name, covariate in design.covariates.items():
        if not np.array_equal(covariate.z, covariate.z[units.row][units.codes]):
            raise InputError(
                f"A contrast cannot adjust for {name!r}, which varies within subjects."
            )
    within = {factor.name for factor in units.within}
    spans = [span for term, span in design.spans.items() if not within & set(term)]
    chosen = np.concatenate([[0], *spans])
    return chosen, design.fixed_columns(units.row)[:, chosen]


def contrast_test(
    design: Design,
    names: Sequence[str],
    weights: Mapping[Any, float],
    prior: Any = None,
    alternative: str | None = None,
    hypotheses: Mapping[str, Any] | None = None,
) -> ContrastTest:
    """Each unit gets a score from its within cells, and the scores a between-unit regression."""
    factors, units = [design.factor(name) for name in names], Units(design)
    if len(set(factors)) < max(1, len(factors)):
        raise InputError("A contrast needs one or more different factors.")
    grid = _weight_grid(factors, weights)
    within = [factor for factor in factors if factor in units.within]
    between = [factor for factor in factors if factor not in within]
    matrix = grid.transpose([factors.index(factor) for factor in between + within])
    matrix = matrix.reshape(math.prod(len(factor.levels) for factor in between), -1)
    if np.linalg.matrix_rank(matrix, 1e-9) > 1:
        raise InputError(
            "These weights mix different within-subject contrasts across groups, so they have "
            "no single error term. State the question as a bm.Constraint."
        )
    across = matrix[:, np.abs(matrix).sum(axis=0).argmax()]
    across = across * (2 if abs(across.sum()) < 1e-9 else 1) / np.abs(across).sum()
    scores = units.scores(within, across @ matrix / (across @ across))
    chosen, columns = _between_columns(design, units)
    row = across @ design.cell_columns([factor.name for factor in between])[:, chosen]
    if np.abs(row).max() < 1e-9:
        raise InputError(
            "This contrast is always zero under the formula, which lacks its interaction."
        )
    complete = ~np.isnan(scores)
    screening.check_error_df(count := int(complete.sum()), len(chosen))
    root = np.linalg.qr(np.column_stack([columns, scores])[complete], mode="r")
    if np.linalg.matrix_rank(root[:-1, :-1]) < len(chosen):
        raise InputError("Some group has no subject with all the cells that this contrast needs.")
    direction, df = np.linalg.solve(root[:-1, :-1].T, row), count - len(chosen)
    sd, estimate = abs(root[-1, -1]) / math.sqrt(df), float(direction @ root[:-1, -1])
    screening.check_residual(sd, 1e-13)
    information = 1 / float(direction @ direction)
    summary = _ContrastSummary(
        estimate / sd * information**0.5, count, None, error_df=df, information=information
    )
    unit = "subjects" if design.subject else "rows"
    facts = {
        "Contrast": f"{', '.join(names)}: "
        + ", ".join(f"{k} {w:+.4g}" for k, w in weights.items()),
        "Data": f"{count:,} {unit} used; {len(scores) - count:,} dropped as incomplete",
        "Estimate": f"{estimate * design.response.unit:.5g}, t({df:,}) = {summary.t:.4g}",
        "Parameter": "δ, that difference of averages in residual standard deviations",
    }
    test = object.__new__(ContrastTest)
    test._assign(statistics=replace(summary, sd=sd * design.response.unit), facts=facts)
    test._declare(0.0, prior, alternative, hypotheses)
    return test
