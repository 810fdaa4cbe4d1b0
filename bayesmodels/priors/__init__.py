"""Priors: frozen, hashable, printable values that validate their arguments."""

from bayesmodels.priors.base import Prior, Restricted
from bayesmodels.priors.composite import LogOdds, Mixture, UnitInformation
from bayesmodels.priors.external import PriorLike, PyMCPrior, as_prior, is_pymc_distribution
from bayesmodels.priors.families import (
    Beta,
    Cauchy,
    InverseGamma,
    Logistic,
    Normal,
    Point,
    StretchedBeta,
    StudentT,
    Uniform,
)

__all__ = [
    "Beta",
    "Cauchy",
    "InverseGamma",
    "LogOdds",
    "Logistic",
    "Mixture",
    "Normal",
    "Point",
    "Prior",
    "PriorLike",
    "PyMCPrior",
    "Restricted",
    "StretchedBeta",
    "StudentT",
    "Uniform",
    "UnitInformation",
    "as_prior",
    "is_pymc_distribution",
]
