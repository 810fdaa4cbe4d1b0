"""Today's posterior as tomorrow's prior."""

from __future__ import annotations

import math
from typing import Unpack

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.binomial import BinomialLikelihood
from bayesmodels.analytic.marginal import Likelihood, log_marginal
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.core.options import RouteOptions
from bayesmodels.errors import Argument, InputError
from bayesmodels.numerics.special import normalised
from bayesmodels.priors import Beta, Mixture, Point, Prior, Restricted
from bayesmodels.studies.weigh.updated_prior import Updated


def one_parameter_test(value: object) -> OneParameterTest:
    """The test itself, or the one behind a comparison."""
    test = value.test if isinstance(value, Comparison) else value
    if not isinstance(test, OneParameterTest):
        raise InputError(
            "This needs a test of one parameter, such as a TTest or a Correlation, "
            f"not {type(test).__name__}. To add data to any other test, pool the rows."
        )
    return test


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


def posterior_as_prior(
    test: OneParameterTest | Comparison, hypothesis: str = "H1", *, study: str | None = None
) -> Prior:
    """The exact posterior of the tested parameter, as a prior for the next batch of data.

    Points, and Beta priors on a rate with their truncations and mixtures, stay in their family.
    Nuisance parameters (σ, the means) are integrated out and not carried over.

    Parameters
    ----------
    test : a test of one parameter, or its comparison
    hypothesis : str
    study : str, optional
        The name, such as "Lee (2019)", under which reports cite these data. By default they are
        described.

    Examples
    --------
    >>> bm.weigh.posterior_as_prior(bm.BinomialTest(9, 12))
    Beta(10, 4)

    References
    ----------
    Etz, Goodman and Vandekerckhove (2020), Statistical inference in behavioral research.
    """
    declared = one_parameter_test(test)
    prior = declared.model_of(declared.priors[declared.models.resolve(hypothesis)]).prior
    likelihood = declared.data_model.integrated_likelihood
    if prior.parts is None:
        raise InputError(f"{prior} has no exact posterior. Use one of bayesmodels' own priors.")
    if log_marginal(likelihood, prior)[0][0] == -math.inf:
        raise InputError(f"The data rule out {hypothesis!r}, so it has no posterior.")
    source = _cited(declared, study)
    if isinstance(prior, Updated):
        return Updated(prior.prior, (*prior.likelihoods, likelihood), (*prior.sources, source))
    own_family = (
        _conjugate(prior, likelihood) if study is None or isinstance(prior, Point) else None
    )
    return own_family or Updated(prior, (likelihood,), (source,))


def _cited(test: OneParameterTest, study: str | None) -> str:
    if study is None:
        return f"the earlier study ({test.describe().facts['Data'].split(';')[0]})"
    if not isinstance(study, str) or not study.strip():
        raise InputError(Argument("study"), f" must be a name, not {checks.shown(study)}.")
    return study


def update(
    result: Comparison,
    batch: OneParameterTest,
    *,
    study: str | None = None,
    **options: Unpack[RouteOptions],
) -> Comparison:
    """Carry a comparison's hypotheses and probabilities on to a new batch of data.

    The new comparison's posteriors and posterior probabilities rest on all the data. Its Bayes
    factors are what the batch adds: `multiply` them with the earlier ones for the total. The
    tested parameter is common to the batches, and each has its own σ and means.

    Parameters
    ----------
    result : Comparison
        Of a test of one parameter, or from an earlier `update`.
    batch : test
        Of the same class, on the new data alone. Its own hypotheses are replaced, and its groups
        are matched to the earlier ones by name.
    study : str, optional
        The name, such as "Lee (2019)", under which reports cite the data of `result`.
    **options
        As for `compare`, without `prior_probs`.

    Examples
    --------
    >>> both = bm.weigh.update(bm.BinomialTest(9, 12).compare(), bm.BinomialTest(8, 10))
    >>> round(float(both.posterior_probs[1]), 3)
    0.874

    References
    ----------
    Etz, Goodman and Vandekerckhove (2020), Statistical inference in behavioral research.
    """
    if not isinstance(result, Comparison):
        raise InputError(f"result must come from compare(), not be {checks.shown(result)}.")
    earlier = one_parameter_test(result)
    if type(batch) is not type(earlier):
        raise InputError(f"batch must be a {type(earlier).__name__}, not {checks.shown(batch)}.")
    if "prior_probs" in options:
        raise InputError("prior_probs has no use here: the earlier result gives them.")
    batch = batch.continuing(earlier)

    def carried(name: str, prior: Prior) -> Prior:
        """A hypothesis that is ruled out keeps its prior, and its probability of zero."""
        is_ruled_out = result.evidences[name].log == -math.inf
        return (
            earlier.model_of(prior).prior
            if is_ruled_out
            else posterior_as_prior(earlier, name, study=study)
        )

    scores = batch.with_hypotheses(earlier.priors.changed(carried)).compare(**options).scores
    sources = filter(None, [result.scores.builds_on, _cited(earlier, study)])
    return Comparison(scores.following(result.scores, " and ".join(sources)))
