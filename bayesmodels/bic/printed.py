"""Comparisons of models known only by their BIC or their maximised likelihood."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bayesmodels import checks
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypotheses import ReadOnly
from bayesmodels.core.hypothesis_test import BuiltInTest
from bayesmodels.core.scores import NO_EVIDENCE, Scores
from bayesmodels.errors import InputError, NotApplicable
from bayesmodels.model import Model
from bayesmodels.records import Bic, Classical, Description, Fact, PriorProbs
from bayesmodels.reporting.digest import Digest

type PerModel = Mapping[str, float] | Sequence[float]


@dataclass(frozen=True)
class PrintedModel(Model):
    """A model of which only the BIC is known."""

    score: Bic
    description: str = ""

    @property
    def meaning(self) -> str:
        return self.description

    def build(self) -> None:
        raise NotApplicable("A printed BIC has no data or priors to build a model from.")

    def bic(self) -> Bic:
        return self.score


@dataclass(frozen=True, eq=False, repr=False)
class PrintedOutput(BuiltInTest):
    """Models without data, as they were printed by some `source`."""

    source: str
    hypotheses: Mapping[str, PrintedModel]
    data: str = ""
    facts: Sequence[Fact] = ()
    tests: Mapping[str, Classical] = field(default_factory=dict)

    def model_of(self, hypothesis: PrintedModel) -> Model:
        return hypothesis

    def classical(self) -> Mapping[str, Classical]:
        return dict(self.tests)

    def describe(self) -> Description:
        return Description.of(f"BIC from {self.source}", self.data, self.facts)

    def digest_of(self, scores: Scores) -> Digest:
        return Digest(sample=self.data, method="the unit-information prior that BIC implies")

    def by_bic(self, prior_probs: PriorProbs) -> Comparison:
        """The comparison that holds these BICs alone."""
        test = replace(self, hypotheses=ReadOnly(dict(self.hypotheses)))
        models = test.models
        weights = None if prior_probs is None else Scores.weights_of(models, prior_probs)
        return Comparison(Scores(test, models, dict.fromkeys(models, NO_EVIDENCE), weights))


def by_model(argument: str, values: Any) -> dict[str, Any]:
    """A mapping as it is, and a sequence under the names H0, H1 and so on."""
    if hasattr(values, "items"):
        pairs = list(values.items())
    elif isinstance(values, Sequence | range) and not isinstance(values, str | bytes):
        pairs = list(enumerate(values))
    else:
        pairs = list(enumerate(values)) if getattr(values, "ndim", 0) == 1 else []
    if len(pairs) < 2:
        raise InputError(
            f"{argument} must hold two or more models, in a list or by name, "
            f"not {checks.shown(values)}."
        )
    if [name for name, _ in pairs] == list(range(len(pairs))):
        return {f"H{position}": value for position, value in pairs}
    named = dict(pairs)
    if len(named) < len(pairs):
        raise InputError(f"{argument} gives two models the same name.")
    checks.hypothesis_names(named)
    return named


def fits(log_likelihoods: PerModel, k: PerModel) -> dict[str, tuple[float, float]]:
    """Each model's maximised log likelihood and number of free parameters, checked."""
    logs, sizes = by_model("log_likelihoods", log_likelihoods), by_model("k", k)
    if not hasattr(k, "items") and len(sizes) == len(logs):
        sizes = dict(zip(logs, sizes.values(), strict=True))
    if sizes.keys() != logs.keys():
        raise InputError(
            f"k must have one value for each of {checks.listed(logs)}, not {checks.shown(k)}."
        )
    return {
        name: (
            checks.finite(f"The log likelihood of {name!r}", log),
            checks.count(f"k of {name!r}", sizes[name]),
        )
        for name, log in logs.items()
    }


def from_values(values: PerModel, *, prior_probs: PriorProbs = None) -> Comparison:
    """Compare any number of models by their BICs (Wagenmakers's Equations 10 to 12).

    Parameters
    ----------
    values : mapping or sequence
        ``-2 log L + k log n`` of each model, all fitted to the same data; lower is better.
        A sequence is named "H0", "H1" and so on. The first model is the reference.
    prior_probs : mapping or sequence, optional
        Prior weights of the models; equal by default.

    Examples
    --------
    >>> result = bm.bic.from_values({"H0": 1211.0, "H1": 1216.4})
    >>> round(result.bic_bayes_factor("H1", "H0"), 2)
    0.07

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    named = by_model("values", values)
    models = {
        name: PrintedModel(Bic(checks.finite(f"The BIC of {name!r}", value)))
        for name, value in named.items()
    }
    return PrintedOutput("given values", models).by_bic(prior_probs)


def from_log_likelihoods(
    log_likelihoods: PerModel, k: PerModel, n: float, *, prior_probs: PriorProbs = None
) -> Comparison:
    """Compare any number of models by their maximised likelihoods (Equation 9).

    Parameters
    ----------
    log_likelihoods : mapping or sequence
        The natural log of each model's maximum likelihood; not REML, and not a deviance.
    k : mapping or sequence
        Each model's number of free parameters.
    n : float
        The number of observations: trials for counts, subjects for multilevel data.
    prior_probs : mapping or sequence, optional

    Examples
    --------
    >>> result = bm.bic.from_log_likelihoods({"H0": -60, "H1": -56}, {"H0": 2, "H1": 3}, 40)
    >>> round(result.bic_bayes_factor("H1", "H0"), 2)
    8.63

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    models, n = fits(log_likelihoods, k), checks.between("n", n, 1, 1e12)
    scored = {name: PrintedModel(Bic.from_fit(*fit, n)) for name, fit in models.items()}
    return PrintedOutput("log likelihoods", scored).by_bic(prior_probs)
