"""Working with evidence: updating it, combining it, bounding it and acting on it."""

from bayesmodels.studies.weigh.decisions import Decision, decide
from bayesmodels.studies.weigh.odds import aic_weights, multiply, oracle_bound, posterior_prob
from bayesmodels.studies.weigh.summaries import PriorSummary, summarise
from bayesmodels.studies.weigh.updating import posterior_as_prior, update

__all__ = [
    "Decision",
    "PriorSummary",
    "aic_weights",
    "decide",
    "multiply",
    "oracle_bound",
    "posterior_as_prior",
    "posterior_prob",
    "summarise",
    "update",
]
