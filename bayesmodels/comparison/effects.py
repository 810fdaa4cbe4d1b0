"""Inclusion Bayes factors: sets of models with a term against sets without it."""

import numpy as np
import pandas as pd

from bayesmodels.labels import label_of_log
from bayesmodels.numerics.special import log_sum_exp, normalised
from bayesmodels.records import Floats


def inclusion_table(
    sides: pd.DataFrame, log_priors: Floats, errors: Floats, support: Floats, bic_support: Floats
) -> pd.DataFrame:
    """Each side is summed in logs, so that a probability near 1 never gives infinite odds."""
    rows: list[dict[str, object]] = []
    for including, excluding, comparison in sides[["with", "without", "comparison"]].to_numpy():
        pair = [side[np.isfinite(log_priors[side])] for side in (including, excluding)]
        if not all(map(len, pair)):
            rows.append({"comparison": "one side has no model with a prior probability above 0"})
            continue

        def log_odds(log_support: Floats, pair: list[np.ndarray] = pair) -> float:
            first, second = (log_sum_exp(log_support[side] + log_priors[side]) for side in pair)
            return float(first - second)

        prior, posterior = log_odds(np.zeros(len(support))), log_odds(support)
        # Errors within a side may be correlated, so they add linearly.
        side_errors = [normalised(support[s] + log_priors[s]) @ errors[s] for s in pair]
        rows.append(
            {
                "log_bf": posterior - prior,
                "se": float(np.hypot(*side_errors)),
                "label": label_of_log(posterior - prior),
                "bic_log_bf": log_odds(bic_support) - prior,
                "prior_prob": normalised(np.array([prior, 0]))[0],
                "posterior_prob": normalised(np.array([posterior, 0]))[0],
                "comparison": comparison,
            }
        )
    columns = ["log_bf", "se", "label", "bic_log_bf", "prior_prob", "posterior_prob", "comparison"]
    return pd.DataFrame(rows, index=sides.index, columns=columns)
