"""A result as sections: the answer first, then what was observed and checked, then the method."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bayesmodels import checks
from bayesmodels.records import Classical
from bayesmodels.reporting import assumptions, formats
from bayesmodels.reporting.digest import Estimate, Statement
from bayesmodels.reporting.findings import EvidenceRatio, Findings, Row
from bayesmodels.reporting.phrases import Phrase, fill, joined, name, only_formal, sentence, term
from bayesmodels.reporting.sections import (
    BF10,
    BF_INCL,
    NO_GAP,
    Column,
    Section,
    evidence_columns,
    fraction,
    grade_column,
    worded,
)

# From here on, evidence is more than weak under every scale of labels.
LOG_NOTABLE = math.log(3)
_FLAG = "*"
_ADVICE = worded("", " Report full Bayes.")
_OPENING = ("Data", "Trials", "Formula", "Response", "Contrast", "Direction")
_FEW_TERMS = 7


def answer(findings: Findings) -> list[Section]:
    """The data in a line or two, the Bayes factors that were asked for, and their directions."""
    facts = dict(findings.description.facts)
    if facts.get("Direction") in ("two-sided", "equivalence") and "Data" in facts:
        facts["Data"] += f"; {facts.pop('Direction')}"
    opening = [fact for fact in facts.items() if fact[0] in _OPENING]
    opening += [("Builds on", findings.builds_on)] * bool(findings.builds_on)
    table = _effects(findings) if findings.is_space else _hypotheses(findings)
    return [Section(pairs=opening), table, Section(paragraphs=_conclusion(findings))]


def observed(findings: Findings) -> list[Section]:
    """What the data show without a model, and whether they suit this one."""
    checked = assumptions.lines(findings.digest.checks) if findings.has_evidence else []
    return [findings.digest.observed, Section(worded("Assumptions", NO_GAP), checked)]


def classical(tests: Mapping[str, Classical], is_space: bool) -> Section:
    names = Column("Test", [term(n) if is_space else n for n in tests], numeric=False)
    results = Column("Result", [Phrase(formats.classical(test)) for test in tests.values()], False)
    return Section("Classical tests", (), [names, results] if tests else [])


def closing(findings: Findings, details: bool) -> list[Section]:
    """The models, the priors and the method. With `details`, every number behind them."""
    facts = [fact for fact in findings.description.facts.items() if fact[0] not in _OPENING]
    pairs = [*_meanings(findings), *facts, *_method(findings)]
    pairs = [
        (label, text if isinstance(text, Phrase) else formats.short(text)) for label, text in pairs
    ]
    heading = worded("Priors and method", "Method" if findings.is_space else NO_GAP)
    sections = [_models(findings), Section(heading, pairs)]
    sections += [_probabilities(findings), Section("Notes", paragraphs=_notes(findings))] * details
    return [replace(section, detail=True) for section in sections]


def ratio_columns(
    findings: Findings, ratios: Sequence[EvidenceRatio], symbol: str = BF10
) -> list[Column]:
    by_bic, style = [ratio.bic_log_bf for ratio in ratios], findings.style
    if not findings.has_evidence:
        return [Column("By BIC", list(map(formats.factor, by_bic))), grade_column(by_bic, style)]
    logs, errors = [ratio.log_bf for ratio in ratios], [ratio.se for ratio in ratios]
    columns = evidence_columns(logs, errors, by_bic, symbol, style)
    if any(flags := [ratio.bic_strays for ratio in ratios]):
        cells = [
            worded(f"{c}{_FLAG * on}", f"{c}{_FLAG if on else ' '}")
            for c, on in zip(columns[-1].cells, flags, strict=True)
        ]
        columns[-1] = Column(worded("By BIC", "By BIC "), cells, is_bic=True)
    return columns


def size_columns(sizes: Sequence[Estimate | None]) -> list[Column]:
    """One column of estimates with their intervals, or none."""
    if not (labels := {size.label for size in sizes if size}):
        return []
    is_mixed = len(labels) > 1
    cells = [
        Phrase(f"{size.label} = " * is_mixed, size.cell()) if size else formats.MISSING
        for size in sizes
    ]
    return [Column(Phrase("Size" if is_mixed else labels.pop(), " [95% CrI]"), cells)]


def _size(findings: Findings, key: str) -> Estimate | None:
    return findings.digest.statements.get(key, Statement()).size


def _table_notes(findings: Findings, ratios: Sequence[EvidenceRatio], has_sizes: bool) -> list[str]:
    notes: list[str] = []
    if has_sizes:
        basis = formats.short(findings.digest.basis)
        notes.append(worded(f"Sizes are posterior medians {basis}. CrI = credible interval."))
    if not any(ratio.bic_strays for ratio in ratios):
        return notes
    if len(ratios) > 1:
        return [
            *notes,
            Phrase(f"{_FLAG} BIC differs in direction, in label or more than twofold.", _ADVICE),
        ]
    (ratio,), gap = ratios, abs(ratios[0].bic_log_bf) - abs(ratios[0].log_bf)
    if ratio.bic_disagrees:
        change = "favours the other hypothesis" if ratio.bic_turns else "gives another label"
        fault = f"changes the verdict: it {change}"
    else:
        fault = f"{'over' if gap > 0 else 'under'}states the evidence by a factor of "
        fault += formats.factor(abs(gap), most_digits=2)
    return [*notes, Phrase(f"{_FLAG} BIC {fault}.", _ADVICE)]


def _effects(findings: Findings) -> Section:
    effects = findings.effects
    terms = Column("Term", [findings.phrase(effect.name) for effect in effects], numeric=False)
    sizes = size_columns([_size(findings, effect.name) for effect in effects])
    note = Phrase(
        worded(f"{BF_INCL} compares the models that hold a term with the same models without it. "),
        "Above 1 favours the effect; below 1 favours its absence.",
    )
    columns = [terms, *ratio_columns(findings, effects, BF_INCL), *sizes]
    notes = [note, *_table_notes(findings, effects, bool(sizes))]
    return Section("Bayes factors for each effect", (), columns, notes)


def _hypotheses(findings: Findings) -> Section:
    rows, effects = findings.rows[1:], findings.other_effects
    names = [
        fill("{} over {}", findings.phrase(row.name), findings.phrase(findings.reference))
        for row in rows
    ]
    names += [name(effect.name) for effect in effects]
    ratios, is_pair = [*(row.ratio for row in rows), *effects], findings.total == 2
    sizes = [findings.digest.main.size if is_pair else None for _ in rows]
    sized = size_columns([*sizes, *(_size(findings, effect.name) for effect in effects)])
    symbol = BF10 if [row.name for row in findings.rows] == ["H0", "H1"] else "BF"
    columns = [Column("Comparison", names, False), *ratio_columns(findings, ratios, symbol), *sized]
    stated = [
        fill("{}: {}.", name(r.name), formats.short(r.meaning)) for r in findings.rows if r.meaning
    ]
    notes: list[str] = [only_formal(joined(" ", stated))] * bool(stated)
    notes += [f"{effect.name}: {effect.other}." for effect in effects]
    notes += [
        f"The size of {e.name} is given that there is any."
        for e in effects
        if _size(findings, e.name)
    ]
    notes += _shortened(findings) + _table_notes(findings, ratios, bool(sized))
    return Section(worded(f"Bayes factor{'s' * (len(ratios) > 1)}"), (), columns, notes)


def _shortened(findings: Findings) -> list[str]:
    shown = f"the {len(findings.rows) - 1} most probable of the {findings.total - 1:,} alternatives"
    return [f"These are {shown}. summary() has them all."] * (findings.total > len(findings.rows))


def _models(findings: Findings) -> Section:
    if not findings.is_space:
        return Section()
    rows = findings.rows[1:]
    columns = ratio_columns(findings, [row.ratio for row in rows], "BF")
    columns = [
        Column("Model", [findings.phrase(row.name) for row in rows], numeric=False),
        *(column for column in columns if not len(column.graded)),
        Column("Probability", [fraction(formats.probability(row.posterior_prob)) for row in rows]),
    ]
    heading = fill("Models, over {}", findings.phrase(findings.reference))
    flagged = _table_notes(findings, [row.ratio for row in rows], False)
    is_explained = any(effect.bic_strays for effect in findings.effects)
    first = findings.rows[0]
    chance = fraction(formats.probability(first.posterior_prob))
    lead = ", which is the highest" * (first.name == findings.leading.name)
    notes: list[str] = [
        fill("The probability of {} is {}{}.", findings.phrase(first.name), chance, lead)
    ]
    notes += [*_shortened(findings), *(only_formal(n) if is_explained else n for n in flagged)]
    return Section(heading, (), columns, notes)


def in_words(
    ratio: EvidenceRatio, sides: Sequence[str], by_bic: bool = False, past: bool = False
) -> Phrase:
    """A Bayes factor as a clause, turned so that it is above 1. `sides` are such as "under H1"."""
    subject, digits = ("the data were", 3) if past else ("the data are", 4)
    log_bf, se = (ratio.bic_log_bf, 0.0) if by_bic else (ratio.log_bf, ratio.se)
    better, worse = sides[:: 1 if log_bf >= 0 else -1]
    if math.isinf(log_bf):
        return fill("{} impossible {}, and possible {}", subject, worse, better)
    if abs(log_bf) < 1e-9 or (ratio.is_tie and not by_bic):
        return fill("{} as likely {} as {}, within numerical error", subject, better, worse)
    times = formats.factor(abs(log_bf), se, digits)
    return fill("{} {} times as likely {} as {}", subject, times, better, worse)


def under(findings: Findings, ratio: EvidenceRatio) -> list[Phrase]:
    return [fill("under {}", findings.phrase(side)) for side in (ratio.name, ratio.other)]


def _conclusion(findings: Findings) -> list[str]:
    statements, lines = findings.digest.statements, list[str]()
    if findings.is_space:
        is_short = len(findings.effects) <= _FEW_TERMS
        shown = [
            e
            for e in findings.effects
            if e.log_bf > LOG_NOTABLE
            or (is_short and not statements.get(e.name, Statement()).is_signed)
        ]
        found = [statements[effect.name].found for effect in shown if effect.name in statements]
    else:
        leading, found = findings.leading, [statement.found for statement in statements.values()]
        clause = in_words(leading, under(findings, leading), by_bic=not findings.has_evidence)
        if findings.total == 2:
            row = findings.rows[1]
            before, after = moved(findings, row)
            clause = fill(
                "{}; P({} | data) {}{}", clause, name(row.name), "= " * after[0].isdigit(), after
            )
            clause = clause if row.prior_prob == 0.5 else fill("{}, from {}", clause, before)
        lines.append(sentence(clause if findings.has_evidence else fill("By BIC, {}", clause)))
        if findings.total > 2:
            lines.insert(
                0,
                fill(
                    "The most probable hypothesis is {}, then {}.",
                    findings.phrase(leading.name),
                    findings.phrase(leading.other),
                ),
            )
            if size := findings.digest.main.size:
                lines.append(fill("{}, {}.", size.clause(), formats.short(findings.digest.basis)))
    return lines + [fill("In the sample, {}.", clause) for clause in found if clause]


def _probability(findings: Findings, row: Row, value: float) -> Phrase:
    """Only an impossible hypothesis, or the last one left, has a probability of just 0 or 1."""
    possible = [each for each in findings.rows if each.prior_prob and not each.impossible]
    settled = len(possible) == 1 and findings.total == len(findings.rows)
    return fraction(formats.probability(value, settled or row not in possible))


def moved(findings: Findings, row: Row) -> tuple[Phrase, Phrase]:
    """A hypothesis's probability before and after the data."""
    after = row.posterior_prob if findings.has_evidence else row.bic_posterior_prob
    return fraction(formats.prior_probability(row.prior_prob)), _probability(findings, row, after)


