"""Finding the header: its row, and the sheet or separator that shows it."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from bayesmodels import checks
from bayesmodels.data.reading.request import Request, folded, text_of
from bayesmodels.errors import Argument, InputError

HEAD_ROWS = 200


@dataclass(frozen=True)
class Grid:
    """One way to see a file as rows: a sheet of a workbook, or text split at one separator."""

    rows: Callable[[], Iterator[Sequence[object]]]
    sheet: str = ""
    separator: str = ""

    @cached_property
    def head(self) -> list[list[str]]:
        """The rows among which the header is sought, and enough to show what is below it."""
        return [list(map(text_of, row)) for row in islice(self.rows(), 2 * HEAD_ROWS)]


@dataclass(frozen=True)
class Header:
    """A row of column names, and how many of the wanted ones it has."""

    grid: Grid
    row: int
    matches: int

    @property
    def names(self) -> list[str]:
        return self.grid.head[self.row - 1]

    @cached_property
    def filled(self) -> int:
        return sum(map(bool, self.names))

    @cached_property
    def below(self) -> list[list[str]]:
        return [row for row in self.grid.head[self.row :] if any(row)]

    @property
    def merit(self) -> tuple[int, ...]:
        """Ranks separators. A lone column must not be split at its decimal commas or spaces."""
        separator, width = self.grid.separator, len(self.names)
        fitting = sum(len(row) - width in (0, 1) for row in self.below)
        is_split = self.filled > 1 and (separator != " " or (self.row == 1 and fitting > 0))
        has_words = any(map(str.isalpha, "".join(self.names)))
        return self.matches, has_words, is_split, separator != " ", fitting


def find_header(grids: Sequence[Grid], wanted: Sequence[str], request: Request) -> Header:
    """The best header. Two sheets that would both do are refused."""
    if request.header_row and request.header_row > HEAD_ROWS:
        raise InputError(Argument("header_row"), f" must be at most {HEAD_ROWS}.")
    keys = set(map(folded, wanted))
    found = [header for grid in grids if (header := _in_grid(grid, keys, request))]
    if not found:
        raise InputError("The file has no row of column names.")
    fitting = [h for h in found if h.grid.sheet and h.matches == len(keys) and h.below]
    if not keys:
        fitting = [header for header in fitting if header.filled > 1] or fitting
    if len(fitting) > 1:
        sheets = checks.listed(header.grid.sheet for header in fitting)
        choice = Argument("sheet", python="sheet=")
        raise InputError(
            f"The sheets {sheets} all have such a table. Choose one with ", choice, "."
        )
    return fitting[0] if fitting else max(found, key=lambda header: header.merit)


def _in_grid(grid: Grid, keys: set[str], request: Request) -> Header | None:
    """The first row with the wanted names that is as wide as the data, which a title is not."""
    candidates = [
        Header(grid, number, len(keys.intersection(map(folded, row))) if keys else 0)
        for number, row in enumerate(grid.head[:HEAD_ROWS], 1)
        if any(row) and request.header_row in (None, number) and not request.skips(number)
    ]
    if not candidates:
        return None
    usual = statistics.median_high(h.filled for h in candidates[len(candidates) // 3 :])

    def is_wide(header: Header) -> bool:
        # R and pandas give row names no name.
        is_short = header.filled == len(header.names) > 1
        return header.filled + (is_short or not header.names[0]) >= usual

    best = max(candidates, key=lambda h: (h.matches, is_wide(h), -h.row))
    # Export details, such as "Date,2024-05-01", lack only one cell of a table of three columns.
    after = (h for h in candidates[:20] if h.row > best.row and h.filled > best.filled)
    wider = next(after, best)
    is_set_apart = wider is not best and not any(grid.head[wider.row - 2])
    is_words = not any(name[:1].isdigit() for name in wider.names)
    return wider if not keys and is_set_apart and is_words else best


def position_of(name: str, names: Sequence[str]) -> int:
    """Where a column is. Case and spacing count only if that is all that tells two apart."""
    for plain in (text_of, folded):
        key = plain(name)
        positions = [index for index, other in enumerate(names) if plain(other) == key]
        if len(positions) == 1:
            return positions[0]
        if positions:
            numbers = " and ".join(str(position + 1) for position in positions[:2])
            raise InputError(f"Columns {numbers} are both named {name!r}. Rename one of them.")
    error = checks.unknown("column", name, filter(None, names))
    if not all(other.isascii() for other in names):
        hint = Argument("encoding", "cp1250")
        raise InputError(f"{error} If letters look wrong there, give an encoding: ", hint, ".")
    raise error
