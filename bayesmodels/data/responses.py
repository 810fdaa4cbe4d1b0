"""Responses that a normal model cannot describe."""

import numpy as np

from bayesmodels.errors import InputError
from bayesmodels.records import Floats

# A few measurements can take just two values by chance.
_FEWEST_TO_TELL = 10


def is_binary(values: Floats) -> bool:
    """Whether complete values are 0 and 1, or are many and of only two kinds."""
    if not len(values) or len(set(values[:_FEWEST_TO_TELL].tolist())) > 2:
        return False
    low, high = values.min(), values.max()
    is_told = len(values) >= _FEWEST_TO_TELL or (low, high) == (0, 1)
    return bool(low < high and is_told and np.isin(values, (low, high)).all())


def check_not_binary(name: str, values: Floats) -> None:
    if is_binary(values):
        raise InputError(
            f"{name} takes only the values {values.min():g} and {values.max():g}, which a model "
            "with normal errors does not describe. Such outcomes need a binomial GLM (logistic "
            "regression: bm.GLM, or the glm command), a contingency test or a binomial test."
        )
