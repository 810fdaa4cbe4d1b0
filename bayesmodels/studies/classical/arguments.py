"""Checks of the arguments that the classical functions share."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.records import ALTERNATIVES, Alternative


def side(alternative: Alternative) -> Alternative:
    """The alternative, if it is one of SciPy's three."""
    return checks.choice("alternative", alternative, ALTERNATIVES)


def distribution(name: str, probabilities: Mapping[Any, float]) -> dict[float, float]:
    """Numbers with probabilities that sum to one."""
    if not hasattr(probabilities, "items"):
        raise InputError(
            f"{name} must map values to their probabilities, not {checks.shown(probabilities)}."
        )
    checked = {
        checks.finite(f"Each value in {name}", value): checks.between("A probability", p, 0, 1)
        for value, p in probabilities.items()
    }
    if abs((total := math.fsum(checked.values())) - 1) > 1e-6:
        raise InputError(f"The probabilities in {name} must sum to 1, not {total:.7g}.")
    return checked


def sample_sizes(name: str, sizes: Any) -> np.ndarray:
    """One or more whole numbers that increase."""
    if np.ndim(sizes) != 1 or not len(sizes):
        raise InputError(f"{name} must be a list of sample sizes, not {checks.shown(sizes)}.")
    checked = np.array([checks.count(f"Each of {name}", size, 1) for size in sizes])
    if (np.diff(checked) <= 0).any():
        raise InputError(f"{name} must increase, unlike {checks.listed(checked)}.")
    return checked
