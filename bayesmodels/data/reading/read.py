"""The public reader, and the checks of its arguments."""

from __future__ import annotations

import codecs
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from bayesmodels import checks
from bayesmodels.data.factors import UNORDERED
from bayesmodels.data.reading.request import Request, text_of
from bayesmodels.errors import Argument, InputError

if TYPE_CHECKING:
    import pandas as pd

type FilePath = str | os.PathLike[str]
type Codes = str | float | Iterable[str | float]

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def read(
    path: FilePath | Sequence[FilePath],
    *,
    columns: Sequence[str] | None = None,
    missing: Mapping[str | None, Codes] | Codes | None = None,
    as_written: Sequence[str] = (),
    skip_rows: Iterable[int | range] = (),
    header_row: int | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    negative_brackets: bool = False,
    unweighted: bool = False,
) -> pd.DataFrame:
    """A data file as the DataFrame that the command line analyses.

    Reads CSV, TSV, Excel, ODS, SPSS, Stata, SAS and Parquet. Where two readings would give
    different results, it raises `InputError` with the row, the value and the argument that
    settles the matter.

    Parameters
    ----------
    path : path, pattern or list of them
        Several files, such as ``"data/*.csv"``, are stacked, with their names in a column `file`.
    columns : sequence of str, optional
        The only columns to read, and so the only ones that must be tidy. By default all.
    missing : mapping or sequence, optional
        Codes, words or value labels that mark a missing value, by column:
        ``{"rating": [98, 99]}``. A plain list, or the key None, is for any column.
    as_written : sequence of str
        Columns in which NA, Total, 999 or look-alike levels are meant as they stand.
    skip_rows : sequence of int or range
        Rows to leave out, numbered from 1 as a spreadsheet shows them.
    header_row : int, optional
        The row that holds the column names.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    separator : str, optional
        One character, if not a comma, semicolon, tab, bar or space.
    decimal : {"point", "comma"}, optional
    encoding : str, optional
        If not Unicode or cp1252.
    negative_brackets : bool
        Whether (1.5) is -1.5, as in accounts.
    unweighted : bool
        Whether to ignore an SPSS file's case weights.

    Returns
    -------
    DataFrame
        Numbers and categoricals, indexed by the file's own row numbers.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("ratings.csv").write_text("group;rating\\na;2,5\\na;99\\nb;4\\n")
    >>> bm.read("ratings.csv", missing={"rating": [99]})
      group  rating
    2     a     2.5
    3     a     NaN
    4     b     4.0
    """
    from bayesmodels.data.reading.table import read_table

    request = checked_request(
        columns, missing, as_written, skip_rows, header_row, sheet, separator, decimal, encoding,
        negative_brackets, unweighted,
    )  # fmt: skip
    try:
        table = read_table(path, request)
    except InputError as error:
        if columns is None and error.argument in ("missing", "decimal"):
            error.add_note("Only the columns that you name in columns= have to be tidy.")
        raise
    table.attrs[UNORDERED] = list(table.select_dtypes("category"))
    return table


def checked_request(
    columns: object = None,
    missing: object = None,
    as_written: object = (),
    skip_rows: object = (),
    header_row: object = None,
    sheet: object = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    negative_brackets: object = False,
    unweighted: object = False,
) -> Request:
    """The options of `read`."""
    return Request(
        None if columns is None else checks.names("columns", columns),
        _missing(missing),
        checks.names("as_written", as_written),
        list(map(_row_range, [skip_rows] if isinstance(skip_rows, range) else _listed(skip_rows))),
        None if header_row is None else checks.count("header_row", header_row, 1),
        None if sheet is None else str(sheet),
        None if separator is None else _separator(separator),
        None if decimal is None else _MARKS[checks.choice("decimal", decimal, _MARKS)],
        None if encoding is None else _encoding(encoding),
        checks.flag("negative_brackets", negative_brackets),
        checks.flag("unweighted", unweighted),
    )


def _listed(values: object) -> list[object]:
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )


def _missing(missing: object) -> dict[str | None, list[str]]:
    by_column = missing if isinstance(missing, Mapping) else {None: missing}
    declared = {key: _listed(codes) for key, codes in by_column.items() if codes is not None}
    for code in (code for codes in declared.values() for code in codes):
        if not isinstance(code, str | numbers.Real):
            raise InputError(
                Argument("missing"), f" must list numbers or words, not {checks.shown(code)}."
            )
    return {key: list(map(text_of, codes)) for key, codes in declared.items()}


def _row_range(rows: object) -> range:
    if isinstance(rows, range) and rows.step == 1:
        return rows
    row = checks.count("skip_rows", rows, 1)
    return range(row, row + 1)


def _separator(name: str) -> str:
    separator = _SEPARATORS.get(str(name), str(name))
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(
            Argument("separator"), " must be comma, semicolon, tab, space or one ASCII character."
        )
    return separator


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(str(name)).name.removesuffix("-sig")
    except LookupError:
        raise InputError(
            Argument("encoding"), f" must be one such as utf-8 or cp1252, not {checks.shown(name)}."
        ) from None
