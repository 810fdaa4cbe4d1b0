"""What the user says about a file, and the raw column that reading it gives."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bayesmodels import checks

_INVISIBLE = re.compile("[\x00\x1a\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


@dataclass(frozen=True)
class Request:
    """A file with the options that settle how it is read.

    Attributes
    ----------
    path : str
        A local file, or "-" for standard input.
    skip_rows : sequence of range
        Numbered as a spreadsheet shows them.
    missing : sequence of str
        Further spellings of a missing value.
    as_written : sequence of str
        Columns whose doubtful values are meant as they stand.
    negative_brackets : bool
        Whether (1.5) is -1.5.
    unweighted : bool
        Whether an SPSS file's case weights may be ignored.
    note : callable
        Told of every reading that the user may want to overrule.
    """

    path: str
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    skip_rows: Sequence[range] = ()
    missing: Sequence[str] = ()
    as_written: Sequence[str] = ()
    negative_brackets: bool = False
    unweighted: bool = False
    note: Callable[[str], None] = lambda message: None

    def trusts(self, column: str) -> bool:
        """Whether a column is to be taken as written."""
        return folded(column) in map(folded, self.as_written)


@dataclass(frozen=True, eq=False)
class CellColumn:
    """Cells as the file holds them (text, or a spreadsheet's numbers), with their row numbers."""

    name: str
    cells: np.ndarray
    rows: np.ndarray
    value_labels: Mapping[Any, str] = field(default_factory=dict)

    @cached_property
    def distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's place among the different cells (-1 for NaN), and those in order of use."""
        import pandas as pd

        return pd.factorize(self.cells)

    def cite(self, position: int) -> str:
        """Such as "'abc' in row 7"."""
        return f"{checks.shown(text_of(self.cells[position]))} in row {self.rows[position]}"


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
