"""Cells as the levels of a factor."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from bayesmodels.data.columns import CodedLabel
from bayesmodels.data.factors import lookalikes
from bayesmodels.data.reading.cells import Cell, CellColumn
from bayesmodels.data.reading.missing import MARKS
from bayesmodels.data.reading.request import declaring, folded, text_of, trusting
from bayesmodels.errors import InputError
from bayesmodels.records import Floats

_TRUTH = {"false": 0.0, "true": 1.0}


def _spelling(cell: Cell) -> str:
    """Programs write the same whole number as 12 or 12.0."""
    text = text_of(cell)
    match = text.endswith("0") and re.fullmatch(r"(-?\d+)[.,]00?", text)
    return match[1] if match else text


def twins_among(cells: Iterable[Cell], numbers: Mapping[Cell, float]) -> list[Cell]:
    """The first two cells that are probably one level spelled in two ways, if there are any."""

    def likeness(cell: Cell) -> Cell:
        key = folded(cell)
        is_exact = cell in numbers and abs(numbers[cell]) < 2**53
        return numbers[cell] if is_exact else key.rstrip(".,;:").strip("'\"") or key

    return lookalikes({_spelling(cell): cell for cell in cells}.values(), likeness)


def as_levels(
    column: CellColumn, cells: Sequence[Cell], numbers: Mapping[Cell, float], is_trusted: bool
) -> pd.Categorical:
    """These cells as levels, in the order of their value labels or else sorted."""
    known = column.value_labels
    if not is_trusted:
        _refuse_doubts(column, [cell for cell in cells if cell not in known], numbers)
    names = {cell: text_of(known.get(cell)) or _spelling(cell) for cell in cells}
    ranks = {cell: rank for rank, cell in enumerate(known)}
    if all(cell in numbers for cell in cells):
        cells = sorted(cells, key=numbers.__getitem__)
    else:
        cells = sorted(cells, key=lambda cell: (ranks.get(cell, len(ranks)), names[cell]))
    levels: dict[str, int] = {}
    for cell in cells:
        code = numbers.get(cell, _TRUTH.get(names[cell].lower()))
        levels.setdefault(
            names[cell] if code is None else CodedLabel(names[cell], code), len(levels)
        )
    places = np.array([*(levels.get(names.get(cell, ""), -1) for cell in column.distinct), -1])
    codes = places.astype(np.min_scalar_type(-len(places)))[pd.Categorical(column.cells).codes]
    return pd.Categorical.from_codes(codes, pd.Index(list(levels), dtype=object), bool(known))


def _refuse_doubts(column: CellColumn, cells: list[Cell], numbers: Mapping[Cell, float]) -> None:
    # Programs write None for a gap. In lower case it is a level, as in none, some and high.
    if words := [cell for cell in cells if folded(cell) in MARKS and cell != "none"]:
        position = column.first(*words)
        raise InputError(
            f"Column {column.name!r} has {column.cite(position)}. If it marks a missing value, "
            "give ",
            declaring(column.name, column.cells[position]),
            "; if it names a group, ",
            trusting(column.name),
            ".",
        )
    if twins := twins_among(cells, numbers):
        first, second = map(column.cite, sorted(map(column.first, twins)))
        raise InputError(
            f"Column {column.name!r} has {first} and {second}. If they are the same, spell them "
            "alike; if they differ, give ",
            trusting(column.name),
            ".",
        )


def from_value_labels(numbers: Floats, column: CellColumn) -> pd.Categorical | None:
    """Ordered levels, if most of the different numbers have a label."""
    codes, found = pd.factorize(numbers, sort=True)
    names = [text_of(column.value_labels.get(code)) for code in found.tolist()]
    if 2 * sum(map(bool, names)) <= len(names):
        return None
    names = [name or text_of(code) for name, code in zip(names, found.tolist(), strict=True)]
    levels = [
        CodedLabel(f"{name} ({code:g})" if names.count(name) > 1 else name, code)
        for name, code in zip(names, found.tolist(), strict=True)
    ]
    return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object), ordered=True)
