"""The sufficient statistics of a correlation, and the checks that its data can bear one."""

import itertools
import math
from dataclasses import dataclass

from bayesmodels.analytic.sample_statistics import Association
from bayesmodels.data.responses import is_binary
from bayesmodels.data.samples import Samples
from bayesmodels.errors import InputError


@dataclass(frozen=True)
class PairSummary:
    """Fisher's z of r, and each variable's mean and maximum-likelihood SD."""

    fisher_z: float
    n: int
    means: tuple[float, ...] = (0.0, 0.0)
    sds: tuple[float, ...] = (1.0, 1.0)

    @property
    def t(self) -> float:
        return math.sinh(self.fisher_z) * math.sqrt(self.n - 2)


def summarise_pairs(samples: Samples) -> PairSummary:
    """Refuses too few pairs, a constant variable, and a perfect fit."""
    if (n := len(samples.x)) < 3:
        raise InputError(f"Too few values: a correlation needs 3 complete pairs, but has {n}.")
    pairs, both = Association.of(*samples.given), " and ".join(samples.names)
    for name in itertools.compress(samples.names, pairs.is_constant):
        raise InputError(f"There is no variation: {name} is constant, up to rounding.")
    if pairs.is_perfect:
        raise InputError(
            f"{both} fit a line perfectly (|r| = 1, up to rounding), which leaves nothing to "
            "test. Is one computed from the other?"
        )
    if not samples.is_selection and all(map(is_binary, samples.given)):
        raise InputError(f"{both} take only two values each. Use a contingency test.")
    means = tuple(float(each.means[0]) for each in pairs.moments)
    sds = tuple(float(each.spreads[0]) / math.sqrt(n) for each in pairs.moments)
    return PairSummary(float(pairs.fisher_z), n, means, sds)
