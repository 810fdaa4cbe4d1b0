"""The models of a formula, which share the work of their evidence and BIC."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels import checks
from bayesmodels.design.constraints import Cone, Constraint, Order
from bayesmodels.design.formula import Term, label
from bayesmodels.design.space import ModelSpace
from bayesmodels.errors import InputError, NotApplicable, keyword
from bayesmodels.model import Model, Models
from bayesmodels.models.linear.hypotheses import LinearHypothesis
from bayesmodels.models.linear.scales import Scales
from bayesmodels.priors import Beta, Point
from bayesmodels.records import Bic, Discrepancy, Evidence, Fact, Floats, Inclusion, TermModels

if TYPE_CHECKING:
    import xarray as xr

# A model's position in the space, or a constraint on the full model.
type Place = int | Cone


class SpaceModels(Models):
    """A subclass says how some places are integrated, fitted, built and drawn from.

    Parameters
    ----------
    chosen : mapping, optional
        The hypotheses, unless they are all the models of the space.
    inclusion : Beta or Point
        The prior on each term's chance of being in.
    """

    shared: Sequence[str]
    fit_can_be_checked = True

    def __init__(
        self,
        space: ModelSpace,
        chosen: Mapping[str, LinearHypothesis] | None,
        inclusion: Beta | Point,
        scales: Scales,
    ) -> None:
        self.space, self.chosen, self.inclusion, self.scales = space, chosen, inclusion, scales
        self.places: Mapping[str, Place] = (
            space.positions if chosen is None else {n: self.place_of(h) for n, h in chosen.items()}
        )
        self._hypotheses = self.places

    def place_of(self, hypothesis: LinearHypothesis) -> Place:
        return self.space.positions[self.space.find(hypothesis)]

    def evidences_at(self, places: Sequence[Place]) -> list[Evidence]:
        raise NotImplementedError

    def bics_at(self, places: Mapping[str, Place]) -> list[Bic]:
        raise NotImplementedError

    def build(self, place: Place) -> None:
        raise NotImplementedError

    def draws(self, place: Place, size: int, rng: np.random.Generator) -> xr.Dataset:
        raise NotImplementedError

    def observation_groups(self) -> np.ndarray:
        raise NotApplicable("These observations have no groups.")

    def discrepancies(self) -> Mapping[str, Discrepancy]:
        return {}

    def held_out(self, place: Place, grouping: str, size: int, rng: np.random.Generator) -> Floats:
        return Model().held_out(grouping, size, rng)

    def __getitem__(self, name: str) -> SpaceModel:
        name = self.resolve(name)
        return SpaceModel(self, self.places[name], name)

    def resolve(self, name: str) -> str:
        if isinstance(name, str) and name in self.places:
            return name
        if self.chosen is None:
            return self.space.find(name)
        try:
            position = self.place_of(name)
        except InputError:
            position = -1
        return super().resolve(next((n for n, p in self.places.items() if p == position), name))

    def meaning(self, name: str) -> str:
        hypothesis = (self.chosen or {}).get(name, "")
        return str(hypothesis) if isinstance(hypothesis, Order | Constraint) else ""

    def terms_in(self, name: str) -> Sequence[Term]:
        place = self.places[name]
        return self.space.terms_of(place) if isinstance(place, int) else self.space.formula.terms

    def evidences(self) -> list[Evidence]:
        return self.evidences_at(list(self.places.values()))

    def bics(self) -> list[Bic]:
        return self.bics_at(self.places)

    def some_bics(self, names: Sequence[str]) -> list[Bic]:
        return self.bics_at({name: self.places[name] for name in names})

    def prior_weights(self) -> Floats:
        return self.space.prior_weights(self.inclusion) if self.is_space else np.ones(len(self))

    def describe_weights(self) -> list[Fact]:
        if not self.is_space:
            return []
        kinds = {Point(0.5): "uniform", Beta(1, 1): "beta-binomial (all sizes equally likely)"}
        kind = kinds.get(self.inclusion, f"{self.inclusion} on each term's inclusion,")
        return [Fact("Model prior", f"{kind} over {len(self):,} models", "The model prior was {}.")]

    def describe_priors(self) -> list[Fact]:
        kept = ", ".join(map(label, self.space.terms_of(0)))
        return [
            Fact("Priors", str(self.scales), "We used {}."),
            Fact("In every model", kept, "Every model held {}."),
        ]

    def terms(self, models: Inclusion) -> Mapping[str, TermModels]:
        if not self.is_space:
            raise NotApplicable(
                "Effects need the whole model space, without ", keyword("hypotheses"), "."
            )
        return self.space.term_comparisons(models)

    def resolve_term(self, term: str) -> str:
        tested = self.terms("matched")
        if (name := label(self.space.formula.term(term))) not in tested:
            raise checks.unknown("tested term", name, tested)
        return name

    @property
    def is_space(self) -> bool:
        return self.chosen is None


@dataclass(frozen=True, eq=False)
class SpaceModel(Model):
    """One place, which gets the very numbers that it has among all the models."""

    models: SpaceModels
    place: Place
    name: str = ""

    @property
    def meaning(self) -> str:
        return self.models.meaning(self.name)

    @property
    def shared(self) -> Sequence[str]:
        return self.models.shared

    @property
    def fit_can_be_checked(self) -> bool:
        return self.models.fit_can_be_checked

    def build(self) -> None:
        self.models.build(self.place)

    def evidence(self) -> Evidence:
        return self.models.evidences_at([self.place])[0]

    def bic(self) -> Bic:
        return self.models.bics_at({self.name: self.place})[0]

    def draws(self, size: int, rng: np.random.Generator) -> xr.Dataset:
        return self.models.draws(self.place, size, rng)

    def observation_groups(self) -> np.ndarray:
        return self.models.observation_groups()

    def discrepancies(self) -> Mapping[str, Discrepancy]:
        return self.models.discrepancies()

    def held_out(self, grouping: str, size: int, rng: np.random.Generator) -> Floats:
        return self.models.held_out(self.place, grouping, size, rng)


def unit_information_log_bfs(log_likelihoods: Floats, coefficients: Floats, rows: int) -> Floats:
    """Coefficients and mean are N(estimate, n times its covariance); σ has Jeffreys's prior."""
    return log_likelihoods - coefficients / 2 * math.log1p(rows)
