"""Columns of labels, and the cells that several of them make."""

from __future__ import annotations

import numbers
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks
from bayesmodels.data.reading.request import declaring, trusting
from bayesmodels.errors import Argument, InputError
from bayesmodels.records import Floats

if TYPE_CHECKING:
    import pandas as pd

type Level = Hashable

AS_CATEGORICAL = Argument("as_written", python="a pandas Categorical")
# Under this key of its attrs, a table that was read lists numbers that are unsafe as levels.
DOUBTFUL_LEVELS = "doubtful_levels"
# Under this one, it lists the columns whose levels are only in the order that reading gave them.
UNORDERED = "unordered"


@dataclass(frozen=True, eq=False)
class Factor:
    """A grouping column: its levels, and each row's level number (-1 where missing).

    Text that has no declared order is sorted, so that no sign or draw depends on the order of the
    rows. `appearance` then lists the levels as they first appear, which is how they are shown.
    """

    name: str
    levels: tuple[Level, ...]
    codes: np.ndarray
    appearance: tuple[Level, ...] = ()

    @property
    def shown_order(self) -> list[int]:
        """The levels' numbers, in the order in which tables and figures have them."""
        number = {level: index for index, level in enumerate(self.levels)}
        order = [number[level] for level in self.appearance if level in number]
        return order if len(order) == len(number) else list(range(len(number)))

    def as_shown(self) -> Factor:
        return self.reordered(self.shown_order)

    def select(self, rows: np.ndarray | slice) -> Factor:
        """Some rows, none of them missing, and only the levels that occur in them."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.levels)) > 0
        levels = tuple(level for level, keep in zip(self.levels, used, strict=True) if keep)
        return Factor(self.name, levels, (np.cumsum(used) - 1)[codes], self.appearance)

    def position(self, level: object) -> int:
        """The number of a level, given as it is in the data or as text."""
        for same in (_equal, _equal_as_text):
            for index, candidate in enumerate(self.levels):
                if same(candidate, level):
                    return index
        raise checks.unknown(f"level of {self.name!r} called", level, self.levels)

    def positions(self, argument: str, levels: Iterable[Level]) -> list[int]:
        """The numbers of two or more different levels, in the order given."""
        is_ordered = np.iterable(levels) and not isinstance(levels, str | set | frozenset)
        found = [self.position(level) for level in levels] if is_ordered else []
        if len(set(found)) < max(len(found), 2):
            raise InputError(
                Argument(argument),
                f" must list two or more different levels of {self.name!r}, "
                f"not {checks.shown(levels)}.",
            )
        return found

    def among(self, levels: Sequence[Level]) -> Factor:
        """With exactly these levels, in this order. Some may never occur, but none be left out."""
        known = Factor(self.name, tuple(levels), self.codes)
        number = np.array([*map(known.position, self.levels), -1])
        return Factor(self.name, known.levels, number[self.codes])

    def reordered(self, positions: Sequence[int]) -> Factor:
        """Only these levels, in this order. Rows at any other level become missing."""
        number = np.full(len(self.levels) + 1, -1)
        number[list(positions)] = range(len(positions))
        return Factor(self.name, tuple(self.levels[i] for i in positions), number[self.codes])


def _equal(first: object, second: object) -> bool:
    return np.ndim(second) == 0 and bool(first == second)  # type: ignore[arg-type]


def _equal_as_text(first: Any, second: Any) -> bool:
    try:
        return str(first) == str(second).strip() or float(first) == float(
            str(second).strip("%$€£¥")
        )
    except (TypeError, ValueError, OverflowError):
        return False


def as_factor(values: pd.Series, name: str) -> Factor:
    """A column as a factor. Levels are in a categorical's order, and otherwise sorted.

    Spaces around a level are dropped. Levels that differ only in case or inner spacing are
    refused, unless a categorical declares them.
    """
    import pandas as pd

    declared = isinstance(values.dtype, pd.CategoricalDtype)
    if not declared and (doubt := values.attrs.get(DOUBTFUL_LEVELS, {}).get(name)):
        raise _doubtful(name, *doubt)
    try:
        codes, found = pd.factorize(values, sort=declared)
    except TypeError as error:
        raise InputError(f"Column {name!r} must hold plain labels or numbers.") from error
    if found.dtype == np.float32:
        found = np.asarray(found).astype(str).astype(float)
    if found.dtype.kind == "f" and (codes < 0).any():
        # Whole numbers are floats only because some are missing.
        is_whole = all(level.is_integer() and abs(level) < 2**53 for level in found.tolist())
        found = found.astype(np.int64) if is_whole else found
    cleaned = [
        unicodedata.normalize("NFC", level).strip() if isinstance(level, str) else level
        for level in found.tolist()
    ]
    levels = [level for level in dict.fromkeys(cleaned) if level != ""]
    appearance: tuple[Level, ...] = ()
    if declared and name in values.attrs.get(UNORDERED, ()) and not values.cat.ordered:
        is_text = not all(re.fullmatch(r"[-+\d.,%]+", str(level)) for level in levels)
        appearance = tuple(cleaned[code] for code in pd.unique(codes) if code >= 0) * is_text
    if not declared:
        if twins := lookalikes(levels):
            raise InputError(
                f"Column {name!r} has the levels {twins[0]!r} and {twins[1]!r}, which differ only "
                "in case, spacing, type or rounding. Spell them alike or, if they are different "
                "groups, put the column in ",
                AS_CATEGORICAL,
                ".",
            )
        numeric = all(isinstance(level, numbers.Real) for level in levels)
        appearance = () if numeric else tuple(levels)
        levels = sorted(levels) if numeric else sorted(levels, key=str)
    number = {level: index for index, level in enumerate(levels)}
    recoded = np.array([*(number.get(level, -1) for level in cleaned), -1])
    return Factor(name, tuple(levels), recoded[codes], appearance)


def _doubtful(name: str, cited: str, word: str | None) -> InputError:
    start = f"Column {name!r} has {cited}. If "
    if word is None:
        return InputError(
            start, "they are the same, spell them alike; if not, give ", trusting(name), "."
        )
    missing = declaring(name, word)
    return InputError(
        start, "it marks a missing value, give ", missing, "; if not, ", trusting(name), "."
    )


def lookalikes[T](levels: Iterable[T], likeness: Callable[[T], Hashable] | None = None) -> list[T]:
    """The first two levels that are probably one level spelled in two ways, if there are any."""
    seen: dict[Hashable, T] = {}
    for level in levels:
        if (twin := seen.setdefault((likeness or _likeness)(level), level)) is not level:
            return [twin, level]
    return []


def _likeness(level: object) -> str:
    text = f"{level:.12g}" if isinstance(level, float) and level % 1 else str(level)
    return "".join(text.split()).casefold().removesuffix(".0")


def cell_codes(factors: Sequence[Factor]) -> tuple[np.ndarray, int]:
    """Each row's number among the combinations of levels that occur, and how many occur."""
    import pandas as pd

    codes, count = factors[0].codes, len(factors[0].levels)
    for factor in factors[1:]:
        codes, found = pd.factorize(codes * len(factor.levels) + factor.codes)
        count = len(found)
    return codes, count


