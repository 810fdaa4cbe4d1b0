"""What the user says about a file, and how a message asks for more."""

from __future__ import annotations

import re
import shlex
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bayesmodels.errors import Argument

_INVISIBLE = re.compile("[\x00\x1a\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


@dataclass(frozen=True)
class Request:
    """The checked options of `read`. In `missing`, the key None stands for any column."""

    columns: Sequence[str] | None = None
    missing: Mapping[str | None, Sequence[str]] = field(default_factory=dict)
    as_written: Sequence[str] = ()
    skip_rows: Sequence[range] = ()
    header_row: int | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    negative_brackets: bool = False
    unweighted: bool = False

    def trusts(self, column: str) -> bool:
        """Whether a column is to be taken as written."""
        return folded(column) in map(folded, self.as_written)

    def skips(self, row: int) -> bool:
        return any(row in rows for rows in self.skip_rows)

    def missing_in(self, column: str) -> list[str]:
        """What is declared missing in a column, by its name or in any."""
        keys = (key for key in self.missing if key is None or folded(key) == folded(column))
        return [value for key in keys for value in self.missing[key]]


def text_of(cell: object) -> str:
    """A cell as it looks on screen, without spaces around it or invisible characters."""
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell)).removesuffix(".0")
    text = "" if cell is None else str(cell)
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def folded(cell: object) -> str:
    """What is left of a name when case, spacing and character width are ignored."""
    return "".join(unicodedata.normalize("NFKC", text_of(cell)).casefold().split())


def declaring(column: str, *values: object) -> Argument:
    """The argument that declares values missing in a column."""
    texts = list(map(text_of, values))
    quoted = ('"{}"'.format(t.replace('"', '""')) if re.search('[,"]', t) else t for t in texts)
    typed = (t if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", t) else repr(t) for t in texts)
    python = f"missing={{{column!r}: [{', '.join(typed)}]}}"
    return Argument("missing", shlex.quote(f"{column}={','.join(quoted)}"), python)


def trusting(column: str) -> Argument:
    """The argument that takes a column as written."""
    return Argument("as_written", shlex.quote(column), f"as_written=[{column!r}]")


def skipping(*rows: int) -> Argument:
    """The argument that leaves rows out."""
    return Argument("skip_rows", " ".join(map(str, rows)), f"skip_rows={list(map(int, rows))}")
