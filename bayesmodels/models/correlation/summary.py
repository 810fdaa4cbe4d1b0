"""The sufficient statistics of a correlation, and the checks that its data can bear one."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from bayesmodels.analytic.sample_statistics import Association, Moments
from bayesmodels.data.responses import is_binary
from bayesmodels.data.samples import Samples
from bayesmodels.errors import Argument, InputError
from bayesmodels.numerics.rounding import rounding_noise
from bayesmodels.records import Floats

# Of a standardised variable's length. Less than this is left by rounding.
_LEAST_SHARE = 1e-7


@dataclass(frozen=True)
class PairSummary:
    """Fisher's z of r, and each variable's mean and maximum-likelihood SD."""

    fisher_z: float
    n: int
    means: tuple[float, ...] = (0.0, 0.0)
    sds: tuple[float, ...] = (1.0, 1.0)
    controls: int = 0

    @property
    def free(self) -> int:
        """A partial r of n pairs is distributed as a plain r of this many."""
        return self.n - self.controls

    @property
    def t(self) -> float:
        return math.sinh(self.fisher_z) * math.sqrt(self.free - 2)


def check_pairs(samples: Samples) -> Association:
    """Refuses too few pairs, and a constant variable."""
    needed = 3 + (0 if samples.controls is None else samples.controls.shape[1])
    if (n := len(samples.x)) < needed:
        raise InputError(
            f"Too few values: a correlation needs {needed} complete pairs, but has {n}."
        )
    pairs = Association.of(*samples.given)
    for name in itertools.compress(samples.names, pairs.is_constant):
        raise InputError(f"There is no variation: {name} is constant, up to rounding.")
    return pairs


def _residuals(pairs: Association, controls: Floats, names: tuple[str, str]) -> Floats:
    """What the controls leave of x and of y, as two rows."""
    moments = Moments.of([controls.T])
    if moments.are_constant(rounding_noise(controls.T)).any():
        raise InputError("There is no variation in one of the ", Argument("controls"), ".")
    basis, sizes, _ = np.linalg.svd(
        moments.deviations[0].T / moments.spreads[0], full_matrices=False
    )
    if sizes.min() < _LEAST_SHARE:
        raise InputError("One of the ", Argument("controls"), " follows from the others. Drop it.")
    values = np.array([each.deviations[0] / each.spreads[0] for each in pairs.moments])
    values -= values @ basis @ basis.T
    for name in itertools.compress(names, np.linalg.norm(values, axis=1) < _LEAST_SHARE):
        raise InputError("The ", Argument("controls"), f" leave nothing of {name} to explain.")
    return values


def summarise_pairs(samples: Samples) -> PairSummary:
    """`check_pairs`, and no perfect fit."""
    pairs, both, n = check_pairs(samples), " and ".join(samples.names), len(samples.x)
    if samples.controls is not None:
        pairs = Association.of(*_residuals(pairs, samples.controls, samples.names))
    if pairs.is_perfect:
        raise InputError(
            f"{both} fit a line perfectly (|r| = 1, up to rounding), which leaves nothing to "
            "test. Is one computed from the other?"
        )
    if not samples.is_selection and all(map(is_binary, samples.given)):
        raise InputError(f"{both} take only two values each. Use a contingency test.")
    if samples.controls is not None:
        return PairSummary(float(pairs.fisher_z), n, controls=samples.controls.shape[1])
    means = tuple(float(each.means[0]) for each in pairs.moments)
    sds = tuple(float(each.spreads[0]) / math.sqrt(n) for each in pairs.moments)
    return PairSummary(float(pairs.fisher_z), n, means, sds)
