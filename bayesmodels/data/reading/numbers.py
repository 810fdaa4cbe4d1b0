"""Texts as numbers: decimal marks, grouped digits, signs and units."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from bayesmodels.data.reading.cells import CellColumn, CellTable
from bayesmodels.data.reading.request import Request
from bayesmodels.errors import Argument, InputError
from bayesmodels.records import Floats

# What programs write for a missing number, as they spell it.
USUAL_MARKS = ["", ".", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "#NULL!"]
_UNITS = "%$€£¥"
_SIGNS = str.maketrans("−–’", "--'")
BRACKETED = re.compile(r"[$€£¥]?\s*\([^-+()]*\d[^()]*\)")
_SUPERSCRIPT = re.compile("[²³¹⁰-₟]")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?P<gap>[ '{other}])\d{{3}}(?:(?P=gap)\d{{3}})*)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


def parse_number(text: str, mark: str) -> float | None:
    """The number that a text spells with this decimal mark, if it spells one."""
    if not (text.isascii() or _SUPERSCRIPT.search(text)):
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    if not (match := _NUMBER[mark].fullmatch(text)):
        return None
    return float(match[0].replace(match["gap"] or " ", "").replace(mark, "."))


def marks_in(texts: Iterable[str]) -> frozenset[str]:
    """The decimal marks under which alone some of the texts are numbers."""
    texts = set(texts)
    return frozenset(
        mark
        for mark, other in (".,", ",.")
        if any(
            mark in t and parse_number(t, mark) is not None and parse_number(t, other) is None
            for t in texts
        )
    )


def readings_of(texts: Sequence[str], request: Request) -> dict[str, Floats]:
    """The texts under each decimal mark that could be meant, with NaN for what is no number."""
    joined = "".join(texts)
    if re.search(r"[()%$€£¥]|\d-", joined):
        texts = _without_unit([_signed(text, request.negative_brackets) for text in texts])
    marks = request.decimal or (".," if "." in joined or "," in joined else ".")
    # One text that needs the only mark in the column settles it, and spares the other reading.
    if len(shown := marks_in(texts[:100])) == 1 and not {".", ","} <= set(joined):
        marks = request.decimal or "".join(shown)
    return {mark: _read_all(texts, mark) for mark in marks}


def _read_all(texts: Sequence[str], mark: str) -> Floats:
    if not "".join(texts).encode().translate(None, f"0123456789+-eE{mark}".encode()):
        with suppress(ValueError):
            return np.array([float(text.replace(",", ".")) for text in texts])
    return np.array([parse_number(text, mark) for text in texts], dtype=float)


def _signed(text: str, negative_brackets: bool) -> str:
    """Accounts write -1.5 as 1.5- or (1.5). But brackets also mark values that were set aside."""
    if text.endswith("-") and re.search(r"\d[.,]\d", text):  # A bare 2- is a school grade.
        return f"-{text[:-1]}"
    if BRACKETED.fullmatch(text) and (negative_brackets or re.search("[$€£¥]", text)):
        return "-" + re.sub(r"\s*[()]\s*", "", text)
    return text


def _without_unit(texts: list[str]) -> list[str]:
    """A per cent or currency sign is dropped if every number has it, and so has the same scale."""
    numeric = [text for text in texts if re.search(r"\d", text)]
    for unit in _UNITS:
        if all(text.count(unit) == 1 for text in numeric):
            return [re.sub(rf"^(-?)[{unit}]\s*|\s*[{unit}]$", r"\1", text) for text in texts]
    return texts


def settled(
    column: CellColumn, texts: Sequence[str], readings: dict[str, Floats], table: CellTable
) -> Floats:
    """The one reading that the column, or else the rest of its file, leaves possible."""
    if len(readings) == 1:
        return next(iter(readings.values()))
    point, comma = readings["."], readings[","]
    needs_point, needs_comma = np.isnan(comma) > np.isnan(point), np.isnan(point) > np.isnan(comma)

    def cited(among: np.ndarray) -> tuple[str, int]:
        position = column.first(*np.array(texts, dtype=object)[among])
        return column.cite(position), texts.index(column.cells[position])

    if needs_point.any() and needs_comma.any():
        raise InputError(
            f"Column {column.name!r} mixes decimal marks: {cited(needs_point)[0]}, but "
            f"{cited(needs_comma)[0]}. Use one."
        )
    differs = (point != comma) & ~np.isnan(point)
    if needs_point.any() or needs_comma.any() or not differs.any():
        return comma if needs_comma.any() else point
    where, first = cited(differs)
    has_point = "," not in texts[first]
    if table.marks == {"."} and (has_point or table.separator != ";"):
        return point
    if table.marks == {","} and (not has_point or table.separator == ";"):
        return comma
    # Comma-separated files have decimal points. So, by custom, do columns in which every value
    # has three decimals, unless semicolons show that the file is continental.
    is_customary = table.separator == "," or (table.separator != ";" and differs.all())
    if has_point and is_customary and table.marks != {","}:
        return point
    raise InputError(
        f"Column {column.name!r} has {where}, which could be {point[first]:g} or "
        f"{comma[first]:g}. Give ",
        Argument("decimal", "point"),
        " for the first, or ",
        Argument("decimal", "comma"),
        " for the second.",
    )
