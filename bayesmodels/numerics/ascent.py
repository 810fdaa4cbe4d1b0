"""BFGS for many functions at once, which may be undefined in places."""

from collections.abc import Callable

import numpy as np

from bayesmodels.records import Floats

_EVALUATIONS, _RESTARTS, _SHORTEST = 3000, 6, 1e-9
_STEP = 1e-4

# Each takes some points, and which of the functions they belong to.
type Objective = Callable[[Floats, np.ndarray], tuple[Floats, Floats]]
type Scaling = Callable[[Floats, np.ndarray], Floats]


def ascend(
    objective: Objective, points: Floats, scaling: Scaling, tolerance: float
) -> tuple[Floats, Floats, np.ndarray]:
    """Local maxima, their values, and whether each held when its search was started afresh.

    `objective` gives values, -inf where there is none, and gradients. `scaling` gives rough
    inverses of the curvature.
    """
    points, count, size = points.copy(), len(points), points.shape[1]
    values, gradients = objective(points, np.arange(count))
    inverses, lengths, before = np.empty((count, size, size)), np.ones(count), values.copy()
    starts, converged = np.zeros(count, dtype=int), np.zeros(count, dtype=bool)
    active = fresh = np.flatnonzero(np.isfinite(values))
    for _ in range(_EVALUATIONS):
        if len(fresh):
            inverses[fresh], before[fresh] = scaling(points[fresh], fresh), values[fresh]
            lengths[fresh], starts[fresh] = 1, starts[fresh] + 1
        steps = np.matvec(inverses[active], gradients[active])
        gains = np.vecdot(gradients[active], steps)
        rests = (gains < tolerance) | (lengths[active] < _SHORTEST)
        holds = rests & (values[active] - before[active] < 100 * tolerance)
        converged[active[holds]] = gains[holds] < 1e4 * tolerance
        ends = holds | (rests & (starts[active] == _RESTARTS))
        fresh, moving, steps = active[rests & ~ends], active[~rests], steps[~rests]
        if not len(active := active[~ends]):
            break
        if not len(moving):
            continue
        steps *= (lengths[moving] / np.maximum(1, np.abs(steps).max(axis=1) / 2))[:, None]
        higher, slopes = objective(points[moving] + steps, moving)
        rises = higher >= values[moving] + 1e-4 * np.vecdot(gradients[moving], steps)
        rises &= np.isfinite(slopes).all(axis=1)
        lengths[moving] = np.where(rises, 1, lengths[moving] / 2)
        moved, steps = moving[rises], steps[rises]
        inverses[moved] = _updated(inverses[moved], steps, gradients[moved] - slopes[rises])
        points[moved] += steps
        values[moved], gradients[moved] = higher[rises], slopes[rises]
    return points, values, converged


def _updated(inverses: Floats, steps: Floats, changes: Floats) -> Floats:
    """Where the slope did not fall along a step, the inverse stays as it is."""
    bends = np.vecdot(changes, steps)
    scaled = (steps / np.where(bends > 0, bends, np.inf)[:, None])[:, :, None]
    turns = np.eye(steps.shape[1]) - scaled * changes[:, None]
    return turns @ inverses @ turns.mT + scaled * steps[:, None]


class Differences:
    """Gradients and curvatures along the axes, of functions that are cheap at many points at once.

    `function` maps points (draws, dimensions), and the function that each belongs to, to values.
    """

    def __init__(self, function: Callable[[Floats, np.ndarray], Floats]) -> None:
        self.function = function

    def _around(self, points: Floats, which: np.ndarray, step: float) -> list[Floats]:
        """The values at the points, a step above them and a step below."""
        size = points.shape[1]
        nudged = points[:, None] + step * np.vstack([np.zeros(size), np.eye(size), -np.eye(size)])
        values = self.function(nudged.reshape(-1, size), which.repeat(2 * size + 1))
        values = np.where(values < np.inf, values, -np.inf).reshape(len(points), -1)
        return np.split(values, [1, 1 + size], axis=1)

    def objective(self, points: Floats, which: np.ndarray) -> tuple[Floats, Floats]:
        here, above, below = self._around(points, which, _STEP)
        return here[:, 0], (above - below) / (2 * _STEP)

    def scaling(self, points: Floats, which: np.ndarray) -> Floats:
        here, above, below = self._around(points, which, 100 * _STEP)
        curvatures = np.abs(2 * here - above - below) / (100 * _STEP) ** 2
        return np.eye(points.shape[1]) / np.fmax(curvatures, 1).clip(max=1e12)[:, None]
