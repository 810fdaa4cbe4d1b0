"""One, two or paired samples, cleaned and lined up."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayesmodels import checks, limits
from bayesmodels.analytic.sample_statistics import Moments
from bayesmodels.data.columns import as_numbers
from bayesmodels.data.factors import Factor, Level, cell_means
from bayesmodels.data.observations import Observations
from bayesmodels.data.pairing import partners
from bayesmodels.data.subjects import seems_renumbered
from bayesmodels.data.table import DataTable, complete_rows
from bayesmodels.errors import Argument, InputError, NotApplicable, keyword
from bayesmodels.records import Floats, Numbers, RowCount


@dataclass(frozen=True, eq=False)
class Samples:
    """Complete values of x and perhaps y.

    Attributes
    ----------
    rows : RowCount, optional
        None where the values only stand in for a published summary.
    matching : str
        How values were paired or averaged, such as "by ID".
    arrival : ndarray, optional
        For independent samples, whether each observation, in the order of collection, is y's.
    levels : tuple of str
        The levels of a group column that x and y stand for.
    is_sorted : bool
        Whether x is first only because its level sorts first.
    is_selection : bool
        Whether the values are part of data that were checked as a whole.
    controls : ndarray, optional
        For pairs, further variables, one a column.
    outcome : str
        The column of values, if they come from a long table.
    group : Factor, optional
        Its column of groups, with x's level first.
    """

    x: Floats
    y: Floats | None
    paired: bool
    names: tuple[str, str]
    rows: RowCount | None
    matching: str = ""
    arrival: np.ndarray | None = None
    levels: tuple[str, ...] = ()
    is_sorted: bool = False
    is_selection: bool = False
    controls: Floats | None = None
    outcome: str = ""
    group: Factor | None = None

    @property
    def given(self) -> tuple[Floats, ...]:
        return (self.x,) if self.y is None else (self.x, self.y)

    @cached_property
    def groups(self) -> tuple[Floats, ...]:
        """The one or two sets of values that a t-test's likelihood describes."""
        return (self.x - self.given[-1],) if self.paired else self.given

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.groups)

    @property
    def steps(self) -> int:
        return len(self.x) if self.arrival is None else len(self.arrival)

    def in_words(self) -> str:
        text = f"{sum(map(len, self.groups)):,} {'pairs' if self.paired else 'values'}"
        text = text if self.rows else f"a published summary of {text}"
        how = "matched" if self.paired else "one"
        return f"{text}, {how} {self.matching}" if self.matching else text

    def observations(self) -> Observations:
        if self.y is None:
            return Observations(self.names[0], self.x)
        sizes, group = [len(self.x), len(self.y)], self.group or Factor("", self.names, np.zeros(0))
        sides = replace(group, codes=np.repeat([0, 1], sizes))
        subject = (
            Factor("", tuple(range(sizes[0])), np.tile(np.arange(sizes[0]), 2))
            if self.paired
            else None
        )
        return Observations(self.outcome, np.append(self.x, self.y), [sides], {}, subject)

    def first(self, steps: int) -> Samples:
        """The first observations, or pairs."""
        arrival = None if self.arrival is None else self.arrival[:steps]
        ends = (steps, steps) if arrival is None else ((~arrival).sum(), arrival.sum())
        x, y = self.x[: ends[0]], None if self.y is None else self.y[: ends[1]]
        rows = RowCount(min(steps, self.steps))
        controls = None if self.controls is None else self.controls[:steps]
        return replace(
            self, x=x, y=y, rows=rows, arrival=arrival, is_selection=True, controls=controls
        )

    def is_reverse_of(self, earlier: Samples) -> bool:
        """Whether x and y have changed places. Refused where their names leave that open."""
        before, now = (each.levels or each.names for each in (earlier, self))
        if self.y is None or now == before:
            return False
        is_unnamed = ("x", "y") in (before, now)
        is_crossed = not is_unnamed and (now[0] == before[1] or now[1] == before[0])
        if now != before[::-1] and (is_crossed or self.is_sorted or earlier.is_sorted):
            raise InputError(
                f"The batch compares {now[0]} with {now[1]}, and the earlier test {before[0]} with "
                f"{before[1]}. Name the groups alike, or give both in the same order with ",
                keyword("levels"),
                ".",
            )
        return now == before[::-1]

    def swapped(self) -> Samples:
        """With y as x, and x as y."""
        arrival = None if self.arrival is None else ~self.arrival
        y, x = self.given
        names, levels = self.names[::-1], self.levels[::-1]
        group = self.group and replace(self.group, levels=self.group.levels[::-1])
        return replace(self, x=x, y=y, names=names, levels=levels, arrival=arrival, group=group)


