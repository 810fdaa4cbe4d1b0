"""Counts by category, given whole or counted from columns."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.data import totals
from bayesmodels.data.columns import as_numbers
from bayesmodels.data.factors import Factor, Level, grid_codes
from bayesmodels.data.table import DataTable, complete_rows
from bayesmodels.errors import Argument, InputError, NotApplicable, keyword
from bayesmodels.records import Floats, RowCount

_COUNT_COLUMN = re.compile(r"n|counts?|freq(uency)?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Counts:
    """Counts with one axis a variable, and each variable's name and levels.

    `arrival` holds each observation's flat cell number, in the order of collection.
    `shown_orders` are those of each axis's levels in tables and figures.
    """

    values: Floats
    names: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    rows: RowCount | None = None
    arrival: np.ndarray | None = None
    shown_orders: Sequence[Sequence[int]] = ()

    def __post_init__(self) -> None:
        if min(self.values.shape) < 2:
            need = "at least 2 rows and 2 columns" if self.values.ndim > 1 else "2 or more counts"
            raise InputError(f"A table needs {need}, but this one is {self.size}.")
        checks.counts("Each count", self.values)
        checks.count("The table's total", self.values.sum(), 1)
        self.values.flags.writeable = False

    @property
    def size(self) -> str:
        return " × ".join(map(str, self.values.shape))

    @property
    def total(self) -> int:
        return int(self.values.sum())

    @property
    def is_labelled(self) -> bool:
        return self.names != ("",)

    @property
    def order(self) -> np.ndarray:
        if self.arrival is None:
            raise NotApplicable("Counts have no order. Give a table with one row an observation.")
        return self.arrival

    def as_shown(self) -> Counts:
        if not (orders := self.shown_orders):
            return self
        levels = tuple(
            tuple(own[i] for i in order) for own, order in zip(self.levels, orders, strict=True)
        )
        return Counts(self.values[np.ix_(*orders)], self.names, levels)

    def first(self, steps: int) -> Counts:
        """The first observations, among all the levels."""
        arrival = self.order[:steps]
        values = np.bincount(arrival, minlength=self.values.size).reshape(self.values.shape)
        rows = RowCount(len(arrival))
        return replace(self, values=values.astype(float), rows=rows, arrival=arrival)

    def resized(self, n: int) -> Counts:
        """About n observations in the same proportions."""
        return Counts(np.round(self.values * (n / self.total)), self.names, self.levels)


def _checked(counts: Counts) -> Counts:
    for axis, labels in enumerate(counts.levels):
        if len(set(labels)) < len(labels):
            raise InputError(f"The table's labels must differ, but are {checks.listed(labels)}.")
        totals.check_labelled_totals(np.moveaxis(counts.values, axis, 0), labels)
    return counts


def _numbered(size: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(size))


def one_way(counts: Any) -> Counts:
    """From a sequence. A mapping, Series or DataArray keeps its labels."""
    if isinstance(counts, Counts):
        return counts
    counts = counts.to_pandas() if hasattr(counts, "dims") else counts
    values = as_numbers(list(counts.values()) if isinstance(counts, Mapping) else counts, "counts")
    limits.within(len(values), limits.TABLE_CELLS, "categories")
    labels = tuple(map(str, counts.keys())) if hasattr(counts, "keys") else _numbered(len(values))
    return _checked(Counts(values, ("counts" if hasattr(counts, "keys") else "",), (labels,)))


def two_way(table: Any) -> Counts:
    """From nested lists or an array. A DataFrame or a DataArray keeps its labels."""
    if isinstance(table, Counts):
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
    limits.within(cells.size, limits.TABLE_CELLS, "cells")
    values = as_numbers(cells.ravel(), "table").reshape(cells.shape)
    frame = table.to_pandas() if hasattr(table, "dims") else table
    names, levels = ("row", "column"), tuple(map(_numbered, values.shape))
    if hasattr(frame, "axes"):
        names = str(frame.index.name or "row"), str(frame.columns.name or "column")
        levels = tuple(tuple(map(str, axis)) for axis in frame.axes)
    if (gaps := np.isnan(values).any(axis=1)).any():
        row = levels[0][gaps.argmax()]
        raise InputError(f"The row {row!r} has an empty cell. Write 0 for a count of none.")
    counts = _checked(Counts(values, names, levels))
    totals.check_margins(values)
    return counts


def successes_by_group(successes: Any, trials: Any) -> Counts:
    """Two groups' successes and failures, one row a group."""
    if isinstance(successes, Counts) and trials is None:
        return successes
    if trials is None or (np.ndim(successes) == 0 and not isinstance(successes, Mapping)):
        raise InputError(
            "successes and trials need the counts of two groups. One rate needs a BinomialTest."
        )
    labels = list(successes.keys()) if hasattr(successes, "keys") else ["group 1", "group 2"]
    if hasattr(trials, "keys") and hasattr(successes, "keys"):
        if set(trials.keys()) != set(labels):
            raise InputError(Argument("trials"), f" must have the labels {checks.listed(labels)}.")
        trials = [trials[label] for label in labels]
    hits, sizes = (
        as_numbers(list(given.values()) if isinstance(given, Mapping) else given, name)
        for name, given in (("successes", successes), ("trials", trials))
    )
    if not len(hits) == len(sizes) == len(set(map(str, labels))) == 2:
        raise InputError(
            "successes and trials each need the counts of two groups. More need a ContingencyTest."
        )
    pairs = [
        checks.outcome_counts(*group) for group in zip(hits.tolist(), sizes.tolist(), strict=True)
    ]
    values = np.array([[hit, size - hit] for hit, size in pairs], dtype=float)
    return Counts(values, ("group", "outcome"), (tuple(map(str, labels)), ("success", "failure")))


