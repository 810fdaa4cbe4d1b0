"""Today's posterior as tomorrow's prior."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.binomial import BinomialLikelihood
from bayesmodels.analytic.marginal import Likelihood, log_marginal
from bayesmodels.comparison import Comparison
from bayesmodels.errors import InputError
from bayesmodels.models.one_parameter import OneParameterTest
from bayesmodels.numerics.special import normalised
from bayesmodels.priors import Beta, Mixture, Point, Prior, Restricted
from bayesmodels.records import Floats
from bayesmodels.studies.weigh.updated_prior import Updated


def one_parameter_test(value: object) -> OneParameterTest:
    """The test itself, or the one behind a comparison."""
    test = value.test if isinstance(value, Comparison) else value
    if not isinstance(test, OneParameterTest):
        raise InputError(
            "This needs a test of one parameter (BinomialTest, TTest, Correlation or MetaTTest), "
            f"not {type(test).__name__}. To add data to any other test, pool the rows."
        )
    return test


def exact_likelihood(test: OneParameterTest) -> Likelihood:
    """The likelihood of the tested parameter, with the others integrated out."""
    if (likelihood := test.marginal_likelihood) is None:
        raise InputError("This needs the analytic route: equal variances and a normal likelihood.")
    return likelihood


def _conjugate(prior: Prior, likelihood: Likelihood) -> Prior | None:
    """The posterior in the prior's own family, if it stays there."""
    if isinstance(prior, Point):
        return prior
    if isinstance(prior, Beta) and isinstance(likelihood, BinomialLikelihood):
        return Beta(prior.a + likelihood.successes[0], prior.b + likelihood.failures[0])
    if isinstance(prior, Restricted):
        whole = _conjugate(prior.prior, likelihood)
        return Restricted(whole, prior.intervals) if whole else None
    if not isinstance(prior, Mixture):
        return None
    posteriors = [_conjugate(component, likelihood) for component, _ in prior.components]
    if None in posteriors:
        return None
    logs = [log_marginal(likelihood, p)[0][0] + math.log(w) for p, w in prior.components]
    weights = normalised(np.array(logs))
    # A weight too small for a float must stay in logs: later data could bring it back.
    if not weights.min() > 1e-300:
        return None
    return Mixture(dict(zip(posteriors, weights, strict=True)))


def posterior_as_prior(test: Any, hypothesis: str = "H1") -> Prior:
    """The exact posterior of the tested parameter, as a prior for the next batch of data.

    Points, and Beta priors on a rate with their truncations and mixtures, stay in their family.
    Nuisance parameters (σ, the means) are integrated out and not carried over.

    Parameters
    ----------
    test : BinomialTest, TTest, Correlation or MetaTTest, or its comparison
    hypothesis : str
    """
    declared = one_parameter_test(test)
    prior = declared.concrete(declared.hypotheses[declared.resolve(hypothesis)])
    likelihood = exact_likelihood(declared)
    if prior.parts is None:
        raise InputError(f"{prior} has no exact posterior. Use one of bayesmodels' own priors.")
    if log_marginal(likelihood, prior)[0][0] == -math.inf:
        raise InputError(f"The data rule out {hypothesis!r}, so it has no posterior.")
    if isinstance(prior, Updated):
        return Updated(prior.prior, (*prior.likelihoods, likelihood))
    return _conjugate(prior, likelihood) or Updated(prior, (likelihood,))


class Continued(Comparison):
    """A batch's comparison, whose prior odds are the posterior odds of an earlier one."""

    def __init__(self, batch: Comparison, earlier: Comparison) -> None:
        # Probabilities underflow, and later data could bring a hypothesis back: keep the logs.
        log_odds = earlier._log_support + earlier._log_priors
        self._log_odds = log_odds - log_odds.max()
        weights = np.where(log_odds > -math.inf, np.maximum(normalised(log_odds), 1e-300), 0)
        evidences = list(batch.evidences.values())
        super().__init__(batch.test, evidences, weights, batch.runs, batch.random_seed)

    @cached_property
    def _log_priors(self) -> Floats:
        return self._log_odds


def update(result: Comparison, batch: Any, **options: Any) -> Comparison:
    """Carry a comparison's hypotheses and probabilities on to a new batch of data.

    The new comparison's posteriors and posterior probabilities rest on all the data. Its Bayes
    factors are what the batch adds: `multiply` them with the earlier ones for the total. The
    tested parameter is common to the batches, and each has its own σ and means.

    Parameters
    ----------
    result : Comparison
        Of a BinomialTest, TTest, Correlation or MetaTTest, or from an earlier `update`.
    batch : test
        Of the same class, on the new data alone. Its own hypotheses are replaced.
    **options
        As for `compare`, without `prior_probs`.
    """
    if not isinstance(result, Comparison):
        raise InputError(f"result must come from compare(), not be {checks.shown(result)}.")
    earlier = one_parameter_test(result)
    if type(batch) is not type(earlier):
        raise InputError(f"batch must be a {type(earlier).__name__}, not {checks.shown(batch)}.")
    if "prior_probs" in options:
        raise InputError("prior_probs has no use here: the earlier result gives them.")
    before, now = (getattr(test, "mu", 0.0) for test in (earlier, batch))
    if before != now:
        raise InputError(f"batch must have mu={before:g}, as before, not {now:g}.")
    # A hypothesis that is ruled out keeps its prior, and its probability of zero.
    hypotheses = {
        name: earlier.concrete(prior)
        if result.evidences[name].log == -math.inf
        else posterior_as_prior(earlier, name)
        for name, prior in earlier.hypotheses.items()
    }
    return Continued(batch._replaced(hypotheses=hypotheses).compare(**options), result)
