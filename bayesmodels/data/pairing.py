"""Lining up two labelled sequences, such as pandas Series, as pairs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# With a smaller share of labels in common, they are more likely row numbers than ids.
_LEAST_OVERLAP = 0.75
_WAY_OUT = "Index both by the subjects' ids or, to pair by position, pass plain arrays."


def _labels(values: Any) -> pd.Index | None:
    if hasattr(values, "iloc"):
        return values.index
    return next(iter(getattr(values, "indexes", {}).values()), None)


def _are_row_numbers(labels: pd.Index) -> bool:
    return labels.name is None and labels.dtype.kind in "iu" and labels.is_monotonic_increasing


def _are_positions(labels: pd.Index) -> bool:
    return labels.name is None and np.array_equal(labels, np.arange(len(labels)))


def partners(x: object, y: object, sizes: tuple[int, int]) -> tuple[np.ndarray, str]:
    """For each value of x, its partner's position in y or -1; and how they were matched."""
    own, other = _labels(x), _labels(y)
    if own is not None and other is not None:
        if own.identical(other):
            return np.arange(sizes[0]), "by index"
        if (found := _by_label(own, other)) is not None:
            return found, "by index"
    if sizes[0] != sizes[1]:
        raise InputError(
            f"Paired samples must be equally long, but x has {sizes[0]} values and y has "
            f"{sizes[1]}. Mark a missing value as NaN, or index both by the subjects' ids."
        )
    return np.arange(sizes[0]), "by position"


def _by_label(own: pd.Index, other: pd.Index) -> np.ndarray | None:
    """None where the labels only number the rows of a table."""
    if own.nlevels == other.nlevels > 1 and None not in own.names:
        other = other.reorder_levels(own.names) if set(own.names) == set(other.names) else other
    if own.equals(other):
        return np.arange(len(own))
    if _are_positions(own) and _are_positions(other):
        return None
    if not (own.is_unique and other.is_unique):
        raise InputError(
            f"x and y have different indexes with repeats, so cannot be paired. {_WAY_OUT}"
        )
    found = other.get_indexer(own) if own.nlevels == other.nlevels else np.full(len(own), -1)
    common = int((found >= 0).sum())
    if not common and _are_row_numbers(own) and _are_row_numbers(other):
        return None
    if common < _LEAST_OVERLAP * min(len(own), len(other)):
        raise InputError(
            f"x and y have only {common:,} index labels in common, so cannot be paired: x has "
            f"{checks.listed(own, 3)}, and y has {checks.listed(other, 3)}. {_WAY_OUT}"
        )
    return found
