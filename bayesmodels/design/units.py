"""A sample reduced to its independent units."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayesmodels import limits
from bayesmodels.data.factors import Factor, cell_means, example_rows, grid_codes
from bayesmodels.design.sample import LinearSample
from bayesmodels.errors import NotApplicable
from bayesmodels.records import Floats, RowCount


class Units:
    """The independent units, subjects or else rows, with their means in each within cell.

    Attributes
    ----------
    means : ndarray
        Of the standardised response: units, then one axis a within factor. NaN if missing.
    row : ndarray
        One row of each unit.
    """

    def __init__(self, sample: LinearSample) -> None:
        self.sample, predictors = sample, sample.predictors
        if len(predictors.groupings) > (predictors.subject is not None):
            raise NotApplicable("Tests on subjects' means would ignore the other random factors.")
        self.codes = predictors.subject.codes if predictors.subject else np.arange(predictors.size)
        self.count = int(self.codes.max()) + 1
        self.row = example_rows(self.codes, self.count)
        self.within = [predictors.factors[name] for name in predictors.within_subjects]
        self.between = [f for f in predictors.factors.values() if f not in self.within]
        cell, cells = grid_codes(self.within, predictors.size)
        limits.within(self.count * cells, 10 * limits.ROWS, "cells of subjects")
        means = cell_means(sample.response.z, self.codes * cells + cell, self.count * cells)
        self.means = means.reshape(self.count, *(len(factor.levels) for factor in self.within))

    @property
    def have_every_cell(self) -> np.ndarray:
        return ~np.isnan(self.means.reshape(self.count, -1)).any(axis=1)

    def scores(self, factors: Sequence[Factor], weights: Floats) -> Floats:
        """A weighted sum of each unit's marginal means; NaN if a cell that counts is missing."""
        kept = [self.within.index(factor) + 1 for factor in factors]
        moved = np.moveaxis(self.means, kept, range(1, len(kept) + 1))
        marginal = moved.reshape(self.count, weights.size, -1).mean(axis=2)
        counted = weights.ravel() != 0
        return marginal[:, counted] @ weights.ravel()[counted]

    def between_columns(self) -> tuple[np.ndarray, Floats]:
        """Which fixed columns describe whole units, and their values."""
        predictors = self.sample.predictors
        for name, covariate in predictors.covariates.items():
            if not np.array_equal(covariate.z, covariate.z[self.row][self.codes]):
                raise NotApplicable(
                    f"Tests on subjects' means cannot adjust for {name!r}, which varies within "
                    "subjects."
                )
        within = set(predictors.within_subjects)
        spans = [span for term, span in predictors.spans.items() if not within & set(term)]
        chosen = np.concatenate([[0], *spans])
        return chosen, predictors.fixed_columns(self.row)[:, chosen]

    def groups(self) -> np.ndarray:
        """Each unit's cell among the between-subject factors."""
        return grid_codes(self.between, self.sample.predictors.size)[0][self.row]

    def rows_of(self, complete: np.ndarray) -> RowCount:
        """The table's rows, less those of the units that are not `complete`."""
        lost = (~complete)[self.codes[self.sample.targets]].sum()
        return self.sample.rows.dropping("of subjects who lack a cell", lost)
