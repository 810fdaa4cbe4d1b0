"""The columns that an analysis needs, out of any supported file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesmodels import checks
from bayesmodels.data.factors import as_factor
from bayesmodels.data.reading import spss, totals
from bayesmodels.data.reading.body import read_body
from bayesmodels.data.reading.header import find_header, position_of
from bayesmodels.data.reading.labels import as_labels
from bayesmodels.data.reading.numbers import NumberColumn, refuse_missing_codes
from bayesmodels.data.reading.request import CellColumn, Request, folded
from bayesmodels.data.reading.sources import grids_of, read_bytes
from bayesmodels.errors import InputError


def read_table(
    request: Request,
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    levels: Mapping[str, Sequence[str]] | None = None,
    binary: str | None = None,
    others: bool = False,
) -> pd.DataFrame:
    """Columns under the names asked for, indexed by the file's own row numbers.

    Parameters
    ----------
    numbers, labels : sequence of str
        The columns to read as floats, and as categoricals.
    levels : mapping, optional
        For a column of labels, the only levels that will be used.
    binary : str, optional
        A column of labels that must have two levels.
    others : bool
        Whether all the file's other named columns are read too, as numbers.
    """
    content = read_bytes(request.path)
    if others:
        known = {folded(name) for name in (*numbers, *labels)}
        names = _names_in(content, [*numbers, *labels], request)
        numbers = [*numbers, *(name for name in names if name and folded(name) not in known)]
    wanted = [*numbers, *labels]
    if content.startswith(spss.SIGNATURES):
        columns, separator = spss.read_variables(content, wanted, request), ","
    else:
        columns, separator = _from_grid(content, numbers, labels, request)
    own_names = [columns[name].name for name in wanted]
    if repeated := [name for name in own_names if own_names.count(name) > 1]:
        raise InputError(f"Column {repeated[0]!r} is named twice, but can play only one part.")
    numeric = {name: NumberColumn(columns[name], request) for name in numbers}
    marks = {mark for column in numeric.values() if (mark := column.evident_mark)}
    data: dict[str, Any] = {}
    for name, column in numeric.items():
        data[name] = column.values(marks, separator)
        if not request.trusts(name):
            refuse_missing_codes(columns[name], data[name])
            totals.refuse_unnamed_summaries(columns[name], data[name])
    for name in labels:
        named = (levels or {}).get(name, ())
        data[name] = as_labels(columns[name], request, named, name == binary)
        if named:
            _note_other_levels(name, data[name], named, request)
    return pd.DataFrame(data, index=columns[wanted[0]].rows)


def _note_other_levels(
    name: str, labels: pd.Categorical, named: Sequence[str], request: Request
) -> None:
    """A mistyped level would otherwise leave the analysis unseen."""
    factor = as_factor(pd.Series(labels), name)
    others = sorted(set(range(len(factor.levels))).difference(map(factor.position, named)))
    if others:
        listed = checks.listed(factor.levels[index] for index in others)
        count = np.isin(factor.codes, others).sum()
        request.note(f"Rows with other levels of {name!r} are left out: {count:,}, with {listed}.")


def _names_in(content: bytes, wanted: Sequence[str], request: Request) -> Sequence[str]:
    if content.startswith(spss.SIGNATURES):
        return spss.variable_names(content, request)
    return find_header(grids_of(content, request), wanted, request).names


def _from_grid(
    content: bytes, numbers: Sequence[str], labels: Sequence[str], request: Request
) -> tuple[dict[str, CellColumn], str]:
    wanted = [*numbers, *labels]
    header = find_header(grids_of(content, request), wanted, request)
    positions = {name: position_of(name, header.names) for name in wanted}
    # The first column is where subtotals are named, whether or not the analysis uses it.
    naming = {0, *(positions[name] for name in labels)} - {positions[name] for name in numbers}
    body = read_body(header, sorted({*positions.values(), *naming}), request)
    for position in sorted(naming):
        totals.refuse_named_summaries(body.columns[position], request)
    totals.refuse_closing_summaries(body.tail, header.grid.head, header.names, request)
    columns = {name: body.columns[position] for name, position in positions.items()}
    return columns, header.grid.separator
