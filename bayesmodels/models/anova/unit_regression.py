"""Classical tests on the units' scores, with and without the assumption of equal variances."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesmodels.analytic.equal_variances import SUSPECT_P, bartlett_p, pooling_misleads
from bayesmodels.analytic.regression import DEFAULT_SCALE, log_bf_from_odds
from bayesmodels.data.factors import cell_means
from bayesmodels.design.coding import contrasts, kronecker
from bayesmodels.design.formula import Term, label
from bayesmodels.design.units import Units
from bayesmodels.errors import Argument, InputError, NotApplicable
from bayesmodels.numerics.tails import f_test
from bayesmodels.records import Classical, Floats

# Among groups nearer in size than this ratio, pooled tests bear unequal variances.
_UNEQUAL_SIZES = 1.5


@dataclass(frozen=True, eq=False)
class UnitRegression:
    """Least squares of one or more `scores` of each unit on its between-unit `columns`.

    A question is some rows of weights on the coefficients, which are all zero under its null.
    """

    scores: Floats
    columns: Floats
    groups: np.ndarray

    @cached_property
    def _decomposition(self) -> tuple[Floats, Floats]:
        return np.linalg.qr(self.columns)

    @property
    def df(self) -> int:
        return self.columns.shape[0] - self.columns.shape[1]

    @cached_property
    def _squared_residuals(self) -> Floats:
        basis = self._decomposition[0]
        return ((self.scores - basis @ (basis.T @ self.scores)) ** 2).mean(axis=1)

    @property
    def variance(self) -> float:
        return float(self._squared_residuals.sum()) / self.df

    def unit_weights(self, question: Floats) -> Floats:
        """What each unit's score adds to the estimate of each row."""
        basis, root = self._decomposition
        return basis @ np.linalg.solve(root.T, question.T)

    def f_test(self, question: Floats) -> Classical:
        directions, width = np.linalg.qr(self.unit_weights(question))[0], self.scores.shape[1]
        f = ((directions.T @ self.scores) ** 2).mean() / self.variance
        return f_test(f, len(question) * width, self.df * width)

    def _unpooled_p(self, question: Floats) -> float:
        """Box's approximation, with each group's own variance (Brunner, Dette and Munk, 1997)."""
        directions, width = np.linalg.qr(self.unit_weights(question))[0], self.scores.shape[1]
        df = np.bincount(self.groups, 1 - (self._decomposition[0] ** 2).sum(axis=1))
        squares, has_own = np.bincount(self.groups, self._squared_residuals), df > 0.5
        variances = np.where(has_own, squares / np.maximum(df, 0.5), self.variance)
        covariance = directions.T @ (directions * variances[self.groups, None])
        shares = np.bincount(self.groups, (directions**2).sum(axis=1)) * variances
        total = shares.sum()
        f = ((directions.T @ self.scores) ** 2).sum() / width / total
        df_error = total**2 / (shares**2 / np.where(has_own, df, self.df)).sum()
        return f_test(f, width * total**2 / (covariance**2).sum(), width * df_error).p_value

    def check_pooling(self, question: Floats, name: str) -> None:
        """Stop if the verdict on a question rests on variances that are clearly unequal."""
        if not (p := _equal_variances_p(self.scores, self.groups)) < SUSPECT_P:
            return
        pooled = self.f_test(question)
        df, df_error = pooled.df
        # Both p values become Bayes factors in one way, through the F that would give them.
        p_values = np.clip([pooled.p_value, self._unpooled_p(question)], 1e-100, 1)
        odds = 1 / np.maximum(special.betaincinv(df_error / 2, df / 2, p_values), 1e-100) - 1
        sizes = np.full(2, df + df_error + 1), np.full(2, df)
        if pooling_misleads(p, *log_bf_from_odds(odds, *sizes, DEFAULT_SCALE)):
            raise InputError(
                "The groups clearly differ in variance and in size, and that changes the verdict "
                f"on {name}: p = {p_values[0]:.2g} if they are pooled, and {p_values[1]:.2g} if "
                "not. Transform the response, or compare pairs of groups by t-tests with ",
                Argument("equal_var", False),
                ". To pool them all the same, give ",
                Argument("equal_var", True),
                ".",
            )


def _equal_variances_p(scores: Floats, groups: np.ndarray) -> float:
    """Bartlett's, or 1 where the groups are so alike in size that it does not matter."""
    sizes = np.bincount(groups)
    if sizes.max() < _UNEQUAL_SIZES * sizes[sizes > 0].min():
        return 1.0
    deviations = [score - cell_means(score, groups, len(sizes))[groups] for score in scores.T]
    squares, df = np.bincount(groups, np.square(deviations).sum(axis=0)), np.maximum(sizes - 1, 0)
    sds = np.sqrt(squares / np.maximum(df, 1))
    return float(bartlett_p(sds[df > 0], df[df > 0] * scores.shape[1]))


def stratum_scores(units: Units, term: Term) -> Floats:
    """Each unit's contrasts of the term's within part; NaN if it lacks a cell."""
    bases = [
        contrasts(len(f.levels)) if f.name in term else np.ones((len(f.levels), 1))
        for f in units.within
    ]
    return units.means.reshape(units.count, -1) @ kronecker(bases)


def _questions(units: Units, terms: list[Term]) -> Iterator[tuple[Term, UnitRegression, Floats]]:
    """Each term in its own error stratum, among the units that have every cell."""
    predictors, within = units.sample.predictors, {factor.name for factor in units.within}
    (chosen, columns), complete = units.between_columns(), units.have_every_cell
    columns, groups = columns[complete], units.groups()[complete]
    if len(columns) <= len(chosen) or np.linalg.matrix_rank(columns) < len(chosen):
        raise NotApplicable("Too few subjects have every cell.")
    for term in terms:
        span = predictors.spans.get(tuple(name for name in term if name not in within), [0])
        regression = UnitRegression(stratum_scores(units, term)[complete], columns, groups)
        yield term, regression, np.eye(len(chosen))[np.isin(chosen, span)]


def stratum_f_tests(units: Units) -> dict[str, Classical]:
    """Of type III, assuming sphericity."""
    if not units.have_every_cell.all():
        raise NotApplicable("The classical tests need every cell of every subject.")
    questions = _questions(units, list(units.sample.predictors.formula.terms))
    return {label(term): regression.f_test(question) for term, regression, question in questions}


def check_terms(units: Units, terms: list[Term]) -> None:
    """`UnitRegression.check_pooling` for each term that compares groups."""
    between, complete = {factor.name for factor in units.between}, units.have_every_cell
    groups = units.groups()[complete]
    suspect = [
        term
        for term in terms
        if between & set(term)
        and complete.any()
        and _equal_variances_p(stratum_scores(units, term)[complete], groups) < SUSPECT_P
    ]
    for term, regression, question in _questions(units, suspect) if suspect else ():
        regression.check_pooling(question, label(term))
