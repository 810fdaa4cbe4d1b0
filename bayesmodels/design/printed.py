"""A printed ANOVA table of a balanced between-subject design, checked."""

from __future__ import annotations

import itertools
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.design.columns import as_frame, as_numbers, column
from bayesmodels.design.formula import Formula, label
from bayesmodels.errors import InputError
from bayesmodels.records import Floats

_ERROR_NAMES = ("error", "residual", "residuals")
_TOTAL_NAMES = ("total", "corrected total")


@dataclass(frozen=True, eq=False)
class PrintedTable:
    """Arrays follow the formula's terms; `cells` counts the cells among each term's factors."""

    formula: Formula
    ss: Floats
    df: Floats
    cells: Floats
    ss_error: float
    df_error: int


def read_table(table: Any) -> PrintedTable:
    frame = as_frame(table)
    limits.within(len(frame), limits.TERMS + 3, "sources")
    labels = column(frame, "source") if "source" in frame.columns else frame.index
    if not all(isinstance(source, str) for source in labels):
        raise InputError("The table must be indexed by source, such as 'A', 'B', 'A:B', 'Error'.")
    df, ss = (as_numbers(column(frame, name), f"Column {name!r}") for name in ("df", "ss"))
    rows: dict[frozenset[str], tuple[int, float]] = {}
    errors: list[tuple[int, float]] = []
    totals: list[tuple[int, float]] = []
    spellings = []
    for source, *values in zip(map(str.strip, labels), df, ss, strict=True):
        row = (
            checks.count(f"The df of {source!r}", values[0], 1),
            checks.between(f"The sum of squares of {source!r}", values[1], 0, 1e300),
        )
        if source.casefold() in _ERROR_NAMES + _TOTAL_NAMES:
            (errors if source.casefold() in _ERROR_NAMES else totals).append(row)
        elif source.casefold() in ("intercept", "(intercept)", "corrected model"):
            raise InputError(f"Leave the row {source!r} out: list the terms and 'Error'.")
        else:
            spellings.append([part.strip(" `") for part in re.split(r"[:*×✻✽∗]| [xX] ", source)])
            if rows.setdefault(frozenset(spellings[-1]), row) is not row:
                raise InputError(f"The table lists {source!r} twice.")
    if len(errors) != 1:
        raise InputError(
            f"The table needs exactly one 'Error' row, not {len(errors)}. Repeated measures need "
            "their raw data, or bm.bic.from_f."
        )
    formula = Formula.of("", spellings)
    _refuse_run_together(formula.variables)
    df, ss = np.array([rows[frozenset(term)] for term in formula.terms]).T
    levels = {name: rows[frozenset([name])][0] + 1 for name in formula.variables}
    cells = np.array([float(math.prod(levels[name] for name in term)) for term in formula.terms])
    printed = PrintedTable(formula, ss, df, cells, errors[0][1], errors[0][0])
    _check_balance(printed, levels, totals)
    return printed


def _refuse_run_together(factors: tuple[str, ...]) -> None:
    """A source such as "AB" or "A_by_B" would otherwise pass for a third factor."""
    bare = {re.sub(r"[\W_]", "", name).casefold(): name for name in factors}
    for first, second in itertools.permutations(bare, 2):
        for joined in (first + link + second for link in ("", "x", "by")):
            if joined in bare and joined not in (first, second):
                raise InputError(
                    f"{bare[joined]!r} looks like an interaction. Write it as "
                    f"'{bare[first]}:{bare[second]}' or, if it is a factor, rename it."
                )


def _check_balance(
    table: PrintedTable, levels: dict[str, int], totals: list[tuple[int, float]]
) -> None:
    for term, df in zip(table.formula.terms, table.df, strict=True):
        if df != (expected := math.prod(levels[name] - 1 for name in term)):
            raise InputError(
                f"The degrees of freedom don't add up: {label(term)} has {df:g}, but its main "
                f"effects imply {expected}."
            )
    rows, total = int(table.df.sum()) + table.df_error + 1, table.ss.sum() + table.ss_error
    limits.within(rows, limits.ROWS, "observations")
    if rows % (cells := math.prod(levels.values())):
        raise InputError(
            f"The degrees of freedom don't add up to a balanced design: {rows:,} observations "
            f"cannot fill {cells:,} cells equally. An unbalanced design needs its raw data."
        )
    if not table.ss_error > 1e-28 * total:
        raise InputError(
            "The error's sum of squares is 0, so there is no variation to test against."
        )
    for df_total, ss_total in totals:
        if df_total != rows - 1 or not math.isclose(ss_total, total, rel_tol=2e-3):
            raise InputError(
                f"The rows add up to df = {rows - 1} and ss = {total:.6g}, not to the total's "
                f"{df_total} and {ss_total:.6g}. An unbalanced design needs its raw data."
            )
