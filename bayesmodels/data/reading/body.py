"""One file's table, without what only surrounds it: titles, blank rows and footnotes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from bayesmodels import checks
from bayesmodels.data.reading import delimited
from bayesmodels.data.reading.cells import CellColumn, CellTable, cells_of
from bayesmodels.data.reading.header import Header, find_header
from bayesmodels.data.reading.numbers import marks_in
from bayesmodels.data.reading.request import Request, text_of
from bayesmodels.data.reading.sources import format_of, read_bytes
from bayesmodels.data.reading.statistical import typed_columns
from bayesmodels.data.reading.workbook import sheet_grids
from bayesmodels.errors import Argument, InputError

_MOST_FOOTNOTES = 20
# Programs that trim empty cells from the ends of rows do so often; a lost separator is rare.
_RARE = 0.1
_OPTIONS = {
    "sheet": ("workbook",),
    "separator": ("text",),
    "header_row": ("text", "workbook"),
    "encoding": ("text", "sav", "dta", "sas7bdat", "xport"),
}


def checked_format(content: bytes, path: str, request: Request) -> str:
    """The file's format, for which every option that was given must have a use."""
    kind = format_of(content, path)
    for option, kinds in _OPTIONS.items():
        if getattr(request, option) is not None and kind not in kinds:
            raise InputError(Argument(option), f" has no use for {path!r}, a {kind} file.")
    return kind


def read_cells(path: str, wanted: Sequence[str], request: Request) -> CellTable:
    """The wanted names serve to find the header. All the columns are returned."""
    content = read_bytes(path)
    kind = checked_format(content, path, request)
    if kind not in ("text", "workbook"):
        columns = typed_columns(content, kind, request)
        if not columns or not (kept := _not_skipped(columns[0].rows, request)).any():
            raise InputError("The file has no cases.")
        return CellTable(_selected(columns, kept))
    if kind == "workbook":
        header = find_header(sheet_grids(content, request.sheet), wanted, request)
        return _trimmed(_sheet_columns(header), header, request, None)
    text = delimited.as_utf8(content, request)
    with delimited.long_cells():
        header = find_header(delimited.text_grids(text, request), wanted, request)
        return _trimmed(delimited.text_columns(text, header, request), header, request, text)


def _sheet_columns(header: Header) -> list[CellColumn]:
    body = list(islice(header.grid.rows(), header.row, None))
    frame = pd.DataFrame(body, columns=range(len(header.names)), dtype=object)
    rows = pd.RangeIndex(header.row + 1, header.row + 1 + len(body))
    return [CellColumn(name, cells_of(frame[at]), rows) for at, name in enumerate(header.names)]


def _not_skipped(rows: pd.Index, request: Request) -> np.ndarray:
    kept = np.ones(len(rows), dtype=bool)
    for skipped in request.skip_rows:
        kept &= (rows < skipped.start) | (rows >= skipped.stop)
    return kept


def _selected(columns: list[CellColumn], kept: np.ndarray) -> list[CellColumn]:
    return columns if kept.all() else [column.select(kept) for column in columns]


def _trimmed(
    columns: list[CellColumn], header: Header, request: Request, text: bytes | None
) -> CellTable:
    rows, filled = columns[0].rows, np.array([pd.notna(column.cells) for column in columns])
    kept = filled.any(axis=0)
    if not kept.all() and any(isinstance(column.cells, np.ndarray) for column in columns):
        kept = delimited.row_widths(header, rows) > 0  # pandas has emptied cells such as NA.
    kept &= _not_skipped(rows, request) & ~_repeats_header(columns)
    footnotes = _footnotes(columns[0], filled, kept)
    kept[list(footnotes)] = False
    if not kept.any():
        raise InputError(f"There are no data below the column names in row {header.row}.")
    may_be_short = kept & ~filled[-1]
    if text and may_be_short.any() and not delimited.is_rectangular(text, header, len(rows)):
        short = rows[may_be_short][delimited.row_widths(header, rows[may_be_short]) < len(columns)]
        if 0 < len(short) < _RARE * kept.sum():
            raise delimited.misshapen(header, short[0], "fewer")
    marks = marks_in(cell for row in header.below for cell in row) if text else frozenset()
    separator = header.grid.separator
    return CellTable(_selected(columns, kept), separator, marks, list(footnotes.values()))


def _repeats_header(columns: list[CellColumn]) -> np.ndarray:
    """As where files were joined."""
    named = [column for column in columns if column.name]
    if not any(column.name in column.distinct for column in named):
        return np.zeros(len(columns[0].rows), dtype=bool)
    return np.array([column.holds([column.name]) for column in named]).all(axis=0)


def _footnotes(first: CellColumn, filled: np.ndarray, kept: np.ndarray) -> dict[int, str]:
    """Lines of prose below the table, with nothing beside them, by position."""
    found = {}
    positions = np.flatnonzero(kept) if first.distinct else np.array([], dtype=int)
    for count, position in enumerate(positions[::-1][:_MOST_FOOTNOTES].tolist(), 1):
        text = text_of(first.cells[position])
        is_prose = " " in text and len(re.findall(r"[^\W\d]{2,}", text)) > 1
        is_alone = is_prose and not filled[1:, position].any() and first.holds([text]).sum() == 1
        # Only beside a column that the cases fill does an empty cell show that a row is no case.
        is_alone = is_alone and (filled[1:, positions[:-count]].sum(1) > len(positions) / 2).any()
        if not (is_alone or text.startswith(("# ", "```"))):
            break
        found[position] = f"Row {first.rows[position]} is a footnote: {checks.shown(text)}."
    return found
