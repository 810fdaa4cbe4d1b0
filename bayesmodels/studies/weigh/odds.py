"""Arithmetic on Bayes factors, and two quantities that are set beside them."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.bic.printed import PerModel, by_model
from bayesmodels.core.comparison import Comparison
from bayesmodels.errors import InputError
from bayesmodels.labels import BayesFactor
from bayesmodels.numerics.peak import locate_peak
from bayesmodels.numerics.special import normalised
from bayesmodels.records import Floats
from bayesmodels.studies.weigh.updating import one_parameter_test


def _log_of(bayes_factor: float) -> float:
    if isinstance(bayes_factor, BayesFactor) and not math.isnan(bayes_factor.log):
        return bayes_factor.log
    return math.log(checks.positive("A Bayes factor", bayes_factor))


def multiply(bayes_factors: Iterable[float]) -> BayesFactor:
    """The joint Bayes factor of independent experiments, each of the same hypothesis over another.

    The product is right if each experiment has parameters of its own, if both hypotheses are
    points, or if each factor comes from `update` on those before it. For replications of one
    effect it is wrong, as each factor starts again from the prior: pool the data, or use
    `update` or `MetaTTest`.

    Examples
    --------
    >>> round(bm.weigh.multiply([3, 0.5, 4]), 2)
    6.0

    References
    ----------
    Etz, Goodman and Vandekerckhove (2020), Statistical inference in behavioral research.
    """
    logs = list(map(_log_of, bayes_factors)) if np.iterable(bayes_factors) else []
    if not logs:
        raise InputError(
            f"bayes_factors must be a list of Bayes factors, not {checks.shown(bayes_factors)}."
        )
    if math.inf in logs and -math.inf in logs:
        raise InputError("These experiments rule out both hypotheses.")
    return BayesFactor(math.fsum(logs))


def posterior_prob(bayes_factor: float, prior_prob: float = 0.5) -> float:
    """The probability of the hypothesis in a Bayes factor's numerator, if it has one rival.

    Examples
    --------
    >>> round(bm.weigh.posterior_prob(4, prior_prob=0.2), 3)
    0.5

    References
    ----------
    Wagenmakers (2007), A practical solution to the pervasive problems of p values.
    """
    prior_log_odds = float(special.logit(checks.between("prior_prob", prior_prob, 0, 1)))
    if math.isnan(log_odds := _log_of(bayes_factor) + prior_log_odds):
        raise InputError("The data rule out the only hypothesis that prior_prob allows.")
    return float(special.expit(log_odds))


def oracle_bound(test: object) -> BayesFactor:
    """The largest Bayes factor against the null that any prior on the parameter could give.

    The oracle's prior is a point on the value that fits best (Edwards, Lindman and Savage,
    1963), on either side of the null. Nuisance parameters keep their priors.

    Parameters
    ----------
    test : BinomialTest, TTest, Correlation or MetaTTest, or its comparison

    Examples
    --------
    >>> round(bm.weigh.oracle_bound(bm.BinomialTest(9, 12)), 2)
    4.81

    References
    ----------
    Edwards, Lindman and Savage (1963), Bayesian statistical inference for psychological research.
    """
    declared = one_parameter_test(test)
    likelihood, null = declared.data_model.integrated_likelihood, declared.priors.null
    if null is None:
        raise InputError("The oracle bound needs a point hypothesis to serve as the null.")

    def log_ratio(z: Floats) -> Floats:
        return likelihood.log_ratio(z[None], np.zeros(1, dtype=int))[0]

    near, width = (values[0] for values in likelihood.anchor())
    peak = locate_peak(log_ratio, near - 100 * width, near + 100 * width, 1e-7 * width)
    best, at_null = log_ratio(np.array([peak, likelihood.link.to_line(null)]))
    return BayesFactor(max(float(best - at_null), 0.0))


def aic_weights(models: Comparison | PerModel) -> dict[str, float]:
    """Akaike weights, which share 1 among the models in proportion to exp(−AIC / 2).

    Parameters
    ----------
    models : Comparison, mapping or sequence
        AIC values, or a comparison, whose BICs give the log likelihoods and k.

    Examples
    --------
    >>> round(bm.weigh.aic_weights({"a": 100, "b": 102})["a"], 3)
    0.731

    References
    ----------
    Wagenmakers and Farrell (2004), AIC model selection using Akaike weights.
    """
    if isinstance(models, Comparison):
        values = {name: 2 * (bic.k - bic.log_likelihood) for name, bic in models.bics.items()}
        for name, value in values.items():
            if math.isnan(value):
                reason = models.bics[name].reason or "a BIC alone does not give it"
                raise InputError(f"{name!r} has no AIC: {reason}.")
    else:
        values = {
            name: checks.finite(f"The AIC of {name!r}", value)
            for name, value in by_model("models", models).items()
        }
    weights = normalised(-np.array(list(values.values())) / 2)
    return dict(zip(values, weights.tolist(), strict=True))
