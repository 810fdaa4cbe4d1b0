"""One column of cells as numbers or as labels. Its own values decide, never the analysis."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayesmodels.data.reading import labels, missing
from bayesmodels.data.reading.cells import Cell, CellColumn, CellTable
from bayesmodels.data.reading.numbers import BRACKETED, parse_number, readings_of, settled
from bayesmodels.data.reading.request import Request, declaring, folded, skipping, text_of, trusting
from bayesmodels.errors import Argument, InputError
from bayesmodels.records import Floats

# Among a column's different values, a larger share of numbers makes the rest strays.
_MOSTLY = 0.75
# More levels than this are likelier ids than groups.
_MOST_GROUPS = 5
_LONG_ID = re.compile(r"[0-9]{16,}")


@dataclass(frozen=True, eq=False)
class Reading:
    """A column of cells with what is known about it."""

    column: CellColumn
    table: CellTable
    request: Request

    @cached_property
    def _is_trusted(self) -> bool:
        return self.request.trusts(self.column.name)

    @cached_property
    def _declared(self) -> list[str]:
        return self.request.missing_in(self.column.name)

    @cached_property
    def _keys(self) -> dict[str, str]:
        """The texts that are not declared missing, with their folded forms."""
        declared, known = set(map(folded, self._declared)), self.column.value_labels
        keys = {cell: folded(cell) for cell in self.column.distinct if isinstance(cell, str)}
        return {
            text: key
            for text, key in keys.items()
            if key not in declared and (text not in known or folded(known[text]) not in declared)
        }

    @cached_property
    def _texts(self) -> list[str]:
        return [text for text, key in self._keys.items() if key not in missing.MARKS]

    @cached_property
    def _readings(self) -> dict[str, Floats]:
        return readings_of(self._texts, self.request)

    @cached_property
    def _strays(self) -> list[str]:
        """The texts that are neither numbers nor marks."""
        failed = np.array([~np.isfinite(values) for values in self._readings.values()]).all(axis=0)
        return np.array(self._texts, dtype=object)[failed].tolist()

    @cached_property
    def _stored(self) -> dict[Cell, float]:
        return {cell: cell for cell in self.column.distinct if not isinstance(cell, str)}

    @cached_property
    def _is_numeric(self) -> bool:
        if not self.column.distinct:
            return True
        count = len(self._stored) + len(self._texts)
        if self._strays:
            return not self._is_trusted and count - len(self._strays) > _MOSTLY * count
        if any(map(_LONG_ID.fullmatch, self._texts)):  # A float would merge them.
            return False
        return not self._keys or (count > 0 and not (self._is_trusted and self._spelling_doubt))

    @cached_property
    def _numbers(self) -> dict[Cell, float]:
        """The value of each cell that has one. Among labels, a decimal mark need not be settled."""
        try:
            values = settled(self.column, self._texts, self._readings, self.table)
        except InputError:
            if not self._strays:
                raise
            return self._stored | {text: float(text) for text in self._texts if text.isdecimal()}
        pairs = zip(self._texts, values.tolist(), strict=True)
        return self._stored | {text: value for text, value in pairs if abs(value) < np.inf}

    def _per_row(self, values: dict[Cell, float]) -> Floats:
        cells = self.column.cells
        if isinstance(cells, np.ndarray):
            return cells
        return np.array([*(values.get(c, np.nan) for c in self.column.distinct), np.nan])[
            cells.codes
        ]

    @cached_property
    def _codes(self) -> list[float]:
        return missing.codes_of(self._declared, self.column)

    def place_of(self, code: float) -> int | None:
        """The first row that has a number, whether or not it is declared missing."""
        spelled = [
            cell for cell in self.column.distinct if parse_number(text_of(cell), ".") == code
        ]
        found = self.column.holds([code, *spelled]) | (self._per_row(self._numbers) == code)
        return int(found.argmax()) if found.any() else None

    def counts_through(self, code: float) -> bool:
        """Whether the column has whole numbers only, and those on both sides of this one."""
        values = self._per_row(self._numbers)
        return not (values % 1 > 0).any() and bool(np.isin([code - 1, code + 1], values).all())

    @cached_property
    def numbers(self) -> Floats | None:
        """With NaN for what is missing; or None for a column of labels."""
        if not self._is_numeric:
            return None
        if self._strays:
            raise self._stray()
        values = self._per_row(self._numbers)
        if self._codes:
            values = np.where(np.isin(values, self._codes), np.nan, values)
        if not self._is_trusted:
            missing.refuse_undeclared_codes(self.column, values)
        return values

    def _stray(self) -> InputError:
        column = self.column
        position = column.first(*self._strays)
        text, row = column.cells[position], column.rows[position]
        remedies: list[Argument] = [declaring(column.name, text)] * (len(text) < 80)
        if BRACKETED.fullmatch(text) and not self.request.negative_brackets:
            remedies.append(Argument("negative_brackets", True))
        remedies += [] if isinstance(row, str) else [skipping(row)]
        stated = f" with the decimal mark {self.request.decimal!r}" if self.request.decimal else ""
        return InputError(
            f"Column {column.name!r} must hold numbers{stated}, but has {column.cite(position)}. "
            "Correct it",
            *(part for remedy in remedies for part in (", or give ", remedy)),
            ". If its values are labels, give ",
            trusting(column.name),
            ".",
        )

    @cached_property
    def _spelling_doubt(self) -> tuple[str, str | None] | None:
        """What numbers would lose, if they were levels; and the word that may mark a gap."""
        column = self.column
        if words := [text for text, key in self._keys.items() if key in missing.WORDS]:
            position = column.first(*words)
            return column.cite(position), column.cells[position]
        if len(set(self._numbers.values())) == len(self._numbers):
            return None
        twins = labels.twins_among(self._numbers, self._numbers)
        return (" and ".join(column.cite(column.first(t)) for t in twins), None) if twins else None

    @property
    def doubt_as_levels(self) -> tuple[str, str | None] | None:
        """Why a column of numbers may not serve as a factor or as ids, if it may not."""
        if self.numbers is None or self._is_trusted:
            return None
        for code in self.request.missing.get(None, ()):
            number = parse_number(code, ".")
            position = None if number is None else self.place_of(number)
            if position is not None and len(pd.unique(self.numbers)) > _MOST_GROUPS + 1:
                return self.column.cite(position), code
        return self._spelling_doubt

    def values(self) -> np.ndarray | pd.Categorical:
        """Numbers, whole if they can be, or levels."""
        column, numbers = self.column, self.numbers
        if numbers is None:
            numeric = self._numbers
            cells = [c for c in (*self._keys, *self._stored) if numeric.get(c) not in self._codes]
            return labels.as_levels(column, cells, numeric, self._is_trusted)
        if column.value_labels and not self._is_trusted:
            levels = labels.from_value_labels(numbers, column)
            if levels is not None:
                return levels
        if numbers.dtype.kind == "f" and all(
            (part == np.rint(part)).all() and np.abs(part).max() < 2**53
            for part in (numbers[:100], numbers)
        ):
            return numbers.astype(np.int64)
        return numbers
