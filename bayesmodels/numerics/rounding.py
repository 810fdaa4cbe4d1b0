"""How much spread rounding alone can give."""

from typing import Any

import numpy as np

from bayesmodels.records import Floats

_DOUBLE_PRECISION, _SINGLE_PRECISION = 2e-15, 1.5e-7


def rounding_noise(*samples: Floats) -> Any:
    """The largest SD that is not real variation, along the samples' last axis. NaN is ignored.

    Fractions that all fit in float32 were stored that way, and carry its coarser rounding.
    """
    values = np.concatenate(samples, axis=-1)
    with np.errstate(over="ignore", under="ignore"):
        needs_double = (np.abs(values.astype(np.float32) - values) > 0).any(axis=-1)
    single = ~needs_double & (np.floor(values) < values).any(axis=-1)
    largest = np.fmax.reduce(np.abs(values), axis=-1, initial=0)
    return largest * np.where(single, _SINGLE_PRECISION, _DOUBLE_PRECISION)
