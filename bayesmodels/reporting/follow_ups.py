"""The tables and studies that follow a comparison, each as values for JSON and as sections."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from bayesmodels.data.observations import Descriptives
from bayesmodels.errors import Argument, InputError
from bayesmodels.reporting import follow_up_prose as prose
from bayesmodels.reporting import formats, observed, tables
from bayesmodels.reporting.contrast_words import WEIGHTS
from bayesmodels.reporting.findings import Findings
from bayesmodels.reporting.phrases import fill, name, series
from bayesmodels.reporting.result import ratio_columns, size_columns
from bayesmodels.reporting.sections import BF_INCL, Column, Section
from bayesmodels.reporting.style import Style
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
    """`data` stands in the JSON object under `key`, or under ``key[name]`` if it has a name.

    `sentence` gives its part of the paragraph, from the style and the response's name.
    """

    key: str
    data: object
    sections: Sequence[Section]
    name: str = ""
    plot: Callable[[], Figure] | None = None
    sentence: Callable[[Style, str], str] | None = None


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


def of_result(findings: Findings, data: Json, title: str) -> FollowUp:
    """A planned contrast."""
    facts, rows = dict(findings.description.facts), findings.rows
    if weights := findings.digest.statements.get(WEIGHTS):
        facts["Contrast"] = weights.topic
    pairs: list[tuple[str, str]] = [
        (label, facts[label]) for label in ("Contrast", "Estimate", "Direction") if label in facts
    ]
    pairs += [(row.name, formats.short(row.meaning)) for row in rows if row.meaning]
    names = Column(
        "Comparison", [f"{row.name} over {findings.reference}" for row in rows[1:]], False
    )
    columns = [names, *ratio_columns(findings, [row.ratio for row in rows[1:]])]
    columns += size_columns([findings.digest.main.size]) * (len(rows) == 2)
    section = Section(
        fill("Planned contrast{} {}", ":" * (not title.isdigit()), name(title)), pairs, columns
    )
    return FollowUp("contrasts", data, [section], title, sentence=partial(prose.contrast, findings))


def _effects(table: pd.DataFrame) -> FollowUp:
    # The result's own text already has the matched ones.
    if table.attrs["name"] == "matched":
        return FollowUp("effects", table.to_dict("index"), [])
    note = "All models with the term against all without it, as JASP does by default."
    columns = [tables.index_column(table, "Term"), *tables.evidence_columns(table, BF_INCL)]
    section = Section("Bayes factors for each effect, over all models", (), columns, [note])
    sentence = partial(prose.all_models, table)
    return FollowUp("effects_over_all_models", table.to_dict("index"), [section], sentence=sentence)


def _post_hoc(table: pd.DataFrame) -> FollowUp:
    factor = table.attrs["name"]
    columns = [
        tables.index_column(table.rename_axis([factor] * 2), "Pair", " − "),
        Column("Difference", tables.alike(table["difference"])),
        *tables.evidence_columns(table),
        tables.probability_column("P(differ)", table["posterior_prob"]),
    ]
    notes: list[str] = [
        "Above 1 favours a difference. The Bayes factors are uncorrected; P(differ) starts from "
        f"prior odds of {table['prior_odds'].iloc[0]:.3g}, corrected for the number of pairs."
    ]
    if adjusted := re.fullmatch(r"(Each is adjusted for )(.*)\.", note := table.attrs["note"]):
        note = fill("{}{}.", adjusted[1], series(map(name, adjusted[2].split(", "))))
    notes += [note] * bool(note)
    if dropped := table["dropped"].max():
        notes.append(f"Up to {dropped:,} subjects a pair were dropped as incomplete.")
    section = Section(fill("Post hoc: {}", name(factor)), (), columns, notes)
    return FollowUp(
        "post_hoc", records(table), [section], factor, sentence=partial(prose.pairs, table)
    )


def _simple_effects(table: pd.DataFrame) -> FollowUp:
    title = table.attrs["name"]
    factor = name(title.removesuffix(f" by {prose.by_names(table)}"))
    columns = [tables.index_column(table), *tables.evidence_columns(table, BF_INCL)]
    heading = fill("Simple effects of {} by {}", factor, prose.by_names(table))
    note = fill("Above 1 favours an effect of {}. Each row rests on its own data alone.", factor)
    section = Section(heading, (), columns, [note])
    sentence = partial(prose.simple_effects, table, factor)
    return FollowUp("simple_effects", records(table), [section], title, sentence=sentence)


def _estimates(table: pd.DataFrame, key: str, title: str, heading: str, subject: str) -> FollowUp:
    """Of terms or of cells. `subject` is what the paragraph calls them."""
    of_terms = table.index.names == ["term"] and key not in ("means", "simple_slopes")
    names = tables.index_column(table, "Term" * of_terms)
    section = Section(heading, (), [names, *tables.estimate_columns(table)], [table.attrs["note"]])
    data = table.to_dict("index") if of_terms else records(table)
    return FollowUp(
        key, data, [section], title, sentence=partial(prose.estimates, table, subject, of_terms)
    )


def _means(table: pd.DataFrame) -> FollowUp:
    heading = fill("Means by {}", prose.by_names(table))
    return _estimates(table, "means", str(prose.by_names(table)), heading, "estimated means")


def _differences(table: pd.DataFrame) -> FollowUp:
    factor, by = table.attrs["name"], table.index.names[2:]
    names = prose.pair_names(table)
    columns = [Column("Pair", names, numeric=False), *tables.estimate_columns(table)]
    section = Section(fill("Differences in {}", name(factor)), (), columns, [table.attrs["note"]])
    title = f"{factor} by {', '.join(by)}" if by else factor
    sentence = partial(prose.differences, table)
    return FollowUp("differences", records(table), [section], title, sentence=sentence)


def _descriptives(table: pd.DataFrame) -> FollowUp:
    section = observed.section(Descriptives.from_frame(table), table.attrs["name"], _MOST_CELLS)
    return FollowUp("descriptives", records(table), [section])


def _coefficients(table: pd.DataFrame) -> FollowUp:
    kind = f"{table.attrs['name']} coefficients".strip()
    return _estimates(table, kind.replace(" ", "_"), "", kind.capitalize(), kind)


def _simple_slopes(table: pd.DataFrame) -> FollowUp:
    covariate = name(table.attrs["name"])
    title, subject = (
        fill("{} by {}", covariate, prose.by_names(table)),
        fill("slopes of {}", covariate),
    )
    return _estimates(table, "simple_slopes", str(title), fill("Slopes of {}", title), subject)


def _effect_sizes(table: pd.DataFrame) -> FollowUp:
    words = EFFECT_SIZES[measure := table.attrs["name"]]
    return _estimates(
        table, "effect_sizes", measure, f"Effect sizes: {words}", f"values of {words}"
    )


def _diagnostics(table: pd.DataFrame) -> FollowUp:
    from bayesmodels.reporting.verdicts import Diagnostics

    sections, sentence = Diagnostics(table).sections(), partial(prose.diagnostics, table)
    return FollowUp("diagnostics", table.to_dict("index"), sections, sentence=sentence)


def _bic_check(table: pd.DataFrame, shown: Sequence[str]) -> FollowUp:
    rows = table.loc[[row for row in shown if row in table.index]]
    logs = {
        "Full Bayes": "log_bf",
        "By BIC": "bic_log_bf",
        "Ratio": "log_ratio",
        "From prior": "prior_gap",
        "From approx.": "approximation_gap",
    }
    columns = [tables.factor_column(header, rows[key]) for header, key in logs.items()]
    notes = [
        "Ratio is BIC's Bayes factor over the full one. It is the product of the part due to BIC's "
        "unit-information prior, and the part due to its approximation.",
        *(f"{row}: {note}." for row, note in rows["note"].items()),
    ]
    heading = f"BIC check, over {table['over'].iloc[0]}"
    section = Section(heading, (), [tables.index_column(rows, "Hypothesis"), *columns], notes)
    return FollowUp("bic_check", table.to_dict("index"), [section])


def _study(study: xr.Dataset) -> FollowUp:
    kind = study.attrs["kind"]
    title, axis = ("Robustness", "scale") if kind == "robustness" else ("Sequential analysis", "n")
    names = [key for key in study.data_vars if study[key].dims == (axis,)]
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
    section = Section(
        heading, (), [Column(header, steps), *tables.evidence_columns(shown, "BF")], notes
    )

    def plot() -> Figure:
        from bayesmodels.reporting.plots import studies

        return (studies.sequential_figure if axis == "n" else studies.robustness_figure)(study)

    return FollowUp(kind, dataset_values(study), [section], "", plot, partial(prose.study, study))


_BY_KIND: dict[object, Callable[..., FollowUp]] = {
    "effects": _effects,
    "post_hoc": _post_hoc,
    "simple_effects": _simple_effects,
    "descriptives": _descriptives,
    "means": _means,
    "differences": _differences,
    "coefficients": _coefficients,
    "simple_slopes": _simple_slopes,
    "effect_sizes": _effect_sizes,
    "diagnostics": _diagnostics,
    "robustness": _study,
    "sequential": _study,
}
