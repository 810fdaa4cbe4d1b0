"""Checks of the arguments that the classical functions share."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.models.one_parameter import ALTERNATIVES


def side(alternative: str) -> str:
    """The alternative, if it is one of SciPy's three."""
    return checks.choice("alternative", alternative, ALTERNATIVES)


def inside_unit(name: str, value: Any) -> float:
    """A probability other than 0 and 1."""
    if not 0 < (number := checks.finite(name, value)) < 1:
        raise InputError(f"{name} must be above 0 and below 1, not {checks.shown(value)}.")
    return number


def outcome_counts(successes: int, trials: int) -> tuple[int, int]:
    """Successes and trials as integers."""
    successes, trials = checks.count("successes", successes), checks.count("trials", trials, 1)
    if successes > trials:
        raise InputError(f"successes ({successes}) cannot exceed trials ({trials}).")
    return successes, trials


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
