"""The maximum likelihood of many submodels of a linear mixed model: ML, and not REML."""

from __future__ import annotations

import math

import numpy as np

from bayesmodels.mixed import matrices
from bayesmodels.mixed.linear import VALUES_AT_ONCE, LinearMixed
from bayesmodels.mixed.subsets import Subsets
from bayesmodels.numerics.ascent import Differences, ascend
from bayesmodels.numerics.context import numerical_context
from bayesmodels.numerics.importance import spans
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats

# No search starts at an SD of zero, where the likelihood is level whether or not it peaks there.
_STARTS = np.array([0.4, 1.0, 2.0, 4.0, 7.0, 11.0])


def _log_likelihoods(rows: int, residuals: Floats, log_determinant: Floats | float) -> Floats:
    return -(log_determinant + rows * (np.log(residuals / rows) + 1 + LOG_2PI)) / 2


def _maximised(
    linear: LinearMixed, rows: int, columns: np.ndarray, starts: Floats
) -> tuple[Floats, Floats]:
    """The factors' entries are sinh of the parameters, in units of an effect's standard error."""
    hyperprior = linear.hyperprior
    pairs = zip(hyperprior.groupings, linear.norms, strict=True)
    places = [(g.free_entries.any(axis=2).argmax(axis=1), norms) for g, norms in pairs]
    units = np.concatenate([norms.mean(axis=0)[row] ** -0.5 for row, norms in places])
    masks = np.pad(columns, ((0, 0), (0, 1)), constant_values=True)

    def log_likelihood(points: Floats, which: np.ndarray) -> Floats:
        factors = hyperprior.free_factors((units * np.sinh(points.clip(-40, 40))).T)
        (products, log_determinant), used = linear.reduced(factors, len(points)), masks[which].T
        products *= used[:, None] & used
        matrices.diagonal(products)[...] += ~used
        residuals = matrices.complement(products, len(used) - 1)[0][0, 0]
        return _log_likelihoods(rows, residuals, log_determinant)

    every = np.arange(len(columns))
    heights = log_likelihood(np.tile(starts, (len(every), 1)), every.repeat(len(starts)))
    points = starts[np.nan_to_num(heights, nan=-np.inf).reshape(len(every), -1).argmax(axis=1)]
    function, tolerance = Differences(log_likelihood), 1e-9 + 10 * linear.rounding_error
    points, values, converged = ascend(function.objective, points, function.scaling, tolerance)
    return points, np.where(converged, values, math.nan)


@numerical_context()
def maximum_log_likelihoods(linear: LinearMixed, columns: np.ndarray) -> Floats:
    """For each row of `columns`; NaN where the maximum was not found."""
    rows, is_diagonal = linear.rows or 0, linear.hyperprior.is_free_diagonal
    if not len(is_diagonal):
        return _log_likelihoods(rows, Subsets(columns)(linear.products.gram[..., None])[1][:, 0], 0)
    starts, width = np.outer(_STARTS, is_diagonal), columns.shape[1]
    # Most submodels have their maximum near the full model's.
    full = _maximised(linear, rows, np.ones((1, width), dtype=bool), starts)[0]
    starts = np.vstack([np.where(is_diagonal & (abs(full) < _STARTS[0]), _STARTS[0], full), starts])
    at_once = max(1, 4 * VALUES_AT_ONCE // (width**2 * (2 * len(is_diagonal) + len(starts))))
    found = [
        _maximised(linear, rows, columns[some], starts) for some in spans(len(columns), at_once)
    ]
    return np.concatenate([values for _, values in found])
