"""Wide data, one row a subject, made long."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels import checks
from bayesmodels.data.columns import as_numbers
from bayesmodels.data.factors import Level, as_factor
from bayesmodels.data.table import Tabular, as_frame, column
from bayesmodels.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def to_long(
    data: Tabular,
    within: Mapping[str, Sequence[Level]],
    columns: Sequence[str] | None,
    carried: Sequence[str],
    subject: str | None,
    outcome: str,
) -> tuple[pd.DataFrame, str]:
    """The long table, whose rows keep their wide labels, and the name of its subject column."""
    import pandas as pd

    frame = as_frame(data)
    if not isinstance(within, Mapping) or not within:
        raise InputError("within must map factors to their levels, such as {'time': [1, 2]}.")
    for name, levels in within.items():
        plain = isinstance(name, str) and pd.api.types.is_list_like(levels, allow_sets=False)
        plain = plain and all(pd.api.types.is_scalar(x) and not pd.isna(x) for x in levels)
        if not plain or len(set(levels)) < max(2, len(levels)):
            raise InputError(
                f"{name!r} needs two or more different levels, not {checks.shown(levels)}."
            )
    count = math.prod(map(len, within.values()))
    if columns is None and count <= frame.shape[1]:
        columns = ["_".join(map(str, cell)) for cell in itertools.product(*within.values())]
    if columns is None or not pd.api.types.is_list_like(columns, allow_sets=False):
        columns = []
    if not len(columns) == len(set(map(str, columns))) == count:
        raise InputError(f"The design has {count} cells, so it needs {count} different columns.")
    if subject is not None:
        column(frame, subject)
    names = [outcome, *within, *carried, "subject" if subject is None else str(subject)]
    if len(set(names)) < len(names):
        raise InputError(f"These must be different names: {checks.listed(names)}.")
    ids = (
        np.arange(len(frame))
        if subject is None
        else as_factor(column(frame, subject), subject).codes
    )
    if (repeated := pd.Series(ids).duplicated().to_numpy() & (ids >= 0)).any():
        raise InputError(
            f"Wide data has one row a subject, but row {frame.index[repeated.argmax()]} repeats an "
            f"id in {subject!r}. Give each subject an id of their own."
        )
    rows = np.repeat(np.arange(len(frame)), count)
    values = [as_numbers(column(frame, name), f"Column {name!r}") for name in columns]
    long: dict[str, object] = {outcome: np.column_stack(values).ravel()}
    cells = np.indices([len(levels) for levels in within.values()]).reshape(len(within), -1)
    for (name, levels), codes in zip(within.items(), cells, strict=True):
        long[name] = pd.Categorical.from_codes(np.tile(codes, len(frame)), list(levels))
    long |= {name: column(frame, name).array[rows] for name in carried}
    long[names[-1]] = rows + 1 if subject is None else column(frame, subject).array[rows]
    table = pd.DataFrame(long, index=frame.index[rows])
    table.attrs = frame.attrs
    return table, names[-1]


def check_in_formula(factors: Iterable[str], variables: Collection[str]) -> None:
    """A factor that the formula lacks would be averaged over, or ignored, unseen."""
    for name in factors:
        if name not in variables:
            raise InputError(f"The factor {name!r} is not in the formula.")
