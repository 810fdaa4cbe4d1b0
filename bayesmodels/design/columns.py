"""Numbers and factors out of whatever holds them: lists, NumPy, pandas, Polars or xarray."""

from __future__ import annotations

import numbers
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.errors import InputError
from bayesmodels.records import Floats

if TYPE_CHECKING:
    import pandas as pd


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


def _text(cell: object) -> str | None:
    import pandas as pd

    missing = cell is None or cell is pd.NA or cell is pd.NaT
    return None if missing else str(cell).strip() or None


def root_mean_square(values: Floats) -> float:
    """Without overflow or underflow, whatever the units."""
    size = float(np.abs(values).max(initial=0.0))
    return size * float(np.sqrt(np.mean((values / size) ** 2))) if size else 0.0


def centred(values: Floats) -> Floats:
    """The values less their mean. The second pass removes what a large offset left behind."""
    rough = values - values[0]
    return rough - rough.mean()


def _from_polars(values: Any) -> Any:
    import pandas as pd

    if type(values.dtype).__name__ == "Enum":
        return pd.Categorical(values.to_list(), values.dtype.categories.to_list())
    # NumPy would turn integers with a null into floats, which can merge large ids.
    exact = values.dtype.is_nested() or (values.dtype.is_integer() and values.null_count())
    return pd.Series(values.to_list(), dtype=object) if exact else values.to_numpy()


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas view of a pandas or Polars frame, an xarray object, a record array or a mapping."""
    import pandas as pd

    if hasattr(data, "to_dataframe"):
        named = data.rename("value") if getattr(data, "name", "") is None else data
        data = named.to_dataframe().reset_index()
    elif hasattr(data, "get_columns"):
        data = {column.name: _from_polars(column) for column in data.get_columns()}
    if isinstance(data, Mapping) or (isinstance(data, np.ndarray) and data.dtype.names):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"The columns of data do not form a table: {error}.") from error
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a table with named columns, not {checks.shown(data)}.")
    limits.within(len(data), limits.ROWS, "rows")
    return data


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """One column, or index level, by its name."""
    if not isinstance(name, Hashable):
        raise InputError(f"A column must be given by its name, not as {checks.shown(name)}.")
    positions = [i for i, label in enumerate(frame.columns) if str(label) == str(name)]
    if len(positions) > 1:
        raise InputError(f"{len(positions)} columns are named {checks.shown(name)}. Rename them.")
    if positions:
        return frame.iloc[:, positions[0]]
    if name is not None and name in frame.index.names:
        return frame.index.get_level_values(name).to_series(index=frame.index)
    raise checks.unknown("column", name, frame.columns)


@dataclass(frozen=True, eq=False)
class Factor:
    """A grouping column: its levels, and each row's level number (-1 where missing)."""

    name: str
    levels: tuple[Any, ...]
    codes: np.ndarray

    def select(self, rows: Any) -> Factor:
        """Some rows, none of them missing, and only the levels that occur in them."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.levels)) > 0
        levels = tuple(level for level, keep in zip(self.levels, used, strict=True) if keep)
        return Factor(self.name, levels, (np.cumsum(used) - 1)[codes])

    def position(self, level: object) -> int:
        """The number of a level, given as it is in the data or as text."""
        for same in (_equal, _equal_as_text):
            for index, candidate in enumerate(self.levels):
                if same(candidate, level):
                    return index
        raise checks.unknown(f"level of {self.name!r} called", level, self.levels)


def _equal(first: object, second: object) -> bool:
    return np.ndim(second) == 0 and bool(first == second)  # type: ignore[arg-type]


def _equal_as_text(first: Any, second: Any) -> bool:
    try:
        return str(first) == str(second).strip() or float(first) == float(second)
    except (TypeError, ValueError, OverflowError):
        return False


def as_factor(values: pd.Series, name: str) -> Factor:
    """A column as a factor. Levels are in a categorical's order, and otherwise sorted.

    Spaces around a level are dropped. Levels that differ only in case or inner spacing are
    refused, unless a categorical declares them.
    """
    import pandas as pd

    declared = isinstance(values.dtype, pd.CategoricalDtype)
    try:
        codes, found = pd.factorize(values, sort=declared)
    except TypeError as error:
        raise InputError(f"Column {name!r} must hold plain labels or numbers.") from error
    if found.dtype == np.float32:
        found = np.asarray(found).astype(str).astype(float)
    cleaned = [
        unicodedata.normalize("NFC", level).strip() if isinstance(level, str) else level
        for level in found.tolist()
    ]
    levels = [level for level in dict.fromkeys(cleaned) if level != ""]
    if not declared:
        _refuse_lookalikes(levels, name)
        numeric = all(isinstance(level, numbers.Real) for level in levels)
        levels = sorted(levels) if numeric else sorted(levels, key=str)
    number = {level: index for index, level in enumerate(levels)}
    recoded = np.array([*(number.get(level, -1) for level in cleaned), -1])
    return Factor(name, tuple(levels), recoded[codes])


def _refuse_lookalikes(levels: list[Any], name: str) -> None:
    seen: dict[str, Any] = {}
    for level in levels:
        text = f"{level:.12g}" if isinstance(level, float) and level % 1 else str(level)
        twin = seen.setdefault("".join(text.split()).casefold().removesuffix(".0"), level)
        if twin is not level:
            raise InputError(
                f"Column {name!r} has the levels {twin!r} and {level!r}, which differ only in "
                "case, spacing, type or rounding. Spell them alike or, if they are different "
                "groups, make the column a pandas Categorical."
            )


def cell_codes(factors: Sequence[Factor]) -> tuple[np.ndarray, int]:
    """Each row's number among the combinations of levels that occur, and how many occur."""
    import pandas as pd

    codes, count = factors[0].codes, len(factors[0].levels)
    for factor in factors[1:]:
        codes, found = pd.factorize(codes * len(factor.levels) + factor.codes)
        count = len(found)
    return codes, count


def grid_codes(factors: Sequence[Factor], size: int) -> tuple[np.ndarray, int]:
    """Each row's number among all combinations, the last factor varying fastest, and how many."""
    codes, count = np.zeros(size, dtype=np.int64), 1
    for factor in factors:
        codes, count = codes * len(factor.levels) + factor.codes, count * len(factor.levels)
    return codes, count


def varies_within(grouping: Factor, values: np.ndarray) -> np.ndarray:
    """For each of the grouping's levels, whether its rows differ in these values."""
    example = np.empty(len(grouping.levels), dtype=values.dtype)
    example[grouping.codes] = values
    return np.bincount(grouping.codes, values != example[grouping.codes]) > 0