def in_order(samples: Samples | None) -> Samples:
    """The raw data of a test that may have been made from a statistic."""
    if samples is None or samples.rows is None:
        raise NotApplicable("A statistic has no raw data in the order of collection.")
    return samples


def _names(x: object, y: object) -> tuple[str, str]:
    first, second = (getattr(values, "name", None) for values in (x, y))
    if y is None:
        return str(first or "x"), ""
    return (str(first), str(second)) if first and second and first != second else ("x", "y")


def one_sample(x: Numbers, argument: str = "x") -> Samples:
    values = as_numbers(x, argument)
    kept, rows = complete_rows(len(values), {"missing": np.isnan(values)})
    return Samples(values[kept], None, False, _names(x, None), rows)


def side_by_side(groups: Sequence[Floats]) -> np.ndarray:
    """The order of the joined groups' values, if each group grew at a steady rate."""
    times = np.concatenate([np.arange(len(values)) / max(len(values), 1) for values in groups])
    return np.argsort(times, kind="stable")


def as_samples(x: Numbers | Samples, y: Numbers | None, paired: bool) -> Samples:
    """From a test's arguments."""
    if isinstance(x, Samples):
        if y is not None or paired != x.paired:
            raise InputError("y and paired cannot be changed here. Make the test afresh.")
        return x
    if y is not None:
        return (paired_samples if paired else independent_samples)(x, y)
    if paired:
        raise InputError(Argument("paired", True), " needs both x and y.")
    return one_sample(x)


def independent_samples(x: Numbers, y: Numbers) -> Samples:
    """Two groups, taken to have been collected side by side at a steady rate."""
    given = as_numbers(x, "x"), as_numbers(y, "y")
    first, second = (values[~np.isnan(values)] for values in given)
    arrival = side_by_side([first, second]) >= len(first)
    size = len(given[0]) + len(given[1])
    rows = RowCount(size).dropping("missing", size - len(arrival))
    return Samples(first, second, False, _names(x, y), rows, arrival=arrival)


def paired_samples(
    x: Numbers, y: Numbers, controls: Mapping[str, Numbers] | None = None
) -> Samples:
    """Pairs, matched by their labels if both have them. A row is a label, or a position."""
    first, second = as_numbers(x, "x"), as_numbers(y, "y")
    partner, matching = partners(x, y, (len(first), len(second)))
    found = partner >= 0
    labels = len(first) + len(second) - int(found.sum())
    first, second = first[found], second[partner[found]]
    complete = ~(np.isnan(first) | np.isnan(second))
    rows = RowCount(labels).dropping("without a partner", labels - len(first))
    rows = rows.dropping("incomplete", (~complete).sum())
    pairs = Samples(first[complete], second[complete], True, _names(x, y), rows, matching)
    if not controls:
        return pairs
    columns = []
    for name, given in controls.items():
        values = as_numbers(given, name)
        places = partners(x, given, (len(found), len(values)))[0][found][complete]
        columns.append(np.where(places >= 0, values[places], np.nan))
    kept = ~np.isnan(columns).any(axis=0)
    rows, others = (
        rows.dropping("without a control", int((~kept).sum())),
        np.transpose(columns)[kept],
    )
    return replace(pairs, x=pairs.x[kept], y=pairs.given[1][kept], rows=rows, controls=others)


def samples_from_summaries(groups: Sequence[tuple[object, object, object]]) -> Samples:
    """Stand-ins with each group's mean, SD and size, which are all that a normal model sees."""
    values = []
    for suffix, (mean, sd, n) in zip(("", "2"), groups, strict=False):
        size = checks.count(f"n{suffix}", n, 2)
        limits.within(size, limits.ROWS, "values")
        scores = special.ndtri((np.arange(size) + 0.5) / size)
        scale = checks.positive(f"sd{suffix}", sd) / scores.std(ddof=1)
        values.append(checks.finite(f"mean{suffix}", mean) + scale * scores)
    first, *second = values
    names = ("x", "y" if second else "")
    return Samples(first, second[0] if second else None, False, names, None, is_selection=True)


