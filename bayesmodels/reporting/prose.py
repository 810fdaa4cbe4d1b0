"""A result as a paragraph in APA style."""

import math
from collections.abc import Mapping, Sequence

import bayesmodels
from bayesmodels.records import Classical
from bayesmodels.reporting import formats
from bayesmodels.reporting.digest import Estimate, Statement
from bayesmodels.reporting.findings import EvidenceRatio, Findings
from bayesmodels.reporting.phrases import Phrase, fill, joined, name, sentence, series, term
from bayesmodels.reporting.result import LOG_NOTABLE, in_words, moved, under
from bayesmodels.reporting.sections import BF10, BF_INCL, fraction
from bayesmodels.reporting.style import Style

_MOST_TERMS = 8
_ROUTES = {
    "analytic": "numerical integration",
    "numerical": "numerical integration",
    "smc": "sequential Monte Carlo",
}
_REVERSED = {BF10: "BF₀₁", BF_INCL: "BF_excl", "BF": "BF"}


def paragraph(
    findings: Findings,
    follow_ups: Sequence[str] = (),
    estimates: Sequence[Estimate] = (),
    tests: Mapping[str, Classical] | None = None,
) -> str:
    """The evidence and its direction, the follow-ups, any failed checks, and the method.

    `estimates` stand in for the sizes of a test that has no statements of its own.
    """
    sentences = _terms(findings) if findings.is_space else _hypotheses(findings)
    if estimates:
        listed = joined("; ", (estimate.clause() for estimate in estimates))
        sentences.append(fill("The posterior medians {} were {}.", findings.digest.basis, listed))
    if tests:
        word = term if findings.is_space else str
        results = (fill("{}: {}", word(test), formats.classical(t)) for test, t in tests.items())
        sentences.append(fill("Classical tests gave these results: {}.", joined("; ", results)))
    sentences += follow_ups
    if failed := [fill("{} ({})", c.name, c.finding) for c in findings.digest.checks if c.finding]:
        sentences.append(fill("Checks of the assumptions indicated {}.", series(failed)))
    return findings.style.say(joined(" ", [*sentences, *_method(findings)]))


def statistics(
    ratio: EvidenceRatio, symbol: str = BF10, size: Estimate | None = None, turn: bool = True
) -> Phrase:
    """What stands in brackets. Unless told not to, it turns the Bayes factor above 1."""
    if turn and ratio.log_bf < 0:
        ratio, symbol = ratio.reversed(), _REVERSED[symbol]
    text = f"{symbol} = {formats.factor(ratio.log_bf, ratio.se, 3)}"
    if not math.isnan(ratio.bic_log_bf):
        text += f", by BIC {formats.factor(ratio.bic_log_bf, most_digits=3)}"
    return joined("; ", [text, size.clause()] if size else [text])


def strength(ratio: EvidenceRatio) -> str:
    """Such as "strong evidence"."""
    word = "conclusive" if math.isinf(ratio.log_bf) else ratio.style.label(ratio.log_bf)
    return "no evidence" if ratio.is_tie else f"{word} evidence"


def verdict(ratio: EvidenceRatio, topic: str) -> Phrase:
    """Such as "strong evidence against an effect of dose"."""
    return fill(
        "{} {} {}",
        strength(ratio),
        "against" if ratio.log_bf < 0 and not ratio.is_tie else "for",
        topic,
    )


def _in_full(
    findings: Findings, ratio: EvidenceRatio, statement: Statement, symbol: str
) -> list[Phrase]:
    """The Bayes factor in words, then what the sample showed."""
    sides, favoured = (
        under(findings, ratio),
        findings.phrase(ratio.name if ratio.log_bf > 0 else ratio.other),
    )
    if statement.topic:
        sides = [fill("with {}", statement.topic), fill("with {}", statement.absence)]
        favoured = Phrase(statement.absence * (ratio.log_bf < 0))
    if symbol == BF_INCL:
        has_it = ratio.log_bf >= 0
        sides[has_it] = Phrase("without it" if has_it else "with it")
        sides[not has_it] = fill("{} {}", "with" if has_it else "without", statement.topic)
        favoured = Phrase("its absence" * (not has_it))
    clause = fill(
        "{} ({})", in_words(ratio, sides, past=True), statistics(ratio, symbol, statement.size)
    )
    if not ratio.is_tie:
        clause = fill(
            "{}, which is {}{}{}", clause, strength(ratio), " for " * bool(favoured), favoured
        )
    return [
        sentence(clause),
        *[fill("In the sample, {}.", statement.found)] * bool(statement.found),
    ]


def in_short(ratio: EvidenceRatio, statement: Statement) -> Phrase:
    """A clause on one term, with its direction if the evidence is for it."""
    numbers = statistics(ratio, BF_INCL, statement.size)
    clause = fill("there was {} ({})", verdict(ratio, statement.topic), numbers)
    if not statement.found or ratio.log_bf < 0:
        return clause
    return fill(
        "{}: {}" if ratio.log_bf > LOG_NOTABLE else "{}; in the sample, {}",
        clause,
        statement.found,
    )


def _statement(findings: Findings, label: str) -> Statement:
    """A term's own, or one from its name alone."""
    own = findings.digest.statements.get(label, Statement())
    pattern = "the {} interaction" if ":" in label else "an effect of {}"
    return Statement(own.topic or fill(pattern, findings.phrase(label)), "", own.found, own.size)