def _meanings(findings: Findings) -> list[tuple[str, str]]:
    pairs: list[tuple[str, str]] = []
    for row in () if findings.is_space else findings.rows:
        change = [fill("probability from {} to {}", *moved(findings, row))] * (findings.total > 2)
        if parts := list(filter(None, [formats.short(row.meaning), *change])):
            pairs.append((findings.phrase(row.name), joined("; ", parts)))
    return pairs


def _method(findings: Findings) -> list[tuple[str, str]]:
    routes = [
        method.replace("smc", "SMC")
        + f" for {checks.listed(names, 4)}" * (len(findings.routes) > 1)
        for method, names in findings.routes.items()
    ]
    errors = [ratio.se for ratio in (*findings.effects, *(row.ratio for row in findings.rows))]
    largest = max(filter(math.isfinite, errors), default=0.0)
    exact = f", error {formats.error(largest).replace('±', '≤')}" * (largest < formats.LEAST_ERROR)
    parts = [" and ".join(routes) + exact if findings.has_evidence else "BIC alone"]
    parts.append(f"{findings.style.owner} labels")
    has_sizes = any(statement.size for statement in findings.digest.statements.values())
    if has_sizes and findings.digest.basis not in ("", "under H1"):
        parts.append(f"sizes {findings.digest.basis}")
    reasons: dict[str, list[str]] = {}
    for row in filter(lambda row: row.bic.reason, findings.rows):
        reasons.setdefault(row.bic.reason, []).append(row.name)
    withheld = [f"does not apply to {', '.join(rows)}: {why}" for why, rows in reasons.items()]
    return [("Computed", "; ".join(parts)), *(("BIC", text) for text in withheld)]


