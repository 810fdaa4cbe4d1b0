"""Normal orthant probabilities that stay accurate however small they are.

Coordinates are drawn one after another from truncated normals, shifted by the minimax
exponential tilt of Botev (2017). Any tilt gives an unbiased estimate; this one keeps the
weights nearly constant.
"""

import math

import numpy as np
from scipy import special

from bayesmodels.records import Floats

_MOST_STEPS = 50


def _hazard(t: Floats) -> Floats:
    return math.sqrt(2 / math.pi) / special.erfcx(np.maximum(t, -35) / math.sqrt(2))


class Orthants:
    """For each of many normal vectors, the event that all its coordinates are positive.

    `root` is the lower Cholesky factor of the covariance at a precision of one.
    """

    def __init__(self, mean: Floats, root: Floats) -> None:
        self._sds = np.diagonal(root, axis1=1, axis2=2)
        self._strict = root / self._sds[:, :, None] - np.eye(mean.shape[1])
        self._bounds = -mean / self._sds
        turned = self._strict.transpose(0, 2, 1)
        self._coupling = self._strict @ turned + self._strict + turned

    def _saddle(self, bounds: Floats) -> tuple[Floats, Floats, Floats]:
        """Newton's method for the tilted bounds t; with their hazards, and the tilts."""
        t, active = bounds.copy(), np.arange(len(bounds))
        for _ in range(_MOST_STEPS):
            now, coupling = t[active], self._coupling[active]
            hazard = _hazard(now)
            residual = now + np.einsum("nij,nj->ni", coupling, hazard) - bounds[active]
            unsettled = np.abs(residual).max(axis=1) > 1e-4
            if not unsettled.any():
                break
            slope = np.clip(hazard * (hazard - now), 0, 1)[unsettled]
            jacobian = np.eye(t.shape[1]) + coupling[unsettled] * slope[:, None, :]
            active = active[unsettled]
            t[active] -= np.linalg.solve(jacobian, residual[unsettled, :, None])[:, :, 0]
        hazard = _hazard(t)
        return t, hazard, np.einsum("nij,ni->nj", self._strict, hazard)

    def log_bound(self, precision: Floats) -> tuple[Floats, Floats]:
        """A close upper bound on the log probability, and -2 times its slope in the precision."""
        bounds = self._bounds * np.sqrt(precision)[:, None]
        t, hazard, tilt = self._saddle(bounds)
        log_bound = (special.log_ndtr(-t) - tilt * (tilt / 2 + hazard)).sum(axis=1)
        return log_bound, (hazard * bounds).sum(axis=1) / precision

    def sample(self, precision: Floats, uniforms: Floats) -> tuple[Floats, Floats]:
        """One positive vector each, and log weights whose mean is the probability."""
        root_precision = np.sqrt(precision)[:, None]
        bounds = self._bounds * root_precision
        tilt = self._saddle(bounds)[2]
        z, excess, log_weights = np.zeros(bounds.shape), np.empty(bounds.shape), 0.0
        for i in range(bounds.shape[1]):
            lowest = bounds[:, i] - (self._strict[:, i] * z).sum(axis=1)
            log_tail = special.log_ndtr(tilt[:, i] - lowest)
            z[:, i] = tilt[:, i] - special.ndtri_exp(log_tail + np.log(uniforms[:, i]))
            excess[:, i] = np.maximum(z[:, i] - lowest, 1e-300)
            log_weights = log_weights + log_tail + tilt[:, i] * (tilt[:, i] / 2 - z[:, i])
        return excess * self._sds / root_precision, np.asarray(log_weights)
