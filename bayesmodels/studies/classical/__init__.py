"""The classical side, for contrast: p values depend on a sampling plan, Bayes factors do not."""

from bayesmodels.studies.classical.armitage import RestrictedDesign
from bayesmodels.studies.classical.censoring import censored_mean, censored_p
from bayesmodels.studies.classical.looks import false_positive_rate
from bayesmodels.studies.classical.plans import binomial_p, discrete_p, random_size_p, z_p
from bayesmodels.studies.classical.postulate import p_postulate, t_for_p

__all__ = [
    "RestrictedDesign",
    "binomial_p",
    "censored_mean",
    "censored_p",
    "discrete_p",
    "false_positive_rate",
    "p_postulate",
    "random_size_p",
    "t_for_p",
    "z_p",
]
