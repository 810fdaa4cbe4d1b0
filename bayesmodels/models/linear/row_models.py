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
from bayesmodels.mixed.fixed import Target
from bayesmodels.models.linear.design import Contrast, Design, Effort
from bayesmodels.models.linear.hypotheses import LinearHypothesis, SpaceHypotheses
from bayesmodels.models.linear.naming import Names
from bayesmodels.models.linear.scales import Scales
from bayesmodels.models.linear.space_models import Place, SpaceModels, unit_information_log_bfs
from bayesmodels.models.linear.submodel import Draws, Submodel
from bayesmodels.models.ttest.data_models import MEAN_AND_SIGMA
from bayesmodels.numerics.tails import f_test
from bayesmodels.priors import Beta, Point
from bayesmodels.records import Bic, Classical, Description, Evidence, Fact, Floats

if TYPE_CHECKING:
    import xarray as xr

_MOST_KEPT = 32
_FEW_MODELS = 32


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
        self._submodels: dict[Place, Submodel] = {}
        self._found: dict[float | None, list[Evidence]] = {}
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

    def design_for(self, predictors: Predictors, contrast: Contrast | None = None) -> Design:
        """The same response and priors, with some levels tied or with a contrast set apart."""
        is_own = predictors is self.predictors
        matrices = self.matrices if is_own else Matrices(predictors, self.sample.response)
        return Design(matrices, self.scales.values, contrast)

    @cached_property
    def design(self) -> Design:
        return self.design_for(self.predictors)

    def submodel(self, place: Place) -> Submodel:
        """Kept once made, with the sampler that it has fitted."""
        if place in self._submodels:
            return self._submodels[place]
        if isinstance(place, Cone):
            name = next((n for n, known in self.places.items() if known is place), "the constraint")
            design, cone = (
                self.design_for(place.predictors),
                place if len(place.contrasts) else None,
            )
            found = Submodel(design, self.space.formula.terms, name, cone)
        else:
            found = Submodel(self.design, self.space.terms_of(place), self.space.names[place])
        if len(self._submodels) < _MOST_KEPT:
            self._submodels[place] = found
        return found

    def translate(self, submodel: Submodel) -> None:
        """Add its variables to the PyMC model on the context stack."""
        from bayesmodels.models.linear import translation

        translation.build(submodel)

    def dataset(self, submodel: Submodel, size: int, rng: np.random.Generator) -> xr.Dataset:
        return submodel.dataset(size, rng)

    def build(self, place: Place) -> None:
        self.translate(self.submodel(place))

    def draws(self, place: Place, size: int, rng: np.random.Generator) -> xr.Dataset:
        return self.dataset(self.submodel(place), size, rng)

    def draw_fixed(
        self, place: Place, size: int, rng: np.random.Generator
    ) -> tuple[Predictors, Floats]:
        """The place's own design, and draws of its fixed columns' standardised coefficients."""
        submodel = self.submodel(place)
        return submodel.design.predictors, submodel.draw(size, rng).fixed

    @cached_property
    def full_mean(self) -> Floats:
        """The full model's posterior mean of those coefficients."""
        full = len(self.space.names) - 1
        return self.draw_fixed(full, self.usual_draws // 2, np.random.default_rng(0))[1].mean(
            axis=0
        )

    @property
    def usual_draws(self) -> int:
        """For estimates. Fewer where each draw needs the likelihood of every trial."""
        is_costly = len(self.predictors.groupings) > self.design.has_sigma
        return 4_000 if is_costly else 20_000

    @property
    def scale(self) -> str:
        """The link on which the terms are linear."""
        return "identity"

    def means_of(self, eta: Floats, draws: Draws) -> Floats:
        """On the response's scale, from draws of values on the link's."""
        return eta

    def draw_means(
        self,
        place: Place,
        names: Sequence[str],
        size: int,
        rng: np.random.Generator,
        at: Mapping[str, Floats] | None = None,
    ) -> tuple[Predictors, Floats, Floats]:
        """The place's own design; draws of some cells' means; and of those on the link's scale."""
        submodel, response = self.submodel(place), self.sample.response
        own, draws = submodel.design.predictors, submodel.draw(size, rng)
        eta = response.centre + response.unit * draws.fixed @ own.cell_columns(names, at).T
        return own, self.means_of(eta, draws), eta

    def held_out(self, place: Place, grouping: str, size: int, rng: np.random.Generator) -> Floats:
        from bayesmodels.models.linear.held_out import held_out_log_likelihoods

        if not self.predictors.groupings:
            return super().held_out(place, grouping, size, rng)
        return held_out_log_likelihoods(self.submodel(place), grouping, size, rng)

    @property
    def notes(self) -> tuple[str, str]:
        """How to read the means, and the coefficients."""
        return "", "Covariates are centred."

    @property
    def is_exact(self) -> bool:
        """Whether there are `log_bayes_factors`, so that the space needs no sampling."""
        return False

    def log_bayes_factors(self, positions: np.ndarray) -> tuple[Floats, Floats]:
        """Of some models of the space over the intercept alone, and their errors."""
        raise NotImplementedError

    def log_likelihoods(self, positions: np.ndarray) -> Floats:
        """Their maxima, for the standardised response."""
        return self.design.log_likelihoods(self.design.columns(self.space.membership[positions]))

    def _together(self, positions: Sequence[int], effort: Effort) -> list[Evidence]:
        design = self.design
        if self.is_exact:
            exact = self.log_bayes_factors(np.array(positions))
            baseline, pairs = design.log_baseline, zip(*(x.tolist() for x in exact), strict=True)
            return [Evidence.relative_to(baseline, *pair) for pair in pairs]
        columns = design.columns(self.space.membership[positions])
        names = (self.space.names[position] for position in positions)
        return design.evidences(list(map(Target, names, columns)), effort)

    def _evidences(self, places: Sequence[Place], effort: Effort) -> list[Evidence]:
        positions = [place for place in places if isinstance(place, int)]
        plain = iter(self._together(positions, effort) if positions else ())
        return [
            next(plain) if isinstance(place, int) else self.submodel(place).evidence(effort)
            for place in places
        ]

    def some_evidences(
        self, names: Sequence[str], target_error: float | None
    ) -> list[Evidence] | None:
        # A small normal table is quick, and a study then has the very digits of the test itself.
        if self.is_exact or (self.design.has_sigma and len(self) <= _FEW_MODELS):
            return None
        return self._evidences(
            [self.places[name] for name in names], Effort(target_error, is_brief=True)
        )

    def evidences_at(self, places: Sequence[Place]) -> list[Evidence]:
        """Sampled models share their draws, so all are found at once and then kept."""
        if self.is_exact:
            return self._evidences(places, Effort())
        known = dict(zip(self.places.values(), self.evidences_within(None, None), strict=True))
        return [known.get(place) or self._evidences([place], Effort())[0] for place in places]

    def evidences_within(self, target_error: float | None, progress: bool | None) -> list[Evidence]:
        if target_error not in self._found:
            places = list(self.places.values())
            self._found[target_error] = self._evidences(places, Effort(target_error, progress))
        return self._found[target_error]

    @property
    def bic_size(self) -> int:
        """BIC's n."""
        subject = self.predictors.subject
        return self.bic_n or (len(subject.levels) if subject else self.matrices.observations)

    def bic_of(self, submodel: Submodel, k: int | None = None) -> Bic:
        design, target = submodel.design, submodel.target
        if target.contrasts is not None:
            return Bic.withheld("the hypothesis is an order constraint")
        fit = design.log_likelihoods(target.columns[None])[0] + design.log_jacobian
        if math.isnan(fit):
            return Bic.withheld(design.why_no_maximum(target.columns))
        count = design.other_parameters + int(target.columns[design.locations :].sum())
        return Bic.from_fit(fit, count if k is None else k, self.bic_size)

    def bics_at(self, places: Mapping[str, Place]) -> list[Bic]:
        """Ties alone make a smaller model, which has a BIC."""
        design, n, bics = self.design, self.bic_size, {}
        if plain := {name: place for name, place in places.items() if isinstance(place, int)}:
            positions = np.array(list(plain.values()))
            fits = (self.log_likelihoods(positions) + design.log_jacobian).tolist()
            widths = [self.predictors.width(term) for term in self.space.formula.terms]
            counts = (self.space.membership[positions] @ widths + design.other_parameters).tolist()
            for name, position, fit, k in zip(plain, positions.tolist(), fits, counts, strict=True):
                bics[name] = (
                    Bic.withheld(design.why_no_maximum(self.submodel(position).target.columns))
                    if math.isnan(fit)
                    else Bic.from_fit(fit, self.bic_k.get(name, k), n)
                )
        return [
            bics.get(name) or self.bic_of(self.submodel(place), self.bic_k.get(name))
            for name, place in places.items()
        ]

    def unit_information_evidences(self) -> Floats:
        design = self.design
        if self.predictors.random_terms or self.bic_n or self.bic_k or not design.has_sigma:
            return np.full(len(self), np.nan)
        fits, counts = np.array([(bic.log_likelihood, bic.k) for bic in self.bics()]).T
        return unit_information_log_bfs(
            fits, counts - design.other_parameters, self.predictors.size
        )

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
