"""The integral over a meta-analysis's mean effect, at each of many values of τ."""

import numpy as np

from bayesmodels.analytic.studies import Studies
from bayesmodels.numerics.quadrature import clenshaw_curtis
from bayesmodels.priors.parts import Part
from bayesmodels.records import Floats

_REACH = 8.5
_NODES, _WEIGHTS = clenshaw_curtis(96)
_ERROR_WEIGHTS = _WEIGHTS.copy()
_ERROR_WEIGHTS[::2] -= clenshaw_curtis(48)[1]


@np.errstate(divide="ignore", over="ignore")
def integrate_effect(studies: Studies, part: Part, taus: Floats) -> tuple[Floats, Floats]:
    """The log integrals against an unweighted part on the real line, and their log errors.

    One rule covers the likelihood's peak, with nodes that crowd where the prior is narrow. The
    errors are absolute, so that they can be summed over τ.
    """
    assert part.shape is not None
    peak, width = studies.peak(taus)
    # Where the peak is out of bounds, the likelihood falls from the nearer bound instead.
    reach = np.hypot(np.clip(peak, part.lower, part.upper) - peak, _REACH * width)
    window = np.clip([peak - reach, peak + reach], part.lower, part.upper)
    centre, scale = part.shape.anchor
    first, last = np.arcsinh((window - centre) / scale)
    growth = np.exp(first[:, None] + (last - first)[:, None] * _NODES)
    deltas = centre + scale / 2 * (growth - 1 / growth)
    log_ratios, misfit = studies.log_ratio_across(deltas, taus)
    logs = log_ratios + part.shape.log_shape(deltas)
    top = np.maximum(logs.max(axis=1), -1e300)
    heights = np.exp(logs - top[:, None]) * (growth + 1 / growth)
    log_factor = top + np.log(scale / 2 * (last - first))
    total = heights @ _WEIGHTS
    error = np.abs(heights @ _ERROR_WEIGHTS) + total * np.expm1(np.minimum(misfit, 500))
    # The likelihood is log-concave, so its value at an open end of the window bounds the rest.
    is_open = window != np.array([[part.lower], [part.upper]])
    beyond = np.where(is_open, log_ratios[:, [0, -1]].T, -np.inf).max(axis=0)
    return log_factor + np.log(total), np.logaddexp(log_factor + np.log(error), beyond)
