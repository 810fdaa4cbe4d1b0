"""Bayesian hypothesis tests on PyMC: full Bayes factors beside BIC."""

from bayesmodels import analytic, bic
from bayesmodels.comparison import Comparison
from bayesmodels.design.constraints import Constraint, Order
from bayesmodels.errors import EvidenceError, InputError
from bayesmodels.labels import label
from bayesmodels.models.anova import ANOVA
from bayesmodels.models.base import HypothesisTest
from bayesmodels.models.binomial import BinomialTest
from bayesmodels.models.contingency import ContingencyTest
from bayesmodels.models.correlation import Correlation
from bayesmodels.models.custom import compare, evidence
from bayesmodels.models.meta_ttest import MetaTTest
from bayesmodels.models.regression import Regression
from bayesmodels.models.ttest import TTest
from bayesmodels.priors import (
    Beta,
    Cauchy,
    InverseGamma,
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
from bayesmodels.studies import (
    classical,
    planning,
    plot_plan,
    plot_robustness,
    plot_sequential,
    robustness,
    sequential,
    weigh,
)
from bayesmodels.studies.bic_sweep import bic_sweep, plot_bic_sweep

__version__ = "0.1.0"

__all__ = [
    "ANOVA",
    "Beta",
    "BinomialTest",
    "Cauchy",
    "Comparison",
    "Constraint",
    "ContingencyTest",
    "Correlation",
    "Evidence",
    "EvidenceError",
    "HypothesisTest",
    "InputError",
    "InverseGamma",
    "LogOdds",
    "Logistic",
    "MetaTTest",
    "Mixture",
    "Normal",
    "Order",
    "Point",
    "Prior",
    "Regression",
    "StretchedBeta",
    "StudentT",
    "TTest",
    "Uniform",
    "UnitInformation",
    "analytic",
    "bic",
    "bic_sweep",
    "classical",
    "compare",
    "evidence",
    "label",
    "planning",
    "plot_bic_sweep",
    "plot_plan",
    "plot_robustness",
    "plot_sequential",
    "robustness",
    "sequential",
    "weigh",
]
