"""Bayesian hypothesis tests on PyMC: full Bayes factors beside BIC."""

from bayesmodels import _startup, analytic, bic, planning  # noqa: F401
from bayesmodels.core.collection import Comparisons, each
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypotheses import Hypotheses
from bayesmodels.core.hypothesis_test import HypothesisTest
from bayesmodels.core.protocols import Resizable, Scalable, Sequenced
from bayesmodels.core.saved import load
from bayesmodels.data.reading.read import read
from bayesmodels.design.constraints import Constraint, Order
from bayesmodels.errors import EvidenceError, InputError, NotApplicable
from bayesmodels.labels import BayesFactor, label
from bayesmodels.model import Model, Models
from bayesmodels.models.anova.contrasts import ContrastTest
from bayesmodels.models.anova.test import ANOVA
from bayesmodels.models.binomial.test import BinomialTest
from bayesmodels.models.contingency.test import ContingencyTest
from bayesmodels.models.correlation.matrix import correlations
from bayesmodels.models.correlation.test import Correlation
from bayesmodels.models.custom import ModelEvidence, compare, evidence
from bayesmodels.models.glm.test import GLM
from bayesmodels.models.linear.comparison import LinearComparison
from bayesmodels.models.linear.contrasts import MixedContrast
from bayesmodels.models.linear.table_test import TableTest
from bayesmodels.models.meta.analysis import MetaAnalysis
from bayesmodels.models.meta.comparison import MetaComparison
from bayesmodels.models.meta.test import MetaTTest
from bayesmodels.models.multinomial.test import MultinomialTest
from bayesmodels.models.proportions import ProportionTest
from bayesmodels.models.ranks import RankTest
from bayesmodels.models.regression import Regression
from bayesmodels.models.ttest.test import TTest
from bayesmodels.models.variances.test import VarianceTest
from bayesmodels.planning import plot_plan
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
from bayesmodels.records import (
    Alternative,
    Bic,
    Classical,
    Densities,
    Description,
    Evidence,
    Method,
    Predictive,
)
from bayesmodels.reporting.apa import Tables
from bayesmodels.reporting.sections import Section
from bayesmodels.studies import classical, weigh
from bayesmodels.studies.bic_sweep import bic_sweep, plot_bic_sweep
from bayesmodels.studies.robustness import plot_robustness, robustness
from bayesmodels.studies.sequential import plot_sequential, sequential

__version__ = "0.2.0"

__all__ = [
    "ANOVA",
    "GLM",
    "Alternative",
    "BayesFactor",
    "Beta",
    "Bic",
    "BinomialTest",
    "Cauchy",
    "Classical",
    "Comparison",
    "Comparisons",
    "Constraint",
    "ContingencyTest",
    "ContrastTest",
    "Correlation",
    "Densities",
    "Description",
    "Evidence",
    "EvidenceError",
    "Hypotheses",
    "HypothesisTest",
    "InputError",
    "InverseGamma",
    "LinearComparison",
    "LogOdds",
    "Logistic",
    "MetaAnalysis",
    "MetaComparison",
    "MetaTTest",
    "Method",
    "MixedContrast",
    "Mixture",
    "Model",
    "ModelEvidence",
    "Models",
    "MultinomialTest",
    "Normal",
    "NotApplicable",
    "Order",
    "Point",
    "Predictive",
    "Prior",
    "ProportionTest",
    "RankTest",
    "Regression",
    "Resizable",
    "Scalable",
    "Section",
    "Sequenced",
    "StretchedBeta",
    "StudentT",
    "TTest",
    "TableTest",
    "Tables",
    "Uniform",
    "UnitInformation",
    "VarianceTest",
    "analytic",
    "bic",
    "bic_sweep",
    "classical",
    "compare",
    "correlations",
    "each",
    "evidence",
    "label",
    "load",
    "planning",
    "plot_bic_sweep",
    "plot_plan",
    "plot_robustness",
    "plot_sequential",
    "read",
    "robustness",
    "sequential",
    "weigh",
]
