"""A user's table, from which tests take checked copies of the columns that they use."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.data.columns import as_numbers
from bayesmodels.data.factors import Factor, as_factor
from bayesmodels.errors import InputError
from bayesmodels.records import Floats, RowCount

if TYPE_CHECKING:
    import pandas as pd

# A pandas or Polars frame, an Arrow table, an xarray object, a record array or a mapping.
type Tabular = object

_FIGURE = re.compile(r"\W*\d[\d.,\s]*([eE][-+]?\d+)?%?")
# A few labels that start with a number are bands, such as 18-25. More are measurements.
_MOST_BANDS = 8


def _from_polars(values: Any) -> Any:
    import pandas as pd

    if type(values.dtype).__name__ == "Enum":
        return pd.Categorical(values.to_list(), values.dtype.categories.to_list())
    # NumPy would turn integers with a null into floats, which can merge large ids.
    exact = values.dtype.is_nested() or (values.dtype.is_integer() and values.null_count())
    return pd.Series(values.to_list(), dtype=object) if exact else values.to_numpy()


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas view of any kind of table."""
    import pandas as pd

    # Asked of the class, since a DataFrame offers its columns as attributes.
    if hasattr(type(data), "collect"):
        data = data.collect()
    if hasattr(type(data), "column_names") and hasattr(data, "to_pandas"):
        data = data.to_pandas(integer_object_nulls=True)
    elif hasattr(type(data), "to_dataframe"):
        named = data.rename("value") if getattr(data, "name", "") is None else data
        data = named.to_dataframe().reset_index()
    elif hasattr(type(data), "get_columns"):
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
    key = _key(name)
    positions = [i for i, label in enumerate(frame.columns) if str(label) == key]
    if len(positions) > 1:
        raise InputError(f"{len(positions)} columns are named {checks.shown(name)}. Rename them.")
    if positions:
        return frame.iloc[:, positions[0]]
    if name is not None and name in frame.index.names:
        return frame.index.get_level_values(name).to_series(index=frame.index)
    raise checks.unknown("column", name, frame.columns)


class DataTable:
    """Columns are copied and checked once, so later edits of the user's table cannot reach them.

    Attributes
    ----------
    is_selection : bool
        Whether these are some rows of another table, whose columns passed as a whole the checks
        that a few rows could fail by chance.
    """

    def __init__(self, frame: pd.DataFrame | None, size: int, is_selection: bool = False) -> None:
        self._frame, self.size, self.is_selection = frame, size, is_selection
        self._numbers: dict[str, Floats] = {}
        self._factors: dict[str, Factor] = {}
        self._numeric: set[str] = set()

    @classmethod
    def of(cls, data: Tabular) -> DataTable:
        if isinstance(data, DataTable):
            return data
        frame = as_frame(data)
        return cls(frame.copy(deep=False), len(frame))

    @property
    def names(self) -> list[str]:
        if self._frame is None:
            return [*self._numbers, *self._factors]
        return list(map(str, self._frame.columns))

    def _column(self, name: str) -> pd.Series:
        if self._frame is None:
            raise checks.unknown("column", name, self.names)
        return column(self._frame, name)

    def numbers(self, name: str) -> Floats:
        """A column as floats, with NaN where a value is missing."""
        if _key(name) not in self._numbers:
            self._numbers[str(name)] = as_numbers(self._column(name), f"Column {name!r}")
        return self._numbers[str(name)]

    def factor(self, name: str) -> Factor:
        """A column as labels."""
        if _key(name) not in self._factors:
            values = self._column(name)
            self._factors[str(name)] = as_factor(values, str(name))
            if values.dtype.kind in "fiu":
                self._numeric.add(str(name))
        return self._factors[str(name)]

    def row(self, position: int) -> object:
        """A row's label in the user's table."""
        return position if self._frame is None else self._frame.index[position]

    def is_text(self, name: str) -> bool:
        """Whether a column holds labels or declared levels, not numbers with a slip or a unit."""
        if name in self._numbers or (self._frame is None and name in self._factors):
            return name not in self._numbers
        if (values := self._column(name)).dtype.kind in "fiub":
            return False
        if values.dtype == "category" and values.cat.categories.dtype.kind in "fiu":
            return True
        texts = [str(level).strip() for level in values.dropna().unique()]
        with_units = sum(bool(re.match(r"\W*\d", text)) for text in texts)
        return with_units <= _MOST_BANDS and not any(map(_FIGURE.fullmatch, texts))

    def holds_numbers(self, name: str) -> bool:
        """Whether a column is of plain numbers, and not of labels or declared levels."""
        if self._frame is None:
            return name in self._numbers and name not in self._factors
        return (
            self._column(name).dtype.kind in "fiu"
            or self._column(name).infer_objects().dtype.kind in "fiu"
        )

    def is_categorical(self, name: str) -> bool:
        """Whether a column's values were declared to be levels."""
        return self._frame is None or self._column(name).dtype == "category"

    def is_ordered(self, name: str) -> bool:
        """Whether a column's levels have an order of their own, and not just the alphabet's."""
        if self._frame is None:
            return True
        values = self._column(name)
        return values.dtype == "category" and (
            values.cat.ordered
            or (
                values.cat.categories.is_monotonic_increasing
                and values.cat.categories.dtype.kind in "fiu"
            )
        )

    def is_numeric(self, factor: Factor) -> bool:
        """Whether a factor's column held plain numbers, which nobody has declared to be levels."""
        return factor.name in self._numeric

    def with_factor(self, factor: Factor) -> DataTable:
        """With one column of labels recoded."""
        table = DataTable(self._frame, self.size, self.is_selection)
        table._numbers, table._factors = self._numbers, self._factors | {factor.name: factor}
        return table

    def select(self, rows: np.ndarray) -> DataTable:
        """Some rows, by position, of the columns in use."""
        selection = DataTable(None, len(rows), is_selection=True)
        selection._numbers = {name: values[rows] for name, values in self._numbers.items()}
        selection._factors = {
            name: replace(factor, codes=factor.codes[rows])
            for name, factor in self._factors.items()
        }
        return selection

    def __getstate__(self) -> dict[str, object]:
        """A pickled result holds no column that its test did not use."""
        return vars(self) | {"_frame": None}


def _key(name: object) -> str:
    if not isinstance(name, Hashable):
        raise InputError(f"A column must be given by its name, not as {checks.shown(name)}.")
    return str(name)


def complete_rows(size: int, faults: Mapping[str, np.ndarray]) -> tuple[np.ndarray, RowCount]:
    """Which rows have none of some faults. The others are counted under their first."""
    kept, count = np.ones(size, dtype=bool), RowCount(size)
    for reason, faulty in faults.items():
        if faulty.any():
            count = count.dropping(reason, (kept & faulty).sum())
            kept &= ~faulty
    return kept, count