def samples_from_table(
    table: DataTable,
    outcome: str,
    group: str | None,
    levels: Sequence[Level] | None,
    subject: str | None,
    paired: bool | None,
) -> Samples:
    """From a long table. With a subject, each one's rows in a group are averaged."""
    paired = None if paired is None else checks.flag("paired", paired)
    values, faults = table.numbers(outcome), {}
    sides, names = Factor("", ("",), np.zeros(table.size, dtype=int)), (str(outcome), "")
    if group is not None:
        sides = _two_levels(table.factor(group), levels)
        names = f"{group} {sides.levels[0]}", f"{group} {sides.levels[1]}"
        faults[f"without {group}"] = table.factor(group).codes < 0
        faults[f"at other levels of {group}"] = sides.codes < 0
    elif levels is not None:
        raise InputError(Argument("levels"), " needs the ", Argument("group"), " that they are of.")
    faults[f"without {outcome}"] = np.isnan(values)
    if subject is not None:
        faults[f"without {subject}"] = table.factor(subject).codes < 0
    kept, rows = complete_rows(table.size, faults)
    values, side, matching = values[kept], sides.codes[kept], ""
    about: dict[str, Any] = {"levels": tuple(map(str, sides.levels)), "is_sorted": levels is None}
    about |= {"outcome": str(outcome), "group": replace(sides, codes=sides.codes[:0])}
    if subject is not None:
        who = table.factor(subject).codes[kept]
        cells, means = _subject_means(values, 2 * who + side if paired is False else who, side)
        is_averaged = int((~np.isnan(means)).sum()) < len(values)
        matching = f"by {subject}{' (means of several rows)' * is_averaged}"
        if (in_both := ~np.isnan(means).any(axis=1)).any():
            if paired is None:
                _check_pairs(in_both, table.factor(subject), sides)
            rows = rows.dropping("without a partner", (~in_both[cells // 2]).sum())
            x, y = means[in_both].T
            return Samples(x, y, True, names, rows, matching, **about)
        values, side = np.nanmax(means, axis=1), np.isnan(means[:, 0]).astype(int)
    if paired:
        raise InputError(
            Argument("paired", True),
            " needs a ",
            Argument("subject"),
            " column, whose ids occur at both levels.",
        )
    if group is None:
        return Samples(values, None, False, names, rows, matching)
    x, y = values[side == 0], values[side == 1]
    return Samples(x, y, False, names, rows, matching, side == 1, **about)


def _two_levels(factor: Factor, levels: Sequence[Level] | None) -> Factor:
    if levels is None and len(factor.levels) != 2:
        raise InputError(
            f"This test compares two groups, but {factor.name!r} has {len(factor.levels)}: "
            f"{checks.listed(factor.levels)}. Name two with ",
            keyword("levels"),
            ", or use an ANOVA.",
        )
    chosen = [0, 1] if levels is None else factor.positions("levels", levels)
    if len(chosen) != 2:
        raise InputError(Argument("levels"), f" must be two levels, not {checks.shown(levels)}.")
    return factor if levels is None else factor.reordered(chosen)


def _subject_means(values: Floats, who: np.ndarray, side: np.ndarray) -> tuple[np.ndarray, Floats]:
    """Each row's cell, and the means: one row a subject, in order of appearance, by side."""
    import pandas as pd

    subject, found = pd.factorize(who)
    cells = 2 * subject + side
    return cells, cell_means(values, cells, 2 * len(found)).reshape(-1, 2)


def _check_pairs(in_both: np.ndarray, subject: Factor, sides: Factor) -> None:
    """Ids that occur at both levels pair the rows only if nothing speaks against it."""
    counts = f"{in_both.sum():,} of the {len(in_both):,} ids in {subject.name!r}"
    if 2 * in_both.sum() < len(in_both):
        finding = f"Only {counts} have both levels of {sides.name!r}. Is that a typo?"
    elif not in_both.all() and seems_renumbered(subject, sides):
        finding = (
            f"The groups of {sides.name!r} seem to reuse ids: {counts} occur in both, and just "
            "the highest do not."
        )
    else:
        return
    raise InputError(
        f"{finding} If the groups are different people, give ",
        Argument("paired", False),
        "; if the others dropped out, give ",
        Argument("paired", True),
        ".",
    )
