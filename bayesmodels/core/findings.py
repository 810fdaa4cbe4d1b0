"""From `Scores` to the plain records and values that reports are made of."""

from __future__ import annotations

import math
from dataclasses import asdict

import bayesmodels
from bayesmodels import checks
from bayesmodels.core.effects import effect_rows, effect_values
from bayesmodels.core.scores import Scores
from bayesmodels.errors import if_applicable
from bayesmodels.records import Inclusion
from bayesmodels.reporting import follow_ups, typesetting
from bayesmodels.reporting.digest import Digest, Estimate
from bayesmodels.reporting.findings import EvidenceRatio, Findings, Row
from bayesmodels.reporting.values import Json, strict

# A paper should not call a value analytic whose error is above this.
_ALL_BUT_EXACT = 1e-4


def ratio_of(scores: Scores, a: str, b: str) -> EvidenceRatio:
    """Hypothesis a over b, by full Bayes and by BIC."""
    full = (scores.log_bf(a, b), scores.error(a, b)) if scores.has_evidence else (math.nan,) * 2
    return EvidenceRatio(a, b, *full, scores.bic_log_bf(a, b))


def effect_ratios(scores: Scores, models: Inclusion) -> tuple[EvidenceRatio, ...]:
    """The rows of `effects`."""
    return tuple(
        EvidenceRatio(term, row.comparison, row.log_bf, row.se, row.bic_log_bf)
        for term, row in effect_rows(scores, models).items()
    )


def findings_of(scores: Scores, best: int, digested: bool = True) -> Findings:
    """The reference and the `best` other hypotheses; in their own order if they are few."""
    best = checks.count("best", best, 1)
    names, ranked, models = scores.names, scores.ranked(), scores.models
    order = ranked if models.is_space or len(names) > best + 1 else names
    shown = [names[0], *[name for name in order[: best + 1] if name != names[0]][:best]]
    probabilities = scores.prior_probs, scores.posterior_probs, scores.bic_posterior_probs
    rows = []
    for name in shown:
        position, meaning = names.index(name), models.meaning(name)
        prior, posterior, by_bic = (float(values[position]) for values in probabilities)
        rows.append(
            Row(
                name,
                "" if meaning == name else meaning,
                ratio_of(scores, name, names[0]),
                prior,
                posterior,
                by_bic,
                scores.bics[name],
                impossible=scores.evidences[name].log == -math.inf,
            )
        )
    routes: dict[str, list[str]] = {}
    evidences = scores.evidences if scores.has_evidence else {}
    is_rough = any(e.method == "analytic" and e.se > _ALL_BUT_EXACT for e in evidences.values())
    for name, evidence in evidences.items():
        route = "numerical" if is_rough and evidence.method == "analytic" else evidence.method
        routes.setdefault(route, []).append(name)
    effects = if_applicable(effect_ratios, scores, "matched") or ()
    leading = ratio_of(scores, *ranked[:2])
    digest = scores.digest if digested else Digest()
    return Findings(
        scores.description,
        tuple(rows),
        len(names),
        routes,
        leading,
        effects,
        models.is_space,
        digest,
        scores.builds_on,
    )


def about(scores: Scores) -> Json:
    """What was tested, and by what."""
    description, rows = scores.description, scores.description.rows
    return {
        "title": description.title,
        "facts": dict(description.facts),
        "rows": rows and {"given": rows.given, "used": rows.used, "dropped": dict(rows.dropped)},
        "reference": scores.names[0],
        "priors": {name: text for name in scores.names if (text := scores.models.meaning(name))},
        "classical": strict({name: asdict(each) for name, each in scores.test.classical().items()}),
        "random_seed": scores.random_seed,
        **({"builds_on": str(scores.builds_on)} if scores.builds_on else {}),
        "version": bayesmodels.__version__,
    }


def _size_values(size: Estimate, found: str) -> Json:
    numbers = strict({"median": size.median, "eti95_lb": size.lower, "eti95_ub": size.upper})
    return {
        "measure": typesetting.plain(size.label),
        **numbers,
        "direction": typesetting.plain(found),
    }


def as_dict(scores: Scores) -> Json:
    """The whole result in values that strict JSON can hold."""
    columns, effects = scores.columns(), if_applicable(effect_rows, scores, "matched")
    rows = zip(*(strict(list(column)) for column in columns.values()), strict=True)
    return about(scores) | {
        "hypotheses": {
            name: dict(zip(columns, row, strict=True))
            for name, row in zip(scores.names, rows, strict=True)
        },
        "effects": effects and strict({term: effect_values(row) for term, row in effects.items()}),
        "sizes": {
            term or "effect": _size_values(each.size, each.found)
            for term, each in scores.digest.statements.items()
            if each.size
        },
        "assumptions": assumptions(scores),
    }


def assumptions(scores: Scores) -> dict[str, Json]:
    """One row a check. `ok` is None for one that was not run."""
    return {
        check.name: {
            "ok": None if check.skipped else not check.finding,
            "finding": typesetting.plain(check.finding or check.skipped),
            "advice": check.advice,
        }
        for check in scores.digest.checks
    }


def as_follow_up(scores: Scores, name: str) -> follow_ups.FollowUp:
    """The result as part of another's report."""
    return follow_ups.of_result(findings_of(scores, len(scores.names)), as_dict(scores), name)
