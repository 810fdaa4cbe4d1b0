"""The predictive checks that suit each family of a GLM."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import sparse

from bayesmodels.data.factors import cell_codes
from bayesmodels.models.glm.sample import MixedSample
from bayesmodels.records import Discrepancy, Floats

_WIDER = {
    "poisson": 'Use family="negative_binomial"',
    "negative_binomial": "Look for a missing predictor or random term",
    "binomial": "Add a random intercept for each row",
}


def _totals(cells: tuple[np.ndarray, int], data: Floats) -> Floats:
    codes, count = cells
    members = sparse.csr_array(
        (np.ones(len(codes)), (codes, np.arange(len(codes)))), (count, len(codes))
    )
    return (members @ data.T).T


def _categories(cells: tuple[np.ndarray, int], count: int, data: Floats) -> Floats:
    return np.hstack([_totals(cells, 1.0 * (data == category)) for category in range(count)])


def family_discrepancies(sample: MixedSample) -> dict[str, Discrepancy]:
    outcome, predictors, found = sample.outcome, sample.predictors, {}
    factors, size = list(predictors.factors.values()), predictors.size
    if outcome.link == "log" or outcome.trials.max() > 1:
        found["dispersion"] = Discrepancy(
            np.asarray,
            "The counts are overdispersed, which overstates the evidence. "
            + _WIDER[outcome.family],
            "The counts are underdispersed: they vary less than the family allows",
        )
    if outcome.link == "log":
        found["zeros"] = Discrepancy(
            lambda data: (data == 0).sum(axis=1, keepdims=True),
            "The number of zeros is not what the family expects",
        )
    if outcome.family == "ordinal":
        cells = cell_codes(factors) if factors else (np.zeros(size, dtype=int), 1)
        found["categories"] = Discrepancy(
            partial(_categories, cells, len(outcome.categories)),
            "The cells use the categories in ways that one set of thresholds does not explain",
        )
    for grouping in predictors.groupings if factors else ():
        if len(grouping.levels) < (cells := cell_codes([grouping, *factors]))[1] <= size / 2:
            found[f"slopes of {grouping.name}"] = Discrepancy(
                partial(_totals, cells),
                f"The effects differ between the levels of {grouping.name} by more than the model "
                "allows, which overstates the evidence. Add random slopes",
            )
    return found
