"""Sections laid out as plain text."""

import itertools
import sys
import textwrap
import unicodedata
from collections.abc import Sequence

from bayesmodels.reporting.formats import printable, spelled_for
from bayesmodels.reporting.sections import NO_GAP, Column, Section

WIDTH = 88
_INDENT = _GAP = "  "
_NARROWEST, _LABELS = 14, 9
# Blank lines give way where that brings the text within this many.
_SCREEN = 20


class Text(str):
    """Text that can be printed in any encoding: `print` spells out the symbols that it lacks."""

    __slots__ = ()

    def __str__(self) -> str:
        return spelled_for(sys.stdout, super().__str__())


def as_text(title: str, sections: Sequence[Section], width: int = WIDTH) -> str:
    """The title and sections, wrapped to a width.

    A blank line stands before each section that has a heading, be it one for pages alone.
    """
    lines, room = _wrapped(title, width), width - len(_INDENT)
    for section in filter(None, sections):
        body = _pairs(section.pairs, room) + _table(section.columns, room)
        for paragraph in section.paragraphs:
            body += _wrapped(paragraph, room, hanging=_INDENT)
        lines += [""] * bool(section.heading and section.heading != NO_GAP)
        lines += _wrapped(section.heading, width) + [_INDENT + line for line in body]
    filled = list(filter(None, lines))
    lines = filled if len(filled) <= _SCREEN < len(lines) else lines
    return Text("\n".join(line.rstrip() for line in lines).replace("\u00a0", " "))


def _wrapped(text: str, width: int, hanging: str = "") -> list[str]:
    if len(shown := printable(text).strip()) <= width:
        return [shown] if shown else []
    return textwrap.wrap(shown, width, subsequent_indent=hanging, break_on_hyphens=False)


def _cells(text: str) -> int:
    """How many terminal cells the text takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def _side_by_side(cells: Sequence[list[str]], widths: list[int], right: list[bool]) -> list[str]:
    def padded(text: str, width: int, to_right: bool) -> str:
        padding = " " * (width - _cells(text))
        return padding + text if to_right else text + padding

    lines = itertools.zip_longest(*cells, fillvalue="")
    return [_GAP.join(map(padded, line, widths, right)) for line in lines]


def _pairs(pairs: Sequence[tuple[str, str]], room: int) -> list[str]:
    first = min(max([_LABELS, *(_cells(printable(label)) for label, _ in pairs)]), room // 2)
    widths = [first, room - first - len(_GAP)]
    rows = (list(map(_wrapped, pair, widths)) for pair in pairs)
    return [line for row in rows for line in _side_by_side(row, widths, [False, False])]


def _table(columns: Sequence[Column], room: int) -> list[str]:
    """The first column, which holds names, wraps into the room that the others leave.

    If that is too little, the last columns make a table of their own.
    """
    if not columns:
        return []
    texts = [[printable(cell) for cell in (c.header, *c.cells)] for c in columns]
    widths = [max(map(_cells, column)) for column in texts]
    left = room - sum(widths[1:]) - len(_GAP) * (len(columns) - 1)
    if left < min(widths[0], _NARROWEST) and len(columns) > 2:
        used = itertools.accumulate(width + len(_GAP) for width in widths[1:])
        fitting = 1 + max(sum(total <= room - min(widths[0], _NARROWEST) for total in used), 1)
        return _table(columns[:fitting], room) + _table([columns[0], *columns[fitting:]], room)
    widths[0] = min(widths[0], max(left, _NARROWEST))
    right = [column.numeric for column in columns]
    lines = []
    for name, *others in zip(*texts, strict=True):
        cells = [_wrapped(name, widths[0], hanging=_INDENT), *([other] for other in others)]
        lines += _side_by_side(cells, widths, right)
    return lines