def successes_among(outcomes: Factor, success: Level | Sequence[Level] | None) -> Floats:
    """1 for each success, 0 for each failure and NaN for a missing outcome."""
    levels, name = checks.listed(outcomes.levels), outcomes.name
    if len(outcomes.codes) == len(outcomes.levels) == 2:
        raise InputError(
            f"Each of {levels} has one row, so the rows seem to be totals and not trials. Give the "
            "numbers of successes and of trials."
        )
    words = [str(level).casefold() for level in outcomes.levels]
    if success is not None:
        named = success if isinstance(success, list | tuple) else [success]
        counted = {outcomes.position(level) for level in named}
    elif set(words) <= {"0", "1", "0.0", "1.0", "false", "true"}:
        counted = {at for at, word in enumerate(words) if word in ("1", "1.0", "true")}
    else:
        raise InputError(
            f"Column {name!r} holds {levels}. Name the success with ", keyword("success"), "."
        )
    if len(words) - len(counted) > 1:
        raise InputError(
            f"Column {name!r} has more than one kind of failure among {levels}. Recode them as "
            "one, or leave some out as missing."
        )
    return np.where(outcomes.codes < 0, np.nan, np.isin(outcomes.codes, list(counted)))


def outcomes_by_group(
    table: DataTable,
    outcome: str,
    group: str,
    success: Level | None,
    levels: Sequence[Level] | None,
) -> Counts:
    """`successes_by_group`, from one row a trial."""
    found = table.factor(outcome)
    is_coded = set(found.levels) <= {0, 1}
    if len(found.levels) > 2 or (success is None and not is_coded):
        raise InputError(
            f"{outcome!r} must have two outcomes, and has {checks.listed(found.levels)}. "
            "Name the one that counts with ",
            keyword("success"),
            ".",
        )
    if len(found.levels) < 2:
        raise InputError(f"Every {outcome!r} is the same, so give the counts of the two groups.")
    first = found.position(max(found.levels, key=bool) if success is None else success)
    order = [found.levels[first], found.levels[1 - first]]
    counts = tabulate(table, (group, outcome), None, {"levels": levels, "success": order})
    if len(counts.values) != 2:
        raise InputError(
            f"{group!r} has {len(counts.values)} groups. Name two with ",
            keyword("levels"),
            ", or use a contingency test.",
        )
    return counts


