"""Finding the header: the row, sheet and separator at which the wanted columns appear."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from bayesmodels import checks
from bayesmodels.data.reading.request import Request, folded, text_of
from bayesmodels.data.reading.sources import HEAD_ROWS, Layout
from bayesmodels.errors import InputError


@dataclass(frozen=True)
class Header:
    """A row of column names, and how many of the wanted ones it has."""

    grid: Layout
    row: int
    names: tuple[str, ...]
    matches: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.names))

    @property
    def merit(self) -> tuple[int, bool, int]:
        """Ranks separators. A lone column of decimal commas must not be split at them."""
        fitting = sum(len(row) == len(self.names) for row in self.grid.head[self.row :])
        return self.matches, self.filled > 1, fitting


def find_header(grids: Sequence[Layout], wanted: Sequence[str], request: Request) -> Header:
    """The best header. Two sheets that would both do are refused."""
    if request.header_row and request.header_row > HEAD_ROWS:
        raise InputError(f"--header-row must be at most {HEAD_ROWS}, not {request.header_row}.")
    keys = set(map(folded, wanted))
    found = [header for grid in grids if (header := _in_grid(grid, keys, request))]
    if not found:
        raise InputError(f"{request.path!r} has no row of column names.")
    complete = [h.grid.sheet for h in found if h.grid.sheet and h.matches == len(keys)]
    if len(complete) > 1:
        raise InputError(
            f"The sheets {checks.listed(complete)} all have these columns. Choose one with --sheet."
        )
    return max(found, key=lambda header: header.merit)


def _in_grid(grid: Layout, keys: set[str], request: Request) -> Header | None:
    candidates = [
        Header(grid, number, tuple(map(text_of, row)), len(keys.intersection(map(folded, row))))
        for number, row in enumerate(grid.head, 1)
        if request.header_row in (None, number) and not any(number in s for s in request.skip_rows)
    ]
    widest = max((header.filled for header in candidates), default=0)
    if not widest:
        return None
    # A title has one cell, and may well be a column's name. R leaves one name of a header empty.
    return max(
        candidates, key=lambda h: (h.matches, h.filled > 1, h.filled >= max(widest - 1, 1), -h.row)
    )


def position_of(name: str, names: Sequence[str]) -> int:
    """Where a column is. Case and spacing count only if that is all that tells two apart."""
    for plain in (text_of, folded):
        positions = [index for index, other in enumerate(names) if plain(other) == plain(name)]
        if len(positions) == 1:
            return positions[0]
        if positions:
            numbers = " and ".join(str(position + 1) for position in positions[:2])
            raise InputError(f"Columns {numbers} are both named {name!r}. Rename one of them.")
    error = checks.unknown("column", name, filter(None, names))
    if not all(other.isascii() for other in names):
        raise InputError(f"{error} If letters look wrong there, give --encoding, such as cp1250.")
    raise error
