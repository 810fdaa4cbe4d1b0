"""What was observed, as tables and in words."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from bayesmodels.data.counts import Counts
from bayesmodels.data.observations import VARIABLE, Descriptives
from bayesmodels.reporting import formats
from bayesmodels.reporting.phrases import (
    Phrase,
    fill,
    joined,
    level,
    name,
    only_formal,
    outcome,
    series,
)
from bayesmodels.reporting.sections import Column, Section, worded

# Cells beyond this many are listed only on request.
BRIEFLY = 36
_MOST_CATEGORIES = 8


def section(
    table: Descriptives, response: str = "", most: int = BRIEFLY, note: str = ""
) -> Section:
    cells, (sizes, *statistics) = table.cells[:most], table.values[:most].T
    sds = np.where(statistics[1] > 0, statistics[1], np.nan)
    typical = float(np.median(sds[~np.isnan(sds)])) if not np.isnan(sds).all() else math.nan
    # Cells of one response share their decimals, and variables each have their own.
    scales = np.where(np.isnan(sds) | (table.factors != (VARIABLE,)), typical, sds) / 2
    columns = [
        Column(name(factor or "sample"), [_label(factor, cell[i]) for cell in cells], False)
        for i, factor in enumerate(table.factors)
    ]
    columns.append(Column("n", [f"{n:,.0f}" for n in sizes]))
    for header, values in zip((worded("M", "Mean"), "SD", "Min", "Max"), statistics, strict=True):
        if not np.isnan(values).all():
            columns.append(Column(header, list(map(formats.estimate, values, scales))))
    notes = [note] * bool(note)
    if len(cells) < len(table.cells):
        notes.append(
            f"These are the first {most} of {len(table.cells):,} cells; descriptives() has all."
        )
    heading = fill("Observed values of {}", name(response)) if response else "Observed values"
    return Section(only_formal(heading), (), columns, notes)


def _label(factor: str, value: object) -> str:
    return value if isinstance(value, Phrase) else level(factor, value, sentence=False)


def counts_section(counts: Counts) -> Section:
    """Each count with its share of its row."""
    counts = counts.as_shown()
    *rows, categories = counts.levels
    values, variable = np.atleast_2d(counts.values), counts.names[-1]
    shares = values / np.maximum(values.sum(axis=1, keepdims=True), 1)
    if not rows:
        columns = [
            Column(
                name(variable or "category"),
                [_label(variable, c) for c in categories[:BRIEFLY]],
                False,
            ),
            Column("n", [f"{count:,.0f}" for count in values[0, :BRIEFLY]]),
            Column("Share", list(map(percent, shares[0, :BRIEFLY]))),
        ]
    else:
        labels = [_label(counts.names[0], row) for row in rows[0][:BRIEFLY]]
        columns = [Column(name(counts.names[0]), labels, numeric=False)]
        for category, own, parts in zip(
            categories[:_MOST_CATEGORIES], values.T, shares.T, strict=False
        ):
            cells = [
                f"{n:,.0f} ({percent(share)})"
                for n, share in zip(own[:BRIEFLY], parts, strict=False)
            ]
            columns.append(Column(level(variable, category), cells))
    is_cut = len(counts.values) > BRIEFLY or (bool(rows) and len(categories) > _MOST_CATEGORIES)
    notes = [f"These are the first of {counts.size} counts."] * is_cut
    return Section(worded("Observed counts"), (), columns, notes)


def count_words(counts: Counts) -> list[str]:
    pairs = [(n, x) for n, own in zip(counts.names, counts.levels, strict=True) for x in own]
    return [*counts.names, *(x for _, x in pairs), *map("=".join, pairs)]


def percent(share: float) -> str:
    return f"{100 * share:.2g}%" if 0 < share < 0.001 else f"{share:.1%}"


def moments(means: Sequence[float], sds: Sequence[float]) -> list[str]:
    """Each mean with its SD, in enough decimals to tell the means apart."""
    known = [sd for sd in sds if sd > 0]
    scale = min(known) / 2 if known else math.nan
    for _ in range(2):
        scale /= 10 if len({formats.estimate(m, scale) for m in means}) < len(set(means)) else 1
    return [
        f"M = {formats.estimate(mean, scale)}"
        + f", SD = {formats.estimate(sd, scale)}" * (not math.isnan(sd))
        for mean, sd in zip(means, sds, strict=True)
    ]


def aside(text: str) -> Phrase:
    """Numbers in brackets, which a terminal leaves to its tables."""
    return only_formal(fill(" ({})", text)) if text else Phrase()


def ranking(
    subject: str,
    groups: Sequence[str],
    heights: Sequence[float],
    numbers: Sequence[str],
    verb: str = "was",
) -> Phrase:
    """Such as "len was greater for OJ (M = 20.7) than for VC (M = 17.0)".

    Of many groups, only the highest and the lowest are named.
    """
    order = np.argsort(np.negative(heights), kind="stable")
    high, *middle, low = (Phrase(groups[i], aside(numbers[i])) for i in order)
    if heights[order[0]] - heights[order[-1]] <= 1e-12 * max(map(abs, heights)):
        return fill("{} {} the same for {}", subject, verb, series([high, *middle[:3], low]))
    if not middle:
        return fill("{} {} greater for {} than for {}", subject, verb, high, low)
    between = fill(", followed by {},", series(middle)) if len(middle) <= 2 else ""
    return fill("{} {} greatest for {}{} and least for {}", subject, verb, high, between, low)


def counted(counts: Counts, column: int = 0) -> Phrase:
    """One of the outcomes of a table."""
    is_coded = set(counts.levels[-1]) <= {"0", "1", "0.0", "1.0", "True", "False"}
    return (outcome if is_coded else level)(counts.names[-1], counts.levels[-1][column])


def share_ranking(counts: Counts, column: int = 0) -> Phrase:
    """How one column's share differs between the rows of a table."""
    totals = counts.values.sum(axis=1)
    shares = counts.values[:, column] / np.maximum(totals, 1)
    numbers = [
        f"{count:,.0f} of {total:,.0f}, {percent(share)}"
        for count, total, share in zip(counts.values[:, column], totals, shares, strict=True)
    ]
    subject = fill("the share of {}", counted(counts, column))
    return ranking(
        subject, [level(counts.names[0], x) for x in counts.levels[0]], list(shares), numbers
    )


def cell_name(factors: Sequence[str], levels: Sequence[object]) -> Phrase:
    return joined(", ", map(level, factors, levels))
