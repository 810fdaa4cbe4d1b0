"""The tables and studies that follow a comparison, each as values for JSON and as sections."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayesmodels.errors import Argument, InputError
from bayesmodels.reporting import formats, tables
from bayesmodels.reporting.findings import Findings
from bayesmodels.reporting.sections import Column, Section, ratio_columns
from bayesmodels.reporting.values import Json, dataset_values, records, strict

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.figure import Figure

EFFECT_SIZES = {
    "partial_eta_squared": "partial η²",
    "generalised_eta_squared": "generalised η²",
    "cohens_f": "Cohen's f",
}
_MOST_CELLS = 100
_ROWS_SHOWN = {"scale": 9, "n": 12}


@dataclass(frozen=True)
class FollowUp:
    """`data` stands in the JSON object under `key`, or under ``key[name]`` if it has a name."""

    key: str
    data: object
    sections: Sequence[Section]
    name: str = ""
    plot: Callable[[], Figure] | None = None


def marked[Table: pd.DataFrame](table: Table, kind: str, name: str = "", note: str = "") -> Table:
    """The table, which from now on tells a report what it is."""
    table.attrs.update(kind=kind, name=name, note=note)
    return table


def joined(result: Json, follow_ups: Sequence[FollowUp]) -> Json:
    """A result's values with those of its follow-ups."""
    whole = dict(result)
    for each in follow_ups:
        data = strict(each.data)
        whole[each.key] = {**whole.get(each.key, {}), each.name: data} if each.name else data
    return whole


def of(value: pd.DataFrame | xr.Dataset | FollowUp, leading: Sequence[str]) -> FollowUp:
    """`leading` names the hypotheses that a table of all of them is cut down to."""
    if isinstance(value, FollowUp):
        return value
    kind = getattr(value, "attrs", {}).get("kind")
    if kind == "bic_check":
        return _bic_check(value, leading)
    if kind not in _BY_KIND:
        raise InputError(
            Argument("follow_ups"),
            " must hold what methods such as post_hoc, means or robustness return, "
            f"not this {type(value).__name__}.",
        )
    return _BY_KIND[kind](value)


def of_result(findings: Findings, data: Json, name: str) -> FollowUp:
    """A planned contrast."""
    facts, rows = findings.description.facts, findings.rows
    pairs = [*facts.items(), *((row.name, row.meaning) for row in rows if row.meaning)]
    names = Column("", [f"{row.name} over {findings.reference}" for row in rows[1:]], False)
    columns = [names, *ratio_columns(findings, [row.ratio for row in rows[1:]])]
    section = Section(f"Planned contrast: {name}", pairs, columns)
    return FollowUp("contrasts", data, [section], name)


def _effects(table: pd.DataFrame) -> FollowUp:
    # The result's own text already has the matched ones.
    if table.attrs["name"] == "matched":
        return FollowUp("effects", table.to_dict("index"), [])
    note = "All models with the term against all without it, as JASP does by default."
    columns = [tables.index_column(table, "Term"), *tables.evidence_columns(table)]
    section = Section("Bayes factors for each effect, over all models", (), columns, [note])
    return FollowUp("effects_over_all_models", table.to_dict("index"), [section])


def _post_hoc(table: pd.DataFrame) -> FollowUp:
    columns = [
        tables.index_column(table, "Pair", " − "),
        Column("Difference", [f"{value:.4g}" for value in table["difference"]]),
        *tables.evidence_columns(table),
        Column("P(differ)", list(map(formats.probability, table["posterior_prob"]))),
    ]
    notes = [
        "Above 1 favours a difference. The Bayes factors are uncorrected; P(differ) starts from "
        f"prior odds of {table['prior_odds'].iloc[0]:.3g}, corrected for the number of pairs. "
        f"{table.attrs['note']}"
    ]
    if dropped := table["dropped"].max():
        notes.append(f"Up to {dropped:,} subjects a pair were dropped as incomplete.")
    factor = table.attrs["name"]
    section = Section(f"Post hoc: {factor}", (), columns, notes)
    return FollowUp("post_hoc", records(table), [section], factor)


def _simple_effects(table: pd.DataFrame) -> FollowUp:
    name, columns = (
        table.attrs["name"],
        [tables.index_column(table), *tables.evidence_columns(table)],
    )
    section = Section(f"Simple effects of {name}", (), columns, [table.attrs["note"]])
    return FollowUp("simple_effects", records(table), [section], name)


def _estimates(table: pd.DataFrame, heading: str, header: str = "") -> list[Section]:
    columns = [tables.index_column(table, header), *tables.estimate_columns(table)]
    return [Section(heading, (), columns, [table.attrs["note"]])]


def _means(table: pd.DataFrame) -> FollowUp:
    name = ", ".join(table.index.names)
    return FollowUp("means", records(table), _estimates(table, f"Means by {name}"), name)


