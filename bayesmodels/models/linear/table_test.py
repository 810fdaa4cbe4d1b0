"""The test of a printed ANOVA table, or of a printed R²."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Self

from bayesmodels import checks, limits
from bayesmodels.core import sizes
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypotheses import ReadOnly
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.core.scores import Scores
from bayesmodels.design.formula import Term, label
from bayesmodels.design.printed import FactorialTable
from bayesmodels.design.space import ModelPrior, ModelSpace, inclusion_prior
from bayesmodels.models.linear.digest import priors_in_words
from bayesmodels.models.linear.hypotheses import LinearHypothesis, SpaceHypotheses
from bayesmodels.models.linear.naming import Names
from bayesmodels.models.linear.scales import GivenScales, Scales
from bayesmodels.models.linear.space_test import SpaceTest
from bayesmodels.models.linear.statements import ETA
from bayesmodels.models.linear.table_models import TableModels
from bayesmodels.numerics.tails import f_test
from bayesmodels.records import Classical, Description
from bayesmodels.reporting.digest import FULL_MODEL, Digest, Estimate, Statement
from bayesmodels.reporting.phrases import series


@dataclass(frozen=True, eq=False, repr=False)
class TableTest(SpaceTest[Comparison]):
    """What `ANOVA.from_table` and `Regression.from_statistic` return.

    Its posteriors give each term's size as Cohen's f. With `as_pair`, the models with and without
    the table's one term are named "H1" and "H0".

    Examples
    --------
    >>> bm.Regression.from_statistic(r_squared=0.15, n=100, predictors=3)
    <Bayesian regression: 'H0', 'H1'>
    """

    title: str
    table: FactorialTable
    _: KW_ONLY
    scales: GivenScales | None = None
    keep: Sequence[str] = ()
    model_prior: ModelPrior = "uniform"
    as_pair: bool = False
    hypotheses: Mapping[str, LinearHypothesis] = field(init=False)

    def __post_init__(self) -> None:
        normalise(self, keep=tuple(checks.names("keep", self.keep)))
        models = self.models
        hypotheses = ReadOnly(models.chosen) if models.chosen else SpaceHypotheses(models.space)
        normalise(self, hypotheses=hypotheses, scales=models.scales.as_given(self.scales))

    @cached_property
    def models(self) -> TableModels:
        formula = self.table.formula
        space = ModelSpace(formula, self.keep, limits.ANOVA_MODELS)
        pair = dict(zip(("H0", "H1"), space.names, strict=True)) if self.as_pair else None
        priors = inclusion_prior(self.model_prior), Scales.resolve(self.scales, formula)
        return TableModels(self.table, space, pair, *priors)

    def with_scales(self, scales: dict[str | Term, float]) -> Self:
        return replace(self, scales=self.models.scales.as_given(self.scales) | scales)

    def classical(self) -> Mapping[str, Classical]:
        table = self.table
        f = table.ss / table.df / (table.ss_error / table.df_error)
        sources = zip(table.formula.terms, f, table.df, strict=True)
        return {label(term): f_test(f, df, table.df_error) for term, f, df in sources}

    def describe(self) -> Description:
        table, names = self.table, Names(self.table.formula.variables)
        data = f"a summary of {table.rows:,} observations; R² = {table.ss.sum() / table.total:.6g}"
        measures = [names.variable("cohens_f", term) for term in table.formula.terms]
        return Description.of(self.title, data, self.models.describe_priors(), [*measures, "sigma"])

    def digest_of(self, scores: Scores) -> Digest:
        models, table = self.models, self.table
        names, statements = Names(table.formula.variables), {}
        width = int(table.df.sum())
        full = (
            models.draws(
                len(models.space.names) - 1, 10_000 // width + 2000, sizes.generator(scores)
            )
            if width <= 200
            else {}
        )
        for term in table.formula.terms if full else ():
            squares = full[names.variable("cohens_f", term)].values ** 2
            size = Estimate.from_draws(self._measure, squares / (1 + squares), is_fraction=True)
            statements[label(term)] = Statement(size=size)
        if self.as_pair:
            only = next(iter(statements.values()), Statement())
            statements = {"": Statement(*self._sides, size=only.size)}
        method, basis = (
            series(priors_in_words(models, scores)),
            "under H1" if self.as_pair else FULL_MODEL,
        )
        return Digest(
            statements,
            sample=f"a summary of {table.rows:,} observations",
            method=method,
            basis=basis,
        )

    @property
    def _measure(self) -> str:
        return "R²" if self.as_pair else ETA

    @property
    def _sides(self) -> tuple[str, str]:
        """What H1 and H0 claim."""
        return "the predictors", "the intercept alone"

    def at_sample_size(self, n: int) -> Self:
        return replace(self, table=self.table.resized(checks.count("n", n, 1)))
