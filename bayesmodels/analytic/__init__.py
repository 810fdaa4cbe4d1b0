"""Log Bayes factors from summary statistics, for one test or millions.

The functions broadcast over scalars, NumPy arrays and (dask-backed) xarray objects.
"""

from bayesmodels.analytic.along import correlation_along, ttest_along
from bayesmodels.analytic.binomial import binomial_log_bf
from bayesmodels.analytic.correlation import correlation_log_bf
from bayesmodels.analytic.regression import regression_log_bf
from bayesmodels.analytic.ttest import ttest_log_bf

__all__ = [
    "binomial_log_bf",
    "correlation_along",
    "correlation_log_bf",
    "regression_log_bf",
    "ttest_along",
    "ttest_log_bf",
]
