"""Cells as the levels of a grouping column."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesmodels.cli.reading.numbers import MISSING_MARKS, MISSING_WORDS, parse_number
from bayesmodels.cli.reading.request import Column, Request, folded, text_of
from bayesmodels.errors import InputError


def as_labels(column: Column, request: Request, named: Sequence[str] = ()) -> pd.Categorical:
    """The column's levels: numbers in order, SPSS's labels in theirs, and text alphabetically.

    `named` holds the levels that the user picked out, if the others are of no interest.
    """
    codes, cells = pd.factorize(column.cells, use_na_sentinel=False)
    merged, found = pd.factorize(np.array([_spelling(cell) for cell in cells], dtype=object))
    codes, texts = merged[codes], list(found)
    first_rows = dict(zip(texts, pd.Series(codes).drop_duplicates().index, strict=True))
    sizes = dict(zip(texts, np.bincount(codes).tolist(), strict=True))
    absent = {"", *map(folded, request.missing)}
    trusted = request.trusts(column.name)
    keys = {text: folded(text) for text in texts}
    absent |= set() if trusted else MISSING_MARKS
    present = [text for text in texts if keys[text] not in absent]
    if not trusted:
        words = [text for text in present if keys[text] in MISSING_WORDS]
        others = [sizes[text] for text in present if keys[text] not in MISSING_WORDS]
        for word in words:
            cited = f"Column {column.name!r} has {column.cite(first_rows[word])}"
            is_level = word in named if named else _is_level(word, sizes[word], others)
            if is_level is None:
                raise InputError(
                    f"{cited}, and in {sizes[word]:,} rows in all. If it marks a missing value, "
                    f"give --missing={shlex.quote(word)}; if it names a group, --as-written "
                    f"{shlex.quote(column.name)}."
                )
            if not is_level:
                present.remove(word)
            if not named:
                request.note(f"{cited}: taken for {'a level' if is_level else 'a missing value'}.")
    if not present:
        raise InputError(f"Column {column.name!r} has no values.")
    numbers = _as_numbers(present, request.decimal)
    if not trusted:
        _refuse_lookalikes(column, {text: first_rows[text] for text in present}, keys, numbers)
    levels = _ordered_levels(column, present, numbers)
    position = {text: index for index, text in enumerate(levels)}
    recoded = np.array([position.get(text, -1) for text in texts])[codes]
    return pd.Categorical.from_codes(recoded, pd.Index(list(levels.values()), dtype=object))


def _spelling(cell: object) -> str:
    """Programs write the same whole number as 12 or 12.0."""
    text = text_of(cell)
    match = text.endswith("0") and re.fullmatch(r"(-?\d+)[.,]00?", text)
    return match[1] if match else text


def _is_level(word: str, size: int, other_sizes: list[int]) -> bool | None:
    """Whether a word such as NA is a group, by its size beside the others. None is doubt."""
    if not other_sizes or set(other_sizes) == {size}:
        return True
    is_none = word.casefold() == "none"
    if size == 1 and not is_none and np.median(other_sizes) >= 3:
        return False
    is_needed = len(other_sizes) == 1
    return True if (is_none or is_needed) and 2 * size >= min(other_sizes) else None


def _as_numbers(texts: list[str], decimal: str | None) -> dict[str, float]:
    """The value of each label that is a number. Whole ones keep all their digits."""
    numbers: dict[str, float] = {}
    for text in texts:
        if _is_whole(text):
            numbers[text] = int(text)
        elif text[-1].isdecimal():
            readings = (parse_number(text, mark) for mark in decimal or ".,")
            value = next((value for value in readings if value is not None), np.inf)
            if abs(value) < 1e15:
                numbers[text] = int(value) if value.is_integer() else value
    return numbers


def _refuse_lookalikes(
    column: Column, first_rows: dict[str, int], keys: dict[str, str], numbers: dict[str, float]
) -> None:
    seen: dict[object, str] = {}
    for text, position in first_rows.items():
        key = keys[text].rstrip(".,;:").strip("'\"")
        twin = seen.setdefault(numbers.get(text, int(key) if _is_whole(key) else key), text)
        if twin != text:
            raise InputError(
                f"Column {column.name!r} has {column.cite(first_rows[twin])} and "
                f"{column.cite(position)}. If they are the same, spell them alike; if they "
                f"differ, give --as-written {shlex.quote(column.name)}."
            )


def _is_whole(text: str) -> bool:
    return text.isdecimal() and len(text) < 100


def _ordered_levels(column: Column, texts: list[str], numbers: dict[str, float]) -> dict[str, Any]:
    """From each spelling to its level, in order."""
    is_numeric = len(numbers) == len(texts)
    texts = sorted(texts, key=numbers.__getitem__) if is_numeric else sorted(texts)
    if column.value_labels:
        known = {text_of(code): text_of(label) for code, label in column.value_labels.items()}
        labels = pd.Series([known.get(text) or text for text in texts], index=texts)
        repeated = labels.duplicated(keep=False)
        return {t: f"{label} ({t})" if repeated[t] else label for t, label in labels.items()}
    # Padded ids such as 007, and labels such as 1,000, stay as they are written.
    is_plain = not any(re.match(r"0\d|-?[1-9].*,\d{3}$", text) for text in texts)
    if is_numeric and is_plain and len(set(numbers.values())) == len(texts):
        return {text: numbers[text] for text in texts}
    return {text: text for text in texts}
