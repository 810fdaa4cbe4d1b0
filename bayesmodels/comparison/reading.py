"""From `Scores` to the plain records and values that reports are made of."""

from __future__ import annotations

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

import bayesmodels
from bayesmodels import checks
from bayesmodels.comparison.scores import Scores, prior_probabilities
from bayesmodels.declaration import Declaration
from bayesmodels.errors import InputError
from bayesmodels.records import MODEL_PRIOR, Description
from bayesmodels.reporting.findings import Contrast, Findings, Row


def has_effects(scores: Scores) -> bool:
    """Whether the hypotheses are a space of models, with terms to test."""
    if type(scores.test).term_comparisons is Declaration.term_comparisons:
        return False
    try:
        scores.test.term_comparisons("matched")
    except InputError:
        return False
    return True


def contrast(scores: Scores, a: str, b: str) -> Contrast:
    """Hypothesis a over b, by full Bayes and by BIC."""
    by_bic = scores.bic_log_bayes_factor(a, b)
    if not scores.has_evidence:
        return Contrast(a, b, math.nan, math.nan, by_bic)
    log_bf, se = scores.log_bayes_factor(a, b), scores.log_bayes_factor_error(a, b)
    return Contrast(a, b, log_bf, se, by_bic)


def effect_contrasts(scores: Scores, models: str = "matched") -> tuple[Contrast, ...]:
    """The rows of `effects`."""
    table = scores.effects(models)[["comparison", "log_bf", "se", "bic_log_bf"]]
    return tuple(Contrast(*row) for row in table.itertuples())


def findings_of(scores: Scores, best: int) -> Findings:
    """The reference and the `best` other hypotheses; in their own order if they are few."""
    best = checks.count("best", best, 1)
    names, ranked, test = scores.names, scores.ranked(), scores.test
    effects = effect_contrasts(scores) if has_effects(scores) else ()
    order = ranked if effects or len(names) > best + 1 else names
    shown = [names[0], *[name for name in order[: best + 1] if name != names[0]][:best]]
    probabilities = scores.prior_probs, scores.posterior_probs, scores.bic_posterior_probs
    rows = []
    for name in shown:
        position = names.index(name)
        prior, posterior, by_bic = (float(values[position]) for values in probabilities)
        meaning = test.describe_hypothesis(test.declared[name])
        meaning = "" if meaning == name else meaning
        impossible = scores.evidences[name].log == -math.inf
        over_reference = contrast(scores, name, names[0])
        rows.append(
            Row(
                name,
                meaning,
                over_reference,
                prior,
                posterior,
                by_bic,
                scores.bics[name],
                impossible,
            )
        )
    routes: dict[str, list[str]] = {}
    for name, evidence in scores.evidences.items() if scores.has_evidence else ():
        routes.setdefault(evidence.method, []).append(name)
    leading = contrast(scores, *ranked[:2])
    return Findings(_description(scores), tuple(rows), len(names), routes, leading, effects)


def _description(scores: Scores) -> Description:
    description = scores.test.describe()
    if np.array_equal(scores.prior_probs, prior_probabilities(scores.test, None)):
        return description
    facts = {label: text for label, text in description.facts.items() if label != MODEL_PRIOR}
    return replace(description, facts=facts)


def about(scores: Scores) -> dict[str, Any]:
    """What was tested, and by what."""
    test, description = scores.test, _description(scores)
    meanings = {name: test.describe_hypothesis(each) for name, each in test.declared.items()}
    return {
        "title": description.title,
        "facts": dict(description.facts),
        "reference": scores.names[0],
        "priors": {name: meaning for name, meaning in meanings.items() if meaning},
        "classical": strict({name: asdict(each) for name, each in test.classical().items()}),
        "random_seed": scores.random_seed,
        "version": bayesmodels.__version__,
    }


def as_dict(scores: Scores) -> dict[str, Any]:
    """The whole result in values that strict JSON can hold."""
    columns = scores.columns()
    rows = zip(*(strict(list(column)) for column in columns.values()), strict=True)
    return about(scores) | {
        "hypotheses": {
            name: dict(zip(columns, row, strict=True))
            for name, row in zip(scores.names, rows, strict=True)
        },
        "effects": strict(scores.effects().to_dict("index")) if has_effects(scores) else None,
    }


def strict(value: Any) -> Any:
    """Nested values as strict JSON can hold them."""
    if isinstance(value, dict):
        return {str(key): strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
