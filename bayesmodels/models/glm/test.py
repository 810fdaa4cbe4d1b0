"""Generalised linear models, with or without random terms."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

from bayesmodels import checks, limits
from bayesmodels.core.hypothesis_test import HypothesisTest, normalise
from bayesmodels.data.factors import Level
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.design.formula import Formula, Term
from bayesmodels.design.mixed_formula import MixedFormula, parse_mixed
from bayesmodels.design.space import ModelPrior, inclusion_prior
from bayesmodels.errors import Argument, InputError, NotApplicable
from bayesmodels.models.glm.models import MixedModels
from bayesmodels.models.glm.outcome import LINKS, FamilyName
from bayesmodels.models.glm.sample import mixed_sample
from bayesmodels.models.linear.factorial_test import FactorialTest
from bayesmodels.models.linear.hypotheses import LinearHypothesis, SpaceHypotheses
from bayesmodels.models.linear.scales import GivenScales, Scales
from bayesmodels.records import Description, Floats


@dataclass(frozen=True, eq=False, repr=False)
class GLM(FactorialTest):
    """A generalised linear mixed model, over all sets of fixed terms that respect marginality.

    Parameters
    ----------
    formula : str
        As in lme4: ``"y ~ a * b + (1 + a | id) + (1 + a || item)"``, with ``g1/g2`` for nesting
        and ``offset(x)``. Every model has all the random terms.
    data : table
        One row a trial, or a count of trials.
    family : str, optional
        "gaussian", "lognormal", "binomial", "ordinal", "poisson" or "negative_binomial". By
        default a response of two values is binomial, and any other is Gaussian.
    link : str, optional
        "logit" (the default) or "probit", for binomial and ordinal models.
    trials : str, optional
        The column of totals, where the response counts successes.
    factors : sequence of str
        Numeric columns that are factors. Others are covariates, unless they are categorical.
    levels : mapping, optional
        The order of a factor's levels or of the response's categories, such as
        ``{"answer": ["wrong", "right"]}``. Of two categories, the second is the success.
    scales : mapping, optional
        Prior scales by kind or by term: "fixed" 1/2 and "covariates" √2/4, both halved if there
        is a random term. A number for a random term gives it Rouder's prior with that scale.
    keep, model_prior
        As for `ANOVA`.
    hypotheses : mapping, optional
        `Order` or `Constraint` objects, or models, by name. They are compared with the null and
        the full model, in place of all. Constraints are on the link's scale.

    Examples
    --------
    >>> data = {"cured": [4, 15], "n": [20, 20], "arm": ["control", "drug"]}
    >>> result = bm.GLM("cured ~ arm", data, trials="n").compare()
    >>> round(result.log_bayes_factor("arm", "null"))
    4

    References
    ----------
    Bates, Mächler, Bolker and Walker (2015), Fitting linear mixed-effects models using lme4.
    Rouder, Morey, Speckman and Province (2012), Default Bayes factors for ANOVA designs.
    """

    formula: str | MixedFormula
    data: Tabular
    _: KW_ONLY
    family: FamilyName | None = None
    link: str | None = None
    trials: str | None = None
    factors: Sequence[str] = ()
    levels: Mapping[str, Sequence[Level]] | None = None
    scales: GivenScales | None = None
    keep: Sequence[str] = ()
    model_prior: ModelPrior = "uniform"
    hypotheses: Mapping[str, LinearHypothesis] | None = None

    def __post_init__(self) -> None:
        if self.family is not None:
            checks.choice("family", self.family, list(LINKS))
        if not isinstance(self.trials, str | None):
            raise InputError(
                Argument("trials"), f" must be a column's name, not {checks.shown(self.trials)}."
            )
        normalise(self, levels=checks.mapping("levels", self.levels, "columns to their levels"))
        formula = parse_mixed(self.formula)
        lists = {n: tuple(checks.names(n, getattr(self, n))) for n in ("factors", "keep")}
        space = SpaceHypotheses.declare(
            formula.fixed, lists["keep"], limits.ANOVA_MODELS, self.hypotheses
        )
        normalise(self, formula=formula, data=DataTable.of(self.data), hypotheses=space, **lists)
        normalise(self, scales=self.models.scales.as_given(self.scales))
        self._check_model_prior()

    @cached_property
    def models(self) -> MixedModels:
        formula, table = parse_mixed(self.formula), DataTable.of(self.data)
        options = self.family, self.link, self.trials, self.factors, self.levels or {}
        sample = mixed_sample(formula, table, *options)
        terms = formula.fixed, sample.predictors.covariates, sample.predictors.random_names
        scales = Scales.resolve(
            self.scales, *terms, inherited=table.is_selection, by_trial=bool(formula.bars)
        )
        hypotheses = cast(SpaceHypotheses, self.hypotheses)
        return MixedModels(sample, hypotheses, inclusion_prior(self.model_prior), scales)

    def describe(self) -> Description:
        return self.models.description()

    @property
    def _observed(self) -> Floats:
        """As given, or as shares of the trials. Two outcomes count 0 and 1, and labels from 1."""
        table, outcome = DataTable.of(self.data), self.models.outcome
        is_counted = outcome.family == "binomial" and outcome.categories
        if table.holds_numbers(outcome.name) and not (
            is_counted or outcome.name in (self.levels or {})
        ):
            return table.numbers(outcome.name)[self.models.sample.used] / outcome.trials
        return outcome.values + (outcome.family == "ordinal")

    def with_scales(self, scales: dict[str | Term, float]) -> Self:
        return replace(self, scales=self.models.scales.as_given(self.scales) | scales)

    def _in_slice(self, formula: Formula, gone: Collection[str]) -> dict[str, Any]:
        sliced = parse_mixed(self.formula).without(gone, formula)
        factors = [name for name in self.factors if name in (*sliced.variables, *sliced.ids)]
        levels = {name: order for name, order in (self.levels or {}).items() if name not in gone}
        family = self.models.outcome.family
        return {"formula": sliced, "factors": factors, "levels": levels, "family": family}

    def _on(self, table: DataTable) -> Self:
        test = super()._on(table)
        own, new = self.models.outcome, test.models.outcome
        if (own.family, own.categories) != (new.family, new.categories):
            raise InputError("These rows do not yet cover the response's range.")
        return test

    def at_sample_size(self, n: int) -> HypothesisTest:
        raise NotApplicable("A GLM cannot be carried to another sample size.")
