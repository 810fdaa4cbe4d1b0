"""How well a model predicts a whole level of a grouping, such as a subject, from the others."""

from __future__ import annotations

import numpy as np

from bayesmodels import checks
from bayesmodels.mixed.held_out import level_log_likelihoods
from bayesmodels.mixed.linear import VALUES_AT_ONCE
from bayesmodels.models.linear.submodel import Submodel
from bayesmodels.numerics.importance import spans
from bayesmodels.records import Floats


def held_out_log_likelihoods(
    submodel: Submodel, grouping: str, size: int, rng: np.random.Generator
) -> Floats:
    """(draws, levels): of each level's rows as a newcomer's, at posterior draws of the rest."""
    design, predictors = submodel.design, submodel.design.predictors
    names = [factor.name for factor in design.matrices.blocks]
    place = names.index(checks.choice("leave_out", grouping, names))
    draws, (sources, family, counts, constants) = submodel.draw(size, rng, True), design.responses()
    codings, raw = list(design.matrices.codings(sources, len(sources))), draws.raw
    factors = [factor * draws.sigma for factor in design.hyperprior.factors(raw.scores)]
    parts = np.split(raw.effects, np.cumsum([coding.size for coding in codings]))
    effects = [own.reshape(c.levels, c.width, size) for c, own in zip(codings, parts, strict=False)]
    fixed, offset, found = predictors.fixed_columns(sources), design.offset[sources, None], []
    extra = draws.sigma[None] if design.has_sigma else design.hyperprior.dispersion(raw.scores)
    extra = draws.thresholds.T if design.thresholds else extra
    for some in spans(size, VALUES_AT_ONCE // len(sources) + 1):
        eta = fixed @ draws.fixed[some].T + offset
        for other in set(range(len(codings))) - {place}:
            scaled = np.einsum("abn,lbn->lan", factors[other][..., some], effects[other][..., some])
            eta += codings[other].matrix @ scaled.reshape(codings[other].size, -1)
        own = codings[place], factors[place][..., some], effects[place][..., some].swapaxes(0, 1)
        found.append(level_log_likelihoods(family, counts, *own, eta, extra[:, some], rng))
    return np.hstack(found).T + np.bincount(codings[place].codes, constants)
