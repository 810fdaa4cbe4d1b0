"""The rows below a header, as columns of raw cells."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from operator import itemgetter

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.data.reading.header import Header
from bayesmodels.data.reading.request import CellColumn, Request, text_of
from bayesmodels.data.reading.sources import Row
from bayesmodels.errors import InputError

# Few enough rows that the garbage collector seldom has to look at them.
_CHUNK_ROWS = 256
_TAIL_ROWS = 20
# Programs that trim empty cells from the ends of rows do so often; a lost separator is rare.
_RARE = 0.1


@dataclass(frozen=True)
class Body:
    """Columns by position, and the table's last rows in full, by their numbers."""

    columns: dict[int, CellColumn]
    tail: dict[int, Row]


def read_body(header: Header, positions: Sequence[int], request: Request) -> Body:
    """Some columns, without blank rows, skipped rows, repeats of the header and footnotes."""
    width = len(header.names)
    cells: dict[int, list[object]] = {position: [] for position in positions}
    short: list[int] = []
    left_out: list[int] = []
    tail: deque[tuple[int, Row]] = deque(maxlen=_TAIL_ROWS)
    end = header.row + 1
    for start, chunk in _chunks(header, request):
        end = start + len(chunk)
        limits.within(end, limits.ROWS, "rows")
        if _is_regular(chunk, header):
            tail.extend(enumerate(chunk[-_TAIL_ROWS:], max(start, end - _TAIL_ROWS)))
        else:
            for number, row in enumerate(chunk, start):
                if _is_filler(row, header):
                    left_out.append(number)
                else:
                    tail.append((number, row))
                    if len(row) < width:
                        short.append(number)
                    elif any(map(text_of, row[width:])):
                        raise _misshapen(header, number, "more")
                row.extend([""] * (width - len(row)))
        for position, column in cells.items():
            column.extend(map(itemgetter(position), chunk))
    last_rows = dict(tail)
    footnotes = _remove_footnotes(last_rows, header, request)
    rows = np.arange(header.row + 1, end)
    kept = ~np.isin(rows, left_out + footnotes)
    if not kept.any():
        raise InputError(f"There are no data below the column names in row {header.row}.")
    short = sorted(set(short).difference(footnotes))
    if 0 < len(short) < _RARE * kept.sum():
        raise _misshapen(header, short[0], "fewer")
    rows = rows[kept]
    columns = {
        position: CellColumn(header.names[position], np.fromiter(column, object)[kept], rows)
        for position, column in cells.items()
    }
    return Body(columns, last_rows)


def _chunks(header: Header, request: Request) -> Iterator[tuple[int, list[Row]]]:
    """Rows a few at a time, with the first one's number. Skipped rows come out empty."""
    rows, start, extra_lines = header.grid.rows(), header.row + 1, 0
    deque(islice(rows, header.row), maxlen=0)
    while True:
        chunk: list[Row] = []
        try:
            chunk.extend(islice(rows, _CHUNK_ROWS))
        except csv.Error as error:
            raise _open_quote(start + len(chunk)) from error
        if not chunk:
            return
        end = start + len(chunk)
        if (extra := getattr(rows, "line_num", end - 1) - (end - 1)) > extra_lines:
            extra_lines = extra
            _refuse_swallowed_rows(chunk, start, header)
        for skipped in request.skip_rows:
            for number in range(max(skipped.start, start), min(skipped.stop, end)):
                chunk[number - start] = []
        yield start, chunk
        start = end


def _is_regular(chunk: list[Row], header: Header) -> bool:
    """A quick proof that no row is blank, ragged or the header again."""
    if set(map(len, chunk)) != {len(header.names)}:
        return False
    position = next(index for index, name in enumerate(header.names) if name)
    firsts = set(map(str.strip, map(str, map(itemgetter(position), chunk))))
    name = header.names[position]
    return firsts.isdisjoint(("", "\x1a", name, f"\ufeff{name}"))


def _is_filler(row: Row, header: Header) -> bool:
    """Blank, or the header again, as where files were joined."""
    return not any(map(text_of, row)) or all(
        text_of(cell) == name for cell, name in zip_longest(row, header.names, fillvalue="")
    )


def _misshapen(header: Header, number: int, comparison: str) -> InputError:
    fix = "Keep a separator for each empty cell"
    if comparison == "more":
        fix = f"Name every column, put quotes around any value with {header.grid.separator!r} in it"
    return InputError(
        f"Row {number} has {comparison} cells than the {len(header.names)} names in row "
        f"{header.row}, so its values may be in the wrong columns. {fix}, or leave the row out "
        f"with --skip-rows {number}."
    )


def _open_quote(number: int) -> InputError:
    return InputError(
        f'A quotation mark (") in row {number} is not closed, and swallows the rows below it. '
        "Close it or remove it."
    )


def _refuse_swallowed_rows(chunk: list[Row], start: int, header: Header) -> None:
    """A quoted cell may have several lines, but not lines that are themselves rows of data."""
    for number, row in enumerate(chunk, start):
        for line in (line for cell in row for line in cell.splitlines()[1:]):
            has_every_cell = line.count(header.grid.separator) == len(header.names) - 1
            if has_every_cell and re.search(r"\d", line):
                raise _open_quote(number)


def _remove_footnotes(tail: dict[int, Row], header: Header, request: Request) -> list[int]:
    """Take lines of prose off the end of the table, and return their row numbers."""
    footnotes = []
    for number, row in reversed(list(tail.items())):
        text = ",".join(filter(None, map(text_of, row)))
        alone = header.filled > 1 and not any(map(text_of, row[1:]))
        is_prose = len(re.findall(r"[^\W\d]{2,}", text)) > 1 and " " in text
        if not (text.startswith(("# ", "```")) or (alone and is_prose)):
            break
        request.note(f"Row {number} is taken for a footnote: {checks.shown(text)}.")
        footnotes.append(number)
        del tail[number]
    return footnotes
