"""Pieces of a command's output, each in two forms: values for JSON, and sections to read."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels.cli.reading.request import text_of
from bayesmodels.comparison.reading import strict
from bayesmodels.reporting import formats
from bayesmodels.reporting.sections import Column, Section, grade

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Part:
    """`data` stands in the JSON object under `key`, or under ``key[name]`` if it has a name."""

    key: str
    data: Any
    sections: Sequence[Section]
    name: str = ""
    plot: Callable[[], Figure] | None = None


def as_json(result: Mapping[str, Any], parts: Sequence[Part]) -> str:
    """Strict JSON, in ASCII, so that it is the same under every locale."""
    whole = dict(result)
    for part in parts:
        whole[part.key] = (
            {**whole.get(part.key, {}), part.name: part.data} if part.name else part.data
        )
    return json.dumps(strict(whole), indent=2, allow_nan=False)


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """One object a row. Its levels stand apart, since a factor can have any name."""
    cells = table.index.to_frame().to_dict("records")
    return [{"levels": c, **row} for c, row in zip(cells, table.to_dict("records"), strict=True)]


def dataset_values(study: xr.Dataset) -> dict[str, Any]:
    """The attributes, coordinates and variables, as numbers and lists."""
    items = {**study.attrs, **study.coords, **study.data_vars}
    return {str(name): np.asarray(values).tolist() for name, values in items.items()}


def spaced(rows: int, most: int) -> np.ndarray:
    """The positions of evenly spaced rows, the first and the last among them."""
    return np.unique(np.linspace(0, rows - 1, most).round().astype(int))


def index_column(table: pd.DataFrame, header: str = "", between: str = ", ") -> Column:
    """The rows' names, or their levels with something between them."""
    header = header or ", ".join(str(name) for name in table.index.names if name)
    names = (row if isinstance(row, tuple) else (row,) for row in table.index)
    return Column(header, [between.join(map(text_of, row)) for row in names], numeric=False)


def factor_column(header: str, logs: Any, errors: Any = 0.0) -> Column:
    """Bayes factors, from their logs and the errors of those."""
    return Column(header, [formats.factor(*pair) for pair in np.broadcast(logs, errors)])


def grade_column(logs: Any) -> Column:
    """Raftery's label of each log Bayes factor, with its direction."""
    return Column("Evidence", [grade(log) for log in logs], numeric=False)


def evidence_columns(table: pd.DataFrame) -> list[Column]:
    """Full Bayes with its error and label, and BIC's version if the table has it."""
    columns = [
        factor_column("Full Bayes", table["log_bf"], table["se"]),
        Column("Error", list(map(formats.error, table["se"]))),
        grade_column(table["log_bf"]),
    ]
    has_bic = "bic_log_bf" in table and table["bic_log_bf"].notna().any()
    return [*columns, factor_column("By BIC", table["bic_log_bf"])] if has_bic else columns


def estimates_section(
    heading: str, table: pd.DataFrame, header: str = "", note: str = ""
) -> Section:
    """Posterior means, standard deviations and intervals, averaged over models."""
    names = {"Mean": "mean", "SD": "sd", "2.5%": "eti95_lb", "97.5%": "eti95_ub"}
    columns = [
        Column(title, list(map(formats.estimate, table[name], table["sd"])))
        for title, name in names.items()
    ]
    if "inclusion_prob" in table:
        columns.append(Column("Included", list(map(formats.probability, table["inclusion_prob"]))))
    notes = [f"Posterior values, averaged over the hypotheses by their probabilities. {note}"]
    return Section(heading, (), [index_column(table, header), *columns], notes)


def bic_check_part(table: pd.DataFrame, shown: Sequence[str]) -> Part:
    """`Comparison.bic_check`; the text has only the rows named."""
    rows = table.loc[[name for name in shown if name in table.index]]
    logs = {
        "Full Bayes": "log_bf",
        "By BIC": "bic_log_bf",
        "Ratio": "log_ratio",
        "From prior": "prior_gap",
        "From approx.": "approximation_gap",
    }
    columns = [factor_column(header, rows[name]) for header, name in logs.items()]
    notes = [
        "Ratio is BIC's Bayes factor over the full one. It is the product of the part due to BIC's "
        "unit-information prior, and the part due to its approximation.",
        *(f"{name}: {note}." for name, note in rows["note"].items()),
    ]
    heading = f"BIC check, over {table['over'].iloc[0]}"
    section = Section(heading, (), [index_column(rows, "Hypothesis"), *columns], notes)
    return Part("bic_check", table.to_dict("index"), [section])
