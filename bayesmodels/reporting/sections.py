"""The result as headed sections of text, which the terminal and HTML lay out in their own way."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from bayesmodels import checks
from bayesmodels.records import Classical
from bayesmodels.reporting import formats
from bayesmodels.reporting.findings import EvidenceRatio, Findings, Row
from bayesmodels.reporting.style import USUAL, Style

ROUTES = {
    "analytic": "the analytic route",
    "numerical": "numerical integration",
    "smc": "sequential Monte Carlo (SMC)",
}
_FLAG = "*"
_OPENING = ("Data", "Formula", "Direction")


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


def result_sections(findings: Findings, classical: Mapping[str, Classical]) -> list[Section]:
    """Everything under the title."""
    meanings = [(row.name, row.meaning) for row in findings.rows if row.meaning]
    tests = [(name, formats.classical(test)) for name, test in classical.items()]
    facts = findings.description.facts.items()
    # The terms answer the question in a space of models, and the hypotheses anywhere else.
    answer = [_bayes_factors(findings), Section("Conclusion", paragraphs=_conclusion(findings))]
    answer.insert(0 if findings.is_space else 2, _effects(findings))
    sections = [
        Section(pairs=[fact for fact in facts if fact[0] in _OPENING]),
        *answer,
        Section("Classical tests", tests),
        Section("Analysis", [fact for fact in facts if fact[0] not in _OPENING]),
        Section("Hypotheses", meanings),
        _probabilities(findings),
        Section("Notes", paragraphs=_notes(findings)),
    ]
    return [s for s in sections if s.pairs or s.columns or s.paragraphs]


def grade(log_bf: float, style: Style = USUAL) -> str:
    """The label with its side, such as "strong against"."""
    if math.isnan(log_bf):
        return formats.MISSING
    if abs(log_bf) < 1e-9:
        return "neither way"
    side = "for" if log_bf > 0 else "against"
    return f"{'conclusive' if math.isinf(log_bf) else style.label(log_bf)} {side}"


def grade_column(logs: Iterable[float], style: Style = USUAL) -> Column:
    logs = list(logs)
    return Column("Evidence", [grade(log, style) for log in logs], numeric=False, graded=logs)


def restyled(section: Section, style: Style) -> Section:
    """With another style's labels in its table, and perhaps without BIC's column."""
    columns = [
        grade_column(column.graded, style) if len(column.graded) else column
        for column in section.columns
        if style.bic or not column.is_bic
    ]
    return replace(section, columns=columns)


def ratio_columns(findings: Findings, ratios: Sequence[EvidenceRatio]) -> list[Column]:
    by_bic = [formats.factor(c.bic_log_bf) for c in ratios]
    style = findings.style
    if not findings.has_evidence:
        return [Column("By BIC", by_bic), grade_column((c.bic_log_bf for c in ratios), style)]
    columns = [
        Column("Full Bayes", [formats.factor(c.log_bf, c.se) for c in ratios]),
        Column("Error", [formats.error(c.se) for c in ratios]),
        grade_column((0.0 if c.is_tie else c.log_bf for c in ratios), style),
    ]
    if any(cell != formats.MISSING for cell in by_bic):
        columns.append(Column("By BIC", by_bic, is_bic=True))
    if any(c.bic_strays for c in ratios):
        columns.append(Column("", [_FLAG * c.bic_strays for c in ratios], False, is_bic=True))
    return columns


def _bayes_factors(findings: Findings) -> Section:
    rows, reference = findings.rows[1:], findings.reference
    names = Column("Hypothesis", [row.name for row in rows], numeric=False)
    columns = ratio_columns(findings, [row.ratio for row in rows])
    notes = [f"Above 1 favours the row's hypothesis; below 1 favours {reference}."]
    if findings.total > len(findings.rows):
        notes.append(
            f"These are the {len(rows)} most probable of the {findings.total - 1:,} alternatives "
            f"to {reference}. The summary table lists them all."
        )
    return Section(f"Bayes factors over {reference}", (), [names, *columns], notes)


def _probabilities(findings: Findings) -> Section:
    rows = findings.rows
    possible = [row for row in rows if row.prior_prob and not row.impossible]
    settled = len(possible) == 1 and findings.total == len(rows)

    def shown(value: float, row: Row) -> str:
        return formats.probability(value, settled or row not in possible)

    columns = [
        Column("Hypothesis", [row.name for row in rows], numeric=False),
        Column("Prior", [formats.prior_probability(row.prior_prob) for row in rows]),
    ]
    if findings.has_evidence:
        columns.append(Column("Posterior", [shown(row.posterior_prob, row) for row in rows]))
    if not math.isnan(rows[0].bic_posterior_prob):
        columns.append(Column("By BIC", [shown(row.bic_posterior_prob, row) for row in rows]))
    if findings.has_bic:
        bics = [row.bic for row in rows]
        values = [formats.MISSING if math.isnan(b.value) else f"{b.value:,.2f}" for b in bics]
        columns.append(Column("BIC", [value.replace("inf", "∞") for value in values]))
        for header, counts in (("k", [b.k for b in bics]), ("n", [b.n for b in bics])):
            if not all(map(math.isnan, counts)):
                columns.append(Column(header, [formats.count(count) for count in counts]))
    return Section("Probabilities of the hypotheses", (), columns)


def _gathered(template: str, remarks: Sequence[tuple[str, str]]) -> list[str]:
    """One line for each distinct remark, with all the names that it holds for."""
    names: dict[str, list[str]] = {}
    for name, remark in remarks:
        names.setdefault(remark, []).append(name)
    return [template.format(", ".join(each), remark) for remark, each in names.items()]


def _effects(findings: Findings) -> Section:
    if not (effects := findings.effects):
        return Section()
    terms = Column("Term", [effect.name for effect in effects], numeric=False)
    notes = ["Above 1 favours the effect; below 1 favours its absence. The rows compare:"]
    notes += _gathered("{}: {}", [(effect.name, effect.other) for effect in effects])
    columns = [terms, *ratio_columns(findings, effects)]
    return Section("Bayes factors for each effect", (), columns, notes)


def in_words(ratio: EvidenceRatio, by_bic: bool = False, past: bool = False) -> str:
    """A Bayes factor as a clause, turned so that it is above 1."""
    subject, digits = ("the data were", 3) if past else ("the data are", 4)
    log_bf, se = (ratio.bic_log_bf, 0.0) if by_bic else (ratio.log_bf, ratio.se)
    better, worse = (ratio.name, ratio.other)[:: 1 if log_bf >= 0 else -1]
    if math.isinf(log_bf):
        return f"{subject} impossible under {worse}, which rules it out in favour of {better}"
    if abs(log_bf) < 1e-9 or (ratio.is_tie and not by_bic):
        return f"{subject} as likely under {better} as under {worse}, within numerical error"
    return (
        f"{subject} {formats.factor(abs(log_bf), se, digits)} times as likely under {better} "
        f"as under {worse}, which is {ratio.style.label(log_bf)} evidence for {better}"
    )


def _conclusion(findings: Findings) -> list[str]:
    leading, lines = findings.leading, []
    if findings.total > 2:
        lines.append(f"The most probable hypothesis is {leading.name}, then {leading.other}.")
    leading = findings.leading_in_short
    if findings.has_evidence:
        lines.append(f"By full Bayes, {in_words(leading)}.")
    if not math.isnan(leading.bic_log_bf):
        lines.append(f"By BIC, {in_words(leading, by_bic=True)}.")
    if leading.bic_disagrees:
        change = "favours the other hypothesis" if leading.bic_turns else "gives another label"
        lines.append(f"BIC changes the verdict: it {change}. Report the full Bayes factor.")
    elif leading.bic_strays:
        gap = abs(leading.bic_log_bf) - abs(leading.log_bf)
        lines.append(
            f"BIC {'over' if gap > 0 else 'under'}states the evidence by a factor of "
            f"{formats.factor(abs(gap), most_digits=2)}. Report the full Bayes factor."
        )
    return lines


def _notes(findings: Findings) -> list[str]:
    notes = []
    if any(c.bic_strays for c in (*(row.ratio for row in findings.rows), *findings.effects)):
        notes.append(
            f"{_FLAG} BIC differs from full Bayes in direction, in label or by more than twofold."
        )
    if findings.has_evidence:
        routes = [
            ROUTES.get(method, method)
            + (f" for {checks.listed(names, 4)}" if len(findings.routes) > 1 else "")
            for method, names in findings.routes.items()
        ]
        notes.append(
            f"Full Bayes was computed by {', and by '.join(routes)}. "
            "Error is the Bayes factor's numerical error."
        )
    if findings.has_bic:
        notes.append(
            "BIC approximates the Bayes factor under a unit-information prior, from the best fit "
            "of k parameters to n observations."
        )
    withheld = [(row.name, row.bic.reason) for row in findings.rows if row.bic.reason]
    notes += _gathered("BIC does not apply to {}: {}.", withheld)
    grades = ", ".join(f"{word} from {bound}" for bound, word in findings.style.grades.items())
    return [*notes, f"Labels follow {findings.style.source}: {grades}."]
