"""Linear models of raw data: any design, by the general route."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.data.factors import cell_codes, example_rows
from bayesmodels.design.constraints import Cone
from bayesmodels.design.formula import label
from bayesmodels.design.matrices import Matrices
from bayesmodels.design.predictors import Predictors
from bayesmodels.design.sample import LinearSample
from bayesmodels.models.linear.hypotheses import LinearHypothesis, SpaceHypotheses
from bayesmodels.models.linear.naming import Names
from bayesmodels.models.linear.scales import Scales
from bayesmodels.models.linear.space_models import Place, SpaceModels, unit_information_log_bfs
from bayesmodels.models.linear.submodel import Submodel
from bayesmodels.models.ttest.data_models import MEAN_AND_SIGMA
from bayesmodels.numerics.tails import f_test
from bayesmodels.priors import Beta, Point
from bayesmodels.records import Bic, Classical, Description, Evidence, Fact, Floats

if TYPE_CHECKING:
    import xarray as xr


class RowModels(SpaceModels):
    """A subclass may give quicker `log_bayes_factors` and `log_likelihoods` for its designs."""

    shared: Sequence[str] = MEAN_AND_SIGMA

    def __init__(
        self,
        sample: LinearSample,
        hypotheses: SpaceHypotheses,
        inclusion: Beta | Point,
        scales: Scales,
        bic_n: int | None = None,
        bic_k: Mapping[str, int] | None = None,
    ) -> None:
        self.sample, self.predictors, self.bic_n = sample, sample.predictors, bic_n
        self.check_estimable()
        chosen = None if hypotheses.chosen is None else dict(hypotheses)
        super().__init__(hypotheses.space, chosen, inclusion, scales)
        self.bic_k = {self.resolve(name): k for name, k in (bic_k or {}).items()}

    @cached_property
    def matrices(self) -> Matrices:
        return Matrices(self.predictors, self.sample.response)

    def check_estimable(self) -> None:
        """Refuse confounded terms and perfect fits."""
        _ = self.matrices.unexplained

    def place_of(self, hypothesis: LinearHypothesis) -> Place:
        if isinstance(hypothesis, str):
            return super().place_of(hypothesis)
        return hypothesis.apply(self.predictors)

    def submodel(self, place: Place) -> Submodel:
        if not isinstance(place, Cone):
            return Submodel(self.matrices, self.space.terms_of(place), self.scales.values)
        is_tied = place.predictors is not self.predictors
        matrices = Matrices(place.predictors, self.sample.response) if is_tied else self.matrices
        return Submodel(matrices, self.space.formula.terms, self.scales.values, place)

    def build(self, place: Place) -> None:
        from bayesmodels.models.linear import translation

        translation.build(self.submodel(place))

    def draws(self, place: Place, size: int, rng: np.random.Generator) -> xr.Dataset:
        return self.submodel(place).dataset(size, rng)

    def draw_fixed(
        self, place: Place, size: int, rng: np.random.Generator
    ) -> tuple[Predictors, Floats]:
        """The place's own design, and draws of its fixed columns' standardised coefficients."""
        submodel = self.submodel(place)
        return submodel.predictors, submodel.draw(size, rng).fixed

    def draw_means(
        self,
        place: Place,
        names: Sequence[str],
        size: int,
        rng: np.random.Generator,
        at: Mapping[str, Floats] | None = None,
    ) -> tuple[Predictors, Floats]:
        """Likewise, of the means in some factors' cells, in the data's units."""
        (own, fixed), response = self.draw_fixed(place, size, rng), self.sample.response
        return own, response.centre + response.unit * fixed @ own.cell_columns(names, at).T

    @property
    def notes(self) -> tuple[str, str]:
        """How to read the means, and the coefficients."""
        return "", "Covariates are centred."

    def log_bayes_factors(self, positions: np.ndarray) -> tuple[Floats, Floats]:
        """Of some models of the space over the intercept alone, and their errors."""
        log_bfs, errors = np.transpose(
            [self.submodel(position).log_bayes_factor() for position in positions.tolist()]
        )
        return log_bfs, errors

    def log_likelihoods(self, positions: np.ndarray) -> Floats:
        """Their maxima, for the standardised response."""
        models = (self.submodel(position).model for position in positions.tolist())
        return np.array([model.maximum_log_likelihood() for model in models])

    @cached_property
    def _log_jacobian(self) -> float:
        return -self.predictors.size * math.log(self.sample.response.unit)

    def evidences_at(self, places: Sequence[Place]) -> list[Evidence]:
        rows = self.predictors.size
        half_df = (rows - 1) / 2
        baseline = math.lgamma(half_df) - half_df * math.log(math.pi * rows)
        baseline += self._log_jacobian - math.log(rows) / 2 - math.log(2)
        positions = np.array([place for place in places if isinstance(place, int)])
        found = self.log_bayes_factors(positions) if len(positions) else ()
        plain = zip(*(values.tolist() for values in found), strict=True)
        return [
            Evidence.relative_to(
                baseline,
                *(next(plain) if isinstance(p, int) else self.submodel(p).log_bayes_factor()),
            )
            for p in places
        ]

    def _fits(self, places: Sequence[Place]) -> tuple[Floats, Floats]:
        """Each place's maximum log likelihood and number of fixed coefficients, or NaN."""
        plain = np.array([isinstance(place, int) for place in places])
        fits = np.full((2, len(plain)), np.nan)
        if len(positions := np.array([place for place in places if isinstance(place, int)])):
            widths = [self.predictors.width(term) for term in self.space.formula.terms]
            fits[:, plain] = (
                self.log_likelihoods(positions),
                self.space.membership[positions] @ widths,
            )
        for index in (~plain).nonzero()[0]:
            # Ties alone make a smaller model, which has a BIC.
            if (tied := self.submodel(places[index])).cone is None:
                fits[:, index] = tied.model.maximum_log_likelihood(), tied.matrices.fixed - 1
        return fits[0] + self._log_jacobian, fits[1]

    def bics_at(self, places: Mapping[str, Place]) -> list[Bic]:
        subject, ordered = self.predictors.subject, "the hypothesis is an order constraint"
        n = self.bic_n or (len(subject.levels) if subject else self.predictors.size)
        log_likelihoods, coefficients = self._fits(list(places.values()))
        counts = (coefficients + 2 + len(self.predictors.random_terms)).tolist()
        return [
            Bic.withheld(ordered)
            if math.isnan(fit)
            else Bic.from_fit(fit, int(self.bic_k.get(name, k)), n)
            for name, fit, k in zip(places, log_likelihoods.tolist(), counts, strict=True)
        ]

    def unit_information_evidences(self) -> Floats:
        if self.predictors.random_terms or self.bic_n or self.bic_k:
            return np.full(len(self), np.nan)
        fits = self._fits(list(self.places.values()))
        return unit_information_log_bfs(*fits, self.predictors.size)

    def observation_groups(self) -> np.ndarray:
        if not (factors := list(self.predictors.factors.values())):
            return super().observation_groups()
        codes, count = cell_codes(factors)
        rows = example_rows(codes, count)
        cells = [", ".join(str(f.levels[f.codes[row]]) for f in factors) for row in rows]
        return np.array(cells, dtype=object)[codes]

    def f_tests(self) -> dict[str, Classical]:
        """Of type III, for a design without random terms."""
        root = self.matrices.root
        inverse = np.linalg.inv(root[:-1, :-1])
        estimates, df_error = inverse @ root[:-1, -1], self.predictors.size - len(inverse)
        tests = {}
        for term, span in self.predictors.spans.items():
            ss = estimates[span] @ np.linalg.solve(inverse[span] @ inverse[span].T, estimates[span])
            f = ss / len(span) / (root[-1, -1] ** 2 / df_error)
            tests[label(term)] = f_test(f, len(span), df_error)
        return tests

    def describe(self, title: str, design: Sequence[Fact]) -> Description:
        predictors, names = self.predictors, Names.of(self.predictors)
        formula = Fact("Formula", str(predictors.formula), "The full model was {}.")
        trials = Fact("Trials", self.sample.averaging, "Trials were {}.")
        effects = [names.effect(predictors, term) for term in predictors.formula.terms]
        spreads = [names.variable("sd", term) for term in predictors.random_names]
        facts = [trials, formula, *design, *self.describe_priors()]
        return Description.of(
            title, "", facts, [*effects, "mu", "sigma", *spreads], self.sample.rows
        )
