"""`Comparison`: the numbers of `Scores`, with posteriors, plots and reports in front of them."""

from bayesmodels.comparison.scores import Scores


class Comparison(Scores):
    """The answer to a test: full Bayes beside BIC."""