def _terms(findings: Findings) -> list[str]:
    """Interactions come first, since they qualify the main effects."""
    effects = [effect for effect in findings.effects if not math.isnan(effect.log_bf)]
    rest = []
    if len(effects) > _MOST_TERMS:
        cut = max(
            sorted(e.log_bf for e in effects)[-_MOST_TERMS],
            min(LOG_NOTABLE, max(e.log_bf for e in effects)),
        )
        effects, rest = (
            [e for e in effects if e.log_bf >= cut],
            [e for e in effects if e.log_bf < cut],
        )
    first, *others = sorted(effects, key=lambda effect: -effect.name.count(":"))
    sentences: list[str] = [*_in_full(findings, first, _statement(findings, first.name), BF_INCL)]
    sentences += [sentence(in_short(e, _statement(findings, e.name))) for e in others]
    if rest:
        logs = sorted(effect.log_bf for effect in rest)
        least, most = (formats.factor(log, most_digits=2) for log in (logs[0], logs[-1]))
        span = f"from {least} to {most}" if len(rest) > 1 else least
        sentences.append(
            f"For the other {len(rest)} term{'s' * (len(rest) > 1)}, {BF_INCL} was {span}."
        )
    return sentences


def _hypotheses(findings: Findings) -> list[str]:
    ratio, digest, sentences = findings.leading, findings.digest, list[str]()
    is_usual = {ratio.name, ratio.other} == {"H0", "H1"}
    ratio = ratio.reversed() if is_usual and ratio.name == "H0" else ratio
    if findings.total > 2 or not digest.main.topic:
        named = [
            fill("{} ({})", name(row.name), formats.short(row.meaning))
            if row.meaning
            else findings.phrase(row.name)
            for row in findings.rows
        ]
        among = f"{findings.total:,} hypotheses, among them " * (findings.total > len(named))
        sentences.append(fill("We compared {}{}.", among, series(named)))
    if findings.total > 2:
        best = next(row for row in findings.rows if row.name == findings.leading.name)
        after = best.posterior_prob if findings.has_evidence else best.bic_posterior_prob
        chance = fraction(formats.probability(after))
        sentences.append(
            fill(
                "The most probable was {} (posterior probability {}).",
                findings.phrase(best.name),
                chance,
            )
        )
    if not findings.has_evidence:
        clause = in_words(ratio, under(findings, ratio), by_bic=True, past=True)
        word = findings.style.label(ratio.bic_log_bf)
        return [
            *sentences,
            fill("By the BIC approximation, {}, which is {} evidence.", clause, word),
        ]
    main = (
        digest.main
        if findings.total == 2
        else Statement(found=digest.main.found, size=digest.main.size)
    )
    sentences += _in_full(findings, ratio, main, BF10 if is_usual else "BF")
    if findings.total == 2 and (row := findings.rows[1]).prior_prob != 0.5:
        change = "The data moved the probability of {} from {} to {}."
        sentences.append(fill(change, name(row.name), *moved(findings, row)))
    if findings.total > 2:
        each = (
            fill(
                "{} for {}",
                formats.factor(row.ratio.log_bf, row.ratio.se, 3),
                findings.phrase(row.name),
            )
            for row in findings.rows[1:]
        )
        sentences.append(
            fill(
                "The Bayes factors over {} were {}.",
                findings.phrase(findings.reference),
                series(each),
            )
        )
    effects = (e for e in findings.other_effects if not math.isnan(e.log_bf))
    sentences += [sentence(in_short(e, _statement(findings, e.name))) for e in effects]
    # In a test of hypotheses about a linear model, these are the directions of its terms.
    tested = {"", *(effect.name for effect in findings.effects)}
    others = (s.found for key, s in digest.statements.items() if key not in tested and s.found)
    return sentences + [fill("In the sample, {}.", found) for found in others]


def headline(findings: Findings) -> str:
    """The one Bayes factor and size of a test of two hypotheses, for a figure."""
    if [row.name for row in findings.rows] != ["H0", "H1"]:
        return ""
    main = findings.digest.main
    # A figure may have its groups in another order than the one that gives a size its sign.
    is_plain = main.size and (main.is_signed or main.size.is_fraction)
    return statistics(findings.rows[1].ratio, BF10, main.size if is_plain else None)


def software() -> str:
    return f"bayesmodels {bayesmodels.__version__}"


def labelling(style: Style) -> str:
    return f"evidence is labelled after {style.source}"


def _method(findings: Findings) -> list[str]:
    """One sentence, after any that a test without a digest has to say of itself."""
    description, digest = findings.description, findings.digest
    title, rows = description.title, description.rows
    opening = Phrase("We ran ", f"a {title}" if title.startswith("Bayesian ") else "the analysis")
    if digest.sample:
        reasons = ", ".join(f"{n:,} {reason}" for reason, n in rows.dropped.items()) if rows else ""
        opening = fill(
            "{} on {}{}", opening, digest.sample, f" (rows dropped: {reasons})" * bool(reasons)
        )
    clauses = [fill("{} in {}", opening, software())]
    clauses += [fill("building on the posterior from {}", findings.builds_on)] * bool(
        findings.builds_on
    )
    clauses += [fill("with {}", digest.method)] * bool(digest.method)
    notes = [labelling(findings.style)]
    sizes = (
        [s.size for s in digest.statements.values()] if findings.is_space else [digest.main.size]
    )
    if any(sizes):
        basis = f" {formats.short(digest.basis)}" * (digest.basis != "under H1")
        notes.append(f"estimates are posterior medians{basis} with credible intervals (CrI)")
    ratios = findings.effects if findings.is_space else [findings.leading, *findings.effects]
    if (error := max((r.se for r in ratios if not math.isnan(r.se)), default=0)) >= 1e-3:
        routes = " and ".join(dict.fromkeys(_ROUTES.get(route, route) for route in findings.routes))
        notes.append(
            f"Bayes factors are from {routes}, with errors of about {formats.error(error)[1:]}"
        )
    whole = fill("{}; {}", joined(", ", clauses), series(notes))
    return [*(() if digest.method else map(formats.short, description.in_prose())), sentence(whole)]
