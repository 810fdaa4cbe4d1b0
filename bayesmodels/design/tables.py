"""Tables of counts, given whole or counted from two columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.design.columns import as_factor, as_frame, as_numbers, column
from bayesmodels.errors import InputError
from bayesmodels.records import Floats

MOST_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Table:
    """Counts, with the name and the levels of the rows and of the columns.

    `arrival` holds each observation's flat cell number, in the order of collection.
    """

    counts: Floats
    names: tuple[str, str]
    levels: tuple[tuple[str, ...], ...]
    dropped: int = 0
    arrival: np.ndarray | None = None

    def __post_init__(self) -> None:
        if min(self.counts.shape) < 2:
            raise InputError(
                "A table needs at least 2 rows and 2 columns, but this one is {} × {}.".format(
                    *self.counts.shape
                )
            )
        checks.counts("Each count", self.counts)
        checks.count("The table's total", self.counts.sum(), 1)
        self.counts.flags.writeable = False

    def first(self, steps: int) -> Table:
        """The first observations, among all the levels."""
        assert self.arrival is not None
        arrival = self.arrival[:steps]
        counts = np.bincount(arrival, minlength=self.counts.size).reshape(self.counts.shape)
        return replace(self, counts=counts.astype(float), arrival=arrival)


def as_table(table: Any) -> Table:
    """From nested lists or an array. A DataFrame or a DataArray keeps its labels."""
    if isinstance(table, Table):
        return table
    try:
        cells = np.asanyarray(table)
    except ValueError as error:
        raise InputError("The rows of table must all be equally long.") from error
    if cells.ndim != 2:
        raise InputError(
            "table must be rows of counts, such as [[12, 5], [7, 16]], not "
            f"{checks.shown(table)}. For raw observations, use ContingencyTest.from_data."
        )
    limits.within(cells.size, MOST_CELLS, "cells")
    counts = as_numbers(cells.ravel(), "table").reshape(cells.shape)
    frame = table.to_pandas() if hasattr(table, "dims") else table
    if not hasattr(frame, "axes"):
        numbers = tuple(tuple(str(i + 1) for i in range(size)) for size in counts.shape)
        return Table(counts, ("row", "column"), numbers)
    levels = tuple(tuple(map(str, axis)) for axis in frame.axes)
    names = str(frame.index.name or "row"), str(frame.columns.name or "column")
    labelled = Table(counts, names, levels)
    for labels, lines in zip(levels, (counts, counts.T), strict=True):
        if len(set(labels)) < len(labels):
            raise InputError(f"The table's labels must differ, but are {checks.listed(labels)}.")
        is_sum = np.array_equal(lines[-1], lines[:-1].sum(axis=0))
        if is_sum and labels[-1].casefold() in ("all", "total", "sum"):
            raise InputError(f"{labels[-1]!r} holds the table's totals. Leave them out.")
    return labelled


def _chosen(frame: Any, name: str, levels: Sequence[Any] | None) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the chosen levels: -1 if it is missing, -2 at another level."""
    factor = as_factor(column(frame, name), name)
    chosen = range(len(factor.levels)) if levels is None else [factor.position(v) for v in levels]
    if len(set(chosen)) < max(len(chosen), 2):
        found = checks.listed(factor.levels[index] for index in chosen)
        raise InputError(f"{name!r} needs two or more different levels, but has: {found}.")
    places = np.append(np.full(len(factor.levels), -2), -1)
    places[chosen] = range(len(chosen))
    return places[factor.codes], [str(factor.levels[index]) for index in chosen]


def cross_tabulate(
    data: Any,
    names: tuple[str, str],
    counts: str | None,
    levels: tuple[Sequence[Any] | None, Sequence[Any] | None],
) -> Table:
    """From one row an observation, or from one row a cell with a column of counts."""
    if names[0] == names[1]:
        raise InputError(f"rows and columns must be different columns, but both are {names[0]!r}.")
    frame = as_frame(data)
    sides = [_chosen(frame, name, chosen) for name, chosen in zip(names, levels, strict=True)]
    places = np.array([place for place, _ in sides])
    weights = np.ones(len(frame))
    if counts is not None:
        weights = as_numbers(column(frame, counts), f"Column {counts!r}")
        checks.counts(f"Each count in {counts!r}", weights)
    usable = places.min(axis=0) >= 0
    dropped = int(weights[places.min(axis=0) == -1].sum())
    codes, kept_levels = [], []
    for (place, labels), chosen in zip(sides, levels, strict=True):
        # A level that only incomplete rows have would otherwise add an empty line to the table.
        kept = np.bincount(place[usable], minlength=len(labels)) > (0 if chosen is None else -1)
        codes.append((np.cumsum(kept) - 1)[place[usable]])
        kept_levels.append(tuple(label for label, keep in zip(labels, kept, strict=True) if keep))
    height, width = map(len, kept_levels)
    limits.within(height * width, MOST_CELLS, "cells", "Is one of the columns not a category?")
    cells = codes[0] * width + codes[1]
    table = np.bincount(cells, weights[usable], height * width).reshape(height, width)
    arrival = cells if counts is None else None
    return Table(table, (str(names[0]), str(names[1])), tuple(kept_levels), dropped, arrival)
