"""One or several files as a DataFrame."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd

from bayesmodels import checks, limits
from bayesmodels.data.factors import DOUBTFUL_LEVELS
from bayesmodels.data.reading import cases, missing
from bayesmodels.data.reading.body import read_cells
from bayesmodels.data.reading.cells import Cell, CellColumn, CellTable, cells_of
from bayesmodels.data.reading.column import Reading
from bayesmodels.data.reading.header import position_of
from bayesmodels.data.reading.numbers import parse_number
from bayesmodels.data.reading.request import Request, folded
from bayesmodels.data.reading.sources import paths_of
from bayesmodels.errors import InputError

type Columns = dict[str, CellColumn]

# The column of files' names takes the first of these that the files do not use themselves.
_FILE_COLUMNS = ("file", "source_file")


def read_table(path: object, request: Request) -> pd.DataFrame:
    """The columns under the names asked for, indexed by the files' own row numbers."""
    if request.columns is not None and not request.columns:
        raise InputError("columns must name at least one column.")
    paths, is_single = paths_of(path)
    if is_single:
        table = read_cells(paths[0], request.columns or (), request)
        return _frame(_used(table, request.columns, request), table, request)
    return _stacked(paths, request)


def _used(table: CellTable, wanted: Sequence[str] | None, request: Request) -> Columns:
    """The wanted columns, once it is clear that every row is a case."""
    names = [column.name for column in table.columns]
    asked = list(filter(None, names)) if wanted is None else wanted
    is_plain = wanted is None and len(set(asked)) == len(asked)
    positions = list(map(names.index if is_plain else lambda n: position_of(n, names), asked))
    if len(set(positions)) < len(positions):
        twice = next(names[at] for at in positions if positions.count(at) > 1)
        raise InputError(f"Column {twice!r} is named twice, but can play only one part.")
    known = {*map(folded, names), *_FILE_COLUMNS}
    for name in (*request.missing, *request.as_written):
        if name is not None and folded(name) not in known:
            raise checks.unknown("column", name, filter(None, names))
    used = {name: table.columns[at] for name, at in zip(asked, positions, strict=True)}
    cases.refuse_headings(table.columns, request)
    cases.refuse_named_summaries(table.columns, used.values(), request)
    return used


def _frame(columns: Columns, table: CellTable, request: Request) -> pd.DataFrame:
    readings = {name: Reading(column, table, request) for name, column in columns.items()}
    _check_bare_codes(list(readings.values()), request)
    data = {}
    for name, reading in readings.items():
        _check_last_rows(reading)
        data[name] = reading.values()
        if request.columns and pd.isna(data[name][:1]).all() and pd.isna(data[name]).all():
            raise InputError(f"Column {name!r} has no values.")
    frame = pd.DataFrame(data, index=next(iter(columns.values())).rows, copy=False)
    doubts = {name: doubt for name, each in readings.items() if (doubt := each.doubt_as_levels)}
    about = {DOUBTFUL_LEVELS: doubts, "footnotes": list(table.footnotes)}
    frame.attrs = {key: value for key, value in about.items() if value}
    return frame


def _check_last_rows(reading: Reading) -> None:
    if reading.numbers is not None and not reading.request.trusts(reading.column.name):
        cases.refuse_unnamed_summaries(reading.column, reading.numbers)


def _check_bare_codes(readings: Sequence[Reading], request: Request) -> None:
    for code in request.missing.get(None, ()):
        if (number := parse_number(code, ".")) is not None:
            places = {each: at for each in readings if (at := each.place_of(number)) is not None}
            is_in_series = any(each.counts_through(number) for each in places)
            found = {each.column: at for each, at in places.items()}
            missing.refuse_unplaced_codes(code, found, is_in_series)


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        everywhere = " Rows are skipped in every file." * (error.argument == "skip_rows")
        raise InputError(f"In {path!r}: ", *error.parts, everywhere) from error


def _stacked(paths: Sequence[str], request: Request) -> pd.DataFrame:
    """Cells are stacked before they are read, so that a column is one thing in all the files."""
    tables, size = {}, 0
    for path in paths:
        with _naming(path):
            tables[path] = table = read_cells(path, request.columns or (), request)
        limits.within(size := size + len(table.columns[0].rows), limits.ROWS, "rows")
    names = {path: {folded(c.name): c.name for c in t.columns} for path, t in tables.items()}
    own = {key: name for each in names.values() for key, name in each.items() if key}
    label = next((name for name in _FILE_COLUMNS if name not in own), "name_of_file")
    wanted = [name for name in request.columns or own.values() if name != label]
    for name in wanted:
        lacking = [path for path in paths if folded(name) not in names[path]]
        if 0 < len(lacking) < len(paths):
            raise InputError(
                f"The files' columns disagree: {name!r} is in "
                f"{checks.listed((path for path in paths if path not in lacking), 3)}, but not in "
                f"{checks.listed(lacking)}. Rename it there, or leave those files out."
            )
    if not wanted:
        raise InputError(f"Name a column of the files themselves, beside {label!r}.")
    parts = []
    for path, table in tables.items():
        with _naming(path):
            parts.append(used := _used(table, wanted, request))
            for column in used.values():
                numbers = None
                with suppress(InputError):  # Values are judged below, among those of all files.
                    numbers = Reading(column, table, request).numbers
                if numbers is not None and not request.trusts(column.name):
                    cases.refuse_unnamed_summaries(column, numbers)
    short = list(map(os.path.basename, paths))
    files = short if len(set(short)) == len(paths) else list(paths)
    numbered = [part[wanted[0]].rows for part in parts]
    rows = pd.Index([f"{n} of {f}" for f, each in zip(files, numbered, strict=True) for n in each])
    columns = {name: _joined([part[name] for part in parts], rows) for name in wanted}
    separators = {table.separator for table in tables.values()}
    whole = CellTable(
        list(columns.values()),
        ";" if len(separators) > 1 else separators.pop(),
        frozenset().union(*(table.marks for table in tables.values())),
        [f"In {path!r}: {note}" for path, table in tables.items() for note in table.footnotes],
    )
    frame = _frame(columns, whole, request)
    codes = np.repeat(np.arange(len(files)), list(map(len, numbered)))
    frame[label] = pd.Categorical.from_codes(codes, files)
    return frame


def _joined(parts: Sequence[CellColumn], rows: pd.Index) -> CellColumn:
    labels: dict[Cell, str] = {}
    for code, label in (pair for part in parts for pair in part.value_labels.items()):
        if labels.setdefault(code, label) != label:
            raise InputError(
                f"The files label the code {checks.shown(code)} of {parts[0].name!r} both "
                f"{checks.shown(labels[code])} and {checks.shown(label)}. Code them alike."
            )
    cells = pd.Series(np.concatenate([np.asarray(part.cells) for part in parts]))
    return CellColumn(parts[0].name, cells_of(cells), rows, labels)
