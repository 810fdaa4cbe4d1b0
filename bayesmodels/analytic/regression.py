"""The Zellner–Siow Bayes factor of a regression, from its R²."""

import math
from functools import partial
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic import zellner_siow
from bayesmodels.analytic.broadcast import CHUNK, broadcast
from bayesmodels.records import Floats

DEFAULT_SCALE = math.sqrt(2) / 4


def log_bf_from_odds(odds: Floats, n: Floats, predictors: Floats, scale: float) -> Floats:
    """From explained over residual sums of squares, which keep their digits near a perfect fit."""
    log_bf = np.zeros(len(odds))
    for count in np.unique(predictors[predictors > 0]):
        matching = (predictors == count).nonzero()[0]
        for rows in np.array_split(matching, math.ceil(len(matching) / CHUNK)):
            log_bf[rows] = zellner_siow.log_bayes_factor(
                odds[rows], n[rows] - 1, int(count), n[rows] * scale**2 / 2
            )
    return log_bf


def _log_bf(scale: float, r_squared: Floats, n: Floats, predictors: Floats) -> Floats:
    valid = (r_squared >= 0) & (r_squared < 1)
    checks.every("r_squared", r_squared, valid, "at least 0 and below 1 (1 is a perfect fit)")
    checks.counts("predictors", predictors, 1)
    checks.every("predictors", predictors, predictors <= 100_000, "at most 100,000")
    checks.counts("n", n, 3)
    checks.every("n", n, n >= predictors + 2, "at least the number of predictors plus 2")
    return log_bf_from_odds(r_squared / (1 - r_squared), n, predictors, scale)


def regression_log_bf(r_squared: Any, n: Any, predictors: Any, scale: float = DEFAULT_SCALE) -> Any:
    """The log Bayes factor of a linear regression over the intercept alone.

    Parameters
    ----------
    r_squared, n, predictors : scalar, array or xarray object
        They broadcast together. NaN gives NaN in that cell.
    scale : float
        Of the Zellner–Siow prior on the standardised coefficients.

    Examples
    --------
    >>> bm.analytic.regression_log_bf([0.05, 0.15], 100, 3).round(2)
    array([-1.63,  3.01])

    References
    ----------
    Rouder and Morey (2012), Default Bayes factors for model selection in regression.
    """
    kernel = partial(_log_bf, checks.between("scale", scale, 1e-6, 1e6))
    return broadcast(kernel, r_squared=r_squared, n=n, predictors=predictors)
