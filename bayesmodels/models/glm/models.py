"""The models of a GLM's formula."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from bayesmodels.design.predictors import Predictors
from bayesmodels.errors import NotApplicable
from bayesmodels.models.glm.design import MixedDesign, TrialMatrices
from bayesmodels.models.glm.discrepancies import family_discrepancies
from bayesmodels.models.glm.sample import MixedSample
from bayesmodels.models.linear.design import Contrast
from bayesmodels.models.linear.hypotheses import SpaceHypotheses
from bayesmodels.models.linear.naming import Names
from bayesmodels.models.linear.row_models import RowModels
from bayesmodels.models.linear.scales import Scales
from bayesmodels.models.linear.submodel import Draws, Submodel
from bayesmodels.priors import Beta, Point
from bayesmodels.records import Description, Discrepancy, Fact, Floats

if TYPE_CHECKING:
    import xarray as xr


class MixedModels(RowModels):
    """Of any family, and with the random terms as the formula has them."""

    sample: MixedSample
    design: MixedDesign

    def __init__(
        self,
        sample: MixedSample,
        hypotheses: SpaceHypotheses,
        inclusion: Beta | Point,
        scales: Scales,
    ) -> None:
        self.outcome = sample.outcome
        super().__init__(sample, hypotheses, inclusion, scales)
        if not self.outcome.is_normal:
            self.shared = self.shared[: self.outcome.link == "log"]

    @cached_property
    def matrices(self) -> TrialMatrices:
        return TrialMatrices(self.predictors, self.sample)

    def check_estimable(self) -> None:
        _ = self.matrices.unexplained if self.outcome.is_normal else self.matrices.root

    def design_for(self, predictors: Predictors, contrast: Contrast | None = None) -> MixedDesign:
        is_own = predictors is self.predictors
        matrices = self.matrices if is_own else TrialMatrices(predictors, self.sample)
        return MixedDesign(self.sample, matrices, self.scales.values, contrast)

    def translate(self, submodel: Submodel) -> None:
        from bayesmodels.models.glm import translation

        translation.build(cast(MixedDesign, submodel.design), submodel)

    def dataset(self, submodel: Submodel, size: int, rng: np.random.Generator) -> xr.Dataset:
        from bayesmodels.models.glm.variables import free_variables

        return free_variables(submodel, size, rng)

    @property
    def scale(self) -> str:
        return "log" if self.outcome.family == "lognormal" else self.outcome.link

    def means_of(self, eta: Floats, draws: Draws) -> Floats:
        log_cdf = self.design.noise.log_cdf
        match self.outcome.family:
            case "gaussian":
                return eta
            case "binomial":
                return np.exp(log_cdf(eta))
            case "ordinal":
                return 1 + np.exp(log_cdf(eta - draws.thresholds.T[:, :, None])).sum(axis=0)
        return np.exp(eta)

    def discrepancies(self) -> Mapping[str, Discrepancy]:
        return family_discrepancies(self.sample)

    @property
    def notes(self) -> tuple[str, str]:
        kinds = {
            "lognormal": "medians",
            "binomial": "probabilities of a success",
            "ordinal": "mean categories, numbered from 1",
        }
        zeros = ["random effects"] * bool(self.predictors.groupings) + ["offsets"] * bool(
            self.sample.formula.offsets
        )
        where = f", with {' and '.join(zeros)} at 0" * bool(zeros)
        scale = self.scale
        means = f"They are {kinds.get(self.outcome.family, 'means')}{where}."
        if scale != "identity":
            means += f" Other factors are averaged on the {scale} scale."
        located = " The thresholds take the place of the mean." * bool(self.design.thresholds)
        return means, f"Covariates are centred, and values are on the {scale} scale.{located}"

    def observation_groups(self) -> np.ndarray:
        if self.outcome.family != "gaussian":
            raise NotApplicable("Only a Gaussian model has one variance in all groups.")
        return super().observation_groups()

    def _priors(self) -> str:
        outcome, phrases = self.outcome, self.scales.of_terms()
        if self.predictors.correlated:
            phrases.append("LKJ(2) on correlations")
        if outcome.is_normal:
            phrases.append("Jeffreys's prior on σ")
        elif outcome.link != "log":
            where = "the ordered thresholds" if self.design.thresholds else "the intercept"
            phrases.append(f"Normal(0, {2 * self.design.unit:.3g}) on {where}")
        elif outcome.family == "negative_binomial":
            phrases.append("half Student-t(3, 0, 1) on 1/√shape")
        return "; ".join(phrases)

    def description(self) -> Description:
        predictors, names, outcome = self.predictors, Names.of(self.predictors), self.outcome
        factors = "; ".join(f"{n} ({len(f.levels)} levels)" for n, f in predictors.factors.items())
        sizes = ", ".join(f"{len(g.levels):,} levels of {g.name}" for g in predictors.groupings)
        facts = [
            Fact("Formula", str(self.sample.formula), "The full model was {}."),
            Fact("Family", str(outcome), "The family was {}."),
            Fact("Factors", factors, "The factors were {}."),
            Fact("Covariates", ", ".join(predictors.covariates), "The covariates were {}."),
            Fact("Groupings", sizes, "There were {}."),
            Fact("Priors", self._priors(), "We used {}."),
            *self.describe_priors()[1:],
        ]
        parameters = [names.effect(predictors, term) for term in predictors.formula.terms]
        parameters += [
            "thresholds" if self.design.thresholds else "mu",
            *["sigma"] * outcome.is_normal,
        ]
        parameters += ["dispersion"] * (outcome.family == "negative_binomial")
        parameters += [names.variable("sd", term) for term in predictors.random_names]
        kind = "linear" if outcome.is_normal else "generalised linear"
        title = f"Bayesian {kind} {'mixed model' if sizes else 'model'}"
        return Description.of(title, "", facts, parameters, self.sample.rows)
