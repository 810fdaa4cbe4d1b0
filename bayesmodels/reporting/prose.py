"""A result as a paragraph in APA style."""

import math
from collections.abc import Sequence

import bayesmodels
from bayesmodels.reporting import formats
from bayesmodels.reporting.findings import Estimate, EvidenceRatio, Findings
from bayesmodels.reporting.sections import ROUTES, in_words

_MOST_EFFECTS = 15


def paragraph(findings: Findings, estimated: str, estimates: Sequence[Estimate]) -> str:
    """The design, the evidence, the estimates under one hypothesis, and the method."""
    sentences = [*_design(findings), *_evidence(findings), *_effects(findings)]
    if estimates:
        listed = "; ".join(map(_estimate, estimates))
        sentences.append(
            f"Under {estimated}, the posterior median with its equal-tailed credible interval "
            f"(CrI) was {listed}."
        )
    routes = _series([ROUTES.get(method, method) for method in findings.routes] or ["BIC alone"])
    sentences.append(
        f"Bayes factors were computed by {routes} in bayesmodels {bayesmodels.__version__}, "
        f"and are labelled after {findings.style.source}."
    )
    return formats.typeset(formats.printable(" ".join(sentences))).replace("\u00a0", " ")


def _series(items: Sequence[str]) -> str:
    return " and ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])}, and {items[-1]}"


def _design(findings: Findings) -> list[str]:
    title = findings.description.title
    named = [f"{row.name} ({row.meaning})" if row.meaning else row.name for row in findings.rows]
    compared = _series(named)
    if findings.is_space:
        compared = f"{findings.total:,} models"
    elif findings.total > len(named):
        compared = f"{findings.total:,} hypotheses, among them {compared}"
    is_kind = title.startswith("Bayesian ")
    opening = f"A {title} compared {compared}." if is_kind else f"We compared {compared} ({title})."
    return [opening, *findings.description.in_prose()]


def _factor(ratio: EvidenceRatio, symbol: str) -> str:
    error = formats.error(ratio.se)
    return f"{symbol} = {formats.factor(ratio.log_bf, ratio.se, 3)}, numerical error {error}"


def _probability(value: float) -> str:
    return formats.probability(value).replace("0.", ".")


def _evidence(findings: Findings) -> list[str]:
    # The sentence turns the Bayes factor above 1, and its number must follow.
    first, sentences = findings.leading, []
    leading = first.reversed() if first.log_bf < 0 else first
    symbol = "BF"
    if {leading.name, leading.other} == {"H0", "H1"}:
        symbol += "₁₀" if leading.name == "H1" else "₀₁"
    if findings.total > 2:
        sentences.append(f"The most probable was {first.name}, followed by {first.other}.")
    if findings.has_evidence:
        clause = in_words(findings.leading_in_short, past=True)
        sentences.append(f"T{clause[1:]} ({_factor(leading, symbol)}).")
    if math.isnan(leading.bic_log_bf):
        reasons = (row.bic.reason for row in findings.rows if row.bic.reason)
        sentences += [f"BIC did not apply, since {reason}." for reason in list(reasons)[:1]]
    elif findings.has_evidence:
        change = ", which would change the verdict" if leading.bic_disagrees else ""
        by_bic = formats.factor(leading.bic_log_bf, most_digits=3)
        sentences.append(f"The BIC approximation gave {symbol} = {by_bic}{change}.")
    else:
        clause = in_words(findings.leading_in_short, by_bic=True, past=True)
        sentences.append(f"By the BIC approximation, {clause}.")
    best = next(row for row in findings.rows if row.name == first.name)
    after = best.posterior_prob if findings.has_evidence else best.bic_posterior_prob
    if not math.isnan(after):
        before = formats.prior_probability(best.prior_prob).removeprefix("0")
        change = f"from {before} to {_probability(after)}"
        sentences.append(f"The data moved the probability of {best.name} {change}.")
    return sentences


def _effects(findings: Findings) -> list[str]:
    effects = [effect for effect in findings.effects if not math.isnan(effect.log_bf)]
    clauses = [
        f"{effect.style.label(effect.log_bf)} {'for' if effect.log_bf > 0 else 'against'} "
        f"{effect.name} ({_factor(effect, 'inclusion BF')})"
        for effect in effects[:_MOST_EFFECTS]
    ]
    if len(effects) > len(clauses):
        clauses.append(f"as tabulated for {len(effects) - len(clauses)} further terms")
    opening = "Across matched models, the" if findings.is_space else "The"
    return [f"{opening} evidence was {_series(clauses)}."] if clauses else []


def _estimate(estimate: Estimate) -> str:
    sd = (estimate.upper - estimate.lower) / 4
    median, lower, upper = (
        formats.estimate(value, sd) for value in (estimate.median, estimate.lower, estimate.upper)
    )
    return f"{estimate.label} = {median}, 95% CrI [{lower}, {upper}]"
