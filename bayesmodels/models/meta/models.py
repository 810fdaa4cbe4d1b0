"""A meta-analysis's hypotheses, and the evidence for its effect and for its heterogeneity."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesmodels.core.effects import inclusion
from bayesmodels.core.hypotheses import Hypotheses
from bayesmodels.core.parameter_model import ParameterModel
from bayesmodels.model import Models
from bayesmodels.models.meta.data_models import RandomEffectsData
from bayesmodels.models.ttest.data_models import EFFECT_SIZE
from bayesmodels.priors import Point, Prior
from bayesmodels.priors.base import Derived
from bayesmodels.priors.parts import Part
from bayesmodels.records import EffectRow, Floats, Inclusion, TermModels


def _mass_at_zero(prior: Prior) -> float:
    return math.fsum(math.exp(p.log_weight) for p in prior.parts or () if p.support == (0, 0))


@dataclass(frozen=True, repr=False)
class _AboveZero(Derived):
    """A prior on τ without its point at zero."""

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        log_rest = math.log1p(-_mass_at_zero(self.prior))
        return tuple(p.reweighted(-log_rest) for p in self.prior.parts or () if p.support != (0, 0))


class MetaModels(Models):
    """Each hypothesis about δ averages over the same prior on τ."""

    def __init__(self, hypotheses: Hypotheses, data: RandomEffectsData) -> None:
        self._priors, self.data, self._hypotheses = hypotheses, data, hypotheses

    def _model(self, prior: Prior, data: RandomEffectsData) -> ParameterModel:
        return ParameterModel(data, EFFECT_SIZE, prior, self._priors.null)

    def __getitem__(self, name: str) -> ParameterModel:
        return self._model(self._priors[self.resolve(name)], self.data)

    def terms(self, models: Inclusion) -> Mapping[str, TermModels]:
        if self._priors.null is None:
            return {}
        is_null = np.array([prior == Point(self._priors.null) for prior in self._priors.values()])
        names = np.array(list(self))
        text = f"{' or '.join(names[~is_null])} over {' or '.join(names[is_null])}"
        return {"effect": TermModels((~is_null).nonzero()[0], is_null.nonzero()[0], text)}

    @cached_property
    def _crossed(self) -> Floats:
        """Log evidence, its error and BIC of each hypothesis without heterogeneity, then with."""
        taus = Point(0), _AboveZero(self.data.heterogeneity)
        data = [RandomEffectsData(self.data.studies, tau, self.data.labels) for tau in taus]
        models = [self._model(prior, each) for each in data for prior in self._priors.values()]
        pairs = [(model.evidence(), model.bic()) for model in models]
        return np.array([(evidence.log, evidence.se, bic.value) for evidence, bic in pairs]).T

    def further_effects(self, prior_probs: Floats) -> Mapping[str, EffectRow]:
        if not 0 < (chance := _mass_at_zero(self.data.heterogeneity)) < 1 - 1e-12:
            return {}
        if any(prior.parts is None for prior in self._priors.values()):
            return {"heterogeneity": EffectRow("not computed: a prior has no analytic route")}
        logs, errors, bics = self._crossed
        with np.errstate(divide="ignore"):
            log_priors = np.log(np.outer([chance, 1 - chance], prior_probs)).ravel()
        without, including = np.arange(len(logs)).reshape(2, -1)
        sides = TermModels(including, without, "τ > 0 over τ = 0, averaged over the hypotheses")
        return {"heterogeneity": inclusion(sides, log_priors, logs - logs.max(), errors, -bics / 2)}

    def resolve_term(self, term: str) -> str:
        is_tested = term == "heterogeneity" and 0 < _mass_at_zero(self.data.heterogeneity) < 1
        return term if is_tested else super().resolve_term(term)
