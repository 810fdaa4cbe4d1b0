"""The models of a GLM's formula."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from bayesmodels.design.predictors import Predictors
from bayesmodels.errors import Argument, NotApplicable
from bayesmodels.models.glm.sample import MixedSample
from bayesmodels.models.linear.hypotheses import LinearHypothesis, SpaceHypotheses
from bayesmodels.models.linear.naming import Names
from bayesmodels.models.linear.row_models import RowModels
from bayesmodels.models.linear.scales import Scales
from bayesmodels.models.linear.space_models import Place
from bayesmodels.models.linear.submodel import Submodel
from bayesmodels.priors import Beta, Point
from bayesmodels.progress import Progress
from bayesmodels.records import Bic, Description, Evidence, Fact, Floats

if TYPE_CHECKING:
    import xarray as xr

    from bayesmodels.mixed.evidence import Integration


class MixedModels(RowModels):
    """By importance sampling, on draws that the models share. Each result is kept once found."""

    sample: MixedSample

    def __init__(
        self,
        sample: MixedSample,
        hypotheses: SpaceHypotheses,
        inclusion: Beta | Point,
        scales: Scales,
    ) -> None:
        from bayesmodels.models.glm.arrays import Arrays, TrialMatrices

        self.matrices = TrialMatrices(sample)
        super().__init__(sample, hypotheses, inclusion, scales)
        self.arrays, self.outcome = Arrays(sample, self.matrices, scales), sample.outcome
        if not self.outcome.is_normal:
            self.shared = self.shared[: self.outcome.link == "log"]
        self._integrations: dict[float, dict[Place, Integration]] = {}
        self._bics: dict[Place, Bic] = {}

    def check_estimable(self) -> None:
        _ = self.matrices.unexplained if self.sample.outcome.is_normal else self.matrices.root

    def place_of(self, hypothesis: LinearHypothesis) -> Place:
        if not isinstance(hypothesis, str):
            raise NotApplicable(
                "A GLM takes no order or constraint among its ",
                Argument("hypotheses"),
                ", only models such as 'a + b'.",
            )
        return super().place_of(hypothesis)

    def submodel(self, place: Place) -> Submodel:
        raise NotApplicable(
            "A GLM has no standardised effect sizes. Use its means, or its posterior's effects."
        )

    def _terms_at(self, place: Place) -> list[tuple[str, ...]]:
        return self.space.terms_of(cast(int, place))

    def _integrated(
        self, places: Sequence[Place], error: float | None = None, show: bool | None = None
    ) -> list[Integration]:
        """The test's models are integrated together, so that each always has the same digits."""
        from bayesmodels.mixed.evidence import DEFAULT_ERROR, integrate

        error = error or DEFAULT_ERROR
        known = self._integrations.setdefault(error, {})
        for wanted in (self.places.values(), places):
            if pending := [place for place in dict.fromkeys(wanted) if place not in known]:
                targets = [
                    self.arrays.target(self.space.names[cast(int, p)], self._terms_at(p))
                    for p in pending
                ]
                with Progress("Evidence", show) as progress:
                    known.update(
                        zip(
                            pending,
                            integrate(self.arrays.problem, targets, error, progress),
                            strict=True,
                        )
                    )
        return [known[place] for place in places]

    @cached_property
    def _linear(self) -> RowModels | None:
        """A normal model without random terms is the ANOVA's, which has a more exact route."""
        if self.predictors.groupings or not self.outcome.is_normal:
            return None
        return RowModels(self.sample, SpaceHypotheses(self.space), self.inclusion, self.scales)

    def evidences_at(
        self, places: Sequence[Place], error: float | None = None, show: bool | None = None
    ) -> list[Evidence]:
        if self._linear is None:
            return [
                Evidence(e.log, e.se, "analytic") for e in self._integrated(places, error, show)
            ]
        jacobian = self.arrays.problem.constant - self._log_jacobian
        return [
            Evidence.relative_to(jacobian, e.log, e.se) for e in self._linear.evidences_at(places)
        ]

    def evidences_within(self, target_error: float | None, progress: bool | None) -> list[Evidence]:
        return self.evidences_at(list(self.places.values()), target_error, progress)

    def _bic(self, place: Place) -> Bic:
        from bayesmodels.mixed.laplace import maximum_likelihood
        from bayesmodels.mixed.separation import separated_rows

        problem, target = self.arrays.problem, self.arrays.target("", self._terms_at(place))
        if separated_rows(problem, target).any():
            return Bic.withheld("the data are separated, so the likelihood has no maximum")
        log_likelihood, k = maximum_likelihood(problem, target)
        if math.isnan(log_likelihood):
            return Bic.withheld("the likelihood's maximum was not found")
        subject = self.predictors.subject
        return Bic.from_fit(
            log_likelihood, k, len(subject.levels) if subject else int(self.outcome.trials.sum())
        )

    def bics_at(self, places: Mapping[str, Place]) -> list[Bic]:
        self._bics |= {p: self._bic(p) for p in places.values() if p not in self._bics}
        return [self._bics[place] for place in places.values()]

    def unit_information_evidences(self) -> Floats:
        linear = self._linear if self.is_space else None
        return np.full(len(self), np.nan) if linear is None else linear.unit_information_evidences()

    def build(self, place: Place) -> None:
        from bayesmodels.models.glm import translation

        translation.build(self.arrays, self._terms_at(place))

    def draws(self, place: Place, size: int, rng: np.random.Generator) -> xr.Dataset:
        from bayesmodels.models.glm.variables import free_variables

        draws = self._integrated([place])[0].draws(size, rng, effects=True)
        return free_variables(self.arrays, self._terms_at(place), draws)

    def _draw_columns(
        self, place: Place, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The thresholds, and the fixed columns' coefficients on the scale of η."""
        found = self._integrated([place])[0]
        draws, count = found.draws(size, rng, effects=False), self.arrays.thresholds
        fixed = draws.sigma[:, None] * draws.coefficients @ found.proposal.target.expansion.T
        mean = np.zeros((size, 1)) if count else fixed[:, :1]
        return fixed[:, :count], np.hstack([mean, self.arrays.unit * fixed[:, count or 1 :]])

    def draw_fixed(
        self, place: Place, size: int, rng: np.random.Generator
    ) -> tuple[Predictors, Floats]:
        return self.predictors, self._draw_columns(place, size, rng)[1]

    def draw_means(
        self,
        place: Place,
        names: Sequence[str],
        size: int,
        rng: np.random.Generator,
        at: Mapping[str, Floats] | None = None,
    ) -> tuple[Predictors, Floats]:
        (thresholds, fixed), response = self._draw_columns(place, size, rng), self.sample.response
        eta = response.centre + response.unit * fixed @ self.predictors.cell_columns(names, at).T
        log_cdf = self.arrays.noise.log_cdf
        match self.outcome.family:
            case "gaussian":
                return self.predictors, eta
            case "binomial":
                return self.predictors, np.exp(log_cdf(eta))
            case "ordinal":
                return self.predictors, sum(
                    (np.exp(log_cdf(eta - c[:, None])) for c in thresholds.T), np.ones_like(eta)
                )
        return self.predictors, np.exp(eta)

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
        scale = "log" if self.outcome.family == "lognormal" else self.outcome.link
        means = f"They are {kinds.get(self.outcome.family, 'means')}{where}."
        if scale != "identity":
            means += f" Other factors are averaged on the {scale} scale."
        located = " The thresholds take the place of the mean." * bool(self.arrays.thresholds)
        return means, f"Covariates are centred, and values are on the {scale} scale.{located}"

    def observation_groups(self) -> np.ndarray:
        if self.outcome.family != "gaussian":
            raise NotApplicable("Only a Gaussian model has one variance in all groups.")
        return super().observation_groups()

    def _priors(self) -> str:
        outcome, phrases = self.outcome, [self.scales.of_terms()]
        if any(correlated for _, correlated in self.sample.blocks):
            phrases.append("LKJ(2) on correlations")
        if outcome.is_normal:
            phrases.append("Jeffreys's prior on σ")
        elif outcome.link != "log":
            where = "the ordered thresholds" if self.arrays.thresholds else "the intercept"
            phrases.append(f"Normal(0, {2 * self.arrays.unit:.3g}) on {where}")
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
            "thresholds" if self.arrays.thresholds else "mu",
            *["sigma"] * outcome.is_normal,
        ]
        parameters += ["dispersion"] * (outcome.family == "negative_binomial")
        parameters += [names.variable("sd", term) for term in predictors.random_names]
        kind = "linear" if outcome.is_normal else "generalised linear"
        title = f"Bayesian {kind} {'mixed model' if sizes else 'model'}"
        return Description.of(title, "", facts, parameters, self.sample.rows)
