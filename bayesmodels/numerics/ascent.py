"""BFGS for functions that are undefined in places, where SciPy's line searches give up."""

from collections.abc import Callable

import numpy as np

from bayesmodels.records import Floats

_STEPS, _HALVINGS, _RESTARTS = 400, 30, 6


def ascend(
    objective: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    scaling: Callable[[Floats], Floats],
    tolerance: float,
) -> tuple[Floats, float, bool]:
    """A local maximum, its value, and whether it held when the search was started afresh.

    `objective` gives a value, -inf where there is none, and a gradient. `scaling` gives a rough
    inverse of the curvature at a point.
    """
    value, gradient = objective(point)
    for _ in range(_RESTARTS if np.isfinite(value) else 0):
        inverse, before = scaling(point), value
        for _ in range(_STEPS):
            step = inverse @ gradient
            if gradient @ step < tolerance:
                break
            step /= max(1, np.abs(step).max() / 2)
            for _ in range(_HALVINGS):
                higher, slope = objective(point + step)
                if higher >= value + 1e-4 * gradient @ step and np.isfinite(slope).all():
                    break
                step /= 2
            else:
                break
            change = gradient - slope
            if (bend := change @ step) > 0:
                turn = np.eye(len(step)) - np.outer(step, change) / bend
                inverse = turn @ inverse @ turn.T + np.outer(step, step) / bend
            point, value, gradient = point + step, higher, slope
        if value - before < 100 * tolerance:
            return point, value, bool(gradient @ inverse @ gradient < 1e4 * tolerance)
    return point, value, False
