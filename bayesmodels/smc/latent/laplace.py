"""The likelihood with normal effects integrated out by Laplace's method, and its maximum."""

import numpy as np

from bayesmodels.numerics.ascent import ascend
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats
from bayesmodels.smc.latent.conditional import Conditional

_TOLERANCE, _STEPS = 1e-6, 60  # of Newton's method for the effects
_LARGEST_DIFFERENCE = 1e-3


class IntegratedLikelihood:
    """A function of the other variables, in units of `scale`. It's exact for normal data."""

    def __init__(self, conditional: Conditional, scale: Floats) -> None:
        self.conditional, self.scale = conditional, scale
        self.origin = self.start = np.zeros(conditional.reals.shape)
        self.differences = np.full(len(scale), _LARGEST_DIFFERENCE)
        self.curvatures = np.ones(len(scale))

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        """Its logs, which are -inf where no mode was found, and the effects' modes."""
        conditional = self.conditional
        cases = conditional.cases(points * self.scale)
        start = np.broadcast_to(self.start, (len(points), *self.start.shape))
        modes, _ = conditional.modes(*cases, start, self.origin, _TOLERANCE, _STEPS)
        _, slopes, factor = conditional.newton_step(*cases, modes, 1e-5)
        logs = conditional.log_densities(*cases, modes[None])[0].sum(axis=1)
        logs += modes[0].size * LOG_2PI / 2 - factor.log_determinant.sum(axis=1)
        return np.where(abs(slopes).max(axis=(1, 2)) < 1e-3, logs, -np.inf), modes

    def maximum(self, point: Floats) -> float:
        """The nearest local one; -inf if the search doesn't settle."""
        self.start = self.origin
        self._with_gradient(point[None])
        _, [value], [settled] = ascend(self._with_gradient, point[None], self._scaling, 1e-7)
        return value if settled else -np.inf

    def _with_gradient(self, point: Floats, *_: np.ndarray) -> tuple[Floats, Floats]:
        """At one point, which is a row."""
        log, [modes] = self(point)
        if not np.isfinite(log).all():
            return np.full(1, -np.inf), np.zeros_like(point)
        self.start, steps = modes, self.differences
        above, below = self(point + np.vstack([np.diag(steps), -np.diag(steps)]))[0].reshape(2, -1)
        curvatures = abs(above + below - 2 * log) / steps**2
        self.curvatures = np.where(np.isfinite(curvatures), curvatures, 100 * self.curvatures)
        # A hundredth of a standard error, whatever the parameter's units.
        self.differences = np.minimum(_LARGEST_DIFFERENCE, 0.01 / np.sqrt(self.curvatures))
        return log, (above - below)[None] / (2 * steps)

    def _scaling(self, *_: np.ndarray) -> Floats:
        return np.diag(1 / np.maximum(self.curvatures, 1))[None]
