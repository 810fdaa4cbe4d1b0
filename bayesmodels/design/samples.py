"""One, two or paired samples, cleaned and lined up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.design.columns import as_factor, as_frame, as_numbers, column
from bayesmodels.errors import InputError
from bayesmodels.records import Floats


@dataclass(frozen=True, eq=False)
class Samples:
    """Complete values of x and perhaps y.

    For independent samples, `arrival` tells for each observation in order whether it is y's.
    """

    x: Floats
    y: Floats | None
    paired: bool
    names: tuple[str, str]
    dropped: int
    pairing: str = ""
    arrival: np.ndarray | None = None

    @property
    def steps(self) -> int:
        return len(self.x) if self.arrival is None else len(self.arrival)

    def first(self, steps: int) -> Samples:
        """The first observations, or pairs."""
        if self.y is None or self.arrival is None:
            return replace(self, x=self.x[:steps], y=None if self.y is None else self.y[:steps])
        arrival = self.arrival[:steps]
        x, y = self.x[: (~arrival).sum()], self.y[: arrival.sum()]
        return replace(self, x=x, y=y, arrival=arrival)


def _names(x: Any, y: Any) -> tuple[str, str]:
    first, second = (getattr(values, "name", None) for values in (x, y))
    if y is None:
        return str(first or "x"), ""
    return (str(first), str(second)) if first and second and first != second else ("x", "y")


def _labels(values: Any) -> Any:
    if hasattr(values, "iloc"):
        return values.index
    return next(iter(getattr(values, "indexes", {}).values()), None)


def one_sample(x: Any) -> Samples:
    values = as_numbers(x, "x")
    kept = values[~np.isnan(values)]
    return Samples(kept, None, False, _names(x, None), len(values) - len(kept))


def independent_samples(x: Any, y: Any) -> Samples:
    """Two groups, taken to have been collected side by side at a steady rate."""
    given = as_numbers(x, "x"), as_numbers(y, "y")
    first, second = (values[~np.isnan(values)] for values in given)
    times = np.concatenate([np.arange(len(v)) / max(len(v), 1) for v in (first, second)])
    arrival = np.argsort(times, kind="stable") >= len(first)
    dropped = len(given[0]) + len(given[1]) - len(arrival)
    return Samples(first, second, False, _names(x, y), dropped, arrival=arrival)


def paired_samples(x: Any, y: Any) -> Samples:
    """Pairs, matched by index where the two share labels, and otherwise by position."""
    first, second = as_numbers(x, "x"), as_numbers(y, "y")
    if len(first) != len(second):
        raise InputError(
            f"Paired samples must be equally long, but x has {len(first)} values and y has "
            f"{len(second)}. Mark a missing value as NaN."
        )
    own, other = _labels(x), _labels(y)
    pairing, unmatched = "by position", 0
    if own is not None and other is not None and own.isin(other).any():
        pairing = "by index"
        if not own.equals(other):
            if not (own.is_unique and other.is_unique):
                raise InputError(
                    "x and y have different indexes with repeats, so cannot be paired."
                )
            partner = other.get_indexer(own)
            second, unmatched = np.where(partner < 0, np.nan, second[partner]), (partner < 0).sum()
    return _complete_pairs(first, second, _names(x, y), pairing, int(unmatched))


def _complete_pairs(
    x: Floats, y: Floats, names: tuple[str, str], pairing: str, dropped: int
) -> Samples:
    complete = ~(np.isnan(x) | np.isnan(y))
    return Samples(x[complete], y[complete], True, names, dropped + int((~complete).sum()), pairing)


def samples_from_table(
    data: Any,
    outcome: str,
    group: str | None,
    levels: Sequence[Any] | None,
    subject: str | None,
    paired: bool | None,
) -> Samples:
    """From a long table. With a subject, each one's rows in a group are averaged."""
    frame = as_frame(data)
    values = as_numbers(column(frame, outcome), f"Column {outcome!r}")
    if group is None:
        if levels is not None:
            raise InputError("levels needs the group column that they belong to.")
        side, names = np.zeros(len(values), dtype=int), (str(outcome), "")
    else:
        side, names = _sides(frame, group, levels)
    relevant = side != _OTHER_LEVEL
    usable = (side >= 0) & ~np.isnan(values)
    pairing = ""
    if subject is not None:
        who = as_factor(column(frame, subject), subject).codes
        usable &= who >= 0
    dropped = int((relevant & ~usable).sum())
    values, side = values[usable], side[usable]
    if subject is not None:
        ids = 2 * who[usable] + side if paired is False else who[usable]
        means = _subject_means(values, ids, side)
        rows_each = " (means of several rows)" if (~np.isnan(means)).sum() < len(values) else ""
        pairing = f"by {subject}{rows_each}"
        if (in_both := ~np.isnan(means).any(axis=1)).any():
            if 2 * in_both.sum() < len(means) and not paired:
                raise InputError(
                    f"Only {in_both.sum()} of the {len(means)} subjects in {subject!r} have both "
                    f"levels of {group!r}. Is that a typo, or are ids reused between groups? "
                    "If the others dropped out, ask for a paired test."
                )
            lost = len(set(who[relevant & (who >= 0)])) - len(means)
            return _complete_pairs(means[:, 0], means[:, 1], names, pairing, lost)
        values, side = np.nanmax(means, axis=1), np.isnan(means[:, 0]).astype(int)
    if group is None:
        return Samples(values, None, False, names, dropped, pairing)
    return Samples(values[side == 0], values[side == 1], False, names, dropped, pairing, side == 1)


_OTHER_LEVEL = -2


def _sides(
    frame: Any, group: str, levels: Sequence[Any] | None
) -> tuple[np.ndarray, tuple[str, str]]:
    """For each row: 0 for x, 1 for y, -1 for a missing group, or `_OTHER_LEVEL`."""
    factor = as_factor(column(frame, group), group)
    if levels is None and len(factor.levels) != 2:
        raise InputError(
            f"A t-test compares two groups, but {group!r} has {len(factor.levels)}: "
            f"{checks.listed(factor.levels)}. Name two levels, or use an ANOVA."
        )
    if levels is not None and (isinstance(levels, str | set) or not np.iterable(levels)):
        raise InputError(f"levels must be a pair of levels, not {checks.shown(levels)}.")
    chosen = [0, 1] if levels is None else [factor.position(level) for level in levels]
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise InputError(f"levels must be two different levels, not {checks.shown(levels)}.")
    side = np.append(np.full(len(factor.levels), _OTHER_LEVEL), -1)
    side[chosen] = 0, 1
    first, second = (f"{group} {factor.levels[index]}" for index in chosen)
    return side[factor.codes], (first, second)


def _subject_means(values: Floats, who: np.ndarray, side: np.ndarray) -> Floats:
    """One row a subject, in order of appearance, and one column a side."""
    import pandas as pd

    subject, found = pd.factorize(who)
    cell, size = 2 * subject + side, 2 * len(found)
    with np.errstate(invalid="ignore"):
        return (np.bincount(cell, values, size) / np.bincount(cell, minlength=size)).reshape(-1, 2)
