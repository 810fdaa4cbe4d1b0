"""A printed ANOVA table of a balanced between-subject design, checked."""

from __future__ import annotations

import itertools
import math
import re
from dataclasses import dataclass, replace

import numpy as np

from bayesmodels import limits
from bayesmodels.data.printed_anova import PrintedAnova
from bayesmodels.design.formula import Formula, label
from bayesmodels.errors import InputError
from bayesmodels.records import Floats


@dataclass(frozen=True, eq=False)
class FactorialTable:
    """Arrays follow the formula's terms; `cells` counts the cells among each term's factors."""

    formula: Formula
    ss: Floats
    df: Floats
    cells: Floats
    ss_error: float
    df_error: int
    # The number of observations, where the table is only one stratum of a larger design.
    size: int | None = None

    @property
    def norms(self) -> Floats:
        """Each term's observations in a cell."""
        return (self.size or self.rows) / self.cells

    @property
    def rows(self) -> int:
        return int(self.df.sum()) + self.df_error + 1

    @property
    def total(self) -> float:
        return float(self.ss.sum() + self.ss_error)

    @classmethod
    def of(cls, printed: PrintedAnova) -> FactorialTable:
        """Refuses a table that cannot be of a balanced between-subject design."""
        if len(printed.strata) > 1 or printed.is_within:
            raise InputError(
                "The table needs exactly one 'Error' row. Repeated measures need their raw data, "
                "or ANOVA.from_statistic."
            )
        terms, error = printed.strata[0]
        formula = Formula.of("", (term.factors for term in terms))
        _refuse_run_together(formula.variables)
        rows = {frozenset(term.factors): (term.df, term.ss) for term in terms}
        df, ss = np.array([rows[frozenset(term)] for term in formula.terms], dtype=float).T
        levels = {name: rows[frozenset([name])][0] + 1 for name in formula.variables}
        for term, own in zip(formula.terms, df, strict=True):
            if own != (expected := math.prod(levels[name] - 1 for name in term)):
                raise InputError(
                    f"The degrees of freedom don't add up: {label(term)} has {own:g}, but its main "
                    f"effects imply {expected:g}."
                )
        limits.within(printed.n, limits.ROWS, "observations")
        if printed.obstacle:
            raise InputError(f"This table needs its raw data: {printed.obstacle}.")
        cells = np.array([float(math.prod(map(levels.__getitem__, t))) for t in formula.terms])
        return cls(formula, ss, df, cells, error.ss, int(error.df))

    def resized(self, n: int) -> FactorialTable:
        """With about n observations, and the same estimate of each effect's size."""
        step = math.lcm(*self.cells.astype(int))
        rows = step * round(n / step)
        if (df_error := rows - 1 - int(self.df.sum())) < 1:
            raise InputError(f"n = {n} leaves this design no error degrees of freedom.")
        growth = rows / self.rows
        return replace(
            self, ss=self.ss * growth, ss_error=self.ss_error * growth, df_error=df_error
        )


def _refuse_run_together(factors: tuple[str, ...]) -> None:
    """A source such as "AB" or "A_by_B" would otherwise pass for a third factor."""
    bare = {re.sub(r"[\W_]", "", name).casefold(): name for name in factors}
    for first, second in itertools.permutations(bare, 2):
        for joined in (first + link + second for link in ("", "x", "by")):
            if joined in bare and joined not in (first, second):
                raise InputError(
                    f"{bare[joined]!r} looks like an interaction. Write it as "
                    f"'{bare[first]}:{bare[second]}' or, if it is a factor, rename it."
                )
