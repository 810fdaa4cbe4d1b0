"""The models of a balanced design, from its ANOVA table alone."""

from __future__ import annotations

import math
from functools import cached_property
from typing import cast

import numpy as np

from bayesmodels.analytic import factorial
from bayesmodels.design import screening
from bayesmodels.design.formula import label
from bayesmodels.design.printed import FactorialTable
from bayesmodels.design.strata import StrataTable, balanced_table
from bayesmodels.models.linear.row_models import RowModels
from bayesmodels.numerics.rounding import rounding_noise
from bayesmodels.numerics.tails import f_test
from bayesmodels.records import Classical, Floats


class FactorialModels(RowModels):
    """By strata if the design is balanced, and otherwise by the general route."""

    @cached_property
    def table(self) -> StrataTable | None:
        return balanced_table(self.predictors, self.sample.response.z)

    def check_estimable(self) -> None:
        if self.table is None:
            return super().check_estimable()
        response = self.sample.response
        noise = 2 * rounding_noise(response.values) / response.unit
        screening.check_residual((self.table.error.ss / self.predictors.size) ** 0.5, noise)

    def _strata(self, table: StrataTable) -> list[factorial.Stratum]:
        # Only maximum likelihood, which needs no scale, meets a term without one.
        scales = (self.scales.values.get(name, math.nan) for name in self.predictors.random_names)
        return [
            factorial.Stratum(
                (table.stratum == index).nonzero()[0], row.ss, row.df, row.norm, scale
            )
            for index, (row, scale) in enumerate(zip(table.random, scales, strict=True))
        ]

    @property
    def is_exact(self) -> bool:
        # The strata's integrals are for Rouder's prior.
        return self.table is not None and not self.scales.is_by_trial

    def log_bayes_factors(self, positions: np.ndarray) -> tuple[Floats, Floats]:
        table = cast(StrataTable, self.table)
        ss, df, norms = np.array([(row.ss, row.df, row.norm) for row in table.fixed]).T
        scales = np.array([self.scales.values[term] for term in self.space.formula.terms])
        membership, size = self.space.membership[positions], self.predictors.size
        log_bfs = factorial.log_evidences(
            ss, df, norms, scales, table.error.ss, table.error.df, membership, self._strata(table)
        )
        return log_bfs, factorial.numerical_error(len(self.scales.values), size, log_bfs)

    def log_likelihoods(self, positions: np.ndarray) -> Floats:
        if (table := self.table) is None:
            return super().log_likelihoods(positions)
        return factorial.maximum_log_likelihoods(
            np.array([row.ss for row in table.fixed]),
            table.error.ss,
            self.predictors.size,
            self.space.membership[positions],
            self._strata(table),
            [len(term.grouping.levels) * term.width for term in self.predictors.random_terms],
        )

    def f_tests(self) -> dict[str, Classical]:
        if (table := self.table) is None:
            return super().f_tests()
        errors = [[*table.random, table.error][stratum] for stratum in table.stratum]
        rows = zip(self.space.formula.terms, table.fixed, errors, strict=True)
        return {
            label(term): f_test(row.ss / row.df / (error.ss / error.df), row.df, error.df)
            for term, row, error in rows
        }

    def as_printed(self) -> FactorialTable | None:
        """The table, if it is of a balanced design without random terms."""
        if (table := self.table) is None or table.random:
            return None
        ss, df, norms = np.array([(row.ss, row.df, row.norm) for row in table.fixed]).T
        cells = (self.predictors.size / norms).round()
        return FactorialTable(self.space.formula, ss, df, cells, table.error.ss, table.error.df)
