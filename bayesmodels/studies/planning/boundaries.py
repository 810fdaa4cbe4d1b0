"""The values of a test statistic at which a Bayes factor reaches its bounds.

Against a point null, the Bayes factor under any prior is log-convex in a monotone function of
the count, t, r or F. So it lies below a bound on one interval of the statistic.
"""

from collections.abc import Callable

import numpy as np

from bayesmodels.errors import EvidenceError
from bayesmodels.records import Floats
from bayesmodels.studies.following import TIE

# Evidence is for H1 up to the first and from the last, and for H0 between the middle two.
EDGES = ("H1 up to", "H0 from", "H0 up to", "H1 from")
# A search grid in standard errors. Its ends stand for the ends of the statistic's range.
SCORES = np.array([-1e9, -1e3, -20, -4, -1.5, 0, 1.5, 4, 20, 1e3, 1e9])

type LogBayesFactor = Callable[[Floats, Floats], Floats]

_GOLDEN = (5**0.5 - 1) / 2


def _lowest(
    log_bf: LogBayesFactor, left: Floats, right: Floats, n: Floats
) -> tuple[Floats, Floats]:
    """The minimum and its value, by golden section. It may lie at an end."""
    point = left + _GOLDEN * (right - left)
    value = log_bf(point, n)
    for _ in range(28):
        probe = left + right - point
        probed = log_bf(probe, n)
        better = probed < value
        point, worse = np.where(better, probe, point), np.where(better, point, probe)
        value = np.minimum(value, probed)
        left, right = np.where(worse < point, worse, left), np.where(worse < point, right, worse)
    return point, value


def _interval_below(
    log_bf: LogBayesFactor, grid: Floats, values: Floats, n: Floats, bound: float
) -> Floats:
    """Its two ends for each n: infinite where it runs off the grid, NaN where it is empty."""
    from scipy.optimize.elementwise import find_root

    below, last = values < bound, grid.shape[1] - 1
    ends = np.where(below[:, [0, last]], [-np.inf, np.inf], np.nan)
    rows, columns = np.nonzero(below[:, :-1] != below[:, 1:])
    if rows.size:
        bracket = grid[rows, columns], grid[rows, columns + 1]
        found = find_root(
            lambda statistic, size: log_bf(statistic, size) - bound,
            bracket,
            args=(n[rows],),
            tolerances={"fatol": TIE / 10, "xrtol": 1e-14},
        )
        if not np.all(found.success | (found.status == -1)):
            raise EvidenceError("A boundary of the test statistic could not be found.")
        # A bracket fails when the bound is at one of its ends, up to the integral's error.
        gaps = np.abs([values[rows, columns] - bound, values[rows, columns + 1] - bound])
        nearest = np.choose(gaps.argmin(axis=0), bracket)
        ends[rows, below[rows, columns].astype(int)] = np.where(found.success, found.x, nearest)
    return ends


def find_boundaries(
    log_bf: LogBayesFactor, grid: Floats, n: Floats, bounds: tuple[float, float]
) -> Floats:
    """The four `EDGES` for each n, given one ascending row of statistics for each."""
    values = log_bf(grid.ravel(), np.repeat(n, grid.shape[1])).reshape(grid.shape)
    best, every = values.argmin(axis=1), np.arange(len(n))
    # The dip under the lower bound may be too narrow for the grid to see.
    if (rows := (values[every, best] >= bounds[0]).nonzero()[0]).size:
        around = (grid[rows, np.clip(best[rows] + side, 0, grid.shape[1] - 1)] for side in (-1, 1))
        points, lows = grid[every, best], values[every, best]
        points[rows], lows[rows] = _lowest(log_bf, next(around), next(around), n[rows])
        grid, values = np.column_stack([grid, points]), np.column_stack([values, lows])
        order = grid.argsort(axis=1)
        grid, values = (np.take_along_axis(each, order, axis=1) for each in (grid, values))
    inner = _interval_below(log_bf, grid, values, n, bounds[0] + TIE)
    outer = _interval_below(log_bf, grid, values, n, bounds[1] - TIE)
    return np.column_stack([outer[:, 0], inner, outer[:, 1]])


def decisions(statistics: Floats, edges: Floats) -> np.ndarray:
    """1 for H1, -1 for H0, and otherwise 0."""
    for_h1 = (statistics <= edges[0]) | (statistics >= edges[3])
    return for_h1.astype(int) - ((statistics >= edges[1]) & (statistics <= edges[2]))
