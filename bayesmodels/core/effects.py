"""Inclusion Bayes factors: sets of models with a term against sets without it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.core.scores import Scores
from bayesmodels.labels import label_of_log
from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.records import INCLUSIONS, EffectRow, Floats, Inclusion, TermModels

if TYPE_CHECKING:
    import pandas as pd


def inclusion(
    term: TermModels, log_priors: Floats, support: Floats, errors: Floats, bic_support: Floats
) -> EffectRow:
    """Each side is summed in logs, so that a probability near 1 never gives infinite odds."""
    sides = [side[np.isfinite(log_priors[side])] for side in (term.including, term.excluding)]
    if not all(map(len, sides)):
        return EffectRow("one side has no model with a prior probability above 0")

    def log_odds(log_support: Floats) -> float:
        first, second = (log_sum_exp(log_support[side] + log_priors[side]) for side in sides)
        return float(first - second)

    prior = log_odds(np.zeros(len(support)))
    # Errors within a side may be correlated, so they add linearly.
    se = np.hypot(*(normalised(support[s] + log_priors[s]) @ errors[s] for s in sides))
    by_bic = log_odds(bic_support) - prior
    return EffectRow(term.comparison, log_odds(support) - prior, float(se), by_bic, prior)


def effect_rows(scores: Scores, models: Inclusion) -> dict[str, EffectRow]:
    terms = scores.models.terms(checks.choice("models", models, INCLUSIONS))
    arrays = scores.log_priors, scores.log_support, scores.errors, scores.bic_log_support
    rows = {name: inclusion(term, *arrays) for name, term in terms.items()}
    return rows | dict(scores.models.further_effects(scores.prior_probs))


def effect_values(row: EffectRow) -> dict[str, float | str]:
    """One row of `Comparison.effects`."""
    return {
        "log_bf": row.log_bf,
        "se": row.se,
        "label": label_of_log(row.log_bf),
        "bic_log_bf": row.bic_log_bf,
        "prior_prob": float(special.expit(row.log_prior_odds)),
        "posterior_prob": float(special.expit(row.log_prior_odds + row.log_bf)),
        "comparison": row.comparison,
    }


def effects_table(scores: Scores, models: Inclusion) -> pd.DataFrame:
    import pandas as pd

    rows = effect_rows(scores, models)
    return pd.DataFrame(map(effect_values, rows.values()), pd.Index(list(rows), name="term"))
