"""The table and the paragraph of several tests, from their summary."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bayesmodels.reporting import formats
from bayesmodels.reporting.sections import Column, Section
from bayesmodels.reporting.tables import evidence_columns

if TYPE_CHECKING:
    import pandas as pd

TITLE = "Bayes factors of several tests"
MOST_LISTED = 60
_MOST_NAMED = 8
_UNCORRECTED = "No Bayes factor is corrected for the number of tests."


def _count(tests: int) -> str:
    return f"{tests:,} {'test was' if tests == 1 else 'tests were'} run."


def strongest(table: pd.DataFrame, most: int) -> pd.DataFrame:
    """All the rows in their order or, of too many, those with the largest Bayes factors."""
    return table if len(table) <= most else table.nlargest(most, "log_bf")


def sections(
    table: pd.DataFrame, tests: int, hypotheses: Sequence[tuple[str, str]]
) -> list[Section]:
    """`hypotheses` are those that all the tests have in common."""
    shown = strongest(table, MOST_LISTED)
    columns = [Column("Test", list(shown.index), numeric=False), *evidence_columns(shown)]
    comparisons = list(dict.fromkeys(table["comparison"]))
    notes = [f"{_count(tests)} {_UNCORRECTED}"]
    if len(comparisons) == 1:
        notes.insert(0, f"Each Bayes factor is of {comparisons[0]}.")
    else:
        columns.append(Column("Compares", list(shown["comparison"]), numeric=False))
    if len(shown) < len(table):
        notes.append(f"These are the largest {len(shown)} of {len(table):,}. The summary has all.")
    parts = [
        Section("Hypotheses", hypotheses),
        Section("Bayes factors", (), columns, notes),
        Section("Data", list(shown["data"].items())),
    ]
    return [part for part in parts if part.pairs or part.columns]


def paragraph(table: pd.DataFrame, tests: int, hypotheses: Sequence[tuple[str, str]]) -> str:
    """How many Bayes factors lie above 3, below 1/3 and between, with the first few of each."""
    logs, bound = table["log_bf"], math.log(3)
    sentences = [_count(tests), _UNCORRECTED]
    if hypotheses:
        stated = " and ".join(f"{name}: {meaning}" for name, meaning in hypotheses)
        sentences.append(f"The hypotheses were {stated}.")
    for rows, finding in (
        (table[logs > bound], "above 3"),
        (table[logs < -bound], "below 1/3"),
        (table[abs(logs) <= bound], "between 1/3 and 3, which is weak evidence"),
    ):
        if len(rows):
            named = rows.loc[abs(rows["log_bf"]).sort_values(ascending=False).index[:_MOST_NAMED]]
            values = "; ".join(
                f"{name}, BF = {formats.typeset(formats.factor(row.log_bf, row.se, 3))}"
                for name, row in named.iterrows()
            )
            rest = f"; and {len(rows) - len(named):,} more" * (len(rows) > len(named))
            sentences.append(
                f"Of the {len(table):,} Bayes factors, {len(rows):,} "
                f"{'was' if len(rows) == 1 else 'were'} {finding} ({values}{rest})."
            )
    return " ".join(sentences)
