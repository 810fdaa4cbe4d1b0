"""A planned contrast as a coefficient of the full model, with all its random terms."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from bayesmodels import checks
from bayesmodels.core.hypotheses import Parameter
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.core.parameter_model import DataModel, ParameterModel
from bayesmodels.data.factors import Factor
from bayesmodels.design.predictors import Predictors
from bayesmodels.errors import InputError, NotApplicable, if_applicable
from bayesmodels.model import Model, Models
from bayesmodels.models.linear.design import Contrast, Effort
from bayesmodels.models.linear.row_models import RowModels
from bayesmodels.models.linear.submodel import Submodel
from bayesmodels.numerics.links import REAL
from bayesmodels.priors import Cauchy, Point, Prior, PriorLike, as_prior
from bayesmodels.records import Bic, Description, Discrepancy, Evidence, Fact, Floats
from bayesmodels.reporting import contrast_words
from bayesmodels.reporting.digest import Digest

if TYPE_CHECKING:
    import xarray as xr

# From levels, or from tuples of them for several factors, to weights.
type Weights = Mapping[Any, float]

ALWAYS_ZERO = "This contrast is always zero under the formula, which lacks its interaction."
_DRAWS = 2000


def weight_grid(
    predictors: Predictors, names: Sequence[str], weights: Weights
) -> tuple[list[Factor], Floats]:
    """The factors, and their cells' weights in a difference between two averages."""
    factors = [predictors.factor(name) for name in names]
    if len(set(factors)) < max(1, len(factors)):
        raise InputError("A contrast needs one or more different factors.")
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
    return factors, grid * 2 / np.abs(grid).sum()


def weights_in_words(names: Sequence[str], weights: Weights) -> str:
    return f"{', '.join(names)}: " + ", ".join(f"{k} {w:+.4g}" for k, w in weights.items())


def _is_sampled(prior: Prior) -> bool:
    """Whether the engine of the whole test can take it: 0, or a whole or half Cauchy around 0."""
    whole = Cauchy(0, prior.spread or 1)
    return prior in (Point(0), whole, whole.truncate(0, None), whole.truncate(None, 0))


@dataclass(frozen=True, eq=False)
class ContrastData(DataModel):
    """The full model of `models`, in which δ is these weights on the cells of some factors."""

    models: RowModels
    names: Sequence[str]
    weights: Weights
    _submodels: dict[Prior, Submodel] = field(default_factory=dict)

    @cached_property
    def row(self) -> Floats:
        factors, grid = weight_grid(self.models.predictors, self.names, self.weights)
        row = grid.ravel() @ self.models.predictors.cell_columns([f.name for f in factors])
        if np.abs(row).max() < 1e-9:
            raise InputError(ALWAYS_ZERO)
        return row

    @cached_property
    def parameter(self) -> Parameter:
        """By default δ has the prior that the whole test gives a difference between two levels."""
        predictors, scales = self.models.predictors, self.models.scales.values
        touched = (t for t, span in predictors.spans.items() if np.abs(self.row[span]).max() > 1e-9)
        name = "difference" if "delta" in predictors.formula.variables else "delta"
        return Parameter(name, "δ", REAL, Cauchy(0, math.sqrt(2) * max(scales[t] for t in touched)))

    @property
    def shared(self) -> Sequence[str]:  # type: ignore[override]
        return self.models.shared

    @cached_property
    def estimate(self) -> float:
        """The posterior mean in the full model, in the data's units or on the link's scale."""
        return float(self.models.sample.response.unit * self.row @ self.models.full_mean)

    def submodel(self, prior: Prior) -> Submodel:
        if prior not in self._submodels:
            contrast = Contrast(self.row, prior.spread or 1.0)
            design, parameter = (
                self.models.design_for(self.models.predictors, contrast),
                self.parameter,
            )
            terms, name = self.models.space.formula.terms, parameter.describe(prior)
            self._submodels[prior] = Submodel(design, terms, name, delta=(parameter.name, prior))
        return self._submodels[prior]

    def sampled(self, prior: Prior) -> Submodel:
        if not _is_sampled(prior):
            raise NotApplicable(f"{prior} on this contrast needs SMC.")
        return self.submodel(prior)

    def build(self, prior: Prior, name: str) -> None:
        self.models.translate(self.submodel(prior))

    def bic(self, value: float | None, model: Model) -> Bic:
        if value:
            return Bic.withheld("δ is fixed away from zero")
        prior = self.parameter.default_prior if value is None else Point(0)
        return self.models.bic_of(self.submodel(prior))

    def quantiles(self, prior: Prior, shares: Floats) -> Floats:
        submodel = self.sampled(prior)
        draws = submodel.draw(_DRAWS, np.random.default_rng(0)).raw.coefficients
        return np.quantile(draws[submodel.design.contrasted[0]], shares)

    def observation_groups(self) -> np.ndarray:
        return self.models.observation_groups()


class ContrastModel(ParameterModel):
    data: ContrastData

    def evidence(self, effort: Effort | None = None) -> Evidence:
        return self.data.sampled(self.prior).evidence(effort or Effort())

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        return self.data.models.dataset(self.data.sampled(self.prior), size, rng)

    def discrepancies(self) -> Mapping[str, Discrepancy]:
        return self.data.models.discrepancies()


class _ContrastModels(Models):
    def evidences_within(
        self, target_error: float | None, progress: bool | None
    ) -> Sequence[Evidence | None]:
        models = (cast(ContrastModel, model) for model in self.values())
        return [if_applicable(model.evidence, Effort(target_error, progress)) for model in models]


@dataclass(frozen=True, eq=False, repr=False)
class MixedContrast(OneParameterTest):
    """The test of one contrast within the full model. `GLM.contrast` and `GLM.pairs` make it.

    Examples
    --------
    >>> data = {"cured": [4, 15, 9], "n": [20] * 3, "arm": ["control", "drug", "sham"]}
    >>> pairs = bm.GLM("cured ~ arm", data, trials="n").pairs("arm")
    >>> round(pairs["control", "drug"].compare().log_bayes_factor("H1", "H0"))
    4
    """

    data: ContrastData

    @property
    def parameter(self) -> Parameter:
        return self.data.parameter

    @property
    def data_model(self) -> ContrastData:
        return self.data

    def model_of(self, hypothesis: PriorLike) -> ContrastModel:
        prior = as_prior(hypothesis, "hypothesis")
        return ContrastModel(self.data, self.parameter, prior, self.priors.null)

    @property
    def models(self) -> Models:
        return _ContrastModels(self.priors, self.model_of)

    def own_digest(self) -> Digest:
        data, response = self.data, self.data.models.predictors.formula.response
        words = contrast_words.digest(data.names, data.weights, response, data.estimate)
        method = f"{words.method} of the full model"
        return contrast_words.sided(replace(words, method=method), self.priors.direction)

    def describe(self) -> Description:
        data, models = self.data, self.data.models
        scale = f" on the {models.scale} scale" * (models.scale != "identity")
        facts = [
            Fact("Contrast", weights_in_words(data.names, data.weights), "The contrast was {}."),
            Fact("Estimate", f"{data.estimate:.3g}{scale}", "Its estimate was {}."),
            Fact.parameter(
                f"δ, that difference of averages{scale}, in residual standard deviations"
            ),
            self.direction_fact(),
        ]
        title, parameters = "Bayesian planned contrast", [self.parameter.name]
        return Description.of(title, "", facts, parameters, models.sample.rows)
