"""A test whose hypotheses are the models of a formula."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from scipy import special

from bayesmodels.design.formula import Term, label
from bayesmodels.design.space import ModelSpace
from bayesmodels.errors import InputError
from bayesmodels.models.base import HypothesisTest
from bayesmodels.models.linear import scales as scaling
from bayesmodels.priors import Beta, Point
from bayesmodels.records import MODEL_PRIOR, Classical, Floats

if TYPE_CHECKING:
    import pandas as pd


class ModelSpaceTest(HypothesisTest):
    """`hypotheses` maps each model's name to its position in `space`, or to a constraint."""

    space: ModelSpace
    inclusion: Beta | Point
    scales: Mapping[Term, float]

    @property
    def declared(self) -> Mapping[str, Any]:
        return self.hypotheses

    @property
    def random_names(self) -> list[Term]:
        return []

    @property
    def spans_space(self) -> bool:
        """Whether the hypotheses are all the models under their own names, and nothing else."""
        return self.hypotheses is self.space.positions

    def resolve(self, name: str) -> str:
        if isinstance(name, str) and name in self.hypotheses:
            return name
        try:
            found = self.space.find(name)
        except InputError:
            if self.spans_space:
                raise
            found = name
        return super().resolve(found)

    def default_prior_probs(self) -> Floats:
        if not self.spans_space:
            return super().default_prior_probs()
        return self.space.prior_weights(self.inclusion)

    def term_comparisons(self, models: str) -> pd.DataFrame:
        if not self.spans_space:
            raise InputError("effects() needs the whole model space, without hypotheses=.")
        return self.space.term_comparisons(models)

    def describe_hypothesis(self, hypothesis: Any) -> str:
        return "" if isinstance(hypothesis, int) else str(hypothesis)

    def prior_facts(self) -> dict[str, str]:
        facts = {"Priors": scaling.describe_scales(self.scales, self.random_names)}
        if self.spans_space:
            kinds = {Point(0.5): "uniform", Beta(1, 1): "beta-binomial (all sizes equally likely)"}
            kind = kinds.get(self.inclusion, f"{self.inclusion} on each term's inclusion,")
            facts[MODEL_PRIOR] = f"{kind} over {len(self.hypotheses):,} models"
        if self.space.kept.any():
            facts["In every model"] = ", ".join(map(label, self.space.terms_of(0)))
        return facts

    @property
    def prior_scale(self) -> float:
        return scaling.leading_scale(self.scales, self.random_names)

    def with_prior_scale(self, scale: float) -> Self:
        return self._replaced(scales=scaling.rescaled(self.scales, scale, self.random_names))


def unit_information_log_bfs(log_likelihoods: Floats, coefficients: Floats, rows: int) -> Floats:
    """Coefficients and mean are N(estimate, n times its covariance); σ has Jeffreys's prior."""
    return log_likelihoods - coefficients / 2 * math.log1p(rows)


def f_test(ss: float, df: float, ss_error: float, df_error: float) -> Classical:
    f = ss / df / (ss_error / df_error)
    return Classical(
        "F", float(f), (float(df), float(df_error)), float(special.fdtrc(df, df_error, f))
    )
