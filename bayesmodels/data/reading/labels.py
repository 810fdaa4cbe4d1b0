"""Cells as the levels of a grouping column."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesmodels.data.factors import lookalikes
from bayesmodels.data.reading.numbers import MISSING_MARKS, MISSING_WORDS, parse_number
from bayesmodels.data.reading.request import CellColumn, Request, folded, text_of
from bayesmodels.errors import InputError

_PLAIN_ID = re.compile("0|[1-9][0-9]{0,17}")
# Besides None, these are common names of groups: North America, a null condition.
_NAME_LIKE = ("na", "null")
# Groups smaller than this are often equally large by chance.
_TELLING_SIZE = 3


class _Use(NamedTuple):
    """Where a spelling first occurs, how often it does, and what it is when folded."""

    first: int
    size: int
    key: str


def as_labels(
    column: CellColumn, request: Request, named: Sequence[str], is_binary: bool
) -> pd.Categorical:
    """The column's levels: numbers in order, SPSS's labels in theirs, and text alphabetically.

    `named` holds the levels that the user picked out, if the others are of no interest.
    """
    codes, cells = column.distinct
    if not (column.value_labels or request.missing or named) and _are_plain_ids(cells):
        ids, places = np.unique(cells.astype(np.int64), return_inverse=True)
        return pd.Categorical.from_codes(np.append(places, -1)[codes], ids.astype(object))
    merged, texts = pd.factorize(np.array([*map(_spelling, cells), ""], dtype=object))
    codes = merged[codes]
    used, firsts, sizes = np.unique(codes, return_index=True, return_counts=True)
    uses = map(_Use, firsts.tolist(), sizes.tolist(), map(folded, texts[used]))
    spellings = dict(zip(texts[used], uses, strict=True))
    present = _without_missing(column, spellings, request, named, is_binary)
    if not present:
        raise InputError(f"Column {column.name!r} has no values.")
    numbers = _as_numbers(list(present), request.decimal)
    if not request.trusts(column.name):
        _refuse_lookalikes(column, present, numbers)
    levels = _ordered_levels(column, list(present), numbers)
    position = {text: index for index, text in enumerate(levels)}
    recoded = np.array([position.get(text, -1) for text in texts])[codes]
    return pd.Categorical.from_codes(recoded, pd.Index(list(levels.values()), dtype=object))


def _are_plain_ids(cells: np.ndarray) -> bool:
    """Whole numbers in their one plain spelling leave nothing to doubt, however many they are."""
    return bool(len(cells)) and all(map(_PLAIN_ID.fullmatch, map(str, cells)))


def _without_missing(
    column: CellColumn,
    uses: dict[str, _Use],
    request: Request,
    named: Sequence[str],
    is_binary: bool,
) -> dict[str, _Use]:
    trusted = request.trusts(column.name)
    absent = {"", *map(folded, request.missing), *(() if trusted else MISSING_MARKS)}
    present = {text: use for text, use in uses.items() if use.key not in absent}
    words = {} if trusted else {t: use for t, use in present.items() if use.key in MISSING_WORDS}
    others = {text: use.size for text, use in present.items() if text not in words}
    for word, use in sorted(words.items(), key=lambda item: -item[1].size):
        cited = f"Column {column.name!r} has {column.cite(use.first)}"
        is_level = word in named if named else _is_level(use, others, is_binary)
        if is_level is None:
            raise InputError(
                f"{cited}, and in {use.size:,} rows in all. If it marks a missing value, give "
                f"--missing={shlex.quote(word)}; if it names a group, --as-written "
                f"{shlex.quote(column.name)}."
            )
        if is_level:
            others[word] = use.size
        else:
            del present[word]
        if not named:
            request.note(f"{cited}: taken for {'a level' if is_level else 'a missing value'}.")
    return present


def _spelling(cell: object) -> str:
    """Programs write the same whole number as 12 or 12.0."""
    text = text_of(cell)
    match = text.endswith("0") and re.fullmatch(r"(-?\d+)[.,]00?", text)
    return match[1] if match else text


def _is_level(word: _Use, others: dict[str, int], is_binary: bool) -> bool | None:
    """Whether a word such as NA is a group, beside other levels of these sizes. None is doubt."""
    sizes = set(others.values())
    is_group = word.size > 1 or sizes == {1}  # A table of counts has one row a group.
    is_needed = not others or (len(others) == 1 and is_group)
    if is_needed or (sizes == {word.size} and word.size >= _TELLING_SIZE):
        return True
    is_common = 2 * word.size >= min(sizes)
    if word.key == "none":
        return True if is_common and is_group else None
    are_numbers = all(parse_number(text.replace(",", "."), ".") is not None for text in others)
    is_lone = word.size == 1 and np.median(list(others.values())) >= _TELLING_SIZE
    is_rare_mark = not is_common and word.key not in _NAME_LIKE
    return False if is_binary or are_numbers or is_lone or is_rare_mark else None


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
    column: CellColumn, uses: dict[str, _Use], numbers: dict[str, float]
) -> None:
    def likeness(text: str) -> float | str:
        key = uses[text].key.rstrip(".,;:").strip("'\"")
        return numbers.get(text, int(key) if _is_whole(key) else key)

    if twins := lookalikes(uses, likeness):
        first, second = (column.cite(uses[text].first) for text in twins)
        raise InputError(
            f"Column {column.name!r} has {first} and {second}. If they are the same, spell them "
            f"alike; if they differ, give --as-written {shlex.quote(column.name)}."
        )


def _is_whole(text: str) -> bool:
    return text.isdecimal() and len(text) < 100


def _ordered_levels(
    column: CellColumn, texts: list[str], numbers: dict[str, float]
) -> dict[str, Any]:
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
