"""Text for a paper, as runs in italics, subscripts and superscripts. Users' words stay plain."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from bayesmodels.reporting import formats
from bayesmodels.reporting.phrases import Name, Phrase

_SYMBOLS = "Mdn|SD|OR|M|N|n|r|t|F|p|b|z|V|g|k|Q"
_MARKED = re.compile(
    rf"(?P<italic>(?<![\w’'.])(?:{_SYMBOLS})(?=\s[=<>\[]|\(\d)|^(?:{_SYMBOLS})$)"
    r"|(?<=BF)_(?P<sub>incl|excl)|(?P<low>[₀-₉ₚ]+)|(?P<high>[⁻⁰¹²³⁴-⁹]+)"
)


class Run(NamedTuple):
    text: str
    shape: Literal["", "italic", "sub", "sup"] = ""


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Each stretch of the text, and whether it is ours."""
    for part in Phrase(text).parts:
        shown = formats.printable(part if isinstance(part, str) else part.formal)
        if is_ours := not isinstance(part, Name):
            shown = re.sub(r"(?<![\w.)-])-(?=\.?\d)", "−", formats.typeset(shown))
        yield shown, is_ours


def plain(text: str) -> str:
    """With true minus signs and raised powers, and nothing that needs markup."""
    return "".join(piece for piece, _ in _pieces(text)).replace("\u00a0", " ")


def runs(text: str) -> list[Run]:
    found: list[Run] = []
    for piece, is_ours in _pieces(text):
        start = 0
        for match in _MARKED.finditer(piece) if is_ours else ():
            kind = str(match.lastgroup)
            marked = unicodedata.normalize("NFKC", match[kind])
            shape = {"italic": "italic", "high": "sup"}.get(kind, "sub")
            found += [Run(piece[start : match.start()]), Run(marked, shape)]  # type: ignore[arg-type]
            start = match.end()
        found.append(Run(piece[start:]))
    shapes = itertools.groupby((run for run in found if run.text), lambda run: run.shape)
    return [Run("".join(run.text for run in alike), shape) for shape, alike in shapes]
