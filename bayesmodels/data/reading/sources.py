"""From a file's bytes to rows of cells."""

from __future__ import annotations

import csv
import io
import math
import os
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

from bayesmodels import checks, limits
from bayesmodels.data.reading.request import Request, folded
from bayesmodels.errors import InputError

type Row = list[Any]

HEAD_ROWS = 200
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Layout:
    """One way to see a file as rows: a sheet of a workbook, or text split at one separator."""

    rows: Callable[[], Iterator[Row]]
    sheet: str = ""
    separator: str = ""

    @cached_property
    def head(self) -> list[Row]:
        """The rows among which the header is sought."""
        head: list[Row] = []
        try:
            head.extend(islice(self.rows(), HEAD_ROWS))
        except csv.Error:
            return head  # Reading the body reports it, if this separator is the right one.
        return head


def read_bytes(path: str) -> bytes:
    """The content of a local file, or of standard input for "-"."""
    if "://" in path and not os.path.exists(path):
        raise InputError(f"Only local files are read. Download {checks.shown(path)} first.")
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("'-' reads a table from standard input, but nothing is piped in.")
    content = io.BytesIO()
    try:
        if path != "-":
            limits.within(os.stat(path).st_size, limits.FILE_BYTES, "bytes in the file")
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            while block := stream.read(2**22):
                content.write(block)
                limits.within(content.tell(), limits.FILE_BYTES, "bytes of input")
    except OSError as error:
        raise InputError(f"Cannot read {path!r}: {error.strerror}.") from error
    if not content.tell():
        raise InputError(f"{'Standard input' if path == '-' else repr(path)} is empty.")
    return content.getvalue()


def grids_of(content: bytes, request: Request) -> list[Layout]:
    """Every reading that the options leave open. Content decides, as extensions often lie."""
    if content.startswith((_ZIP, _OLD_EXCEL)):
        return _sheets(content, request.sheet)
    if request.sheet is not None:
        raise InputError(f"--sheet is for workbooks, but {request.path!r} is not one.")
    text = _decoded(content, request).encode()
    return [
        Layout(partial(_split, text, separator), separator=separator)
        for separator in request.separator or "\t;,"
    ]


def _decoded(content: bytes, request: Request) -> str:
    from charset_normalizer import from_bytes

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
            f"{request.path!r} is not an Excel or SPSS .sav file, nor text in "
            f"{request.encoding or 'Unicode or cp1252'}. Save it as UTF-8, or name its encoding "
            "with --encoding."
        )
    return str(match).removeprefix("\ufeff").replace("\x00", "")


def _split(text: bytes, separator: str) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _sheets(content: bytes, wanted: str | None) -> list[Layout]:
    from python_calamine import CalamineError, CalamineWorkbook

    has_merges = b"opendocument" not in content[:100]
    try:
        if content.startswith(_ZIP):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).filelist)
            limits.within(unpacked, limits.FILE_BYTES, "bytes in the unpacked workbook")
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = workbook.sheet_names
        chosen = names if wanted is None else [_sheet_name(names, wanted)]
        load = partial(workbook.get_sheet_by_name, load_merged_cells=has_merges)
        return [Layout(partial(_cells, load(name), has_merges), name) for name in chosen]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"The file cannot be read as a workbook ({error}). If it is an archive, unpack it; "
            "if it has a password, save a copy without one."
        ) from error


def _sheet_name(names: list[str], wanted: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {folded(name): name for name in names} | {name: name for name in names}
    if name := known.get(wanted) or known.get(folded(wanted)):
        return name
    raise checks.unknown("sheet", wanted, names)


def _cells(sheet: Any, has_merges: bool) -> Iterator[Row]:
    """A label merged down several rows belongs to each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in (has_merges and sheet.merged_cell_ranges) or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return iter(rows)
