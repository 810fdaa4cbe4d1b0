"""A test's raw measurements, as tables and figures show them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.data.factors import (
    Factor,
    Level,
    cell_means,
    example_rows,
    ranked_cells,
    varies_within,
)
from bayesmodels.data.reading.request import text_of
from bayesmodels.records import Floats

if TYPE_CHECKING:
    import pandas as pd

STATISTICS = ("n", "mean", "sd", "min", "max")
VARIABLE = "variable"


@dataclass(frozen=True, eq=False)
class Descriptives:
    """One row of `STATISTICS` for each of the `cells`, which hold a level of each factor."""

    factors: tuple[str, ...]
    cells: Sequence[tuple[Level, ...]]
    values: Floats

    @classmethod
    def by_cell(cls, values: Floats, factors: Sequence[Factor]) -> Descriptives:
        """Of the cells that have values, in the order in which their levels are shown."""
        factors = [factor.as_shown() for factor in factors]
        codes, count = ranked_cells(factors, len(values))
        sizes, means = np.bincount(codes), cell_means(values, codes, count)
        deviations = values - means[codes]
        unit = abs(deviations).max() or 1.0
        with np.errstate(invalid="ignore", divide="ignore"):
            sds = unit * np.sqrt(np.bincount(codes, (deviations / unit) ** 2) / (sizes - 1))
        least, most = np.full(count, np.inf), np.full(count, -np.inf)
        np.minimum.at(least, codes, values)
        np.maximum.at(most, codes, values)
        rows = example_rows(codes, count)
        cells = [tuple(f.levels[f.codes[row]] for f in factors) for row in rows]
        names = tuple(factor.name for factor in factors)
        return cls(names, cells, np.column_stack([sizes, means, sds, least, most]))

    @classmethod
    def by_name(cls, samples: Mapping[str, Floats], kind: str) -> Descriptives:
        """One row a sample. `kind` says what they are."""
        values = [cls.by_cell(sample, ()).values for sample in samples.values()]
        return cls((kind,), [(name,) for name in samples], np.vstack(values))

    @classmethod
    def from_frame(cls, table: pd.DataFrame) -> Descriptives:
        cells = [row if isinstance(row, tuple) else (row,) for row in table.index]
        return cls(tuple(table.index.names), cells, table[list(STATISTICS)].to_numpy(float))

    def followed_by(self, other: Descriptives) -> Descriptives:
        return Descriptives(
            self.factors, [*self.cells, *other.cells], np.vstack([self.values, other.values])
        )

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        index = pd.MultiIndex.from_tuples(self.cells, names=self.factors)
        index = index if len(self.factors) > 1 else index.get_level_values(0)
        return pd.DataFrame(self.values, index, list(STATISTICS)).astype({"n": int})


@dataclass(frozen=True, eq=False)
class Observations:
    """The values of a response, with the factors, covariates and subject of each."""

    response: str
    values: Floats
    factors: Sequence[Factor] = ()
    covariates: Mapping[str, Floats] = field(default_factory=dict)
    subject: Factor | None = None

    @property
    def words(self) -> list[str]:
        """The columns and the levels, the latter also as "factor=level"."""
        levels = [(factor.name, text_of(x)) for factor in self.factors for x in factor.levels]
        columns = [self.response, *(factor.name for factor in self.factors), *self.covariates]
        return [*columns, *(level for _, level in levels), *map("=".join, levels)]

    def is_within(self, factor: Factor) -> bool:
        return self.subject is not None and bool(varies_within(self.subject, factor.codes).any())

    def over(self, names: Sequence[str]) -> Observations:
        """By some of the factors alone. A subject's values in each cell become their mean."""
        factors = [next(f for f in self.factors if f.name == name) for name in names]
        if self.subject is None:
            return replace(self, factors=factors, covariates={})
        codes, count = ranked_cells([self.subject, *factors], len(self.values))
        rows = example_rows(codes, count)
        subject, *factors = (replace(f, codes=f.codes[rows]) for f in (self.subject, *factors))
        return Observations(
            self.response, cell_means(self.values, codes, count), factors, {}, subject
        )

    def descriptives(self) -> Descriptives:
        """By cell or, without factors, of each variable."""
        if self.factors:
            return Descriptives.by_cell(self.values, self.factors)
        return Descriptives.by_name({self.response: self.values, **self.covariates}, VARIABLE)
