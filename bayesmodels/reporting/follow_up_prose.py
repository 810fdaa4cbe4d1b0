"""Each follow-up as a sentence of the paragraph. All take the style and the response's name."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bayesmodels.reporting import formats, observed, prose, tables
from bayesmodels.reporting.digest import Statement
from bayesmodels.reporting.findings import EvidenceRatio, Findings
from bayesmodels.reporting.phrases import Phrase, fill, joined, level, name, series, term
from bayesmodels.reporting.result import LOG_NOTABLE
from bayesmodels.reporting.sections import BF10, BF_INCL
from bayesmodels.reporting.style import Style

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_MOST_ROWS = 12


def _ratios(table: pd.DataFrame, style: Style) -> Iterator[tuple[Any, EvidenceRatio]]:
    for key, row in table.head(_MOST_ROWS).iterrows():
        values = row["log_bf"], row["se"], row.get("bic_log_bf", math.nan)
        yield key, EvidenceRatio("", "", *values).in_style(style)


def _listed(clauses: list[Phrase], rows: int) -> Phrase:
    rest = f"; {rows - len(clauses):,} more are tabulated" * (rows > len(clauses))
    return Phrase(series(clauses, between="; " if len(clauses) > 2 else ", "), rest)


def _cell(table: pd.DataFrame, key: object) -> Phrase:
    return observed.cell_name(table.index.names, key if isinstance(key, tuple) else [key])


def by_names(table: pd.DataFrame) -> Phrase:
    return joined(", ", map(name, table.index.names))


def pairs(table: pd.DataFrame, style: Style, response: str) -> Phrase:
    factor, clauses = table.attrs["name"], []
    sizes = tables.alike(table["difference"].abs())
    for (pair, ratio), gap, size in zip(
        _ratios(table, style), table["difference"], sizes, strict=False
    ):
        high, low = (level(factor, x) for x in pair[:: 1 if gap >= 0 else -1])
        claim = prose.verdict(ratio, fill("a difference between {} and {}", high, low))
        if ratio.log_bf > LOG_NOTABLE:
            words = prose.strength(ratio), response or "the mean", high, low
            claim = fill("{} that {} was greater for {} than for {}", *words)
        clauses.append(fill("{} (difference = {}; {})", claim, size, prose.statistics(ratio)))
    return fill(
        "Uncorrected pairwise comparisons of {} gave {}.",
        name(factor),
        _listed(clauses, len(table)),
    )


def simple_effects(table: pd.DataFrame, factor: str, style: Style, response: str) -> Phrase:
    sentences = [fill("We tested the effect of {} separately by {}.", factor, by_names(table))]
    for key, ratio in _ratios(table, style):
        found = table.attrs.get("found", {}).get(str(key), "")
        clause = prose.in_short(ratio, Statement("an effect", found=found))
        sentences.append(fill("For {}, {}.", _cell(table, key), clause))
    rest = len(table) - _MOST_ROWS
    return joined(" ", [*sentences, *[f"Another {rest:,} are tabulated."] * (rest > 0)])


def all_models(table: pd.DataFrame, style: Style, response: str) -> Phrase:
    clauses = [
        fill("{} for {}", formats.factor(ratio.log_bf, ratio.se, 3), term(key))
        for key, ratio in _ratios(table, style)
    ]
    return fill("Across all models, {} was {}.", BF_INCL, _listed(clauses, len(table)))


def contrast(findings: Findings, style: Style, response: str) -> Phrase:
    main = findings.digest.main
    ratio = findings.rows[1].ratio.in_style(style)
    topic = main.topic or fill("{} over {}", name(ratio.name), name(ratio.other))
    numbers = prose.statistics(ratio, BF10 if main.topic else "BF", main.size)
    found = fill("; in the sample, {}", main.found) if main.found else ""
    return fill("A planned contrast gave {} ({}){}.", prose.verdict(ratio, topic), numbers, found)


def estimates(
    table: pd.DataFrame, subject: str, of_terms: bool, style: Style, response: str
) -> Phrase:
    lower, upper, percent = tables.interval_of(table)
    rows, clauses = table.drop(index=["(mean)"], errors="ignore") if of_terms else table, []
    for key, row in rows.head(_MOST_ROWS).iterrows():
        numbers = (formats.estimate(row[column], row["sd"]) for column in ("mean", lower, upper))
        clauses.append(
            fill("{} [{}, {}] for {}", *numbers, term(key) if of_terms else _cell(table, key))
        )
    return fill(
        "The {} (posterior mean and {} CrI) were {}.", subject, percent, _listed(clauses, len(rows))
    )


def pair_names(table: pd.DataFrame, between: str = "−") -> list[Phrase]:
    """Of the rows of a table of differences."""
    factor, by, names = table.attrs["name"], table.index.names[2:], []
    for first, second, *cell in table.index:
        pair = fill("{} {} {}", level(factor, first), between, level(factor, second))
        names.append(fill("{} at {}", pair, observed.cell_name(by, cell)) if cell else pair)
    return names


def differences(table: pd.DataFrame, style: Style, response: str) -> Phrase:
    (lower, upper, percent), clauses = tables.interval_of(table), []
    for pair, (_, row) in zip(
        pair_names(table, "minus"), table.head(_MOST_ROWS).iterrows(), strict=False
    ):
        numbers = (formats.estimate(row[column], row["sd"]) for column in ("mean", lower, upper))
        ratio = "".join(
            f" ({word} = {row[key]:.3g} [{row[f'{key}_lb']:.3g}, {row[f'{key}_ub']:.3g}])"
            for key, word in (("odds_ratio", "OR"), ("ratio", "ratio"))
            if key in row
        )
        clauses.append(fill("{} [{}, {}] for {}{}", *numbers, pair, ratio))
    listed = _listed(clauses, len(table))
    return fill("The differences (posterior mean and {} CrI) were {}.", percent, listed)


def diagnostics(table: pd.DataFrame, style: Style, response: str) -> Phrase:
    if table["ok"].iloc[0]:
        return Phrase("Diagnostics of the most probable model showed no problem.")
    return fill(
        "Diagnostics of the most probable model raised a warning. {}", table["verdict"].iloc[0]
    )


def study(found: xr.Dataset, style: Style, response: str) -> Phrase:
    """The range of a robustness analysis, or the course of a sequential one."""
    is_sequential, logs = (
        found.attrs["kind"] == "sequential",
        found["log_bf"].dropna(found["log_bf"].dims[0]),
    )
    steps, compared = logs[logs.dims[0]].values, f"{found.attrs['a']} over {found.attrs['b']}"
    least, most, last = (
        formats.factor(float(x), most_digits=3) for x in (logs.min(), logs.max(), logs[-1])
    )
    if is_sequential:
        span = f"From {steps[0]:,} to {steps[-1]:,} {found.attrs['unit']}"
    else:
        span = f"Over prior scales from {steps[0]:.3g} to {steps[-1]:.3g}"
    ending = f", and ended at {last}" * is_sequential
    return fill(
        "{}, the Bayes factor for {} ranged from {} to {}{}.",
        span,
        name(compared),
        least,
        most,
        ending,
    )
