"""Rows that are not cases: question wording, units, totals and means."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from bayesmodels.data.reading.cells import CellColumn
from bayesmodels.data.reading.header import HEAD_ROWS
from bayesmodels.data.reading.missing import MARKS
from bayesmodels.data.reading.request import Request, folded, skipping, text_of, trusting
from bayesmodels.data.totals import is_summary_word
from bayesmodels.errors import Argument, InputError
from bayesmodels.records import Floats

_MOST_HEADINGS, _LAST_ROWS = 3, 5
_FIGURE = re.compile(r"[-+−(]?[$€£¥]?[.,]?\d[\d\s.,:/'%$€£¥)TZeE+-]*")
# Small counts often equal the sum of the others by chance.
_TELLING_SUM = 20


def _refusal(column: CellColumn, positions: Sequence[int], looks: str) -> InputError:
    rows = column.rows[list(positions)].tolist()
    subject = f"rows {', '.join(map(str, rows))} look" if len(rows) > 1 else "the row looks"
    return InputError(
        f"Column {column.name!r} has {column.cite(positions[0])}, so {subject} like {looks}. "
        "Leave such rows out with ",
        skipping(*rows),
        " or, if they are cases, give ",
        trusting(column.name),
        ".",
    )


def refuse_headings(columns: Sequence[CellColumn], request: Request) -> None:
    """Stop at first rows that describe the columns, as survey tools and instruments write."""
    heads = {}
    for column in columns:
        absent = MARKS | set(map(folded, request.missing_in(column.name)))
        texts = map(text_of, column.cells[:HEAD_ROWS].tolist()) if column.name else ()
        heads[column] = [text if folded(text) not in absent else "" for text in texts]
    found: list[CellColumn] = []
    for position in range(min(_MOST_HEADINGS, len(columns[0].rows))):
        filled = {c: texts for c, texts in heads.items() if texts and texts[position]}
        if not (telling := _heading_columns(filled, position)):
            break
        if any(request.trusts(column.name) for column in telling):
            break
        found.append(telling[0])
    if found:
        error = _refusal(found[0], range(len(found)), "question wording or units")
        row = Argument("header_row", int(columns[0].rows[0]))
        raise InputError(*error.parts, " If the column names are there, give ", row, ".")


def _heading_columns(heads: dict[CellColumn, list[str]], position: int) -> list[CellColumn]:
    """In a row without figures: words above figures, or lone phrases above recurring labels."""
    if any(_FIGURE.fullmatch(texts[position]) for texts in heads.values()):
        return []
    above_figures, lone = [], []
    for column, texts in heads.items():
        below = [text for text in texts[position + 1 :] if text]
        figures = [bool(_FIGURE.fullmatch(text)) for text in below]
        is_lone = texts[position] not in below
        if is_lone and any(figures) and all(figures[_MOST_HEADINGS - 1 - position :]):
            above_figures.append(column)
        elif 0 < 2 * len(set(below)) <= len(below):
            lone.append(column if is_lone else None)
    if above_figures or None in lone:
        return above_figures
    phrases = [c for c in lone if c and re.search(r"[?{(\[:]| .+ ", heads[c][position])]
    return [column for column in lone if column] if len(lone) > 1 else phrases


def refuse_named_summaries(
    columns: Sequence[CellColumn], used: Collection[CellColumn], request: Request
) -> None:
    """Stop at "Total" or "Mean" in the first column or a used one, or in any near the end."""
    for column in columns:
        if not column.distinct or request.trusts(column.name):
            continue
        is_searched = column is columns[0] or column in used
        cells = column.distinct if is_searched else column.cells[-_LAST_ROWS:].tolist()
        declared = set(map(folded, request.missing_in(column.name)))
        for word in filter(is_summary_word, cells):
            positions = np.flatnonzero(column.holds([word]))
            is_usual = not is_searched and positions[0] < len(column.rows) - _LAST_ROWS
            if not (is_usual or folded(word) in declared or _is_grade(word, positions, used)):
                raise _refusal(column, positions[:100].tolist(), "a summary of others")


def _is_grade(word: object, positions: np.ndarray, used: Collection[CellColumn]) -> bool:
    """Average is also the level between low and high, unless it holds the means of rows above."""
    if folded(word) != "average" or len(positions) < 3:
        return False
    starts = [0, *(positions[:-1] + 1)]
    for column in used:
        texts = pd.Series(column.cells[: positions[:20][-1] + 1]).astype(str).str.replace(",", ".")
        values = pd.to_numeric(texts, errors="coerce").to_numpy(float)
        blocks = [(values[a:b], values[b]) for a, b in zip(starts, positions[:20], strict=False)]
        if all(len(above) > 1 and _is_mean(value, above) for above, value in blocks) and any(
            np.ptp(above) for above, _ in blocks
        ):
            return False
    return True


def _decimals(value: float) -> int:
    return len(np.format_float_positional(value, trim="-").partition(".")[2])


def _is_mean(value: float, above: Floats) -> bool:
    rounding = max(0.51 * 10.0 ** -_decimals(value), 1e-12 * abs(value))
    return bool(abs(value - above.mean()) <= rounding)


def refuse_unnamed_summaries(column: CellColumn, values: Floats) -> None:
    """Stop where one of a column's last values is the sum or mean of all those above it."""
    gaps = np.isnan(values)
    present = np.flatnonzero(~gaps) if gaps.any() else range(len(values))
    values = values[~gaps] if gaps.any() else values
    with np.errstate(all="ignore"):
        whole = float(values.sum(dtype=float))
    for count in range(max(len(values) - 3, 5), len(values)):
        position, above, value = int(present[count]), values[:count], float(values[count])
        total = whole - sum(values[count:].tolist())
        is_sum = abs(value - total) <= 1e-9 * abs(value)
        rounding = max(0.51 * 10.0 ** -_decimals(value), 1e-12 * abs(value))
        is_mean = value % 1 > 0 and abs(value - total / count) <= rounding
        if not (is_sum or is_mean) or np.ptp(above) <= 1e-6 * abs(value) * is_mean:
            continue
        rows = column.rows[: position + 1]
        is_set_apart = rows.dtype.kind == "i" and (
            np.flatnonzero(np.diff(rows) > 1).tolist() == [position - 1]
        )
        is_telling = value % 1 > 0 or abs(value) >= _TELLING_SUM
        is_sum &= is_set_apart or (is_telling and abs(value) > 2 * np.abs(above).max())
        # A case can equal the mean by chance, but hardly with digits that no other has.
        is_mean &= is_set_apart or _decimals(value) > max(map(_decimals, above[-200:] * 1.0))
        if is_sum or is_mean:
            raise _refusal(column, [position], f"the {'sum' if is_sum else 'mean'} of those above")