def grid_codes(factors: Sequence[Factor], size: int) -> tuple[np.ndarray, int]:
    """Each row's number among all combinations, the last factor varying fastest, and how many."""
    codes, count = np.zeros(size, dtype=np.int64), 1
    for factor in factors:
        codes, count = codes * len(factor.levels) + factor.codes, count * len(factor.levels)
    return codes, count


def ranked_cells(factors: Sequence[Factor], size: int) -> tuple[np.ndarray, int]:
    """Each row's rank among the combinations of levels that occur, and how many occur."""
    codes, count = np.zeros(size, dtype=int), 1
    for factor in factors:
        codes, count = codes * len(factor.levels) + factor.codes, count * len(factor.levels)
        if count > 4 * size:
            found, codes = np.unique(codes, return_inverse=True)
            count = len(found)
    occurs = np.bincount(codes, minlength=count) > 0
    return (occurs.cumsum() - 1)[codes], int(occurs.sum())


def varies_within(grouping: Factor, values: np.ndarray) -> np.ndarray:
    """For each of the grouping's levels, whether its rows differ in these values."""
    example = np.empty(len(grouping.levels), dtype=values.dtype)
    example[grouping.codes] = values
    return np.bincount(grouping.codes, values != example[grouping.codes]) > 0


def cell_means(values: Floats, cells: np.ndarray, count: int) -> Floats:
    """The mean in each of some numbered cells; NaN in an empty one."""
    # Taking off one value first keeps the digits of data far from zero.
    origin = values[0] if len(values) else 0.0
    sums, sizes = np.bincount(cells, values - origin, count), np.bincount(cells, minlength=count)
    with np.errstate(invalid="ignore"):
        return origin + sums / sizes


def example_rows(cells: np.ndarray, count: int) -> np.ndarray:
    """One row of each of some numbered cells, all of which occur."""
    rows = np.empty(count, dtype=int)
    rows[cells] = np.arange(len(cells))
    return rows
