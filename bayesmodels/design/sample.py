"""The rows that a normal linear model describes: complete, and averaged over trials."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayesmodels import checks
from bayesmodels.data.factors import Factor, Level, cell_codes, cell_means, example_rows
from bayesmodels.data.table import DataTable, complete_rows
from bayesmodels.design import repeated, screening
from bayesmodels.design.coding import Standardised
from bayesmodels.design.formula import Formula
from bayesmodels.design.predictors import Predictors
from bayesmodels.design.roles import Roles
from bayesmodels.errors import Argument, InputError
from bayesmodels.records import Floats, RowCount


@dataclass(frozen=True, eq=False)
class LinearSample:
    """A response with its predictors, and how their rows came from the user's table.

    Attributes
    ----------
    used : ndarray
        The positions in the table of the rows that were used.
    targets : ndarray
        For each of those, the row here that it was averaged into, or became.
    averaging : str
        What was done with several rows of one subject in one cell, if there were any.
    """

    predictors: Predictors
    response: Standardised
    rows: RowCount
    used: np.ndarray
    targets: np.ndarray
    averaging: str

    @property
    def has_single_trials(self) -> bool:
        """Whether some subject has several rows in a cell, which were not averaged."""
        return bool(self.averaging) and self.predictors.size == len(self.used)

    @classmethod
    def from_table(cls, formula: Formula, table: DataTable, roles: Roles) -> LinearSample:
        """Rows with a missing value in any column that is used are dropped, and counted."""
        roles.check(formula)
        response = table.numbers(formula.response)
        numbers = {n: table.numbers(n) for n in formula.variables if n in roles.covariates}
        labels = _labels(formula, table, roles)
        faults = {f"without {formula.response}": np.isnan(response)}
        faults |= {f"without {name}": np.isnan(values) for name, values in numbers.items()}
        faults |= {f"without {name}": factor.codes < 0 for name, factor in labels.items()}
        complete, rows = complete_rows(table.size, faults)
        if rows.used < 3:
            raise InputError(f"Too few values: {rows}.")
        used = complete.nonzero()[0]
        response, numbers = response[used], {name: v[used] for name, v in numbers.items()}
        given, labels = labels, {name: factor.select(used) for name, factor in labels.items()}
        targets, averaging = np.arange(len(used)), ""
        if roles.subject is not None:
            labels[roles.subject] = repeated.subjects_of(labels, formula, roles)
            cells, count, averaging = _trials(numbers, labels, roles)
            if count:
                targets, example = cells, example_rows(cells, count)
                response = cell_means(response, cells, count)
                numbers = {name: values[example] for name, values in numbers.items()}
                labels = {name: factor.select(example) for name, factor in labels.items()}
        scaled = Standardised.of(response, formula.response)
        predictors = Predictors.of(formula, len(response), numbers, labels, roles)
        repeated.check_within(predictors, roles, None if table.is_selection else given)
        predictors.check_estimable()
        return cls(predictors, scaled, rows, used, targets, averaging)


def in_order(factor: Factor, levels: Sequence[Level]) -> Factor:
    """As the argument `levels` has it, which must list them all."""
    ordered = factor.reordered(factor.positions("levels", levels))
    if (unlisted := (ordered.codes < 0) & (factor.codes >= 0)).any():
        raise InputError(
            Argument("levels"),
            f" sets the order of all the levels of {factor.name!r}, but lacks "
            f"{checks.listed(factor.select(unlisted).levels)}.",
        )
    return ordered


def _labels(formula: Formula, table: DataTable, roles: Roles) -> dict[str, Factor]:
    """The fixed factors, with their levels in the order asked for, and the random ones."""
    labels = {}
    for name in formula.variables:
        if name in roles.covariates:
            continue
        factor = labels[name] = table.factor(name)
        if name in roles.levels:
            labels[name] = in_order(factor, roles.levels[name])
        elif table.is_numeric(factor):
            screening.check_not_continuous(factor)
    return labels | {name: table.factor(name) for name in roles.groupings}


def _trials(
    numbers: Mapping[str, Floats], labels: Mapping[str, Factor], roles: Roles
) -> tuple[np.ndarray, int, str]:
    """Each row's subject × cell, their number if they are to be averaged, and that in words."""
    cells, count = cell_codes([f for name, f in labels.items() if name not in roles.random])
    if count == len(cells):
        return cells, 0, ""
    if not roles.average:
        return cells, 0, "analysed singly, as asked"
    example = example_rows(cells, count)[cells]
    for name, values in {**{name: labels[name].codes for name in roles.random}, **numbers}.items():
        if not np.array_equal(values, values[example]):
            return cells, 0, f"analysed singly, since {name} varies within a subject's cell"
    return cells, count, f"averaged into {count:,} subject × cell means"
