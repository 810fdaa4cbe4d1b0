"""DataFrames of evidence and of estimates, as the columns of a printed table."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayesmodels.reporting import formats, sections
from bayesmodels.reporting.phrases import joined, level, name, term
from bayesmodels.reporting.sections import Column, Section, fraction, worded

if TYPE_CHECKING:
    import pandas as pd

_MOST_PARAMETERS = 40


def spaced(rows: int, most: int) -> np.ndarray:
    """The positions of evenly spaced rows, the first and the last among them."""
    return np.unique(np.linspace(0, rows - 1, most).round().astype(int))


def index_column(table: pd.DataFrame, header: str = "", between: str = ", ") -> Column:
    """The rows' terms or levels, with something between those of one row."""
    factors = list(table.index.names)
    if header in ("Term", "Parameter", "Hypothesis"):
        return Column(
            header, [(term if header == "Term" else name)(row) for row in table.index], False
        )
    rows = (row if isinstance(row, tuple) else (row,) for row in table.index)
    cells = [joined(between, map(level, factors, row, [False] * len(row))) for row in rows]
    return Column(header or joined(", ", map(name, filter(None, factors))), cells, numeric=False)


def factor_column(header: str, logs: ArrayLike, errors: ArrayLike = 0.0) -> Column:
    """Bayes factors, from their logs and the errors of those."""
    return Column(header, [formats.factor(*pair) for pair in np.broadcast(logs, errors)])


def evidence_columns(table: pd.DataFrame, symbol: str = sections.BF10) -> list[Column]:
    """From the columns `log_bf`, `se` and perhaps `bic_log_bf`."""
    return sections.evidence_columns(
        table["log_bf"], table["se"], table.get("bic_log_bf", ()), symbol
    )


def alike(values: ArrayLike) -> list[str]:
    """Numbers with the same decimals, which give the typical one three digits."""
    typical = float(np.median(np.abs(values)))
    return [formats.estimate(value, typical / 10) for value in np.asarray(values).tolist()]


def interval_of(table: pd.DataFrame) -> tuple[str, str, str]:
    """The columns of an equal-tailed interval's ends, and its probability as a percentage."""
    lower, upper = (column for column in table.columns if column.startswith("eti"))
    return lower, upper, f"{lower.removeprefix('eti').removesuffix('_lb')}%"


def estimate_columns(table: pd.DataFrame) -> list[Column]:
    """Posterior means and standard deviations, and the ends of the equal-tailed intervals."""
    lower, upper, percent = interval_of(table)
    means, sds, lowers, uppers = (
        list(map(formats.estimate, table[key], table["sd"])) for key in ("mean", "sd", lower, upper)
    )
    intervals = [f"[{low}, {high}]" for low, high in zip(lowers, uppers, strict=True)]
    columns = [
        Column(worded("M", "Mean"), means),
        Column("SD", sds),
        Column(f"{percent} CrI", intervals),
    ]
    for key, header in (("odds_ratio", "Odds ratio"), ("ratio", "Ratio")):
        if key in table:
            rows = table[[key, f"{key}_lb", f"{key}_ub"]].to_numpy().tolist()
            cells = ["{:.3g} [{:.3g}, {:.3g}]".format(*row) if row[0] >= 0 else "" for row in rows]
            columns.append(Column(header, cells))
    if "inclusion_prob" in table:
        columns.append(probability_column("Included", table["inclusion_prob"]))
    return columns


def probability_column(header: str, values: Iterable[float]) -> Column:
    return Column(header, [fraction(formats.probability(value)) for value in values])


def parameters_section(hypothesis: str, summary: pd.DataFrame) -> Section:
    """One hypothesis's rows of `posterior_summary`."""
    shown = summary.head(_MOST_PARAMETERS)
    notes = ["Posterior means, with equal-tailed credible intervals."]
    if len(shown) < len(summary):
        notes.append(f"posterior_summary() lists {len(summary) - len(shown):,} more.")
    columns = [index_column(shown, "Parameter"), *estimate_columns(shown)]
    return Section(f"Estimates under {hypothesis}", (), columns, notes)
