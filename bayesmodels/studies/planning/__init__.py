"""Bayes factor design analysis: what a study will show, before it is run.

`binomial`, `ttest`, `correlation` and `anova` each give a `Design`, whose methods `fixed`,
`sample_size` and `sequential` answer the questions.
"""

from bayesmodels.studies.planning.analysis_of_variance import anova
from bayesmodels.studies.planning.design import Design, plot_plan
from bayesmodels.studies.planning.means import ttest
from bayesmodels.studies.planning.pairs import correlation
from bayesmodels.studies.planning.rates import binomial

__all__ = ["Design", "anova", "binomial", "correlation", "plot_plan", "ttest"]
