"""The sufficient statistics of a correlation, and the checks that its data can bear one."""

import math
from dataclasses import dataclass

import numpy as np

from bayesmodels.analytic.correlation import LEAST_SCATTER
from bayesmodels.design.columns import centred, root_mean_square
from bayesmodels.design.samples import Samples
from bayesmodels.errors import InputError
from bayesmodels.numerics.rounding import rounding_noise


@dataclass(frozen=True)
class PairSummary:
    """Fisher's z of r, and each variable's mean and maximum-likelihood SD."""

    fisher_z: float
    n: int
    means: tuple[float, ...] = (0.0, 0.0)
    sds: tuple[float, ...] = (1.0, 1.0)


def summarise_pairs(samples: Samples) -> PairSummary:
    """Refuses too few pairs, a constant variable, and a perfect fit."""
    assert samples.y is not None
    variables, n = (samples.x, samples.y), len(samples.x)
    if n < 3:
        raise InputError(f"Too few values: a correlation needs 3 complete pairs, but has {n}.")
    deviations = [centred(values) for values in variables]
    sds = tuple(map(root_mean_square, deviations))
    for name, values, sd in zip(samples.names, variables, sds, strict=True):
        if sd <= rounding_noise(values):
            raise InputError(f"There is no variation: {name} is constant, up to rounding.")
    x, y = (deviation / sd for deviation, sd in zip(deviations, sds, strict=True))
    along, across = root_mean_square(x + y), root_mean_square(x - y)
    noise = sum(rounding_noise(values) / sd for values, sd in zip(variables, sds, strict=True))
    least = min(along, across)
    if least <= noise or least < LEAST_SCATTER:
        raise InputError(
            f"{samples.names[0]} and {samples.names[1]} fit a line perfectly (|r| = 1, up to "
            "rounding), which leaves nothing to test. Is one computed from the other?"
        )
    means = tuple(float(np.mean(values)) for values in variables)
    return PairSummary(math.log(along / across), n, means, sds)
