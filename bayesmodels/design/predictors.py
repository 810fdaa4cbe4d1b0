"""A linear predictor: the fixed and random terms of complete rows, apart from any response."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesmodels import limits
from bayesmodels.data.factors import Factor, varies_within
from bayesmodels.design import screening
from bayesmodels.design.coding import Standardised, coded
from bayesmodels.design.formula import Formula, Term, label
from bayesmodels.design.random_terms import RandomTerm, random_terms_of
from bayesmodels.design.roles import Roles
from bayesmodels.errors import InputError
from bayesmodels.records import Floats


@dataclass(frozen=True, eq=False)
class Predictors:
    """`groupings` are the random factors, any subject first; `within` is what varies in each.

    Each set in `correlated` holds neighbouring random terms that share a covariance matrix.
    """

    formula: Formula
    size: int
    factors: Mapping[str, Factor]
    covariates: Mapping[str, Standardised]
    subject: Factor | None
    groupings: tuple[Factor, ...]
    within: Mapping[str, tuple[str, ...]]
    random_terms: tuple[RandomTerm, ...]
    correlated: tuple[tuple[RandomTerm, ...], ...] = ()

    @classmethod
    def of(
        cls,
        formula: Formula,
        size: int,
        numbers: Mapping[str, Floats],
        labels: Mapping[str, Factor],
        roles: Roles,
    ) -> Predictors:
        """From the covariates' values, and the fixed and random factors. Nothing is missing."""
        covariates = {name: Standardised.of(values, name) for name, values in numbers.items()}
        screening.check_levels(labels.values())
        factors = {name: labels[name] for name in formula.variables if name in labels}
        groupings = tuple(labels[name] for name in roles.groupings)
        varying = {
            g.name: {n: f for n, f in factors.items() if varies_within(g, f.codes).any()}
            for g in groupings
        }
        random_terms = tuple(
            term
            for g in groupings
            for term in random_terms_of(g, formula, varying[g.name], covariates, roles)
        )
        subject = None if roles.subject is None else groupings[0]
        within = {name: tuple(each) for name, each in varying.items()}
        return cls(formula, size, factors, covariates, subject, groupings, within, random_terms)

    def check_estimable(self, trials: int | None = None) -> None:
        """`trials` is the number of observations, if a row can hold several."""
        for term in self.formula.terms:
            for name in (name for name in self.factors if term.count(name) > 1):
                raise InputError(f"{name!r} is a factor, so it has no power such as {label(term)}.")
        columns = 1 + sum(map(self.width, self.formula.terms))
        limits.within(columns, limits.COLUMNS, "coefficients", "Is a factor really a subject id?")
        screening.check_cells(self.formula.terms, self.factors)
        for grouping in self.groupings:
            nested = set(self.factors) - set(self.within[grouping.name])
            between = [term for term in self.formula.terms if nested.issuperset(term)]
            screening.check_replication(grouping, 1 + sum(map(self.width, between)))
        screening.check_error_df(trials or self.size, columns)

    def with_factor(self, factor: Factor) -> Predictors:
        """A fixed factor recoded, with the random terms as they were."""
        return replace(self, factors={**self.factors, factor.name: factor})

    @property
    def within_subjects(self) -> tuple[str, ...]:
        return self.within[self.subject.name] if self.subject else ()

    @property
    def random_names(self) -> list[Term]:
        return [term.names for term in self.random_terms]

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
        size = len(range(self.size)[rows]) if isinstance(rows, slice) else len(rows)
        blocks = [np.ones((size, 1))]
        for term in self.formula.terms:
            blocks.append(coded(self.factors_in(term), rows, size, self.covariates_in(term)))
        return np.hstack(blocks)

    def cell_columns(
        self, names: Sequence[str], at: Mapping[str, float | Floats] | None = None
    ) -> Floats:
        """Fixed columns for each combination of some factors' levels, the last varying fastest.

        Other factors are averaged with equal weights. Covariates are at their means, or at the
        standardised values in `at`. An array of these varies faster still.
        """
        shape, at = [len(self.factors[name].levels) for name in names], at or {}
        limits.within(math.prod(shape), 10 * limits.COLUMNS, "cells")
        points = max(map(np.size, at.values()), default=1)
        codes = np.indices(shape).reshape(len(names), math.prod(shape)).repeat(points, axis=1)
        grid = {n: replace(self.factors[n], codes=c) for n, c in zip(names, codes, strict=True)}
        size = codes.shape[1]
        columns = np.zeros((size, 1 + sum(map(len, self.spans.values()))))
        columns[:, 0] = 1
        for term, span in self.spans.items():
            if set(term) <= {*names, *at}:
                coding = coded([grid[name] for name in term if name in grid], slice(None), size)
                product = math.prod(
                    (at[name] for name in term if name in at), start=np.ones(points)
                )
                columns[:, span] = coding * np.tile(product, size // points)[:, None]
        return columns

    def slope_columns(
        self, covariate: str, names: Sequence[str], at: Mapping[str, float] | None = None
    ) -> Floats:
        """The derivative of `cell_columns` by a standardised covariate, at its mean."""
        columns = self.cell_columns(names, {**(at or {}), covariate: 1.0})
        is_linear = [[term.count(covariate) == 1] * len(span) for term, span in self.spans.items()]
        return columns * np.concatenate([[False], *is_linear])

    def factor(self, name: object) -> Factor:
        """A fixed factor by its name."""
        found = self.formula.term(name)
        if len(found) > 1 or found[0] not in self.factors:
            raise InputError(f"{label(found)} is not a factor.")
        return self.factors[found[0]]
