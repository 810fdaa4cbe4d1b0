"""Factors and numbers as columns of a design matrix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from bayesmodels.design import screening
from bayesmodels.design.columns import Factor, centred, root_mean_square
from bayesmodels.records import Floats


@cache
def contrasts(levels: int) -> Floats:
    """An orthonormal sum-to-zero basis (Helmert's), of shape (levels, levels - 1)."""
    row, step = np.arange(levels)[:, None], np.arange(1, levels)
    return np.where(row < step, 1.0, -step * (row == step)) / np.sqrt(step * (step + 1))


def coded(
    factors: Sequence[Factor], rows: Any, size: int, covariates: Sequence[Standardised] = ()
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
        deviations = centred(values)
        unit = root_mean_square(deviations)
        screening.check_varies(name, unit, values)
        return cls(values, deviations / unit, float(values[0] - deviations[0]), unit)
