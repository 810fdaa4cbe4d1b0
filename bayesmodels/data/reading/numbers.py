"""Cells as numbers: decimal marks, grouped digits and missing values."""

from __future__ import annotations

import math
import re
import shlex
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np
import pandas as pd

from bayesmodels.data.reading.request import CellColumn, Request, folded, text_of
from bayesmodels.errors import InputError
from bayesmodels.records import Floats

# These can only mean that a value is missing. The words could also be the name of a group.
MISSING_MARKS = frozenset({"", ".", "nan", "#n/a", "#na", "#nv", "#null!", "<na>", "\\n"})
MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "n.a", "null", "none", "missing", "-", "--", "---", "–", "—", "?"}
)
_USUAL_GAPS = ("", ".", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "#N/A", "#NULL!")
_MISSING_CODES = (-99999, -9999, -999, -99, -9, 99, 999, 9999, 99999)
_UNITS = "%$€£¥"
_SIGNS = str.maketrans("−–’", "--'")
_BRACKETED = re.compile(r"[$€£¥]?\s*\([^-+()]*\d[^()]*\)")
_SUPERSCRIPT = re.compile("[²³¹⁰-₟]")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?P<gap>[ '{other}])\d{{3}}(?:(?P=gap)\d{{3}})*)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def _is_plain(text: str, mark: str) -> bool:
    """Whether a text has only the characters of ordinary numbers with this decimal mark."""
    return not text.encode().translate(None, f"0123456789+-eE {mark}".encode())


def _normal(text: str) -> str:
    if text.isascii() or _SUPERSCRIPT.search(text):
        return text
    return unicodedata.normalize("NFKC", text).translate(_SIGNS)


def parse_number(text: str, mark: str) -> float | None:
    """The number that a text spells with this decimal mark, if it spells one."""
    if not (match := _NUMBER[mark].fullmatch(_normal(text))):
        return None
    return float(match[0].replace(match["gap"] or " ", "").replace(mark, "."))


@dataclass(frozen=True)
class NumberColumn:
    """A column that should hold numbers, before its decimal mark is known."""

    column: CellColumn
    request: Request

    @cached_property
    def _written(self) -> tuple[np.ndarray, list[str]]:
        """The positions and texts of the cells that are text, and not missing."""
        cells = self.column.cells
        spellings = MISSING_MARKS | MISSING_WORDS | set(map(folded, self.request.missing))
        if self._is_text:
            positions = np.flatnonzero(~pd.Series(cells, dtype=object).isin(_USUAL_GAPS))
            texts = cells[positions].tolist()
            joined = "".join(texts)
            # Cells of digits, signs and one kind of mark need no cleaning.
            if _is_plain(joined, ".") or _is_plain(joined, ","):
                texts = list(map(str.strip, texts)) if " " in joined else texts
                if spellings.isdisjoint(texts) and "-" not in map(itemgetter(-1), texts):
                    return positions, texts
        positions = np.flatnonzero(~self._is_stored)
        texts = list(map(text_of, cells[positions]))
        present = [text.casefold().replace(" ", "") not in spellings for text in texts]
        kept = (text for text, keep in zip(texts, present, strict=True) if keep)
        texts = [_signed(text, self.request.negative_brackets) for text in kept]
        return positions[present], texts if self._is_stored.any() else _without_unit(texts)

    @cached_property
    def _is_text(self) -> bool:
        return pd.api.types.infer_dtype(self.column.cells, skipna=False) == "string"

    @cached_property
    def _is_stored(self) -> np.ndarray:
        """Which cells a workbook holds as numbers already."""
        cells = self.column.cells
        if self._is_text:
            return np.zeros(len(cells), dtype=bool)
        return np.array([isinstance(cell, float | int) for cell in cells], dtype=bool)

    @cached_property
    def readings(self) -> dict[str, Floats]:
        """The written cells under each decimal mark that could be meant; NaN where one fails."""
        texts = self._written[1]
        joined = "".join(texts)
        marks = self.request.decimal or [mark for mark in ".," if mark in joined] or "."
        if len(marks) == 1 and not self.request.decimal:
            mark = marks[0]
            if any(mark in text and is_only_read_with(mark, text) for text in texts):
                return {mark: _read_all(texts, joined, mark)}
            marks = ".," if mark in joined else mark
        return {mark: _read_all(texts, joined, mark) for mark in marks}

    @property
    def evident_mark(self) -> str | None:
        """The decimal mark, where the column's own values leave no doubt about it."""
        possible = [mark for mark, values in self.readings.items() if not np.isnan(values).any()]
        is_shown = len(possible) == 1 and any(possible[0] in text for text in self._written[1])
        return possible[0] if is_shown else None

    def values(self, marks_elsewhere: set[str], separator: str) -> Floats:
        """The numbers, with NaN where one is missing."""
        column, positions = self.column, self._written[0]
        values = np.full(len(column.cells), math.nan)
        values[self._is_stored] = column.cells[self._is_stored]
        mark = self._mark(marks_elsewhere, separator)
        values[positions] = self.readings[mark]
        codes = [parse_number(text, ".") for text in self.request.missing]
        values[np.isin(values, [code for code in codes if code is not None])] = math.nan
        if np.isnan(values).all():
            raise InputError(f"Column {column.name!r} has no values.")
        return values

    def _mark(self, marks_elsewhere: set[str], separator: str) -> str:
        column, (positions, texts) = self.column, self._written
        failures = {mark: np.isnan(values) for mark, values in self.readings.items()}
        possible = [mark for mark, failed in failures.items() if not failed.any()]
        if not possible:
            raise self._unreadable(failures)
        if len(possible) == 1:
            return possible[0]
        if len(marks_elsewhere) == 1:
            return next(iter(marks_elsewhere))
        point, comma = self.readings["."], self.readings[","]
        first = int((point != comma).argmax())
        # Comma-separated files have decimal points. So, by custom, do columns in which every
        # value has three decimals, unless semicolons show that the file is continental.
        is_customary = separator == "," or (separator != ";" and (point != comma).all())
        if "," not in texts[first] and not marks_elsewhere and is_customary:
            return "."
        raise InputError(
            f"Column {column.name!r} has {column.cite(positions[first])}, which could be "
            f"{point[first]:g} or {comma[first]:g}. Give --decimal point for the first, or "
            "--decimal comma for the second."
        )

    def _unreadable(self, failures: dict[str, np.ndarray]) -> InputError:
        column, positions = self.column, self._written[0]
        stray = np.logical_and.reduce(list(failures.values()))
        if not stray.any():
            comma, point = (column.cite(positions[failed.argmax()]) for failed in failures.values())
            return InputError(
                f"Column {column.name!r} mixes decimal marks: {point}, but {comma}. Use one."
            )
        position = positions[stray.argmax()]
        text = text_of(column.cells[position])[:40]
        stated = f" with the decimal mark {self.request.decimal!r}" if self.request.decimal else ""
        is_bracketed = _BRACKETED.fullmatch(text) and not self.request.negative_brackets
        hint = " If brackets mean a minus, give --negative-brackets." if is_bracketed else ""
        return InputError(
            f"Column {column.name!r} must hold numbers{stated}, but has {column.cite(position)}. "
            f"Correct it, or give --missing={shlex.quote(text)} or --skip-rows "
            f"{column.rows[position]}.{hint}"
        )


def is_only_read_with(mark: str, text: str) -> bool:
    """Whether a text is a number under this decimal mark, and under no other."""
    other, text = ",."[mark == ","], text.strip()
    return parse_number(text, other) is None and parse_number(text, mark) is not None


def _read_all(texts: Sequence[str], joined: str, mark: str) -> Floats:
    if _is_plain(joined, mark):
        with suppress(ValueError):
            pointed = texts if mark == "." else (text.replace(",", ".") for text in texts)
            return np.fromiter(map(float, pointed), float, len(texts))
    return np.array([parse_number(text.strip(), mark) for text in texts], dtype=float)


def _signed(text: str, negative_brackets: bool) -> str:
    """Accounts write -1.5 as 1.5- or (1.5). But brackets also mark values that were set aside."""
    if text.endswith("-") and re.search(r"\d[.,]\d", text):  # A bare 2- is a school grade.
        return f"-{text[:-1]}"
    if _BRACKETED.fullmatch(text) and (negative_brackets or re.search("[$€£¥]", text)):
        return "-" + re.sub(r"\s*[()]\s*", "", text)
    return text


def _without_unit(texts: list[str]) -> list[str]:
    """A per cent or currency sign is dropped if every value has it, and so has the same scale."""
    for unit in _UNITS:
        if all(text.count(unit) == 1 for text in texts):
            return [re.sub(rf"^(-?)[{unit}]\s*|\s*[{unit}]$", r"\1", text) for text in texts]
    return texts


def refuse_missing_codes(column: CellColumn, values: Floats) -> None:
    """Stop at a value such as -999 that lies far from all the others."""
    is_code = np.isin(values, _MISSING_CODES)
    others = values[~is_code & np.isfinite(values)]
    if not is_code.any() or len(others) < 5:
        return
    low, high = others.min(), others.max()
    margin = 3 * (high - low)
    far = (values < low - margin) | (values > high + margin) | ((values <= -99) & (low >= 0))
    if (doubtful := is_code & far).any():
        position = int(doubtful.argmax())
        raise InputError(
            f"Column {column.name!r} has {column.cite(position)}, while its other values lie "
            f"between {low:g} and {high:g}. If that marks a missing value, give --missing "
            f"{values[position]:g}; if it is a real one, --as-written {shlex.quote(column.name)}."
        )
