"""Probabilities of the standard normal and of the bivariate one, in logs."""

import math

import numpy as np
from scipy import special

from bayesmodels.numerics.special import LOG_2PI, log_sum_exp
from bayesmodels.records import Floats

# Owen's function has an absolute error of about 1e-16.
_LEAST_EXACT = 1e-10
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


@np.errstate(divide="ignore")
def log_interval(lower: Floats, upper: Floats) -> Floats:
    """The standard normal's log probability between bounds, in either tail."""
    is_high = lower + upper > 0
    near = special.log_ndtr(np.where(is_high, -lower, upper))
    far = special.log_ndtr(np.where(is_high, -upper, lower))
    return near + np.log(np.maximum(-np.expm1(far - near), 1e-300))


def cdf(h: Floats, k: Floats, zeta: float) -> Floats:
    """P(X < h, Y < k) at finite bounds, for a correlation of tanh ζ (Owen, 1956)."""
    rho, spread = math.tanh(zeta), 1 / math.cosh(zeta)
    h, k = np.where(h == 0, 1e-100, h), np.where(k == 0, 1e-100, k)
    wedges = special.owens_t(h, (k - rho * h) / (h * spread))
    wedges += special.owens_t(k, (h - rho * k) / (k * spread))
    return (special.ndtr(h) + special.ndtr(k) - (h * k < 0)) / 2 - wedges


def log_rectangle(probability: Floats, x: Floats, y: Floats, zeta: float) -> Floats:
    """The logs of rectangles' probabilities, found afresh where rounding has swamped them.

    `x` and `y` hold the lower and the upper bounds along their first axis.
    """
    logs, tiny = np.log(np.maximum(probability, _LEAST_EXACT)), probability < _LEAST_EXACT
    if not tiny.any():
        return logs
    rho, spread, x, y = math.tanh(zeta), 1 / math.cosh(zeta), x[:, tiny], y[:, tiny]
    # The mass lies around the rectangle's likeliest point, from which the nodes fan out.
    peak = np.clip(rho * np.clip(rho * np.clip(0, *x), *y), *x)
    gap = abs(np.clip(rho * peak, *y) - rho * peak) / spread
    width = 1 / (abs(peak) + (1 + gap) / spread)
    reach = np.arcsinh(np.clip((x - peak) / width, -40, 40))[..., None]
    steps = reach * (_NODES + 1) / 2
    points = peak[:, None] + width[:, None] * np.sinh(steps)
    given_x = log_interval(*((bound[:, None] - rho * points) / spread for bound in y))
    weights = np.maximum(abs(reach) * width[:, None] * np.cosh(steps) * _WEIGHTS / 2, 1e-300)
    terms = given_x - (points**2 + LOG_2PI) / 2 + np.log(weights)
    logs[tiny] = np.logaddexp(*log_sum_exp(terms))
    return logs
