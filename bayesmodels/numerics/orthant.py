"""Normal orthant probabilities that stay accurate however small they are.

Coordinates are drawn one after another from truncated normals, shifted by the minimax
exponential tilt of Botev (2017). Any tilt gives an unbiased estimate; this one keeps the
weights nearly constant.
"""

import math

import numpy as np
from scipy import special

from bayesmodels.records import Floats

_MOST_STEPS, _TOLERANCE = 60, 1e-3


def _hazard(t: Floats) -> Floats:
    return math.sqrt(2 / math.pi) / special.erfcx(np.maximum(t, -35) / math.sqrt(2))


class Orthants:
    """For each of many normal vectors, the event that all its coordinates are positive.

    `root` is the lower Cholesky factor of the covariance at a precision of one. Each row of
    `others` is a combination of the coordinates that must be positive too; it bounds the last
    coordinate that it involves.
    """

    def __init__(self, mean: Floats, root: Floats, others: Floats) -> None:
        size = mean.shape[1]
        rows = np.vstack([np.eye(size), others])
        self._last = size - 1 - (rows[:, ::-1] != 0).argmax(axis=1)
        every = np.arange(len(rows))
        self._signs = np.sign(rows[every, self._last])
        self._sds = np.diagonal(root, axis1=1, axis2=2)
        lengths = np.abs(rows[every, self._last]) * self._sds[:, self._last]
        faces = rows @ root / lengths[:, :, None]
        self._bounds = -(mean @ rows.T) / lengths
        self._coupling = faces @ faces.transpose(0, 2, 1) - np.eye(len(rows))
        faces[:, every, self._last] = 0
        self._strict = faces

    def _saddle(self, bounds: Floats) -> tuple[Floats, Floats, Floats]:
        """Newton's method for the tilted bounds t; with their hazards, and the tilts."""
        t, trial, active = bounds.copy(), bounds.copy(), np.arange(len(bounds))
        least = np.full(len(bounds), np.inf)
        for _ in range(_MOST_STEPS):
            now, coupling = trial[active], self._coupling[active]
            hazard = _hazard(now)
            residual = now + np.einsum("nij,nj->ni", coupling, hazard) - bounds[active]
            size = np.linalg.norm(residual, axis=1)
            # A step that did not help is halved.
            better = size < least[active]
            t[active[better]], least[active[better]] = now[better], size[better]
            trial[active] = (now + t[active]) / 2
            moving = better & (size > _TOLERANCE)
            slope = np.clip(hazard * (hazard - now), 0, 1 - 1e-12)[moving]
            jacobian = np.eye(t.shape[1]) + coupling[moving] * slope[:, None, :]
            trial[active[moving]] -= np.linalg.solve(jacobian, residual[moving, :, None])[:, :, 0]
            if not (active := active[least[active] > _TOLERANCE]).size:
                break
        hazard = _hazard(t)
        return t, hazard, np.einsum("nij,ni->nj", self._strict, hazard)

    def added_squares(self, precision: Floats) -> Floats:
        """About -2 times the slope of the log probability in the precision."""
        bounds = self._bounds * np.sqrt(precision)[:, None]
        return (self._saddle(bounds)[1] * bounds).sum(axis=1) / precision

    def sample(self, precision: Floats, uniforms: Floats) -> tuple[Floats, Floats]:
        """One positive vector each, and log weights whose mean is the probability."""
        root_precision = np.sqrt(precision)[:, None]
        bounds = self._bounds * root_precision
        tilt = self._saddle(bounds)[2]
        z, values, log_weights = np.zeros(tilt.shape), np.empty(tilt.shape), np.zeros(len(tilt))
        for i in range(tilt.shape[1]):
            own = self._last == i
            signs = self._signs[own]
            ends = signs * (bounds[:, own] - np.einsum("nij,nj->ni", self._strict[:, own], z))
            lower, upper = ends[:, signs > 0].max(1), ends[:, signs < 0].min(1, initial=np.inf)
            shifted, log_mass = _truncated(lower - tilt[:, i], upper - tilt[:, i], uniforms[:, i])
            z[:, i] = tilt[:, i] + shifted
            values[:, i] = np.maximum(z[:, i] - ends[:, 0], 1e-300)
            log_weights += log_mass + tilt[:, i] * (tilt[:, i] / 2 - z[:, i])
            # Left alone, a draw that has already failed could run off to infinity.
            z[log_weights == -np.inf] = 0
        return values * self._sds / root_precision, log_weights


@np.errstate(divide="ignore")
def _truncated(lower: Floats, upper: Floats, uniforms: Floats) -> tuple[Floats, Floats]:
    """Standard normal draws between two ends, and the log mass there; -inf if they cross."""
    # Mirrored into the upper tail, where the survival function keeps its digits.
    side = np.where(lower + upper < 0, -1, 1)
    near, far = np.sort([side * lower, side * np.maximum(lower, upper)], axis=0)
    log_tail = special.log_ndtr(-near)
    beyond = np.exp(np.minimum(special.log_ndtr(-far) - log_tail, 0))
    draws = -special.ndtri_exp(log_tail + np.log(beyond + uniforms * (1 - beyond)))
    return side * draws, log_tail + np.log1p(-beyond)
