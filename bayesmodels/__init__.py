"""Bayesian hypothesis tests on PyMC: full Bayes factors beside BIC."""

from bayesmodels import analytic
from bayesmodels.comparison import Comparison
from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.labels import label
from bayesmodels.models.base import HypothesisTest
from bayesmodels.models.binomial import BinomialTest
from bayesmodels.models.ttest import TTest
from bayesmodels.priors import (
    Beta,
    Cauchy,
    Logistic,
    LogOdds,
    Mixture,
    Normal,
    Point,
    Prior,
    StretchedBeta,
    StudentT,
    Uniform,
    UnitInformation,
)
from bayesmodels.records import Evidence

__version__ = "0.1.0"

__all__ = [
    "Beta",
    "BinomialTest",
    "Cauchy",
    "Comparison",
    "Evidence",
    "EvidenceError",
    "HypothesisTest",
    "InputError",
    "LogOdds",
    "Logistic",
    "Mixture",
    "Normal",
    "Point",
    "Prior",
    "StretchedBeta",
    "StudentT",
    "TTest",
    "Uniform",
    "UnitInformation",
    "analytic",
    "label",
]
