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
from bayesmodels.reporting import formats, observed, phrases
from bayesmodels.reporting.digest import FULL_MODEL, Digest
from bayesmodels.reporting.phrases import Phrase, fill, name, series, term
from bayesmodels.reporting.sections import Section


def priors_in_words(models: SpaceModels, scores: Scores) -> list[str]:
    """Phrases for the sentence of method."""
    cauchy, *others = map(formats.short, models.scales.of_terms())
    parts: list[str] = [f"Cauchy priors (scales: {cauchy.partition(': ')[2]})", *others]
    if kept := [term(label(each)) for each in models.space.terms_of(0)]:
        parts.append(fill("{} in every model", series(kept)))
    if models.is_space and len(models) > 2:
        kind = (
            "the given"
            if scores.weights is not None
            else f"a {models.describe_weights()[0].text.split(' ')[0]}"
        )
        parts.append(
            f"inclusion Bayes factors across matched models "
            f"under {kind} prior over {len(models):,} models"
        )
    return parts


def digest_of(models: RowModels, data: Observations, scores: Scores) -> Digest:
    predictors, outcome = models.predictors, getattr(models, "outcome", None)
    family, subject = outcome.family if outcome else "gaussian", name(data.response)
    if outcome and family == "binomial":
        subject = fill(
            "the rate of {}", phrases.outcome(data.response, [1, *outcome.categories][-1])
        )
    parts = (
        [f"the {family.replace('_', ' ')} family with a {outcome.link} link"]
        if outcome and not outcome.is_normal
        else []
    )
    parts += ["the lognormal family"] * (family == "lognormal")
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
        Terms(models, data, models.scale, subject, sizes.generator(scores)).statements(),
        _observed(data),
        Residuals(models.sample, data.values, is_normal, family == "lognormal").checks(),
        sample=count,
        method=series([*parts, *priors_in_words(models, scores)]),
        basis=FULL_MODEL,
        response=subject,
        words=[
            *data.words,
            *(g.name for g in predictors.groupings),
            *map(str, outcome.categories if outcome else ()),
        ],
    )


def _observed(data: Observations) -> Section:
    """Single trials become each subject's means, as they do in the sentences and the figure."""
    means = data.over([factor.name for factor in data.factors]) if data.factors else data
    is_averaged = data.subject is not None and len(means.values) < len(data.values)
    note = (
        fill("Of the means for each {}.", name(data.subject.name))
        if data.subject and is_averaged
        else ""
    )
    return observed.section(means.descriptives(), data.response * bool(data.factors), note=note)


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
