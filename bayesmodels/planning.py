"""Bayes factor design analysis: what a study will show, before it is run.

`binomial`, `ttest`, `correlation` and `anova` each give a `Design`, whose methods `fixed`,
`sample_size` and `sequential` answer the questions (Schönbrodt and Wagenmakers, 2018).
"""

from bayesmodels.models.anova.planning import anova
from bayesmodels.models.binomial.planning import binomial
from bayesmodels.models.correlation.planning import correlation
from bayesmodels.models.ttest.planning import ttest
from bayesmodels.studies.planning.plan import Design, plot_plan

__all__ = ["Design", "anova", "binomial", "correlation", "plot_plan", "ttest"]
