"""Which intercepts and slopes a random factor has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesmodels.design.coding import Standardised, coded
from bayesmodels.design.columns import Factor, cell_codes, varies_within
from bayesmodels.design.formula import Term
from bayesmodels.records import Floats


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """A random factor's intercepts, or its slopes for a term of factors and covariates."""

    grouping: Factor
    term: Term
    within: Sequence[Factor]
    covariates: Sequence[Standardised]

    @property
    def names(self) -> Term:
        return (self.grouping.name, *self.term)

    @property
    def width(self) -> int:
        """Columns for each level of the grouping."""
        return math.prod(len(factor.levels) - 1 for factor in self.within)

    @property
    def cells(self) -> int:
        return math.prod(len(factor.levels) for factor in self.within)

    def columns(self, rows: Any, size: int) -> Floats:
        return coded(self.within, rows, size, self.covariates)


def random_terms_of(
    grouping: Factor,
    terms: Sequence[Term],
    within: Mapping[str, Factor],
    covariates: Mapping[str, Standardised],
) -> list[RandomTerm]:
    """Intercepts, and slopes for the terms that vary within the grouping.

    Slopes that would leave a level's rows no freedom are the error itself, and are left out,
    the highest order first.
    """
    varying = {
        name: covariate
        for name, covariate in covariates.items()
        if 2 * varies_within(grouping, covariate.values).sum() >= len(grouping.levels)
    }
    candidates = [
        RandomTerm(
            grouping,
            term,
            [within[name] for name in term if name in within],
            [varying[name] for name in term if name in varying],
        )
        for term in ((), *terms)
        if all(name in within or name in varying for name in term)
    ]
    chosen = [candidate for candidate in candidates if not candidate.covariates]
    cells, count = cell_codes([grouping, *within.values()])
    rows = np.bincount(grouping.codes)
    while count == len(cells) and sum(term.width for term in chosen) >= rows.max():
        highest = len(chosen[-1].term)
        chosen = [term for term in chosen if len(term.term) < highest]
    usual_rows = np.median(rows)
    for candidate in candidates:
        if candidate.covariates and candidate.width + sum(t.width for t in chosen) < usual_rows:
            chosen.append(candidate)
    return chosen
