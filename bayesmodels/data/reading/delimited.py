"""Text whose cells are set apart by a separator. pandas parses the body."""

from __future__ import annotations

import csv
import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from bayesmodels import limits
from bayesmodels.data.reading.cells import CellColumn, cells_of
from bayesmodels.data.reading.header import Grid, Header
from bayesmodels.data.reading.numbers import USUAL_MARKS, marks_in
from bayesmodels.data.reading.request import Request, skipping, text_of
from bayesmodels.errors import Argument, InputError

if TYPE_CHECKING:
    from _csv import Reader

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# From this size on, pandas converts the columns that begin with plain numbers, unseen by us.
_LARGE_BYTES = 1_000_000
_BLOCK_BYTES = 2**17
_WORD = re.compile(r"(?i)(?!true$|false$|nan$|inf$|infinity$)[^\W\d]")


def as_utf8(content: bytes, request: Request) -> bytes:
    # A table of numbers is not prose, and judging it as prose garbles even valid UTF-8. With a
    # sample of one character, all that counts is which encoding fits the bytes.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=[request.encoding] if request.encoding else _ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"The file is in no format that is read, nor is it text in "
            f"{request.encoding or 'Unicode or cp1252'}. Save it as CSV in UTF-8, or give its ",
            Argument("encoding", python="encoding="),
            ".",
        )
    text = content if match.encoding == "utf_8" else str(match).encode()
    return text.removeprefix("\ufeff".encode()).replace(b"\x00", b"")


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell's length, which the whole process shares."""
    earlier = csv.field_size_limit(limits.FILE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(earlier)


def text_grids(text: bytes, request: Request) -> list[Grid]:
    """The text under each separator that it may have."""
    separators = request.separator or "\t;,| "
    return [Grid(partial(_split, text, each), separator=each) for each in separators]


def _lines(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")


def _split(text: bytes, separator: str, strict: bool = False) -> Reader:
    return csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=strict)


def text_columns(text: bytes, header: Header, request: Request) -> list[CellColumn]:
    """The cells below the header. Rows that do not fit it are refused."""
    names = [""] * _has_row_names(text, header) + header.names
    width = max(map(len, [names, *header.below]))
    plain = _plain_columns(text, header, request) if len(text) > _LARGE_BYTES else {}
    try:
        frame = _parsed(text, header, width, plain)
    except pd.errors.ParserError:
        _refuse_open_quotes(text, header)
        widest = max(map(len, header.grid.rows()))
        limits.within(widest * text.count(b"\n"), limits.FILE_BYTES, "cells in the file")
        frame = _parsed(text, header, widest, plain)
    rows = pd.RangeIndex(header.row + 1, header.row + 1 + len(frame))
    if b'"' in text and _count(text, "\n") + (not text.endswith(b"\n")) != rows.stop - 1:
        _refuse_open_quotes(text, header)
    cells = [cells_of(values) for _, values in frame.items()]
    for extra in cells[len(names) :]:
        for row in rows[pd.notna(extra)]:
            if not request.skips(row):
                raise misshapen(header, row, "more")
    return [CellColumn(name, each, rows) for name, each in zip(names, cells, strict=False)]


def _count(text: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(character)))


def _has_row_names(text: bytes, header: Header) -> bool:
    """R's write.table starts each row with a name of its own, and the header with nothing."""
    rows = header.below
    if {len(row) for row in rows} != {len(header.names) + 1} or not any(row[-1] for row in rows):
        return False
    firsts = {row[0] for row in rows}
    if len(firsts) < max(len(rows), 2) or marks_in(firsts) or "" in firsts:
        return False
    # Decimal commas between commas also give every row one cell too many.
    is_split = all(re.search(r"(^|,)-?\d+,\d+(,|$)", ",".join(row[1:])) for row in rows)
    is_counted = [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]
    is_split |= not is_counted and all(re.match(r"-?\d+,\d+$", ",".join(row[:2])) for row in rows)
    has_points = "." in marks_in(cell for row in rows for cell in row)
    return header.grid.separator != "," or text.startswith(b'"') or has_points or not is_split


def _plain_columns(text: bytes, header: Header, request: Request) -> dict[int, str]:
    """For each column that begins with plain numbers, the decimal mark that is certain, if any."""
    found: dict[int, str] = {}
    is_padded = _has_leading_zero(text, header.grid.separator)
    for position in range(min(map(len, header.below), default=0)):
        cells = {row[position] for row in header.below}.difference(USUAL_MARKS)
        shown = {request.decimal} if request.decimal else marks_in(cells)
        mark = "".join(shown) or "." * (header.grid.separator == ",")
        plain = rf"-?(0|[1-9]\d{{0,14}})([{mark or '.'}]\d+)?([eE][-+]?\d+)?"
        if len(mark) < 2 and all(re.fullmatch(plain, cell) for cell in cells):
            # What may be labels, such as 1 and 01 or 1.1 and 1.10, must keep its spelling.
            is_whole = all(cell.lstrip("-").isdigit() for cell in cells)
            may_be_labels = is_padded if is_whole else _recur(_first_cells(header, position))
            found |= {} if may_be_labels else {position: mark}
    return found


