"""Rows of totals and means, which must not be analysed as if they were observations."""

from __future__ import annotations

import shlex

import numpy as np

from bayesmodels import checks
from bayesmodels.data.reading.request import CellColumn, Request, text_of
from bayesmodels.data.reading.sources import Row
from bayesmodels.data.totals import is_summary_word
from bayesmodels.errors import InputError
from bayesmodels.records import Floats


def _is_summary(cell: object) -> bool:
    return isinstance(cell, str) and not cell.isdecimal() and is_summary_word(text_of(cell))


def _refusal(finding: str, row: int, column: str) -> InputError:
    return InputError(
        f"{finding}, so the row looks like a summary of others. Leave such rows out with "
        f"--skip-rows {row} (or {row}- for all from there on). If it is an observation, give "
        f"--as-written {shlex.quote(column)}."
    )


def refuse_named_summaries(column: CellColumn, request: Request) -> None:
    """Stop at "Total" in a column, unless it is as common there as a level would be."""
    if request.trusts(column.name):
        return
    codes, distinct = column.distinct
    sizes = np.bincount(codes[codes >= 0])
    for code in np.flatnonzero(list(map(_is_summary, distinct))):
        is_level = sizes[code] > 1 and 2 * sizes[code] >= np.median(sizes) > 1
        if not is_level:
            position = int((codes == code).argmax())
            finding = f"Column {column.name!r} has {column.cite(position)}"
            raise _refusal(finding, column.rows[position], column.name)


def refuse_closing_summaries(
    tail: dict[int, Row], head: list[Row], names: tuple[str, ...], request: Request
) -> None:
    """Stop at "Total" in any cell of the last rows, unless it is a usual value of its column."""
    seen = dict(enumerate(head, 1)) | tail
    for number, row in list(tail.items())[-5:]:
        for position, (name, cell) in enumerate(zip(names, row, strict=False)):
            uses = (other[position : position + 1] == [cell] for other in seen.values())
            if _is_summary(cell) and not request.trusts(name) and sum(uses) == 1:
                raise _refusal(f"Row {number} has {checks.shown(text_of(cell))}", number, name)


def refuse_unnamed_summaries(column: CellColumn, values: Floats) -> None:
    """Stop where one of a column's last values is the sum or mean of all those above it."""
    present = np.flatnonzero(np.isfinite(values))
    if np.abs(values[present]).max(initial=0) > 1e290:
        return
    for count in range(max(len(present) - 3, 5), len(present)):
        position, above = present[count], values[present[:count]]
        value, total = values[position], above.sum()
        gaps = np.flatnonzero(np.diff(column.rows[: position + 1]) > 1)
        is_set_apart = gaps.tolist() == [position - 1]
        # An observation can equal the mean by chance, but hardly with digits that no other has.
        has_more_digits = _decimals(value) > max(map(_decimals, above[-200:]))
        rounding = 0.51 * 10.0 ** -_decimals(value)
        is_sum = np.isclose(value, total, rtol=1e-9, atol=0) and (
            is_set_apart or abs(value) > 2 * np.abs(above).max()
        )
        is_mean = (
            abs(value - total / count) <= max(rounding, 1e-12 * abs(value))
            and (has_more_digits or (is_set_apart and _decimals(value) > 0))
            and np.ptp(above) > 1e-6 * abs(value)
        )
        if is_sum or is_mean:
            kind = "sum" if is_sum else "mean"
            finding = (
                f"Column {column.name!r} has {column.cite(position)}, the {kind} of those above"
            )
            raise _refusal(finding, column.rows[position], column.name)


def _decimals(value: float) -> int:
    return len(np.format_float_positional(value, trim="-").partition(".")[2])
