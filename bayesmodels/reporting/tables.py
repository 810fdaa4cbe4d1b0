"""DataFrames of evidence and of estimates, as the columns of a printed table."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayesmodels.data.reading.request import text_of
from bayesmodels.reporting import formats
from bayesmodels.reporting.sections import Column, Section, grade_column

if TYPE_CHECKING:
    import pandas as pd

_MOST_PARAMETERS = 40


def spaced(rows: int, most: int) -> np.ndarray:
    """The positions of evenly spaced rows, the first and the last among them."""
    return np.unique(np.linspace(0, rows - 1, most).round().astype(int))


def index_column(table: pd.DataFrame, header: str = "", between: str = ", ") -> Column:
    """The rows' names, or their levels with something between them."""
    header = header or ", ".join(str(name) for name in table.index.names if name)
    names = (row if isinstance(row, tuple) else (row,) for row in table.index)
    return Column(header, [between.join(map(text_of, row)) for row in names], numeric=False)


def factor_column(header: str, logs: ArrayLike, errors: ArrayLike = 0.0) -> Column:
    """Bayes factors, from their logs and the errors of those."""
    return Column(header, [formats.factor(*pair) for pair in np.broadcast(logs, errors)])


def evidence_columns(table: pd.DataFrame) -> list[Column]:
    """Full Bayes with its error and label, and BIC's version if the table has it."""
    columns = [
        factor_column("Full Bayes", table["log_bf"], table["se"]),
        Column("Error", list(map(formats.error, table["se"]))),
        grade_column(table["log_bf"]),
    ]
    has_bic = "bic_log_bf" in table and table["bic_log_bf"].notna().any()
    if has_bic:
        columns.append(replace(factor_column("By BIC", table["bic_log_bf"]), is_bic=True))
    return columns


def estimate_columns(table: pd.DataFrame) -> list[Column]:
    """Posterior means and standard deviations, and the ends of the equal-tailed intervals."""
    lower, upper = (name for name in table.columns if name.startswith("eti"))
    tail = (100 - float(lower.removeprefix("eti").removesuffix("_lb"))) / 2
    names = {"Mean": "mean", "SD": "sd", f"{tail:g}%": lower, f"{100 - tail:g}%": upper}
    columns = [
        Column(title, list(map(formats.estimate, table[name], table["sd"])))
        for title, name in names.items()
    ]
    if "inclusion_prob" in table:
        columns.append(Column("Included", list(map(formats.probability, table["inclusion_prob"]))))
    return columns


def parameters_section(name: str, summary: pd.DataFrame) -> Section:
    """One hypothesis's rows of `posterior_summary`."""
    shown = summary.head(_MOST_PARAMETERS)
    notes = ["The last two columns bound the 95% equal-tailed credible interval."]
    if len(shown) < len(summary):
        notes.append(f"posterior_summary() lists {len(summary) - len(shown):,} more.")
    columns = [index_column(shown, "Parameter"), *estimate_columns(shown)]
    return Section(f"Estimates under {name}", (), columns, notes)
