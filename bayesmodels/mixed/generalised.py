"""A generalised linear mixed model's rows, as arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bayesmodels.mixed.covariance import Hyperprior
from bayesmodels.mixed.cross_products import Coding
from bayesmodels.mixed.families import Family
from bayesmodels.mixed.fixed import FixedPrior
from bayesmodels.records import Floats

# Up to so many trials, in a level and in all, single precision adds under 1e-3 to a log evidence.
_SINGLE_IN_LEVEL, _SINGLE_IN_ALL = 2_000, 500_000


class RowMatrices(NamedTuple):
    """`dense` is the fixed columns and the offset. `sums` adds up the rows of each first level."""

    dense: Floats
    codings: list[Coding]
    sums: sparse.csr_array


@dataclass(frozen=True, eq=False)
class Generalised:
    """η = offset + fixed · coefficients + random effects, on rows that each occur `counts` times.

    Attributes
    ----------
    fixed : ndarray
        Starts with the intercept's column, or with a column of zeros for each threshold.
    codings : tuple
        Of the hyperprior's groupings.
    constant : float
        The part of the log likelihood that the family leaves out.
    """

    hyperprior: Hyperprior
    prior: FixedPrior
    family: Family
    counts: Floats
    offset: Floats
    fixed: Floats
    codings: tuple[Coding, ...]
    constant: float

    @cached_property
    def matrices(self) -> RowMatrices:
        """In single precision where that will do, as its logs and exponentials are much quicker."""
        rows = len(self.counts)
        levels = self.codings[0].codes if self.codings else np.zeros(rows, dtype=int)
        sums = sparse.csr_array((self.counts, (levels, np.arange(rows))))
        is_small = sums.sum(axis=1).max() <= _SINGLE_IN_LEVEL and sums.sum() <= _SINGLE_IN_ALL
        kind = np.float32 if is_small and self.family.suits_single_precision else np.float64
        dense: np.ndarray = np.column_stack([self.fixed, self.offset]).astype(kind)
        codings = [replace(c, columns=c.columns.astype(kind)) for c in self.codings]
        return RowMatrices(dense, codings, sums.astype(kind))

    def extra(self, scores: Floats, coefficients: Floats) -> Floats:
        """What the family takes beside η: the thresholds, the dispersion, or nothing."""
        thresholds = self.family.thresholds
        return coefficients[:thresholds] if thresholds else self.hyperprior.dispersion(scores)
