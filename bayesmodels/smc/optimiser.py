"""Local optimisation from many starts at once, and the curvature at an optimum."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bayesmodels.records import Floats
from bayesmodels.smc.moves import flip_categories
from bayesmodels.smc.space import Space

type Arrived = Callable[[Floats, Floats], NDArray[np.bool_]]

_MEMORY = 5
_DISTANCES = np.geomspace(1e-13, 1e4, 35)


def _never(points: Floats, logps: Floats) -> NDArray[np.bool_]:
    return np.zeros(len(points), dtype=bool)


def maximise(
    space: Space, starts: Floats, steps: int, rng: np.random.Generator, arrived: Arrived = _never
) -> tuple[Floats, Floats]:
    """The local optima, and their log densities. A search stops once `arrived(points, logps)`."""
    target, points = space.target, starts.copy()
    has_gradient = target.dimension > 0 and target.gradient is not None
    if has_gradient:
        logps = _by_gradient(space, points, steps, arrived)
    if not (has_gradient and target.smooth) or len(target.categories):
        logps = _by_random_search(
            space, points, steps, rng, arrived, walk=not (has_gradient and target.smooth)
        )
        if has_gradient:
            logps = _by_gradient(space, points, steps, arrived)
    return points, logps


def _dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->i", first, second)[:, None]


def _by_gradient(space: Space, points: Floats, steps: int, arrived: Arrived) -> Floats:
    """L-BFGS in place, with one evaluation a step: a failed step is retried shorter."""
    dimension = space.target.dimension
    logps, slopes = space.with_gradient(points)
    active = np.flatnonzero(np.isfinite(logps))
    slopes = slopes[active]
    reach = 0.3 + 0.1 * np.linalg.norm(points[active, :dimension], axis=1, keepdims=True)
    scale = reach / (abs(slopes).max(axis=1, keepdims=True) * np.sqrt(dimension) + 1e-300)
    length = np.ones_like(scale)
    memory: list[tuple[Floats, Floats, Floats]] = []
    for step in range(steps):
        if not len(active):
            break
        move = length * _direction(slopes, scale, memory)
        proposals = points[active]
        proposals[:, :dimension] += move
        new_logps, new_slopes = space.with_gradient(proposals)
        gain = new_logps - logps[active]
        higher = (gain > 0)[:, None]
        change = slopes - new_slopes
        curvature = _dots(move, change)
        learnt = higher & (curvature > 0) & np.isfinite(_dots(change, change))
        entry = tuple(np.where(learnt, part, 0) for part in (move, change, 1 / curvature))
        memory = [*memory[1 - _MEMORY :], (entry[0], entry[1], entry[2])]
        scale = np.where(learnt, curvature / _dots(change, change), scale)
        length = np.where(learnt, np.minimum(1, 4 * length), np.where(higher, 3, 0.2) * length)
        points[active[gain > 0]], logps[active[gain > 0]] = (
            proposals[gain > 0],
            new_logps[gain > 0],
        )
        slopes = np.where(higher, new_slopes, slopes)
        going = ~(abs(gain) < 1e-6) & (length[:, 0] > 1e-9)
        if step % 3 == 2:
            going &= ~arrived(points[active], logps[active])
        if not going.all():
            active, slopes, scale, length = (
                active[going],
                slopes[going],
                scale[going],
                length[going],
            )
            memory = [(a[going], b[going], c[going]) for a, b, c in memory]
    return logps


def _direction(
    slopes: Floats, scale: Floats, memory: list[tuple[Floats, Floats, Floats]]
) -> Floats:
    direction, shares = slopes.copy(), []
    for move, change, inverse in reversed(memory):
        shares.append(inverse * _dots(move, direction))
        direction -= shares[-1] * change
    direction *= scale
    for move, change, inverse in memory:
        direction += (shares.pop() - inverse * _dots(change, direction)) * move
    return direction


def _by_random_search(
    space: Space, points: Floats, steps: int, rng: np.random.Generator, arrived: Arrived, walk: bool
) -> Floats:
    """Random steps in place, each point with its own step size, kept if they lead up."""
    target, dimension = space.target, space.target.dimension
    logps, active = space.log_density(points), np.arange(len(points))
    sizes = 0.3 + 0.1 * abs(points[:, :dimension]).max(axis=1, initial=0)

    def take(proposals: Floats) -> NDArray[np.bool_]:
        proposed = space.log_density(proposals)
        higher = proposed > logps[active]
        points[active[higher]], logps[active[higher]] = proposals[higher], proposed[higher]
        return higher

    for step in range(steps if walk else min(steps, 3 * int(target.categories.sum()))):
        if step % 4 == 0 and not len(active := active[~arrived(points[active], logps[active])]):
            break
        if walk and dimension:
            proposals = points[active]
            # Leaving some coordinates alone lets the others settle, and a few long steps
            # cross the plateaus of rounded integers.
            noise = rng.standard_normal((len(active), dimension))
            noise *= rng.random(noise.shape) < max(0.5, 1 / dimension)
            proposals[:, :dimension] += noise * np.maximum(
                sizes[active, None], 0.5 * (step % 5 == 4)
            )
            sizes[active] *= np.where(take(proposals), 1.6, 0.85)
        if len(target.categories):
            take(flip_categories(target, points[active], rng))
    return logps


def local_axes(space: Space, point: Floats, logp: float) -> Floats:
    """Columns that span the optimum, each about one standard deviation long.

    The Hessian gives only the directions. The lengths are measured, which also works at kinks
    and walls.
    """
    dimension = space.target.dimension
    axes = np.eye(dimension)
    if not dimension:
        return axes

    def shifted(offsets: Floats) -> Floats:
        points = np.tile(point, (len(offsets), 1))
        points[:, :dimension] += offsets
        return points

    def measured(axes: Floats) -> Floats:
        groups = np.array_split(axes, 1 + dimension // 32, axis=1)
        return np.hstack([group * lengths(group) for group in groups])

    def lengths(axes: Floats) -> Floats:
        offsets = np.multiply.outer(np.outer([1, -1], _DISTANCES), axes.T)
        logps = space.log_density(shifted(offsets.reshape(-1, dimension)))
        falls = (logp - logps).reshape(2, len(_DISTANCES), -1)
        beyond = np.where(
            (falls > 0.5).any(axis=1), (falls > 0.5).argmax(axis=1), len(falls[0]) - 1
        )
        fall = np.take_along_axis(falls, beyond[:, None], axis=1)[:, 0]
        return (_DISTANCES[beyond] * np.sqrt(0.5 / np.clip(fall, 0.5, 5))).mean(axis=0)

    axes = measured(axes)
    if dimension > 1 and space.target.smooth:
        _, slopes = space.with_gradient(shifted(1e-2 * np.vstack([axes.T, -axes.T])))
        hessian = (slopes[:dimension] - slopes[dimension:]) @ axes
        if np.isfinite(hessian).all():
            axes = measured(axes @ np.linalg.eigh(hessian + hessian.T)[1])
    return axes
