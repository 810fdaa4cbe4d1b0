"""The quick checks of a linear model, from the residuals of least squares."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesmodels.data.factors import (
    Factor,
    cell_codes,
    cell_means,
    example_rows,
    grid_codes,
    ranked_cells,
)
from bayesmodels.design.formula import Term, label
from bayesmodels.design.sample import LinearSample
from bayesmodels.design.units import Units
from bayesmodels.errors import if_applicable
from bayesmodels.models.anova.unit_regression import stratum_scores
from bayesmodels.models.sample_checks import CLUSTERS, scaled
from bayesmodels.records import Floats
from bayesmodels.reporting import assumptions, observed, phrases
from bayesmodels.reporting.digest import Check

_VALUES_AT_ONCE = 2_000_000
_MOST_SETS = 50
_ROBUST = 'Check the data, and test again by RankTest or by a TTest with likelihood="student_t".'
_ROBUST_SLOPES = 'Check the data, and test again by a Correlation with method="kendall".'
_UNPOOLED = "Compare groups by t-tests with equal_var=False (--unequal-variances)"
_SUBJECTS = "If rows share a subject, give an ANOVA subject= (--subject), or use a GLM."
_DRIFT = "Add the trial's number as a covariate, or a random term for blocks in a GLM."
_CONTRASTS = "Rely on contrast() or post_hoc() (--contrast, --post-hoc), which do not assume it."


@dataclass(frozen=True, eq=False)
class Residuals:
    """`values` are the response as given. Only a normal model has a variance to check."""

    sample: LinearSample
    values: Floats
    is_normal: bool
    is_logged: bool = False

    def checks(self) -> list[Check]:
        predictors = self.sample.predictors
        if not predictors.groupings:
            return self._of_rows(self._left, _SUBJECTS)
        cells = cell_codes([predictors.groupings[0], *predictors.factors.values()])[1]
        units = (
            if_applicable(Units, self.sample)
            if cells == predictors.size and self.is_normal
            else None
        )
        if units and if_applicable(units.between_columns):
            return self._of_subjects(units)
        return self._of_rows(self._within_groupings(), _DRIFT)

    @cached_property
    def _fit(self) -> tuple[Floats, Floats, Floats]:
        """The response, its fitted values and the rows' leverages."""
        predictors, size = self.sample.predictors, self.sample.predictors.size
        y = self.sample.response.z if self.is_normal else scaled(self.values)
        width, factors = (
            1 + sum(map(len, predictors.spans.values())),
            list(predictors.factors.values()),
        )
        if not predictors.covariates and width == math.prod(len(f.levels) for f in factors):
            codes = grid_codes(factors, size)[0]
            return y, cell_means(y, codes, width)[codes], 1 / np.bincount(codes)[codes]
        step = max(_VALUES_AT_ONCE // width, 1)
        chunks = [slice(start, start + step) for start in range(0, size, step)]
        products = np.zeros((width, width + 1))
        for rows in chunks:
            columns = predictors.fixed_columns(rows)
            products += columns.T @ np.column_stack([columns, y[rows]])
        inverse, fitted, leverages = (
            np.linalg.pinv(products[:, :-1], hermitian=True),
            *np.empty((2, size)),
        )
        for rows in chunks:
            columns = predictors.fixed_columns(rows)
            weights = columns @ inverse
            fitted[rows], leverages[rows] = weights @ products[:, -1], np.vecdot(weights, columns)
        return y, fitted, leverages

    @cached_property
    def _left(self) -> Floats:
        y, fitted, leverages = self._fit
        return (y - fitted) / np.sqrt(np.maximum(1 - leverages, 1e-6))

    def _within_groupings(self) -> Floats:
        """What the random terms leave, each swept out in turn."""
        left = self._left
        for term in self.sample.predictors.random_terms:
            codes, count = cell_codes([term.grouping, *term.within])
            x = math.prod((c.z for c in term.covariates), start=np.ones(len(left)))
            if count < len(left) / 2:
                slopes = np.bincount(codes, x * left) / np.maximum(np.bincount(codes, x * x), 1e-12)
                left = left - slopes[codes] * x
        return left

    @property
    def _lognormal(self) -> str:
        is_open = self.values.min() > 0 and not self.is_logged
        return 'a GLM with family="lognormal"' if is_open else "a transformed response"

    def _variances(
        self, left: Floats, factors: Sequence[Factor], rows: np.ndarray, of: str = ""
    ) -> Check:
        """Among the cells of some factors, at some rows."""
        codes, count = ranked_cells([replace(f, codes=f.codes[rows]) for f in factors], len(rows))
        examples = rows[example_rows(codes, count)]

        def name_of(cell: int) -> str:
            levels = [f.levels[f.codes[examples[cell]]] for f in factors]
            return observed.cell_name([f.name for f in factors], levels)

        return assumptions.variances(
            left, codes, name_of, f"{_UNPOOLED}, or use {self._lognormal}.", of
        )

    def _of_rows(self, left: Floats, advice: str) -> list[Check]:
        predictors, values = self.sample.predictors, self.values
        factors, rows = list(predictors.factors.values()), np.arange(len(left))
        cells, count = cell_codes(factors) if factors else (0 * rows, 1)
        dependence = assumptions.dependence(left, values, advice, runs=count)
        if not self.is_normal:
            return [dependence]
        spreads = [self._variances(left, factors, rows)] if factors else []
        if predictors.covariates:
            spreads.append(
                assumptions.variance_trend(left, self._fit[1], f"Use {self._lognormal}.")
            )
        parts = [rows]
        if factors and spreads[0].finding and count <= _MOST_SETS:
            parts = [rows[cells == cell] for cell in range(count)]
        robust = _ROBUST_SLOPES if predictors.covariates else _ROBUST
        if predictors.groupings:
            robust = f"Check the data, and test again without them or by {self._lognormal}."
        return [
            _worst(spreads),
            assumptions.outliers([(left[p], values[p]) for p in parts], robust),
            dependence,
        ]

    def _of_subjects(self, units: Units) -> list[Check]:
        """Each error stratum has a few scores of each subject who has every cell."""
        subject, complete = self.sample.predictors.groupings[0], units.have_every_cell
        columns, names = units.between_columns()[1][complete], [f.name for f in units.within]
        strata, df = {}, len(columns) - columns.shape[1]
        if df < 2:
            return self._of_rows(self._within_groupings(), _DRIFT)
        for term in itertools.chain(
            *(itertools.combinations(names, k) for k in range(len(names) + 1))
        ):
            scores = stratum_scores(units, term)[complete]
            strata[term] = scores - columns @ np.linalg.lstsq(columns, scores)[0]
        found, rows = [], units.row[complete]
        if units.between:
            each = [
                self._variances(
                    scores.ravel(), units.between, rows.repeat(scores.shape[1]), _of(term)
                )
                for term, scores in strata.items()
            ]
            found.append(_worst(each))
        if wide := [
            (phrases.term(label(t)), scores, df)
            for t, scores in strata.items()
            if scores.shape[1] > 1
        ]:
            found.append(assumptions.sphericity(wide, _CONTRASTS))
        ids = np.array(subject.levels, dtype=object)[complete]
        sets = [(column, ids) for scores in strata.values() for column in scores.T]
        found.append(assumptions.outliers(sets, _ROBUST, "the subject"))
        order = np.argsort(rows)
        means = strata[()][order, 0]
        return [*found, assumptions.dependence(means, means, CLUSTERS, "subjects")]


def _of(term: Term) -> str:
    """What a stratum's scores are."""
    return (
        phrases.fill(" of the changes over {}", phrases.term(label(term)))
        if term
        else " of subjects' means"
    )


def _worst(checks: Sequence[Check]) -> Check:
    return max(checks, key=lambda check: (bool(check.finding), not check.skipped))
