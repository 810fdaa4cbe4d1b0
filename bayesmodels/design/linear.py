"""A linear model's complete rows, with its fixed and random terms."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesmodels import limits
from bayesmodels.design import screening
from bayesmodels.design.coding import Standardised, coded
from bayesmodels.design.columns import (
    Factor,
    as_factor,
    as_frame,
    as_numbers,
    column,
    varies_within,
)
from bayesmodels.design.formula import Formula, Term, label
from bayesmodels.design.random_terms import RandomTerm, random_terms_of
from bayesmodels.errors import InputError
from bayesmodels.records import Floats


@dataclass(frozen=True, eq=False)
class RandomFactors:
    """The columns that are random factors, and how they are to be treated.

    `incomplete` names factors that are within subjects although few subjects have two levels.
    """

    subject: str | None = None
    others: Sequence[str] = ()
    slopes: bool = True
    incomplete: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [*([] if self.subject is None else [self.subject]), *self.others]


@dataclass(frozen=True, eq=False)
class Design:
    """`groupings` are the random factors, any subject first; `within` is what varies in each."""

    formula: Formula
    response: Standardised
    factors: Mapping[str, Factor]
    covariates: Mapping[str, Standardised]
    groupings: tuple[Factor, ...]
    within: Mapping[str, tuple[str, ...]]
    random_terms: tuple[RandomTerm, ...]
    random: RandomFactors
    dropped: int

    @classmethod
    def from_table(
        cls,
        formula: Formula,
        data: Any,
        covariates: Sequence[str],
        random: RandomFactors,
    ) -> Design:
        """Rows with a missing value in any column that is used are dropped, and counted."""
        frame = as_frame(data)
        screening.check_roles(formula, covariates, random.names)
        numbers = {
            name: as_numbers(column(frame, name), f"Column {name!r}")
            for name in (formula.response, *formula.variables)
            if name == formula.response or name in covariates
        }
        labels = {}
        for name in (*formula.variables, *random.names):
            if name not in numbers:
                values = column(frame, name)
                labels[name] = as_factor(values, name)
                if name not in random.names:
                    screening.check_not_continuous(labels[name], values)
        complete = np.all([~np.isnan(values) for values in numbers.values()], axis=0)
        for factor in labels.values():
            complete &= factor.codes >= 0
        dropped = int(len(frame) - complete.sum())
        return cls._of_rows(formula, numbers, labels, random, complete, dropped)

    @classmethod
    def _of_rows(
        cls,
        formula: Formula,
        numbers: Mapping[str, Floats],
        labels: Mapping[str, Factor],
        random: RandomFactors,
        rows: np.ndarray,
        dropped: int,
    ) -> Design:
        if (size := len(numbers[formula.response][rows])) < 3:
            raise InputError(f"Too few values: {size} complete rows, with {dropped} dropped.")
        used = {formula.response, *formula.variables, *random.names}
        scaled = {n: Standardised.of(v[rows], n) for n, v in numbers.items() if n in used}
        factors = {name: factor.select(rows) for name, factor in labels.items() if name in used}
        screening.check_levels(factors.values())
        groupings = tuple(factors.pop(name) for name in random.names)
        within = {
            g.name: tuple(
                n for n, factor in factors.items() if varies_within(g, factor.codes).any()
            )
            for g in groupings
        }
        for name in within.get(random.subject or "", ()):
            if name not in random.incomplete:
                screening.check_within(groupings[0], factors[name])
        response = scaled.pop(formula.response)
        sloped = formula.terms if random.slopes else ()
        random_terms = tuple(
            term
            for g in groupings
            for term in random_terms_of(g, sloped, {n: factors[n] for n in within[g.name]}, scaled)
        )
        design = cls(
            formula,
            response,
            factors,
            scaled,
            groupings,
            within,
            random_terms,
            random,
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
            self.random,
            rows,
            self.dropped,
        )

    def with_factor(self, factor: Factor) -> Design:
        """A fixed factor recoded, with the random terms as they were."""
        return replace(self, factors={**self.factors, factor.name: factor})

    @property
    def size(self) -> int:
        return len(self.response.z)

    @property
    def subject(self) -> Factor | None:
        return None if self.random.subject is None else self.groupings[0]

    @property
    def within_subjects(self) -> tuple[str, ...]:
        return self.within[self.subject.name] if self.subject else ()

    def factors_in(self, term: Term) -> list[Factor]:
        return [self.factors[name] for name in term if name in self.factors]

    def covariates_in(self, term: Term) -> list[Standardised]:
        return [self.covariates[name] for name in term if name in self.covariates]

    def has_covariate(self, term: Term) -> bool:
        return bool(self.covariates_in(term))

    def width(self, term: Term) -> int:
        return math.prod(len(factor.levels) - 1 for factor in self.factors_in(term))

    def cells(self, term: Term) -> int:
        return math.prod(len(factor.levels) for factor in self.factors_in(term))

    def slope_unit(self, term: Term) -> float:
        """What turns a term's coefficient into one per raw unit of its covariates."""
        return math.prod(1 / covariate.unit for covariate in self.covariates_in(term))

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
            blocks.append(coded(self.factors_in(term), rows, size, self.covariates_in(term)))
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
