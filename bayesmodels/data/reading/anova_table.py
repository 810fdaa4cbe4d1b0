"""An ANOVA table as SPSS exports it. Those of R, JASP and jamovi have the same parts."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from bayesmodels.data.printed_anova import PrintedAnova, Source
from bayesmodels.data.reading import delimited
from bayesmodels.data.reading.body import checked_format
from bayesmodels.data.reading.cells import CellColumn, CellTable, cells_of
from bayesmodels.data.reading.header import Grid
from bayesmodels.data.reading.numbers import marks_in, readings_of, settled
from bayesmodels.data.reading.request import Request, folded, text_of
from bayesmodels.data.reading.sources import read_bytes
from bayesmodels.data.reading.workbook import sheet_grids
from bayesmodels.errors import InputError

_MOST_ROWS = 50_000
_SQUARES = re.compile(r"(?:type(i+|iv|\d))?(?:sumsofsquares|sumofsquares|sum_?sq|ss)[a-z]?")
_FOOTNOTE = re.compile(r"(?<=\d)\s*(?:\(?[a-zᵃ-ᵛᶜ](?:,[a-z])*\)?)$")
_UNCORRECTED = ("sphericityassumed", "none")
_CORRECTED = ("greenhouse-geisser", "huynh-feldt", "lower-bound")


@dataclass(frozen=True)
class _Found:
    grid: Grid
    rows: list[list[str]]
    start: int
    ss: int
    df: int

    @property
    def caption(self) -> str:
        above = self.rows[max(self.start - 4, 0) : self.start - 1]
        return "; ".join(dict.fromkeys(" ".join(filter(None, row)) for row in above if any(row)))


def read_anova_table(path: str, request: Request) -> PrintedAnova:
    """The file's one ANOVA table, or the one at the request's header row."""
    content, grids = read_bytes(path), []
    if (kind := checked_format(content, path, request)) == "workbook":
        grids = sheet_grids(content, request.sheet)
    elif kind == "text":
        grids = delimited.text_grids(delimited.as_utf8(content, request), request)
    with delimited.long_cells():
        usable = (grid for grid in grids if grid.separator != " " or request.separator)
        found = [table for grid in usable for table in _tables_in(grid, request)]
    if not found:
        raise InputError(
            f"{path!r} has no ANOVA table: no row names both a 'Sum of Squares' and a 'df' "
            "column. For raw data, use bayesmodels anova."
        )
    if len(found) > 1:
        places = (f"{f'sheet {t.grid.sheet!r}, ' * bool(t.grid.sheet)}row {t.start}" for t in found)
        raise InputError(
            f"There are {len(found)} ANOVA tables, with their column names in "
            f"{'; '.join(islice(places, 10))}. Choose one with --header-row or --sheet."
        )
    table = found[0]
    stated = _SQUARES.fullmatch(folded(table.rows[table.start - 1][table.ss]))
    assert stated
    return PrintedAnova(_sources(table, request), (stated[1] or "").upper(), table.caption)


def _tables_in(grid: Grid, request: Request) -> list[_Found]:
    rows = [list(map(text_of, row)) for row in islice(grid.rows(), _MOST_ROWS)]
    found = []
    for number, row in enumerate(rows, 1):
        keys = list(map(folded, row))
        squares = [index for index, key in enumerate(keys) if _SQUARES.fullmatch(key)]
        # A header that is merged over two rows appears in both.
        is_repeat = rows[number : number + 1] == [row]
        if squares and "df" in keys and not is_repeat and request.header_row in (None, number):
            found.append(_Found(grid, rows, number, squares[0], keys.index("df")))
    return found


def _body(table: _Found, request: Request) -> dict[int, list[str]]:
    """Down to the first footnote, or whatever else has no degrees of freedom."""
    width, body = len(table.rows[table.start - 1]), {}
    for number, row in enumerate(table.rows[table.start :], table.start + 1):
        if not any(row) or any(number in skipped for skipped in request.skip_rows):
            continue
        cells = row + [""] * (width - len(row))
        if not any(re.match(r"[-.,]?\d", cells[position]) for position in (table.df, table.ss)):
            break
        if any(cells[width:]):
            raise InputError(f"Row {number} has more cells than the table has columns.")
        body[number] = cells
    return body


def _names(table: _Found, body: dict[int, list[str]]) -> dict[int, str]:
    """Each row's source, without the rows that repeat one under a sphericity correction."""
    first = min(table.ss, table.df)
    used = [index for index in range(first) if any(row[index] for row in body.values())]
    if not used:
        raise InputError(f"The table at row {table.start} names no sources left of its numbers.")
    names = {}
    for number, row in body.items():
        name, *details = (row[index] for index in used)
        details = [detail for detail in details if detail]
        if details and folded(details[0]) in _CORRECTED:
            continue
        if not name or (details and (len(details) > 1 or folded(details[0]) not in _UNCORRECTED)):
            raise InputError(
                f"Row {number} is labelled {' / '.join([name, *details]).strip(' /')!r}, not by "
                "one source. Tables of contrasts, of several dependent variables or of random "
                "factors cannot be read. Give one test at a time with --f and --df."
            )
        names[number] = name
    return names


def _sources(table: _Found, request: Request) -> tuple[Source, ...]:
    body = _body(table, request)
    names = _names(table, body)
    cells = [cell for row in body.values() for cell in row]
    marks = marks_in(cells)
    columns = {}
    for key, position in (("df", table.df), ("ss", table.ss)):
        texts = [_FOOTNOTE.sub("", body[number][position]) for number in names]
        title = table.rows[table.start - 1][position]
        column = CellColumn(title, cells_of(pd.Series(texts)), pd.Index(list(names)))
        # Where every value has the mark, its two readings differ by a factor that cancels.
        common = frozenset(mark for mark in ".," if all(mark in text for text in texts))
        whole = CellTable([column], table.grid.separator, marks or common)
        columns[key] = settled(column, texts, readings_of(texts, request), whole)
        if (invalid := ~(columns[key] >= 0) | np.isinf(columns[key])).any():
            cited = column.cite(int(invalid.argmax()))
            raise InputError(f"{title!r} must be a number of 0 or more, but has {cited}.")
    numbers = columns["df"].tolist(), columns["ss"].tolist(), _roundings(texts, columns["ss"])
    return tuple(map(Source, names.values(), names, *numbers))


def _roundings(texts: list[str], values: np.ndarray) -> list[float]:
    """Half of the last printed digit. Spreadsheets drop trailing zeros, so the finest counts."""
    digits = [len(re.sub(r"\D", "", re.split("[eE]", text)[0]).lstrip("0")) for text in texts]
    with np.errstate(divide="ignore"):
        halves = 0.5 * 10 ** (np.floor(np.log10(values)) + 1 - digits)
    in_powers = np.array(["e" in text.lower() for text in texts])
    finest = min(halves[~in_powers & (values > 0)], default=0.0)
    return np.where(in_powers, halves, finest).tolist()
