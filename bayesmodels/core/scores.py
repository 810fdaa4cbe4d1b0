"""The numbers of a comparison, with all that is needed to compute more of them later."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import Argument, InputError, NotApplicable
from bayesmodels.model import Models
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Bic, Description, Evidence, Floats

if TYPE_CHECKING:
    from bayesmodels.core.hypothesis_test import HypothesisTest
    from bayesmodels.reporting.digest import Digest
    from bayesmodels.smc import Run

NO_EVIDENCE = Evidence(math.nan, math.nan, "none")


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays follow the order of `models`.

    Attributes
    ----------
    test : HypothesisTest
        A snapshot, which nobody else holds unless it is immutable.
    evidences : mapping
        `NO_EVIDENCE` throughout for BIC alone.
    weights : ndarray, optional
        The user's prior weights.
    runs : mapping
        The SMC runs behind any of the evidences.
    log_weights : ndarray, optional
        The weights' logs, where these are too small for floats.
    builds_on : str
        The earlier study whose posteriors are the priors.
    """

    test: HypothesisTest
    models: Models
    evidences: Mapping[str, Evidence]
    weights: Floats | None = None
    runs: Mapping[str, Run] = field(default_factory=dict)
    random_seed: int | None = None
    log_weights: Floats | None = None
    builds_on: str = ""

    def __post_init__(self) -> None:
        pairs = zip(self.evidences.values(), self.prior_probs, strict=True)
        if not any(evidence.log != -math.inf and probability for evidence, probability in pairs):
            raise InputError("The data are impossible under every hypothesis that can be true.")

    @staticmethod
    def weights_of(models: Models, given: Any) -> Floats:
        """Prior weights in the order of the models, from weights by name or position."""
        argument = Argument("prior_probs")
        if hasattr(given, "items"):
            by_name = {models.resolve(name): weight for name, weight in given.items()}
            if missing := [name for name in models if name not in by_name]:
                raise InputError(
                    argument, f" must name every hypothesis: {checks.listed(missing)}."
                )
            if len(by_name) < len(given):
                raise InputError(argument, " names one hypothesis twice, in different spellings.")
            given = [by_name[name] for name in models]
        if not hasattr(given, "__len__") or isinstance(given, set) or len(given) != len(models):
            raise InputError(
                argument, f" needs one value for each of the {len(models)} hypotheses."
            )
        weights = np.array([checks.between("A prior probability", w, 0, 1e300) for w in given])
        if not weights.sum():
            raise InputError(argument, " must give some hypothesis a probability above 0.")
        return weights

    def following(self, earlier: Scores, study: str) -> Scores:
        """With an earlier comparison's posterior odds as the prior odds."""
        log_odds = earlier.log_support + earlier.log_priors
        weights = np.where(log_odds > -math.inf, np.maximum(normalised(log_odds), 1e-300), 0)
        return replace(
            self, weights=weights, log_weights=log_odds - log_odds.max(), builds_on=study
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.evidences)

    @property
    def has_evidence(self) -> bool:
        return self.evidences[self.names[0]].method != NO_EVIDENCE.method

    def require_evidence(self, way_out: str) -> None:
        if not self.has_evidence:
            raise NotApplicable(f"This comparison holds BIC alone{way_out}")

    @cached_property
    def description(self) -> Description:
        """The test's, with the prior over its models unless the user has replaced that."""
        description = self.test.describe()
        weighted = self.weights is not None and not np.array_equal(
            self.prior_probs, _shares(self.models.prior_weights())
        )
        if weighted or not (more := self.models.describe_weights()):
            return description
        facts = {**description.facts, **{fact.label: fact.text for fact in more}}
        sentences = (*description.in_prose(), *(fact.in_prose() for fact in more))
        return replace(description, facts=facts, sentences=sentences)

    @cached_property
    def digest(self) -> Digest:
        return self.test.digest_of(self)

    @cached_property
    def bics(self) -> dict[str, Bic]:
        return dict(zip(self.names, self.models.bics(), strict=True))

    @cached_property
    def prior_probs(self) -> Floats:
        return _shares(self.models.prior_weights() if self.weights is None else self.weights)

    @cached_property
    def log_priors(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.prior_probs) if self.log_weights is None else self.log_weights

    @cached_property
    def errors(self) -> Floats:
        return np.array([evidence.se for evidence in self.evidences.values()])

    def log_bf(self, a: str, b: str) -> float:
        """By the hypotheses' own names."""
        return 0.0 if a == b else _log_ratio(self.evidences[a], self.evidences[b])

    def error(self, a: str, b: str) -> float:
        return 0.0 if a == b else math.hypot(self.evidences[a].se, self.evidences[b].se)

    def bic_log_bf(self, a: str, b: str) -> float:
        return (self.bics[b].value - self.bics[a].value) / 2

    def log_bfs(self, reference: str) -> Floats:
        base = self.evidences[reference]
        log_bfs = np.array([_log_ratio(evidence, base) for evidence in self.evidences.values()])
        log_bfs[self.names.index(reference)] = 0.0 if self.has_evidence else math.nan
        return log_bfs

    def bic_log_bfs(self, reference: str) -> Floats:
        base = self.bics[reference].value
        log_bfs = np.array([(base - bic.value) / 2 for bic in self.bics.values()])
        log_bfs[self.names.index(reference)] = math.nan if math.isnan(base) else 0.0
        return log_bfs

    @cached_property
    def log_support(self) -> Floats:
        """Log evidences relative to the largest, which is never impossible."""
        return self.log_bfs(max(self.names, key=lambda name: self.evidences[name].log))

    @cached_property
    def bic_log_support(self) -> Floats:
        return np.array([-bic.value / 2 for bic in self.bics.values()])

    @property
    def posterior_probs(self) -> Floats:
        return normalised(self.log_support + self.log_priors)

    @property
    def bic_posterior_probs(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return normalised(self.bic_log_support + self.log_priors)

    def ranked(self) -> list[str]:
        support = self.log_support if self.has_evidence else self.bic_log_support
        return [self.names[i] for i in np.argsort(-(support + self.log_priors), kind="stable")]

    def columns(self) -> dict[str, Floats | list[float] | list[str]]:
        evidences, bics = self.evidences.values(), self.bics.values()
        return {
            "log_evidence": [evidence.log for evidence in evidences],
            "se": [evidence.se for evidence in evidences],
            "method": [evidence.method for evidence in evidences],
            "log_bf": self.log_bfs(self.names[0]),
            "prior_prob": self.prior_probs.copy(),
            "posterior_prob": self.posterior_probs,
            "bic": [bic.value for bic in bics],
            "bic_log_bf": self.bic_log_bfs(self.names[0]),
            "bic_posterior_prob": self.bic_posterior_probs,
            "k": [bic.k for bic in bics],
            "n": [bic.n for bic in bics],
            "bic_note": [bic.reason for bic in bics],
        }


def _shares(weights: Floats) -> Floats:
    return weights / weights.sum()


def _log_ratio(first: Evidence, second: Evidence) -> float:
    return (first.log - second.log) + (first.remainder - second.remainder)
