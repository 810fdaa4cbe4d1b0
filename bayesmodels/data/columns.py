"""Numbers out of whatever holds them: lists, NumPy, pandas, Polars or xarray."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.errors import InputError
from bayesmodels.records import Floats


class CodedLabel(str):
    """A level that keeps the number behind it, so that a labelled rating can be a response."""

    code: float

    def __new__(cls, text: str, code: float = np.nan) -> CodedLabel:
        label = super().__new__(cls, text)
        label.code = code
        return label


def _row(values: Any, position: int) -> str:
    labelled = hasattr(values, "iloc")
    return f"row {values.index[position]}" if labelled else f"position {position}"


def as_numbers(values: Any, name: str) -> Floats:
    """A read-only copy as floats, with NaN for missing values. Words and infinities are refused."""
    array = np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values
    try:
        array = np.asarray(array)
    except ValueError as error:
        raise InputError(f"{name} must be one sequence of numbers.") from error
    if array.ndim != 1:
        found = f"an array of shape {array.shape}" if array.ndim else checks.shown(values)
        raise InputError(f"{name} must be one sequence of numbers, not {found}.")
    limits.within(len(array), limits.ROWS, f"values in {name}")
    if array.dtype.kind in "OUST":
        array = _parsed(array, values, name)
    elif array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold numbers, not values of type {array.dtype}.")
    array = array.astype(float)
    if (infinite := np.abs(array) > 1e300).any():
        position = int(infinite.argmax())
        raise InputError(
            f"{name} has an infinite or enormous value, {array[position]}, in "
            f"{_row(values, position)}. Correct it, or mark it as missing."
        )
    array.flags.writeable = False
    return array


def _parsed(array: np.ndarray, values: Any, name: str) -> np.ndarray:
    import pandas as pd

    cells = pd.Series(array, dtype=object)
    cells = cells.map(lambda cell: cell if isinstance(cell, numbers.Real) else _text(cell))
    try:
        parsed = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float)
    except OverflowError as error:
        raise InputError(f"{name} has an enormous value. Correct it.") from error
    if (stray := np.isnan(parsed) & cells.notna().to_numpy()).any():
        position = int(stray.argmax())
        raise InputError(
            f"{name} must hold numbers, but {_row(values, position)} has "
            f"{checks.shown(array[position])}. Correct it, or leave it empty."
        )
    return parsed


def _text(cell: object) -> str | float | None:
    import pandas as pd

    if isinstance(cell, CodedLabel):
        return cell.code
    missing = cell is None or cell is pd.NA or cell is pd.NaT
    return None if missing else str(cell).strip() or None
