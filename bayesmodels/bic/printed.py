"""Comparisons of models known only by their BIC or their maximised likelihood."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bayesmodels import checks
from bayesmodels.comparison import Comparison
from bayesmodels.comparison.scores import PriorProbs, prior_probabilities
from bayesmodels.declaration import Declaration, check_names
from bayesmodels.errors import InputError
from bayesmodels.records import Bic, Classical, Description

type PerModel = Mapping[str, float] | Sequence[float]


@dataclass(frozen=True, eq=False)
class PrintedOutput(Declaration):
    """Models without data: `hypotheses` describes each in words, and `scores` holds its BIC."""

    source: str
    hypotheses: Mapping[str, str]
    scores: Sequence[Bic]
    facts: Mapping[str, str] = field(default_factory=dict)
    tests: Mapping[str, Classical] = field(default_factory=dict)

    def build(self, hypothesis: str) -> None:
        raise InputError(f"BIC from {self.source} has no data or priors to build a model from.")

    def bics(self) -> Sequence[Bic]:
        return self.scores

    def classical(self) -> Mapping[str, Classical]:
        return self.tests

    def describe(self) -> Description:
        return Description(f"BIC from {self.source}", self.facts)

    def compare(self, prior_probs: PriorProbs = None) -> Comparison:
        """The comparison that holds these BICs."""
        return Comparison(self, None, prior_probabilities(self, prior_probs))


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
    check_names(named)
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
    """
    named = by_model("values", values)
    scores = [Bic(checks.finite(f"The BIC of {name!r}", value)) for name, value in named.items()]
    return PrintedOutput("given values", dict.fromkeys(named, ""), scores).compare(prior_probs)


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
    """
    models, n = fits(log_likelihoods, k), checks.between("n", n, 1, 1e12)
    scores = [Bic.from_fit(log, size, n) for log, size in models.values()]
    return PrintedOutput("log likelihoods", dict.fromkeys(models, ""), scores).compare(prior_probs)