def tabulate(
    table: DataTable,
    names: Sequence[str],
    counts: str | None,
    levels: Mapping[str, Sequence[Level] | None],
) -> Counts:
    """From one row an observation, or from one row a cell with a column of counts.

    `levels` maps each variable's argument, such as "row_levels", to the levels to use.
    """
    if len(set(map(str, names))) < len(names):
        raise InputError(f"The variables must be different columns, but both are {names[0]!r}.")
    factors, faults = [], {}
    for name, (argument, chosen) in zip(names, levels.items(), strict=True):
        factor = table.factor(name)
        faults[f"without {name}"] = factor.codes < 0
        if chosen is not None:
            factor = factor.reordered(factor.positions(argument, chosen))
            faults[f"at other levels of {name}"] = factor.codes < 0
        factors.append(factor)
    kept, rows = complete_rows(table.size, faults)
    # A level that only incomplete rows have would otherwise add an empty line to the table.
    factors = [
        factor.select(kept) if chosen is None else replace(factor, codes=factor.codes[kept])
        for factor, chosen in zip(factors, levels.values(), strict=True)
    ]
    shape = _shape(factors)
    cells, size = grid_codes(factors, rows.used)
    about = tuple(f.name for f in factors), tuple(tuple(map(str, f.levels)) for f in factors), rows
    orders = [factor.shown_order for factor in factors]
    occurrences = np.bincount(cells, minlength=size).reshape(shape)
    if counts is None:
        _check_observations(occurrences, table.names)
        return Counts(occurrences.astype(float), *about, cells, orders)
    weights = table.numbers(counts)
    if (gaps := np.isnan(weights)).any():
        row = table.row(int(gaps.argmax()))
        raise InputError(f"Row {row} has no count in {counts!r}. Write 0 for a count of none.")
    checks.counts(f"Each count in {counts!r}", weights)
    if any(chosen is None for chosen in levels.values()):
        _check_every_cell(occurrences, factors)
    return _checked(
        Counts(np.bincount(cells, weights[kept], size).reshape(shape), *about, None, orders)
    )


def _shape(factors: Sequence[Factor]) -> list[int]:
    for factor in factors:
        if len(factor.levels) < 2:
            raise InputError(
                f"{factor.name!r} needs two or more different levels, but has: "
                f"{checks.listed(factor.levels)}."
            )
    shape = [len(factor.levels) for factor in factors]
    way_out = "Is one of the columns not a category?"
    limits.within(math.prod(shape), limits.TABLE_CELLS, "cells", way_out)
    return shape


def _check_observations(occurrences: np.ndarray, columns: Sequence[str]) -> None:
    """Rows that stand for cells, and not for observations, occur equally often in each."""
    is_even = occurrences.size > 3 and not np.ptp(occurrences)
    has_counts = is_even and any(map(_COUNT_COLUMN.fullmatch, columns))
    if occurrences.max() == 1 or has_counts:
        times = "once" if occurrences.max() == 1 else f"{occurrences.max():,} times"
        raise InputError(
            f"Each cell occurs {times}, so the rows seem to be cells and not observations. Name "
            "their column of counts with ",
            keyword("counts"),
            ".",
        )


def _check_every_cell(occurrences: np.ndarray, factors: Sequence[Factor]) -> None:
    """Among rows of counts, a mistyped label leaves cells without one."""
    if not occurrences.all():
        empty = np.unravel_index(occurrences.argmin(), occurrences.shape)
        cell = ", ".join(
            f"{factor.name} = {checks.shown(factor.levels[index])}"
            for factor, index in zip(factors, empty, strict=True)
        )
        raise InputError(
            f"The cell {cell} has no row. Correct the labels or, if its count is 0, add that "
            "row or list the levels in ",
            keyword("row_levels"),
            " and ",
            keyword("column_levels"),
            ".",
        )