def _probabilities(findings: Findings) -> Section:
    rows = findings.rows
    columns = [
        Column("Hypothesis", [findings.phrase(row.name) for row in rows], numeric=False),
        Column("Prior", [fraction(formats.prior_probability(row.prior_prob)) for row in rows]),
    ]
    if findings.has_evidence:
        columns.append(
            Column("Posterior", [_probability(findings, r, r.posterior_prob) for r in rows])
        )
    if not math.isnan(rows[0].bic_posterior_prob):
        columns.append(
            Column("By BIC", [_probability(findings, r, r.bic_posterior_prob) for r in rows])
        )
    if findings.has_bic:
        bics = [row.bic for row in rows]
        values = [formats.MISSING if math.isnan(b.value) else f"{b.value:,.2f}" for b in bics]
        columns.append(Column("BIC", [value.replace("inf", "∞") for value in values]))
        for header, counts in (("k", [b.k for b in bics]), ("n", [b.n for b in bics])):
            if not all(map(math.isnan, counts)):
                columns.append(Column(header, [formats.count(count) for count in counts]))
    return Section("Probabilities of the hypotheses", (), columns)


def _notes(findings: Findings) -> list[str]:
    notes = [
        f"{effect.name} compares {effect.other}."
        for effect in findings.effects
        if findings.is_space
    ]
    if findings.has_bic:
        notes.append(
            "BIC approximates the Bayes factor under a unit-information prior, from the best fit "
            "of k parameters to n observations."
        )
    grades = ", ".join(f"{word} from {bound}" for bound, word in findings.style.grades.items())
    return [*notes, f"Labels follow {findings.style.source}: {grades}."]
