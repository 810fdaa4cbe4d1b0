"""Linear regression over all subsets of the predictors."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.analytic import factorial
from bayesmodels.analytic.regression import DEFAULT_SCALE, log_bf_from_odds, regression_log_bf
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.data.factors import Level
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.design.formula import Formula, Term, parse
from bayesmodels.design.matrices import COVARIATES
from bayesmodels.design.printed import FactorialTable
from bayesmodels.design.roles import Roles
from bayesmodels.design.sample import LinearSample
from bayesmodels.design.space import ModelPrior, inclusion_prior
from bayesmodels.errors import Argument, InputError
from bayesmodels.models.linear.hypotheses import LinearHypothesis, SpaceHypotheses
from bayesmodels.models.linear.row_models import RowModels
from bayesmodels.models.linear.scales import GivenScales, Scales, checked_scale
from bayesmodels.models.linear.space_test import RowTest
from bayesmodels.models.linear.table_test import TableTest
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Classical, Description, Fact, Floats


class SubsetModels(RowModels):
    """Under the Zellner–Siow prior, a model's R² is all that its evidence needs."""

    is_exact = True

    @cached_property
    def _residual_shares(self) -> Floats:
        """1 - R² of every model, by Gram–Schmidt along the space's own enumeration."""
        # Kept terms are projected out first, once, rather than from every model.
        kept, root = self.space.kept, self.matrices.root
        order = np.append(np.argsort(~kept, kind="stable"), len(kept))
        free = np.linalg.qr(root[1:, 1:][:, order], mode="r")[kept.sum() :, kept.sum() :]
        remaining = free.T[None] / self.predictors.size**0.5
        for extended in itertools.compress(self.space.growth, ~kept):
            column, rest = remaining[extended, 0], remaining[extended, 1:]
            slopes = np.einsum("mcr,mr->mc", rest, column) / (column**2).sum(axis=1, keepdims=True)
            rest -= slopes[:, :, None] * column[:, None, :]
            remaining = np.concatenate([remaining[:, 1:], rest])
        return np.minimum(np.einsum("mcr,mcr->m", remaining, remaining), 1)[self.space.order]

    def log_bayes_factors(self, positions: np.ndarray) -> tuple[Floats, Floats]:
        shares, rows = self._residual_shares[positions], self.predictors.size
        sizes, scale = self.space.membership.sum(axis=1)[positions], self.scales.values[COVARIATES]
        n = np.full(len(shares), float(rows))
        log_bfs = log_bf_from_odds((1 - shares) / shares, n, sizes, scale)
        # Nearly collinear predictors magnify the rounding of each residual.
        condition = np.linalg.cond(self.matrices.root[:-1, :-1])
        return log_bfs, factorial.numerical_error(0, rows * condition / np.sqrt(shares), log_bfs)

    def log_likelihoods(self, positions: np.ndarray) -> Floats:
        return -self.predictors.size / 2 * (np.log(self._residual_shares[positions]) + 1 + LOG_2PI)


