"""A file's cells, before they are taken for numbers or labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesmodels import checks
from bayesmodels.data.reading.request import text_of

type Cell = str | float


@dataclass(frozen=True, eq=False)
class CellColumn:
    """An array of numbers, or a categorical of texts and numbers. An empty cell is missing."""

    name: str
    cells: np.ndarray | pd.Categorical
    rows: pd.Index
    value_labels: Mapping[Cell, str] = field(default_factory=dict)

    @cached_property
    def distinct(self) -> list[Cell]:
        """The different cells, unless the column is an array of numbers."""
        return self.cells.categories.tolist() if isinstance(self.cells, pd.Categorical) else []

    def holds(self, cells: Sequence[Cell]) -> np.ndarray:
        """Which rows have one of these cells."""
        return pd.Series(self.cells, copy=False).isin(cells).to_numpy()

    def cite(self, position: int) -> str:
        """Such as "'abc' in row 7"."""
        return f"{checks.shown(text_of(self.cells[position]))} in row {self.rows[position]}"

    def first(self, *cells: Cell) -> int:
        return int(self.holds(cells).argmax())

    def select(self, kept: np.ndarray) -> CellColumn:
        cells = self.cells[kept]
        cells = cells.remove_unused_categories() if isinstance(cells, pd.Categorical) else cells
        return replace(self, cells=cells, rows=self.rows[kept])


@dataclass(frozen=True)
class CellTable:
    """All the columns of one file, with what it shows of its decimal mark, and its footnotes."""

    columns: list[CellColumn]
    separator: str = ","
    marks: frozenset[str] = frozenset()
    footnotes: Sequence[str] = ()


def cells_of(values: pd.Series) -> np.ndarray | pd.Categorical:
    """Values as `CellColumn` holds them. Only the different ones are cleaned, for speed."""
    if values.dtype.kind in "fi" and isinstance(values.dtype, np.dtype):
        return np.asarray(values.array)
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, found = values.array.codes, values.cat.categories
    else:
        codes, found = pd.factorize(values)
    cleaned = [cell if type(cell) is float else text_of(cell) or None for cell in found.tolist()]
    merged, distinct = pd.factorize(np.array([*cleaned, None], dtype=object))
    recoded = merged.astype(np.min_scalar_type(-len(merged)))[codes]
    return pd.Categorical.from_codes(recoded, pd.Index(distinct, dtype=object), validate=False)
