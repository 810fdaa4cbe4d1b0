"""The table and the paragraph of several tests."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bayesmodels.reporting import assumptions, formats, prose
from bayesmodels.reporting.digest import Check, Digest, Statement
from bayesmodels.reporting.findings import EvidenceRatio
from bayesmodels.reporting.phrases import Phrase, fill, joined, name, series
from bayesmodels.reporting.result import LOG_NOTABLE, size_columns
from bayesmodels.reporting.sections import BF10, Column, Section, evidence_columns, worded
from bayesmodels.reporting.style import Style

TITLE = "Bayes factors of several tests"
MOST_LISTED = 60
_MOST_NAMED = 8
_UNCORRECTED = "No Bayes factor is corrected for the number of tests."


class Finding(NamedTuple):
    """One row of the summary. `term` is what it tests in a space of models."""

    log_bf: float
    se: float
    bic_log_bf: float
    comparison: str
    data: str
    test: str
    label: str
    term: str = ""

    def ratio(self, style: Style) -> EvidenceRatio:
        return EvidenceRatio(self.label, "", self.log_bf, self.se, self.bic_log_bf).in_style(style)

    def statement(self, digests: Mapping[str, Digest]) -> Statement:
        return digests[self.test].statements.get(self.term, Statement())


def _count(tests: int) -> str:
    return f"{tests:,} {'test was' if tests == 1 else 'tests were'} run."


def strongest(rows: Sequence[Finding]) -> Sequence[Finding]:
    """All the rows in their order or, of too many, those with the largest Bayes factors."""
    if len(rows) <= MOST_LISTED:
        return rows
    return sorted(rows, key=lambda row: -row.log_bf)[:MOST_LISTED]


def _symbol(rows: Sequence[Finding]) -> str:
    return BF10 if all(row.comparison == "H1 over H0" for row in rows) else "BF"


def sections(
    rows: Sequence[Finding], digests: Mapping[str, Digest], hypotheses: Sequence[tuple[str, str]]
) -> list[Section]:
    """`digests` has every test, and `hypotheses` are those that all have in common."""
    shown = strongest(rows)
    labels, logs, errors, by_bic = zip(*((r.label, *r[:3]) for r in shown), strict=True)
    statements = [row.statement(digests) for row in shown]
    columns = [Column("Test", labels, numeric=False)]
    if len(symbols := {each.statistic[0] for each in statements}) == 1 and all(symbols):
        columns.append(Column(symbols.pop(), [each.statistic[1] for each in statements]))
    columns += evidence_columns(logs, errors, by_bic, _symbol(rows))
    sizes = size_columns([statement.size for statement in statements])
    notes = [f"{_count(len(digests))} {_UNCORRECTED}"]
    if any(row.term for row in rows):
        notes.insert(0, "A term's row compares the models that hold it with the same without it.")
    elif len({row.comparison for row in rows}) == 1:
        notes.insert(0, f"Each Bayes factor is of {rows[0].comparison}.")
    else:
        sizes.append(Column("Compares", [row.comparison for row in shown], numeric=False))
    if len(shown) < len(rows):
        notes.append(f"These are the largest {len(shown)} of {len(rows):,}. The summary has all.")
    found = dict.fromkeys(
        fill("In the sample, {}.", s.found) for s in statements if s.found and not s.is_signed
    )
    tests = {row.test: row.data for row in shown}
    return [
        Section("Bayes factors", (), columns + sizes, notes),
        Section(paragraphs=list(found) if len(found) <= 2 * _MOST_NAMED else ()),
        Section(worded("Assumptions"), _checks({test: digests[test].checks for test in tests})),
        Section("Hypotheses", [(n, formats.short(text)) for n, text in hypotheses], detail=True),
        Section("Data", _gathered(tests), detail=True),
    ]


def _gathered(data: Mapping[str, str]) -> list[tuple[str, str]]:
    """What became of each test's rows, said once if it is the same for all."""
    rows = {
        test: "".join(re.findall(r"[\d,]+ rows used.*", text)) or text
        for test, text in data.items()
    }
    if len(set(rows.values())) == 1:
        return [("Each test", next(iter(rows.values())))]
    return [(name(test), text) for test, text in rows.items()]


def _checks(checks: Mapping[str, Sequence[Check]]) -> list[tuple[str, str]]:
    """One warning for each kind of failure, which names the tests."""
    kinds: dict[str, list[tuple[str, Check]]] = {}
    for test, check in ((test, check) for test, own in checks.items() for check in own):
        kinds.setdefault(check.name, []).append((test, check))
    merged = []
    for kind, each in kinds.items():
        if failed := [(test, check) for test, check in each if check.finding]:
            rest = [f"{len(failed) - _MOST_NAMED} more"] * (len(failed) > _MOST_NAMED)
            where = series([*(name(test) for test, _ in failed[:_MOST_NAMED]), *rest])
            merged.append(Check(kind, fill("in {}", where), failed[0][1].advice))
        else:
            merged.append(min((check for _, check in each), key=lambda check: check.skipped))
    return assumptions.lines(merged)


def paragraph(
    rows: Sequence[Finding],
    digests: Mapping[str, Digest],
    hypotheses: Sequence[tuple[str, str]],
    style: Style,
) -> str:
    """How many Bayes factors lie above 3, below 1/3 and between, with the first few of each."""
    sentences: list[str] = [f"In all, {_count(len(digests))}", _UNCORRECTED]
    for side, finding in (
        (1, "above 3"),
        (-1, "below 1/3"),
        (0, "between 1/3 and 3, which is weak evidence"),
    ):
        own = [r for r in rows if math.copysign(abs(r.log_bf) > LOG_NOTABLE, r.log_bf) == side]
        if not own:
            continue
        named = sorted(own, key=lambda row: -abs(row.log_bf))[:_MOST_NAMED]
        clauses = [_clause(row, row.statement(digests), _symbol(rows), style) for row in named]
        rest = f"; and {len(own) - len(named):,} more" * (len(own) > len(named))
        count = (
            f"Of the {len(rows):,} Bayes factors, {len(own):,} {'was' if len(own) == 1 else 'were'}"
        )
        sentences.append(fill("{} {}: {}{}.", count, finding, joined("; ", clauses), rest))
    stated = " and ".join(f"{n} ({formats.short(meaning)})" for n, meaning in hypotheses)
    sentences.append(
        f"We compared {stated or 'the models'} in {prose.software()}; {prose.labelling(style)}."
    )
    return style.say(joined(" ", sentences))


def _clause(row: Finding, statement: Statement, symbol: str, style: Style) -> Phrase:
    numbers = prose.statistics(row.ratio(style), symbol, statement.size, turn=False)
    if all(statement.statistic):
        numbers = fill("{} = {}; {}", *statement.statistic, numbers)
    found = (
        fill(", where {}", statement.found) if statement.found and row.log_bf > LOG_NOTABLE else ""
    )
    return fill("{} ({}){}", row.label, numbers, found if not statement.is_signed else "")
