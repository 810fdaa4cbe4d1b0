"""Missing values: the standard marks, those that the user declares, and undeclared codes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from bayesmodels import checks
from bayesmodels.data.reading.cells import CellColumn
from bayesmodels.data.reading.numbers import USUAL_MARKS, parse_number
from bayesmodels.data.reading.request import declaring, folded, text_of, trusting
from bayesmodels.errors import InputError
from bayesmodels.records import Floats

# Beside numbers these may still name a level, as in the doses None, 10 and 20.
WORDS = frozenset({"none", "missing", "-", "--", "---", "–", "—", "?"})
MARKS = WORDS | {*map(folded, USUAL_MARKS), "n.a.", "n.a", "#na", "#nv", "<na>", "\\n"}
_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3, 4)]
_REPEATS = [int(digit * count) for digit in "678" for count in range(2, 10)]
_LARGE = [*_NINES, *_REPEATS, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
_CODES = frozenset([*_LARGE, *(-code for code in _LARGE), -9, -8, -7, -1])
_SMALL_CODES = frozenset([*range(-9, 0), 7, 8, 9])


def codes_of(declared: Sequence[str], column: CellColumn) -> list[float]:
    """The numbers that are declared missing, as such or by their value labels."""
    keys = set(map(folded, declared))
    labelled = [code for code, label in column.value_labels.items() if folded(label) in keys]
    numbers = (parse_number(text_of(code), ".") for code in (*declared, *labelled))
    return [number for number in numbers if number is not None]


def refuse_undeclared_codes(column: CellColumn, values: Floats) -> None:
    """Stop at values such as 98 and 99 that lie far from all the others."""
    labelled = {code for code in column.value_labels if code in _CODES | _SMALL_CODES}
    known = _CODES | labelled
    if known.isdisjoint((np.fmin.reduce(values), np.fmax.reduce(values))):
        return
    is_code = np.isin(values, list(known))
    codes, others = np.unique(values[is_code]).tolist(), values[~is_code & ~np.isnan(values)]
    if len(others) < 5 or not np.ptp(others):
        return
    low, high, kinds = others.min(), others.max(), len(np.unique(others))

    def is_far(code: float) -> bool:
        gap, spread = max(low - code, code - high), high - low
        if code in labelled and kinds > 2 and gap > max(1, spread / (kinds - 1)):
            return True
        is_only_negative = code < 0 <= low and (code <= -66 or (kinds > 4 and gap > 1 + spread / 5))
        return bool(is_only_negative or gap > 3 * spread)

    # A code that is near the rest widens their range, and may bring the next one near.
    while near := [code for code in codes if not is_far(code)]:
        low, high, kinds = min(low, *near), max(high, *near), kinds + len(near)
        codes = [code for code in codes if code not in near]
    if codes:
        position = int(np.isin(values, codes).argmax())
        label = column.value_labels.get(values[position])
        raise InputError(
            f"Column {column.name!r} has {column.cite(position)}"
            f"{f', labelled {checks.shown(label)}' * bool(label)}, while its other values lie "
            f"between {low:g} and {high:g}. If that marks a missing value, give ",
            declaring(column.name, *map(float, codes)),
            "; if it is a real one, ",
            trusting(column.name),
            ".",
        )


def refuse_unplaced_codes(code: str, found: Mapping[CellColumn, int], is_in_series: bool) -> None:
    """Stop where a number, declared without a column, may well be a real value or an id."""
    if len(found) < 2 and not is_in_series:
        return
    places = " and ".join(
        f"{column.name!r} (row {column.rows[position]})" for column, position in found.items()
    )
    remedies = [part for column in found for part in (" or ", declaring(column.name, code))]
    raise InputError(
        f"The code {code} occurs in {places}"
        f"{', between its neighbours, as an id would' * (len(found) < 2)}. Name each column in "
        "which it marks a missing value, if any: ",
        *remedies[1:],
        ".",
    )
