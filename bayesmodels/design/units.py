"""A design reduced to its independent units."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bayesmodels import limits
from bayesmodels.design.columns import Factor, grid_codes
from bayesmodels.design.linear import Design
from bayesmodels.errors import InputError
from bayesmodels.records import Floats


class Units:
    """The independent units, subjects or else rows, with their means in each within cell."""

    def __init__(self, design: Design) -> None:
        if design.random.others:
            raise InputError(
                "Tests on subjects' means would ignore the other random factors. State the "
                "question as a bm.Order or bm.Constraint, or use simple_effects."
            )
        rows = np.arange(design.size)
        self.codes = design.subject.codes if design.subject else rows
        self.within = [design.factors[name] for name in design.within_subjects]
        self.count = int(self.codes.max()) + 1
        self.row = np.empty(self.count, dtype=int)
        self.row[self.codes] = rows
        cell, cells = grid_codes(self.within, design.size)
        limits.within(self.count * cells, 10 * limits.ROWS, "cells of subjects")
        index, size = self.codes * cells + cell, self.count * cells
        with np.errstate(invalid="ignore"):
            means = np.bincount(index, design.response.z, size) / np.bincount(index, minlength=size)
        self.means = means.reshape(self.count, *(len(factor.levels) for factor in self.within))

    def scores(self, factors: Sequence[Factor], weights: Floats) -> Floats:
        """A weighted sum of each unit's marginal means; NaN if a cell that counts is missing."""
        kept = [self.within.index(factor) + 1 for factor in factors]
        moved = np.moveaxis(self.means, kept, range(1, len(kept) + 1))
        marginal = moved.reshape(self.count, weights.size, -1).mean(axis=2)
        counted = weights.ravel() != 0
        return marginal[:, counted] @ weights.ravel()[counted]
