"""The size of a tested effect, without PyMC wherever that can be had."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from bayesmodels.core import posteriors
from bayesmodels.core.hypotheses import in_words
from bayesmodels.core.parameter_model import ParameterModel
from bayesmodels.core.scores import Scores
from bayesmodels.errors import EvidenceError, InputError, NotApplicable
from bayesmodels.model import Model
from bayesmodels.priors import Prior, Restricted
from bayesmodels.records import Floats
from bayesmodels.reporting.digest import QUANTILES, Estimate

_DRAWS = 20_000


def unrestricted(model: ParameterModel, default: Prior) -> Prior:
    """A hypothesis's prior without its direction or bounds, which would confine the estimate."""
    prior, link = model.hypothesis, model.parameter.link
    while isinstance(prior, Restricted):
        prior = prior.prior
    lower, upper = model.prior.support
    if lower == upper:
        return default
    if prior is model.hypothesis or prior.parts is None:
        return model.hypothesis
    if prior.support[0] < link.lower or prior.support[1] > link.upper:
        return prior.truncate(link.lower, link.upper)
    return prior


def of_parameter(scores: Scores, name: str, model: ParameterModel) -> tuple[Estimate | None, str]:
    """The estimate under `model`, which is the named hypothesis or its unrestricted form.

    Also returns what it was estimated under. A size that cannot be had does not stop a report.
    """
    symbol, own = model.parameter.symbol, scores.models[name]
    is_own = getattr(own, "hypothesis", None) == model.hypothesis
    basis = f"under {name}" if is_own else f"under {in_words(model.hypothesis)}"
    try:
        return Estimate(symbol, *model.data.quantiles(model.exact_prior, QUANTILES).tolist()), basis
    except (EvidenceError, InputError) as error:
        if not isinstance(error, NotApplicable) or name not in scores.runs:
            return None, ""
    if getattr(scores.test.hypotheses, "bounds", None):
        return None, ""
    with suppress(KeyError):
        draws = posteriors.steady_tree(scores, name, draws=_DRAWS // 4)["posterior"]
        return Estimate.from_draws(symbol, np.asarray(draws[model.parameter.name])), f"under {name}"
    return None, ""


def generator(scores: Scores) -> np.random.Generator:
    """The same on every run, unless `compare` had another seed."""
    return np.random.default_rng(scores.random_seed or 0)


def drawn(scores: Scores, model: Model, variable: str, width: int = 1) -> Floats:
    """Exact draws of one variable of a model, fewer where each draw is `width` values."""
    return model.draws(min(_DRAWS, 100 * _DRAWS // width), generator(scores))[variable].values