def _has_leading_zero(text: bytes, separator: str) -> bool:
    """Whether any cell begins as 01 does. Blocks that fit the cache are much the quicker."""
    codes = np.frombuffer(text, np.uint8)
    for start in range(0, len(codes), _BLOCK_BYTES):
        block = codes[start : start + _BLOCK_BYTES + 2]
        before, first, second = block[:-2], block[1:-1], block[2:]
        is_start = (before == ord(separator)) | (before <= ord('"'))
        if (is_start & (first == ord("0")) & (second - ord("0") < 10)).any():
            return True
    return False


def _parsed(text: bytes, header: Header, width: int, plain: dict[int, str]) -> pd.DataFrame:
    """Plain columns as numbers, and the rest as text."""
    separator, above = header.grid.separator, _split(text, header.grid.separator)
    list(islice(above, header.row))
    stream = io.BytesIO(text)
    stream.seek(len("".join(islice(_lines(text), above.line_num)).encode()))
    decimal = "," if "," in plain.values() and separator != "," else "."
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            stream,
            sep=separator,
            decimal=decimal,
            names=range(width),
            dtype={at: _text_type(header, at) for at in range(width) if at not in plain},
            na_values=dict.fromkeys(plain, USUAL_MARKS),
            keep_default_na=False,
            skipinitialspace=b" " in text,  # It slows the parser by a quarter.
            skip_blank_lines=False,
            nrows=limits.ROWS + 1,
        )
    limits.within(len(frame), limits.ROWS, "rows")
    if not isinstance(frame.index, pd.RangeIndex):
        raise pd.errors.ParserError("The first row is too long.")
    sound = {at: mark for at, mark in plain.items() if _is_sound(frame[at], mark == decimal)}
    return frame if sound == plain else _parsed(text, header, width, sound)


def _text_type(header: Header, position: int) -> str:
    """A categorical is much the quicker for a few words. Without one, pandas would convert it."""
    cells = _first_cells(header, position)
    return "category" if _recur(cells) and any(map(_WORD.match, set(cells))) else "object"


def _first_cells(header: Header, position: int) -> list[str]:
    return [row[position] for row in header.below if position < len(row)]


def _recur(cells: Sequence[str]) -> bool:
    return 2 * len(set(cells)) <= len(cells)


def _is_sound(values: pd.Series, is_mark_certain: bool) -> bool:
    """Whether pandas found only finite numbers, and had no decimal mark to guess."""
    if values.dtype.kind != "f":
        return values.dtype.kind == "i"
    array = values.to_numpy()
    is_exact = not max(np.fmax.reduce(array), -np.fmin.reduce(array)) >= 2**53
    return is_exact and (is_mark_certain or not (array % 1 > 0).any())


def row_widths(header: Header, rows: Sequence[int]) -> np.ndarray:
    """How many cells some rows have, or 0 for a blank one. pandas does not tell."""
    widths = (len(row) * any(map(text_of, row)) for row in header.grid.rows())
    return np.append(np.fromiter(widths, int), 0).take(np.asarray(rows) - 1, mode="clip")


def is_rectangular(text: bytes, header: Header, rows: int) -> bool:
    """A quick proof that the header and so many rows below it are equally wide."""
    separators = _count(text, header.grid.separator)
    return header.row == 1 and separators == (len(header.names) - 1) * (rows + 1)


def misshapen(header: Header, row: int, comparison: str) -> InputError:
    fix = "Keep a separator for each empty cell"
    if comparison == "more":
        fix = f"Name every column, put quotes around any value with {header.grid.separator!r} in it"
    return InputError(
        f"Row {row} has {comparison} cells than the {len(header.names)} names in row "
        f"{header.row}, so its values may be in the wrong columns. {fix}, or leave the row out "
        "with ",
        skipping(row),
        ".",
    )


def _refuse_open_quotes(text: bytes, header: Header) -> None:
    """A cell may have several lines if it is quoted as RFC 4180 says."""
    separator, number = header.grid.separator, 0
    rows, per_row = _split(text, separator, strict=True), len(header.names) - 1
    while True:
        number, start = number + 1, rows.line_num
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            is_open = rows.line_num > start + 1 or "end of data" in str(error)
        else:
            # Two lone ditto marks enclose exactly the rows between them.
            swallowed = (rows.line_num - start - 1) * per_row
            is_open = swallowed > 0 and any(
                cell.startswith((separator, "\n", "\r")) and cell.count(separator) == swallowed
                for cell in cells
            )
        if is_open:
            raise InputError(
                f'A quotation mark (") in row {number} is not closed, and swallows the rows below '
                "it. Close it or remove it."
            )
