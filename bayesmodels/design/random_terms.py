"""Which intercepts and slopes a random factor has."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayesmodels.data.factors import Factor, cell_codes, example_rows, varies_within
from bayesmodels.design.coding import Standardised, coded
from bayesmodels.design.formula import Formula, Term
from bayesmodels.design.roles import Roles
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

    def columns(self, rows: slice | np.ndarray, size: int) -> Floats:
        return coded(self.within, rows, size, self.covariates)


def random_terms_of(
    grouping: Factor,
    formula: Formula,
    within: Mapping[str, Factor],
    covariates: Mapping[str, Standardised],
    roles: Roles,
) -> list[RandomTerm]:
    """Intercepts, and slopes for what varies within the grouping.

    Factors get a slope for every main effect and interaction of the design, whether or not the
    formula tests it. Covariates get one for their terms in the formula, if there are rows to spare.
    """
    chosen = _factor_slopes(grouping, formula, within, roles.random_slopes)
    varying = {
        name: covariate
        for name, covariate in covariates.items()
        if 2 * varies_within(grouping, covariate.values).sum() >= len(grouping.levels)
    }
    for term in formula.terms if roles.random_slopes and varying else ():
        if set(term) & set(varying) and set(term) <= {*within, *varying}:
            factors = [within[name] for name in term if name in within]
            slope = RandomTerm(grouping, term, factors, [varying[n] for n in term if n in varying])
            if _width([slope, *chosen]) < np.median(np.bincount(grouping.codes)):
                chosen.append(slope)
    return chosen


def _width(terms: Sequence[RandomTerm]) -> int:
    return sum(term.width for term in terms)


def _factor_slopes(
    grouping: Factor, formula: Formula, within: Mapping[str, Factor], slopes: bool
) -> list[RandomTerm]:
    orders = range(len(within) + 1 if slopes else 1)
    terms = [term for order in orders for term in itertools.combinations(within, order)]
    chosen = [RandomTerm(grouping, term, [within[name] for name in term], []) for term in terms]
    cells, count = cell_codes([grouping, *within.values()])
    most_cells = np.bincount(grouping.codes[example_rows(cells, count)]).max()
    if count < len(cells) and _width(chosen) > most_cells:
        # No level has every cell, as in a Latin square, so untested interactions are confounded.
        return [term for term in chosen if not term.term or term.term in formula.terms]
    # Slopes that would leave a level's rows no freedom are the error itself.
    while count == len(cells) and _width(chosen) >= most_cells:
        highest = len(chosen[-1].term)
        chosen = [term for term in chosen if len(term.term) < highest]
    return chosen
