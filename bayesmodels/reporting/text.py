"""Sections laid out as plain text."""

import sys
import textwrap
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest

from bayesmodels.reporting.formats import printable, spelled_for
from bayesmodels.reporting.sections import Column, Section

WIDTH = 88
_INDENT = _GAP = "  "
_NARROWEST = 14


class Text(str):
    """Text that can be printed in any encoding: `print` spells out the symbols that it lacks."""

    __slots__ = ()

    def __str__(self) -> str:
        return spelled_for(sys.stdout, super().__str__())


def as_text(title: str, sections: Sequence[Section], width: int = WIDTH) -> str:
    """The title and sections, wrapped to a width."""
    blocks = [_wrapped(title, width)]
    for section in sections:
        room = width - len(_INDENT)
        body = _pairs(section.pairs, room) + _table(section.columns, room)
        for paragraph in section.paragraphs:
            body += _wrapped(paragraph, room, hanging=_INDENT)
        blocks.append(_wrapped(section.heading, width) + [_INDENT + line for line in body])
    lines = "\n\n".join("\n".join(line.rstrip() for line in block) for block in blocks)
    return Text(lines.replace("\u00a0", " "))


def _wrapped(text: str, width: int, hanging: str = "") -> list[str]:
    return textwrap.wrap(printable(text), width, subsequent_indent=hanging, break_on_hyphens=False)


def _cells(text: str) -> int:
    """How many terminal cells the text takes."""
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def _side_by_side(cells: Sequence[list[str]], widths: list[int], right: list[bool]) -> list[str]:
    def padded(text: str, width: int, to_right: bool) -> str:
        padding = " " * (width - _cells(text))
        return padding + text if to_right else text + padding

    lines = zip_longest(*cells, fillvalue="")
    return [_GAP.join(map(padded, line, widths, right)) for line in lines]


def _pairs(pairs: Sequence[tuple[str, str]], room: int) -> list[str]:
    first = min(max((_cells(printable(label)) for label, _ in pairs), default=0), room // 2)
    widths = [max(first, 1), room - first - len(_GAP)]
    rows = (list(map(_wrapped, pair, widths)) for pair in pairs)
    return [line for row in rows for line in _side_by_side(row, widths, [False, False])]


def _table(columns: Sequence[Column], room: int) -> list[str]:
    """The first column, which holds names, wraps into the room that the others leave."""
    if not columns:
        return []
    texts = [[printable(cell) for cell in (c.header, *c.cells)] for c in columns]
    widths = [max(map(_cells, column)) for column in texts]
    left = room - sum(widths[1:]) - len(_GAP) * (len(columns) - 1)
    widths[0] = min(widths[0], max(left, _NARROWEST))
    right = [column.numeric for column in columns]
    lines = []
    for name, *others in zip(*texts, strict=True):
        cells = [_wrapped(name, widths[0], hanging=_INDENT), *([other] for other in others)]
        lines += _side_by_side(cells, widths, right)
    return lines
