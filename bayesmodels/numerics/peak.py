"""The maximum of a function with one peak, without loading `scipy.optimize`."""

from collections.abc import Callable

import numpy as np

from bayesmodels.records import Floats


def locate_peak(
    function: Callable[[Floats], Floats], lower: float, upper: float, tolerance: float
) -> float:
    """Where a vectorised function is largest, by grids that close in on it."""
    while True:
        grid = np.linspace(lower, upper, 17)
        best = int(np.argmax(function(grid)))
        if upper - lower <= 16 * max(tolerance, 1e-15 * abs(grid[best])):
            return float(grid[best])
        lower, upper = grid[max(best - 1, 0)], grid[min(best + 1, 16)]