@dataclass(frozen=True, eq=False, repr=False)
class Regression(RowTest):
    """All subsets of the predictors, with the slopes under the Zellner–Siow prior.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ x1 + x2"``, or ``"y ~ ."`` for all other columns. An interaction is the
        product of centred predictors, and so is a power: ``x^2``, ``I(x^2)`` or ``poly(x, 2)``.
        Text or a Categorical is a factor, with the prior that `ANOVA` gives it.
    data : table
    scale : float, default √2/4
        Of the prior on the standardised slopes.
    factors : sequence of str
        Numeric columns that are factors.
    levels : mapping, optional
        The order of a factor's levels, such as ``{"time": ["pre", "post"]}``.
    scales : mapping, optional
        The factors' prior scales, for all ("fixed", 1/2) or by term.
    keep : sequence of str
        Terms that are in every model, the null included.
    model_prior : {"beta-binomial", "uniform"} or Prior
        Or a Beta or Point prior on the chance that each term is included.

    Examples
    --------
    >>> result = bm.Regression("len ~ dose", teeth).compare()
    >>> round(result.log_bayes_factor("dose", "null"), 1)
    26.6

    References
    ----------
    Liang, Paulo, Molina, Clyde and Berger (2008), Mixtures of g priors for Bayesian variable
    selection. Rouder and Morey (2012), Default Bayes factors for model selection in regression.
    """

    formula: str | Formula
    data: Tabular
    _: KW_ONLY
    scale: float = DEFAULT_SCALE
    factors: Sequence[str] = ()
    levels: Mapping[str, Sequence[Level]] | None = None
    scales: GivenScales | None = None
    keep: Sequence[str] = ()
    model_prior: ModelPrior = "beta-binomial"
    hypotheses: Mapping[str, LinearHypothesis] = field(init=False)

    def __post_init__(self) -> None:
        table = DataTable.of(self.data)
        normalise(self, data=table, formula=parse(self.formula, table.names))
        normalise(self, scale=checked_scale("scale", self.scale))
        lists = {n: tuple(checks.names(n, getattr(self, n))) for n in ("factors", "keep")}
        normalise(self, levels=checks.mapping("levels", self.levels, "factors to levels"), **lists)
        normalise(self, scales=checks.mapping("scales", self.scales, "terms to scales"))
        normalise(self, hypotheses=SpaceHypotheses(self.models.space))
        normalise(self, scales=self.models.scales.as_given(self.scales))
        self._check_response()

    @staticmethod
    def from_statistic(
        r_squared: float, n: int, predictors: int, *, scale: float = DEFAULT_SCALE
    ) -> TableTest:
        """All the predictors ("H1") against the intercept alone ("H0"), from a printed R²."""
        r_squared, scale = checks.finite("r_squared", r_squared), checked_scale("scale", scale)
        n, predictors = checks.count("n", n), checks.count("predictors", predictors)
        regression_log_bf(r_squared, n, predictors)  # Checks how the three fit together.
        ss, df, cells = np.array([[r_squared], [predictors], [1.0]])
        formula, error = Formula.of("", [["predictors"]]), (1 - r_squared, n - 1 - predictors)
        table = FactorialTable(formula, ss, df, cells, *error)
        return TableTest("Bayesian regression", table, scales={"fixed": scale}, as_pair=True)

    @cached_property
    def models(self) -> RowModels:
        formula, table = parse(self.formula), DataTable.of(self.data)
        for name in set(self.factors) - set(formula.variables):
            raise checks.unknown("predictor in the formula called", name, formula.variables)
        numeric = [n for n in formula.variables if n not in self.factors and not table.is_text(n)]
        sample = LinearSample.from_table(formula, table, Roles(numeric, levels=self.levels or {}))
        has_factors = len(numeric) < len(formula.variables)
        most = limits.ANOVA_MODELS if has_factors else limits.REGRESSION_MODELS
        hypotheses = SpaceHypotheses.declare(formula, self.keep, most, None)
        if not numeric and self.scale != DEFAULT_SCALE:
            raise InputError(Argument("scale"), " is that of slopes, but no predictor is numeric.")
        if "covariates" in (given := dict[str | Term, float](self.scales or {})):
            raise InputError("Give the scale of the slopes as ", Argument("scale"), ".")
        given |= {"covariates": self.scale} if numeric else {}
        scales = Scales.resolve(given, formula, numeric)
        kind = RowModels if has_factors else SubsetModels
        return kind(sample, hypotheses, inclusion_prior(self.model_prior), scales)

    def with_scales(self, scales: dict[str | Term, float]) -> Self:
        merged = self.models.scales.as_given(self.scales) | scales
        return replace(self, scale=merged.pop("covariates", self.scale), scales=merged)

    def classical(self) -> Mapping[str, Classical]:
        return self.models.f_tests()

    def describe(self) -> Description:
        fit = f"R² = {1 - self.models.matrices.unexplained:.6g}"
        facts = [Fact("Full model", fit, "The full model had {}.")]
        return self.models.describe("Bayesian regression", facts)