def _descriptives(table: pd.DataFrame) -> FollowUp:
    shown, spread = table.head(_MOST_CELLS), table["sd"].where(table["sd"] > 0)
    # Cells of one response share their decimals, and variables each have their own.
    own = spread.head(_MOST_CELLS) if table.index.name == "variable" else spread * math.nan
    scales = own.fillna(spread.median()) / 3
    columns = [tables.index_column(shown), Column("n", [f"{n:,}" for n in shown["n"]])]
    for header, name in (("Mean", "mean"), ("SD", "sd"), ("Min", "min"), ("Max", "max")):
        cells = map(formats.estimate, shown[name], scales)
        columns.append(Column(header, [formats.MISSING if "nan" in c else c for c in cells]))
    notes = [f"These are the first {len(shown)} of {len(table):,}."] * (len(shown) < len(table))
    return FollowUp(
        "descriptives", records(table), [Section("Observed values", (), columns, notes)]
    )


def _coefficients(table: pd.DataFrame) -> FollowUp:
    kind = f"{table.attrs['name']} coefficients".strip()
    sections = _estimates(table, kind.capitalize(), "Term")
    return FollowUp(kind.replace(" ", "_"), table.to_dict("index"), sections)


def _simple_slopes(table: pd.DataFrame) -> FollowUp:
    name = f"{table.attrs['name']} by {', '.join(table.index.names)}"
    return FollowUp("simple_slopes", records(table), _estimates(table, f"Slopes of {name}"), name)


def _effect_sizes(table: pd.DataFrame) -> FollowUp:
    measure = table.attrs["name"]
    sections = _estimates(table, f"Effect sizes: {EFFECT_SIZES[measure]}", "Term")
    return FollowUp("effect_sizes", table.to_dict("index"), sections, measure)


def _diagnostics(table: pd.DataFrame) -> FollowUp:
    from bayesmodels.reporting.verdicts import Diagnostics

    return FollowUp("diagnostics", table.to_dict("index"), Diagnostics(table).sections())


def _bic_check(table: pd.DataFrame, shown: Sequence[str]) -> FollowUp:
    rows = table.loc[[name for name in shown if name in table.index]]
    logs = {
        "Full Bayes": "log_bf",
        "By BIC": "bic_log_bf",
        "Ratio": "log_ratio",
        "From prior": "prior_gap",
        "From approx.": "approximation_gap",
    }
    columns = [tables.factor_column(header, rows[name]) for header, name in logs.items()]
    notes = [
        "Ratio is BIC's Bayes factor over the full one. It is the product of the part due to BIC's "
        "unit-information prior, and the part due to its approximation.",
        *(f"{name}: {note}." for name, note in rows["note"].items()),
    ]
    heading = f"BIC check, over {table['over'].iloc[0]}"
    section = Section(heading, (), [tables.index_column(rows, "Hypothesis"), *columns], notes)
    return FollowUp("bic_check", table.to_dict("index"), [section])


def _study(study: xr.Dataset) -> FollowUp:
    kind = study.attrs["kind"]
    title, axis = ("Robustness", "scale") if kind == "robustness" else ("Sequential analysis", "n")
    names = [name for name in study.data_vars if study[name].dims == (axis,)]
    table, size = study[names].to_dataframe(), study.sizes[axis]
    table = table.loc[table["log_bf"].notna().idxmax() :]
    shown = table.iloc[tables.spaced(len(table), _ROWS_SHOWN[axis])]
    steps = [f"{value:,}" if axis == "n" else f"{value:.3g}" for value in shown.index]
    notes = [study.attrs["summary"]]
    if len(shown) < size:
        notes.append(f"These are {len(shown)} of {size:,} rows; the JSON has them all.")
    heading = f"{title}: {study.attrs['a']} over {study.attrs['b']}"
    heading += f", in {study.attrs['models']} models" if "models" in study.attrs else ""
    header = study.attrs["unit"].capitalize() if axis == "n" else "Prior scale"
    section = Section(heading, (), [Column(header, steps), *tables.evidence_columns(shown)], notes)

    def plot() -> Figure:
        from bayesmodels.reporting.plots import studies

        return (studies.sequential_figure if axis == "n" else studies.robustness_figure)(study)

    return FollowUp(kind, dataset_values(study), [section], plot=plot)


_BY_KIND: dict[object, Callable[..., FollowUp]] = {
    "effects": _effects,
    "post_hoc": _post_hoc,
    "simple_effects": _simple_effects,
    "descriptives": _descriptives,
    "means": _means,
    "coefficients": _coefficients,
    "simple_slopes": _simple_slopes,
    "effect_sizes": _effect_sizes,
    "diagnostics": _diagnostics,
    "robustness": _study,
    "sequential": _study,
}
