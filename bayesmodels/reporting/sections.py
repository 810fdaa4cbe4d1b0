"""Headed sections of text and tables, which each format lays out in its own way."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bayesmodels.reporting import formats
from bayesmodels.reporting.phrases import Formal, Phrase
from bayesmodels.reporting.style import USUAL, Style

BF10, BF_INCL = "BF₁₀", "BF_incl"
# As a heading in a terminal, it joins a section to the one before.
NO_GAP = " "


@dataclass(frozen=True)
class Column:
    """One column of a table. Numbers are set to the right, and never wrapped."""

    header: str
    cells: Sequence[str]
    numeric: bool = True
    # For a column of labels, the log Bayes factors that they grade.
    graded: Sequence[float] = ()
    is_bic: bool = False


@dataclass(frozen=True)
class Section:
    """A heading over labelled lines, a table and paragraphs, any of which may be empty.

    Paragraphs under a table are its note. A `detail` is folded away on a page.

    Examples
    --------
    >>> note = bm.Section("Exclusions", paragraphs=["Nobody was excluded."])
    >>> "Nobody was excluded." in bm.bic.from_t(2.5, 20).to_html(sections=[note])
    True
    """

    heading: str = ""
    pairs: Sequence[tuple[str, str]] = ()
    columns: Sequence[Column] = ()
    paragraphs: Sequence[str] = ()
    detail: bool = False

    def __bool__(self) -> bool:
        return bool(self.pairs or self.columns or self.paragraphs)


def worded(formal: str, typed: str = "") -> Phrase:
    """Text for a paper or a page, and what a terminal shows in its place."""
    return Phrase(Formal(formal, typed))


def fraction(text: str) -> Phrase:
    """Numbers that cannot exceed 1, which APA style writes without their leading zero."""
    return worded(formats.without_zeros(text), text)


def grade(log_bf: float, style: Style = USUAL) -> str:
    """The label with its side, such as "strong against"."""
    if math.isnan(log_bf):
        return formats.MISSING
    if abs(log_bf) < 1e-9:
        return "neither way"
    word = "conclusive" if math.isinf(log_bf) else style.label(log_bf)
    # Alone, Raftery's "positive" would read as the sign of the effect.
    return f"{word}{' evidence' * (word == 'positive')} {'for' if log_bf > 0 else 'against'}"


def evidence_columns(
    logs: Iterable[float],
    errors: Iterable[float],
    by_bic: Iterable[float] = (),
    symbol: str = BF10,
    style: Style = USUAL,
) -> list[Column]:
    """Full Bayes with its label, its error where that shows, and BIC's version if there is one."""
    logs, errors, by_bic = list(logs), list(errors), list(by_bic)
    columns = [Column(worded(symbol, "Full Bayes"), list(map(formats.factor, logs, errors)))]
    if any(error >= formats.LEAST_ERROR for error in errors):
        columns.append(Column("Error", list(map(formats.error, errors))))
    sided = (0.0 if abs(log) <= 2 * se else log for log, se in zip(logs, errors, strict=True))
    columns.append(grade_column(sided, style))
    if not all(map(math.isnan, by_bic)):
        columns.append(Column("By BIC", list(map(formats.factor, by_bic)), is_bic=True))
    return columns


def grade_column(logs: Iterable[float], style: Style = USUAL) -> Column:
    logs = list(logs)
    return Column("Evidence", [grade(log, style) for log in logs], numeric=False, graded=logs)


def restyled(section: Section, style: Style) -> Section:
    """With a style's labels and names, and perhaps without BIC's column."""
    say = style.say
    columns = [
        grade_column(column.graded, style)
        if len(column.graded)
        else replace(column, header=say(column.header), cells=list(map(say, column.cells)))
        for column in section.columns
        if style.bic or not column.is_bic
    ]
    pairs = [(say(label), say(text)) for label, text in section.pairs]
    paragraphs = list(map(say, section.paragraphs))
    return Section(say(section.heading), pairs, columns, paragraphs, section.detail)
