"""What the result of an ANOVA, a regression or a GLM says besides its Bayes factors."""

from __future__ import annotations

from bayesmodels.core import sizes
from bayesmodels.core.scores import Scores
from bayesmodels.data.observations import Observations
from bayesmodels.design.formula import label
from bayesmodels.models.linear.assumptions import Residuals
from bayesmodels.models.linear.row_models import RowModels
from bayesmodels.models.linear.space_models import SpaceModels
from bayesmodels.models.linear.statements import Terms
from bayesmodels.reporting import formats, observed
from bayesmodels.reporting.digest import Digest
from bayesmodels.reporting.phrases import Phrase, fill, level, name, series, term


def priors_in_words(models: SpaceModels, scores: Scores) -> list[str]:
    """Phrases for the sentence of method."""
    priors = formats.short(models.scales.of_terms()).replace(
        "Cauchy (g) priors with scales: ", "Cauchy priors (scales: "
    )
    phrases: list[str] = [f"{priors})"]
    if kept := [term(label(each)) for each in models.space.terms_of(0)]:
        phrases.append(fill("{} in every model", series(kept)))
    if models.is_space and len(models) > 2:
        kind = (
            "the given"
            if scores.weights is not None
            else f"a {models.describe_weights()[0].text.split(' ')[0]}"
        )
        phrases.append(
            f"inclusion Bayes factors across matched models "
            f"under {kind} prior over {len(models):,} models"
        )
    return phrases


def digest_of(models: RowModels, data: Observations, scores: Scores) -> Digest:
    predictors, outcome = models.predictors, getattr(models, "outcome", None)
    family, scale = (outcome.family, outcome.link) if outcome else ("gaussian", "identity")
    scale, subject = "log" if family == "lognormal" else scale, name(data.response)
    if outcome and family == "binomial":
        success = (
            level(data.response, outcome.categories[-1])
            if _has_labels(outcome.categories)
            else subject
        )
        subject = fill("the rate of {}", success)
    parts = (
        [f"a {family.replace('_', ' ')} family with a {outcome.link} link"]
        if outcome and not outcome.is_normal
        else []
    )
    parts += ["a lognormal family"] * (family == "lognormal")
    if predictors.random_terms:
        parts.append(_random_terms(models))
    count = f"{predictors.size:,} observations"
    if groupings := [
        fill("{} levels of {}", f"{len(g.levels):,}", name(g.name)) for g in predictors.groupings
    ]:
        count = fill("{} from {}", count, series(groupings))
    if predictors.subject and not outcome:
        count = f"{len(predictors.subject.levels):,} subjects"
        count += " (trials averaged within cells)" * (len(models.sample.used) > predictors.size)
    is_normal = family in ("gaussian", "lognormal")
    return Digest(
        Terms(models, data, scale, subject, sizes.generator(scores)).statements(),
        observed.section(data.descriptives(), data.response * bool(data.factors)),
        Residuals(models.sample, data.values, is_normal, family == "lognormal").checks(),
        sample=count,
        method=series([*parts, *priors_in_words(models, scores)]),
        basis="in the full model",
        response=data.response,
        words=[
            *data.words,
            *(g.name for g in predictors.groupings),
            *map(str, outcome.categories if outcome else ()),
        ],
    )


def _has_labels(categories: tuple[object, ...]) -> bool:
    return bool(categories) and set(categories) != {0, 1}


def _random_terms(models: RowModels) -> Phrase:
    each = []
    for grouping in models.predictors.groupings:
        terms = [t.term for t in models.predictors.random_terms if t.grouping is grouping]
        slopes = [term(label(t)) for t in terms if t]
        kinds = ["intercepts"] * (() in terms) + (
            [fill("slopes of {}", series(slopes))] if slopes else []
        )
        each += [fill("{} by {}", series(kinds), name(grouping.name))] if kinds else []
    return fill("random {}", series(each))
