"""A linear model's complete rows, with its fixed and random terms."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from bayesmodels import limits
from bayesmodels.design import screening
from bayesmodels.design.columns import (
    Factor,
    as_factor,
    as_frame,
    as_numbers,
    cell_codes,
    centred,
    column,
    root_mean_square,
)
from bayesmodels.design.formula import Formula, Term, label
from bayesmodels.errors import InputError
from bayesmodels.records import Floats


@cache
def contrasts(levels: int) -> Floats:
    """An orthonormal sum-to-zero basis (Helmert's), of shape (levels, levels - 1)."""
    row, step = np.arange(levels)[:, None], np.arange(1, levels)
    return np.where(row < step, 1.0, -step * (row == step)) / np.sqrt(step * (step + 1))


def coded(factors: Sequence[Factor], rows: Any, size: int) -> Floats:
    """The row-wise product of the factors' contrasts, at `size` rows."""
    columns = np.ones((size, 1))
    for factor in factors:
        coding = contrasts(len(factor.levels))[factor.codes[rows]]
        columns = (columns[:, :, None] * coding[:, None, :]).reshape(size, -1)
    return columns


@dataclass(frozen=True, eq=False)
class Standardised:
    """Numbers as ``centre + unit * z``, where z has mean 0 and mean square 1."""

    values: Floats
    z: Floats
    centre: float
    unit: float

    @classmethod
    def of(cls, values: Floats, name: str) -> Standardised:
        deviations = centred(values)
        unit = root_mean_square(deviations)
        screening.check_varies(name, unit, values)
        return cls(values, deviations / unit, float(values[0] - deviations[0]), unit)


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """A random factor's intercepts or, with `within` factors, its slopes."""

    grouping: Factor
    within: tuple[Factor, ...]

    @property
    def names(self) -> Term:
        return (self.grouping.name, *(factor.name for factor in self.within))

    @property
    def width(self) -> int:
        """Columns for each level of the grouping."""
        return math.prod(len(factor.levels) - 1 for factor in self.within)

    @property
    def cells(self) -> int:
        return math.prod(len(factor.levels) for factor in self.within)


@dataclass(frozen=True, eq=False)
class Design:
    """`groupings` are the random factors, the subject first; `within` is what varies in each."""

    formula: Formula
    response: Standardised
    factors: Mapping[str, Factor]
    covariates: Mapping[str, Standardised]
    groupings: tuple[Factor, ...]
    within: Mapping[str, tuple[str, ...]]
    random_terms: tuple[RandomTerm, ...]
    random_slopes: bool
    dropped: int

    @classmethod
    def from_table(
        cls,
        formula: Formula,
        data: Any,
        covariates: Sequence[str],
        random: Sequence[str] = (),
        random_slopes: bool = True,
    ) -> Design:
        """Rows with a missing value in any column that is used are dropped, and counted."""
        frame = as_frame(data)
        screening.check_roles(formula, covariates, random)
        numbers = {
            name: as_numbers(column(frame, name), f"Column {name!r}")
            for name in (formula.response, *formula.variables)
            if name == formula.response or name in covariates
        }
        labels = {}
        for name in (*formula.variables, *random):
            if name not in numbers:
                values = column(frame, name)
                labels[name] = as_factor(values, name)
                if name not in random:
                    screening.check_not_continuous(labels[name], values)
        complete = np.all([~np.isnan(values) for values in numbers.values()], axis=0)
        for factor in labels.values():
            complete &= factor.codes >= 0
        dropped = int(len(frame) - complete.sum())
        return cls._of_rows(formula, numbers, labels, random, random_slopes, complete, dropped)

    @classmethod
    def _of_rows(
        cls,
        formula: Formula,
        numbers: Mapping[str, Floats],
        labels: Mapping[str, Factor],
        random: Sequence[str],
        random_slopes: bool,
        rows: np.ndarray,
        dropped: int,
    ) -> Design:
        if (size := len(numbers[formula.response][rows])) < 3:
            raise InputError(f"Too few values: {size} complete rows, with {dropped} dropped.")
        used = {formula.response, *formula.variables, *random}
        scaled = {n: Standardised.of(v[rows], n) for n, v in numbers.items() if n in used}
        factors = {name: factor.select(rows) for name, factor in labels.items() if name in used}
        screening.check_levels(factors.values())
        groupings = tuple(factors.pop(name) for name in random)
        within = {g.name: screening.varying_within(g, factors.values()) for g in groupings}
        random_terms = tuple(
            term
            for grouping in groupings
            for term in _random_terms(
                grouping, within[grouping.name], formula, factors, random_slopes
            )
        )
        response = scaled.pop(formula.response)
        design = cls(
            formula,
            response,
            factors,
            scaled,
            groupings,
            within,
            random_terms,
            random_slopes,
            dropped,
        )
        columns = 1 + sum(map(design.width, formula.terms))
        limits.within(columns, limits.COLUMNS, "coefficients", "Is a factor really a subject id?")
        screening.check_cells(formula.terms, factors)
        screening.check_error_df(size, columns)
        for grouping in groupings:
            nested = set(factors) - set(within[grouping.name])
            between = [term for term in formula.terms if nested.issuperset(term)]
            screening.check_replication(grouping, 1 + sum(map(design.width, between)))
        return design

    def subset(self, rows: np.ndarray, formula: Formula | None = None) -> Design:
        """The design of some rows, checked afresh, perhaps with fewer terms."""
        numbers = {self.formula.response: self.response, **self.covariates}
        return self._of_rows(
            formula or self.formula,
            {name: scaled.values for name, scaled in numbers.items()},
            {**self.factors, **{grouping.name: grouping for grouping in self.groupings}},
            [grouping.name for grouping in self.groupings],
            self.random_slopes,
            rows,
            self.dropped,
        )

    def with_factor(self, factor: Factor) -> Design:
        """A fixed factor recoded, with the random terms as they were."""
        return replace(self, factors={**self.factors, factor.name: factor})

    @property
    def size(self) -> int:
        return len(self.response.z)

    def factors_in(self, term: Term) -> list[Factor]:
        return [self.factors[name] for name in term if name in self.factors]

    def has_covariate(self, term: Term) -> bool:
        return any(name in self.covariates for name in term)

    def width(self, term: Term) -> int:
        return math.prod(len(factor.levels) - 1 for factor in self.factors_in(term))

    def cells(self, term: Term) -> int:
        return math.prod(len(factor.levels) for factor in self.factors_in(term))

    def slope_unit(self, term: Term) -> float:
        """What turns a term's coefficient into one per raw unit of its covariates."""
        return math.prod(1 / self.covariates[n].unit for n in term if n in self.covariates)

    @cached_property
    def spans(self) -> dict[Term, np.ndarray]:
        """Each term's positions among the fixed columns, of which the intercept is the first."""
        ends = np.cumsum([1, *map(self.width, self.formula.terms)])
        return {term: np.arange(ends[i], ends[i + 1]) for i, term in enumerate(self.formula.terms)}

    def fixed_columns(self, rows: slice | np.ndarray) -> Floats:
        """The intercept and every term's columns. Covariates are standardised first."""
        size = len(self.response.z[rows])
        blocks = [np.ones((size, 1))]
        for term in self.formula.terms:
            block = coded(self.factors_in(term), rows, size)
            for name in term:
                if name in self.covariates:
                    block *= self.covariates[name].z[rows, None]
            blocks.append(block)
        return np.hstack(blocks)

    def cell_columns(self, names: Sequence[str]) -> Floats:
        """Fixed columns for each combination of some factors' levels, the last varying fastest.

        Other factors are averaged with equal weights, and covariates are at their means.
        """
        shape = [len(self.factors[name].levels) for name in names]
        limits.within(math.prod(shape), 10 * limits.COLUMNS, "cells")
        codes = np.indices(shape).reshape(len(names), math.prod(shape))
        grid = {n: replace(self.factors[n], codes=c) for n, c in zip(names, codes, strict=True)}
        size = codes.shape[1]
        columns = np.zeros((size, 1 + sum(map(len, self.spans.values()))))
        columns[:, 0] = 1
        for term, span in self.spans.items():
            if set(term) <= set(names):
                columns[:, span] = coded([grid[name] for name in term], slice(None), size)
        return columns

    def factor(self, name: Any) -> Factor:
        """A fixed factor by its name."""
        found = self.formula.term(name)
        if len(found) > 1 or found[0] not in self.factors:
            raise InputError(f"{label(found)} is not a factor.")
        return self.factors[found[0]]


def _random_terms(
    grouping: Factor,
    within: tuple[str, ...],
    formula: Formula,
    factors: Mapping[str, Factor],
    slopes: bool,
) -> list[RandomTerm]:
    """With one row a cell, the highest-order term is the error, and is left out."""
    terms = [term for term in ((), *formula.terms) if set(term) <= set(within)]
    cells, count = cell_codes([grouping, *(factors[name] for name in within)])
    replicated = count < len(cells)
    return [
        RandomTerm(grouping, tuple(factors[name] for name in term))
        for term in (terms if slopes else terms[:1])
        if replicated or len(term) < len(within)
    ]
