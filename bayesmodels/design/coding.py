"""Factors and numbers as columns of a design matrix."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from bayesmodels.analytic.sample_statistics import Moments
from bayesmodels.data.factors import Factor
from bayesmodels.design import screening
from bayesmodels.records import Floats


@cache
def contrasts(levels: int) -> Floats:
    """An orthonormal sum-to-zero basis (Helmert's), of shape (levels, levels - 1)."""
    row, step = np.arange(levels)[:, None], np.arange(1, levels)
    return np.where(row < step, 1.0, -step * (row == step)) / np.sqrt(step * (step + 1))


def kronecker(bases: Iterable[Floats]) -> Floats:
    """The basis of a grid of cells, from one for each of its factors."""
    product: np.ndarray = np.ones((1, 1))
    for basis in bases:
        product = np.kron(product, basis)
    return product


def coded(
    factors: Sequence[Factor],
    rows: slice | np.ndarray,
    size: int,
    covariates: Sequence[Standardised] = (),
) -> Floats:
    """The row-wise product of factors' contrasts and covariates, at `size` rows."""
    columns = np.ones((size, 1))
    for covariate in covariates:
        columns *= covariate.z[rows, None]
    for factor in factors:
        coding = contrasts(len(factor.levels))[factor.codes[rows]]
        columns = (columns[:, :, None] * coding[:, None, :]).reshape(size, -1)
    return columns


@dataclass(frozen=True, eq=False)
class Standardised:
    """Numbers as ``centre + unit * z``, where z has mean 0 and mean square 1."""

    values: Floats
    z: Floats
    centre: float
    unit: float

    @classmethod
    def of(cls, values: Floats, name: str) -> Standardised:
        moments = Moments.of([values])
        deviations, unit = moments.deviations[0], float(moments.spreads[0] / len(values) ** 0.5)
        screening.check_varies(name, unit, values)
        return cls(values, deviations / unit, float(moments.means[0]), unit)
