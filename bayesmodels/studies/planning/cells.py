"""The growth of equal groups of normal data, through their sufficient statistics."""

import math

import numpy as np

from bayesmodels.records import Floats


def begin_cells(true_means: Floats) -> Floats:
    """A state of true means, sample means and the error sum of squares.

    The means are those of the cells in any orthonormal basis, in units of σ.
    """
    return np.hstack([true_means, np.zeros((len(true_means), true_means.shape[1] + 1))])


def grow_cells(
    state: Floats, before: int, after: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Add a batch to every cell through its sufficient statistics; the means and the error SS."""
    cells, added = state.shape[1] // 2, after - before
    means, error = state[:, cells:-1], state[:, -1]
    surprise = state[:, :cells] + rng.standard_normal(means.shape) / math.sqrt(added) - means
    error += 2 * rng.standard_gamma(cells * (added - 1) / 2, len(state))
    error += before * added / after * (surprise**2).sum(axis=1)
    means += added / after * surprise
    return means, error
